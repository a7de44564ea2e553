// The SQL that the page runs, always as the role that signed in. Every decision is the database's.
import { isConflict, retry } from "../database.js";
import type { Json } from "./json.js";
import type { Session } from "./sessions.js";

export const pageSize = 50;
/** Counting reads every row, so it stops here. */
export const mostCounted = 1000;

export interface Hold {
  id: string;
  held_at: Date;
  expires_at: Date;
  operation: string;
  tenant: string | null;
  task: string | null;
  key: string | null;
  proposer: string;
  proposal: Json;
  given: Json;
  schema: Json;
  violations: Json;
  shown: Json;
  approvals_needed: number;
  approved_by: string[];
  /** The name under which this role would review it. The queue leaves it out. */
  reviewer: string;
}

export interface Receipt {
  id: string | null;
  action: string;
  gate: string | null;
  code: string | null;
  violations: Json;
  result: Json;
  proposal: Json;
  replayed: boolean;
}

export interface Entry {
  id: string;
  decided_at: Date;
  operation: string;
  tenant: string | null;
  actor: string | null;
  task: string | null;
  key: string | null;
  action: string;
  code: string | null;
  targets: Json;
  result: Json;
}

/** A verdict's receipt and evidence, by the names of their columns. */
export type Verdict = Entry & { receipt: Json; evidence: Json };

/** Filters by name, as a page's address gives them. An empty one is not set. */
export type Filters = Record<string, string | undefined>;

async function select<Row extends object>({ pool }: Session, text: string, values: unknown[] = []): Promise<Row[]> {
  return (await retry(() => pool.query<Row>(text, values), isConflict)).rows;
}

/** A WHERE clause with only the conditions whose value is set, since only plain ones reach an index. */
function where(conditions: Record<string, string | undefined>): { clause: string; values: string[] } {
  const values: string[] = [];
  const used = Object.entries(conditions).flatMap(([condition, value]) =>
    value ? [condition.replace("?", () => `$${values.push(value)}`)] : [],
  );
  return { clause: used.length > 0 ? `WHERE ${used.join(" AND ")}` : "", values };
}

export async function operations(session: Session): Promise<string[]> {
  const rows = await select<{ operation: string }>(session, "SELECT DISTINCT operation FROM gate_contracts ORDER BY 1");
  return rows.map((row) => row.operation);
}

/** A page of the queue, with one more hold if there is another page. Ids sort by time. */
export async function queue(session: Session, { operation, tenant, after }: Filters) {
  const filters = { "operation = ?": operation, "tenant = ?": tenant };
  const [all, page] = [where(filters), where({ ...filters, "id > ?": after })];
  const [holds, [counted]] = await Promise.all([
    select<Hold>(session, `SELECT * FROM gate_holds ${page.clause} ORDER BY id LIMIT ${pageSize + 1}`, page.values),
    select<{ count: number }>(
      session,
      `SELECT count(*)::integer FROM (SELECT FROM gate_holds ${all.clause} LIMIT ${mostCounted + 1}) AS first`,
      all.values,
    ),
  ]);
  return { holds, count: counted!.count };
}

export async function hold(session: Session, id: string): Promise<Hold | undefined> {
  const text = "SELECT *, gate_reviewer(id) AS reviewer FROM gate_holds WHERE id = $1";
  return (await select<Hold>(session, text, [id]))[0];
}

/** What else a hold's task has done, the latest first. */
export function holdHistory(session: Session, id: string): Promise<Entry[]> {
  const text = `SELECT * FROM gate_hold_history($1) WHERE id <> $1 ORDER BY id DESC LIMIT ${pageSize + 1}`;
  return select(session, text, [id]);
}

async function receipt(session: Session, call: string, values: unknown[]): Promise<Receipt> {
  return (await select<Receipt>(session, `SELECT * FROM ${call}`, values))[0]!;
}

// The reviewer's name is left to the database, which takes it from the role's grant or the role.

export function approve(session: Session, id: string, note?: string, proposal?: string): Promise<Receipt> {
  return receipt(session, "gate_approve($1, gate_reviewer($1), note => $2, proposal => $3)", [id, note || null, proposal]);
}

export function deny(session: Session, id: string, reason: string, note?: string): Promise<Receipt> {
  return receipt(session, "gate_deny($1, gate_reviewer($1), note => $2, reason => $3)", [id, note || null, reason]);
}

export function dryApprove(session: Session, id: string, proposal?: string): Promise<Receipt> {
  return receipt(session, "gate_dry_approve($1, $2)", [id, proposal]);
}

/** The instant at which the session's clocks show a time, as text. */
async function instant(session: Session, time: string | undefined): Promise<string | undefined> {
  if (!time) return undefined;
  const text = "SELECT ($1::timestamp AT TIME ZONE $2)::text AS at";
  return (await select<{ at: string }>(session, text, [time, session.zone]))[0]!.at;
}

/** A page of history, the latest first, with one more entry if there is another page. */
export async function history(session: Session, filters: Filters): Promise<Entry[]> {
  const { clause, values } = where({
    "task = ?": filters.task,
    "key = ?": filters.key,
    "tenant = ?": filters.tenant,
    "actor = ?": filters.actor,
    "operation = ?": filters.operation,
    "decided_at >= ?": await instant(session, filters.from),
    "decided_at < ?": await instant(session, filters.until),
    "id < ?": filters.before,
  });
  return select(session, `SELECT * FROM gate_history ${clause} ORDER BY id DESC LIMIT ${pageSize + 1}`, values);
}

export async function verdict(session: Session, id: string): Promise<Verdict | undefined> {
  const text = `
    SELECT *, (SELECT to_json(r) FROM gate_receipts AS r WHERE r.id = $1) AS receipt,
              (SELECT to_json(e) FROM gate_evidence AS e WHERE e.id = $1) AS evidence
    FROM gate_history WHERE id = $1`;
  return (await select<Verdict>(session, text, [id]))[0];
}

export interface Period {
  unit: "hour" | "day";
  length: number;
}

/** How many verdicts of one kind began in one hour or day. A quiet one has a row with a count of 0. */
export interface Tally {
  start: Date;
  operation: string | null;
  action: string | null;
  rule: string | null;
  /** Whether it is the model's next try after a refusal, rather than a reviewer's verdict on one. */
  repair: boolean | null;
  count: number;
}

/** In a task, a call that is refused before it has a target is no attempt. The next one mends it all the same. */
const afterMisses = `
  SELECT * FROM (
      SELECT id, lag(action = 'reject' AND targets IS NULL)
                     OVER (PARTITION BY task, tenant, operation ORDER BY id) AS follows_miss
      FROM gate_history WHERE decided_at >= $2 AND task IS NOT NULL) AS sequence
  WHERE follows_miss`;

export async function tallies(session: Session, { unit, length }: Period): Promise<Tally[]> {
  // Hours are stepped in absolute time, and days by the local calendar.
  const starts = await select<{ start: Date }>(
    session,
    `SELECT CASE $1::text WHEN 'hour' THEN date_trunc('hour', now(), $2) - make_interval(hours => back)
            ELSE (date_trunc('day', now() AT TIME ZONE $2) - make_interval(days => back)) AT TIME ZONE $2 END AS start
     FROM generate_series($3 - 1, 0, -1) AS back`,
    [unit, session.zone, length],
  );
  return select(
    session,
    `SELECT start, operation, action, rule, repair, coalesce(count, 0) AS count
     FROM unnest($1::timestamptz[]) WITH ORDINALITY AS buckets (start, bucket) LEFT JOIN (
         SELECT width_bucket(decided_at, $1) AS bucket, operation, action, rule, count(*)::integer,
                (attempt > 1 OR follows_miss) AND reviewer IS NULL AND code IS DISTINCT FROM 'hold_expired' AS repair
         FROM gate_receipts LEFT JOIN (${afterMisses}) AS calls USING (id)
         WHERE decided_at >= $2 AND observes IS NULL
         GROUP BY bucket, operation, action, rule, repair) AS counts USING (bucket)
     ORDER BY start`,
    [starts.map((row) => row.start), starts[0]!.start],
  );
}
