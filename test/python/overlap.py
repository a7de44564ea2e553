"""Overlaps admissions at forced points, and compares what happens with every serial order.

It knows nothing of how gatecheck keeps admissions apart: it sees verdicts, tables, and who waits.
After each step of a schedule, every client has either got its answer or waits for a lock, so a
schedule runs the same way on a slow machine as on a fast one.
"""

import itertools
import json
import select
import time
from collections import Counter, deque
from dataclasses import dataclass
from typing import NamedTuple

from libpq import Connection, Error
from server import PATIENCE, Server

READ_COMMITTED = "READ COMMITTED"
LEVELS = [READ_COMMITTED, "REPEATABLE READ", "SERIALIZABLE"]
REFUSED_ROW = {"QG001", "QG002", "QG003"}
SETTINGS = {
    "client_min_messages": "warning",
    "log_min_messages": "log",
    "log_min_error_statement": "panic",
    # With this, the log shows a deadlock even if its error is caught.
    "log_lock_waits": "on",
    "deadlock_timeout": "100ms",
    "autovacuum": "off",
    "synchronous_commit": "off",
    "jit": "off",
}

# pause(n) is false, once nobody holds advisory lock n. It is declared immutable and has no body,
# so a contract can call it anywhere and still reads and writes just what it did.
PRELUDE = """CREATE EXTENSION gatecheck;
CREATE FUNCTION pause(bigint) RETURNS boolean IMMUTABLE STRICT LANGUAGE internal
    AS 'pg_advisory_xact_lock_shared_int8';
CREATE ROLE author LOGIN;
GRANT EXECUTE ON FUNCTION gate_define TO author;"""

# Each table, with the columns to restore and those to compare. Sequences do not roll back.
TABLES = """
SELECT c.oid::regclass,
       string_agg(quote_ident(attname), ', ' ORDER BY attnum) FILTER (WHERE attgenerated = ''),
       string_agg(quote_ident(attname), ', ' ORDER BY attnum)
           FILTER (WHERE pg_get_serial_sequence(c.oid::regclass::text, attname) IS NULL)
FROM pg_class AS c JOIN pg_attribute ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped
WHERE relkind = 'r' AND relowner = 'author'::regrole GROUP BY c.oid ORDER BY c.oid"""


def literal(text):
    return "'" + text.replace("'", "''") + "'"


COMMIT_AND_GO_ON = "COMMIT AND CHAIN;"


@dataclass(frozen=True)
class Request:
    """A statement that returns verdicts, and what its caller runs next if it commits."""

    statement: str
    then: str = ""


def admission(operation, proposal, context=None, before="", then=""):
    arguments = ", ".join(map(literal, [operation, *map(json.dumps, [proposal, context or {}])]))
    return Request(
        f"{before}SELECT action, code, result FROM gate_admit({arguments}, gen_random_uuid()::text)",
        then,
    )


def response(calls, atomic=False):
    """One response of a model, whose calls are pairs of operation and proposal."""
    content = [
        {"type": "tool_use", "id": f"c{number}", "name": operation, "input": proposal}
        for number, (operation, proposal) in enumerate(calls)
    ]
    body = {"type": "message", "role": "assistant", "stop_reason": "tool_use", "content": content}
    operations = ",".join(sorted({operation for operation, _ in calls}))
    return Request(
        "SELECT (receipt).action, (receipt).code, (receipt).result FROM gate_admit_response("
        f"'{{{operations}}}', 'anthropic', {literal(json.dumps(body))}, "
        f"key => gen_random_uuid()::text, atomic => {atomic})"
    )


def insertion(statement):
    """An INSERT into an attached table."""
    return Request(f"{statement} RETURNING 'commit', NULL, NULL")


class Step(NamedTuple):
    """A client's "begin", "admit" or "commit"; or, with no client, SQL for the controller."""

    client: int | None
    action: str


@dataclass
class Schedule:
    requests: list[Request]
    levels: list[str]
    steps: list[Step]
    new_connections: bool = False

    def statement(self, step):
        if step.client is None:
            return step.action
        return {
            "begin": f"BEGIN ISOLATION LEVEL {self.levels[step.client]}; SELECT",
            "admit": self.requests[step.client].statement,
            "commit": "COMMIT",
        }[step.action]

    def script(self):
        lines = ["-- Send each statement on the connection named. If it waits, go on to the next."]
        for step in self.steps:
            name = "controller" if step.client is None else f"client {step.client}"
            lines.append(f"/* {name} */ {self.statement(step)};")
        return "\n".join(lines)


class Client:
    """One transaction. Statements queue up behind one that waits."""

    def __init__(self, connection, request, level, take_turns=False):
        self.connection, self.request, self.level = connection, request, level
        self.queue = deque(["SELECT pg_advisory_lock(0)"] if take_turns else [])
        self.farewell = ["SELECT pg_advisory_unlock(0)"] if take_turns else []
        self.running = self.verdicts = self.error = None

    def tell(self, statement):
        if not self.error:
            self.queue += [statement, *(self.farewell if statement == "COMMIT" else [])]

    def busy(self):
        """Takes the answers that have come and sends what follows, without waiting."""
        while self.running or self.queue:
            if not self.running:
                self.running = self.queue.popleft()
                self.connection.send(self.running)
            try:
                rows = self.connection.poll()
                if rows is None:
                    return True
                self.answered(rows)
            except Error as error:
                self.failed(error)
            self.running = None
        return False

    def answered(self, rows):
        if self.running == self.request.statement:
            self.verdicts = rows
            if self.request.then and rows[0][0] == "commit":
                self.queue.appendleft(self.request.then)

    def failed(self, error):
        if not self.connection.alive():
            raise error
        self.error = error
        self.queue = deque([*([] if self.connection.idle() else ["ROLLBACK"]), *self.farewell])
        if error.sqlstate in REFUSED_ROW:
            self.verdicts = [[error.sqlstate, json.loads(error.detail)["code"], ""]]

    def retry_level(self):
        """The level at which its error invites it to try again, if any."""
        if self.error and self.level != READ_COMMITTED:
            if self.error.sqlstate == "40001":
                return self.level
            if self.error.asks_for_read_committed():
                return READ_COMMITTED
        return None


class Fault(Exception):
    def __init__(self, kind, detail):
        super().__init__(f"{kind}: {detail}")
        self.kind = kind


class Arena(Server):
    """A server with a template database, and counts of what has happened on it."""

    def __init__(self, take_turns=False):
        super().__init__(SETTINGS)
        self.take_turns, self.counts, self.log_read, self.deadlocks = take_turns, Counter(), 0, 0

    def prepare(self):
        self.admin = self.connect()
        self.admin.query("CREATE DATABASE blank")
        connection = Connection(f"{self.conninfo()} dbname=blank")
        connection.query(PRELUDE)
        connection.close()

    def new_deadlocks(self):
        with self.log.open("rb") as log:
            log.seek(self.log_read)
            text = log.read()
        self.log_read += len(text)
        return text.count(b"detected deadlock")

    def troubles(self):
        """What no single schedule is blamed for."""
        return self.own_crashes() + [f"{self.deadlocks} deadlocks"] * bool(self.deadlocks)


class World:
    """A new database, which an ordinary role owns and fills. Every run starts from the same rows."""

    def __init__(self, arena, setup, check="SELECT", undo=""):
        self.arena, self.setup, self.check, self.undo = arena, setup, check, undo
        self.pool, self.serial_outcomes, self.warnings = [], {}, []

    def connect(self, user="author", options=""):
        conninfo = f"{self.arena.conninfo(user, options)} dbname=world"
        return Connection(conninfo, self.warnings.append)

    def __enter__(self):
        self.arena.admin.query("CREATE DATABASE world TEMPLATE blank OWNER author")
        # As a replica, it restores rows past guards, triggers and foreign keys.
        self.controller = self.connect("postgres", "-c session_replication_role=replica")
        self.alone = self.connect()
        try:
            self.alone.query(self.setup)
        except Error as error:
            self.__exit__()
            raise Fault("refused", f"{error} {error.detail}") from error
        self.remember_tables()
        return self

    def __exit__(self, *_):
        self.disconnect()
        statistic = "SELECT deadlocks FROM pg_stat_database WHERE datname = 'world'"
        self.arena.deadlocks += int(self.alone.query(statistic)[0][0])
        self.alone.close()
        self.controller.close()
        self.arena.admin.query("DROP DATABASE world (FORCE)")

    def disconnect(self):
        while self.pool:
            connection = self.pool.pop()
            if connection.idle():
                connection.query("SELECT pg_stat_force_next_flush()")
            connection.close()

    def remember_tables(self):
        restore, dump = [], [f"(SELECT to_json(array_agg(c))::text FROM ({self.check}) AS c)"]
        for table, stored, compared in self.controller.query(TABLES):
            self.controller.query(f"CREATE TEMP TABLE saved_{table} AS TABLE ONLY {table}")
            restore.append(
                f"DELETE FROM ONLY {table}; INSERT INTO {table} ({stored}) "
                f"OVERRIDING SYSTEM VALUE SELECT {stored} FROM saved_{table};"
            )
            row = f'ROW({compared or ""})::text COLLATE "C"'
            dump.append(
                f"(SELECT concat('{table} ', string_agg({row}, '' ORDER BY {row})) FROM {table})"
            )
        self.controller.query(f"""
            CREATE PROCEDURE pg_temp.restore() LANGUAGE plpgsql AS $$BEGIN {"".join(restore)} END$$;
            PREPARE dump AS SELECT {", ".join(dump)};
            PREPARE all_wait(int[]) AS
                SELECT bool_and(pg_blocking_pids(pid) <> '{{}}') FROM unnest($1) AS pid""")

    def restore(self):
        if self.undo:
            self.alone.query(self.undo)
        self.controller.query("CALL pg_temp.restore()")

    def outcome(self, verdicts):
        """The verdicts and the tables, which are then restored."""
        [tables] = self.controller.query("EXECUTE dump")
        self.restore()
        return verdicts, tables

    def settle(self, clients, may_wait=True):
        """Returns when every client is idle or waits for a lock, and says whether one waits."""
        deadline, patience = time.monotonic() + PATIENCE / 10, 0.0005
        while busy := [client.connection for client in clients if client.busy()]:
            if select.select([connection.socket for connection in busy], [], [], patience)[0]:
                continue
            pids = ",".join(str(connection.pid) for connection in busy)
            if may_wait and self.controller.query(f"EXECUTE all_wait('{{{pids}}}')") == [["t"]]:
                return True
            if time.monotonic() > deadline:
                raise TimeoutError(f"no answer to {[client.running for client in clients]}")
            patience = min(2 * patience, 0.02)
        return False

    def run_alone(self, connection, request, level=READ_COMMITTED):
        client = Client(connection, request, level)
        for statement in f"BEGIN ISOLATION LEVEL {level}", request.statement, "COMMIT":
            client.tell(statement)
        self.settle([client], may_wait=False)
        return client

    def conclude(self, client):
        """A client's verdicts, after the retry that its error may have asked for."""
        # Alone, it can be told to use READ COMMITTED, but has no cause to get 40001 again.
        for _ in range(2):
            if level := client.retry_level():
                self.arena.counts[f"retries after {client.error.sqlstate}"] += 1
                # What it has committed on the way stays done.
                rest = client.request.statement.split(COMMIT_AND_GO_ON)[-1]
                client = self.run_alone(
                    client.connection, Request(rest, client.request.then), level
                )
        if client.error and client.error.sqlstate not in REFUSED_ROW:
            raise Fault("error", f"{client.error} {client.error.detail} at {client.level}")
        return client.verdicts

    def serial(self, requests, order):
        key = tuple(requests), order
        if key not in self.serial_outcomes:
            verdicts = {n: self.conclude(self.run_alone(self.alone, requests[n])) for n in order}
            self.serial_outcomes[key] = self.outcome([verdicts[n] for n in sorted(order)])
        return self.serial_outcomes[key]

    def overlap(self, schedule):
        """Returns the clients when all have ended, and whether one had to wait."""
        if schedule.new_connections:
            self.disconnect()
        self.pool += [self.connect() for _ in schedule.requests[len(self.pool) :]]
        clients = [
            Client(*arguments, self.arena.take_turns)
            for arguments in zip(self.pool, schedule.requests, schedule.levels, strict=False)
        ]
        waited = False
        for step in schedule.steps:
            if step.client is None:
                self.controller.query(step.action)
            else:
                clients[step.client].tell(schedule.statement(step))
            waited |= self.settle(clients)
        self.settle(clients, may_wait=False)
        return clients, waited

    def judge(self, schedule):
        """Raises Fault unless the schedule ends as a serial order does. Says whether one waited."""
        try:
            clients, waited = self.overlap(schedule)
            errors = [client.error for client in clients if client.error]
            deadlocks = [error.detail for error in errors if error.sqlstate == "40P01"]
            if self.arena.new_deadlocks() or deadlocks:
                raise Fault("deadlock", deadlocks or "it shows only in the server's log")
            seen = self.outcome([self.conclude(client) for client in clients])
            self.compare(schedule.requests, seen)
            if self.warnings:
                raise Fault("warning", self.warnings[0])
        except Fault:
            self.warnings.clear()
            self.restore()
            raise
        self.arena.counts["schedules with a wait"] += waited
        for action, code, _ in itertools.chain(*seen[0]):
            self.arena.counts[f"verdict {action} {code}".rstrip()] += 1
        return waited

    def compare(self, requests, seen):
        orders = list(itertools.permutations(range(len(requests))))
        if not any(self.serial(requests, order) == seen for order in orders):
            lines = [f"verdicts {seen[0]}"]
            for order in orders:
                verdicts, tables = self.serial(requests, order)
                lines.append(f"in order {order}, verdicts {verdicts}")
                pairs = zip(tables, seen[1], strict=True)
                lines += [f"    {serial}, not {got}" for serial, got in pairs if serial != got]
            raise Fault("no serial order", "\n".join(lines))
