// MCP over streamable HTTP. Clients of the 2025 revisions have sessions; later ones have none.
import { randomUUID } from "node:crypto";
import {
  ProtocolErrorCode,
  WebStandardStreamableHTTPServerTransport,
  createMcpHandler,
  isInitializeRequest,
  isLegacyRequest,
  type Server,
} from "@modelcontextprotocol/server";
import { Hono } from "hono";
import { bearerAuth } from "hono/bearer-auth";
import { bodyLimit } from "hono/body-limit";
import { LRUCache } from "lru-cache";
import { listen, ownSiteOnly, type Address } from "../listen.js";
import type { Gate } from "./gate.js";
import { errorResponse, maxMessageBytes, readMessage } from "./message.js";
import { announceChange, createServer } from "./server.js";
import type { Tasks } from "./tasks.js";

interface Session {
  server: Server;
  transport: WebStandardStreamableHTTPServerTransport;
}

function refuse(status: number, message: string): Response {
  // A body that is too large stays unread, so its connection cannot carry another request.
  const headers = status === 413 ? { Connection: "close" } : undefined;
  return Response.json(errorResponse(ProtocolErrorCode.InvalidRequest, message), { status, headers });
}

/** Handles the requests of clients that have sessions. Many never end theirs, so the oldest make way. */
function sessionHandler(gate: Gate, tasks: Tasks) {
  const sessions = new LRUCache<string, Session>({ max: 10_000, dispose: ({ server }) => void server.close() });
  gate.on("change", () => sessions.forEach(({ server }) => announceChange(server)));

  return async (request: Request, parsedBody: unknown): Promise<Response> => {
    const id = request.headers.get("mcp-session-id");
    if (id !== null) {
      return sessions.get(id)?.transport.handleRequest(request, { parsedBody }) ?? refuse(404, "No such session.");
    }
    if (!isInitializeRequest(parsedBody)) return refuse(400, "Send initialize first, and then its Mcp-Session-Id.");
    const server = createServer(gate, tasks);
    const transport: Session["transport"] = new WebStandardStreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => void sessions.set(id, { server, transport }),
      onsessionclosed: (id) => void sessions.delete(id),
    });
    await server.connect(transport);
    return transport.handleRequest(request, { parsedBody });
  };
}

export async function serveOverHttp(gate: Gate, tasks: Tasks, address: Address, token: string): Promise<void> {
  const withSession = sessionHandler(gate, tasks);
  const sessionless = createMcpHandler(() => createServer(gate, tasks), { legacy: "reject" });
  gate.on("change", () => sessionless.notify.toolsChanged());

  const app = new Hono().use(
    ownSiteOnly(address),
    bearerAuth({ token }),
    // A message that is a little too large is read, so that its refusal has its id and spares its connection.
    bodyLimit({ maxSize: 2 * maxMessageBytes, onError: () => refuse(413, "The message is larger than 4 MB.") }),
  );
  app.all("/mcp", async (c) => {
    let parsedBody;
    if (c.req.method === "POST") {
      const reading = readMessage(Buffer.from(await c.req.arrayBuffer()));
      if (reading.refusal) return c.json(reading.refusal, 400);
      parsedBody = reading.message;
    }
    return (await isLegacyRequest(c.req.raw, parsedBody))
      ? withSession(c.req.raw, parsedBody)
      : sessionless.fetch(c.req.raw, { parsedBody });
  });
  await listen(app, address, "/mcp");
}
