"""Pairs in which the contracts or tables change while the first admission is under way.

The first began when the catalog gave it no reason to take the turn that the second needs.
"""

from notation import (
    AGENT,
    AGENTS,
    ASK,
    ATTACH_LOW,
    BUDGET,
    CREDITS,
    ONE,
    OTHER,
    OWN_BUDGET,
    OWN_SPEND,
    PARTITIONED,
    REQUESTS,
    SPEND,
    define,
    effect,
    pair,
    total,
    within,
)
from overlap import COMMIT_AND_GO_ON

BY_ROW = AGENT, OWN_BUDGET, OWN_SPEND
BY_VALUE = BUDGET, SPEND
BY_TABLE = within(total("credits")), SPEND
KINDS = {"row": BY_ROW, "value": BY_VALUE, "table": BY_TABLE}

for old, new in ("row", "value"), ("row", "table"), ("value", "row"), ("table", "value"):
    setup = AGENTS + CREDITS + define("a", *KINDS[old])
    for when, ending in ("", COMMIT_AND_GO_ON), (", in the admission's transaction", ""):
        pair(
            f"an operation by {new} is defined beside one by {old}{when}",
            setup,
            second=OTHER | {"before": define("b", *KINDS[new]) + ending},
            undo="SELECT gate_drop(operation) FROM gate_contracts WHERE operation = 'b'",
        )
    pair(
        f"a version by {new} replaces one by {old}",
        setup,
        second=ONE | {"before": define("a", *KINDS[new], version="2") + COMMIT_AND_GO_ON},
        undo="SELECT gate_drop('a');" + define("a", *KINDS[old]),
    )

# Each reads what the other writes. Once "a" is gone, nothing reads credits or writes requests.
CROSSED = define("a", BUDGET, ASK) + define(
    "b", within(total("requests WHERE agent = p.id")), SPEND
)
for how, statement in (
    ("retired", "gate_set_state('a', '1', 'retired')"),
    ("dropped", "gate_drop('a', '1')"),
):
    pair(
        f"an operation is {how} while its admission is open",
        CREDITS + REQUESTS + CROSSED + define("a", ASK, version="0", state="retired"),
        second=OTHER | {"before": f"SELECT {statement}; {COMMIT_AND_GO_ON}"},
        undo=CROSSED + "SELECT gate_set_state('a', '1', 'enforce')",
    )

pair(
    "a partition is attached while an admission that read its parent is open",
    PARTITIONED + REQUESTS + define("a", BUDGET, ASK),
    define(
        "b",
        within(total("requests WHERE agent = p.id")),
        effect("INSERT INTO low VALUES (p.amount, p.id)"),
    ),
    second=OTHER | {"before": ATTACH_LOW + COMMIT_AND_GO_ON},
    undo="""DO $$BEGIN ALTER TABLE credits DETACH PARTITION low;
            EXCEPTION WHEN undefined_table THEN NULL; END$$""",
)
