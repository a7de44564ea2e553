"""Calls that overlap each other, a shard's move and a worker's death, from every node."""

import itertools
import random
import threading
import time
from collections import Counter

import tap
from calls import NODES, expect, grant, refund, stock
from libpq import Connection, Error
from nodes import Cluster
from server import PATIENCE

ADMIT = "SELECT action, rule, id, replayed FROM gate_admit($1, $2, $3, $4, task => $5)"
ORDERS = 400
CLIENTS = 6


def await_waiter(c, node, session):
    """Returns whether the statement that was sent waits for a lock on that node."""
    deadline = time.monotonic() + PATIENCE
    while session.poll() is None and time.monotonic() < deadline:
        if c.sql("SELECT FROM pg_locks WHERE NOT granted", user="postgres", node=node):
            return True
        time.sleep(0.005)
    return False


def answer(session):
    try:
        while session.take_result():
            pass
    except Error as error:
        return error.sqlstate
    return "|".join(session.rows[0][:2] + session.rows[0][3:])


def overlap(c, tenant, nodes, first, second, level="READ COMMITTED"):
    """Sends the second call while the first is uncommitted, and returns its answer."""
    early, late = (c.nodes[node].connect("agent") for node in nodes)
    early.query("BEGIN")
    early.query(ADMIT, *first)
    late.query(f"SET default_transaction_isolation = '{level}'")
    late.send(ADMIT, *second)
    waited = await_waiter(c, c.shard_of(tenant)[1], late)
    early.query("COMMIT")
    result = answer(late) if waited else "did not wait"
    early.close()
    late.close()
    return result


def pairs(c):
    numbers = itertools.count(1)
    tenant = c.tenant(1)

    def call(order, key, task=None, amount=80):
        return "refund", refund(order, amount), c.context(tenant), key and f"{key}{order}", task

    def credit(who, actor):
        return "credit", refund(1, 1), c.context(who, actor), actor, None

    for nodes in itertools.product(NODES, NODES):
        a, b, d, e = itertools.islice(numbers, 4)
        other = c.tenant(100 + a)
        c.sql("INSERT INTO notes (tenant, actor, n) VALUES ($1, 'before', 2)", other)
        expect(
            f"calls from nodes {nodes} take turns",
            (overlap(c, tenant, nodes, call(a, "x"), call(a, "y")), "reject|balance|f"),
            (overlap(c, tenant, nodes, call(b, "x"), call(b, "x")), "commit||t"),
            (overlap(c, tenant, nodes, call(d, None, "t", 1), call(d, None, "t", 2)), "reject|..."),
            (overlap(c, tenant, nodes, call(e, "x"), call(e, "y"), "REPEATABLE READ"), "40001"),
            (overlap(c, other, nodes, credit(other, "x"), credit(other, "y")), "reject|few|f"),
        )

    for mode, node in itertools.product(("block_writes", "force_logical"), NODES):
        order = next(numbers)
        shard, at = c.shard_of(tenant)
        client, mover = c.nodes[node].connect("agent"), c.nodes[0].connect()
        mover.query("CALL citus_cleanup_orphaned_resources()")
        client.query("BEGIN")
        client.query(ADMIT, *call(order, "m"))
        mover.send(
            "SELECT citus_move_shard_placement($1, $2, 5432, $3, 5432, $4)",
            *(shard, c.host(at), c.host(3 - at), mode),
        )
        waited = await_waiter(c, at, mover)
        client.query("COMMIT")
        answer(mover)
        client.send(ADMIT, *call(order, "m"))
        expect(
            f"a move by {mode} waits for a call from node {node}, and takes its key along",
            (f"{waited} {c.shard_of(tenant)[1]}", f"True {3 - at}"),
            (answer(client), "commit||t"),
        )
        client.close()
        mover.close()


class Client(threading.Thread):
    """Sends each request until it has an answer, each time through any node."""

    def __init__(self, cluster, seed, done):
        super().__init__(daemon=True)
        self.c, self.random, self.done = cluster, random.Random(seed), done
        self.sessions, self.answers, self.errors = {}, [], Counter()

    def ask(self, user, statement, *parameters):
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            node = self.random.choice(NODES)
            try:
                if (user, node) not in self.sessions:
                    self.sessions[user, node] = Connection(self.c.nodes[node].conninfo(user))
                return self.sessions[user, node].query(statement, *parameters)[0]
            except Error as error:
                self.errors[error.message if error.sqlstate == "XX000" else error.sqlstate] += 1
                if (user, node) in self.sessions and not self.sessions[user, node].alive():
                    self.sessions.pop((user, node)).close()
                time.sleep(0.01)
        return ["unanswered", "", "", ""]

    def run(self):
        while not self.done.is_set():
            # All clients pick among the same few requests, which change as time passes.
            number = int(time.monotonic() * 20) + self.random.randrange(4)
            tenant, variant = self.c.tenant(self.random.randrange(2, 10)), self.random.randrange(6)
            order, name = number % ORDERS + 1, f"{number} {variant}"
            if variant == 0:
                tenant, name = self.c.tenant(1000 + number), f"{number} {self.random.randrange(9)}"
                request = "credit", refund(1, 1), self.c.context(tenant, name), name, None
            else:
                how = (None, name) if variant == 1 else (name, None)
                request = "refund", refund(order, 200 * variant), self.c.context(tenant), *how
            action, _, receipt, _ = self.ask("agent", ADMIT, *request)
            if action == "hold_for_review":
                action, receipt = self.ask(
                    "reviewer", "SELECT action, id FROM gate_approve($1, 'ann')", receipt
                )
            self.answers.append((request[0], tenant, name, action, receipt))


def disturb(c, rounds, chance):
    """Moves shards by both methods, and after every third move kills a worker and starts it again."""
    for turn in range(rounds):
        tenant = c.tenant(chance.randrange(2, 10))
        for _ in range(50):
            try:
                c.move(
                    tenant, 3 - c.shard_of(tenant)[1], ("block_writes", "force_logical")[turn % 2]
                )
                break
            except Error as error:
                tap.note(f"a move is tried again: {error}")
                time.sleep(0.5)
        else:
            tap.check("a shard can be moved", [tenant])
        time.sleep(0.5)
        if turn % 3 == 2:
            worker = c.nodes[chance.choice((1, 2))]
            worker.kill()
            worker.start()
            c.forget_sessions()
            c.sql("SELECT recover_prepared_transactions()", user="postgres")


def check_books(c, answers):
    def rows(query):
        return c.sql(query, user="postgres")

    outcomes = {}
    for *request, action, receipt in answers:
        outcomes.setdefault(tuple(request), set()).add((action, receipt))
    told = {r for op, _, _, action, r in answers if (op, action) == ("refund", "commit")}
    paid = Counter(
        r for [r] in rows(f"SELECT receipt FROM refunds WHERE tenant <> '{c.tenant(1)}'")
    )
    recorded = {
        r
        for [r] in rows(
            "SELECT id FROM gate_history WHERE (operation, action) = ('refund', 'commit')"
            f" AND tenant <> '{c.tenant(1)}'"
        )
    }
    credited = {(t, n) for op, t, n, action, _ in answers if (op, action) == ("credit", "commit")}
    tap.check("every request is answered", [a for a in answers if a[3] == "unanswered"])
    tap.check(
        "a request commits once, whoever asks",
        [o for o in outcomes.items() if sum(action == "commit" for action, _ in o[1]) > 1],
    )
    tap.check("a receipt has one effect", [r for r, count in paid.items() if count > 1])
    tap.check("what was paid is what clients were told", list(told ^ set(paid)))
    tap.check("and what the ledger says", list(recorded ^ set(paid)))
    tap.check(
        "no order is overdrawn",
        rows(
            "SELECT tenant, o.id FROM orders AS o JOIN refunds AS r USING (tenant)"
            " WHERE r.order_id = o.id GROUP BY tenant, o.id, total HAVING sum(amount) > total"
        ),
    )
    tap.check(
        "no tenant has more than three credits, or other ones than it was told",
        rows("SELECT tenant FROM notes GROUP BY tenant HAVING sum(n) > 3")
        + list(
            credited
            ^ {
                (t, a)
                for t, a in rows("SELECT tenant, actor FROM notes WHERE n = 1 AND actor LIKE '% %'")
            }
        ),
    )
    tap.check(
        "every row is in its tenant's shard",
        [
            row
            for table in ("refunds", "notes", "gatecheck_citus.receipt")
            for row in rows(
                f"SELECT * FROM run_command_on_shards('{table}', $$SELECT count(*) FROM %1$s WHERE"
                f" shard_name('{table}', get_shard_id_for_distribution_column('{table}', tenant))"
                "::regclass <> tableoid$$) WHERE result <> '0'"
            )
        ],
    )
    actions = Counter(answer[3] for answer in answers)
    tap.check(
        "calls were both committed and rejected",
        [] if actions["commit"] and actions["reject"] else [actions],
    )
    tap.note(f"answers: {dict(actions)}; {len(paid)} refunds")


def run(rounds):
    with Cluster("bigint") as c:
        c.distribute()
        c.sql("SELECT define_refund('1'), define_credit(), gate_guard('refunds', '{refund}')")
        grant(c, "refund")
        grant(c, "credit")
        stock(c, [c.tenant(1)], orders=50)
        c.share_owner()
        pairs(c)

        stock(c, [c.tenant(number) for number in range(2, 10)], orders=ORDERS, total=1500)
        done = threading.Event()
        clients = [Client(c, seed, done) for seed in range(CLIENTS)]
        for client in clients:
            client.start()
        try:
            disturb(c, rounds, random.Random(1))
        finally:
            done.set()
        for client in clients:
            client.join()
        check_books(c, [answer for client in clients for answer in client.answers])
        tap.note(f"{rounds} moves; errors: {dict(sum((x.errors for x in clients), Counter()))}")
        tap.check("no server crashed", [line for node in c.nodes for line in node.own_crashes()])
