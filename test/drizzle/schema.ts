import { integer, numeric, pgTable, text } from "drizzle-orm/pg-core";

// STAGE stands for the edits that a developer makes to this file over time.
const stage = Number(process.env.STAGE);

export const orders = pgTable("orders", {
  id: integer().primaryKey(),
  refunded: numeric({ precision: stage >= 2 ? 14 : 12, scale: 2 }).notNull(),
  ...(stage >= 2 ? { note: text() } : {}),
  ...(stage >= 3 ? {} : { total: numeric().notNull() }),
});
