// "gatecheck review": its options, and starting up.
import { UsageError, readOptions } from "../command.js";
import { connectionConfig } from "../database.js";
import { isLoopback, listen, listenOptions, readAddress } from "../listen.js";
import { createApp } from "./app.js";
import { Sessions } from "./sessions.js";

const usage = `Usage: gatecheck review [CONNECTION] [OPTION...]

Serves the page on which people review holds. Each signs in as a PostgreSQL role, with its password.
CONNECTION is a URL such as postgresql://localhost/shop; the PG* variables supply the rest.
A user or password in either is never used.

  --host ADDRESS   where to listen (127.0.0.1)
  --port PORT      the port; 0 takes a free one (8432)
  --origin URL     another origin to answer to, such as a proxy's; may be repeated
  --allow-trust    for development: let in roles that PostgreSQL asks for no password`;

export async function run(args: string[]): Promise<void> {
  const { values, connection } = readOptions(args, { ...listenOptions, "allow-trust": { type: "boolean" } }, usage);
  const address = readAddress(values, 8432);
  const allowTrust = values["allow-trust"] ?? false;
  const config = connectionConfig(connection, "gatecheck review");

  // Without a name, each role would be taken to the database that is named after it.
  config.database ||= process.env.PGDATABASE;
  if (!config.database) throw new UsageError("name the database, as in postgresql://localhost/shop");
  if (allowTrust && (!isLoopback(address.host) || address.origins.length > 0)) {
    throw new UsageError("--allow-trust lets anyone in, so it works only on loopback and without --origin");
  }
  await listen(createApp(new Sessions(config, allowTrust), address), address, "/");
}
