-- Defining contracts.

CREATE TYPE gate_step AS (kind text, name text, relation regclass, arguments jsonb);
COMMENT ON TYPE gate_step IS 'one step of a contract, as gate_lock, gate_rule and their like return it';

CREATE FUNCTION gate_lock(name text, relation regclass, match text, owner text,
                          mode text = 'update', rule text = NULL, only_if text = NULL,
                          detail text = NULL, repairable boolean = false)
    RETURNS gate_step LANGUAGE sql STABLE PARALLEL SAFE
    RETURN ROW('lock', name, relation, pg_catalog.jsonb_build_object(
        'match', match, 'owner', owner, 'mode', mode, 'rule', rule, 'only_if', only_if,
        'detail', detail, 'repairable', nullif(repairable, false)))::gate_step;
COMMENT ON FUNCTION gate_lock IS 'a step that finds exactly one live row, checks its owner and locks it';

CREATE FUNCTION gate_lock_all(name text, relation regclass, match text, owner text,
                              mode text = 'update', min integer = 0, max integer = 100,
                              rule text = NULL, only_if text = NULL,
                              detail text = NULL, repairable boolean = false)
    RETURNS gate_step LANGUAGE sql STABLE PARALLEL SAFE
    RETURN ROW('lock_all', name, relation, pg_catalog.jsonb_build_object(
        'match', match, 'owner', owner, 'mode', mode, 'min', min, 'max', max, 'rule', rule,
        'only_if', only_if, 'detail', detail, 'repairable', nullif(repairable, false)))::gate_step;
COMMENT ON FUNCTION gate_lock_all IS 'a step that locks every matching row; steps that use it run once per row';

CREATE FUNCTION gate_mutex(name text, value text)
    RETURNS gate_step LANGUAGE sql STABLE PARALLEL SAFE
    RETURN ROW('mutex', name, NULL, pg_catalog.jsonb_build_object('value', value))::gate_step;
COMMENT ON FUNCTION gate_mutex IS 'a step that serializes admissions on a value that has no row';

CREATE FUNCTION gate_read(name text, query text, only_if text = NULL)
    RETURNS gate_step LANGUAGE sql STABLE PARALLEL SAFE
    RETURN ROW('read', name, NULL,
               pg_catalog.jsonb_build_object('query', query, 'only_if', only_if))::gate_step;
COMMENT ON FUNCTION gate_read IS 'a step that runs one SELECT once the locks are held';

CREATE FUNCTION gate_each(name text, items text, min integer = 1, beside text = NULL)
    RETURNS gate_step LANGUAGE sql STABLE PARALLEL SAFE
    RETURN ROW('each', name, NULL, pg_catalog.jsonb_build_object(
        'items', items, 'min', min, 'beside', beside))::gate_step;
COMMENT ON FUNCTION gate_each IS 'a step that names an array''s element; steps that use it run once per element';

CREATE FUNCTION gate_let(name text, value text)
    RETURNS gate_step LANGUAGE sql STABLE PARALLEL SAFE
    RETURN ROW('let', name, NULL, pg_catalog.jsonb_build_object('value', value))::gate_step;
COMMENT ON FUNCTION gate_let IS 'a step that names a pure expression, which other steps use as <name>.value';

CREATE FUNCTION gate_total(name text, value text)
    RETURNS gate_step LANGUAGE sql STABLE PARALLEL SAFE
    RETURN ROW('total', name, NULL, pg_catalog.jsonb_build_object('value', value))::gate_step;
COMMENT ON FUNCTION gate_total IS 'a step that sums a per-element expression';

CREATE FUNCTION gate_rule(name text, gate text, expr text, code text = NULL, detail text = NULL,
                          repairable boolean = false, only_if text = NULL,
                          disclose boolean = false, approvals integer = 1)
    RETURNS gate_step LANGUAGE sql STABLE PARALLEL SAFE
    RETURN ROW('rule', name, NULL, pg_catalog.jsonb_build_object(
        'gate', gate, 'expr', expr, 'code', code, 'detail', detail, 'repairable', repairable,
        'only_if', only_if, 'disclose', nullif(disclose, false), 'approvals', nullif(approvals, 1)))::gate_step;
COMMENT ON FUNCTION gate_rule IS 'a step that passes only when a pure boolean expression is true';

CREATE FUNCTION gate_effect(statement text, name text = NULL, may_be_empty boolean = false,
                            only_if text = NULL, max_rows integer = NULL)
    RETURNS gate_step LANGUAGE sql STABLE PARALLEL SAFE
    RETURN ROW('effect', name, NULL, pg_catalog.jsonb_build_object(
        'statement', statement, 'may_be_empty', may_be_empty, 'only_if', only_if,
        'max_rows', max_rows))::gate_step;
COMMENT ON FUNCTION gate_effect IS 'a step that writes, once every gate has passed';

CREATE FUNCTION gate_label(name text, value text)
    RETURNS gate_step LANGUAGE sql STABLE PARALLEL SAFE
    RETURN ROW('label', name, NULL, pg_catalog.jsonb_build_object('value', value))::gate_step;
COMMENT ON FUNCTION gate_label IS 'a step that puts a short value on the receipt';

CREATE FUNCTION gate_target(value text)
    RETURNS gate_step LANGUAGE sql STABLE PARALLEL SAFE
    RETURN ROW('target', NULL, NULL, pg_catalog.jsonb_build_object('value', value))::gate_step;
COMMENT ON FUNCTION gate_target IS 'a step that says what a call is about: a task has at most one effect on each target';

CREATE FUNCTION gate_show(name text, value text)
    RETURNS gate_step LANGUAGE sql STABLE PARALLEL SAFE
    RETURN ROW('show', name, NULL, pg_catalog.jsonb_build_object('value', value))::gate_step;
COMMENT ON FUNCTION gate_show IS 'a step that shows a value to the reviewers of a hold, and binds their approval to it';

CREATE FUNCTION gate_define(operation text, version text, schema json, steps gate_step[] = '{}',
                            context json = NULL, version_field text = NULL, state text = 'enforce',
                            alongside boolean = false, require_key boolean = true,
                            max_attempts integer = 3, keep text = 'failures',
                            hold_for interval = '7 days', description text = NULL,
                            repeatable boolean = false, replace boolean = false)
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

CREATE FUNCTION gate_set_owner(operation text, role regrole)
    RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'gatecheck_set_owner';
COMMENT ON FUNCTION gate_set_owner IS 'gives an operation to another role, as which its contracts then run';

CREATE FUNCTION gate_grant(operation text, role regrole, privilege text = 'admit', context jsonb = NULL,
                           context_sql text = NULL)
    RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'gatecheck_grant';
COMMENT ON FUNCTION gate_grant IS 'lets a role admit, review or audit an operation, with these context fields pinned';

CREATE FUNCTION gate_revoke(operation text, role regrole, privilege text = 'admit')
    RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'gatecheck_revoke';
COMMENT ON FUNCTION gate_revoke IS 'takes back what gate_grant gave';

CREATE FOREIGN TABLE gatecheck.visible_contracts (
    operation text COLLATE "C", version text COLLATE "C", state text, hash text, owner regrole, defined_at timestamptz,
    schema json, context json, steps jsonb, version_field text, require_key boolean, max_attempts integer, keep text,
    hold_for interval, settings jsonb, description text, repeatable boolean
) SERVER gatecheck OPTIONS (privileges 'audit review', query $$
    SELECT operation, version, state, encode(hash, 'hex') AS hash, gatecheck.owner(operation, owner) AS owner,
           defined_at, schema, context, steps, version_field, require_key, max_attempts, keep, hold_for, settings,
           description, repeatable
    FROM gatecheck.version LEFT JOIN gatecheck.operation USING (operation)
$$);
CREATE VIEW gate_contracts AS TABLE gatecheck.visible_contracts;
COMMENT ON VIEW gate_contracts IS 'every version of every contract; needs the audit or review privilege';
GRANT SELECT ON gate_contracts TO PUBLIC;

