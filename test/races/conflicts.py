"""Pairs that go wrong unless they take turns. Most spend 80 twice from a budget of 100."""

from notation import (
    AGENT,
    AGENTS,
    ASK,
    ATTACH,
    ATTACH_LOW,
    BUDGET,
    BY_PARENT,
    COPY,
    CREDITS,
    EACH_BUDGET,
    OF_AGENT,
    OTHER,
    OWN_BUDGET,
    OWN_SPEND,
    PARTITIONED,
    REQUESTS,
    ROW,
    SPEND,
    SPENT,
    TARGET,
    TOTALS,
    TWO,
    UPSERT,
    call,
    calls,
    define,
    effect,
    function,
    lock,
    pair,
    rule,
    step,
    total,
    trigger,
    within,
)

# Functions

for how, definition in {
    "an SQL function": f"CREATE FUNCTION {SPENT} STABLE RETURN ({OF_AGENT});",
    "PL/pgSQL": function(SPENT, f"RETURN ({OF_AGENT})", "STABLE"),
    "dynamic SQL": function(SPENT, f"EXECUTE '{OF_AGENT}' INTO i USING i; RETURN i", "STABLE"),
    "a function that catches every error": function(
        SPENT, f"RETURN ({OF_AGENT}); EXCEPTION WHEN OTHERS THEN RETURN 0", "STABLE"
    ),
    "a function that runs as its owner": function(
        SPENT, f"RETURN ({OF_AGENT})", "STABLE SECURITY DEFINER"
    ),
}.items():
    pair(
        f"a read through {how}",
        CREDITS + definition,
        define("a", within("SELECT spent(p.id) AS s"), SPEND),
    )

SPEND_FUNCTION = "spend(i bigint, n bigint) RETURNS int"
INSERT = "INSERT INTO credits VALUES ($1, $2)"
for how, body in {
    "PL/pgSQL": INSERT,
    "dynamic SQL": f"EXECUTE '{INSERT}' USING i, n",
    "a block that catches every error": f"BEGIN {INSERT}; EXCEPTION WHEN OTHERS THEN NULL; END",
    "a write inside WITH": f"WITH w AS ({INSERT} RETURNING 1) SELECT count(*) INTO n FROM w",
}.items():
    pair(
        f"a write through {how}",
        CREDITS + function(SPEND_FUNCTION, f"{body}; RETURN 1"),
        define("a", BUDGET, effect("SELECT spend(p.id, p.amount)")),
    )

pair(
    "an effect's function checks the budget itself",
    CREDITS,
    function(
        SPEND_FUNCTION, f"IF ({OF_AGENT}) + n > 100 THEN RETURN 0; END IF; {INSERT}; RETURN 1"
    ),
    define("a", effect("SELECT spend(p.id, p.amount)")),
)
pair(
    "a function that reads one table or another",
    CREDITS + REQUESTS,
    function(
        SPENT,
        f"IF i = 1 THEN RETURN ({total('credits')}); END IF; RETURN ({total('requests')})",
        "STABLE",
    ),
    define("a", within("SELECT spent(p.id) AS s"), ASK),
    define("b", within("SELECT spent(p.id) AS s"), SPEND),
    second=call("b", 2),
)
pair(
    "a function in owner",
    AGENTS + CREDITS + function(SPENT, f"RETURN ({total('credits')})", "STABLE"),
    define("a", step("lock", "o", "agents", "o.id = p.id", owner="spent(o.id) = 0"), OWN_SPEND),
    second=TWO,
)
pair(
    "a function that hands over its rows",
    CREDITS,
    function("all_credits() RETURNS SETOF credits", "RETURN QUERY TABLE credits", "STABLE"),
    define("a", within(total("all_credits() WHERE agent = p.id")), SPEND),
)
pair(
    "a query that the server runs from text",
    CREDITS,
    define(
        "a",
        step("read", "r", "SELECT table_to_xml('credits', true, true, '')::text AS x"),
        rule("r.x NOT LIKE '%80%'"),
        SPEND,
    ),
)

# Triggers, defaults and cascades

pair(
    "a trigger writes what is read",
    CREDITS + REQUESTS + trigger("AFTER INSERT", "requests", COPY),
    define("a", BUDGET, ASK),
)
pair(
    "a deferred trigger writes what is read",
    CREDITS + REQUESTS,
    trigger("AFTER INSERT", "requests", COPY, "CONSTRAINT", "INITIALLY DEFERRED"),
    define("a", BUDGET, ASK),
)
pair(
    "a trigger made after the contract",
    CREDITS + REQUESTS + define("a", BUDGET, ASK),
    trigger("AFTER INSERT", "requests", COPY),
)
pair(
    "a trigger writes under another parent",
    AGENTS + CREDITS + REQUESTS,
    trigger("AFTER INSERT", "requests", "INSERT INTO credits VALUES (3 - NEW.agent, NEW.amount)"),
    define("a", AGENT, OWN_BUDGET, ASK),
    second=TWO,
)
pair(
    "a trigger replaces the value that was written",
    AGENTS + CREDITS + trigger("BEFORE INSERT", "credits", "NEW.agent := 3 - NEW.agent"),
    define("a", AGENT, OWN_BUDGET, OWN_SPEND),
    second=TWO,
)
for how, column, more in [
    ("a trigger", "", trigger("BEFORE INSERT", "credits", "NEW.team := NEW.agent / 10")),
    ("a default", "DEFAULT 0", ""),
    ("a generation expression", "GENERATED ALWAYS AS (agent / 10) STORED", ""),
]:
    pair(
        f"{how} fills the column that is read by",
        f"CREATE TABLE credits (agent int, amount numeric, team int {column}); {more}",
        define("a", within(total("credits WHERE team = p.id / 10")), SPEND),
        second=TWO,
    )
for action in "DELETE CASCADE", "DELETE SET NULL", "UPDATE CASCADE":
    change = "DELETE FROM agents" if "DELETE" in action else "UPDATE agents SET id = id + 10"
    pair(
        f"the last two shifts go by ON {action}",
        f"{AGENTS} CREATE TABLE shifts (agent int REFERENCES agents ON {action}, day int);",
        "INSERT INTO shifts VALUES (1, 5), (2, 5);",
        define(
            "a",
            AGENT,
            step("read", "r", "SELECT count(*) AS n FROM shifts WHERE day = 5 AND agent < 10"),
            rule("r.n > 1"),
            effect(f"{change} WHERE id = o.id"),
        ),
        second=TWO,
    )
pair(
    "a rewrite rule writes what is read",
    f"{CREDITS} {REQUESTS} CREATE RULE r AS ON INSERT TO requests DO ALSO {COPY};",
    define("a", BUDGET, ASK),
)

# Views, and queries whose equalities narrow less than they seem to

pair(
    "a read and a write through views that swap two columns",
    "CREATE TABLE credits (agent int, payer int, amount numeric);",
    "CREATE VIEW v AS SELECT payer AS agent, agent AS payer, amount FROM credits;",
    define(
        "a",
        within(total("v WHERE agent = p.id")),
        effect("INSERT INTO credits VALUES (p.id, p.to, p.amount)"),
    ),
    first=call("a", 1, to=2),
    second=call("a", 2, to=1),
)
pair(
    "a write through a view's trigger",
    CREDITS + "CREATE VIEW requests AS SELECT 0 AS agent, 0.0 AS amount;",
    trigger("INSTEAD OF INSERT", "requests", COPY),
    define("a", BUDGET, ASK),
)
for how, query in {
    "the kept side of an outer join": total(
        "credits LEFT JOIN agents ON agent = p.id AND id = agent"
    ),
    "a join to the team": total(
        "credits JOIN agents AS x ON x.id = agent JOIN agents AS y USING (team) WHERE y.id = p.id"
    ),
    "a second scan of the table": f"SELECT ({total('credits WHERE agent = p.id')}) + ({total('credits')}) AS s",
    "one arm of a union": total(
        "(SELECT * FROM credits WHERE agent = p.id UNION ALL TABLE credits) AS u"
    ),
    "a negated equality": total("credits WHERE NOT (agent = p.id)"),
    "an equality inside CASE": total(
        "credits WHERE CASE WHEN agent = p.id THEN true ELSE true END"
    ),
    "an equality on an expression": total("credits WHERE agent / 10 = p.id / 10"),
    "a list of values": total("credits WHERE agent IN (p.id, 3 - p.id)"),
    "an equality with another column": total("credits WHERE agent = p.id * 0 + agent"),
}.items():
    pair(
        f"a read of {how}",
        AGENTS + CREDITS + define("a", within(query), SPEND),
        second=TWO,
    )
pair(
    "an equality above a window",
    CREDITS + "INSERT INTO credits VALUES (1, 0), (2, 0);",
    "CREATE VIEW v AS SELECT agent, sum(amount) OVER () AS amount FROM credits;",
    define("a", within(total("v WHERE agent = p.id")), SPEND),
    second=TWO,
)
pair(
    "an equality above a limit",
    CREDITS,
    "CREATE VIEW v AS SELECT * FROM credits ORDER BY amount DESC LIMIT 1;",
    "INSERT INTO credits VALUES (1, 5);",
    define("a", step("read", "r", total("v WHERE agent = 1")), rule("r.s = 5"), SPEND),
    first=TWO,
    second=call("a", 3),
)
pair(
    "a recursive query: two moves that make a cycle",
    "CREATE TABLE nodes (id int PRIMARY KEY, parent int);",
    "INSERT INTO nodes VALUES (1, NULL), (2, 1), (3, NULL), (4, 3);",
    define(
        "a",
        lock("o", "nodes", "o.id = p.id"),
        step(
            "read",
            "r",
            """WITH RECURSIVE up AS (SELECT * FROM nodes WHERE id = p.to
                                     UNION SELECT n.* FROM nodes AS n JOIN up ON n.id = up.parent)
               SELECT count(*) AS n FROM up WHERE id = o.id""",
        ),
        rule("r.n = 0"),
        effect("UPDATE nodes SET parent = p.to WHERE id = o.id"),
    ),
    first=call("a", 1, to=4),
    second=call("a", 3, to=2),
)
pair(
    "NULL as a group",
    CREDITS,
    define(
        "a",
        within(total("credits WHERE agent IS NOT DISTINCT FROM p.to")),
        effect("INSERT INTO credits VALUES (p.to, p.amount)"),
    ),
)

# Upserts, and updates that move a row

MERGE = effect("""MERGE INTO credits USING (SELECT) AS one ON agent = p.id
    WHEN MATCHED THEN UPDATE SET amount = amount + p.amount
    WHEN NOT MATCHED THEN INSERT VALUES (p.id, p.amount)""")
pair("an upsert", TOTALS, define("a", BUDGET, UPSERT))
pair("a MERGE, with no read", TOTALS, define("a", MERGE))
pair(
    "an upsert that changes a row of another group",
    "CREATE TABLE credits (id int PRIMARY KEY, agent int, amount numeric);",
    "INSERT INTO credits VALUES (1, 2, 0), (2, 1, 0);",
    define(
        "a",
        BUDGET,
        effect("""INSERT INTO credits VALUES (p.id, p.id, p.amount)
                  ON CONFLICT (id) DO UPDATE SET amount = excluded.amount"""),
    ),
    second=TWO,
)
pair(
    "an upsert whose key comes from a volatile function",
    "CREATE TABLE credits (id int PRIMARY KEY, agent int, amount numeric);",
    "INSERT INTO credits VALUES (1, 2, 0), (2, 1, 0);",
    function("bucket(i bigint) RETURNS int", "RETURN i"),
    define(
        "a",
        BUDGET,
        effect("""INSERT INTO credits VALUES (bucket(p.id), p.id, p.amount)
                  ON CONFLICT (id) DO UPDATE SET amount = excluded.amount"""),
    ),
    second=TWO,
)
pair(
    "an insert where none exists",
    CREDITS,
    define(
        "a",
        effect("""INSERT INTO credits SELECT p.id, p.amount
                  WHERE NOT EXISTS (SELECT FROM credits WHERE agent = p.id)"""),
    ),
)
MOVE = effect("UPDATE agents SET team = p.to WHERE id = o.id")
for way, team, limit in (
    ("into a full", "p.to", "r.n < 3"),
    ("out of an emptying", "o.team", "r.n > 1"),
):
    pair(
        f"two moves {way} group",
        AGENTS,
        define(
            "a",
            AGENT,
            step("read", "r", f"SELECT count(*) AS n FROM agents WHERE team = {team}"),
            rule(limit),
            MOVE,
        ),
        first=call("a", 1, to=2),
        second=call("a", 2, to=2 if team == "p.to" else 3),
    )
pair(
    "an update by one column, a read by another",
    AGENTS,
    define(
        "a",
        within("SELECT sum(spent) AS s FROM agents WHERE team = 1"),
        effect("UPDATE agents SET spent = spent + p.amount WHERE id = p.id"),
    ),
    second=TWO,
)
pair(
    "a child moves to a parent that is not locked",
    AGENTS + CREDITS + "INSERT INTO credits VALUES (2, 80);",
    define("a", AGENT, OWN_BUDGET, OWN_SPEND),
    define(
        "b",
        AGENT,
        within(total("credits WHERE agent = p.to")),
        effect("UPDATE credits SET agent = p.to WHERE agent = o.id"),
    ),
    second=call("b", 2, to=1),
)

# Keys that are equal, but spelled differently

CASELESS = (
    "CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false);"
)
UUID = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
for column, needs, value, one, other in [
    ("citext", "CREATE EXTENSION citext;", "p.id::citext", "Ann", "aNN"),
    ("text COLLATE caseless", CASELESS, "p.id", "Ann", "aNN"),
    ("char(5)", "", "p.id::bpchar", "a", "a  "),
    ("numeric", "", "p.id::numeric", "1", "1.00"),
    ("float8", "", "p.id::float8", "0", "-0"),
    ("interval", "", "p.id::interval", "P1D", "PT24H"),
    ("jsonb", "", "p.id::jsonb", '{"a": 1, "b": 2}', '{"b": 2.0, "a": 1}'),
    ("uuid", "", "p.id::uuid", UUID, UUID.upper()),
    ("money", "", "p.id::money", "1", "1.00"),
]:
    pair(
        f"two spellings of one {column}",
        f"{needs} CREATE TABLE credits (agent {column}, amount numeric);",
        define(
            "a",
            within(total(f"credits WHERE agent = {value}")),
            effect(f"INSERT INTO credits VALUES ({value}, p.amount)"),
            key="string",
        ),
        first=call("a", one),
        second=call("a", other),
    )
for column, read_as, written_as in [
    ("int", "p.id::bigint", "p.id::smallint"),
    ("bigint", "p.id::int", "p.id::numeric"),
    ("int", "p.id::numeric", "p.id"),
    ("numeric(5, 2)", "p.id::float8", "p.id"),
]:
    pair(
        f"a column of {column}, read by {read_as} and written with {written_as}",
        f"CREATE TABLE credits (agent {column}, amount numeric);",
        define(
            "a",
            within(total(f"credits WHERE agent = {read_as}")),
            effect(f"INSERT INTO credits VALUES ({written_as}, p.amount)"),
        ),
        first=call("a", -1),
        second=call("a", -1),
    )
pair(
    "a comparison under another collation than the column's",
    f"{CASELESS} CREATE TABLE credits (agent text, amount numeric);",
    define("a", within(total("credits WHERE agent = p.id COLLATE caseless")), SPEND, key="string"),
    first=call("a", "Ann"),
    second=call("a", "aNN"),
)
pair(
    "a column that cuts the value short",
    "CREATE TABLE credits (agent varchar(3), amount numeric);",
    define("a", within(total("credits WHERE agent = rtrim(p.id)")), SPEND, key="string"),
    first=call("a", "Ann "),
    second=call("a", "Ann  "),
)
pair(
    "two parents whose children are equal",
    "CREATE EXTENSION citext; CREATE TABLE credits (agent citext, amount numeric);",
    "CREATE TABLE agents (id text PRIMARY KEY); INSERT INTO agents VALUES ('Ann'), ('aNN');",
    define(
        "a", AGENT, within(total("credits WHERE agent = o.id::citext")), OWN_SPEND, key="string"
    ),
    first=call("a", "Ann"),
    second=call("a", "aNN"),
)

# Partitions, attached tables and versions

BY_PARTITION = define("b", BUDGET.replace("credits", "low"), SPEND.replace("credits", "low"))
pair("a table and its partition", PARTITIONED, ATTACH_LOW, BY_PARENT, BY_PARTITION, second=OTHER)
pair(
    "a partition attached after the contracts",
    PARTITIONED + BY_PARENT + BY_PARTITION + ATTACH_LOW,
    second=OTHER,
)
pair(
    "a table and its inheritance child",
    CREDITS + "CREATE TABLE low () INHERITS (credits);",
    define("a", BUDGET, SPEND.replace("credits", "low")),
)
pair(
    "a row that moves to another partition while it is updated",
    "CREATE TABLE agents (id int, team int, spent numeric) PARTITION BY LIST (team);",
    "CREATE TABLE one PARTITION OF agents FOR VALUES IN (1);",
    "CREATE TABLE rest PARTITION OF agents DEFAULT; INSERT INTO agents VALUES (1, 1, 0);",
    define("a", effect("UPDATE agents SET team = 2 WHERE id = p.id")),
    define("b", effect("UPDATE agents SET spent = spent + p.amount WHERE id = p.id")),
    second=OTHER,
)
for when in "AFTER", "BEFORE":
    pair(
        f"attached rows whose own {when} trigger writes what is read",
        CREDITS + REQUESTS + trigger(f"{when} INSERT", "requests", COPY),
        define("a", BUDGET, ASK) + ATTACH.replace("credits", "requests"),
        first={"insert": "INSERT INTO requests VALUES (1, 80)"},
        second={"insert": "INSERT INTO requests VALUES (1, 80)"},
    )
pair("two attached rows", CREDITS, BY_PARENT, ATTACH, first=ROW, second=ROW)
pair("an attached row and an admission", CREDITS, BY_PARENT, ATTACH, first=ROW)
pair(
    "attached rows whose contract only reads",
    CREDITS + define("a", BUDGET) + ATTACH,
    first=ROW,
    second=ROW,
)
pair(
    "attached rows whose inserter fills the column that is read by",
    "CREATE TABLE credits (agent int, amount numeric, team int NOT NULL);",
    define("a", within(total("credits WHERE team = 7")), SPEND) + ATTACH,
    first={"insert": "INSERT INTO credits VALUES (1, 80, 7)"},
    second={"insert": "INSERT INTO credits VALUES (2, 80, 7)"},
)
pair(
    "one operation under a parent row, another under none",
    AGENTS + CREDITS + define("a", AGENT, OWN_BUDGET, OWN_SPEND) + define("b", BUDGET, SPEND),
    second=OTHER,
)
pair(
    "two operations under parents in different tables",
    AGENTS + CREDITS + "CREATE TABLE bots (id int PRIMARY KEY); INSERT INTO bots VALUES (1);",
    define("a", AGENT, OWN_BUDGET, OWN_SPEND),
    define("b", lock("o", "bots", "o.id = p.id"), OWN_BUDGET, OWN_SPEND),
    second=OTHER,
)
pair(
    "a parent lock that is skipped",
    AGENTS + CREDITS,
    define("a", lock("o", "agents", "o.id = p.id", only_if="p.amount > 90"), BUDGET, SPEND),
)
pair(
    "a read under one locked row, a write under the other",
    AGENTS + CREDITS,
    define(
        "a",
        AGENT,
        lock("q", "agents", "q.id = p.to"),
        within(total("credits WHERE agent = o.team")),
        effect("INSERT INTO credits VALUES (q.team, p.amount)"),
    ),
    first=call("a", 1, to=3),
    second=call("a", 4, to=2),
)
pair(
    "an admission inside an effect",
    CREDITS + define("b", SPEND),
    define(
        "a",
        BUDGET,
        effect("SELECT action FROM gate_admit('b', p::text, key => gate.receipt_id::text)"),
    ),
)

# Values that are known only late

TEAM = step("read", "t", "SELECT team FROM agents WHERE id = p.id")
pair(
    "a value from an earlier read",
    AGENTS + CREDITS,
    define(
        "a",
        TEAM,
        within(total("credits WHERE agent = t.team")),
        effect("INSERT INTO credits VALUES (t.team, p.amount)"),
    ),
    second=TWO,
)
pair(
    "a value from an earlier effect",
    AGENTS + CREDITS,
    define(
        "a",
        within(total("credits WHERE agent = 1")),
        effect("UPDATE agents SET spent = 1 WHERE id = p.id RETURNING team", name="e"),
        effect("INSERT INTO credits VALUES (e.team, p.amount)"),
    ),
    second=TWO,
)
pair(
    "a value from each element",
    CREDITS + EACH_BUDGET,
    first=call("a", 0, ids=[1, 2]),
    second=call("a", 0, ids=[3, 2]),
)
pair(
    "more values than there are locks for",
    CREDITS + EACH_BUDGET,
    first=call("a", 0, ids=list(range(1000))),
    second=call("a", 0, ids=[999]),
)
pair(
    "a response with 20,000 mutex values, while another admission has a mutex",
    CREDITS,
    define("a", step("each", "line", "p.ids"), step("mutex", "m", "line.value"), SPEND, TARGET),
    first=call("a", 0, ids=[-1]),
    second=calls(*(call("a", n, ids=list(range(n * 1000, n * 1000 + 1000))) for n in range(20))),
)
pair(
    "the next number",
    CREDITS,
    define("a", effect("INSERT INTO credits SELECT coalesce(max(agent), 0) + 1, 0 FROM credits")),
)

# Sets of rows, named expressions, and tables of unusual make

EVERY = step("lock_all", "c", "credits", "c.agent = p.id", owner="true")
CAPPED = EVERY, step("total", "sum", "c.amount"), rule("sum.value + p.amount <= 100")
NUMBERED = "CREATE TABLE credits (id serial PRIMARY KEY, agent int, amount numeric);"
pair("a new row joins a locked set", NUMBERED, define("a", *CAPPED, SPEND))
pair(
    "a locked set moves into another",
    NUMBERED + "INSERT INTO credits (agent, amount) VALUES (2, 40), (2, 40);",
    define("a", *CAPPED, SPEND),
    define(
        "b",
        step("lock_all", "c", "credits", "c.agent = p.via", owner="true"),
        within(total("credits WHERE agent = p.to")),
        effect("UPDATE credits SET agent = p.to WHERE id = c.id"),
    ),
    second=call("b", 0, via=2, to=1),
)
pair(
    "a value from a named expression",
    CREDITS,
    define(
        "a",
        step("let", "who", "p.id % 2"),
        within(total("credits WHERE agent = who.value")),
        effect("INSERT INTO credits VALUES (who.value, p.amount)"),
    ),
    second=call("a", 3),
)
pair(
    "a table with too many partitions for one plan",
    "CREATE TABLE credits (agent int, amount numeric) PARTITION BY LIST (agent);",
    *(f"CREATE TABLE c{n} PARTITION OF credits FOR VALUES IN ({n});" for n in range(20)),
    BY_PARENT + define("b", BUDGET, effect("INSERT INTO c1 VALUES (p.id, p.amount)")),
    second=OTHER,
)
pair(
    "a column of a domain",
    "CREATE DOMAIN who AS bigint CHECK (VALUE > 0);",
    "CREATE TABLE credits (agent who DEFAULT 1, amount numeric);",
    BY_PARENT + define("b", BUDGET, effect("INSERT INTO credits (amount) VALUES (p.amount)")),
    second=OTHER,
)
pair(
    "a child that generates the column that its parent is read by",
    CREDITS,
    "CREATE TABLE own (agent int GENERATED ALWAYS AS (1) STORED) INHERITS (credits);",
    define("a", BUDGET, effect("INSERT INTO own (amount) VALUES (p.amount)")),
)
pair(
    "a check constraint reads the table",
    CREDITS + function(SPENT, f"RETURN ({OF_AGENT})"),
    "ALTER TABLE credits ADD CHECK (spent(agent) + amount <= 100);",
    define("a", SPEND),
)
pair(
    "attached rows whose effect has a check constraint that reads",
    CREDITS + REQUESTS + function(SPENT, f"RETURN ({OF_AGENT})"),
    "ALTER TABLE credits ADD CHECK (spent(agent) + amount <= 100);",
    define("a", ASK, SPEND) + ATTACH.replace("credits", "requests"),
    first={"insert": "INSERT INTO requests VALUES (1, 80)"},
    second={"insert": "INSERT INTO requests VALUES (1, 80)"},
)
