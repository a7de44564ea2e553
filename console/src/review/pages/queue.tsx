// The queue: the holds that wait, the oldest first.
import { Hono } from "hono";
import { asObject, type JsonObject } from "../json.js";
import * as sql from "../queries.js";
import { addressOf, type Env } from "../request.js";
import { Shape } from "../shape.js";
import { Empty, Input, OperationFilter, page } from "./layout.js";
import { Time, TimeLeft, counted } from "./time.js";
import { Text, inBrief, isScalar, shownValues, titleOf, violationsOf } from "./values.js";

function shortened(text: string, most: number): string {
  const start = [...text.slice(0, 2 * most + 2).replace(/[\n\t]+/g, " ")];
  return start.length > most ? `${start.slice(0, most).join("")}…` : start.join("");
}

/** The first few members that fit on a line, without those that are always the same. */
function telling(object: JsonObject, shape: Shape): { label: string; text: string }[] {
  const brief = shape.members(object).flatMap(({ label, value, shape }) => {
    if (value === undefined || value === null || value instanceof Map || shape.choices()?.length === 1) return [];
    if (!Array.isArray(value)) return [{ label, text: inBrief(value, shape) }];
    const text = value.every(isScalar) ? value.map((item) => inBrief(item)).join(", ") : `(${value.length})`;
    return text === "" ? [] : [{ label, text }];
  });
  return brief.slice(0, 3);
}

/** What tells one hold from the next: the start of its proposal, and of what its contract shows. */
function Summary({ hold }: { hold: sql.Hold }) {
  const proposed = telling(asObject(hold.proposal), Shape.of(hold.schema));
  return (
    <p class="summary">
      {[...proposed, ...telling(shownValues(hold).named, Shape.of(null))].map(({ label, text }) => (
        <span>
          <span class="muted">
            <Text text={shortened(label, 30)} />
          </span>{" "}
          <Text text={shortened(text, 40)} />
        </span>
      ))}
    </p>
  );
}

function Row({ hold, zone }: { hold: sql.Hold; zone: string }) {
  const [first] = violationsOf(hold.violations);
  return (
    <li class="row">
      <div>
        <h2>
          <a href={`/holds/${hold.id}`} aria-describedby={`about-${hold.id}`}>
            <Text text={titleOf(hold)} />
          </a>
        </h2>
        <div id={`about-${hold.id}`}>
          <Summary hold={hold} />
          <p class="muted small">{first && <Text text={shortened(first.detail ?? first.rule, 120)} />}</p>
        </div>
      </div>
      <div class="aside small">
        <TimeLeft until={hold.expires_at} />
        {hold.approvals_needed > 1 && (
          <span class="badge waiting">{`${hold.approved_by.length} of ${hold.approvals_needed} approvals`}</span>
        )}
        <span class="muted">
          {hold.tenant && [<Text text={hold.tenant} />, " · "]}
          <Time at={hold.held_at} zone={zone} />
        </span>
      </div>
    </li>
  );
}

function Nothing({ filtered }: { filtered: boolean }) {
  return filtered ? (
    <Empty title="No holds match">
      <a href="/">Show the whole queue</a>
    </Empty>
  ) : (
    <Empty title="Nothing is waiting">Holds that your role may review will appear here as they come.</Empty>
  );
}

export const queueRoutes = new Hono<Env>().get("/", async (c) => {
  const { session } = c.var;
  const { operation, tenant, after } = c.req.query();
  const { holds, count } = await sql.queue(session, { operation, tenant, after });
  const shown = holds.slice(0, sql.pageSize);
  const total = count > sql.mostCounted ? `More than ${counted(sql.mostCounted, "hold")}` : counted(count, "hold");
  const content = (
    <>
      <div class="heading">
        <h1>Waiting for review</h1>
        <span id="live-status" role="status"></span>
      </div>
      <form class="filters" action="/" role="search">
        <OperationFilter operations={await sql.operations(session)} chosen={operation} />
        <Input label="Tenant" name="tenant" value={tenant} />
        <button>Filter</button>
      </form>
      <div id="live">
        {shown.length === 0 ? (
          <Nothing filtered={!!(operation || tenant || after)} />
        ) : (
          <>
            <p class="muted small">{total}, the oldest first</p>
            <ol class="card rows">
              {shown.map((hold) => (
                <Row hold={hold} zone={session.zone} />
              ))}
            </ol>
            <p class="actions">
              {after && <a href={addressOf("/", { operation, tenant })}>Back to the oldest</a>}
              {holds.length > shown.length && (
                <a href={addressOf("/", { operation, tenant, after: shown.at(-1)!.id })}>Later holds</a>
              )}
            </p>
          </>
        )}
      </div>
    </>
  );
  return page(c, "Queue", content);
});
