\echo Use "ALTER EXTENSION gatecheck UPDATE" to load this file. \quit

-- This library's event triggers must not run on tables that still have the last release's shape.
DO $$
DECLARE
    name pg_catalog.name;
BEGIN
    FOR name IN SELECT evtname FROM pg_catalog.pg_event_trigger JOIN pg_catalog.pg_proc AS p ON p.oid = evtfoid
                WHERE pronamespace = 'gatecheck'::pg_catalog.regnamespace::pg_catalog.oid
                  AND prosrc OPERATOR(pg_catalog.^@) 'gatecheck_'
    LOOP
        EXECUTE pg_catalog.format('DROP EVENT TRIGGER %I', name);
    END LOOP;
END
$$;

-- Everything named update_* is dropped again at the end.

-- The released functions and views.  "successor" stays null for one that this version does not have.
CREATE TABLE gatecheck.update_object (
    kind text, classid oid, objid oid, schema name, name name, owner oid, acl aclitem[], initial_acl aclitem[],
    successor oid);

-- Users' views and functions that are bound to those, each with the statement that binds it afresh.
CREATE TABLE gatecheck.update_dependent (classid oid, objid oid, description text, statement text);

CREATE PROCEDURE gatecheck.update_as_user(statement text)
    LANGUAGE c AS 'MODULE_PATHNAME', 'gatecheck_update_as_user';

-- Gives an object exactly these privileges, apart from its owner's, as if a user had granted them.
CREATE PROCEDURE gatecheck.update_set_acl(kind text, classid oid, objid oid, former_owner oid, wanted aclitem[])
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    object text := replace(kind, 'VIEW', 'TABLE') || ' ' || (pg_identify_object(classid, objid, 0)).identity;
    statement text;
BEGIN
    FOR statement IN
        WITH object (owner, acl) AS (
            SELECT proowner, coalesce(proacl, acldefault('f', proowner)) FROM pg_proc
            WHERE oid = objid AND tableoid = classid
            UNION ALL
            SELECT relowner, relacl FROM pg_class WHERE oid = objid AND tableoid = classid
        ), has AS (
            SELECT grantee, privilege_type, is_grantable FROM object, aclexplode(acl) WHERE grantee <> owner
        ), needs AS (
            SELECT grantee, privilege_type, is_grantable FROM aclexplode(wanted) WHERE grantee <> former_owner
        )
        SELECT format(template, privilege_type, object,
                      CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
                      CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END)
        FROM (SELECT 1, 'REVOKE %s ON %s FROM %s CASCADE', * FROM (TABLE has EXCEPT TABLE needs) AS surplus
              UNION ALL
              SELECT 2, 'GRANT %s ON %s TO %s %s', * FROM (TABLE needs EXCEPT TABLE has) AS missing
        ) AS change (place, template)
        ORDER BY place
    LOOP
        CALL gatecheck.update_as_user(statement);
    END LOOP;
END
$$;

CREATE PROCEDURE gatecheck.update_begin() LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    old gatecheck.update_object;
BEGIN
    INSERT INTO gatecheck.update_object
    SELECT kind, classid, objid, nspname, name, owner, coalesce(acl, plain), coalesce(initprivs, plain)
    FROM (SELECT 'FUNCTION', tableoid, oid, pronamespace, proname, proowner, proacl, acldefault('f', proowner)
          FROM pg_proc WHERE prokind = 'f'
          UNION ALL
          SELECT 'VIEW', tableoid, oid, relnamespace, relname, relowner, relacl, acldefault('r', relowner)
          FROM pg_class WHERE relkind = 'v') AS o (kind, classid, objid, namespace, name, owner, acl, plain)
    JOIN pg_depend AS d USING (classid, objid)
    JOIN pg_extension AS e ON (e.tableoid, e.oid) = (refclassid, refobjid)
    JOIN pg_namespace AS n ON n.oid = namespace
    LEFT JOIN pg_init_privs AS i ON (i.classoid, i.objoid, i.objsubid) = (classid, objid, 0)
    WHERE extname = 'gatecheck' AND deptype = 'e';

    INSERT INTO gatecheck.update_dependent
    SELECT DISTINCT d.classid, d.objid, pg_describe_object(o.classid, o.objid, 0),
           CASE WHEN p.oid IS NOT NULL THEN pg_get_functiondef(p.oid)
                ELSE format('CREATE OR REPLACE VIEW %s %s AS %s', v.oid::regclass,
                            'WITH (' || array_to_string(v.reloptions, ', ') || ')', pg_get_viewdef(v.oid)) END
    FROM pg_depend AS d
    JOIN gatecheck.update_object AS ours ON (ours.classid, ours.objid) = (refclassid, refobjid)
    LEFT JOIN pg_proc AS p ON (p.tableoid, p.oid) = (d.classid, d.objid) AND prokind <> 'a'
    LEFT JOIN pg_rewrite AS r ON (r.tableoid, r.oid) = (d.classid, d.objid) AND rulename = '_RETURN'
    LEFT JOIN pg_class AS v ON v.oid = ev_class AND relkind = 'v'
    CROSS JOIN LATERAL (SELECT coalesce(p.tableoid, v.tableoid), coalesce(p.oid, v.oid)) AS o (classid, objid)
    WHERE o.objid IS NOT NULL AND (o.classid, o.objid) NOT IN (SELECT classid, objid FROM gatecheck.update_object);

    FOR old IN TABLE gatecheck.update_object LOOP
        -- A GRANT in this script records all that an object has as initial, and pg_dump leaves that out.
        CALL gatecheck.update_set_acl(old.kind, old.classid, old.objid, old.owner, old.initial_acl);

        -- A view keeps its columns, for users' views, but lets go of the tables, which are about to change.
        CONTINUE WHEN old.kind <> 'VIEW';
        EXECUTE format('CREATE OR REPLACE VIEW %s AS SELECT %s', old.objid::regclass, (
            SELECT string_agg(format('NULL::%s %s AS %I', format_type(atttypid, atttypmod),
                                     'COLLATE ' || nullif(attcollation, 0)::regcollation::text, attname),
                              ', ' ORDER BY attnum)
            FROM pg_attribute WHERE attrelid = old.objid AND attnum > 0));
    END LOOP;
END
$$;

CALL gatecheck.update_begin();

-- The function or view of this name, other than the released one if there are both.
CREATE FUNCTION gatecheck.update_find(old gatecheck.update_object) RETURNS oid
    LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
SELECT objid FROM pg_depend, pg_identify_object_as_address(classid, objid, 0)
WHERE classid = old.classid AND deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'gatecheck')
  AND object_names = ARRAY[old.schema, old.name]::text[]
ORDER BY objid = old.objid LIMIT 1
$$;

-- Runs a CREATE FUNCTION or CREATE VIEW of the install script.  The released object is replaced in place
-- where the server allows that, so that what depends on it stays; otherwise it is renamed out of the way.
CREATE PROCEDURE gatecheck.update_define(object_kind text, object_name text, statement text)
    LANGUAGE plpgsql AS $$
DECLARE
    old gatecheck.update_object;
BEGIN
    SELECT * INTO old FROM gatecheck.update_object
    WHERE kind = object_kind AND object_name IN (name::text, 'gatecheck.' || name::text) AND successor IS NULL;
    IF NOT FOUND THEN
        EXECUTE statement;
        RETURN;
    END IF;
    BEGIN
        EXECUTE pg_catalog.regexp_replace(statement, 'CREATE', 'CREATE OR REPLACE');
        IF gatecheck.update_find(old) <> old.objid THEN
            RAISE invalid_function_definition;
        END IF;
    EXCEPTION WHEN invalid_function_definition OR invalid_table_definition THEN
        EXECUTE pg_catalog.format('ALTER %s %s RENAME TO %I', old.kind,
                                  (pg_catalog.pg_identify_object(old.classid, old.objid, 0)).identity,
                                  old.name::text || '_released');
        EXECUTE statement;
    END;
    UPDATE gatecheck.update_object SET successor = gatecheck.update_find(old)
    WHERE classid = old.classid AND objid = old.objid;
END
$$;
