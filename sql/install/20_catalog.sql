-- Operations, their versions, and who may use them.

CREATE TABLE gatecheck.operation (
    operation text COLLATE "C" PRIMARY KEY,
    owner regrole NOT NULL              -- may lag after REASSIGN OWNED: read it through gatecheck.owner()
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
    description text,
    repeatable boolean NOT NULL DEFAULT false,
    PRIMARY KEY (operation, version)
);

CREATE TABLE gatecheck.privilege (
    operation text COLLATE "C",
    role regrole,
    privilege text COLLATE "C" CHECK (privilege IN ('admit', 'review', 'audit')),
    context jsonb,
    context_sql text,
    settings jsonb,                     -- those that context_sql was written under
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

-- Each operation has an empty function here, through which the server knows its owner and grantees.
CREATE SCHEMA gatecheck_roles;
COMMENT ON SCHEMA gatecheck_roles IS 'one empty function for each operation of gatecheck, with its owner and grantees';

CREATE FUNCTION gatecheck.owner(operation text, recorded regrole) RETURNS regrole
    LANGUAGE c AS 'MODULE_PATHNAME', 'gatecheck_owner';

CREATE FUNCTION gatecheck.follow_roles() RETURNS trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'gatecheck_follow_roles';
REVOKE ALL ON FUNCTION gatecheck.follow_roles() FROM PUBLIC;
CREATE TRIGGER roles AFTER INSERT OR UPDATE OR DELETE ON gatecheck.operation
    FOR EACH ROW EXECUTE FUNCTION gatecheck.follow_roles();
CREATE TRIGGER roles AFTER INSERT OR DELETE ON gatecheck.privilege
    FOR EACH ROW EXECUTE FUNCTION gatecheck.follow_roles();
ALTER TABLE gatecheck.operation ENABLE ALWAYS TRIGGER roles;
ALTER TABLE gatecheck.privilege ENABLE ALWAYS TRIGGER roles;

CREATE FUNCTION gatecheck.settle_roles() RETURNS event_trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'gatecheck_settle_roles';
REVOKE ALL ON FUNCTION gatecheck.settle_roles() FROM PUBLIC;
CREATE EVENT TRIGGER gatecheck_roles ON ddl_command_start
    WHEN TAG IN ('DROP OWNED', 'CREATE PUBLICATION', 'ALTER PUBLICATION')
    EXECUTE FUNCTION gatecheck.settle_roles();
ALTER EVENT TRIGGER gatecheck_roles ENABLE ALWAYS;

-- Compiled into contracts: returns the value, or raises if a cast to that type would change it.
CREATE FUNCTION gatecheck.exact(value anyelement, type oid, typmod integer) RETURNS anyelement
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'gatecheck_exact';

