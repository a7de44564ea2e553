"""Times the refund of test/bench on a cluster, against the hand-written gate that is there."""

import os
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import tap
from nodes import HERE, Cluster

ROUNDS, CALLS = 5, 2000
PROPOSAL = (
    '\'{"envelope_version":"1.0","action":"refund","orderId":"ord-\' || :n || \'","refundEligible": true,'
    '"refundAmount": 19.99,"currency":"EUR","source_revision": 0,'
    '"evidence":[{"sourceId":"ticket-7","claimId":"duplicate_charge_confirmed"}]}\''
)
ARGUMENTS = f"{PROPOSAL}, '{{\"tenant\": \"t1\"}}', 'k' || :n"
CALL = {
    "gate_admit": f"SELECT action FROM gate_admit('refund', {ARGUMENTS})",
    "by hand, behind a wrapper": f"SELECT by_hand_wrapper({ARGUMENTS})",
    "by hand, given its tenant": f"SELECT refund_by_hand({ARGUMENTS}, 't1')",
}

# What makes the benchmark's SQL fit tables that are sharded by tenant.
SHARDING = [
    ('"C" PRIMARY KEY, tenant text NOT NULL,', '"C", tenant text, PRIMARY KEY (tenant, id),'),
    ("GENERATED ALWAYS AS IDENTITY PRIMARY KEY,", "GENERATED ALWAYS AS IDENTITY,"),
    ("order_id text NOT NULL,", "tenant text, PRIMARY KEY (tenant, id), order_id text NOT NULL,"),
    ('tenant text COLLATE "C",', "tenant text, PRIMARY KEY (tenant, id),"),
    ("k text) RETURNS", "k text, t text) RETURNS"),
    ("    t text := ctx->>'tenant';\n", ""),
    (
        "(order_id, amount, currency) VALUES (p->>",
        "(tenant, order_id, amount, currency) VALUES (t, p->>",
    ),
    ("WHERE id = p->>'orderId';", "WHERE tenant = t AND id = p->>'orderId';"),
    (
        "(order_id, amount, currency) VALUES (o.id",
        "(tenant, order_id, amount, currency) VALUES (o.tenant, o.id",
    ),
    ("WHERE id = o.id", "WHERE tenant = o.tenant AND id = o.id"),
]


def sharded(name):
    text = (HERE.parent / "bench" / name).read_text()
    for old, new in SHARDING:
        text = text.replace(old, new)
    return text


def server_seconds(c):
    """The processor time of every backend that has ended, on any node."""
    time.sleep(0.2)
    stats = (Path(f"/proc/{node.process.pid}/stat").read_text().split() for node in c.nodes)
    return sum(int(stat[15]) + int(stat[16]) for stat in stats) / os.sysconf("SC_CLK_TCK")


def microseconds(c, node, call, first):
    """The mean elapsed and processor time of one client's calls, each on an order of its own."""
    before = server_seconds(c)
    with tempfile.NamedTemporaryFile("w") as script:
        script.write(f"\\set n :n + 1\n{call}\n")
        script.flush()
        report = subprocess.check_output(
            [
                "pgbench",
                "-n",
                "-M",
                "prepared",
                "-t",
                str(CALLS),
                "-D",
                f"n={first}",
                "-f",
                script.name,
                c.nodes[node].conninfo("owner"),
            ],
            text=True,
        )
    elapsed = 1 / float(re.findall(r"tps = ([0-9.]+)", report)[0])
    return 1e6 * elapsed, 1e6 * (server_seconds(c) - before) / CALLS


def run():
    with Cluster("text", {"autovacuum": "off"}) as c:
        c.sql("DROP TABLE refunds, orders")
        c.sql(sharded("refund.sql"))
        for table in "orders", "refunds", "hand_receipts":
            c.sql("SELECT create_distributed_table($1, 'tenant')", table)
        c.sql("SELECT gate_distribute('orders')", user="postgres")
        c.sql(sharded("refund-contract.sql"))
        c.sql(
            "SELECT create_distributed_function('refund_by_hand(text, jsonb, text, text)', 't',"
            " 'orders', force_delegation => true);"
            "CREATE FUNCTION by_hand_wrapper(raw text, ctx jsonb, k text) RETURNS text LANGUAGE plpgsql AS $$"
            " DECLARE t text := ctx ->> 'tenant'; verdict text;"
            " BEGIN SELECT v INTO verdict FROM refund_by_hand(raw, ctx, k, t) AS v; RETURN verdict; END $$"
        )
        c.sql("VACUUM ANALYZE orders")
        places = {"through the coordinator": 0, "straight to the worker": c.shard_of("t1")[1]}
        times, first = {}, 0
        for _ in range(ROUNDS):
            for place, node in places.items():
                for name, call in CALL.items():
                    times.setdefault((place, name), []).append(microseconds(c, node, call, first))
                    first += CALLS
        for (place, name), values in times.items():
            elapsed, used = zip(*values, strict=True)
            tap.note(
                f"{place}, {name}: {statistics.median(elapsed):.0f} us"
                f" ({min(elapsed):.0f} to {max(elapsed):.0f}), {statistics.median(used):.0f} us of CPU"
            )
        paid = c.value("SELECT count(*) FROM refunds")
        tap.check("every timed call commits", [] if paid == str(first) else [f"{paid} of {first}"])
