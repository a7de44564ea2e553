"""What one call sees on a cluster, from each node, and what is refused."""

import json

import tap
from libpq import Error
from nodes import Cluster

NODES = range(3)


def expect(title, *pairs):
    """Each pair is a result, and what it must be; or, for an error, how it must begin or end."""
    tap.check(
        title,
        [
            f"{got!r}, not {wanted!r}"
            for got, wanted in pairs
            if got != wanted
            and not ("..." in wanted and all(part in got for part in wanted.split("...")))
        ],
    )


def refund(order, amount):
    return json.dumps({"order": order, "amount": amount})


def admit(c, tenant, order, amount, how, columns="action, code, replayed", **options):
    """The last arguments of gate_admit are in "how"."""
    return c.value(
        f"SELECT {columns} FROM gate_admit($1, $2, $3, {how}) AS r",
        *(options.pop("operation", "refund"), refund(order, amount), c.context(tenant)),
        **({"user": "agent"} | options),
    )


def stock(c, tenants, orders=20, total=100):
    for tenant in tenants:
        c.sql(
            f"INSERT INTO orders SELECT $1::{c.type}, i, CASE i WHEN 0 THEN 100000 ELSE {total} END"
            f" FROM generate_series(0, {orders}) AS i",
            tenant,
        )


def grant(c, operation):
    c.sql("SELECT gate_grant($1, 'agent'), gate_grant($1, 'reviewer', 'review')", operation)


def carry_over(c, a, b):
    c.sql("SELECT define_refund('1')")
    grant(c, "refund")
    c.sql("SELECT gate_grant('refund', 'pinned', 'audit', $1)", json.dumps({"tenant": a}))
    admit(c, a, 1, 80, "'old'")
    admit(c, "", 1, 80, "'nobody'") if c.type == "text" else c.sql(
        "SELECT gate_admit('refund', 'no JSON', key => 'nobody')"
    )
    held = admit(c, b, 0, 900, "'old hold'", "id")
    views = "gate_receipts", "gate_history", "gate_evidence", "gate_holds"
    contents = [c.value(f"SELECT * FROM {view} ORDER BY id") for view in views]

    c.distribute_tables()
    expect(
        "distributed tables are refused until the ledger is beside them",
        (admit(c, a, 1, 10, "'early'"), "0A000...which Citus manages"),
        (c.value("SELECT gate_distribute('orders')"), "42501..."),
        (c.value("SELECT gate_distribute('limits')", user="postgres"), "22023..."),
    )
    c.sql("SELECT gate_distribute('orders')", user="postgres")
    expect(
        "an existing ledger is carried over whole",
        *(
            (c.value(f"SELECT * FROM {view} ORDER BY id", node=node, user=user), rows or "some")
            for user in ("owner", "postgres")
            for view, rows in zip(views, contents, strict=True)
            for node in NODES
        ),
        *((admit(c, a, 1, 80, "'old'", node=node), "commit||t") for node in NODES),
        (c.value("SELECT action FROM gate_approve($1, 'ann')", held, user="reviewer"), "commit"),
    )


def keys_and_tasks(c, a, b):
    response = json.dumps(
        {
            "type": "message",
            "role": "assistant",
            "stop_reason": "tool_use",
            "content": [
                {"type": "tool_use", "id": f"c{n}", "name": "refund", "input": call}
                for n, call in enumerate([{"order": 4, "amount": 80}, {"order": 5, "amount": 180}])
            ],
        }
    )
    for tenant in a, b:
        expect(
            "a key, a task and a response have one effect, whichever node is asked",
            *((admit(c, tenant, 2, 80, "'k'", node=n), f"commit||{'ft'[n > 0]}") for n in NODES),
            *((admit(c, tenant, 2, 80, f"'k{n}'", "rule", node=n), "balance") for n in NODES),
            (admit(c, tenant, 2, 5, "'k'", "code, earlier ->> 'action'"), "key_reused|commit"),
            (admit(c, tenant, 3, 10, "task => 't'"), "commit||f"),
            *(
                (admit(c, tenant, 3, 11, "task => 't'", "code", node=n), "already_done")
                for n in NODES
            ),
            *(
                (
                    c.value(
                        "SELECT call_id, (receipt).action, (receipt).replayed, gate_reply(receipt) IS NULL"
                        " FROM gate_admit_response('{refund}', 'anthropic', $1, $2, task => 'r')",
                        *(response, c.context(tenant)),
                        node=n,
                        user="agent",
                    ),
                    f"c0|commit|{'ft'[n > 0]}|f\nc1|reject|...",
                )
                for n in NODES
            ),
            (
                c.value(
                    "SELECT sum(amount) FROM refunds WHERE tenant = $1 AND order_id > 1", tenant
                ),
                "170",
            ),
        )
    dry = "SELECT action, rule FROM gate_dry_run('refund', $1, $2)"
    expect(
        "dry runs",
        *((c.value(dry, refund(2, 30), c.context(a), node=n), "reject|balance") for n in NODES),
        *((c.value(dry, refund(2, 20), c.context(a), node=n), "commit|") for n in NODES),
    )
    for node in NODES:
        c.sql("BEGIN", user="agent", node=node)
        both = [admit(c, tenant, 6, 80, "'undone'", node=node) for tenant in (a, b)]
        c.sql("ROLLBACK", user="agent", node=node)
        expect("a rollback undoes calls on both workers", *((got, "commit||f") for got in both))
    c.sql("SELECT gate_grant('refund', 'pinned', 'admit', $1)", json.dumps({"tenant": a}))
    pinned = "SELECT action FROM gate_admit('refund', $1, key => 'pinned')"
    expect(
        "grants hold on every node, and a call needs its tenant",
        *((c.value(pinned, refund(7, 1), user="pinned", node=n), "commit") for n in NODES),
        *((admit(c, b, 7, 1, "'x'", user="pinned", node=n), "42501...") for n in NODES),
        *((admit(c, b, 7, 1, "'x'", user="reviewer", node=n), "42501...") for n in NODES),
        *((c.value(pinned, refund(7, 1), node=n), "22023...needs a tenant") for n in NODES),
        *(
            (c.value("SELECT DISTINCT tenant FROM gate_history", user="pinned", node=n), a)
            for n in NODES
        ),
    )
    if c.type != "text":
        expect(
            "a tenant has one spelling",
            (
                admit(c, f"0{a}" if c.type == "bigint" else a.upper(), 2, 80, "'k'"),
                "22023...as type",
            ),
        )


def review(c, a, b):
    for node in NODES:
        ids = [admit(c, tenant, 0, 900, f"'h{node}'", "id") for tenant in (a, b)]

        def ask(query, *parameters, node=node):
            return c.value(query, *parameters, user="reviewer", node=node)

        expect(
            "holds and review",
            (admit(c, a, 0, 900, f"'r{node}'", "gate_reply(r)", node=node), "review..."),
            (
                ask("SELECT count(*) FROM gate_holds WHERE id = ANY ($1)", f"{{{','.join(ids)}}}"),
                "2",
            ),
            (ask("SELECT action FROM gate_dry_approve($1)", ids[0]), "commit"),
            (ask("SELECT gate_reviewer($1)", ids[0]), "reviewer"),
            (ask("SELECT key FROM gate_hold_history($1) ORDER BY id LIMIT 5", ids[0]), f"h{node}"),
            (
                ask(
                    "SELECT result FROM gate_approve($1, 'ann', proposal => $2)",
                    ids[0],
                    refund(0, 700),
                ),
                "700...",
            ),
            (ask("SELECT replayed FROM gate_approve($1, 'ann')", ids[0]), "t"),
            (
                ask("SELECT d.code FROM gate_holds AS h, gate_deny(h.id, 'ann') AS d"),
                "denied\ndenied",
            ),
            (ask("SELECT * FROM gate_deny(gen_random_uuid(), 'ann')"), "42704..."),
            (
                c.value("SELECT * FROM gate_approve($1, 'ann')", ids[1], user="agent", node=node),
                "42501...",
            ),
        )


def refusals(c, a, b):
    tenant = f"ctx.tenant::{c.type}"
    c.sql("CREATE TABLE plain (id int PRIMARY KEY); CREATE TABLE apart (id int PRIMARY KEY)")
    c.sql("SELECT create_distributed_table('apart', 'id')")
    c.sql(f"CREATE TABLE counted (tenant {c.type}, id serial)")
    c.sql("SELECT create_distributed_table('counted', 'tenant')")
    c.sql(
        "CREATE FUNCTION everyone() RETURNS bigint STABLE LANGUAGE plpgsql"
        " AS 'BEGIN RETURN (SELECT count(*) FROM orders); END';"
        "CREATE FUNCTION all_orders() RETURNS SETOF orders STABLE LANGUAGE sql AS 'TABLE orders';"
        "CREATE FUNCTION raise_limits() RETURNS void LANGUAGE sql AS 'UPDATE limits SET most = 9';"
        "CREATE VIEW big AS SELECT * FROM orders WHERE total > 1000"
    )

    def define(step, text):
        name = "" if step == "gate_effect" else "'r', "
        return c.value(f"SELECT define('trial', md5($1), {step}({name}$1))", text)

    def read(text):
        return define("gate_read", text)

    def effect(text):
        return define("gate_effect", text)

    mend = "42P17...Add the condition"
    expect(
        "a step that could leave its tenant's shards is refused, with the mend",
        (
            c.value(
                "SELECT define('trial', '1', gate_lock('o', 'orders', 'o.id = p.order', 'true'))"
            ),
            "42P17...o.tenant = ctx.tenant",
        ),
        (
            c.value("SELECT define('trial', '1', gate_lock('l', 'limits', 'true', 'true'))"),
            "42P17...reference table",
        ),
        (read("SELECT count(*) FROM orders"), mend),
        (read("SELECT count(*) FROM big"), mend),
        (read(f"SELECT count(*) FROM orders WHERE tenant = {tenant} OR id = 1"), mend),
        (read(f"SELECT count(*) FROM orders WHERE tenant = ctx.actor::{c.type}"), mend),
        (read(f"SELECT count(*) FROM orders WHERE tenant = left(ctx.tenant, 1)::{c.type}"), mend),
        (
            read(
                f"SELECT count(*) FROM orders AS o JOIN refunds USING (id) WHERE o.tenant = {tenant}"
            ),
            mend,
        ),
        (
            read(
                f"SELECT count(*) FROM orders AS o LEFT JOIN notes ON o.tenant = {tenant} AND notes.tenant = {tenant}"
            ),
            mend,
        ),
        (read(f"SELECT (SELECT count(*) FROM notes) FROM orders WHERE tenant = {tenant}"), mend),
        (read(f"SELECT count(*) FROM all_orders() WHERE tenant = {tenant}"), "0A000..."),
        (read("SELECT count(*) FROM plain"), "42P17...beside the ledger"),
        (read("SELECT count(*) FROM apart"), "42P17...beside the ledger"),
        (effect("UPDATE limits SET most = 1"), "42P17...reference table"),
        (effect("DELETE FROM orders WHERE id = p.order"), mend),
        (
            effect(f"UPDATE orders SET tenant = '{b}' WHERE tenant = {tenant}"),
            "42P17...another tenant",
        ),
        (effect(f"INSERT INTO orders VALUES ('{b}', 1, 1)"), "42P17...Give ctx.tenant"),
        (
            effect(f"INSERT INTO orders VALUES ({tenant}, 1, 1), ('{b}', 1, 1)"),
            "42P17...Give ctx.tenant",
        ),
        (effect(f"INSERT INTO orders SELECT '{b}', 1, 1 FROM limits"), "42P17...Give ctx.tenant"),
        (effect(f"INSERT INTO counted (tenant) VALUES ({tenant})"), "42P17...bigint"),
        (c.value("SELECT gate_attach('refunds', 'refund')"), "0A000..."),
        (c.value("SELECT gate_guard('limits', '{refund}')"), "0A000..."),
    )

    def run(definition):
        key = c.value("SELECT gen_random_uuid()")
        return definition or admit(
            c, a, 1, 1, f"'{key}'", "action", operation="trial", user="owner"
        )

    neighbour = next(
        other
        for other in map(c.tenant, range(100, 1000))
        if c.shard_of(other)[0] == c.shard_of(a)[0]
    )
    expect(
        "a function cannot leave them either",
        (run(read("SELECT everyone()")), "0A000...cannot read table"),
        (run(effect("SELECT raise_limits()")), "0A000...limits"),
        *(
            (
                run(
                    effect(f"SELECT gate_admit('refund', '{refund(8, 1)}', '{c.context(t)}', 'in')")
                ),
                "0A000...within a call",
            )
            for t in (b, neighbour)
        ),
    )
    expect(
        "steps that keep to them run",
        (
            run(
                read(
                    f"SELECT count(*) FROM big JOIN refunds USING (tenant), limits WHERE tenant = {tenant}"
                )
            ),
            "commit",
        ),
        (
            run(effect(f"SELECT gate_admit('refund', '{refund(8, 1)}', '{c.context(a)}', 'in')")),
            "commit",
        ),
        (run(effect(f"INSERT INTO orders VALUES ({tenant}, 91, 1), ({tenant}, 92, 1)")), "commit"),
        (
            run(
                effect(
                    f"INSERT INTO orders SELECT {tenant}, 93, 1 FROM big WHERE tenant = {tenant}"
                )
            ),
            "commit",
        ),
        (run(effect(f"UPDATE orders SET total = 2 WHERE tenant = {tenant} AND id > 90")), "commit"),
        (c.value("SELECT sum(total) FROM orders WHERE id > 90"), "6"),
        (run(effect(f"DELETE FROM orders WHERE tenant = {tenant} AND id > 90")), "commit"),
        (c.value("SELECT gate_drop('trial')"), ""),
    )


def guards(c, a, b):
    c.sql("GRANT ALL ON refunds, orders TO agent")
    c.sql("SELECT gate_guard('refunds', '{refund}')")
    c.sql("SELECT gate_guard('orders', '{refund}', '{total}', roles => '{agent}')")
    insert = "INSERT INTO refunds VALUES (0, $1, 1, 1)"
    change = "UPDATE orders SET total = total + 1 WHERE tenant = $1 AND id = 0"

    def check(title, nodes, order):
        expect(
            title,
            *((c.value(insert, t, node=n), "QG004...") for t in (a, b) for n in nodes),
            *(
                (c.value(change, t, node=n, user="agent"), "QG004...")
                for t in (a, b)
                for n in nodes
            ),
            *((c.value(change, a, node=n), "") for n in nodes),
            *((c.value("DELETE FROM refunds", node=n), "QG004...") for n in nodes),
            *((c.value("TRUNCATE refunds", node=n), "QG004...") for n in nodes),
            *((admit(c, a, order, 1, f"'g{order}{n}'", node=n), "commit||f") for n in nodes),
            *((admit(c, a, 2, 80, "'k'", node=n), "commit||t") for n in nodes),
            *((admit(c, a, 2, 1, "'x'", user="reviewer", node=n), "42501...") for n in nodes),
            (c.value("SELECT * FROM gate_check()"), ""),
        )

    check("guards hold on every shard", NODES, 9)
    isolate = (
        f"SELECT isolate_tenant_to_new_shard('orders', $1::{c.type}, 'CASCADE', 'block_writes')"
    )
    c.sql(isolate, a, user="postgres")
    check("and on one that has been split", NODES, 14)
    c.sql("ALTER TABLE notes DROP gone")
    c.sql("SELECT define_credit()")
    grant(c, "credit")
    c.move(a, c.add_worker())
    check("all of it holds on a shard that has moved to a new node", range(4), 10)
    expect(
        "whose columns are numbered differently",
        *(
            (
                admit(c, t, 1, 1, f"'c{n}'", "result", operation="credit", node=n),
                f'{{"n": {n + 1}}}',
            )
            for t in (a, b)
            for n in NODES
        ),
    )
    expect("where Citus finds the rows", (c.value("SELECT n FROM notes WHERE tenant = $1", a), "3"))
    try:
        c.move(a, 3 - c.shard_of(b)[1], "force_logical")
        moved = "moved"
    except Error as error:
        moved = error.message
    expect("tables of two owners are not moved logically", (moved, "...of another owner"))
    c.move(a, 3 - c.shard_of(b)[1])
    check("and once it has moved back", range(4), 11)
    c.sql("SELECT gate_detach('refunds')")
    expect("gate_detach frees every shard", *((c.value(insert, t), "") for t in (a, b)))


def corners(c, a, b):
    tenant = f"ctx.tenant::{c.type}"
    c.sql(
        "SELECT define('cancel', '1', gate_lock_all('o', 'orders', 'o.id = p.order', $1),"
        " gate_effect('DELETE FROM orders WHERE tenant = o.tenant AND id = o.id'))",
        f"o.tenant = {tenant}",
    )
    turns = (
        "SELECT relation FROM gate_explain('cancel') WHERE access = 'write' ORDER BY relation::text"
    )
    expect(
        "a cascade stays in its shard, and takes the turn of its table",
        (admit(c, a, 4, 1, "'cancel'", operation="cancel", user="owner"), "commit||f"),
        (c.value("SELECT tenant FROM refunds WHERE order_id = 4"), b),
        (c.value(turns, node=c.shard_of(a)[1]), "orders\nrefunds"),
    )

    pin = "jsonb_build_object('tenant', current_setting('app.tenant', true))"
    c.sql("SELECT gate_grant('refund', 'pinned', context_sql => $1)", pin)
    call = (
        "SET citus.propagate_set_commands = '{}'; BEGIN; SET LOCAL app.tenant = '{}';"
        "SELECT action FROM gate_admit('refund', '{}', key => 'set')"
    )
    got = []
    for propagate in "none", "local":
        got.append(c.value(call.format(propagate, b, refund(12, 1)), user="pinned"))
        c.sql("COMMIT", user="pinned")
    expect("context_sql needs its setting on the worker", (got[0], "42501..."), (got[1], "commit"))

    c.sql("SELECT gate_guard('refunds', '{refund}')")
    bypass = f"SELECT gate_bypass('test'); INSERT INTO refunds VALUES (1000, '{a}', 1, 1)"
    mutate = "SELECT count(*) FROM gate_mutate('refund', $1, $2)"
    home = c.shard_of(a)[1]
    expect(
        "what is not supported raises",
        (c.value(bypass), "QG004..."),
        (c.value(bypass, node=home), "0A000..."),
        (c.value(mutate, refund(13, 1), c.context(a)), "0A000..."),
        (c.value("SET citus.enable_local_execution = off", user="agent", node=home), ""),
        (admit(c, a, 13, 1, "'off'", node=home), "55000..."),
    )
    c.forget_sessions()

    for statement in (
        "CREATE ROLE passing",
        "SELECT gate_grant('refund', 'passing')",
        "DROP OWNED BY passing",
        "DROP ROLE passing",
    ):
        c.sql(statement, user="postgres")


def versions(c, a, b):
    def judges(key):
        return {
            admit(c, t, 0, 1, f"'{key}{n}'", "version, code", node=n) for t in (a, b) for n in NODES
        }

    c.sql("BEGIN; SELECT define_refund('2')")
    before = judges("v")
    c.sql("COMMIT")
    after = judges("w")
    c.sql("SELECT gate_set_state('refund', '2', 'retired')", node=1)
    retired = {verdict.split("|")[-1] for verdict in judges("y")}
    c.sql("SELECT gate_set_state('refund', '1', 'enforce')", node=2)
    c.sql("SELECT gate_revoke('refund', 'agent')")
    revoked = {verdict[:5] for verdict in judges("z")}
    grant(c, "refund")
    expect(
        "a change to the catalog takes effect on every node at its commit",
        (" ".join(before), "1|"),
        (" ".join(after), "2|"),
        (" ".join(retired), "unsupported_version"),
        (" ".join(revoked), "42501"),
        (c.value("ALTER TABLE orders RENAME total TO gross"), "2BP01..."),
        (c.value("SELECT gate_export('refund')"), "gate_define...gate_grant"),
        *((c.value("SELECT DISTINCT owner FROM gate_contracts", node=n), "owner") for n in NODES),
        *((c.value("SELECT gate_tools('mcp')", user="agent", node=n), "refund...") for n in NODES),
    )


def uncommitted(c, a, b):
    def after(change, node):
        c.sql("BEGIN", node=node)
        c.sql(change, node=node)
        got = admit(c, a, 0, 50, "'mine'", "action, code", user="owner", node=node)
        c.sql("ROLLBACK", node=node)
        return got

    home, away = c.shard_of(a)[1], c.shard_of(b)[1]
    retire = "SELECT gate_set_state('refund', '1', 'retired')"
    lower = "UPDATE limits SET most = 1"
    refused = "0A000...has changed reference table"
    expect(
        "a call sees its transaction's changes to contracts and reference tables, or raises",
        (after(retire, home), "reject|unsupported_version"),
        (after(lower, home), "hold_for_review|..."),
        *((after(change, node), refused) for change in (retire, lower) for node in (0, away)),
        (after("SELECT define_refund('3')", 0), refused),
        (after(f"SAVEPOINT s; {retire}; ROLLBACK TO s", 0), "commit|"),
    )


def erasure(c, a, b):
    def count(view, condition="true"):
        return c.value(f"SELECT count(*) > 0 FROM {view} WHERE {condition}")

    def erased(**named):
        arguments = ", ".join(f"{name} => '{value}'" for name, value in named.items())
        c.sql(f"SELECT gate_forget({arguments})")
        return c.value("SELECT name FROM gate_fixtures WHERE proposal = '' ORDER BY name")

    for tenant, name in (a, "ann"), (b, "bob"), (b, "cy"):
        [[receipt]] = c.sql(
            "SELECT id FROM gate_admit('refund', $1, $2, task => $3)",
            *(refund(2, 99), c.context(tenant, name), name),
        )
        c.sql("SELECT gate_capture($1, $2)", receipt, name)
    expect(
        "forgetting an actor or a task erases its fixtures, and no others",
        (erased(tenant=b, actor="ann"), ""),
        (erased(actor="ann"), "ann"),
        (erased(task="bob"), "ann\nbob"),
    )
    c.sql("SELECT gate_drop_fixture('refund', name) FROM unnest('{ann, bob, cy}'::text[]) AS name")

    rejected = admit(c, a, 2, 99, "'captured'", "id")
    expect(
        "erasure and pruning reach every shard",
        (c.value("SELECT gate_capture($1, 'one') IS NULL", rejected), "f"),
        (c.value("SELECT gate_forget(receipts => ARRAY[$1::uuid])", rejected), "1"),
        (c.value("SELECT context FROM gate_fixtures"), "{}"),
        (c.value("SELECT gate_forget($1) > 0", a), "t"),
        (count("gate_history", f"tenant = '{a}' AND actor = 'bot'"), "f"),
        (count("gate_history", "actor = 'bot'"), "t"),
        (c.value("SELECT gate_forget(actor => 'bot') > 0", node=1), "t"),
        (count("gate_history", "actor = 'bot'"), "f"),
        (c.value("SELECT gate_prune('0')", user="agent"), "42501..."),
        (c.value("SELECT gate_prune('0', '0') > 0"), "t"),
        (count("gate_receipts"), "f"),
        (admit(c, b, 2, 80, "'k'"), "commit||t"),
        (c.value("SELECT gate_prune('0', '0', '0') > 0", node=2), "t"),
        (admit(c, b, 2, 80, "'k'", "rule, replayed"), "balance|f"),
        (c.value("SELECT gate_reset()"), ""),
        (c.value("SELECT count(*) FROM gatecheck_citus.receipt", user="postgres"), "0"),
    )


def run(tenant_type):
    tap.note(f"tenants of type {tenant_type}")
    with Cluster(tenant_type) as c:
        # Two tenants that Citus will put on different workers.
        c.sql(
            f"CREATE TABLE probe (tenant {c.type}); SELECT create_distributed_table('probe', 'tenant')"
        )
        homes = dict(
            c.sql(
                "SELECT nodename, t FROM unnest($1::text[]) AS t JOIN pg_dist_shard_placement ON"
                f" shardid = get_shard_id_for_distribution_column('probe', t::{c.type})",
                "{" + ",".join(c.tenant(number) for number in range(1, 20)) + "}",
            )
        )
        a, b = homes[c.host(1)], homes[c.host(2)]
        stock(c, [a, b])
        for part in (
            carry_over,
            keys_and_tasks,
            review,
            refusals,
            guards,
            corners,
            versions,
            uncommitted,
            erasure,
        ):
            part(c, a, b)
        tap.check("no server crashed", [line for node in c.nodes for line in node.own_crashes()])
