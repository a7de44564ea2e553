"""Pairs that have no reason to wait for each other."""

from notation import (
    AGENT,
    AGENTS,
    ASK,
    ATTACH,
    ATTACH_LOW,
    BUDGET,
    BY_PARENT,
    CREDITS,
    EACH_BUDGET,
    LOCKED,
    OF_AGENT,
    ONE,
    OWN_BUDGET,
    OWN_SPEND,
    PARTITIONED,
    REQUESTS,
    ROW,
    SPEND,
    SPENT,
    TOTALS,
    TWO,
    UPSERT,
    apart,
    call,
    calls,
    charge,
    define,
    effect,
    function,
    lock,
    total,
    trigger,
    within,
)

apart("a table that no contract reads", CREDITS, define("a", SPEND), second=ONE)
apart(
    "a table that no contract writes",
    CREDITS + REQUESTS + define("a", within(total("credits WHERE amount > 0")), ASK),
    second=ONE,
)
apart(
    "a function that reads what no contract writes",
    CREDITS + REQUESTS + function(SPENT, f"RETURN ({OF_AGENT})", "STABLE"),
    define("a", within("SELECT spent(p.id) AS s"), ASK),
    second=ONE,
)
apart(
    "a trigger that writes what no contract reads",
    CREDITS + REQUESTS,
    trigger("AFTER INSERT", "credits", "INSERT INTO requests VALUES (NEW.agent, NEW.amount)"),
    BY_PARENT,
)
apart(
    "a retired version's read",
    CREDITS + define("a", within(total("credits")), SPEND) + define("a", SPEND, version="2"),
)
apart(
    "a dropped operation's read",
    CREDITS + BY_PARENT + define("b", within(total("credits")), SPEND) + "SELECT gate_drop('b');",
)
apart(
    "two values, while another operation reads the whole table",
    CREDITS + BY_PARENT + define("b", within(total("credits")), SPEND),
)
apart(
    "two share locks on one row",
    AGENTS + CREDITS + define("a", lock("o", "agents", "o.id = 1", mode="share"), SPEND),
)
apart("updates of two locked rows", LOCKED)
apart("updates of two unlocked rows", AGENTS + define("a", effect(charge("p.id"))))
apart(
    "two responses on different rows",
    LOCKED,
    first=calls(ONE, call("a", 3)),
    second=calls(TWO, call("a", 4)),
)
apart(
    "two operations under different parents",
    AGENTS + CREDITS + "".join(define(name, AGENT, OWN_BUDGET, OWN_SPEND) for name in "ab"),
    second=call("b", 2),
)
apart(
    "an equality beside a range",
    CREDITS + define("a", within(total("credits WHERE amount > 0 AND p.id = agent")), SPEND),
)
apart(
    "an equality on a view",
    CREDITS + "CREATE VIEW v AS SELECT amount, agent AS who FROM credits WHERE amount > 0;",
    define("a", within(total("v WHERE who = p.id")), SPEND),
)
apart(
    "a join to a table that no contract writes",
    AGENTS + CREDITS,
    define("a", within(total("credits JOIN agents ON id = agent WHERE agent = p.id")), SPEND),
)
apart(
    "the budgets of two actors",
    "CREATE TABLE credits (agent text, amount numeric);",
    define(
        "a",
        within(total("credits WHERE agent = ctx.actor")),
        effect("INSERT INTO credits VALUES (ctx.actor, p.amount)"),
    ),
    first=ONE | {"context": {"actor": "ann"}},
    second=ONE | {"context": {"actor": "Ann"}},
)
apart(
    "two citext values",
    "CREATE EXTENSION citext; CREATE TABLE credits (agent citext, amount numeric);",
    define("a", within(total("credits WHERE agent = p.id::citext")), SPEND, key="string"),
    first=call("a", "ann"),
    second=call("a", "bob"),
)
apart("two values in one partition", PARTITIONED, ATTACH_LOW, BY_PARENT)
apart("upserts of two keys", TOTALS, define("a", BUDGET, UPSERT))
apart(
    "attached rows of two agents",
    CREDITS + BY_PARENT + ATTACH,
    first=ROW,
    second={"insert": "INSERT INTO credits VALUES (2, 80)"},
)
apart(
    "elements with no value in common",
    CREDITS + EACH_BUDGET,
    first=call("a", 0, ids=[1, 2]),
    second=call("a", 0, ids=[3, 4]),
)
