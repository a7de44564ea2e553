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

CREATE FOREIGN TABLE gatecheck.visible_fixtures (
    operation text COLLATE "C", name text COLLATE "C", proposal text, context jsonb, facts jsonb, action text, rule text,
    details jsonb, receipt uuid
) SERVER gatecheck OPTIONS (privileges 'audit', tenant 'tenant', query 'TABLE gatecheck.fixture');
CREATE VIEW gate_fixtures AS
SELECT *, pg_catalog.format('SELECT gate_fixture(%L, %L, %L, %L, %L, %L, %L);',
                            operation, name, proposal, context, facts, action, rule) AS sql
FROM gatecheck.visible_fixtures;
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
