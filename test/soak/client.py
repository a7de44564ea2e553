"""A client: a generator that yields whenever it waits for the server."""

import random

from libpq import CONNECTION_LOST, Error

LEVELS = ["read committed", "repeatable read", "serializable"]
# Serialization failure, cancel, termination. Any other error is a fault, a deadlock too.
RETRIED = {"40001", "57014", "57P01", CONNECTION_LOST}
REFUSED_ROW = {"QG001", "QG002"}
ENDINGS = [None, "COMMIT", "ROLLBACK"]
MAX_TRIES = 200


class GaveUp(Exception):
    pass


class Client:
    def __init__(self, soak, number, user="agent"):
        self.soak, self.user, self.connection = soak, user, None
        self.random = random.Random(f"{soak.seed}/{number}")
        level = LEVELS[number % 3 if user == "agent" else 0].replace(" ", "\\\\ ")
        self.options = f"-c default_transaction_isolation={level}"
        self.options += f" -c gatecheck.short_paths={number % 4 != 3}"

    def connect(self):
        if self.connection is None:
            self.connection = self.soak.server.connect(self.user, self.options, on_notice=self.hear)
        return self.connection

    def hear(self, notice):
        """A warning is a fault: that is how the server reports a leaked lock, snapshot or buffer."""
        if "terminating connection due to administrator command" not in notice:
            self.soak.faults.append(notice)

    def query(self, statement, *parameters):
        self.connect().send(statement, *parameters)
        rows = None
        while rows is None:
            yield self.connection.socket
            rows = self.connection.poll()
        return rows

    def recover(self):
        """Leaves the failed transaction, or drops the connection."""
        try:
            if not self.connection.idle():
                yield from self.query("ROLLBACK")
        except Error as error:
            self.note(error, "ROLLBACK")
            self.connection.close()
            self.connection = None

    def note(self, error, statement):
        self.soak.counts[f"error {error.sqlstate}"] += 1
        if error.sqlstate not in RETRIED:
            self.soak.faults.append(f"{error} {error.detail} in {statement}")

    def transaction(self, statement, parameters, ending, levels):
        """In a block, the snapshot is older than the call and the locks outlast it."""
        if ending is None:
            return (yield from self.query(statement, *parameters))
        yield from self.query(f"BEGIN ISOLATION LEVEL {self.random.choice(levels)}; SELECT")
        rows = yield from self.query(statement, *parameters)
        yield from self.query(ending)
        return rows

    def submit(self, how, calls, statement, *parameters, hold=None):
        """Sends the same call until a commit is acknowledged, and logs the answer."""
        levels = LEVELS
        for tries in range(MAX_TRIES):
            ending = self.random.choices(ENDINGS, [0 if tries else 70, 28, 2])[0]
            try:
                rows = yield from self.transaction(statement, parameters, ending, levels)
            except Error as error:
                if how == "insert" and error.sqlstate in REFUSED_ROW:
                    yield from self.recover()
                    raise
                if levels is LEVELS and error.asks_for_read_committed():
                    self.soak.counts["told to use READ COMMITTED"] += 1
                    levels = LEVELS[:1]
                    yield from self.recover()
                    continue
                self.note(error, f"{statement} {parameters}")
                yield from self.recover()
                if error.sqlstate not in RETRIED:
                    raise GaveUp from error
                continue
            if rows:
                self.soak.record(how, calls, rows, hold, ending == "ROLLBACK")
            if ending != "ROLLBACK":
                return rows
        self.soak.faults.append(f"no answer in {MAX_TRIES} tries: {parameters}")
        raise GaveUp
