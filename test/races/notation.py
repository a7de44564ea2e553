"""Shorthand for writing pairs, and the tables and steps that many of them share."""

import json

from overlap import literal

PAIRS = []


def step(function, *arguments, **named):
    texts = [*map(literal, arguments), *(f"{k} => {literal(v)}" for k, v in named.items())]
    return f"gate_{function}({', '.join(texts)})"


def lock(name, table, match, **named):
    return step("lock", name, table, match, owner="true", **named)


def effect(statement, **named):
    return step("effect", statement, **named)


def rule(expression):
    return step("rule", "ok", "business", expression)


def define(operation, *steps, key="integer", version="1", **named):
    """Every contract takes the same fields, all optional."""
    fields = {name: {"type": "integer"} for name in ("to", "via", "amount")}
    fields |= {"id": {"type": key}, "ids": {"type": "array", "items": {"type": key}}}
    schema = json.dumps({"type": "object", "properties": fields})
    more = "".join(f", {k} => {literal(v)}" for k, v in named.items())
    return f"SELECT gate_define('{operation}', '{version}', '{schema}', ARRAY[{', '.join(steps)}]{more});"


def call(operation, id, **fields):
    return {"operation": operation, "proposal": {"id": id, "amount": 80, **fields}}


def calls(*requests, atomic=False):
    return {"calls": [(r["operation"], r["proposal"]) for r in requests], "atomic": atomic}


ONE, TWO, OTHER = call("a", 1), call("a", 2), call("b", 1)


def pair(name, *setup, first=ONE, second=ONE, **more):
    PAIRS.append({"name": name, "setup": "\n".join(setup), "first": first, "second": second} | more)


def apart(name, *setup, first=ONE, second=TWO):
    pair(f"apart: {name}", *setup, first=first, second=second, apart=True)


def total(source):
    return f"SELECT coalesce(sum(amount), 0) AS s FROM {source}"


def within(query):
    return f"{step('read', 'r', query)}, {rule('r.s + p.amount <= 100')}"


def function(signature, body, traits=""):
    return f"CREATE FUNCTION {signature} {traits} LANGUAGE plpgsql AS $$BEGIN {body}; END$$;"


def trigger(when, table, body, kind="", traits=""):
    return function(f"on_{table}() RETURNS trigger", f"{body}; RETURN NEW") + (
        f"CREATE {kind} TRIGGER t {when} ON {table} {traits} FOR EACH ROW EXECUTE FUNCTION on_{table}();"
    )


CREDITS = "CREATE TABLE credits (agent int, amount numeric); CREATE INDEX ON credits (agent);"
REQUESTS = "CREATE TABLE requests (agent int, amount numeric);"
AGENTS = """CREATE TABLE agents (id int PRIMARY KEY, team int, spent numeric);
    INSERT INTO agents VALUES (1, 1, 0), (2, 1, 0), (3, 2, 0), (4, 2, 0);"""
BUDGET = within(total("credits WHERE agent = p.id"))
SPEND = effect("INSERT INTO credits (agent, amount) VALUES (p.id, p.amount)")
TARGET = step("target", "p.id")  # lets a response have several calls that lock no row
ASK = effect("INSERT INTO requests VALUES (p.id, p.amount)")
AGENT = lock("o", "agents", "o.id = p.id")
OWN_BUDGET = within(total("credits WHERE agent = o.id"))
OWN_SPEND = effect("INSERT INTO credits (agent, amount) VALUES (o.id, p.amount)")
COPY = "INSERT INTO credits VALUES (NEW.agent, NEW.amount)"
SPENT = "spent(i bigint) RETURNS numeric"
OF_AGENT = total("credits WHERE agent = $1")
TOTALS = "CREATE TABLE credits (agent int PRIMARY KEY, amount numeric);"
UPSERT = effect("""INSERT INTO credits VALUES (p.id, p.amount)
    ON CONFLICT (agent) DO UPDATE SET amount = credits.amount + excluded.amount""")
PARTITIONED = """CREATE TABLE credits (agent int, amount numeric) PARTITION BY RANGE (agent);
    CREATE TABLE low (amount numeric, agent int);"""
ATTACH_LOW = "ALTER TABLE credits ATTACH PARTITION low FOR VALUES FROM (0) TO (10);"
BY_PARENT = define("a", BUDGET, SPEND)
ATTACH = """SELECT gate_attach('credits', 'a',
    $$jsonb_build_object('id', NEW.agent, 'amount', NEW.amount)$$);"""
ROW = {"insert": "INSERT INTO credits VALUES (1, 80)"}
EACH_BUDGET = define(
    "a",
    step("each", "line", "p.ids"),
    within(total("credits WHERE agent = line.value")),
    effect("INSERT INTO credits VALUES (line.value, p.amount)"),
)


def charge(agent):
    return f"UPDATE agents SET spent = spent * 2 + 1 WHERE id = {agent}"


LOCKED = AGENTS + define("a", AGENT, effect(charge("o.id")))
