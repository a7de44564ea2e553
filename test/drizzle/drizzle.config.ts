import { defineConfig } from "drizzle-kit";

export default defineConfig({
  dialect: "postgresql",
  schema: "./schema.ts",
  // Empty, so that the PG* variables apply.
  dbCredentials: { url: "postgresql://" },
  // drizzle-kit tries to drop every view in "public" that schema.ts does not have.
  tablesFilter: process.env.UNFILTERED ? undefined : ["!gate_*"],
});
