"""Takes each example client through the same scenarios, and prints TAP.

    scenarios.py PYTHON NODE    the interpreter for each client; empty if it cannot run here

A client is a process of its own, which talks to the scripted server through its provider's SDK.
What happened is read from the requests that the server got, and from the database.
"""

import json
import os
import subprocess
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor

from scripted import AnthropicApi, OpenAiApi, ScriptedServer

PSQL = ["psql", "-XqAt", "-v", "ON_ERROR_STOP=1"]
AGENT = "regress_agent"


def sql(statements):
    return subprocess.check_output(PSQL, input=statements, text=True).strip()


def equal(actual, expected):
    assert actual == expected, f"got {actual!r}, expected {expected!r}"


def refund(**changes):
    good = {"order_id": "ord-1", "amount": 20, "reason": "late", "revision": 1}
    return json.dumps(good | changes)


def history():
    verdicts = """
        SELECT concat_ws(' ', gate, coalesce(code, action)) FROM gate_receipts
        WHERE id IN (SELECT id FROM gate_history WHERE task = 'ticket-7') ORDER BY decided_at"""
    return sql(verdicts).splitlines()


def refunds():
    return sql("SELECT amount FROM refunds ORDER BY id").splitlines()


class Client:
    def __init__(self, command, api, definer):
        self.command, self.definer = command, definer
        self.api = api
        self.server = ScriptedServer(api)
        self.log = ""

    def run(self, command, *arguments, options=""):
        """The process gets none of the user's keys, proxies or addresses."""
        env = {name: value for name, value in os.environ.items() if name.startswith("PG")}
        env |= self.api.settings(self.server.url) | {"MODEL": "scripted", "PGOPTIONS": options}
        done = subprocess.run(
            [*command, *arguments], env=env, capture_output=True, text=True, timeout=120
        )
        self.log = done.stderr
        assert done.returncode == 0, done.stderr
        return done.stdout

    def install(self):
        sql("\\i test/fixtures/fresh.sql\n\\i examples/shop.sql")
        self.run(self.definer, "define")
        sql(f"SELECT gate_grant('refund', '{AGENT}'); GRANT SELECT ON orders TO {AGENT}")

    def replies(self, *script, options=""):
        """Handles the ticket as a role that can write no table, and returns what it prints."""
        self.server.script, self.server.requests = list(script), []
        arguments = ("t1", "ticket-7", "ord-1", "My parcel was late.")
        printed = self.run(self.command, *arguments, options=f"-c role={AGENT} {options}")
        equal(len(self.server.requests), len(script))
        return json.loads(printed)

    def handle(self, *script, options=""):
        """The same for a client that prints only the last turn's one reply."""
        [reply] = self.replies(*script, options=options)
        return reply

    def told(self, request):
        """All that the application said to the model in one request."""
        messages = self.server.requests[request]["messages"]
        return "\n".join(each["content"] for each in messages if each["role"] != "assistant")


def the_tool_that_is_sent_is_the_contract(client, call):
    equal(client.handle(call(refund()))["result"], {"refund_id": 1})
    tool = sql(f"SELECT gate_tool('refund', '{client.api.provider}')")
    equal(json.dumps(client.server.requests[0]["tools"]), json.dumps([json.loads(tool)]))
    equal(refunds(), ["20.00"])


def a_ticket_that_comes_again_has_no_second_effect(client, call):
    first = client.handle(call(refund()))
    again = client.handle(call(refund()))
    equal((again["result"], again["replayed"]), (first["result"], True))
    reworded = client.handle(call(refund(amount=30, revision=2)))
    equal((reworded["code"], reworded["earlier"]["result"]), ("already_done", first["result"]))
    equal(refunds(), ["20.00"])


def the_problem_is_fed_back_and_repaired(client, call):
    doubled = refund().replace("{", '{"amount": 90, ')
    client.handle(call(refund(amount=19.999)), call(doubled), call(refund(amount=19.99)))
    equal(history(), ["schema multipleOf", "parser duplicate_key", "commit"])
    assert "multipleOf" not in client.told(0) and "multipleOf" in client.told(1)
    assert "duplicate_key" in client.told(2)
    equal(refunds(), ["19.99"])


def the_client_gives_up_after_three_turns(client, call):
    client.handle(*(call(refund(reason=reason)) for reason in "abc"))
    equal(history(), ["schema enum"] * 3)
    equal(refunds(), [])


def a_stale_order_is_reloaded(client, call):
    def while_the_order_changes():
        sql("UPDATE orders SET revision = 2 WHERE id = 'ord-1'")
        return call(refund())

    client.handle(while_the_order_changes, call(refund(revision=2)))
    equal(history(), ["state stale_snapshot", "commit"])
    assert '"revision":2' not in client.told(0) and '"revision":2' in client.told(1)
    equal(refunds(), ["20.00"])


def a_serialization_failure_is_retried_without_asking_again(client, call):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    serializable = "-c default_transaction_isolation=serializable"
    with ThreadPoolExecutor() as pool, subprocess.Popen(PSQL, **pipes) as rival:
        print("BEGIN; UPDATE orders SET total = 90; SELECT 'held';", file=rival.stdin, flush=True)
        equal(rival.stdout.readline(), "held\n")
        handling = pool.submit(client.handle, call(refund()), options=serializable)
        rival.communicate("\\i test/recipes/await_waiter.sql\nCOMMIT;")
        handling.result()
    equal(client.log.count("retrying after SQLSTATE 40001"), 1)
    equal(history(), ["commit"])
    equal(refunds(), ["20.00"])


def a_zero_byte_is_a_rejection(client, call):
    # Dropping the raw byte would give a proposal that commits.
    raw = call(refund(reason="laZEROte")).replace("ZERO", "\0")
    escaped = call(refund(order_id="ord-1\0"))
    in_arguments = call(refund(reason="laZEROte").replace("ZERO", "\0"))
    equal(client.handle(raw, escaped, in_arguments)["action"], "reject")
    equal(history()[:2], ["response provider_error", "parser invalid_unicode"])
    equal(len(history()), 3)
    equal(refunds(), [])


def a_truncated_answer_is_asked_for_again(client, call):
    client.handle(call(refund(amount=2), truncated=True), call(refund(amount=25)))
    equal(history(), ["response truncated", "commit"])
    equal(refunds(), ["25.00"])


def a_refusal_is_final(client, call):
    equal(client.handle(client.api.refusal())["code"], "refused")


def an_amount_past_the_balance_is_not_bargained_down(client, call):
    equal(client.handle(call(refund(amount=100.01)))["retry"], "inspect")
    equal(refunds(), [])


def another_order_than_the_tickets_is_forbidden(client, call):
    equal(client.handle(call(refund(order_id="ord-2")))["code"], "order_of_ticket")
    equal(refunds(), [])


SCENARIOS = [
    the_tool_that_is_sent_is_the_contract,
    a_ticket_that_comes_again_has_no_second_effect,
    the_problem_is_fed_back_and_repaired,
    the_client_gives_up_after_three_turns,
    a_stale_order_is_reloaded,
    a_serialization_failure_is_retried_without_asking_again,
    a_zero_byte_is_a_rejection,
    a_truncated_answer_is_asked_for_again,
    a_refusal_is_final,
    an_amount_past_the_balance_is_not_bargained_down,
    another_order_than_the_tickets_is_forbidden,
]


def a_framework_mends_a_typo_and_pays_once(client, call):
    done = client.api.completion("stop", content="It is refunded.")
    script = [refund(order_id="ord1"), refund(), refund(), refund(amount=30, revision=2)]
    replies = client.replies(*map(call, script), done)
    equal(history(), ["reference not_found", "commit", "idempotency already_done"])
    equal([reply.get("replayed") for reply in replies], [None, None, True, None])
    assert "not_found" in client.told(1) and "done already" in client.told(4)
    equal(
        client.replies(call(refund(reason="damaged", revision=2)), done)[0]["code"], "already_done"
    )
    equal(refunds(), ["20.00"])


def results(name, command, api, scenarios, definer=None):
    if not command[0] and os.environ.get("GATECHECK_ALL_CLIENTS"):
        yield f"not ok - {name}: its dependencies could not be installed"
    elif not command[0]:
        yield f"ok - {name} # SKIP its dependencies could not be installed"
    else:
        client = Client(command, api, definer or command)
        for scenario in scenarios:
            title = f"{name}: {scenario.__name__.replace('_', ' ')}"
            try:
                client.install()
                scenario(client, api.call)
                yield f"ok - {title}"
            except Exception:
                yield f"not ok - {title}\n{traceback.format_exc()}".replace("\n", "\n# ")


def main(python, node):
    tsx = [node, "--import", "./examples/typescript/node_modules/tsx/dist/loader.mjs"]
    agent, tools = ([*tsx, f"examples/typescript/refund-{name}.ts"] for name in ("agent", "tools"))
    clients = [
        ("Python", [python, "examples/python/refund_agent.py"], AnthropicApi(), SCENARIOS),
        ("TypeScript", agent, OpenAiApi(), SCENARIOS),
        ("Tool callback", tools, OpenAiApi(), [a_framework_mends_a_typo_and_pays_once], agent),
    ]
    print("# The model's responses are scripted.")
    count = 0
    sql(f"CREATE ROLE {AGENT}")
    try:
        for client in clients:
            for line in results(*client):
                print(line, flush=True)
                count += 1
    finally:
        sql(f"\\i test/fixtures/fresh.sql\nDROP ROLE {AGENT}")
    print(f"1..{count}")


if __name__ == "__main__":
    main(*sys.argv[1:])
