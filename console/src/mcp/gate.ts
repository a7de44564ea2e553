// The SQL that the MCP server runs. Every decision is the database's.
import { EventEmitter } from "node:events";
import type { Tool } from "@modelcontextprotocol/server";
import type pg from "pg";
import { describe, log } from "../command.js";
import { isConflict, isDisconnection, retry, sqlstate } from "../database.js";

export interface Answer {
  action: string;
  /** JSON for the model. It stays text, so that no number in it is rounded. */
  reply: string;
}

/** One role's view of the gate. Emits "change" when its tools have changed. */
export class Gate extends EventEmitter<{ change: [] }> {
  private definitions = "[]";
  private known: Tool[] = [];

  constructor(
    private readonly pool: pg.Pool,
    private readonly context: string,
  ) {
    super();
    // Each warning would otherwise come again with every look at the tools.
    const warned = new Set<string | undefined>();
    pool.on("connect", (client) =>
      client.on("notice", ({ code, message }) => {
        if (code?.startsWith("00") || warned.has(message) || warned.size > 1000) return;
        warned.add(message);
        log(`warning: ${message}`);
      }),
    );
  }

  /** Reads the tools now, failing at once if it cannot, and then again at intervals. */
  async start(interval: number): Promise<void> {
    try {
      await this.refresh();
    } catch (error) {
      if (sqlstate(error) !== "42883") throw new Error(`could not read the tools: ${describe(error)}`, { cause: error });
      throw new Error("this database has no gatecheck 0.2 or later on the role's search path", { cause: error });
    }
    if (this.known.length === 0) log("warning: this role may admit no operation yet; see gate_grant");
    await this.checkContext();

    // Polling also sees changes of role membership, and works through a pooler. NOTIFY does neither.
    const poll = async (failing: boolean) => {
      const failure = await this.refresh().then(() => undefined, describe);
      if (failure !== undefined && !failing) log(`could not read the tools: ${failure}`);
      setTimeout(poll, interval, failure !== undefined).unref();
    };
    setTimeout(poll, interval, false).unref();
  }

  /** The tools as they are now. */
  async tools(): Promise<Tool[]> {
    await retry(() => this.refresh(), isDisconnection);
    return this.known;
  }

  async has(name: string): Promise<boolean> {
    const named = (tool: Tool) => tool.name === name;
    return this.known.some(named) || (await this.tools()).some(named);
  }

  /**
   * Admits a proposal, in a transaction of its own. Every try is in the same task, so a try that
   * committed before its connection was lost is replayed and has no second effect.
   */
  async admit(operation: string, proposal: string, task: string, cancelled: AbortSignal): Promise<Answer> {
    const { rows } = await retry(
      () =>
        this.pool.query<Answer>(
          "SELECT r.action, gate_reply(r)::text AS reply FROM gate_admit($1, $2, $3, task => $4) AS r",
          [operation, proposal, this.context, task],
        ),
      (error) => !cancelled.aborted && (isConflict(error) || isDisconnection(error)),
    );
    return rows[0]!;
  }

  /** The tables and views that the role, or a role that it can become, could write without the gate. */
  async writableTables(): Promise<string[]> {
    const { rows } = await this.pool.query<{ name: string }>(`
      WITH own AS MATERIALIZED (SELECT oid FROM pg_roles WHERE pg_has_role(session_user, oid, 'MEMBER'))
      SELECT c.oid::regclass::text AS name
      FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = c.relnamespace
      WHERE c.relkind IN ('r', 'p', 'v', 'f') AND n.nspname !~ '^(pg_|information_schema$)'
        AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = c.tableoid AND objid = c.oid AND deptype = 'e')
        AND EXISTS (SELECT FROM own WHERE has_any_column_privilege(own.oid, c.oid, 'INSERT, UPDATE')
                                       OR has_table_privilege(own.oid, c.oid, 'DELETE, TRUNCATE'))
      ORDER BY 1`);
    return rows.map((row) => row.name);
  }

  /** A dry run raises where the context does not fit a schema or a grant. That is fatal if no tool is left. */
  private async checkContext(): Promise<void> {
    const faults: string[] = [];
    for (const { name } of this.known) {
      await this.pool
        .query("SELECT FROM gate_dry_run($1, '', $2)", [name, this.context])
        .catch((error) => faults.push(`cannot call "${name}": ${describe(error)}`));
    }
    if (faults.length > 0 && faults.length === this.known.length) throw new Error(`${faults[0]}; check --context`);
    faults.forEach((fault) => log(`warning: ${fault}`));
  }

  private async refresh(): Promise<void> {
    const { rows } = await this.pool.query<{ tools: string }>("SELECT gate_tools('mcp')::text AS tools");
    if (rows[0]!.tools === this.definitions) return;
    this.definitions = rows[0]!.tools;
    this.known = JSON.parse(this.definitions);
    this.emit("change");
  }
}
