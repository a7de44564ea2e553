// Signing in. PostgreSQL checks the password, and every query of a session runs as its role.
//
// A session lives in this process's memory only. It keeps the password, to open connections with.
import { randomBytes } from "node:crypto";
import { LRUCache } from "lru-cache";
import pg from "pg";
import { describe, log } from "../command.js";
import { createPool, sqlstate } from "../database.js";
import { parseJson } from "./json.js";

const minutes = 60_000;
const maxFailures = 10;

export interface Session {
  id: string;
  role: string;
  /** Every form carries it, so no other page can submit one. */
  formToken: string;
  /** The browser's time zone, if both PostgreSQL and Node know it. */
  zone: string;
  pool: pg.Pool;
  /** For a connection outside the pool. */
  config: pg.ClientConfig;
  ended: AbortController;
}

/** A refused sign-in, with words for the person who tried. */
export class SignInError extends Error {
  constructor(
    message: string,
    readonly status: 401 | 403 | 429 | 503,
  ) {
    super(message);
  }
}

const wrongLogin = "That role and password were not accepted.";

const exactJson = new pg.TypeOverrides();
exactJson.setTypeParser(pg.types.builtins.JSON, parseJson);
exactJson.setTypeParser(pg.types.builtins.JSONB, parseJson);

async function knownZone(pool: pg.Pool, zone: string): Promise<string> {
  try {
    await pool.query("SELECT now() AT TIME ZONE $1", [zone]);
    new Intl.DateTimeFormat("en", { timeZone: zone });
    // The two read the sign of a bare offset in opposite ways.
    return /^[A-Za-z]/.test(zone) ? zone : "UTC";
  } catch {
    return "UTC";
  }
}

export class Sessions {
  private readonly sessions = new LRUCache<string, Session>({
    max: 1000,
    ttl: 8 * 60 * minutes,
    ttlAutopurge: true,
    dispose: ({ ended, pool }) => {
      ended.abort();
      void pool.end();
    },
  });
  private readonly failures = new LRUCache<string, number>({ max: 10_000, ttl: 5 * minutes });

  constructor(
    private readonly database: pg.ClientConfig,
    private readonly allowTrust: boolean,
  ) {}

  get(id: string | undefined): Session | undefined {
    return id === undefined ? undefined : this.sessions.get(id);
  }

  end(id: string | undefined): void {
    if (id !== undefined) this.sessions.delete(id);
  }

  /** Opens a session, or throws a SignInError. PostgreSQL does not slow down guessing, so this does. */
  async open(role: string, password: string, zone: string, address: string): Promise<Session> {
    // An empty name would mean this process's user, and the server would cut a long one short.
    if (role === "" || Buffer.byteLength(role) > 63 || `${role}${password}`.includes("\0")) {
      throw new SignInError(wrongLogin, 401);
    }
    const guesser = `${address} ${role}`;
    const failures = this.failures.get(guesser) ?? 0;
    if (failures >= maxFailures) throw new SignInError("Too many attempts. Try again in five minutes.", 429);
    this.failures.set(guesser, failures + 1);

    const { pool, config } = await this.connect(role, password).catch((error: SignInError) => {
      if (error.status !== 401) this.failures.set(guesser, (this.failures.get(guesser) ?? 1) - 1);
      throw error;
    });
    this.failures.delete(guesser);
    const [id, formToken] = [randomBytes(32).toString("base64url"), randomBytes(32).toString("base64url")];
    const session = { id, role, formToken, zone: await knownZone(pool, zone), pool, config, ended: new AbortController() };
    this.sessions.set(id, session);
    return session;
  }

  private async connect(role: string, password: string): Promise<Pick<Session, "pool" | "config">> {
    let asked = false;
    const config: pg.ClientConfig = {
      statement_timeout: 30_000,
      ...this.database,
      user: role,
      // As a function it is called only if the server asks, and PGPASSWORD never takes its place.
      password: () => {
        asked = true;
        return password || " ";
      },
      types: exactJson,
    };
    const pool = createPool({
      ...config,
      max: 3,
      // So that a changed password or NOLOGIN ends the session within a minute.
      maxLifetimeSeconds: 60,
      // The driver reads only ISO dates, whatever the role's own setting.
      onConnect: (client) => client.query("SET DateStyle = ISO"),
    });
    try {
      await pool.query("SELECT");
      if (asked || this.allowTrust) return { pool, config };
    } catch (error) {
      await pool.end();
      log(`could not sign in ${JSON.stringify(role)}: ${JSON.stringify(describe(error))}`);
      if (/^(28|42501)/.test(sqlstate(error) ?? "")) throw new SignInError(wrongLogin, 401);
      throw new SignInError("The database could not be reached. This server’s log says why.", 503);
    }
    await pool.end();
    throw new SignInError(
      "PostgreSQL asked for no password, so anyone could sign in as this role. " +
        "Have pg_hba.conf ask for one or, for development, start this page with --allow-trust.",
      403,
    );
  }
}
