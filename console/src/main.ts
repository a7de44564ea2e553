#!/usr/bin/env node
// The "gatecheck" command: picks a subcommand, and reports its failure.
import { UsageError, describe, log, version } from "./command.js";

const usage = `Usage: gatecheck COMMAND [CONNECTION] [OPTION...]

  mcp       serve a role's operations as MCP tools
  review    serve the page on which people review holds

"gatecheck COMMAND --help" lists a command's options.`;

const [command, ...args] = process.argv.slice(2);
try {
  if (command === "mcp") await (await import("./mcp/command.js")).run(args);
  else if (command === "review") await (await import("./review/command.js")).run(args);
  else if (command === "--help" || command === "-h") console.log(usage);
  else if (command === "--version") console.log(version);
  else throw new UsageError(`${command ? `there is no command "${command}"` : "name a command"}\n\n${usage}`);
} catch (error) {
  log(describe(error));
  process.exit(error instanceof UsageError ? 2 : 1);
}
