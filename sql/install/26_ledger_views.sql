-- The views of the ledger.  Each selects from a foreign table, which runs the query in its options and returns
-- the rows that the current user may see.  src/ledger/view/view.h says why, and what the options mean.

CREATE FUNCTION gatecheck.view_handler() RETURNS fdw_handler
    LANGUAGE c AS 'MODULE_PATHNAME', 'gatecheck_view_handler';
REVOKE ALL ON FUNCTION gatecheck.view_handler() FROM PUBLIC;
CREATE FOREIGN DATA WRAPPER gatecheck HANDLER gatecheck.view_handler;
CREATE SERVER gatecheck FOREIGN DATA WRAPPER gatecheck;

-- The first or the last id of a millisecond.
CREATE FUNCTION gatecheck.id_bound(at timestamptz, last boolean) RETURNS uuid
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'gatecheck_id_bound';

CREATE FOREIGN TABLE gatecheck.visible_receipts (
    id uuid, decided_at timestamptz, caller text, operation text COLLATE "C", version text COLLATE "C",
    contract_hash text, key text COLLATE "C", attempt smallint, repair_of uuid, action text, gate text, rule text,
    code text, category text, retry text, labels jsonb, model text, correlation_id text, reviewer text,
    observes uuid, validate_us integer, lock_wait_us integer, effect_us integer
) SERVER gatecheck OPTIONS (privileges 'audit', tenant 'tenant', indexed 'id key', clock 'decided_at', query $$
    SELECT id, decided_at, caller, operation, version, encode(contract_hash, 'hex') AS contract_hash,
           key, attempt, repair_of, action, gate, rule, code, category, retry, coalesce(labels, '{}') AS labels,
           model, correlation_id, reviewer, observes, validate_us, lock_wait_us, effect_us, tenant
    FROM gatecheck.receipt WHERE caller IS NOT NULL
$$);
CREATE VIEW gate_receipts AS TABLE gatecheck.visible_receipts;
COMMENT ON VIEW gate_receipts IS 'every verdict, without its payload; needs the audit privilege';

CREATE FOREIGN TABLE gatecheck.visible_history (
    id uuid, decided_at timestamptz, operation text COLLATE "C", tenant text COLLATE "C", actor text,
    task text COLLATE "C", key text COLLATE "C", action text, code text, targets jsonb, result jsonb
) SERVER gatecheck OPTIONS (privileges 'audit', tenant 'stored', indexed 'id key task', clock 'decided_at', query $$
    SELECT id, decided_at, operation, nullif(tenant::text, '') AS tenant, actor, task, key, action, code,
           targets::jsonb, result, tenant AS stored
    FROM gatecheck.receipt WHERE caller IS NOT NULL AND observes IS NULL
$$);
CREATE VIEW gate_history AS TABLE gatecheck.visible_history;
COMMENT ON VIEW gate_history IS 'what agents did, for whom and to which rows; needs the audit privilege';

CREATE FOREIGN TABLE gatecheck.visible_evidence (
    id uuid, decided_at timestamptz, operation text COLLATE "C", raw text, context jsonb, details jsonb, facts jsonb,
    note text, votes jsonb
) SERVER gatecheck OPTIONS (privileges 'audit', tenant 'tenant', indexed 'id', clock 'decided_at', query $$
    SELECT id, e.decided_at, e.operation, e.raw, e.context, e.details, e.facts, h.note, h.votes, tenant
    FROM gatecheck.evidence AS e LEFT JOIN gatecheck.hold AS h USING (id, tenant)
$$);
CREATE VIEW gate_evidence AS TABLE gatecheck.visible_evidence;
COMMENT ON VIEW gate_evidence IS
    'the raw text, context, details and facts behind a receipt; needs the audit privilege';

CREATE FOREIGN TABLE gatecheck.visible_holds (
    id uuid, held_at timestamptz, expires_at timestamptz, operation text COLLATE "C", version text COLLATE "C",
    key text COLLATE "C", proposer text, proposal jsonb, context jsonb, rules text[], violations jsonb, seen jsonb,
    labels jsonb, tenant text COLLATE "C", task text COLLATE "C", shown jsonb, approvals_needed integer,
    approved_by text[], schema json, given jsonb
) SERVER gatecheck OPTIONS (privileges 'review', tenant 'stored', indexed 'id key task', clock 'held_at', query $$
    SELECT id, r.decided_at AS held_at, h.expires_at, h.operation, r.version, r.key, h.proposer,
           coalesce(h.proposal, h.given) AS proposal, h.context,
           ARRAY(SELECT DISTINCT s.value ->> 'rule' FROM jsonb_each(h.seen) AS s ORDER BY 1) AS rules,
           r.violations, h.seen, coalesce(r.labels, '{}') AS labels, nullif(tenant::text, '') AS tenant, r.task,
           coalesce(h.shown, '{}') AS shown, h.approvals_needed,
           ARRAY(SELECT vote ->> 'reviewer' FROM jsonb_array_elements(h.votes) AS vote) AS approved_by,
           (SELECT v.schema FROM gatecheck.version AS v WHERE v.operation = h.operation AND v.state = 'enforce'
            ORDER BY v.version = r.version DESC, v.enforced_order DESC LIMIT 1) AS schema,
           h.given, tenant AS stored
    FROM gatecheck.hold AS h LEFT JOIN gatecheck.receipt AS r USING (id, tenant)
    WHERE h.outcome IS NULL AND h.expires_at > statement_timestamp()
$$);
CREATE VIEW gate_holds AS TABLE gatecheck.visible_holds;
COMMENT ON VIEW gate_holds IS 'proposals that wait for a reviewer; needs the review privilege';

GRANT SELECT ON gate_receipts, gate_history, gate_evidence, gate_holds TO PUBLIC;
