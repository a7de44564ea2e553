// The suite "review_page". Each test starts with an empty queue.
/* global document, innerWidth */
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { after, beforeEach, test } from "node:test";
import { chromium } from "playwright-core";
import { admin, column, load, run, start, statusForHost, until } from "./support.mjs";

const passwords = { page_ann: "ann’s wörd", page_bob: "bob", page_eve: "eve", page_leaver: "leaver" };

/** The throwaway cluster trusts everyone. Have it ask this suite's people for their passwords. */
async function askForPasswords() {
  const [file] = await column("SHOW hba_file");
  const [loaded] = await column("SELECT pg_conf_load_time()::text");
  const before = readFileSync(file, "utf8");
  writeFileSync(file, `local ${process.env.PGDATABASE} +page_people scram-sha-256\n${before}`);
  process.on("exit", () => writeFileSync(file, before));
  await admin.query("SELECT pg_reload_conf()");
  await until(async () => (await column("SELECT pg_conf_load_time()::text"))[0] !== loaded);
}

await load("review.sql");
await askForPasswords();
// The server's own user and password must never stand in for a reviewer's.
const { url } = await start(["review", `postgresql://postgres:bob@/${process.env.PGDATABASE}`], { PGPASSWORD: "bob" });
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM });
after(() => browser.close());
beforeEach(() => admin.query("SELECT gate_deny(id, 'tidier') FROM (SELECT id FROM gate_holds OFFSET 0) AS waiting"));

/** A page in a browser profile of its own. A script error or a request to elsewhere fails the test. */
async function open(t, path = "", options = {}) {
  const context = await browser.newContext(options);
  const page = await context.newPage();
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => /Content Security Policy/.test(message.text()) && faults.push(message.text()));
  page.on("request", (request) => request.url().startsWith(url) || faults.push(request.url()));
  t.after(() => context.close().then(() => assert.deepEqual(faults, [])));
  await page.goto(url + path);
  return page;
}

async function press(page, name, role = "button") {
  await Promise.all([page.waitForEvent("load"), page.getByRole(role, { name, exact: true }).first().click()]);
}

async function signIn(page, role, password = passwords[role]) {
  await page.getByLabel("Role").fill(role);
  await page.getByLabel("Password").fill(password);
  await press(page, "Sign in");
  return page;
}

const as = async (t, role, path, options) => signIn(await open(t, path, options), role);

async function reads(page, ...patterns) {
  const text = (await page.locator("main").innerText()).replace(/\s+/g, " ");
  for (const pattern of patterns) assert.match(text, pattern);
}

async function newSupplier() {
  return (await column("INSERT INTO suppliers (name, account, balance) VALUES ('Bolts Ltd', 'OLD', 9000) RETURNING id"))[0];
}

/** Proposes a payment, whose other members are given as JSON text. */
async function pay(members, { supplier, tenant = "acme", actor = "bot", task = randomUUID() } = {}) {
  supplier ??= await newSupplier();
  const proposal = `{"supplier": ${supplier}, ${members}}`;
  const [id] = await column("SELECT id FROM gate_admit('pay', $1, $2, task => $3)", proposal, { tenant, actor }, task);
  return { id, supplier, path: `holds/${id}` };
}

const paymentsTo = ({ supplier }) => column("SELECT account || ' ' || (given - 'supplier')::text FROM payments WHERE supplier = $1", supplier);
const rows = (page) => page.locator("main .row");
const untilRows = (page, count) => until(async () => (await rows(page).count()) === count);

test("signing in takes the role's own password, and signing out ends the session", async (t) => {
  const page = await open(t, "sign-in?next=//elsewhere.example");
  for (const [role, password] of [["page_bob", "wrong"], ["page_bob", ""], [" ", "bob"]]) {
    await reads(await signIn(page, role, password), /not accepted/);
  }
  await reads(await signIn(page, "page_trusted", "anything"), /asked for no password/);
  await reads(await signIn(page, "page_ann"), /Nothing is waiting/);
  assert.equal(page.url(), url);

  const [cookie] = await page.context().cookies();
  assert.deepEqual([cookie.httpOnly, cookie.sameSite], [true, "Lax"]);
  await press(page, "Sign out");
  await page.context().addCookies([cookie]);
  await page.goto(url);
  await reads(page, /Sign in/);
});

test("guessing is slowed down, and a role that may no longer log in is signed out", async (t) => {
  const body = new URLSearchParams({ role: "page_guessed", password: "guess" });
  await admin.query("CREATE ROLE page_guessed LOGIN PASSWORD 'secret' IN ROLE page_people");
  const guess = async () => (await fetch(`${url}sign-in`, { method: "POST", body, headers: { origin: url.slice(0, -1) } })).status;
  for (let i = 0; i < 10; i++) assert.equal(await guess(), 401);
  assert.equal(await guess(), 429);

  const page = await as(t, "page_leaver", "history");
  await admin.query("ALTER ROLE page_leaver NOLOGIN");
  await admin.query("SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE usename = 'page_leaver'");
  await page.reload();
  await reads(page, /Sign in/);
  assert.match(run(["review", "--allow-trust", "--origin", "https://desk.example"]).stderr, /only on loopback/);
});

test("the queue is oldest first, filtered by grant and by choice, and live", async (t) => {
  await pay('"amount": 600.10');
  const foreign = await pay('"amount": 700', { tenant: "other" });
  await admin.query("SELECT gate_admit('ping', '{}', key => 'first')");
  const bob = await as(t, "page_bob");
  await reads(bob, /3 holds.*Amount to pay 600\.10 Payee Bolts Ltd.*6 days left.*Amount to pay 700.*Ping.*8\d minutes left/);
  await bob.getByLabel("Operation").selectOption("pay");
  await bob.getByLabel("Tenant").fill("other");
  await press(bob, "Filter");
  await reads(bob, /1 hold,.*Amount to pay 700/);

  const ann = await as(t, "page_ann");
  await ann.getByText("Live", { exact: true }).waitFor();
  assert.equal(await rows(ann).count(), 1);
  await rows(ann).getByRole("link").focus();
  const later = await pay('"amount": 800');
  await untilRows(ann, 2);
  assert.equal(await ann.evaluate(() => document.activeElement.textContent), "Pay a supplier");
  await admin.query("SELECT gate_deny($1, 'someone')", [later.id]);
  await untilRows(ann, 1);
  assert.ok([403, 404].includes((await ann.goto(url + foreign.path)).status()));
});

test("a long queue comes a page at a time", async (t) => {
  await admin.query("SELECT gate_admit('ping', json_build_object('n', n)::text, key => n::text) FROM generate_series(1, 1001) AS n");
  const page = await as(t, "page_bob");
  await reads(page, /More than 1,000 holds, the oldest first Ping N 1 /);
  assert.equal(await rows(page).count(), 50);
  await press(page, "Later holds", "link");
  await reads(page, /oldest first Ping N 51 /);
});

test("a hold is shown by its titles, and approved by keyboard under the pinned name", async (t) => {
  await pay('"amount": 20', { task: "ticket-1" });
  const hold = await pay('"amount": 600.10, "invoiceNumber": 9007199254740993, "lines": [{"what": "nuts"}]', { task: "ticket-1" });
  const page = await as(t, "page_ann");
  const tabTo = async (text) => {
    await until(() => page.keyboard.press("Tab").then(() => page.evaluate((t) => document.activeElement.textContent === t, text)));
    await Promise.all([page.waitForEvent("load"), page.keyboard.press("Enter")]);
  };
  await tabTo("Pay a supplier");
  await reads(page, /Amount to pay 600\.10.*Invoice number 9007199254740993 Lines What for nuts/, /More than 500 needs a review/);
  await reads(page, /Payee Bolts Ltd.*s\.account OLD/, /this task has done Pay Done/, /You act as Ann/);
  await page.getByLabel("Note for auditors").first().fill("rang them");
  await page.keyboard.press("Enter");
  await tabTo("Approve");
  await reads(page, /Approved and done.*Paid to OLD/);
  assert.equal((await paymentsTo(hold)).length, 1);
  assert.deepEqual(await column("SELECT (votes -> 0) - 'at' FROM gate_evidence WHERE id = $1", hold.id), [{ reviewer: "Ann", note: "rang them" }]);
});

test("two approvals are two people's, and no one approves their own proposal", async (t) => {
  const hold = await pay('"amount": 6000');
  const ann = await as(t, "page_ann", hold.path);
  await press(ann, "Approve");
  await reads(ann, /Your approval is recorded/);
  await ann.goto(url + hold.path);
  await reads(ann, /You have approved it/);
  assert.deepEqual(await paymentsTo(hold), []);
  const bob = await as(t, "page_bob", hold.path);
  await reads(bob, /approvals from 2 people\. Approved so far by Ann/);
  await press(bob, "Approve");
  assert.deepEqual(await paymentsTo(hold), ['OLD {"amount": 6000}']);

  await ann.goto(url + (await pay('"amount": 600', { actor: "ann" })).path);
  await press(ann, "Approve");
  await reads(ann, /may not do that.*own proposal/);
});

test("a denial has a reason, and whoever comes second is told", async (t) => {
  const hold = await pay('"amount": 600');
  const [ann, bob] = [await as(t, "page_ann", hold.path), await as(t, "page_bob", hold.path)];
  await ann.getByText("Deny…").click();
  await ann.getByLabel("Reason").fill(" ");
  await press(ann, "Deny");
  await reads(ann, /Give a reason/);
  await ann.getByLabel("Reason").fill("é".repeat(600));
  await press(ann, "Deny");
  await reads(ann, /It was not sent: .*reason/);
  assert.equal(await ann.getByLabel("Reason").inputValue(), "é".repeat(600));
  await ann.getByLabel("Reason").fill("The goods never came.");
  await press(ann, "Deny");
  await reads(ann, /Denied.*The goods never came/);
  await press(bob, "Approve");
  await reads(bob, /Already decided.*It was denied.*The goods never came/);
  await bob.goto(url + hold.path);
  await reads(bob, /No longer waiting It was denied/);
  assert.deepEqual(await paymentsTo(hold), []);
});

test("an approval counts only for the values on the page", async (t) => {
  const hold = await pay('"amount": 600');
  const page = await as(t, "page_ann", hold.path);
  await admin.query("UPDATE suppliers SET account = 'NEW' WHERE id = $1", [hold.supplier]);
  await press(page, "Approve");
  await reads(page, /Held again/);
  await press(page, "Open the new hold", "link");
  await reads(page, /s\.account NEW/);
  await admin.query("UPDATE suppliers SET balance = 5 WHERE id = $1", [hold.supplier]);
  await press(page, "Approve");
  await reads(page, /It could not be done.*Only 5 is owed/);
  assert.deepEqual(await paymentsTo(hold), []);
});

test("an amendment is checked first, and its numbers and untouched fields arrive unchanged", async (t) => {
  const lines = '[{"what": "nuts"}, {"what": "\\nline\\r\\nbreaks\\r"}]';
  const hold = await pay(`"amount": 600, "invoiceNumber": 9007199254740993, "urgent": true, "lines": ${lines}`);
  const page = await as(t, "page_ann", hold.path);
  await press(page, "Amend…", "link");
  for (const [amount, words] of [["600", /Nothing has been changed/], ["19,90", /Write a number/], ["-1", /refused Amount to pay: must/], ["9001", /Only 9000 is owed/]]) {
    await page.getByLabel("Amount to pay").fill(amount);
    await Promise.all([page.waitForEvent("load"), page.keyboard.press("Enter")]);
    await reads(page, words);
  }
  await page.getByLabel("Amount to pay").fill("19.90");
  await page.getByLabel("Speed").selectOption("fast");
  await page.getByLabel("Urgent").selectOption("Not given");
  await press(page, "Remove Item 1");
  await press(page, "Add to Lines");
  await page.getByLabel("What for").last().fill("washers");
  await press(page, "Check the amendment");
  await press(page, "Keep editing");
  await press(page, "Check the amendment");
  await reads(page, /The check passed/, /Amount to pay 600 19\.90 Speed Not given fast Urgent Yes Not given/);
  assert.deepEqual(await paymentsTo(hold), []);
  await press(page, "Approve as amended");
  await reads(page, /taken effect, as amended/);
  assert.deepEqual(await paymentsTo(hold), [
    'OLD {"lines": [{"what": "\\nline\\r\\nbreaks\\r"}, {"what": "washers"}], "speed": "fast", "amount": 19.90, "invoiceNumber": 9007199254740993}',
  ]);
});

test("what a model wrote is text, with its hidden characters named, and fits a phone", async (t) => {
  const memo = `"></textarea><b id=x>bold</b> a\u202eb\u200bc\u{e0041} ${"w".repeat(300)}`;
  const hold = await pay(`"amount": 600, "memo": ${JSON.stringify(memo)}, "lines": [{"what": "<b id=x>"}]`, { task: "<b id=x>\u202e" });
  const phone = { viewport: { width: 340, height: 700 } };
  const [ann, eve] = [await as(t, "page_ann", "", phone), await as(t, "page_eve", "history", phone)];
  const visits = [[ann, ""], [ann, `${hold.path}/amend`], [ann, hold.path], [eve, "history"], [eve, `history/${hold.id}`], [eve, "overview"]];
  for (const [page, path] of visits) {
    assert.equal((await page.goto(url + path)).status(), 200);
    assert.equal(await page.locator("#x").count(), 0);
    assert.doesNotMatch(await page.locator("main").innerText(), /[\u202e\u200b]/);
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), path);
  }
  await reads(ann, /<b id=x>bold<\/b> aU\+202EbU\+200BcU\+E0041/);
});

test("a form from another site or another sign-in does nothing", async (t) => {
  const hold = await pay('"amount": 600');
  const page = await as(t, "page_bob", hold.path);
  const token = await page.locator("[name=token]").first().inputValue();
  const [{ name, value }] = await page.context().cookies();
  const own = { origin: new URL(url).origin };
  const post = (headers, form) =>
    fetch(`${url}${hold.path}/approve`, { method: "POST", headers: { cookie: `${name}=${value}`, ...headers }, body: new URLSearchParams(form) });
  for (const headers of [{}, { origin: "null" }, { origin: "http://127.0.0.1:1" }]) assert.equal((await post(headers, { token })).status, 403);
  for (const form of [{}, { token: "other" }]) assert.equal((await post(own, form)).status, 403);
  assert.equal(await statusForHost(url, "elsewhere.example"), 403);
  assert.deepEqual(await paymentsTo(hold), []);

  const accepted = await post(own, { token });
  assert.match(accepted.headers.get("content-security-policy"), /default-src 'none'.*frame-ancestors 'none'/);
  assert.equal(accepted.headers.get("cache-control"), "no-store");
  assert.equal((await paymentsTo(hold)).length, 1);
});

test("an auditor searches the history, reads evidence, and sees the overview", async (t) => {
  const request = { supplier: await newSupplier(), tenant: "audited", actor: "robot", task: "ticket-2" };
  await pay('"amount": 9999.50', request);
  await pay('"amount": "fifty"', { task: "ticket-3" });
  await pay('"amount": "still fifty"', { task: "ticket-3" });
  await pay('"amount": 50', request);
  await admin.query("SELECT gate_admit('pay', '{', key => 'broken')");
  const page = await as(t, "page_eve", "history", { timezoneId: "Asia/Tokyo" });
  const tokyo = (hours) => new Date(Date.now() + (9 + hours) * 3_600_000).toISOString().slice(0, 16);
  const searches = [
    [{ Key: "broken" }, 1],
    [{ Tenant: "audited" }, 2],
    [{ Actor: "robot", From: tokyo(1) }, 0],
    [{ Actor: "robot", Until: tokyo(-1) }, 0],
    [{ Task: "ticket-2", From: tokyo(-1), Until: tokyo(1) }, 2],
  ];
  for (const [fields, count] of searches) {
    await page.goto(`${url}history`);
    for (const [label, text] of Object.entries(fields)) await page.getByLabel(label).fill(text);
    await press(page, "Search");
    assert.equal(await rows(page).count(), count, JSON.stringify(fields));
  }
  await Promise.all([page.waitForEvent("load"), rows(page).last().getByRole("link").click()]);
  await reads(page, /Refused.*Rule within_balance/, /"amount": 9999\.50/, /Only 9000 is owed/);
  await page.goto(`${url}history?from=soon`);
  await reads(page, /not understood/);

  const [done] = await column("SELECT count(*) FROM gate_history WHERE action = 'commit'");
  await press(page, "Overview", "link");
  for (const period of ["30 days", "24 hours"]) {
    await press(page, period, "link");
    await reads(page, new RegExp(`Done ${done} Held`), /Within balance · Pay \d/, /50% of 2 repairs passed/);
  }
  await reads(await as(t, "page_ann", "history"), /No verdicts found/);
});

test("the page says when the database is away, and recovers", async (t) => {
  const [page, other] = [await as(t, "page_bob"), await as(t, "page_bob", "history")];
  await page.getByText("Live", { exact: true }).waitFor();
  await admin.query("ALTER ROLE page_bob CONNECTION LIMIT 0");
  await admin.query("SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE usename = 'page_bob'");
  await page.getByText("Not updating").waitFor();
  await other.reload();
  await reads(other, /could not be reached.*Try again/);
  await pay('"amount": 600');
  await admin.query("ALTER ROLE page_bob CONNECTION LIMIT -1");
  await untilRows(page, 1);
  await page.getByText("Live", { exact: true }).waitFor();
});
