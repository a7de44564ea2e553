// What both commands share: reading options, and writing to standard error.
import { readFileSync } from "node:fs";
import { parseArgs, type ParseArgsConfig } from "node:util";

export const version: string = JSON.parse(readFileSync(new URL("../package.json", import.meta.url), "utf8")).version;

/** A mistake on the command line. */
export class UsageError extends Error {}

/** Standard output may be carrying MCP, so everything for people goes to standard error. */
export function log(message: string): void {
  console.error(`gatecheck: ${message}`);
}

/** An error's message. A host with several addresses fails with one error for each. */
export function describe(error: unknown): string {
  if (error instanceof AggregateError) return error.errors.map(describe).join("; ");
  return error instanceof Error ? error.message : String(error);
}

/** Reads a subcommand's options and its connection string. With --help, prints the usage and exits. */
export function readOptions<T extends ParseArgsConfig["options"]>(args: string[], options: T, usage: string) {
  if (args.includes("--help") || args.includes("-h")) {
    console.log(usage);
    process.exit(0);
  }
  try {
    const { values, positionals } = parseArgs({ args, options, allowPositionals: true });
    if (positionals.length > 1) throw new Error("give one connection string");
    return { values, connection: positionals[0] };
  } catch (error) {
    throw new UsageError(describe(error));
  }
}

/** The number that an option spells, which must lie within the bounds. */
export function numberOption(name: string, text: string, least: number, most: number): number {
  const value = /^\d+(\.\d+)?$/.test(text) ? Number(text) : NaN;
  if (!(value >= least && value <= most)) {
    throw new UsageError(`--${name} must be a number from ${least} to ${most}, not "${text}"`);
  }
  return value;
}
