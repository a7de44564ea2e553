// Gated operations as a framework's tools: pg and the Vercel AI SDK.
//
//   npx tsx refund-agent.ts define                       once, as the tables' owner
//   npx tsx refund-tools.ts TENANT TICKET ORDER MESSAGE  handles a ticket, and prints the replies
//
// The framework runs the loop and hands over one parsed call at a time, so there is no raw response.
// The ticket is the task, which keeps a call that is repeated or reworded from paying twice.
import { openai } from "@ai-sdk/openai";
import { dynamicTool, generateText, jsonSchema, stepCountIs, type JSONSchema7, type ToolSet } from "ai";
import pg from "pg";

const MAX_TURNS = 10;

type Definition = { name: string; description?: string; inputSchema: JSONSchema7 };

// One tool for each operation that the role may admit. If a query fails, the framework tells the
// model so, and it is safe for the model to call again.
async function gatedTools(db: pg.Pool, context: object, task: string): Promise<ToolSet> {
  const { rows } = await db.query<{ tools: Definition[] }>("SELECT gate_tools('mcp') AS tools");
  const tools: ToolSet = {};
  for (const { name, description, inputSchema } of rows[0].tools) {
    tools[name] = dynamicTool({
      description,
      inputSchema: jsonSchema(inputSchema),
      execute: async (input) => {
        const admit = "SELECT gate_reply(r) AS reply FROM gate_admit($1, $2, $3, task => $4) AS r";
        return (await db.query(admit, [name, JSON.stringify(input), context, task])).rows[0].reply;
      },
    });
  }
  return tools;
}

async function handle(db: pg.Pool, model: string, [tenant, ticket, orderId, text]: string[]) {
  const { rows } = await db.query("SELECT * FROM orders WHERE id = $1 AND tenant = $2", [orderId, tenant]);
  if (rows.length === 0) throw new Error(`there is no order ${orderId}`);
  const { steps } = await generateText({
    model: openai.chat(model),
    tools: await gatedTools(db, { tenant, order_id: orderId }, ticket),
    prompt: `Order: ${JSON.stringify(rows[0])}\nCustomer: ${text}`,
    stopWhen: stepCountIs(MAX_TURNS),
  });
  return steps.flatMap((step) => step.toolResults.map((result) => result.output));
}

const args = process.argv.slice(2);
if (args.length === 4 && process.env.MODEL) {
  console.log(JSON.stringify(await handle(new pg.Pool({ allowExitOnIdle: true }), process.env.MODEL, args)));
} else {
  console.error("usage: MODEL=NAME refund-tools.ts TENANT TICKET ORDER MESSAGE");
  process.exitCode = 2;
}
