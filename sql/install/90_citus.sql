-- Sharding by tenant, with Citus.  src/citus/citus.h says how the parts fit.

-- Citus makes a guard's triggers on a new shard as the table's owner, who must be able to name their functions.
-- It copies no grant on an extension's schema to a node that joins later.
DO $$
BEGIN
    IF pg_catalog.to_regclass('pg_catalog.pg_dist_node') IS NOT NULL THEN
        GRANT USAGE ON SCHEMA gatecheck TO PUBLIC;
    END IF;
END
$$;

-- Moves one of the ledger's tables to a new one, beside the application's.
CREATE FUNCTION gatecheck.distribute_table(name text, beside regclass, tenant text, no_tenant text)
    RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    old regclass := format('gatecheck.%I', name);
    new text := format('gatecheck_citus.%I', name);
    command text;
BEGIN
    EXECUTE format('CREATE TABLE %s (LIKE %s INCLUDING DEFAULTS) USING heap', new, old);
    EXECUTE format('ALTER TABLE %s ALTER tenant TYPE %s USING NULL, ADD PRIMARY KEY (id, tenant)', new, tenant);
    FOR command IN SELECT pg_get_indexdef(indexrelid) FROM pg_index WHERE indrelid = old AND NOT indisprimary LOOP
        EXECUTE replace(command, format(' ON %s ', old), format(' ON %s ', new));
    END LOOP;
    PERFORM create_distributed_table(new, 'tenant', colocate_with => beside::text);

    SELECT string_agg(CASE attname WHEN 'tenant' THEN format('CAST(coalesce(nullif(tenant, %L), %L) AS %s)', '', no_tenant,
                                                             split_part(tenant, ' ', 1))
                                   ELSE quote_ident(attname) END, ', ' ORDER BY attnum)
    INTO command FROM pg_attribute WHERE attrelid = old AND attnum > 0 AND NOT attisdropped;
    EXECUTE format('INSERT INTO %s SELECT %s FROM %s', new, command, old);

    -- The constraint stops a call that was waiting for the old table.
    EXECUTE format('TRUNCATE %1$s; ALTER TABLE %1$s ADD CONSTRAINT distributed CHECK (false)', old);
END
$$;
REVOKE ALL ON FUNCTION gatecheck.distribute_table FROM PUBLIC;

CREATE FUNCTION gate_distribute(colocate_with regclass)
    RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    home oid := (SELECT extnamespace FROM pg_extension WHERE extname = 'gatecheck');
    tenant record;
    item record;
    name text;
BEGIN
    IF NOT EXISTS (SELECT FROM pg_extension WHERE extname = 'citus') THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = 'extension "citus" is not installed in this database';
    ELSIF NOT EXISTS (SELECT FROM pg_dist_node JOIN pg_dist_local_group USING (groupid) WHERE groupid = 0) THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = 'gate_distribute must run on the coordinator',
            HINT = 'If this is the coordinator, register it with citus_set_coordinator_host first.';
    ELSIF to_regnamespace('gatecheck_citus') IS NOT NULL THEN
        RAISE duplicate_object USING MESSAGE = 'the ledger is distributed already';
    ELSIF current_setting('transaction_isolation') <> 'read committed' THEN
        RAISE feature_not_supported USING MESSAGE = 'gate_distribute can only run at READ COMMITTED';
    END IF;

    SELECT a.atttypid::regtype::text AS type,
           coalesce(' COLLATE ' || c.oid::regcollation::text, '') AS collation,
           CASE a.atttypid::regtype::text WHEN 'text' THEN '' WHEN 'bigint' THEN '-9223372036854775808'
                WHEN 'uuid' THEN 'ffffffff-ffff-ffff-ffff-ffffffffffff' END AS none
    INTO tenant
    FROM pg_dist_partition AS p JOIN pg_dist_colocation AS g USING (colocationid)
    JOIN pg_attribute AS a ON a.attrelid = p.logicalrelid AND a.attname = column_to_column_name(p.logicalrelid, p.partkey)
    LEFT JOIN pg_collation AS c ON c.oid = a.attcollation
    WHERE p.logicalrelid = colocate_with AND p.partmethod = 'h' AND p.repmodel = 's' AND c.collisdeterministic IS NOT FALSE;
    IF tenant.none IS NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = format('cannot put the ledger beside table "%s"', colocate_with),
            HINT = 'Name a table that is distributed by a column of type text, bigint or uuid, with one copy of each shard.';
    END IF;

    LOCK gatecheck.operation, gatecheck.attachment, gatecheck.hold, gatecheck.receipt, gatecheck.evidence;
    IF EXISTS (SELECT FROM gatecheck.attachment) THEN
        RAISE feature_not_supported USING MESSAGE = 'attachments are not supported on Citus',
            HINT = 'Remove them with gate_detach.  The view gate_guards lists them.';
    END IF;
    EXECUTE format('SELECT tenant FROM gatecheck.receipt WHERE tenant <> %L AND (nullif(tenant, %1$L)::%s::text <> tenant '
                   'OR tenant = %L) LIMIT 1', '', tenant.type, tenant.none) INTO name;
    IF name IS NOT NULL THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('tenant "%s" in the ledger is not written as type %s prints it', name, tenant.type);
    END IF;

    SET LOCAL citus.multi_shard_modify_mode = sequential;
    SET LOCAL citus.enable_unsafe_triggers = on;
    CREATE SCHEMA gatecheck_citus;
    GRANT USAGE ON SCHEMA gatecheck_citus TO PUBLIC;
    GRANT USAGE ON SCHEMA gatecheck TO PUBLIC;
    FOREACH name IN ARRAY '{receipt, evidence, hold}'::text[] LOOP
        PERFORM gatecheck.distribute_table(name, colocate_with, tenant.type || tenant.collation, tenant.none);
    END LOOP;

    EXECUTE format('SELECT * FROM %s.gate_check() WHERE version IS NOT NULL', home::regnamespace) INTO item;
    IF item.problem IS NOT NULL THEN
        RAISE invalid_object_definition USING
            MESSAGE = format('version "%s" of operation "%s" cannot run on Citus: %s', item.version, item.operation, item.problem),
            HINT = 'Retire it, and define the mended version after gate_distribute.';
    END IF;

    -- A role has another OID on each node.  A column without a binary form makes Citus copy these tables as text.
    ALTER TABLE gatecheck.operation ADD as_text aclitem;
    ALTER TABLE gatecheck.privilege ADD as_text aclitem;
    FOREACH name IN ARRAY '{operation, version, privilege, fixture}'::text[] LOOP
        PERFORM create_reference_table(format('gatecheck.%I', name));
    END LOOP;

    -- The twins that Citus delegates; see src/citus/route.c.
    FOR item IN SELECT * FROM pg_proc WHERE pronamespace = home AND proname = ANY (
        '{gate_admit, gate_dry_run, gate_admit_response, gate_problem, gate_reply, gate_approve, gate_deny,
          gate_dry_approve, gate_reviewer, gate_hold_history, gate_prune, gate_forget, gate_reset}')
    LOOP
        EXECUTE format('CREATE FUNCTION gatecheck_citus.%I(%s, at_tenant %s) RETURNS %s LANGUAGE c %s %s AS %L, %L',
                       item.proname, pg_get_function_identity_arguments(item.oid), tenant.type,
                       pg_get_function_result(item.oid), CASE WHEN item.proisstrict THEN 'STRICT' END,
                       CASE WHEN item.proconfig IS NOT NULL THEN 'SET jit = off' END, item.probin, item.prosrc);
        PERFORM create_distributed_function(format('gatecheck_citus.%I', item.proname)::regproc::regprocedure,
                                            'at_tenant', 'gatecheck_citus.receipt', force_delegation => true);
    END LOOP;
END
$$;
COMMENT ON FUNCTION gate_distribute IS 'shards the ledger by tenant, beside a table that Citus distributes';
REVOKE ALL ON FUNCTION gate_distribute FROM PUBLIC;
