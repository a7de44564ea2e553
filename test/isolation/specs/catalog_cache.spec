# A change to an operation reaches a connection that has it cached, even inside a transaction that
# takes no new lock.  Single tables are changed directly, as logical replication changes them.

setup
{
    SET client_min_messages = warning;
    CREATE EXTENSION IF NOT EXISTS gatecheck;
    CREATE ROLE regress_first SUPERUSER;
    CREATE ROLE regress_second;
    CREATE ROLE regress_reader;
    SET ROLE regress_first;
    SELECT FROM gate_define('op', '1', json_build_object('type', 'object'), description => 'before'), gate_grant('op', 'regress_reader');
    RESET ROLE;
    INSERT INTO gatecheck.operation VALUES ('reserved', 0);

    CREATE FUNCTION seen(operation text) RETURNS text LANGUAGE plpgsql AS $$
    BEGIN
        RETURN gate_tool(operation, 'mcp') ->> 'description';
    EXCEPTION WHEN OTHERS THEN
        RETURN SQLERRM;
    END $$;
    CREATE FUNCTION revoking(operation text) RETURNS text LANGUAGE plpgsql AS $$
    BEGIN
        RETURN gate_revoke(operation, 'regress_reader');
    EXCEPTION WHEN OTHERS THEN
        RETURN SQLERRM;
    END $$;
}

teardown
{
    DROP FUNCTION seen, revoking;
    DROP EXTENSION gatecheck;
    DROP ROLE regress_first, regress_second, regress_reader;
}

session reader
step as_grantee { BEGIN; SET LOCAL ROLE regress_reader; }
step as_second  { BEGIN; SET LOCAL ROLE regress_second; }
step look       { SELECT seen('op'); }
step look_name  { SELECT revoking('reserved'); }
step admit      { SELECT replayed FROM gate_admit('op', json_build_object()::text, key => 'k'); }
step finish     { COMMIT; }

session changer
step version   { UPDATE gatecheck.version SET description = 'after'; }
step privilege { UPDATE gatecheck.privilege SET privilege = 'audit'; }
step operation { DELETE FROM gatecheck.operation WHERE operation = 'reserved'; }
step reassign  { REASSIGN OWNED BY regress_first TO regress_second; }
step reindex   { REINDEX INDEX CONCURRENTLY gatecheck.receipt_key; }
step lock      { BEGIN; LOCK gatecheck.privilege; }
step commit    { COMMIT; }

permutation as_grantee look look version look finish
permutation as_grantee look look privilege look finish
permutation as_grantee look_name look_name operation look_name finish
permutation as_second look look reassign look finish

# The version changes after it was read, while the grants are still to be read.
permutation as_grantee lock look version commit finish

# A private index gets a new OID.
permutation admit admit reindex admit
