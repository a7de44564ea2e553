// What a page's handler knows of its request.
import type { Context } from "hono";
import type { Filters } from "./queries.js";
import type { Session } from "./sessions.js";

export interface Env {
  Variables: { session: Session };
}

/** A route's parameter that matches a receipt's id. */
export const receiptId = ":id{[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}}";

/** The text fields of a submitted form. */
export async function formOf(c: Context): Promise<Record<string, string | undefined>> {
  const fields = Object.entries(await c.req.parseBody());
  return Object.fromEntries(fields.filter((field): field is [string, string] => typeof field[1] === "string"));
}

/** A page's address with those of the filters that are set. */
export function addressOf(path: string, filters: Filters): string {
  const query = new URLSearchParams(Object.entries(filters).filter((pair): pair is [string, string] => !!pair[1]));
  return query.size > 0 ? `${path}?${query}` : path;
}
