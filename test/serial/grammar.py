"""Makes a small schema, contracts on it, and schedules of their admissions, from a seed.

Every table has a key "k", a group "g" and a value "v". There are three keys and two groups, so
admissions collide often. Whatever a contract reads goes into the values that it writes, so a stale
read shows in the tables.

    parents, tally   one row for each key; a row of tally is never inserted or deleted
    slots            at most one row for each key, written by upserts
    a, b             any number of rows

Nothing depends on the order of rows, and no trigger reads what an admission can change.
"""

import json
import random

from overlap import LEVELS, READ_COMMITTED, Schedule, Step, admission, insertion, literal, response

# A style aims a world at one kind of turn. A contract that strays from it is "mixed".
STYLES = ["row", "value", "table", "hidden", "value", "mixed"]
NUMBERS, LETTERS = [[1], [2], [3]], [["a", "A"], ["b", "B"], ["c", "C"]]
# The type of "k" in parents and elsewhere, its JSON type, each key's spellings, and what it needs.
KEY_TYPES = [
    *[("int", "int", "integer", NUMBERS, "")] * 3,
    ("int", "bigint", "integer", NUMBERS, ""),
    ("bigint", "smallint", "integer", NUMBERS, ""),
    ("numeric", "numeric", "number", [[1, 1.0], [2, 2.0], [3, 3.0]], ""),
    ("text", "varchar(5)", "string", [["a"], ["b"], ["c"]], ""),
    ("citext", "citext", "string", LETTERS, "CREATE EXTENSION citext"),
    (
        *["text COLLATE caseless"] * 2,
        "string",
        LETTERS,
        "CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false)",
    ),
]
DIGEST = "(coalesce(sum(t.v), 0) + count(*))::int"
# For each trigger on a: when it fires, and what it does.
TRIGGERS = {
    "copy": ("AFTER INSERT", "INSERT INTO b VALUES (NEW.k, NEW.g, NEW.v)"),
    "regroup": ("BEFORE INSERT", "NEW.g := 3 - NEW.g"),
    "count": ("AFTER INSERT", "UPDATE tally SET v = v + NEW.v WHERE k = NEW.k"),
    "archive": ("AFTER DELETE OR UPDATE", "INSERT INTO b VALUES (OLD.k, OLD.g, 1)"),
}


class Contract:
    """One operation. "keys", "groups" and "seen" hold what its steps so far can offer the next."""

    def __init__(self, schema, name, style):
        self.schema, self.name, self.style, self.rng = schema, name, style, schema.rng
        self.steps, self.pauses, self.shared = [], 0, set()
        self.keys, self.groups, self.seen = ["p.x", "p.x", "p.y"], ["p.g", "p.g", "p.h"], ["p.n"]
        self.attached = name == schema.attached
        if style != "row" and not self.attached and self.chance(0.12):
            self.add("gate_each", "line", "p.lines")
            self.keys = ["line.value", "line.value", "p.x"]
        if style == "row":
            self.lock("o", "parents", "p.x", "update")
            self.keys = ["o.k"]
        else:
            for step, key in [("o", "p.x"), ("q", "p.y")][: self.pick(0, 0, 1, 1, 2)]:
                table = self.pick("parents", "parents", "tally", "slots")
                self.lock(step, table, key, self.pick("update", "update", "share"))
        for number in range(self.pick(0, 1, 1, 1, 1, 2, 2)):
            self.read(f"r{number}")
        self.add("gate_rule", "ok", "business", f"{self.pause()} AND {self.value()} % 7 <> 0")
        if self.attached:
            self.add("gate_effect", f"INSERT INTO b VALUES (p.x, p.g, {self.value()})")
        for number in range(self.pick(0, 1) if self.attached else self.pick(1, 1, 2, 2, 3)):
            self.effect(f"e{number}", number > 0)

    def pick(self, *choices):
        return self.rng.choice(choices)

    def chance(self, probability):
        return self.rng.random() < probability

    def add(self, function, *arguments, **named):
        texts = [*map(literal, arguments), *(f"{k} => {literal(v)}" for k, v in named.items())]
        self.steps.append(f"{function}({', '.join(texts)})")

    def pause(self):
        """A true condition, at which the controller can stop the admission."""
        self.pauses += 1
        return f"NOT pause(p.who * 100 + {self.pauses})"

    def key(self):
        key = self.pick(*self.keys)
        # Compared with text, citext would heed case.
        return f"{key}::citext" if self.schema.key_type == "citext" else key

    def group(self):
        return self.pick(*self.groups)

    def value(self):
        terms = " + ".join(f"{term} * {2 * n + 1}" for n, term in enumerate(self.seen))
        return f"(({terms}) % 997)::int"

    def table(self, choices):
        return self.schema.focus if self.chance(0.7) else self.pick(*choices)

    def aim(self):
        return self.pick("value", "table", "hidden") if self.style == "mixed" else self.style

    def condition(self, aim):
        """On the table that goes by "t"."""
        by_key, by_group = f"t.k = {self.key()}", f"t.g = {self.group()}"
        if aim == "row":
            return by_key + self.pick("", "", " AND t.v > 1", f" AND {by_group}")
        if aim == "table":
            return self.pick(
                "true",
                f"t.g >= {self.group()}",
                f"t.k <> {self.key()}",
                f"({by_key} OR {by_group})",
                f"t.g + 1 = {self.group()} + 1",
                f"NOT ({by_key})",
                f"t.v % 2 = {self.group()} - 1",
            )
        if self.chance(0.7):
            return by_key if self.schema.column == "k" else by_group
        either = f"t.k IN ({self.key()}, {self.key()})"
        return self.pick(by_key, by_group, f"{by_key} AND {by_group}", either)

    def lock(self, name, table, key, mode):
        if self.schema.key_type == "citext":
            key += "::citext"
        match = f"{name}.k = {key}"
        if self.style != "row" and self.chance(0.25):
            inner = f"SELECT {DIGEST} FROM {self.table(['a', 'b'])} AS t WHERE t.k = {name}.k"
            match += self.pick(f" AND ({inner}) % 3 <> 0", f" AND {name}.g = p.g")
        owner = self.pause() if self.chance(0.4) else "true"
        self.add("gate_lock", name, table, match, owner=owner, mode=mode)
        self.keys += [f"{name}.k"] * 2
        self.groups += [f"{name}.g"] * 2
        self.seen.append(f"{name}.v")
        if mode == "share":
            self.shared.add(table)

    def query(self):
        """A SELECT of one integer, "s"."""
        aim = self.aim()
        tables = ["a", "b"] if aim == "row" else ["a", "b", "b", "slots", "tally", "parents"]
        table, other, where = self.table(tables), self.pick(*tables), self.condition(aim)
        if aim == "hidden" and self.chance(0.8):
            function = self.schema.reader(table, other)
            return f"SELECT {function}({self.key()}::{self.schema.cast}, {self.group()}::int) AS s"
        if self.chance(0.65):
            source = self.schema.view(table) if self.chance(0.25) else table
            return f"SELECT {DIGEST} AS s FROM {source} AS t WHERE {where}"
        on = "k" if aim == "row" else self.pick("k", "k", "g")
        both = f"SELECT {DIGEST} + coalesce(sum(u.v), 0)::int AS s FROM {table} AS t"
        shapes = [
            f"{both} JOIN {other} AS u ON u.{on} = t.{on} WHERE {where}",
            f"{both} LEFT JOIN {other} AS u ON u.{on} = t.{on} WHERE {where}",
            f"SELECT {DIGEST} AS s FROM {table} AS t WHERE {where} AND NOT EXISTS "
            f"(SELECT FROM {other} AS u WHERE u.{on} = t.{on} AND u.v % 2 = 0)",
            f"WITH c AS MATERIALIZED (TABLE {table}) SELECT {DIGEST} AS s FROM c AS t WHERE {where}",
            f"SELECT {DIGEST} AS s FROM (SELECT k, g, v FROM {table} UNION ALL "
            f"SELECT k, g, v FROM {other}) AS t WHERE {where}",
        ]
        # These mention an equality that does not narrow what they read.
        if aim != "row":
            shapes += [
                f"SELECT {DIGEST} AS s FROM {table} AS t LEFT JOIN parents AS u ON u.k = t.k AND {where}",
                f"SELECT {DIGEST} AS s FROM (SELECT k, g, sum(v) OVER () AS v FROM {table}) AS t WHERE {where}",
            ]
        return self.pick(*shapes)

    def read(self, name):
        query = self.query()
        if self.chance(0.3):
            query = f"SELECT s, {self.pause()} AS paused FROM ({query}) AS z"
        self.add("gate_read", name, query)
        self.seen.append(f"{name}.s")
        if self.chance(0.4):
            self.groups += [f"(1 + {name}.s % 2)"] * 2

    def effect(self, name, may_pause):
        aim = self.aim()
        table = self.table(["a", "b"] if aim == "row" else ["a", "b", "slots", "tally", "parents"])
        if table in self.shared or (table == "b" and self.schema.attached):
            table = "a"
        value = f"({self.query()}) % 997" if self.chance(0.1) else self.value()
        row = f"{self.key()}, {self.group()}, {value}"
        if table in ("a", "b") and self.chance(0.65):
            statement = self.insert(name, table, row, aim)
        elif table == "slots" and self.chance(0.7):
            statement = self.upsert(row)
        else:
            statement = self.change(table, value, aim)
        stop = {"only_if": self.pause()} if may_pause and self.chance(0.6) else {}
        self.add("gate_effect", statement, name=name, may_be_empty="true", **stop)

    def insert(self, name, table, row, aim):
        if aim == "hidden" and self.chance(0.6):
            arguments = f"{self.key()}::{self.schema.cast}, {self.group()}::int, {self.value()}"
            return f"SELECT {self.schema.writer(table)}({arguments})"
        if self.chance(0.15):
            source = f"{self.table(['a', 'b', 'parents'])} AS t WHERE {self.condition(aim)}"
            return f"INSERT INTO {table} SELECT DISTINCT {row} FROM {source}"
        target = self.schema.view(table) if self.chance(0.15) else table
        statement = f"INSERT INTO {target} VALUES ({row})"
        if "line.value" not in self.keys and self.chance(0.25):
            self.groups += [f"{name}.g"] * 3
            statement += " RETURNING g"
        return statement

    def upsert(self, row):
        insert = f"INSERT INTO slots AS t VALUES ({row}) ON CONFLICT (k) DO"
        return self.pick(
            f"{insert} NOTHING",
            f"{insert} UPDATE SET v = (t.v * 3 + excluded.v) % 997",
            f"{insert} UPDATE SET g = excluded.g, v = excluded.v",
            f"MERGE INTO slots AS t USING (VALUES ({row})) AS u (k, g, v) ON t.k = u.k "
            "WHEN MATCHED THEN UPDATE SET v = (t.v * 3 + u.v) % 997 "
            "WHEN NOT MATCHED THEN INSERT VALUES (u.k, u.g, u.v)",
        )

    def change(self, table, value, aim):
        where = self.condition(aim)
        if table != "tally" and self.chance(0.25):
            return f"DELETE FROM {table} AS t WHERE {where}"
        moves = ["", "", f", g = {self.group()}", ", g = 3 - t.g"]
        if table in ("a", "b"):
            moves.append(f", k = {self.key()}")
        sets = f"v = (t.v * 3 + {value}) % 997{self.pick(*moves)}"
        return f"UPDATE {table} AS t SET {sets} WHERE {where}"

    def definition(self):
        key, integer = {"type": self.schema.json_type}, {"type": "integer"}
        fields = {"x": key, "y": key, "lines": {"type": "array", "items": key}}
        fields |= dict.fromkeys(["g", "h", "n", "who"], integer)
        schema = json.dumps({"type": "object", "required": list(fields), "properties": fields})
        steps = ",\n    ".join(self.steps)
        return f"SELECT gate_define('{self.name}', '1', '{schema}', ARRAY[\n    {steps}])"


class Schema:
    def __init__(self, seed, number):
        self.rng = rng = random.Random(f"{seed}/{number}")
        self.style = STYLES[number % len(STYLES)]
        parent_type, self.key_type, self.json_type, self.spellings, needs = rng.choice(KEY_TYPES)
        self.cast = self.key_type.split()[0]
        self.focus = rng.choice(["a", "a", "a", "b"] + ["slots", "parents"] * (self.style != "row"))
        self.column = rng.choice("kg")
        self.attached = "op0" if rng.random() < 0.15 else None
        self.statements, self.made = [needs] if needs else [], set()
        self.keyed_table("parents", parent_type, 3)
        self.keyed_table("tally", self.key_type, 3)
        self.keyed_table("slots", self.key_type, rng.randint(1, 2))
        partitioned = self.open_table("a")
        self.open_table("b")
        if rng.random() < (0.6 if self.style == "hidden" else 0.15):
            self.trigger(partitioned)
        styles = [self.style] * rng.randint(1, 3) + ["mixed"] * (rng.random() < 0.35)
        self.contracts = [Contract(self, f"op{n}", style) for n, style in enumerate(styles)]
        self.statements += [contract.definition() for contract in self.contracts]
        if self.attached:
            fields = "'x', NEW.k, 'y', NEW.k, 'g', NEW.g, 'h', 1, 'n', NEW.who, 'who', NEW.who"
            proposal = f"jsonb_build_object({fields}, 'lines', jsonb_build_array())"
            self.statements.append(f"SELECT gate_attach('b', 'op0', {literal(proposal)})")

    def setup(self):
        return "".join(f"{statement};\n" for statement in self.statements)

    def fill(self, table, keys):
        rows = [f"('{k[0]}', {self.rng.randint(1, 2)}, {self.rng.randint(1, 50)})" for k in keys]
        self.statements.append(f"INSERT INTO {table} VALUES {', '.join(rows)}")

    def keyed_table(self, table, key_type, rows):
        self.statements.append(f"CREATE TABLE {table} (k {key_type} PRIMARY KEY, g int, v int)")
        self.fill(table, self.spellings[:rows])

    def open_table(self, table):
        """Says whether it is partitioned."""
        rng = self.rng
        actions = [] if table == "b" and self.attached else ["CASCADE", "SET NULL"]
        reference = rng.choice(["", "", *(f" REFERENCES parents ON DELETE {a}" for a in actions)])
        create = f"CREATE TABLE {table} (k {self.key_type}{reference}, g int, v int, who int)"
        partitioned = rng.random() < 0.2
        self.statements.append(create + " PARTITION BY LIST (g)" * partitioned)
        if partitioned:
            self.statements += [
                f"CREATE TABLE {table}{g} PARTITION OF {table} FOR VALUES IN ({g})" for g in (1, 2)
            ]
        if rng.random() < 0.5:
            self.statements.append(f"CREATE INDEX ON {table} ({rng.choice('kg')})")
        self.fill(table, rng.choices(self.spellings, k=rng.randint(1, 4)))
        return partitioned

    def trigger(self, partitioned):
        names = ["count"] + ["regroup"] * (not partitioned)
        name = self.rng.choice(names + ["copy", "copy", "archive"] * (not self.attached))
        when, body = TRIGGERS[name]
        self.statements += [
            f"CREATE FUNCTION on_a() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN {body}; RETURN NEW; END$$",
            f"CREATE TRIGGER on_a {when} ON a FOR EACH ROW EXECUTE FUNCTION on_a()",
        ]

    def make(self, kind, name, definition):
        if name not in self.made:
            self.made.add(name)
            self.statements.append(f"CREATE {kind} {name}{definition}")
        return name

    def view(self, table):
        return self.make("VIEW", f"{table}_view", f" AS SELECT k, g, v FROM {table} WHERE v >= 0")

    def reader(self, table, other):
        where = "t.k = $1" if self.column == "k" else "t.g = $2"
        query, another = (f"SELECT {DIGEST} FROM {t} AS t WHERE {where}" for t in (table, other))
        bodies = {
            "atomic": f"sql RETURN ({query})",
            "sql": f"sql AS $${query}$$",
            "plpgsql": f"plpgsql AS $$BEGIN RETURN ({query}); END$$",
            "dynamic": f"plpgsql AS $$DECLARE s int; BEGIN EXECUTE '{query}' INTO s USING $1, $2; RETURN s; END$$",
            # Which table it reads shows only when it runs.
            f"or_{other}": f"plpgsql AS $$BEGIN IF $2 = 1 THEN RETURN ({query}); END IF; RETURN ({another}); END$$",
        }
        kind = self.rng.choice(list(bodies))
        definition = f"({self.cast}, int) RETURNS int STABLE LANGUAGE {bodies[kind]}"
        return self.make("FUNCTION", f"read_{table}_{kind}", definition)

    def writer(self, table):
        insert = f"INSERT INTO {table} VALUES ($1, $2, $3)"
        total = f"(SELECT {DIGEST} FROM {table} AS t WHERE t.k = $1)"
        bodies = {
            "sql": f"sql AS $${insert} RETURNING 1$$",
            "plpgsql": f"plpgsql AS $$BEGIN {insert}; RETURN 1; END$$",
            "dynamic": f"plpgsql AS $$BEGIN EXECUTE '{insert}' USING $1, $2, $3; RETURN 1; END$$",
            "reading": f"plpgsql AS $$BEGIN {insert}; RETURN {total}; END$$",
        }
        kind = self.rng.choice(list(bodies))
        definition = f"({self.cast}, int, int) RETURNS int LANGUAGE {bodies[kind]}"
        return self.make("FUNCTION", f"write_{table}_{kind}", definition)

    def proposal(self, rng, who):
        [x] = rng.choices(self.spellings, [6, 3, 1])
        [y] = rng.choices(self.spellings, [3, 6, 1])
        return {
            "x": rng.choice(x),
            "y": rng.choice(y),
            "lines": [rng.choice(key) for key in rng.sample(self.spellings, 2)],
            "g": rng.choice([1, 1, 2]),
            "h": rng.choice([1, 2]),
            "n": rng.randint(1, 99),
            "who": who,
        }

    def request(self, rng, who):
        """A request, and the contract that it comes to last."""
        contract, proposal = rng.choice(self.contracts), self.proposal(rng, who)
        if contract.attached and rng.random() < 0.8:
            values = f"'{proposal['x']}', {proposal['g']}, {who}"
            return insertion(f"INSERT INTO b (k, g, who) VALUES ({values})"), contract
        if rng.random() < 0.1:
            # A "who" of 9 is never paused, so the response stops between its calls or in the last.
            calls = [(rng.choice(self.contracts).name, self.proposal(rng, 9))]
            return response([*calls, (contract.name, proposal)], rng.random() < 0.3), contract
        return admission(contract.name, proposal), contract

    def schedule(self, seed, number):
        rng = random.Random(f"{seed}/schedule/{number}")
        requests, holds, threads = [], [], []
        for client in range(rng.choice([2, 2, 3])):
            request, contract = self.request(rng, client + 1)
            requests.append(request)
            threads.append([Step(client, action) for action in ("begin", "admit", "commit")])
            if rng.random() < 0.45:
                lock = (client + 1) * 100 + rng.randint(1, contract.pauses)
                holds.append(Step(None, f"SELECT pg_advisory_lock({lock})"))
                threads[-1].insert(2, Step(None, f"SELECT pg_advisory_unlock({lock})"))
        if rng.random() < 0.15:
            table, key = rng.choice(["parents", self.focus]), rng.choice(self.spellings[:2])[0]
            holds.append(Step(None, f"BEGIN; SELECT FROM {table} WHERE k = '{key}' FOR UPDATE"))
            threads.append([Step(None, "ROLLBACK")])
        choices = LEVELS if rng.random() < 0.3 else [READ_COMMITTED]
        levels = [rng.choice(choices) for _ in requests]
        return Schedule(requests, levels, holds + interleave(rng, threads), rng.random() < 0.05)


def interleave(rng, threads):
    """Merges the threads' steps, with a bias towards starting admissions before others end."""
    steps = []
    while threads := [thread for thread in threads if thread]:
        weights = [8 if thread[0].action in ("begin", "admit") else 1 for thread in threads]
        steps.append(rng.choices(threads, weights)[0].pop(0))
    return steps
