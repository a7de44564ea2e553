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

-- The roles whose admit grant was revoked, or that have inherited a pinned one.  An attached table lets in a
-- role that has no grant, but not one of these, or losing a pinned grant would widen its access.
CREATE TABLE gatecheck.revocation (
    operation text COLLATE "C",
    role regrole,
    PRIMARY KEY (operation, role)
);
SELECT pg_catalog.pg_extension_config_dump('gatecheck.revocation',
    'WHERE role::pg_catalog.oid IN (SELECT oid FROM pg_catalog.pg_roles)');

-- The roles that inherit a pinned admit grant on an operation, and are not yet in that table.
-- "candidate" is the one role to consider, or 0 for all.
CREATE FUNCTION gatecheck.pinned_members(name text, candidate oid) RETURNS TABLE (operation text, member regrole)
    LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
SELECT p.operation, r.oid::regrole FROM gatecheck.privilege AS p, pg_roles AS r
WHERE p.operation = $1 AND privilege = 'admit' AND (context IS NOT NULL OR context_sql IS NOT NULL)
  AND $2 IN (0, r.oid) AND r.oid <> p.role::oid AND NOT rolsuper AND pg_has_role(r.oid, p.role::oid, 'USAGE')
EXCEPT SELECT * FROM gatecheck.revocation
$$;
REVOKE ALL ON FUNCTION gatecheck.pinned_members FROM PUBLIC;

CREATE FUNCTION gate_guard(relation regclass, operations text[], columns text[] = NULL,
                           roles regrole[] = NULL)
    RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'gatecheck_guard';
COMMENT ON FUNCTION gate_guard IS
    'lets only these operations'' admitted effects write a table, or change these columns';

CREATE FUNCTION gate_attach(relation regclass, operation text, proposal text = NULL,
                            context text = NULL, observe boolean = false, former_names jsonb = NULL)
    RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'gatecheck_attach';
COMMENT ON FUNCTION gate_attach IS 'sends each row that is inserted into a table through an operation''s gates';

CREATE FUNCTION gate_detach(relation regclass)
    RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'gatecheck_detach';
COMMENT ON FUNCTION gate_detach IS 'removes a table''s guards and its attachment';

CREATE FUNCTION gate_bypass(reason text, local boolean = true)
    RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'gatecheck_bypass';
COMMENT ON FUNCTION gate_bypass IS
    'lets a table''s owner write past its guards and attachment, for the transaction or the connection';

CREATE FUNCTION gate_check() RETURNS TABLE (operation text, version text, problem text)
    LANGUAGE c AS 'MODULE_PATHNAME', 'gatecheck_check';
COMMENT ON FUNCTION gate_check IS 'lists the contracts, guards and attachments that are broken or unsafe';

CREATE FUNCTION gatecheck.gates()
    RETURNS TABLE (relation regclass, kind text, column_name text, operations text[], roles regrole[], enabled boolean)
    LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'gatecheck_gates';

CREATE VIEW gate_guards WITH (security_barrier) AS
SELECT g.relation, g.kind, g.column_name, g.operations, g.roles, a.proposal, a.context, a.observe, g.enabled
FROM gatecheck.gates() AS g
LEFT JOIN gatecheck.attachment AS a ON a.relation::pg_catalog.oid = g.relation::pg_catalog.oid AND g.kind = 'attachment';
COMMENT ON VIEW gate_guards IS
    'guards and attachments; needs ownership of the table, or the audit or review privilege';
GRANT SELECT ON gate_guards TO PUBLIC;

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
CREATE FUNCTION gatecheck.binds(roles regrole[])
    RETURNS boolean LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'gatecheck_binds';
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

CREATE FUNCTION gatecheck.free_columns() RETURNS event_trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'gatecheck_free_columns';
REVOKE ALL ON FUNCTION gatecheck.free_columns() FROM PUBLIC;
CREATE EVENT TRIGGER gatecheck_retype ON ddl_command_start WHEN TAG IN ('ALTER TABLE')
    EXECUTE FUNCTION gatecheck.free_columns();
ALTER EVENT TRIGGER gatecheck_retype ENABLE ALWAYS;

-- Makes the transaction check, when it commits, the contracts that its DDL may have broken.
CREATE FUNCTION gatecheck.watch_ddl() RETURNS event_trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'gatecheck_watch_ddl';
REVOKE ALL ON FUNCTION gatecheck.watch_ddl() FROM PUBLIC;
CREATE EVENT TRIGGER gatecheck_ddl ON ddl_command_start EXECUTE FUNCTION gatecheck.watch_ddl();
