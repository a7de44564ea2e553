// What both suites need: the database as a superuser, and the command as a process.
import { spawn, spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import http from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import pg from "pg";

/** The script of the "gatecheck" command: an installed one, or else this checkout's. */
export const command = process.env.GATECHECK_COMMAND ?? fileURLToPath(new URL("../dist/main.js", import.meta.url));

export const admin = new pg.Pool({ allowExitOnIdle: true });

/** The first column of a query's rows. */
export async function column(text, ...values) {
  return (await admin.query({ text, values, rowMode: "array" })).rows.map(([first]) => first);
}

export async function load(file) {
  await admin.query(readFileSync(new URL(file, import.meta.url), "utf8"));
}

/** Waits for a condition, and returns its value. */
export async function until(condition) {
  for (const deadline = Date.now() + 60_000; Date.now() < deadline; await sleep(20)) {
    const value = await condition();
    if (value) return value;
  }
  throw new Error(`never came true: ${condition}`);
}

/** Runs the command to its end. */
export function run(args, env = {}, input = "") {
  const options = { env: { ...process.env, ...env }, input, encoding: "utf8", timeout: 60_000 };
  return spawnSync(process.execPath, [command, ...args], options);
}

/** Starts a server on a free port. */
export async function start(args, env = {}) {
  const options = { env: { ...process.env, ...env }, stdio: ["ignore", "ignore", "pipe"] };
  const child = spawn(process.execPath, [command, ...args, "--port", "0"], options);
  const server = { log: "", stop: () => child.kill() };
  process.on("exit", server.stop);
  child.stderr.on("data", (text) => (server.log += text)).unref();
  child.unref();
  server.url = await until(() => {
    if (child.exitCode !== null) throw new Error(server.log);
    return /listening on (\S+)\n/.exec(server.log)?.[1];
  });
  return server;
}

/** The status of a GET under another Host, which fetch does not allow. */
export function statusForHost(url, host, headers = {}) {
  return new Promise((resolve, reject) => {
    const answered = (response) => resolve(response.resume().statusCode);
    http.get(url, { headers: { ...headers, host }, agent: false }, answered).on("error", reject);
  });
}
