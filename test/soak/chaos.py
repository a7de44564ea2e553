"""What happens to the server while the clients work."""

from collections import Counter

from client import Client
from libpq import Error
from workload import BOOKS

TABLES = ["orders", "invoices", "accounts", *sorted(set(BOOKS.values()))]


class Chaos(Client):
    """Takes one lock at a time, so that it cannot itself cause a deadlock."""

    def __init__(self, soak):
        super().__init__(soak, 0, "postgres")
        self.serial, self.offered = 10, True
        self.columns = Counter()

    def signal(self, function):
        victim = self.random.choice(self.soak.clients).connection
        return f"SELECT {function}(pid) FROM pg_stat_get_activity({victim.pid if victim else 0})"

    def version(self):
        state = self.random.choice(["enforce", "enforce", "observe"])
        return f"CALL release('{self.random.choice(list(BOOKS))}', {self.serial}, '{state}')"

    def coming_or_going(self):
        self.offered = not self.offered
        if self.offered:
            return f"CALL release('goodwill', {self.serial}, 'enforce')"
        return f"CALL withdraw('goodwill', dropping => {self.random.random() < 0.5})"

    def alteration(self):
        table = self.random.choice(TABLES)
        choices = [
            f"ALTER TABLE {table} ALTER note TYPE varchar({self.serial})",
            f"ALTER TABLE {table} SET (fillfactor = {self.random.randint(70, 100)})",
            f"ALTER TABLE {table} ALTER note SET DEFAULT '{self.serial}'",
            "VACUUM FULL accounts",
            "CREATE INDEX IF NOT EXISTS by_balance ON accounts (balance)",
            "DROP INDEX IF EXISTS by_balance",
        ]
        # A table has room for 1,600 columns in its life.
        if self.columns[table] < 100 and self.random.random() < 0.2:
            self.columns[table] += 1
            return f"ALTER TABLE {table} DROP IF EXISTS extra, ADD extra int DEFAULT {self.serial}"
        return self.random.choice(choices)

    def strike(self):
        self.serial += 1
        kind, statement = self.random.choices(
            [
                ("cancels", lambda: self.signal("pg_cancel_backend")),
                ("terminations", lambda: self.signal("pg_terminate_backend")),
                ("versions", self.version),
                ("comings and goings", self.coming_or_going),
                ("alterations", self.alteration),
            ],
            [40, 6, 12, 12, 3],
        )[0]
        statement = statement()
        try:
            yield from self.query(statement)
            self.soak.counts[kind] += 1
        except Error as error:
            self.note(error, statement)
            yield from self.recover()
