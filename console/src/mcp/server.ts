// The MCP methods, the same for both transports.
import { isUtf8 } from "node:buffer";
import {
  CLIENT_INFO_META_KEY,
  ProtocolError,
  ProtocolErrorCode,
  Server,
  type CallToolResult,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { describe, log, version } from "../command.js";
import { sqlstate } from "../database.js";
import type { Gate } from "./gate.js";
import { argumentsText } from "./message.js";
import type { Tasks } from "./tasks.js";

const instructions =
  "The database checks each call before it writes anything. A refusal says what to mend, if anything can be. " +
  "A call that waits for review has not taken effect yet. Sending the same call again has no second effect.";

/** A hold is no error: it may yet take effect, and the model should not look for a way round it. */
const accepted = new Set(["commit", "already_committed", "hold_for_review"]);

/** The task that the request names. A header arrives as Latin-1, and is read as UTF-8 where it is that. */
function namedTask({ mcpReq, http }: ServerContext): unknown {
  const meta = mcpReq._meta?.["gatecheck/task"];
  const header = http?.req?.headers.get("gatecheck-task") ?? undefined;
  if (meta !== undefined || header === undefined) return meta;
  const bytes = Buffer.from(header, "latin1");
  return isUtf8(bytes) ? bytes.toString() : header;
}

/**
 * Tells clients apart. Stdio has one. Over HTTP it is the session or, in the revisions of MCP that
 * have none, the client's name; its connection or address could change between a call and its retry.
 */
function clientOf({ sessionId, mcpReq, http }: ServerContext): string {
  if (!http) return "stdio";
  const envelope = mcpReq.envelope as Record<string, { name?: string } | undefined> | undefined;
  return sessionId ? `session ${sessionId}` : `name ${envelope?.[CLIENT_INFO_META_KEY]?.name}`;
}

/** An error's text can quote rows, so only the log has it. An earlier try may have committed. */
function failure(tool: string, error: unknown): CallToolResult {
  const code = sqlstate(error);
  log(`could not admit "${tool}": ${describe(error)}`);
  const text =
    `${code ? `The database raised an error (SQLSTATE ${code})` : "The database could not be reached"}, so this call ` +
    "has no verdict. The MCP server's log has the cause. Do not reword the call; sending it again unchanged is safe.";
  return { isError: true, content: [{ type: "text", text }] };
}

/** The SDK's low-level server, since the high-level one would validate arguments in the gate's place. */
export function createServer(gate: Gate, tasks: Tasks): Server {
  const server = new Server(
    { name: "gatecheck", version },
    { capabilities: { tools: { listChanged: true } }, instructions },
  );
  server.setRequestHandler("tools/list", async () => ({ tools: await gate.tools() }));
  server.setRequestHandler("tools/call", ({ params }, context) =>
    tasks.within(namedTask(context), clientOf(context), async (task): Promise<CallToolResult> => {
      try {
        if (await gate.has(params.name)) {
          const answer = await gate.admit(params.name, argumentsText(params.arguments), task, context.mcpReq.signal);
          return { isError: !accepted.has(answer.action), content: [{ type: "text", text: answer.reply }] };
        }
      } catch (error) {
        return failure(params.name, error);
      }
      throw new ProtocolError(ProtocolErrorCode.InvalidParams, `There is no tool ${JSON.stringify(params.name)}.`);
    }),
  );
  return server;
}

/** A client that has gone, or has not finished connecting, needs no notice. */
export function announceChange(server: Server | undefined): void {
  server?.sendToolListChanged().catch(() => {});
}
