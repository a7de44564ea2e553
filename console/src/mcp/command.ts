// "gatecheck mcp": its options, and starting up.
import { readFileSync } from "node:fs";
import { UsageError, log, numberOption, readOptions } from "../command.js";
import { connectionConfig, createPool } from "../database.js";
import { listenOptions, readAddress } from "../listen.js";
import { Gate } from "./gate.js";
import { serveOverHttp } from "./http.js";
import { serveOverStdio } from "./stdio.js";
import { Tasks, isTaskName } from "./tasks.js";

const usage = `Usage: gatecheck mcp [CONNECTION] [OPTION...]

Serves every operation that the connection's role may admit as an MCP tool.
CONNECTION is a URL such as postgresql://bot@localhost/shop; the PG* variables supply the rest.

  --context JSON       the context of every call, beside what the role's grant pins
  --task NAME          the task of every call that names none
  --task-idle MINUTES  renew a client's own task after this long without a call (30)
  --refresh SECONDS    how often to look for new versions and grants (5)
  --http               serve streamable HTTP at /mcp, rather than stdio
  --token-file FILE    the bearer token that HTTP clients must send (or set GATECHECK_TOKEN)
  --host ADDRESS       where to listen (127.0.0.1)
  --port PORT          the port; 0 takes a free one (8431)
  --origin URL         another origin to answer to, such as a proxy's; may be repeated`;

const options = {
  ...listenOptions,
  context: { type: "string", default: "{}" },
  task: { type: "string" },
  "task-idle": { type: "string", default: "30" },
  refresh: { type: "string", default: "5" },
  http: { type: "boolean" },
  "token-file": { type: "string" },
} as const;

/** Checks that the context is a JSON object. It stays text, so that no number in it is rounded. */
function readContext(text: string): string {
  try {
    JSON.parse(text);
    if (text.trimStart().startsWith("{")) return text;
  } catch {
    // Reported below.
  }
  throw new UsageError(`--context must be a JSON object, such as '{"tenant": "acme"}'`);
}

/** The token is never an argument, which every user of the machine could read. */
function readToken(file: string | undefined): string {
  const token = (file === undefined ? (process.env.GATECHECK_TOKEN ?? "") : readFileSync(file, "utf8")).trim();
  if (!/^[\w.~+/-]{16,}=*$/.test(token)) {
    throw new UsageError(
      "--http needs a token of at least 16 letters or digits, in GATECHECK_TOKEN or --token-file; " +
        '"openssl rand -hex 32" makes one',
    );
  }
  return token;
}

async function warnOfDirectWrites(gate: Gate): Promise<void> {
  const tables = await gate.writableTables();
  if (tables.length === 0) return;
  const more = tables.length > 5 ? ` and ${tables.length - 5} more` : "";
  log(
    `warning: this role can write directly to ${tables.slice(0, 5).join(", ")}${more}. ` +
      "Whoever has its connection string can go round the gate; connect as a role that can only admit.",
  );
}

export async function run(args: string[]): Promise<void> {
  const { values, connection } = readOptions(args, options, usage);
  const stray = (["host", "port", "origin", "token-file"] as const).find((name) => values[name] !== undefined);
  if (stray && !values.http) throw new UsageError(`--${stray} needs --http`);
  if (values.task !== undefined && !isTaskName(values.task)) throw new UsageError("--task must have 1 to 255 bytes");
  const http = values.http && { address: readAddress(values, 8431), token: readToken(values["token-file"]) };
  const tasks = new Tasks(numberOption("task-idle", values["task-idle"], 0.001, 10_000) * 60_000, values.task);
  const refresh = numberOption("refresh", values.refresh, 0.01, 86_400) * 1000;
  const gate = new Gate(createPool(connectionConfig(connection, "gatecheck mcp")), readContext(values.context));

  await gate.start(refresh);
  await warnOfDirectWrites(gate);
  if (http) await serveOverHttp(gate, tasks, http.address, http.token);
  else await serveOverStdio(gate, tasks);
}
