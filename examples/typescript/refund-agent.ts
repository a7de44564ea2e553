// A refund agent behind gatecheck: pg, Zod and OpenAI's SDK.
//
//   npx tsx refund-agent.ts define                       once, as the tables' owner
//   npx tsx refund-agent.ts TENANT TICKET ORDER MESSAGE  handles a ticket, and prints the replies
//
// It works on the tables of ../shop.sql, in the database that the PG* variables name.
import OpenAI from "openai";
import pg from "pg";
import { z } from "zod";

const MAX_TURNS = 3;
const MAX_TRANSACTIONS = 10;

const Refund = z
  .object({
    order_id: z.string(),
    amount: z.number().positive().multipleOf(0.01),
    reason: z.enum(["damaged", "late", "not_received"]),
    revision: z.int().describe("The revision of the order that you were shown."),
  })
  .describe("Refund part or all of an order.");

const Context = z.object({ tenant: z.string(), order_id: z.string() });

type Message = OpenAI.ChatCompletionMessageParam;
type Answer = { call_id: string | null; reply: { retry?: string } };

async function define(db: pg.Pool): Promise<void> {
  await db.query(
    `SELECT gate_define('refund', '1', $1, context => $2, steps => ARRAY[
       gate_lock('o', 'orders', 'o.id = p.order_id', owner => 'o.tenant = ctx.tenant'),
       gate_rule('order_of_ticket', 'authorization', 'o.id = ctx.order_id'),
       gate_rule('within_balance', 'business', 'p.amount <= o.total - o.refunded'),
       gate_rule('revision_current', 'state', 'p.revision = o.revision'),
       gate_effect('INSERT INTO refunds (order_id, amount, reason)
                    VALUES (o.id, p.amount, p.reason) RETURNING id AS refund_id'),
       gate_effect('UPDATE orders SET refunded = refunded + p.amount, revision = revision + 1 WHERE id = o.id')])`,
    [JSON.stringify(z.toJSONSchema(Refund)), JSON.stringify(z.toJSONSchema(Context))],
  );
}

// One statement is one transaction. After 40001 nothing has happened: send the same again.
async function admit(db: pg.Pool, response: string, context: z.infer<typeof Context>, ticket: string) {
  for (let tries = 1; ; tries++) {
    try {
      const { rows } = await db.query<Answer>(
        `SELECT call_id, gate_reply(receipt) AS reply
         FROM gate_admit_response('{refund}', 'openai_chat', $1, $2, task => $3)`,
        // PostgreSQL's text cannot hold a zero byte. \x01 can be sent, and is no more JSON.
        [response.replaceAll("\0", "\x01"), context, ticket],
      );
      return rows;
    } catch (error) {
      if (!(error instanceof pg.DatabaseError && error.code === "40001") || tries === MAX_TRANSACTIONS) throw error;
      console.warn("retrying after SQLSTATE 40001");
    }
  }
}

async function showOrder(db: pg.Pool, tenant: string, id: string): Promise<Message> {
  const { rows } = await db.query(
    "SELECT to_json(o)::text AS json FROM orders o WHERE id = $1 AND tenant = $2",
    [id, tenant],
  );
  if (rows.length === 0) throw new Error(`there is no order ${id}`);
  return { role: "developer", content: `Order: ${rows[0].json}` };
}

async function handle(db: pg.Pool, tenant: string, ticket: string, orderId: string, text: string) {
  const model = z.string("Set MODEL to a model's name.").parse(process.env.MODEL);
  const { tools } = (await db.query("SELECT gate_tools('openai_chat') AS tools")).rows[0];
  const messages: Message[] = [{ role: "user", content: text }];
  for (let turn = 1; ; turn++) {
    // Shown on each turn, which is what a stale revision calls for.
    messages.push(await showOrder(db, tenant, orderId));
    // The gate reads the raw response, and so sees the finish reason and any refusal.
    const request = new OpenAI().chat.completions.create({ model, tools, tool_choice: "required", messages });
    const response = await (await request.asResponse()).text();
    const answers = await admit(db, response, { tenant, order_id: orderId }, ticket);
    const mendable = answers.some(({ reply }) => reply.retry === "repair" || reply.retry === "reload");
    if (!mendable || turn === MAX_TURNS) return answers.map(({ reply }) => reply);

    // Each tool call gets its reply. A response that had no usable call gets a plain message.
    if (answers[0].call_id !== null) messages.push(JSON.parse(response).choices[0].message);
    for (const { call_id, reply } of answers) {
      const content = JSON.stringify(reply);
      messages.push(call_id === null ? { role: "user", content } : { role: "tool", tool_call_id: call_id, content });
    }
  }
}

const args = process.argv.slice(2);
const pool = new pg.Pool({ allowExitOnIdle: true });
if (args.length === 1 && args[0] === "define") {
  await define(pool);
} else if (args.length === 4) {
  console.log(JSON.stringify(await handle(pool, args[0], args[1], args[2], args[3])));
} else {
  console.error("usage: refund-agent.ts define | TENANT TICKET ORDER MESSAGE");
  process.exitCode = 2;
}
