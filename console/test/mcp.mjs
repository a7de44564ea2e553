// The suite "mcp". Each transport is tried with the 2025 protocol, and with the one that has no sessions.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import net from "node:net";
import { tmpdir } from "node:os";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { admin, column, command, load, run, start, statusForHost, until } from "./support.mjs";

const token = "a-token-for-the-tests";
const authorization = `Bearer ${token}`;
const eras = { 2025: "legacy", 2026: { pin: "2026-07-28" } };
const as = (role) => `postgresql://${role}@/${process.env.PGDATABASE}`;

const folder = mkdtempSync(`${tmpdir()}/gatecheck.`);
process.on("exit", () => rmSync(folder, { recursive: true }));
await load("mcp.sql");
const http = await start(["mcp", as("mcp_bot"), "--http", "--refresh", "0.05"], { GATECHECK_TOKEN: token });

function overStdio(args = [as("mcp_bot"), "--refresh", "0.05"], env = {}) {
  const options = { command, args: ["mcp", ...args], env: { ...process.env, ...env }, cwd: folder, stderr: "ignore" };
  return new StdioClientTransport(options);
}

function overHttp(headers = {}, url = http.url) {
  return new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers: { authorization, ...headers } } });
}

let clients = 0;
async function connect(t, transport, era = 2025, options = {}) {
  const info = { name: `client-${++clients}`, version: "1" };
  const client = new Client(info, { versionNegotiation: { mode: eras[era] }, ...options });
  t.after(() => client.close());
  await client.connect(transport);
  return client;
}

async function call(client, name, args, task) {
  const { isError, content } = await client.callTool({ name, arguments: args, _meta: { "gatecheck/task": task } });
  return { isError, ...(content[0].text.startsWith("{") ? JSON.parse(content[0].text) : { text: content[0].text }) };
}

async function newOrder({ tenant = "acme", total = "100", tag = null } = {}) {
  return (await column("INSERT INTO orders (tenant, total, tag) VALUES ($1, $2, $3) RETURNING id", tenant, total, tag))[0];
}

const refundsOf = (order) => column("SELECT amount FROM refunds WHERE order_id = $1 ORDER BY id", order);
const tasksOf = (order) => column("SELECT task FROM gate_history WHERE targets -> 0 -> 'key' ->> 'id' = $1 ORDER BY id", order);

for (const [name, transport] of Object.entries({ stdio: overStdio, HTTP: overHttp })) {
  for (const era of Object.keys(eras)) {
    test(`${name}, ${era}: lists the role's tools, and says what each verdict is`, async (t) => {
      const client = await connect(t, transport(), era);
      const { tools } = await client.listTools();
      const hints = { readOnlyHint: false, idempotentHint: true, openWorldHint: false };
      assert.deepEqual(tools.map((tool) => [tool.name, tool.annotations]), [
        ["refund", { ...hints, destructiveHint: false }],
        ["tag", { ...hints, destructiveHint: true }],
      ]);
      assert.equal(tools[0].description, "Pays a customer back.");
      assert.deepEqual(tools[0].inputSchema.required, ["order", "amount"]);

      const order = await newOrder();
      const wrong = await call(client, "refund", { order, amount: "ten" });
      assert.deepEqual([wrong.isError, wrong.violations[0].path], [true, "/amount"]);
      const paid = await call(client, "refund", { order, amount: 10 });
      assert.deepEqual([paid.isError, paid.action, paid.result], [false, "commit", { paid: 10 }]);
      assert.equal((await call(client, "refund", { amount: 10, order })).replayed, true);
      const reworded = await call(client, "refund", { order, amount: 11 });
      assert.deepEqual([reworded.isError, reworded.code, reworded.earlier.result], [true, "already_done", { paid: 10 }]);
      assert.deepEqual(await refundsOf(order), ["10"]);

      const held = await call(client, "refund", { order: await newOrder({ tag: "flagged" }), amount: 10 });
      assert.deepEqual([held.isError, held.action], [false, "hold_for_review"]);
      await assert.rejects(call(client, "close", { order, tag: "x" }), /There is no tool "close"/);
      assert.equal((await call(client, "refund", undefined)).code, "required");
    });

    test(`${name}, ${era}: a task in _meta outlives its client, and otherwise each client has its own`, async (t) => {
      const [first, second] = [await connect(t, transport(), era), await connect(t, transport(), era)];
      const [order, other] = [await newOrder(), await newOrder()];
      for (const client of [first, second]) {
        await call(client, "refund", { order, amount: 10 }, `ticket-é-${order}`);
        await call(client, "refund", { order: other, amount: 10 });
      }
      assert.deepEqual(await tasksOf(order), [`ticket-é-${order}`]);
      assert.deepEqual([await refundsOf(order), await refundsOf(other)], [["10"], ["10", "10"]]);
      for (const task of [7, null, "", "a\0b", "\ud800", "é".repeat(128)]) {
        await assert.rejects(call(first, "refund", { order, amount: 10 }, task), /A task must be a string/);
      }
    });

    test(`${name}, ${era}: tells its client of a new version`, async (t) => {
      let tools;
      const listChanged = { tools: { debounceMs: 0, onChanged: (_, changed) => (tools = changed) } };
      await connect(t, transport(), era, { listChanged });
      // The client opens its stream in the background, so the first change may come too early for it.
      for (let version = 1; !tools && version < 200; version++, await sleep(100)) {
        await admin.query(
          `SELECT gate_define('tag', $1, jsonb_set(schema::jsonb, '{description}', to_jsonb($1::text))::json,
                              ARRAY[gate_effect('UPDATE orders SET tag = p.tag WHERE id = p.order')])
           FROM gate_contracts WHERE operation = 'tag' AND version = '1'`,
          [`${name} ${era} ${version}`],
        );
      }
      assert.match(tools.find((tool) => tool.name === "tag").description, new RegExp(`^${name} ${era} `));
    });
  }
}

/** Each sends a message exactly as it is written, which the SDK's client cannot, and returns the answer. */
const rawSenders = {
  async stdio(t) {
    const child = spawn(command, ["mcp", as("mcp_bot")]);
    const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
    t.after(() => child.kill());
    return async (bytes) => {
      child.stdin.write(Buffer.concat([bytes, Buffer.from("\r\n")]));
      return (await lines.next()).value;
    };
  },
  async HTTP() {
    const headers = { authorization, "content-type": "application/json", accept: "application/json, text/event-stream" };
    return async (body) => {
      const response = await fetch(http.url, { method: "POST", headers, body });
      headers["mcp-session-id"] ??= response.headers.get("mcp-session-id");
      return response.text();
    };
  },
};

for (const [name, sender] of Object.entries(rawSenders)) {
  test(`${name}: the gate gets the arguments as they were written`, async (t) => {
    const send = await sender(t);
    const message = (method, params) => `{"jsonrpc": "2.0", "id": 1, "method": "${method}", "params": ${params}}`;
    const refund = (args, encoding) =>
      send(Buffer.from(message("tools/call", `{"name": "refund", "arguments": ${args}}`), encoding));
    const hello = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "raw", version: "1" } };
    await send(Buffer.from(`\ufeff${message("initialize", JSON.stringify(hello))}`));

    for (const amount of ["19.90", "9007199254740993", "0.1000000000000000000001"]) {
      const order = await newOrder({ total: "1e20" });
      assert.ok((await refund(`{"order": ${order}, "amount": ${amount}}`)).includes(amount));
      assert.deepEqual(await refundsOf(order), [amount]);
    }
    const order = await newOrder();
    assert.match(await refund(`{"order": ${order}, "amount": 1, "amount": 2}`), /duplicate_key/);
    assert.match(await refund(`{"order": ${order}, "amount": 1, "x": "\\u0000"}`), /invalid_unicode/);
    assert.match(await refund(`{"order": ${order}, "amount": 1, "__proto__": {}}`), /additionalProperties/);
    assert.match(await refund(JSON.stringify({ text: `{"order": ${order}, "amount": 1}` })), /schema_error/);
    assert.match(await refund(`{"order": ${order}, "amount": 1, "x": "é"}`, "latin1"), /not UTF-8/);
    assert.match(await refund(`${"[".repeat(100_000)}${"]".repeat(100_000)}`), /nested too deeply/);
    assert.match(await refund("{"), /not JSON/);
    assert.deepEqual(await refundsOf(order), []);
    assert.match(await refund(`"${"x".repeat(4 * 1024 * 1024)}"`), /larger than 4 MB/);
  });
}

test("the task comes from _meta, or else the header, or else the option", async (t) => {
  const order = await newOrder();
  const client = await connect(t, overHttp({ "Gatecheck-Task": Buffer.from("tête").toString("latin1") }));
  await call(client, "refund", { order, amount: 1 }, "meta");
  await call(client, "refund", { order, amount: 1 });
  await call(await connect(t, overStdio([as("mcp_bot"), "--task", "option"])), "refund", { order, amount: 1 });
  assert.deepEqual(await tasksOf(order), ["meta", "tête", "option"]);
});

test("a client's own task is renewed once it has been idle, but not while a call waits", async (t) => {
  const client = await connect(t, overStdio([as("mcp_bot"), "--task-idle", "0.001"]));
  const order = await newOrder();
  const release = await lockOrder(order);
  const first = call(client, "refund", { order, amount: 1 });
  await untilWaiting(1);
  await sleep(150);
  const second = call(client, "refund", { order, amount: 1 });
  await untilWaiting(2);
  await release();
  await Promise.all([first, second]);
  assert.deepEqual(await refundsOf(order), ["1"]);
  await until(async () => !(await sleep(150).then(() => call(client, "refund", { order, amount: 1 }))).replayed);
  assert.deepEqual(await refundsOf(order), ["1", "1"]);
});

test("the context is the grant's or the server's, and never the model's", async (t) => {
  const [ours, theirs] = [await newOrder(), await newOrder({ tenant: "other" })];
  const pinned = await connect(t, overHttp());
  const claim = { tenant: "other", context: { tenant: "other" } };
  const answer = await pinned.callTool({ name: "refund", arguments: { order: theirs, amount: 1 }, _meta: claim });
  assert.match(answer.content[0].text, /not_found/);

  const context = ["--context", '{"tenant": "other", "actor": "kiosk"}'];
  const unpinned = await connect(t, overStdio([as("mcp_unpinned"), ...context]));
  assert.equal((await call(unpinned, "refund", { order: ours, amount: 1 })).code, "not_found");
  await call(unpinned, "refund", { order: theirs, amount: 1 });
  assert.deepEqual(await column("SELECT actor FROM refunds WHERE order_id IN ($1, $2)", ours, theirs), ["kiosk"]);

  assert.match(run(["mcp", as("mcp_bot"), ...context]).stderr, /cannot call "refund": .*check --context/);
  await admin.query(`SELECT gate_grant('refund', 'mcp_unpinned', 'admit', '{"tenant": "acme"}')`);
  const clash = await call(unpinned, "refund", { order: theirs, amount: 1 });
  assert.equal(clash.isError, true);
  assert.match(clash.text, /SQLSTATE 42501/);
});

/** Changes an order in a transaction that stays open until the result is called. */
async function lockOrder(order) {
  const other = await admin.connect();
  await other.query(`BEGIN; UPDATE orders SET total = total + 1 WHERE id = ${order}`);
  return () => other.query("COMMIT").finally(() => other.release());
}

const waiting = "FROM pg_stat_activity WHERE usename = 'mcp_bot' AND wait_event_type = 'Lock'";
const untilWaiting = (calls) => until(async () => (await column(`SELECT pid ${waiting}`)).length === calls);

test("a serialization failure is retried", async (t) => {
  const client = await connect(t, overStdio(undefined, { PGOPTIONS: "-c default_transaction_isolation=serializable" }));
  const order = await newOrder();
  const release = await lockOrder(order);
  const answer = call(client, "refund", { order, amount: 101 });
  await untilWaiting(1);
  await release();
  assert.equal((await answer).action, "commit");
  assert.deepEqual(await refundsOf(order), ["101"]);
});

test("a call whose backend is ended is retried", async (t) => {
  const client = await connect(t, overHttp());
  const order = await newOrder();
  const release = await lockOrder(order);
  const answer = call(client, "refund", { order, amount: 5 });
  await untilWaiting(1);
  await admin.query("SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE usename = 'mcp_bot'");
  await release();
  assert.equal((await answer).action, "commit");
  assert.deepEqual(await refundsOf(order), ["5"]);
});

test("a connection that is lost after its commit pays once", async (t) => {
  const socketName = `.s.PGSQL.${process.env.PGPORT}`;
  let lost = false;
  // Passes everything on, but hangs up in place of the answer to the first admission.
  const proxy = net.createServer((near) => {
    const far = net.connect(`${process.env.PGHOST}/${socketName}`).on("error", () => {});
    let losing = false;
    near.on("close", () => far.destroy());
    near.on("error", () => {}).on("data", (bytes) => (losing ||= !lost && bytes.includes("gate_admit"))).pipe(far);
    far.on("data", (bytes) => {
      if (!losing) return near.write(bytes);
      if (!bytes.includes("Z\0\0\0\x05I")) return;
      lost = true;
      near.destroy();
      far.destroy();
    });
  });
  await once(proxy.listen(`${folder}/${socketName}`).unref(), "listening");
  const order = await newOrder();
  const answer = await call(await connect(t, overStdio(undefined, { PGHOST: folder })), "refund", { order, amount: 5 });
  assert.deepEqual([lost, answer.action, answer.replayed], [true, "commit", true]);
  assert.deepEqual(await refundsOf(order), ["5"]);
});

test("HTTP is on loopback, and needs the token and its own origin and host", async (t) => {
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "ping" });
  const status = async (headers) => (await fetch(http.url, { method: "POST", headers, body })).status;
  assert.equal(new URL(http.url).hostname, "127.0.0.1");
  assert.equal(await status({}), 401);
  assert.equal(await status({ authorization: `${authorization}x` }), 401);
  for (const origin of ["https://elsewhere.example", "http://127.0.0.1:1", "null"]) {
    assert.equal(await status({ authorization, origin }), 403);
  }
  assert.equal(await statusForHost(http.url, "elsewhere.example", { authorization }), 403);
  assert.equal(await status({ authorization, "mcp-session-id": "unknown" }), 404);
  await connect(t, overHttp({ origin: new URL(http.url).origin }));

  writeFileSync(`${folder}/token`, `\ufeff${token}\r\n`);
  const origin = "https://desk.example";
  const proxied = await start(["mcp", as("mcp_bot"), "--http", "--token-file", `${folder}/token`, "--origin", origin]);
  t.after(proxied.stop);
  await connect(t, overHttp({ origin }, proxied.url));
});

test("it warns of a role that can write tables, and exits when its input ends", () => {
  const writer = run(["mcp", as("mcp_writer")]);
  assert.deepEqual([writer.status, writer.stdout], [0, ""]);
  assert.match(writer.stderr, /warning: this role can write directly to orders\./);
  assert.equal(run(["mcp", as("mcp_bot")]).stderr, "");
});

test("a mistake at start-up names its cause", () => {
  const mistakes = [
    [["--http"], /needs a token/],
    [["--port", "1"], /--port needs --http/],
    [["--context", "[1]"], /--context must be a JSON object/],
    [["--task-idle", "soon"], /--task-idle must be a number/],
    [["dbname=shop"], /must be a URL/],
    [[as("mcp_nobody")], /role "mcp_nobody" does not exist/],
    [["postgresql:///template1"], /has no gatecheck/],
  ];
  for (const [args, cause] of mistakes) {
    const { status, stderr } = run(["mcp", ...args], { GATECHECK_TOKEN: "" });
    assert.match(stderr, cause);
    assert.notEqual(status, 0);
  }
});

test("the package has the extension's version", () => {
  const control = readFileSync(new URL("../../gatecheck.control", import.meta.url), "utf8");
  assert.equal(run(["--version"]).stdout.trim(), /default_version = '(.*)'/.exec(control)[1]);
});
