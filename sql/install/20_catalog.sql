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
    description text,
    repeatable boolean NOT NULL DEFAULT false,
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

-- Compiled into contracts: returns the value, or raises if a cast to that type would change it.
CREATE FUNCTION gatecheck.exact(value anyelement, type oid, typmod integer) RETURNS anyelement
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'gatecheck_exact';

