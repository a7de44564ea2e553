// One hold, and approving or denying it. Its id stands for the values on the page: if they change,
// the database ends it and holds the proposal again under another.
import { Hono, type Context } from "hono";
import { describe } from "../../command.js";
import { sqlstate } from "../../database.js";
import * as sql from "../queries.js";
import { formOf, receiptId, type Env } from "../request.js";
import type { Session } from "../sessions.js";
import { Shape } from "../shape.js";
import { Entries } from "./entries.js";
import { Facts, Form, Input, Notice, page } from "./layout.js";
import { endedPage, outcomePage } from "./outcome.js";
import { Time, TimeLeft } from "./time.js";
import { Reasons, Text, Value, shownValues, titleOf } from "./values.js";

export function NoteInput({ value }: { value?: string }) {
  return <Input label="Note for auditors (optional)" name="note" value={value} autocapitalize="sentences" spellcheck />;
}

function Approvals({ hold }: { hold: sql.Hold }) {
  const needed = hold.approvals_needed === 1 ? "one approval" : `approvals from ${hold.approvals_needed} people`;
  return (
    <p>
      It needs {needed}.{" "}
      {hold.approved_by.length === 0 ? "No one has approved it yet" : "Approved so far by "}
      {hold.approved_by.map((name, index) => [
        index > 0 && ", ",
        <strong>
          <Text text={name} />
        </strong>,
      ])}
      .
    </p>
  );
}

/** A denial that was not sent, with what the reviewer had typed. */
interface Unsent {
  error: string;
  reason: string;
  note?: string;
}

function Decision({ session, hold, unsent }: { session: Session; hold: sql.Hold; unsent?: Unsent }) {
  const path = `/holds/${hold.id}`;
  return (
    <section class="card decision">
      <h2>Your decision</h2>
      <Approvals hold={hold} />
      {hold.approved_by.includes(hold.reviewer) ? (
        <Notice tone="plain">You have approved it. It waits for someone else.</Notice>
      ) : (
        <Form session={session} action={`${path}/approve`}>
          {/* A disabled first button keeps Enter in the note from approving. */}
          <button disabled hidden></button>
          <NoteInput />
          <button class="primary">Approve</button>
        </Form>
      )}
      <a class="button" href={`${path}/amend`}>
        Amend…
      </a>
      <details open={!!unsent}>
        <summary class="button">Deny…</summary>
        <Form session={session} action={`${path}/deny`}>
          {unsent && <Notice tone="bad">{unsent.error}</Notice>}
          <label class="field">
            <span>Reason, which the agent will read</span>
            <textarea name="reason" rows={3} required autofocus={!!unsent}>
              {unsent?.reason}
            </textarea>
          </label>
          <NoteInput value={unsent?.note} />
          <button class="danger">Deny</button>
        </Form>
      </details>
      <p class="muted small">
        You act as <Text text={hold.reviewer} />.
      </p>
    </section>
  );
}

function Shown({ hold }: { hold: sql.Hold }) {
  const { named, columns } = shownValues(hold);
  if (named.size + columns.size === 0) return <></>;
  return (
    <section class="card">
      <h2>What the records say</h2>
      {named.size > 0 && <Value value={named} />}
      {columns.size > 0 && (
        <div class="columns-used small">
          <Value value={columns} />
        </div>
      )}
      <p class="muted small">If any of these has changed when you approve, it is held again.</p>
    </section>
  );
}

function Request({ hold, zone }: { hold: sql.Hold; zone: string }) {
  const facts = {
    "Proposed by": hold.proposer,
    Tenant: hold.tenant,
    Task: hold.task,
    Key: hold.key,
    Held: <Time at={hold.held_at} zone={zone} />,
  };
  return (
    <section class="card">
      <h2>The request</h2>
      <Facts facts={facts} />
    </section>
  );
}

async function holdPage(c: Context<Env>, id: string, unsent?: Unsent) {
  const { session } = c.var;
  const hold = await sql.hold(session, id);
  if (!hold) return endedPage(c, id);
  const others = await sql.holdHistory(session, id);
  const content = (
    <>
      <div class="heading">
        <h1>
          <Text text={titleOf(hold)} />
        </h1>
        <TimeLeft until={hold.expires_at} />
      </div>
      <div class="columns">
        <div>
          <section class="card">
            <h2>What would be done</h2>
            <Value value={hold.proposal} shape={Shape.of(hold.schema)} />
          </section>
          <section class="card">
            <h2>Why it waits</h2>
            <Reasons violations={hold.violations} />
          </section>
          <Shown hold={hold} />
          {(hold.task !== null || others.length > 0) && (
            <section class="card">
              <h2>What else this task has done</h2>
              {others.length === 0 ? <p class="muted">Nothing else.</p> : <Entries entries={others} zone={session.zone} />}
              {others.length > sql.pageSize && <p class="muted small">Only the latest {sql.pageSize} are shown.</p>}
            </section>
          )}
        </div>
        <div>
          <Decision session={session} hold={hold} unsent={unsent} />
          <Request hold={hold} zone={session.zone} />
        </div>
      </div>
    </>
  );
  return page(c, titleOf(hold), content, unsent ? 400 : 200);
}

export const holdRoutes = new Hono<Env>()
  .get(`/holds/${receiptId}`, (c) => holdPage(c, c.req.param("id")))
  .post(`/holds/${receiptId}/approve`, async (c) => {
    const id = c.req.param("id");
    const { note, proposal } = await formOf(c);
    const receipt = await sql.approve(c.var.session, id, note?.trim(), proposal);
    return outcomePage(c, id, receipt, proposal !== undefined);
  })
  .post(`/holds/${receiptId}/deny`, async (c) => {
    const id = c.req.param("id");
    const { note, reason: typed = "" } = await formOf(c);
    const reason = typed.trim().replaceAll("\r\n", "\n");
    const askAgain = (error: string) => holdPage(c, id, { error, reason, note });
    if (reason === "") return askAgain("Give a reason, so that the agent can tell the customer.");
    return sql.deny(c.var.session, id, reason, note?.trim()).then(
      (receipt) => outcomePage(c, id, receipt, false),
      (error) => {
        if (!sqlstate(error)?.startsWith("22")) throw error;
        return askAgain(`It was not sent: ${describe(error)}.`);
      },
    );
  });
