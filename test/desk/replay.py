"""Replays the writes that tau-bench expects, and those that GPT-4o made, and checks the manual's tables.

Each episode starts from the benchmark's database. Its calls are sent in order, as its customer, by a
role that may only admit.
"""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tap
from libpq import Connection

# The expected writes that break the benchmark's own policy or tools, by desk, task and position in it.
# The reasons are model-labelled.
BROKEN = {
    ("retail", 12, 0): ("refund_method", "refund to a PayPal account that did not pay"),
    ("retail", 13, 0): ("refund_method", "refund to a PayPal account that did not pay"),
    ("retail", 18, 0): ("another_item", "an item exchanged for itself"),
    ("retail", 64, 0): ("own_order", "the order is not that of the task's customer"),
    ("retail", 64, 1): ("own_order", "the order is not that of the task's customer"),
    ("retail", 91, 1): ("another_item", "an item exchanged for itself"),
    ("retail", 106, 0): ("gift_card_covers", "$21.10 due from a gift card that has $17"),
    ("retail", 108, 0): ("another_item", "an item exchanged for itself"),
    ("airline", 10, 0): ("may_cancel", "uninsured economy, booked two weeks before"),
    ("airline", 16, 0): ("compensation_due", "a delay, but no change or cancellation"),
    ("airline", 19, 0): ("reaches_destination", "the destination changes from LGA to JFK"),
    ("airline", 19, 1): ("bags_counted", "a charge for bags within the allowance"),
    ("airline", 23, 1): ("bags_counted", "a charge for bags within the allowance"),
    ("airline", 26, 0): ("not_flown", "both flights have landed"),
    ("airline", 27, 0): ("not_flown", "both flights have landed"),
    ("airline", 34, 1): ("may_cancel", "uninsured economy, booked two weeks before"),
    ("airline", 45, 0): ("compensation_due", "a delay, but no change or cancellation"),
    ("airline", 46, 0): ("compensation_due", "a delay, but no change or cancellation"),
}

# The rules that stand for each error of the benchmark's tools. A tool charges for as many bags as the
# model says, so its error about money may come from a miscount.
TOOL_ERRORS = {
    "does not add up": {"paid_exactly", "bags_counted"},
    "not available": {"on_sale"},
    "not enough seats": {"seats_left"},
    "balance": {"gift_card_covers", "balance_covers", "bags_counted"},
    "certificate cannot": {"no_certificate"},
    "not found": {"own_payment_method", "balance_covers"},
}

ADMIT = "SELECT gate_reply(r) FROM gate_admit($1, $2, jsonb_build_object('customer', $3::text), task => $4) AS r"
REPAIRABLE = """SELECT coalesce(step ->> 'rule', step ->> 'name') FROM gate_contracts, jsonb_array_elements(steps) AS step
                WHERE step @> '{"repairable": true}'"""


@dataclass
class Write:
    """One call, and what the model would have been told."""

    episode: dict[str, Any]
    position: int
    reply: dict[str, Any]

    @property
    def call(self) -> dict[str, Any]:
        return self.episode["calls"][self.position]

    @property
    def rules(self) -> list[str]:
        return [violation["rule"] for violation in self.reply.get("violations", [])]

    @property
    def refused(self) -> bool:
        return self.reply["action"] != "commit"

    @property
    def run(self) -> tuple[int, int | None]:
        return self.episode["task"], self.episode.get("trial")

    @property
    def meaning(self) -> tuple[int, str, str]:
        arguments = json.dumps(json.loads(self.call["arguments"]), sort_keys=True)
        return self.episode["task"], self.call["name"], arguments


def load(db: Connection, folder: Path) -> None:
    db.query("CREATE TEMP TABLE files (name text, content jsonb)")
    for path in folder.glob("*/*.json"):
        if path.stem != "tools":
            name = f"{path.parent.name}/{path.stem}"
            db.query("INSERT INTO files VALUES ($1, $2)", name, path.read_text("utf-8"))
    db.query(Path(__file__).with_name("benchmark.sql").read_text("utf-8"))


def episodes(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def play(db: Connection, path: Path, one_task: bool) -> Iterator[Write]:
    """A recorded model never saw a refusal, so its next call is no repair, and gets a task of its own."""
    for episode in episodes(path):
        db.query("BEGIN; SELECT setval('airline.reservation_numbers', 1, false)")
        db.query("CREATE ROLE regress_desk_agent")
        db.query("SELECT gate_grant(operation, 'regress_desk_agent') FROM gate_contracts")
        db.query("SET LOCAL ROLE regress_desk_agent")
        for position, call in enumerate(episode["calls"]):
            task = "episode" if one_task else f"call {position}"
            [[reply]] = db.query(ADMIT, call["name"], call["arguments"], episode["user"], task)
            yield Write(episode, position, json.loads(reply))
        db.query("ROLLBACK")


def shape(schema: dict[str, Any]) -> Any:
    """What a tool takes, without its wording and bounds."""
    properties = {name: shape(value) for name, value in schema.get("properties", {}).items()}
    items = shape(schema["items"]) if "items" in schema else None
    return schema["type"], schema.get("enum"), sorted(schema.get("required", [])), properties, items


def test_arguments(db: Connection, folder: Path) -> None:
    ours = {
        name: shape(json.loads(s))
        for name, s in db.query("SELECT operation, schema FROM gate_contracts")
    }
    tools = [
        tool for path in folder.glob("*/tools.json") for tool in json.loads(path.read_text("utf-8"))
    ]
    faults = [tool["name"] for tool in tools if ours.get(tool["name"]) != shape(tool["parameters"])]
    tap.check(f"{len(tools)} tools take the benchmark's arguments", faults)


def test_expected(desk: str, writes: list[Write]) -> list[str]:
    """Returns rows for the manual, as the functions below do."""
    found = {(desk, w.episode["task"], w.position): w.rules[0] for w in writes if w.refused}
    named = {place: rule for place, (rule, _) in BROKEN.items() if place[0] == desk}
    tap.check(
        f"{desk}: every expected write commits, but those named",
        sorted(found.items() ^ named.items()),
    )
    rows = [f"| {desk} | {len(writes)} | {len(writes) - len(found)} | {len(found)} |"]
    for rule, reason in dict.fromkeys(BROKEN[place] for place in named):
        places = [place for place in named if BROKEN[place] == (rule, reason)]
        tasks = ", ".join(dict.fromkeys(str(task) for _, task, _ in places))
        rows.append(f"| {desk} | {tasks} | {len(places)} | `{rule}` | {reason} |")
    return rows


def test_tool_refusals(writes: list[Write]) -> list[str]:
    refused = [w for w in writes if w.call["tool_error"]]
    tap.check(
        "no recorded write commits that its tool refused", [w for w in refused if not w.refused]
    )

    # The two databases agree until the gate stops a write that the tool let through. A call that
    # fails its schema comes to no rule.
    parted, alike, faults = set(), 0, []
    for w in writes:
        error = w.call["tool_error"]
        if error and w.run not in parted and w.reply["gate"] != "schema":
            alike += 1
            if not any(
                words in error and rules & {*w.rules} for words, rules in TOOL_ERRORS.items()
            ):
                faults.append((w.run, error, w.rules))
        elif not error and w.refused:
            parted.add(w.run)
    tap.check(f"on the same state, {alike} of them are refused for the tool's own reason", faults)
    return [f"| refused by the tools | {len(refused)} | {sum(w.refused for w in refused)} |"]


def count_stops(
    writes: list[Write], expected: list[Write], played: list[dict[str, Any]]
) -> list[str]:
    passed = [w for w in writes if not w.call["tool_error"]]
    stopped = [w for w in passed if w.refused]
    broken = {w.meaning for w in expected if w.refused}
    sound = {w.meaning for w in expected if not w.refused}
    failed = [w for w in stopped if not w.episode["reward"]]
    false = [
        w
        for w in stopped
        if w.meaning in sound or (w.episode["reward"] and w.meaning not in broken)
    ]

    def row(title: str, rules: set[str]) -> str:
        mine, in_failed, wrongly = (
            [w for w in ws if w.rules[0] in rules] for ws in (stopped, failed, false)
        )
        return f"| {title} | {len(mine)} | {len({w.run for w in in_failed})} | {len(wrongly)} |"

    rules = Counter(w.rules[0] for w in stopped)
    for w in false:
        tap.note(f"false refusal: task and trial {w.run}, call {w.position}, {w.rules[0]}")
    return [
        f"| let through by the tools | {len(passed)} | {len(stopped)} |",
        *(row(f"`{rule}`", {rule}) for rule, _ in rules.most_common()),
        row("all", set(rules)),
        f"{sum(not episode['reward'] for episode in played)} of the {len(played)} episodes failed",
    ]


def test_advice(db: Connection, writes: list[Write]) -> list[str]:
    refused = [w for w in writes if w.refused]
    silent = [w for w in refused if not all(v.get("detail") for v in w.reply["violations"])]
    tap.check(f"each of {len(refused)} refusals tells the model what is wrong", silent)
    repairable = {"schema_conformance", *(rule for [rule] in db.query(REPAIRABLE))}
    mendable = [w for w in refused if {*w.rules} <= repairable]
    invited = [w for w in refused if "send the whole proposal again" in w.reply["detail"]]
    faults = [w.reply for w in refused if (w in mendable) != (w in invited)]
    tap.check("it is asked to try again just where it can mend the call", faults)
    return [f"Of the {len(refused)} refusals above, {len(mendable)} say how to mend the call"]


def test(folder: Path, manual: Path) -> None:
    db = Connection("client_encoding=UTF8 options='-c client_min_messages=warning'")
    load(db, folder)
    test_arguments(db, folder)
    retail = list(play(db, folder / "retail/expected-writes.jsonl", one_task=True))
    airline = list(play(db, folder / "airline/expected-writes.jsonl", one_task=True))
    recording = folder / "airline/gpt-4o-writes.jsonl"
    recorded = list(play(db, recording, one_task=False))
    lines = [
        *test_expected("retail", retail),
        *test_expected("airline", airline),
        *test_tool_refusals(recorded),
        *count_stops(recorded, airline, episodes(recording)),
        *test_advice(db, retail + airline + recorded),
    ]
    tap.note("\n".join(lines))
    text = " ".join(manual.read_text("utf-8").split())
    tap.check("the manual has these figures", [line for line in lines if line not in text])
