// Reaching PostgreSQL, and trying again where that is safe.
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { parseIntoClientConfig } from "pg-connection-string";
import { UsageError } from "./command.js";

/** The settings for a connection string. The PG* variables supply what it leaves out. */
export function connectionConfig(connection: string | undefined, application: string): pg.ClientConfig {
  if (connection !== undefined && !/^postgres(ql)?:\/\//.test(connection)) {
    throw new UsageError("the connection string must be a URL, such as postgresql://localhost/shop");
  }
  return {
    fallback_application_name: application,
    connectionTimeoutMillis: 10_000,
    keepAlive: true,
    keepAliveInitialDelayMillis: 10_000,
    ...(connection === undefined ? {} : parseIntoClientConfig(connection)),
  };
}

/** A pool that outlives its connections: it drops an idle one that breaks, and opens another on demand. */
export function createPool(config: pg.PoolConfig): pg.Pool {
  return new pg.Pool(config).on("error", () => {});
}

/** The SQLSTATE of an error that the server sent. */
export function sqlstate(error: unknown): string | undefined {
  return error instanceof pg.DatabaseError ? error.code : undefined;
}

/** Whether the server rolled the transaction back because it collided with another. */
export function isConflict(error: unknown): boolean {
  return /^(40001|40P01)$/.test(sqlstate(error) ?? "");
}

/** Whether a query's connection failed, so that nobody knows if its transaction committed. */
export function isDisconnection(error: unknown): boolean {
  const code = sqlstate(error);
  return code === undefined || /^(08|57P0[1235]|53300)/.test(code);
}

/** Repeats an attempt for as long as its error is worth it, over about 15 seconds at most. */
export async function retry<T>(attempt: () => Promise<T>, worthIt: (error: unknown) => boolean): Promise<T> {
  const deadline = performance.now() + 15_000;
  for (let tries = 1, pause = 10; ; tries++, pause = Math.min(pause * 2, 1000)) {
    try {
      return await attempt();
    } catch (error) {
      // An attempt that waited long for a lock has not used up its retries.
      if (!worthIt(error) || (tries > 2 && performance.now() > deadline)) throw error;
    }
    await sleep(pause * (0.5 + Math.random()));
  }
}
