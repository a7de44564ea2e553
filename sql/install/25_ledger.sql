-- What was decided.
--
-- Ids begin with the time of their verdict, so the primary keys also serve ranges of time.  Every unique
-- index has the tenant in it, so that the tables can be sharded by it.

-- A receipt and its key's state are one row, so that an admission costs one write.
CREATE TABLE gatecheck.receipt (
    id uuid,
    decided_at timestamptz NOT NULL,
    validate_us integer NOT NULL,
    lock_wait_us integer NOT NULL,
    effect_us integer NOT NULL,
    seq integer,                        -- its place in the key's history; null if it is no part of it
    call smallint NOT NULL,             -- its place among a response's calls of this operation
    attempt smallint,                   -- a hold and the verdict on it are one attempt
    repairable boolean NOT NULL,
    caller_writes boolean NOT NULL,     -- the contract had no effects
    tenant text COLLATE "C",            -- empty when the context has none
    key text COLLATE "C",
    operation text COLLATE "C" NOT NULL,
    version text COLLATE "C",
    contract_hash bytea,
    caller text,                        -- null once the receipt is pruned, and only its key is left
    action text NOT NULL,
    fingerprint bytea,
    gate text,
    rule text,
    code text,
    category text,
    retry text,
    labels jsonb,
    model text,
    correlation_id text,
    repair_of uuid,
    observes uuid,                      -- on an observed version's verdict: the enforced one's receipt
    reviewer text,
    expires_at timestamptz,
    actor text,
    scope bytea,
    violations jsonb,
    result jsonb,
    place smallint,                     -- among all of a response's calls, from 1
    content bytea,                      -- a response's call: its fingerprint without the context
    task text COLLATE "C",              -- a call has a key or a task, not both
    task_call integer,                  -- its place among the task's calls, of any operation
    target bytea,                       -- digests of what a task's or a response's call is about
    targets text,                       -- the same for people, as JSON, which is cheaper to write than jsonb
    earlier uuid,                       -- the receipt that stood in its way
    amended jsonb,                      -- the proposal that a reviewer put in place of the one that was sent
    PRIMARY KEY (id, tenant)
) USING heap;

-- This index is what gives one key at most one effect.
CREATE UNIQUE INDEX receipt_key ON gatecheck.receipt (key, tenant, operation, call, seq)
    WHERE key IS NOT NULL;

-- And this one makes the calls of a task take turns.  No row is in both.
CREATE UNIQUE INDEX receipt_task ON gatecheck.receipt (task, tenant, task_call, seq) WHERE task IS NOT NULL;

CREATE TABLE gatecheck.evidence (
    id uuid,
    decided_at timestamptz NOT NULL,
    tenant text COLLATE "C",
    operation text COLLATE "C" NOT NULL,
    raw text,
    context jsonb NOT NULL,
    details jsonb NOT NULL,
    facts jsonb NOT NULL,
    PRIMARY KEY (id, tenant)
);

-- A decided hold keeps its outcome and loses its payload.
CREATE TABLE gatecheck.hold (
    id uuid,
    expires_at timestamptz NOT NULL,
    tenant text COLLATE "C",
    operation text COLLATE "C" NOT NULL,
    proposer text NOT NULL,             -- the actor, or else the session user
    caller text NOT NULL,
    given jsonb,
    proposal jsonb,                     -- normalized; null if that is "given"
    context jsonb,
    seen jsonb,                         -- for each rule that held it, the row values that it used
    outcome uuid,
    note text,
    approvals_needed integer NOT NULL DEFAULT 1,
    votes jsonb,                        -- the approvals so far: [{"reviewer", "at", "note"}, ...]
    shown jsonb,                        -- what reviewers see
    bound jsonb,                        -- the row values that an approval is for
    PRIMARY KEY (id, tenant)
);

-- The second condition keeps the index to queries that bound expires_at. One that finds a hold by its
-- id would otherwise read the whole index, whenever the statistics date from an empty queue.
CREATE INDEX hold_waiting ON gatecheck.hold (expires_at) WHERE outcome IS NULL AND expires_at IS NOT NULL;

-- The queue, and each tenant's, oldest first.  The other columns let a scan pass over holds without fetching them.
CREATE INDEX hold_queue ON gatecheck.hold (id, tenant, operation, expires_at)
    WHERE outcome IS NULL AND expires_at IS NOT NULL;
CREATE INDEX hold_tenant_queue ON gatecheck.hold (tenant, id, operation, expires_at)
    WHERE outcome IS NULL AND expires_at IS NOT NULL;

SELECT pg_catalog.pg_extension_config_dump('gatecheck.receipt', '');
SELECT pg_catalog.pg_extension_config_dump('gatecheck.evidence', '');
SELECT pg_catalog.pg_extension_config_dump('gatecheck.hold', '');
