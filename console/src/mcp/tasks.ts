// Which task a call belongs to. The application chooses it, never the model.
import { randomUUID } from "node:crypto";
import { ProtocolError, ProtocolErrorCode } from "@modelcontextprotocol/server";

export function isTaskName(name: unknown): name is string {
  return typeof name === "string" && /^[^\0\p{Surrogate}]+$/u.test(name) && Buffer.byteLength(name) <= 255;
}

interface OwnTask {
  name: string;
  calls: number;
  expiry?: NodeJS.Timeout;
}

export class Tasks {
  private readonly own = new Map<string, OwnTask>();

  constructor(
    private readonly idleMs: number,
    private readonly fixed: string | undefined,
  ) {}

  /** Runs a call in the task that its request names, or else the server's, or else its client's own. */
  async within<T>(named: unknown, client: string, call: (task: string) => Promise<T>): Promise<T> {
    const given = named === undefined ? this.fixed : named;
    if (given === undefined) return this.withinOwn(client, call);
    // Another task in its place would let a retry take effect again.
    if (!isTaskName(given)) {
      throw new ProtocolError(ProtocolErrorCode.InvalidParams, "A task must be a string of 1 to 255 bytes.");
    }
    return call(given);
  }

  /** A client is idle only once its last call has ended, however long that waited. */
  private async withinOwn<T>(client: string, call: (task: string) => Promise<T>): Promise<T> {
    const task = this.own.get(client) ?? { name: `mcp-${randomUUID()}`, calls: 0 };
    this.own.set(client, task);
    clearTimeout(task.expiry);
    task.calls++;
    try {
      return await call(task.name);
    } finally {
      if (--task.calls === 0) task.expiry = setTimeout(() => this.own.delete(client), this.idleMs).unref();
    }
  }
}
