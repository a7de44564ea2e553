"""What the clients ask for. The seed decides every request; the scheduler decides who wins.

A request is a generator function that talks through a Client. Orders, invoices and budgets hold 100
each and are never topped up, so an overdraft stays visible. Two of each kind are hot at a time, and
the window moves on at about the pace at which they run dry.
"""

import json
import random
from collections import deque
from dataclasses import dataclass, replace
from functools import partial

from libpq import Error

BOOKS = {
    "refund": "refunds",
    "split": "refunds",
    "payout": "payouts",
    "rebate": "rebates",
    "goodwill": "rebates",
    "credit": "credits",
    "transfer": "transfers",
}
WEIGHTS = {"refund": 4, "split": 1, "rebate": 3, "goodwill": 2, "credit": 4, "transfer": 4}
ACCOUNTS = 6
REQUESTS_PER_ORDER = 24
REQUESTS_PER_INVOICE = 56

VERDICT = "id, action, code, replayed, retry"
CONTEXT = """'{"tenant": "t1", "actor": "bot"}'"""
ADMIT = f"SELECT {VERDICT} FROM gate_admit($1, $2, {CONTEXT}, $3, $4)"
RESPONSE = f"""SELECT {VERDICT} FROM (SELECT (receipt).* FROM gate_admit_response(
    '{{refund,split,rebate,goodwill,credit,transfer}}', 'anthropic', $1, {CONTEXT}, $2, $3, $4)) AS calls"""
IN_TASK = f"SELECT {VERDICT} FROM gate_admit($1, $2, {CONTEXT}, task => $3)"
RESPONSE_IN_TASK = RESPONSE.replace("$2, $3, $4", "task => $2, atomic => $3")
INSERT = """INSERT INTO payouts (ref, target, amount)
    SELECT ref, target, amount FROM json_populate_recordset(NULL::payouts, $1)
    ON CONFLICT DO NOTHING RETURNING receipt, 'commit', NULL, false, NULL"""


@dataclass(frozen=True)
class Call:
    operation: str
    ref: str
    targets: tuple
    cents: int
    flaw: str | None = None

    def fields(self):
        fields = {"ref": self.ref, "amount": self.cents / 100}
        if self.operation == "split":
            fields["targets"] = self.targets
        else:
            fields["target"] = self.targets[-1]
        if self.operation == "transfer":
            fields["source"] = self.targets[0]
        if self.flaw == "schema":
            fields["amount"] = "all of it"
        elif self.flaw == "stale" and self.operation == "refund":
            fields["revision"] = 1
        return fields

    def text(self, respell):
        if self.flaw == "syntax":
            return json.dumps(self.fields())[:-1]
        return json.dumps(self.fields(), sort_keys=respell, indent=1 if respell else None)

    def claim(self):
        targets = sorted(self.targets) if self.operation == "split" else self.targets
        return f"{BOOKS[self.operation]} {' '.join(map(str, targets))} {self.cents / 100:.2f}"


def review(client, call, hold):
    how = client.random.choices(["approve", "deny", None], [6, 2, 1])[0]
    if how:
        statement = f"SELECT {VERDICT} FROM gate_{how}($1, 'ann')"
        yield from client.submit(how, [call], statement, hold, hold=hold)


def admit(call, client):
    """Proposes, repairs what may be repaired, and has a hold reviewed."""
    repair_of = None
    for _ in range(4):
        arguments = call.operation, call.text(client.random.random() < 0.2), call.ref, repair_of
        how = "repair" if repair_of else "admit"
        [(receipt, action, _, _, retry)] = yield from client.submit(how, [call], ADMIT, *arguments)
        if action == "hold_for_review":
            yield from review(client, call, receipt)
        if client.random.random() < 0.05:
            continue
        if retry in ("repair", "reload"):
            call = replace(call, flaw=None)
        elif retry == "inspect" and client.random.random() < 0.2:
            call = replace(call, cents=call.cents // 2 + 1)
        else:
            return
        repair_of = receipt


def response_of(calls):
    content = [
        {"type": "tool_use", "id": f"c{n}", "name": call.operation, "input": call.fields()}
        for n, call in enumerate(calls)
    ]
    return json.dumps(
        {"type": "message", "role": "assistant", "stop_reason": "tool_use", "content": content}
    )


def work_on(task, calls, client):
    """One run of an agent's job. Each run orders its calls anew, and may name other amounts."""
    rng = client.random
    calls = [
        replace(call, cents=call.cents + rng.randint(0, 1))
        for call in rng.sample(calls, len(calls))
    ]
    if rng.random() < 0.3:
        atomic = rng.random() < 0.3
        how = "atomic task" if atomic else "task response"
        # Three calls seldom all pass, and a short run must see some atomic response commit.
        calls = calls[: rng.randint(1, 3)] if atomic else calls
        yield from client.submit(
            how, calls, RESPONSE_IN_TASK, response_of(calls), task, str(atomic)
        )
        return
    for call in calls:
        for wording in dict.fromkeys([call, replace(call, flaw=None)]):
            arguments = call.operation, wording.text(rng.random() < 0.2), task
            [(receipt, action, *_)] = yield from client.submit(
                "task", [wording], IN_TASK, *arguments
            )
            if action == "hold_for_review":
                yield from review(client, wording, receipt)


def respond(key, calls, atomic, client):
    """Admits a whole response, and asks again once if a call was malformed."""
    how, repair_of = "atomic" if atomic else "response", None
    for _ in range(2):
        arguments = response_of(calls), key, repair_of, str(atomic)
        rows = yield from client.submit(how, calls, RESPONSE, *arguments)
        for call, (receipt, action, *_) in zip(calls, rows, strict=True):
            if action == "hold_for_review" and not atomic:
                yield from review(client, call, receipt)
        broken = [
            row[0] for call, row in zip(calls, rows, strict=True) if call.flaw and row[2] == "type"
        ]
        if not broken:
            return
        calls = [replace(call, flaw=None) if call.flaw == "schema" else call for call in calls]
        repair_of = "{" + ",".join(broken) + "}"


def insert(calls, client):
    """A plain INSERT into the attached table. A retry's rows are dropped if they are there."""
    try:
        rows = json.dumps([call.fields() for call in calls])
        if (yield from client.submit("insert", calls, INSERT, rows)):
            return
        verdict = "", "commit", "", "t", ""
    except Error as error:
        action = "reject" if error.sqlstate == "QG001" else "hold_for_review"
        verdict = "", action, json.loads(error.detail)["code"], "f", ""
        calls = calls[:1]
    client.soak.record("insert", calls, [verdict] * len(calls))


class Workload:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.count = 0
        self.duplicates = deque()

    def call(self, ref, operation=None, flaws=()):
        rng = self.random
        operation = operation or rng.choices(list(WEIGHTS), WEIGHTS.values())[0]
        if operation == "transfer":
            pool = range(ACCOUNTS)
        else:
            pace = (
                REQUESTS_PER_INVOICE
                if BOOKS[operation] in ("rebates", "credits")
                else REQUESTS_PER_ORDER
            )
            pool = range(self.count // pace, self.count // pace + 2)
        targets = tuple(rng.sample(pool, 2 if operation in ("split", "transfer") else 1))
        flaw = rng.choice(flaws) if flaws and rng.random() < 0.15 else None
        return Call(operation, ref, targets, rng.randint(1, 2900), flaw)

    def job(self, task):
        """A call's "ref" names its task, operation and target, so two effects of it are a fault."""
        operations = self.random.choices(["refund", "rebate", "goodwill", "credit"], k=3)
        calls = [self.call("", operation, ["schema"]) for operation in operations]
        return [replace(c, ref=f"{task}/{c.operation}/{c.targets[0]}") for c in calls]

    def next(self):
        """A duplicate is handed out next, so that it races with its original."""
        if self.duplicates:
            return self.duplicates.popleft()
        rng = self.random
        self.count += 1
        key, kind = f"r{self.count}", rng.random()
        if kind < 0.08:
            request = partial(work_on, key, self.job(key))
            self.duplicates.extend([request] * rng.randint(1, 2))
        elif kind < 0.8:
            call = self.call(key, flaws=["syntax", "schema", "stale"])
            request = partial(admit, call)
            if rng.random() < 0.03:
                self.duplicates.append(partial(admit, replace(call, cents=call.cents + 1)))
        elif kind < 0.92:
            first = self.call(key, "payout")
            second = replace(first, ref=f"{key}.2", cents=rng.randint(1, 2500))
            request = partial(insert, [first, second][: rng.randint(1, 2)])
        else:
            calls = [self.call(f"{key}.{n}", flaws=["schema"]) for n in range(rng.randint(1, 3))]
            request = partial(respond, key, calls, rng.random() < 0.4)
        if rng.random() < 0.12:
            self.duplicates.append(request)
        return request
