// The history, for auditors: a search of the verdicts, and each one's evidence.
import { Hono } from "hono";
import { asArray, asObject, asString, type Json } from "../json.js";
import * as sql from "../queries.js";
import { addressOf, receiptId, type Env } from "../request.js";
import { inWords } from "../shape.js";
import { Badge, Entries, targetsInWords } from "./entries.js";
import { notFound } from "./errors.js";
import { Empty, Facts, Input, OperationFilter, page } from "./layout.js";
import { Time } from "./time.js";
import { Text, Value } from "./values.js";

function Search({ filters, operations, zone }: { filters: sql.Filters; operations: string[]; zone: string }) {
  return (
    <form class="filters" action="/history" role="search">
      {["task", "key", "tenant", "actor"].map((name) => (
        <Input label={inWords(name)} name={name} value={filters[name]} />
      ))}
      <OperationFilter operations={operations} chosen={filters.operation} />
      <Input label={`From (${zone})`} name="from" type="datetime-local" value={filters.from} />
      <Input label="Until" name="until" type="datetime-local" value={filters.until} />
      <button>Search</button>
    </form>
  );
}

/** A link to the other verdicts that have this value. */
function searchLink(name: string, value: string | null) {
  return value ? (
    <a href={addressOf("/history", { [name]: value })}>
      <Text text={value} />
    </a>
  ) : null;
}

function Receipt({ verdict, zone }: { verdict: sql.Verdict; zone: string }) {
  const text = (name: string) => asString(asObject(verdict.receipt).get(name));
  const facts = {
    Decided: <Time at={verdict.decided_at} zone={zone} seconds />,
    About: targetsInWords(verdict.targets),
    Tenant: searchLink("tenant", verdict.tenant),
    Actor: searchLink("actor", verdict.actor),
    Task: searchLink("task", verdict.task),
    Key: searchLink("key", verdict.key),
    Reviewer: text("reviewer"),
    Gate: text("gate"),
    Rule: text("rule"),
    Code: text("code"),
    "Repair of": text("repair_of") && <a href={`/history/${text("repair_of")}`}>An earlier attempt</a>,
    Version: text("version"),
    Model: text("model"),
    "Database role": text("caller"),
    Receipt: verdict.id,
  };
  return (
    <section class="card">
      <h2>The verdict</h2>
      <Facts facts={facts} />
    </section>
  );
}

function Section({ title, value }: { title: string; value: Json | undefined }) {
  if (!asString(value) && asObject(value).size + asArray(value).length === 0) return <></>;
  return (
    <section class="card">
      <h2>{title}</h2>
      <Value value={value} />
    </section>
  );
}

function Evidence({ verdict }: { verdict: sql.Verdict }) {
  const evidence = asObject(verdict.evidence);
  const raw = asString(evidence.get("raw"));
  return (
    <>
      <Section title="Result" value={verdict.result} />
      {raw && (
        <section class="card">
          <h2>What was proposed, as it was written</h2>
          <p class="code">
            <Text text={raw} />
          </p>
        </section>
      )}
      <Section title="What failed" value={evidence.get("details")} />
      <Section title="What the rules saw" value={evidence.get("facts")} />
      <Section title="Approvals" value={evidence.get("votes")} />
      <Section title="The reviewer’s note" value={evidence.get("note")} />
      <Section title="Context" value={evidence.get("context")} />
      <Section title="Labels" value={asObject(verdict.receipt).get("labels")} />
      {evidence.size === 0 && (
        <Empty title="No evidence">Its contract keeps none for this kind of verdict, or it has been pruned or erased.</Empty>
      )}
    </>
  );
}

export const historyRoutes = new Hono<Env>()
  .get("/history", async (c) => {
    const { session } = c.var;
    const filters = c.req.query();
    const entries = await sql.history(session, filters);
    const content = (
      <>
        <h1>History</h1>
        <Search filters={filters} operations={await sql.operations(session)} zone={session.zone} />
        {entries.length === 0 ? (
          <Empty title="No verdicts found">Names must match exactly. You see only what your role may audit.</Empty>
        ) : (
          <Entries entries={entries} zone={session.zone} audit />
        )}
        <p class="actions">
          {filters.before && <a href={addressOf("/history", { ...filters, before: "" })}>Back to the latest</a>}
          {entries.length > sql.pageSize && (
            <a href={addressOf("/history", { ...filters, before: entries[sql.pageSize - 1]!.id })}>Earlier verdicts</a>
          )}
        </p>
      </>
    );
    return page(c, "History", content);
  })
  .get(`/history/${receiptId}`, async (c) => {
    const verdict = await sql.verdict(c.var.session, c.req.param("id"));
    if (!verdict) return notFound(c);
    const content = (
      <>
        <div class="heading">
          <h1>
            <Text text={inWords(verdict.operation)} />
          </h1>
          <Badge entry={verdict} />
        </div>
        <Receipt verdict={verdict} zone={c.var.session.zone} />
        <Evidence verdict={verdict} />
      </>
    );
    return page(c, inWords(verdict.operation), content);
  });
