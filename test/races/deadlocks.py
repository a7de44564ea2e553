"""Pairs that come to the same rows or values in opposite orders."""

from notation import (
    AGENT,
    AGENTS,
    BUDGET,
    CREDITS,
    LOCKED,
    ONE,
    OTHER,
    REQUESTS,
    SPEND,
    TARGET,
    TOTALS,
    TWO,
    call,
    calls,
    charge,
    define,
    effect,
    function,
    lock,
    pair,
    step,
    trigger,
)

# Rows 3 and 4 are held, so each admission has one of rows 1 and 2 when it goes on.
HOLD = "SELECT FROM agents WHERE id IN (3, 4) FOR UPDATE"
THERE, BACK = call("a", 1, via=3, to=2), call("a", 2, via=4, to=1)
STOPS = "p.id", "p.via", "p.to"


CHARGE = function("f(i bigint) RETURNS int", f"{charge('i')}; RETURN 1")
for how, needs, statement in [
    ("updates", "", charge("{}")),
    (
        "upserts",
        "",
        "INSERT INTO agents VALUES ({}, 1, 0) ON CONFLICT (id) DO UPDATE SET spent = 1",
    ),
    ("deletes", "", "DELETE FROM agents WHERE id = {}"),
    ("a function's updates", CHARGE, "SELECT f({})"),
    (
        "a trigger's updates",
        REQUESTS + trigger("AFTER INSERT", "requests", charge("NEW.agent")),
        "INSERT INTO requests VALUES ({}, 0)",
    ),
]:
    effects = [effect(statement.format(stop), name=f"e{n}") for n, stop in enumerate(STOPS)]
    pair(
        f"{how} of unlocked rows in opposite orders",
        AGENTS + needs + define("a", *effects),
        first=THERE,
        second=BACK,
        hold=HOLD,
    )
pair(
    "each updates the row that the other has locked",
    AGENTS + define("a", AGENT, effect(charge("p.via")), effect(charge("p.to"))),
    first=THERE,
    second=BACK,
    hold=HOLD,
)
pair(
    "each updates the row that the other has locked for share",
    AGENTS + "CREATE TABLE stops AS TABLE agents;",
    CHARGE,
    define(
        "a",
        lock("o", "agents", "o.id = p.id", mode="share"),
        effect("UPDATE stops SET spent = 1 WHERE id = p.via"),
        effect("SELECT f(p.to)"),
    ),
    first=THERE,
    second=BACK,
    hold=HOLD.replace("agents", "stops"),
)
pair(
    "elements that update in opposite orders",
    AGENTS + define("a", step("each", "line", "p.ids"), effect(charge("line.value"))),
    first=call("a", 0, ids=[1, 3, 2]),
    second=call("a", 0, ids=[2, 4, 1]),
    hold=HOLD,
)
pair(
    "two tables in opposite orders",
    AGENTS + TOTALS + "INSERT INTO credits VALUES (1, 0);",
    define("a", *map(effect, [charge(1), charge(3), "UPDATE credits SET amount = 1"])),
    define("b", *map(effect, ["UPDATE credits SET amount = 2", charge(4), charge(1)])),
    second=OTHER,
    hold=HOLD,
)
for atomic in False, True:
    pair(
        f"{'atomic ' * atomic}responses that lock rows in opposite orders",
        LOCKED,
        first=calls(ONE, call("a", 3), TWO, atomic=atomic),
        second=calls(TWO, call("a", 4), ONE, atomic=atomic),
        hold=HOLD,
    )
pair(
    "responses that take values in opposite orders",
    AGENTS
    + CREDITS
    + define("a", BUDGET, SPEND, TARGET)
    + define("b", AGENT, effect(charge("o.id"))),
    first=calls(ONE, call("b", 3), TWO),
    second=calls(TWO, call("b", 4), ONE),
    hold=HOLD,
)
pair(
    "responses whose functions update in opposite orders",
    AGENTS + CHARGE,
    define("a", effect("SELECT f(p.id)"), TARGET),
    first=calls(ONE, call("a", 3), TWO),
    second=calls(TWO, call("a", 4), ONE),
    hold=HOLD,
)
