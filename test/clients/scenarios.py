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
    verdicts = "SELECT concat_ws(' ', gate, coalesce(code, action)) FROM gate_receipts"
    return sql(f"{verdicts} WHERE key = 'ticket-7' ORDER BY decided_at").splitlines()


def refunds():
    return sql("SELECT amount FROM refunds ORDER BY id").splitlines()


class Client:
    def __init__(self, command, api):
        self.command = command
        self.api = api
        self.server = ScriptedServer(api)
        self.log = ""

    def run(self, *arguments, options=""):
        """The process gets none of the user's keys, proxies or addresses."""
        env = {name: value for name, value in os.environ.items() if name.startswith("PG")}
        env |= self.api.settings(self.server.url) | {"MODEL": "scripted", "PGOPTIONS": options}
        done = subprocess.run(
            [*self.command, *arguments], env=env, capture_output=True, text=True, timeout=120
        )
        self.log = done.stderr
        assert done.returncode == 0, done.stderr
        return done.stdout

    def install(self):
        sql("\\i test/fixtures/fresh.sql\n\\i examples/shop.sql")
        self.run("define")
        sql(f"SELECT gate_grant('refund', '{AGENT}'); GRANT SELECT ON orders TO {AGENT}")

    def handle(self, *script, options=""):
        """Handles the ticket as a role that can write no table, and returns the last receipt."""
        self.server.script, self.server.requests = list(script), []
        arguments = ("t1", "ticket-7", "ord-1", "My parcel was late.")
        [receipt] = json.loads(self.run(*arguments, options=f"-c role={AGENT} {options}"))
        equal(len(self.server.requests), len(script))
        return receipt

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
    equal((again["id"], again["replayed"]), (first["id"], True))
    equal(client.handle(call(refund(amount=30, revision=2)))["code"], "key_reused")
    equal(refunds(), ["20.00"])


def the_problem_is_fed_back_and_repaired(client, call):
    doubled = refund().replace("{", '{"amount": 90, ')
    client.handle(call(refund(amount=19.999)), call(doubled), call(refund(amount=19.99)))
    equal(history(), ["schema multipleOf", "parser duplicate_key", "commit"])
    assert "multipleOf" not in client.told(0) and "multipleOf" in client.told(1)
    assert "duplicate_key" in client.told(2)
    equal(refunds(), ["19.99"])


def repairs_stop_at_the_cap(client, call):
    last = client.handle(*(call(refund(reason=reason)) for reason in "abc"))
    equal(history(), ["schema enum"] * 3)
    fourth = f"""
        SELECT (receipt).code FROM gate_admit_response(
            '{{refund}}', '{client.api.provider}', $${call(refund())}$$,
            '{{"tenant": "t1", "order_id": "ord-1"}}', 'ticket-7', '{{{last["id"]}}}')"""
    equal(sql(fourth), "too_many_attempts")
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
    repairs_stop_at_the_cap,
    a_stale_order_is_reloaded,
    a_serialization_failure_is_retried_without_asking_again,
    a_zero_byte_is_a_rejection,
    a_truncated_answer_is_asked_for_again,
    a_refusal_is_final,
    an_amount_past_the_balance_is_not_bargained_down,
    another_order_than_the_tickets_is_forbidden,
]


def results(name, command, api):
    if not command[0] and os.environ.get("GATECHECK_ALL_CLIENTS"):
        yield f"not ok - {name}: its dependencies could not be installed"
    elif not command[0]:
        yield f"ok - {name} # SKIP its dependencies could not be installed"
    else:
        client = Client(command, api)
        for scenario in SCENARIOS:
            title = f"{name}: {scenario.__name__.replace('_', ' ')}"
            try:
                client.install()
                scenario(client, api.call)
                yield f"ok - {title}"
            except Exception:
                yield f"not ok - {title}\n{traceback.format_exc()}".replace("\n", "\n# ")


def main(python, node):
    tsx = "./examples/typescript/node_modules/tsx/dist/loader.mjs"
    clients = [
        ("Python", [python, "examples/python/refund_agent.py"], AnthropicApi()),
        ("TypeScript", [node, "--import", tsx, "examples/typescript/refund-agent.ts"], OpenAiApi()),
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
