// MCP over standard input and output, for the one client that started this process.
import { createInterface } from "node:readline";
import { PassThrough } from "node:stream";
import type { Server } from "@modelcontextprotocol/server";
import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";
import { describe, log } from "../command.js";
import type { Gate } from "./gate.js";
import { readMessage } from "./message.js";
import { announceChange, createServer } from "./server.js";
import type { Tasks } from "./tasks.js";

/** Serves until the client closes standard input, and then exits. */
export async function serveOverStdio(gate: Gate, tasks: Tasks): Promise<never> {
  const input = new PassThrough();
  let server: Server | undefined;
  const connection = serveStdio(() => (server = createServer(gate, tasks)), {
    transport: new StdioServerTransport(input),
    onerror: (error) => log(describe(error)),
  });
  gate.on("change", () => announceChange(server));

  // Latin-1 keeps every byte, so that readMessage can tell whether they are UTF-8.
  for await (const line of createInterface({ input: process.stdin.setEncoding("latin1"), crlfDelay: Infinity })) {
    if (line.trim() === "") continue;
    const reading = readMessage(Buffer.from(line, "latin1"));
    if (reading.refusal) console.log(JSON.stringify(reading.refusal));
    else input.write(`${JSON.stringify(reading.message)}\n`);
  }
  await connection.close();
  process.exit(0);
}
