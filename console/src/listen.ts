// Serving HTTP: where to listen, and whose requests to take.
import { once } from "node:events";
import { isIP, type AddressInfo } from "node:net";
import { serve } from "@hono/node-server";
import type { Hono, MiddlewareHandler } from "hono";
import { UsageError, log, numberOption } from "./command.js";

export const listenOptions = {
  host: { type: "string" },
  port: { type: "string" },
  origin: { type: "string", multiple: true },
} as const;

export interface Address {
  host: string;
  port: number;
  /** Further origins under which the server is reached, such as a proxy's. */
  origins: URL[];
}

export function readAddress(values: { host?: string; port?: string; origin?: string[] }, port: number): Address {
  if (values.host === "") throw new UsageError("--host must name an address");
  const origins = (values.origin ?? []).map((text) => {
    if (!/^https?:\/\/[^/]+\/?$/i.test(text) || !URL.canParse(text)) {
      throw new UsageError(`--origin must be an origin such as https://desk.example.com, not "${text}"`);
    }
    return new URL(text);
  });
  return {
    host: values.host ?? "127.0.0.1",
    port: values.port === undefined ? port : numberOption("port", values.port, 0, 65535),
    origins,
  };
}

export function isLoopback(host: string): boolean {
  return host === "localhost" || host === "::1" || (isIP(host) === 4 && host.startsWith("127."));
}

/**
 * Refuses what another site's page sends through a visitor's browser. Such a request has a foreign
 * Origin or, if that site has pointed its own name at this server, a foreign name as its Host.
 */
export function ownSiteOnly({ host, origins }: Address): MiddlewareHandler {
  const names = new Set(["localhost", host.toLowerCase(), ...origins.map((url) => url.hostname)]);
  return async (c, next) => {
    const own = new URL(c.req.url);
    const origin = c.req.header("origin");
    if (!names.has(own.hostname) && !isIP(own.hostname.replace(/^\[|\]$/g, ""))) {
      return c.text("This server does not answer to that host name. See its option --origin.", 403);
    }
    if (origin !== undefined && ![own, ...origins].some((url) => url.origin === origin)) {
      return c.text("This server takes no requests from that origin. See its option --origin.", 403);
    }
    await next();
  };
}

/** Starts to listen, and says where. */
export async function listen(app: Pick<Hono, "fetch">, { host, port }: Address, path: string): Promise<void> {
  // Clients and proxies give up an idle connection sooner than this, so none sends on one that is closing.
  const server = serve({ fetch: app.fetch, hostname: host, port, serverOptions: { keepAliveTimeout: 75_000 } });
  await once(server, "listening");
  if (!isLoopback(host)) log("warning: this is plain HTTP beyond loopback; put a proxy with TLS in front of it");
  const name = isIP(host) === 6 ? `[${host}]` : host;
  log(`listening on http://${name}:${(server.address() as AddressInfo).port}${path}`);
}
