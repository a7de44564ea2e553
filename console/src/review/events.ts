// Passes NOTIFY on to a browser, as server-sent events. They say only that something has changed.
import type { Context } from "hono";
import { streamSSE } from "hono/streaming";
import pg from "pg";
import type { Env } from "./request.js";

/** Ending the stream makes the browser connect again, which checks its password and finds dead peers. */
const lifetime = 50_000;
/** A burst of notifications becomes one event in this many milliseconds. */
const pause = 500;

export async function holdEvents(c: Context<Env>): Promise<Response> {
  const { config, ended } = c.var.session;
  const client = new pg.Client(config);
  // The first event stands for whatever was missed while the browser was not listening.
  let changed = true;
  let broken = false;
  client.on("notification", () => (changed = true)).on("error", () => (broken = true));
  try {
    await client.connect();
    await client.query("LISTEN gatecheck_holds");
  } catch (error) {
    await client.end();
    throw error;
  }

  c.header("X-Accel-Buffering", "no");
  return streamSSE(c, async (stream) => {
    const deadline = performance.now() + lifetime;
    try {
      while (!broken && !stream.aborted && !ended.signal.aborted && performance.now() < deadline) {
        if (changed) {
          changed = false;
          // Not awaited: a browser that has stopped reading must not keep the connection open.
          void stream.writeSSE({ data: "changed", retry: 500 });
        }
        await stream.sleep(pause);
      }
    } finally {
      await client.end();
    }
  });
}
