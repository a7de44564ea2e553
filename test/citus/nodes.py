"""A Citus cluster of a test's own: a coordinator and workers, each on a socket in its own folder."""

import contextlib
import json
import os
import subprocess
import time
from pathlib import Path

from libpq import Error
from server import Server

HERE = Path(__file__).resolve().parent
SETTINGS = {
    "shared_preload_libraries": "citus",
    "wal_level": "logical",
    "max_prepared_transactions": 100,
    "max_connections": 200,
    "max_worker_processes": 20,
    "citus.enable_statistics_collection": "off",
    "citus.node_conninfo": "sslmode=disable",
    "citus.shard_count": 8,
    "citus.defer_shard_delete_interval": 500,
    "citus.recover_2pc_interval": 500,
}


def is_available():
    """Links a Citus that was installed under $GATECHECK_CITUS into the tests' private server."""
    root = Path(os.environ["GATECHECK_CLUSTER"]) / "root"
    if os.environ.get("GATECHECK_CITUS"):
        folder = Path(os.environ["GATECHECK_CITUS"]).resolve(strict=True)
        subprocess.run(["cp", "-Rsf", f"{folder}/.", root], check=True)
    shared = subprocess.check_output(["pg_config", "--sharedir"], text=True).strip()
    return Path(f"{root}{shared}/extension/citus.control").exists()


class Cluster(contextlib.ExitStack):
    """Has the tables of shop.sql, whose tenants are of the given type, not yet distributed."""

    def __init__(self, tenant_type, settings=None):
        super().__init__()
        self.type, self.settings, self.nodes, self.sessions = tenant_type, settings or {}, [], {}

    def __enter__(self):
        with contextlib.ExitStack() as on_failure:
            on_failure.push(self)
            self.start_node()
            self.sql("SELECT citus_set_coordinator_host($1, 5432)", self.host(0), user="postgres")
            self.add_worker()
            self.add_worker()
            for statement in (
                "CREATE EXTENSION gatecheck",
                *(f"CREATE ROLE {role} LOGIN" for role in ("owner", "agent", "reviewer", "pinned")),
                "GRANT CREATE ON SCHEMA public TO owner",
                "GRANT EXECUTE ON FUNCTION gate_define TO owner",
            ):
                self.sql(statement, user="postgres")
            self.sql((HERE / "shop.sql").read_text().replace(":TYPE", self.type))
            on_failure.pop_all()
        return self

    def start_node(self):
        server = Server(SETTINGS | self.settings, keep="GATECHECK_KEEP" in os.environ)
        server.settings["citus.local_hostname"] = server.folder
        self.nodes.append(self.enter_context(server))
        node = len(self.nodes) - 1
        self.sql("CREATE EXTENSION citus", user="postgres", node=node)
        # No role may have the same OID on two nodes.
        for _ in range(node * 7):
            self.sql("SELECT lo_create(0)", user="postgres", node=node)
        return node

    def add_worker(self):
        node = self.start_node()
        self.sql("SELECT citus_add_node($1, 5432)", self.host(node), user="postgres")
        self.sql("SELECT replicate_reference_tables('block_writes')", user="postgres")
        return node

    def host(self, node):
        return str(self.nodes[node].folder)

    def sql(self, statement, *parameters, user="owner", node=0):
        if (user, node) not in self.sessions:
            self.sessions[user, node] = self.nodes[node].connect(user)
        return self.sessions[user, node].query(statement, *parameters)

    def forget_sessions(self):
        while self.sessions:
            self.sessions.popitem()[1].close()

    def value(self, *arguments, **options):
        """The result as one string; or the error's SQLSTATE, message and hint."""
        try:
            return "\n".join("|".join(row) for row in self.sql(*arguments, **options))
        except Error as error:
            return f"{error} {error.hint}"

    def distribute_tables(self):
        for table in "orders", "refunds", "notes":
            self.sql("SELECT create_distributed_table($1, 'tenant')", table)
        self.sql("SELECT create_reference_table('limits')")

    def distribute(self):
        self.distribute_tables()
        self.sql("SELECT gate_distribute('orders')", user="postgres")

    def share_owner(self):
        """Lets shards move by logical replication."""
        self.sql(
            "SELECT gate_set_owner(operation, 'postgres') FROM gate_contracts", user="postgres"
        )
        for table in "orders", "refunds", "notes":
            self.sql(f"ALTER TABLE {table} OWNER TO postgres", user="postgres")
        self.sql("GRANT ALL ON orders, refunds, notes TO owner", user="postgres")
        self.sql("GRANT ALL ON SEQUENCE refunds_id_seq TO owner", user="postgres")
        self.sql("SELECT gate_set_owner(operation, 'owner') FROM gate_contracts", user="postgres")

    def tenant(self, number):
        spellings = {"text": "Tenant {}", "bigint": "{}", "uuid": "abcdef00-0000-0000-0000-{:012}"}
        return spellings[self.type].format(number)

    def context(self, tenant, actor="bot"):
        return json.dumps({"tenant": tenant, "actor": actor})

    def shard_of(self, tenant):
        """The id of the tenant's shard of orders, and the number of its node."""
        [[shard, host]] = self.sql(
            "SELECT shardid, nodename FROM pg_dist_shard_placement WHERE shardid ="
            f" get_shard_id_for_distribution_column('orders', $1::{self.type})",
            tenant,
            user="postgres",
        )
        return shard, [self.host(node) for node in range(len(self.nodes))].index(host)

    def move(self, tenant, to, mode="block_writes"):
        shard, at = self.shard_of(tenant)
        # Citus passes over a shard that anything has open, and then refuses to move it back.
        for _ in range(100):
            self.sql("CALL citus_cleanup_orphaned_resources()", user="postgres")
            if not self.sql("SELECT 1 FROM pg_dist_cleanup", user="postgres"):
                break
            time.sleep(0.1)
        self.sql(
            "SELECT citus_move_shard_placement($1, $2, 5432, $3, 5432, $4)",
            *(shard, self.host(at), self.host(to), mode),
            user="postgres",
        )
