\echo Use "CREATE EXTENSION gatecheck" to load this file. \quit

-- Private objects live in schema gatecheck, which the user may also have chosen for the public ones.
DO $$
BEGIN
    IF pg_catalog.current_schema() OPERATOR(pg_catalog.<>) 'gatecheck' THEN
        CREATE SCHEMA gatecheck;
    END IF;
END
$$;

-- JSON Schema validation on its own, exactly as the specification has it.

CREATE FUNCTION gate_matches(schema jsonb, instance jsonb, resources jsonb DEFAULT '{}',
                             formats boolean DEFAULT false)
RETURNS boolean
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10
AS 'MODULE_PATHNAME', 'gatecheck_matches';

COMMENT ON FUNCTION gate_matches(jsonb, jsonb, jsonb, boolean) IS
'whether a value conforms to a JSON Schema';

CREATE FUNCTION gate_violations(schema jsonb, instance jsonb, resources jsonb DEFAULT '{}',
                                formats boolean DEFAULT false)
RETURNS TABLE (path text, code text, schema_path text, detail text)
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100 ROWS 3
AS 'MODULE_PATHNAME', 'gatecheck_violations';

COMMENT ON FUNCTION gate_violations(jsonb, jsonb, jsonb, boolean) IS
'where and why a value does not conform to a JSON Schema';

-- Operations, their versions, and who may use them.

CREATE TABLE gatecheck.operation (
    operation text COLLATE "C" PRIMARY KEY,
    owner regrole NOT NULL
);

CREATE TABLE gatecheck.version (
    operation text COLLATE "C",
    version text COLLATE "C",
    id uuid NOT NULL,                   -- new for each definition; backends cache by it
    hash bytea NOT NULL,
    state text NOT NULL CHECK (state IN ('observe', 'enforce', 'retired')),
    enforced_order integer,             -- highest for the version that was enforced last
    defined_at timestamptz NOT NULL,
    schema json NOT NULL,
    context json NOT NULL,
    steps jsonb NOT NULL,
    version_field text,
    require_key boolean NOT NULL,
    max_attempts integer NOT NULL,
    keep text NOT NULL CHECK (keep IN ('failures', 'all', 'none')),
    hold_for interval NOT NULL,
    settings jsonb NOT NULL,
    PRIMARY KEY (operation, version)
);

CREATE TABLE gatecheck.privilege (
    operation text COLLATE "C",
    role regrole,
    privilege text COLLATE "C" CHECK (privilege IN ('admit', 'review', 'audit')),
    context jsonb,
    PRIMARY KEY (operation, role, privilege)
);

-- A dropped role would be dumped as a bare OID, and restored onto whoever has that OID.
SELECT pg_catalog.pg_extension_config_dump('gatecheck.operation',
    'WHERE owner::pg_catalog.oid IN (SELECT oid FROM pg_catalog.pg_roles)');
SELECT pg_catalog.pg_extension_config_dump('gatecheck.version', '');
SELECT pg_catalog.pg_extension_config_dump('gatecheck.privilege',
    'WHERE role::pg_catalog.oid IN (SELECT oid FROM pg_catalog.pg_roles)');

CREATE FUNCTION gatecheck.catalog_changed() RETURNS trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'gatecheck_catalog_changed';
REVOKE ALL ON FUNCTION gatecheck.catalog_changed() FROM PUBLIC;

-- Row triggers, always enabled, so that changes applied by logical replication are noticed too.
CREATE TRIGGER changed AFTER INSERT OR UPDATE OR DELETE ON gatecheck.operation
    FOR EACH ROW EXECUTE FUNCTION gatecheck.catalog_changed();
CREATE TRIGGER changed AFTER INSERT OR UPDATE OR DELETE ON gatecheck.version
    FOR EACH ROW EXECUTE FUNCTION gatecheck.catalog_changed();
CREATE TRIGGER changed AFTER INSERT OR UPDATE OR DELETE ON gatecheck.privilege
    FOR EACH ROW EXECUTE FUNCTION gatecheck.catalog_changed();
ALTER TABLE gatecheck.operation ENABLE ALWAYS TRIGGER changed;
ALTER TABLE gatecheck.version ENABLE ALWAYS TRIGGER changed;
ALTER TABLE gatecheck.privilege ENABLE ALWAYS TRIGGER changed;

-- The filter of every view: does the current user hold this privilege, for this tenant?
-- A null tenant stands for a row that belongs to no tenant in particular.
CREATE FUNCTION gatecheck.may(operation text, privilege text, tenant text) RETURNS boolean
    LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'gatecheck_may';

-- Compiled into effects: returns the value, or raises if a column of that type would round it.
CREATE FUNCTION gatecheck.unrounded(value numeric, type oid, typmod integer) RETURNS numeric
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'gatecheck_unrounded';

-- The same for one member of an object, or of each object in an array.
CREATE FUNCTION gatecheck.unrounded_member(document jsonb, name text, type oid, typmod integer) RETURNS jsonb
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'gatecheck_unrounded_member';

-- What was decided.  The C code addresses these tables' columns by position.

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
    -- The rest serves replay and repair, and is in no view.
    actor text,
    scope bytea,
    violations jsonb,
    result jsonb,
    place smallint,                     -- among all of a response's calls, from 1
    content bytea,                      -- a response's call: its fingerprint without the context
    PRIMARY KEY (id, tenant)
) USING heap;

-- This index is what gives one key at most one effect.
CREATE UNIQUE INDEX receipt_key ON gatecheck.receipt (key, tenant, operation, call, seq)
    WHERE key IS NOT NULL;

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
    PRIMARY KEY (id, tenant)
);

-- The second condition keeps the index to queries that bound expires_at. One that finds a hold by its
-- id would otherwise read the whole index, whenever the statistics date from an empty queue.
CREATE INDEX hold_waiting ON gatecheck.hold (expires_at) WHERE outcome IS NULL AND expires_at IS NOT NULL;

SELECT pg_catalog.pg_extension_config_dump('gatecheck.receipt', '');
SELECT pg_catalog.pg_extension_config_dump('gatecheck.evidence', '');
SELECT pg_catalog.pg_extension_config_dump('gatecheck.hold', '');

CREATE VIEW gate_receipts WITH (security_barrier) AS
SELECT id, decided_at, caller, operation, version, pg_catalog.encode(contract_hash, 'hex') AS contract_hash,
       key, attempt, repair_of, action, gate, rule, code, category, retry,
       coalesce(labels, '{}') AS labels, model, correlation_id, reviewer, observes,
       validate_us, lock_wait_us, effect_us
FROM gatecheck.receipt
WHERE caller IS NOT NULL AND gatecheck.may(operation, 'audit', tenant);
COMMENT ON VIEW gate_receipts IS 'every verdict, without its payload; needs the audit privilege';

CREATE VIEW gate_evidence WITH (security_barrier) AS
SELECT id, e.decided_at, e.operation, e.raw, e.context, e.details, e.facts, h.note
FROM gatecheck.evidence AS e LEFT JOIN gatecheck.hold AS h USING (id, tenant)
WHERE gatecheck.may(e.operation, 'audit', tenant);
COMMENT ON VIEW gate_evidence IS
    'the raw text, context, details and facts behind a receipt; needs the audit privilege';

CREATE VIEW gate_holds WITH (security_barrier) AS
SELECT h.id, r.decided_at AS held_at, h.expires_at, h.operation, r.version, r.key, h.proposer,
       coalesce(h.proposal, h.given) AS proposal, h.context,
       ARRAY(SELECT DISTINCT s.value ->> 'rule' FROM pg_catalog.jsonb_each(h.seen) AS s ORDER BY 1) AS rules,
       r.violations, h.seen, coalesce(r.labels, '{}') AS labels
FROM gatecheck.hold AS h JOIN gatecheck.receipt AS r USING (id, tenant)
WHERE h.outcome IS NULL AND h.expires_at > pg_catalog.statement_timestamp()
  AND gatecheck.may(h.operation, 'review', h.tenant);
COMMENT ON VIEW gate_holds IS 'proposals that wait for a reviewer; needs the review privilege';

GRANT SELECT ON gate_receipts, gate_evidence, gate_holds TO PUBLIC;

-- Defining contracts.

CREATE TYPE gate_step AS (kind text, name text, relation regclass, arguments jsonb);
COMMENT ON TYPE gate_step IS 'one step of a contract, as gate_lock, gate_rule and their like return it';

CREATE FUNCTION gate_lock(name text, relation regclass, match text, owner text,
                          mode text = 'update', rule text = NULL, only_if text = NULL)
    RETURNS gate_step LANGUAGE sql STABLE PARALLEL SAFE
    RETURN ROW('lock', name, relation, pg_catalog.jsonb_build_object(
        'match', match, 'owner', owner, 'mode', mode, 'rule', rule, 'only_if', only_if))::gate_step;
COMMENT ON FUNCTION gate_lock IS 'a step that finds exactly one live row, checks its owner and locks it';

CREATE FUNCTION gate_mutex(name text, value text)
    RETURNS gate_step LANGUAGE sql STABLE PARALLEL SAFE
    RETURN ROW('mutex', name, NULL, pg_catalog.jsonb_build_object('value', value))::gate_step;
COMMENT ON FUNCTION gate_mutex IS 'a step that serializes admissions on a value that has no row';

CREATE FUNCTION gate_read(name text, query text, only_if text = NULL)
    RETURNS gate_step LANGUAGE sql STABLE PARALLEL SAFE
    RETURN ROW('read', name, NULL,
               pg_catalog.jsonb_build_object('query', query, 'only_if', only_if))::gate_step;
COMMENT ON FUNCTION gate_read IS 'a step that runs one SELECT once the locks are held';

CREATE FUNCTION gate_each(name text, items text, min integer = 1)
    RETURNS gate_step LANGUAGE sql STABLE PARALLEL SAFE
    RETURN ROW('each', name, NULL, pg_catalog.jsonb_build_object('items', items, 'min', min))::gate_step;
COMMENT ON FUNCTION gate_each IS 'a step that names an array''s element; steps that use it run once per element';

CREATE FUNCTION gate_total(name text, value text)
    RETURNS gate_step LANGUAGE sql STABLE PARALLEL SAFE
    RETURN ROW('total', name, NULL, pg_catalog.jsonb_build_object('value', value))::gate_step;
COMMENT ON FUNCTION gate_total IS 'a step that sums a per-element expression';

CREATE FUNCTION gate_rule(name text, gate text, expr text, code text = NULL, detail text = NULL,
                          repairable boolean = false, only_if text = NULL)
    RETURNS gate_step LANGUAGE sql STABLE PARALLEL SAFE
    RETURN ROW('rule', name, NULL, pg_catalog.jsonb_build_object(
        'gate', gate, 'expr', expr, 'code', code, 'detail', detail, 'repairable', repairable,
        'only_if', only_if))::gate_step;
COMMENT ON FUNCTION gate_rule IS 'a step that passes only when a pure boolean expression is true';

CREATE FUNCTION gate_effect(statement text, name text = NULL, may_be_empty boolean = false,
                            only_if text = NULL)
    RETURNS gate_step LANGUAGE sql STABLE PARALLEL SAFE
    RETURN ROW('effect', name, NULL, pg_catalog.jsonb_build_object(
        'statement', statement, 'may_be_empty', may_be_empty, 'only_if', only_if))::gate_step;
COMMENT ON FUNCTION gate_effect IS 'a step that writes, once every gate has passed';

CREATE FUNCTION gate_label(name text, value text)
    RETURNS gate_step LANGUAGE sql STABLE PARALLEL SAFE
    RETURN ROW('label', name, NULL, pg_catalog.jsonb_build_object('value', value))::gate_step;
COMMENT ON FUNCTION gate_label IS 'a step that puts a short value on the receipt';

CREATE FUNCTION gate_define(operation text, version text, schema json, steps gate_step[] = '{}',
                            context json = NULL, version_field text = NULL, state text = 'enforce',
                            alongside boolean = false, require_key boolean = true,
                            max_attempts integer = 3, keep text = 'failures',
                            hold_for interval = '7 days')
    RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'gatecheck_define';
COMMENT ON FUNCTION gate_define IS 'checks and stores a version of a contract, and returns its hash';
-- The other functions check the caller's privilege on the operation themselves.
REVOKE ALL ON FUNCTION gate_define FROM PUBLIC;

CREATE FUNCTION gate_set_state(operation text, version text, state text, alongside boolean = false)
    RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'gatecheck_set_state';
COMMENT ON FUNCTION gate_set_state IS 'sets a version to observe, enforce or retired';

CREATE FUNCTION gate_drop(operation text, version text = NULL)
    RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'gatecheck_drop';
COMMENT ON FUNCTION gate_drop IS 'drops one version of a contract, or all; keys, receipts and grants stay';

CREATE FUNCTION gate_grant(operation text, role regrole, privilege text = 'admit', context jsonb = NULL)
    RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'gatecheck_grant';
COMMENT ON FUNCTION gate_grant IS 'lets a role admit, review or audit an operation, with these context fields pinned';

CREATE FUNCTION gate_revoke(operation text, role regrole, privilege text = 'admit')
    RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'gatecheck_revoke';
COMMENT ON FUNCTION gate_revoke IS 'takes back what gate_grant gave';

CREATE VIEW gate_contracts WITH (security_barrier) AS
SELECT operation, version, state, pg_catalog.encode(hash, 'hex') AS hash, owner, defined_at, schema, context,
       steps, version_field, require_key, max_attempts, keep, hold_for, settings
FROM gatecheck.version LEFT JOIN gatecheck.operation USING (operation)
WHERE gatecheck.may(operation, 'audit', NULL) OR gatecheck.may(operation, 'review', NULL);
COMMENT ON VIEW gate_contracts IS 'every version of every contract; needs the audit or review privilege';
GRANT SELECT ON gate_contracts TO PUBLIC;

-- Admitting proposals.  Each function returns exactly one row; it is SETOF because
-- SELECT (f()).* calls any other function once per column.

CREATE TYPE gate_receipt AS (
    id uuid, action text, gate text, rule text, code text, category text, retry text,
    violations jsonb, proposal jsonb, result jsonb, replayed boolean, operation text, version text,
    labels jsonb, trace jsonb);
COMMENT ON TYPE gate_receipt IS 'the verdict on one proposal';

CREATE FUNCTION gate_admit(operation text, proposal text, context jsonb = '{}', key text = NULL,
                           repair_of uuid = NULL, version text = NULL, meta jsonb = NULL)
    RETURNS SETOF gate_receipt LANGUAGE c ROWS 1 AS 'MODULE_PATHNAME', 'gatecheck_admit';
COMMENT ON FUNCTION gate_admit IS 'judges a proposal against locked live rows, and runs its effects if every gate passes';

CREATE FUNCTION gate_dry_run(operation text, proposal text, context jsonb = '{}', version text = NULL)
    RETURNS SETOF gate_receipt LANGUAGE c ROWS 1 AS 'MODULE_PATHNAME', 'gatecheck_dry_run';
COMMENT ON FUNCTION gate_dry_run IS 'judges a proposal without locking or writing anything';

CREATE FUNCTION gate_approve(receipt uuid, reviewer text, note text = NULL)
    RETURNS SETOF gate_receipt LANGUAGE c ROWS 1 AS 'MODULE_PATHNAME', 'gatecheck_approve';
COMMENT ON FUNCTION gate_approve IS 'waives the rules that held a proposal, and judges it again against live rows';

CREATE FUNCTION gate_deny(receipt uuid, reviewer text, note text = NULL)
    RETURNS SETOF gate_receipt LANGUAGE c ROWS 1 AS 'MODULE_PATHNAME', 'gatecheck_deny';
COMMENT ON FUNCTION gate_deny IS 'ends a hold as a rejection';

-- Effect tables.

-- An attachment is what this table says, and only gate_attach writes it.  Its triggers' arguments
-- are for people to read, so a trigger that is created by hand gets no contract run.
CREATE TABLE gatecheck.attachment (
    relation regclass PRIMARY KEY,
    operation text COLLATE "C" NOT NULL,
    proposal text,
    context text,
    observe boolean NOT NULL,
    settings jsonb NOT NULL,
    renamed jsonb NOT NULL DEFAULT '{}' -- from a column's former name to its present one
);
SELECT pg_catalog.pg_extension_config_dump('gatecheck.attachment',
    'WHERE relation::pg_catalog.oid IN (SELECT oid FROM pg_catalog.pg_class)');

CREATE TRIGGER changed AFTER INSERT OR UPDATE OR DELETE ON gatecheck.attachment
    FOR EACH ROW EXECUTE FUNCTION gatecheck.catalog_changed();
ALTER TABLE gatecheck.attachment ENABLE ALWAYS TRIGGER changed;

CREATE FUNCTION gate_guard(relation regclass, operations text[], columns text[] = NULL)
    RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'gatecheck_guard';
COMMENT ON FUNCTION gate_guard IS
    'lets only these operations'' admitted effects write a table, or change these columns';

CREATE FUNCTION gate_attach(relation regclass, operation text, proposal text = NULL,
                            context text = NULL, observe boolean = false)
    RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'gatecheck_attach';
COMMENT ON FUNCTION gate_attach IS 'sends each row that is inserted into a table through an operation''s gates';

CREATE FUNCTION gate_detach(relation regclass)
    RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'gatecheck_detach';
COMMENT ON FUNCTION gate_detach IS 'removes a table''s guards and its attachment';

-- PUBLIC keeps EXECUTE on these: the server asks it of whoever creates a partition, and for the
-- functions in WHEN conditions, of whoever writes a row.
CREATE FUNCTION gatecheck.guard_table() RETURNS trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'gatecheck_guard_table';
CREATE FUNCTION gatecheck.guard_column() RETURNS trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'gatecheck_guard_column';
CREATE FUNCTION gatecheck.judge_row() RETURNS trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'gatecheck_judge_row';
CREATE FUNCTION gatecheck.keep_row() RETURNS trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'gatecheck_keep_row';
CREATE FUNCTION gatecheck.follow_row() RETURNS trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'gatecheck_follow_row';

CREATE FUNCTION gatecheck.ungated_change(before anyelement, after anyelement, operations text[])
    RETURNS boolean LANGUAGE c AS 'MODULE_PATHNAME', 'gatecheck_ungated_change';
CREATE FUNCTION gatecheck.settle_row()
    RETURNS boolean LANGUAGE c AS 'MODULE_PATHNAME', 'gatecheck_settle_row';
CREATE FUNCTION gatecheck.check_move(arrived record)
    RETURNS boolean LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'gatecheck_check_move';

-- The server gives a new partition its parent's row triggers only, and an inheritance child none.
-- An attachment's source does not follow a renamed column by itself either.
CREATE FUNCTION gatecheck.follow_tables() RETURNS event_trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'gatecheck_follow_tables';
REVOKE ALL ON FUNCTION gatecheck.follow_tables() FROM PUBLIC;
CREATE EVENT TRIGGER gatecheck_tables ON ddl_command_end
    WHEN TAG IN ('CREATE TABLE', 'ALTER TABLE', 'CREATE FOREIGN TABLE', 'ALTER FOREIGN TABLE', 'CREATE SCHEMA')
    EXECUTE FUNCTION gatecheck.follow_tables();
ALTER EVENT TRIGGER gatecheck_tables ENABLE ALWAYS;

CREATE FUNCTION gatecheck.forget_dropped_tables() RETURNS event_trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'gatecheck_forget_dropped_tables';
REVOKE ALL ON FUNCTION gatecheck.forget_dropped_tables() FROM PUBLIC;
CREATE EVENT TRIGGER gatecheck_drop ON sql_drop EXECUTE FUNCTION gatecheck.forget_dropped_tables();
ALTER EVENT TRIGGER gatecheck_drop ENABLE ALWAYS;


CREATE FUNCTION gatecheck.protect_triggers() RETURNS event_trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'gatecheck_protect_triggers';
REVOKE ALL ON FUNCTION gatecheck.protect_triggers() FROM PUBLIC;
CREATE EVENT TRIGGER gatecheck_replace ON ddl_command_start WHEN TAG IN ('CREATE TRIGGER')
    EXECUTE FUNCTION gatecheck.protect_triggers();
-- Talking to model providers: tool definitions out, responses in, and problems back.

CREATE FUNCTION gate_tool(operation text, provider text, version text = NULL) RETURNS json
    LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'gatecheck_tool';
COMMENT ON FUNCTION gate_tool IS 'a contract''s schema as the tool definition that a provider takes';

CREATE FUNCTION gate_admit_response(operations text[], provider text, response text,
                                    context jsonb = '{}', key text = NULL, repair_of uuid[] = NULL,
                                    atomic boolean = false, meta jsonb = NULL)
    RETURNS TABLE (call_id text, receipt gate_receipt)
    LANGUAGE c ROWS 1 AS 'MODULE_PATHNAME', 'gatecheck_admit_response';
COMMENT ON FUNCTION gate_admit_response IS
    'admits each tool call in a provider''s whole response, or its structured output';

CREATE FUNCTION gate_problem(receipt gate_receipt) RETURNS json
    LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'gatecheck_problem';
COMMENT ON FUNCTION gate_problem IS
    'a rejection as RFC 9457 Problem Details that are safe to show to the model; null for a commit';

-- Testing a version before it is enforced.

CREATE TABLE gatecheck.fixture (
    operation text COLLATE "C",
    name text COLLATE "C",
    tenant text COLLATE "C" NOT NULL,   -- whose auditors see it; empty when the context has none
    proposal text NOT NULL,
    context jsonb NOT NULL,
    facts jsonb NOT NULL,
    action text NOT NULL,
    rule text,
    details jsonb,
    receipt uuid,                       -- the one that it was captured from
    PRIMARY KEY (operation, name)
);
SELECT pg_catalog.pg_extension_config_dump('gatecheck.fixture', '');

CREATE VIEW gate_fixtures WITH (security_barrier) AS
SELECT operation, name, proposal, context, facts, action, rule, details, receipt,
       pg_catalog.format('SELECT gate_fixture(%L, %L, %L, %L, %L, %L, %L);',
                         operation, name, proposal, context, facts, action, rule) AS sql
FROM gatecheck.fixture
WHERE gatecheck.may(operation, 'audit', tenant);
COMMENT ON VIEW gate_fixtures IS
    'the verdicts that a version must reach, each with the SQL that creates it; needs the audit privilege';
GRANT SELECT ON gate_fixtures TO PUBLIC;

CREATE FUNCTION gate_capture(receipt uuid, name text, redact text[] = '{}')
    RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'gatecheck_capture';
COMMENT ON FUNCTION gate_capture IS 'makes a fixture of a receipt''s evidence, with the values at these JSON Pointers masked';

CREATE FUNCTION gate_fixture(operation text, name text, proposal text, context jsonb, facts jsonb,
                             action text, rule text = NULL)
    RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'gatecheck_fixture';
COMMENT ON FUNCTION gate_fixture IS 'adds or replaces a fixture: a proposal, its facts and the verdict that it must get';

CREATE FUNCTION gate_drop_fixture(operation text, name text)
    RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'gatecheck_drop_fixture';
COMMENT ON FUNCTION gate_drop_fixture IS 'drops a fixture';

-- These write nothing, but use subtransactions and see changes to contracts at once: so VOLATILE.
CREATE FUNCTION gate_replay(operation text, version text = NULL)
    RETURNS TABLE (name text, ok boolean, expected text, actual text)
    LANGUAGE c ROWS 100 AS 'MODULE_PATHNAME', 'gatecheck_replay';
COMMENT ON FUNCTION gate_replay IS 'judges each fixture by a version, on its stored facts';

CREATE FUNCTION gate_mutate(operation text, proposal text, context jsonb = '{}', version text = NULL)
    RETURNS TABLE (mutation text, path text, proposal text, expected_gate text, gate text, rule text,
                   ok boolean)
    LANGUAGE c ROWS 100 AS 'MODULE_PATHNAME', 'gatecheck_mutate';
COMMENT ON FUNCTION gate_mutate IS 'changes one thing at a time in a good proposal, and shows which gate stops each';

CREATE FUNCTION gate_release(operation text, version text = NULL)
    RETURNS json LANGUAGE c AS 'MODULE_PATHNAME', 'gatecheck_release';
COMMENT ON FUNCTION gate_release IS 'what a version checks, how well that is tested, and the version to roll back to';
-- Watching the gates.
--
-- Each call is qualified or matches a built-in signature exactly, so that no overload in the
-- extension's schema can take its place.

-- These two return the part of the counters that the current user may audit, with each tenant's rows
-- apart and unnamed.
CREATE FUNCTION gatecheck.counts()
    RETURNS TABLE (operation text, version text, model text, kind text, action text, gate text,
                   rule text, code text, count bigint,
                   validate_us bigint, lock_wait_us bigint, effect_us bigint)
    LANGUAGE c AS 'MODULE_PATHNAME', 'gatecheck_counts';

-- Counts are cumulative.  The last bucket has no bound, and carries the total time.
CREATE FUNCTION gatecheck.buckets()
    RETURNS TABLE (operation text, version text, stage text, bound_us integer, count bigint, total_us bigint)
    LANGUAGE c AS 'MODULE_PATHNAME', 'gatecheck_buckets';

CREATE FUNCTION gatecheck.reset_stats() RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'gatecheck_reset_stats';
COMMENT ON FUNCTION gatecheck.reset_stats IS 'sets all of this database''s counters to zero';
REVOKE ALL ON FUNCTION gatecheck.reset_stats FROM PUBLIC;

CREATE VIEW gate_stats AS
SELECT operation, version, model, kind, action, gate, rule, code, sum(count)::bigint AS count,
       round(sum(validate_us) / sum(count), 1) AS mean_validate_us,
       round(sum(lock_wait_us) / sum(count), 1) AS mean_lock_wait_us,
       round(sum(effect_us) / sum(count), 1) AS mean_effect_us
FROM gatecheck.counts()
GROUP BY operation, version, model, kind, action, gate, rule, code;
COMMENT ON VIEW gate_stats IS 'verdicts since the server started; needs the audit privilege';

CREATE VIEW gate_repairs AS
SELECT operation, version, model,
       first_attempts, first_pass_valid,
       round(first_pass_valid::numeric / nullif(first_attempts, 0)::numeric, 4) AS first_pass_rate,
       repairs, repairs_succeeded,
       round(repairs_succeeded::numeric / nullif(repairs, 0)::numeric, 4) AS repair_success_rate
FROM (
    SELECT operation, version, model,
           coalesce(sum(count) FILTER (WHERE kind = 'first'), 0)::bigint AS first_attempts,
           coalesce(sum(count) FILTER (WHERE kind = 'first' AND valid), 0)::bigint AS first_pass_valid,
           coalesce(sum(count) FILTER (WHERE kind = 'repair'), 0)::bigint AS repairs,
           coalesce(sum(count) FILTER (WHERE kind = 'repair' AND valid), 0)::bigint AS repairs_succeeded
    FROM gatecheck.counts(), LATERAL (SELECT gate IS NULL OR action = 'hold_for_review') AS v (valid)
    -- A reused key is the caller's mistake, and says nothing about the model.
    WHERE kind = 'repair' OR (kind = 'first' AND gate IS DISTINCT FROM 'idempotency')
    GROUP BY operation, version, model
) AS sums;
COMMENT ON VIEW gate_repairs IS 'first-pass validity beside repair success; needs the audit privilege';

CREATE VIEW gate_latencies AS
SELECT operation, version, stage, max(count) AS count, trim_scale(max(total_us) * 0.000001) AS seconds,
       pg_catalog.array_agg(trim_scale(bound_us::numeric * 0.000001) ORDER BY bound_us)
           FILTER (WHERE bound_us IS NOT NULL) AS bounds,
       pg_catalog.array_agg(count ORDER BY bound_us) FILTER (WHERE bound_us IS NOT NULL) AS buckets
FROM (SELECT operation, version, stage, bound_us, sum(count)::bigint AS count, sum(total_us) AS total_us
      FROM gatecheck.buckets() GROUP BY operation, version, stage, bound_us) AS sums
GROUP BY operation, version, stage;
COMMENT ON VIEW gate_latencies IS
    'cumulative histograms of validation, lock wait and effect; needs the audit privilege';

GRANT SELECT ON gate_stats, gate_repairs, gate_latencies TO PUBLIC;

-- One label in Prometheus's text format.
CREATE FUNCTION gatecheck.metric_label(name text, value text) RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN name || '="' ||
           replace(replace(replace(coalesce(value, ''), E'\\', E'\\\\'), '"', E'\\"'), E'\n', E'\\n') || '"';

CREATE FUNCTION gate_metrics() RETURNS text LANGUAGE sql
BEGIN ATOMIC
    WITH families (source, name, type, help) AS (
        VALUES ('enforced', 'gatecheck_verdicts_total', 'counter', 'Verdicts that were enforced.'),
               ('observed', 'gatecheck_observed_total', 'counter', 'Verdicts that were only observed.'),
               ('validation', 'gatecheck_validation_seconds', 'histogram', 'Time to parse and validate.'),
               ('lock_wait', 'gatecheck_lock_wait_seconds', 'histogram', 'Time to get the locks.'),
               ('effect', 'gatecheck_effect_seconds', 'histogram', 'Time to run the effects.')
    ), samples (source, suffix, labels, place, bound, value) AS (
        SELECT CASE kind WHEN 'observed' THEN kind ELSE 'enforced' END, '',
               pg_catalog.concat_ws(',',
                   gatecheck.metric_label('operation', operation), gatecheck.metric_label('version', version),
                   gatecheck.metric_label('model', model), gatecheck.metric_label('kind', kind),
                   gatecheck.metric_label('action', action), gatecheck.metric_label('gate', gate),
                   gatecheck.metric_label('rule', rule), gatecheck.metric_label('code', code)),
               0, NULL, count
        FROM gate_stats
        UNION ALL
        SELECT stage, suffix,
               gatecheck.metric_label('operation', operation) || ',' || gatecheck.metric_label('version', version),
               place, bound, value
        FROM gate_latencies AS l, LATERAL (
            SELECT '_bucket', i, bounds[i]::text, buckets[i]::numeric
            FROM pg_catalog.generate_subscripts(bounds, 1) AS i
            UNION ALL
            VALUES ('_bucket', 100, '+Inf', l.count), ('_sum', 101, NULL, seconds), ('_count', 102, NULL, l.count)
        ) AS line (suffix, place, bound, value)
    )
    SELECT coalesce(string_agg(lines, '' ORDER BY name COLLATE pg_catalog."C"), '')
    FROM (
        SELECT name, '# HELP ' || name || ' ' || help || E'\n# TYPE ' || name || ' ' || type || E'\n' ||
                     string_agg(name || suffix || '{' || labels || coalesce(',le="' || bound || '"', '') ||
                                '} ' || value::text || E'\n', '' ORDER BY labels COLLATE pg_catalog."C", place)
        FROM families JOIN samples USING (source)
        GROUP BY name, type, help
    ) AS family (name, lines);
END;
COMMENT ON FUNCTION gate_metrics IS 'the counters that the caller may audit, in Prometheus''s text format';

-- Removing what is old.  The function checks that the caller owns an operation.

CREATE FUNCTION gate_prune(evidence interval, receipts interval = NULL, keys interval = NULL)
    RETURNS bigint LANGUAGE c SET jit = off AS 'MODULE_PATHNAME', 'gatecheck_prune';
COMMENT ON FUNCTION gate_prune IS
    'removes the evidence, receipts and keys of the caller''s operations that are older than this';

