-- Writing contracts out as SQL.  gate_export checks the caller, and runs the rest as the extension's owner.

-- A value as SQL.  Text that has quotes in it is dollar-quoted, so that it reads as it was written.
CREATE FUNCTION gatecheck.export_value(value jsonb) RETURNS text
    LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $body$
SELECT CASE WHEN jsonb_typeof(value) IN ('number', 'boolean') THEN plain
            WHEN plain ~ '[''\\]' AND plain !~ '\$\$|\$$' THEN '$$' || plain || '$$'
            ELSE quote_literal(plain) END
FROM (SELECT value #>> '{}') AS v (plain)
$body$;

-- A call of one of the extension's functions.  Arguments are named, in their order; nulls are left out.
CREATE FUNCTION gatecheck.export_call(function text, arguments jsonb, separator text = ', ', steps text = NULL)
    RETURNS text LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
SELECT format('%s.%I(%s)', pronamespace::regnamespace, proname, (
    SELECT string_agg(name || ' => ' || CASE name WHEN 'steps' THEN steps ELSE gatecheck.export_value(arguments -> name) END,
                      separator ORDER BY place)
    FROM unnest(proargnames) WITH ORDINALITY AS a (name, place)))
FROM pg_proc JOIN pg_depend ON (classid, objid, deptype) = (pg_proc.tableoid, pg_proc.oid, 'e')
JOIN pg_extension AS e ON e.oid = refobjid
WHERE extname = 'gatecheck' AND proname = function
$$;

-- "operations" are the ones to write out.  "broken" has the ids of retired versions that no longer compile.
CREATE FUNCTION gatecheck.export(operations text[], broken uuid[], default_context text) RETURNS text
    LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
WITH versions AS (
    SELECT *, row_number() OVER (ORDER BY enforced_order NULLS FIRST, defined_at, version) AS place
    FROM gatecheck.version WHERE operation = ANY (operations)
), defined AS (
    SELECT DISTINCT operation FROM versions WHERE id <> ALL (broken)
), calls (section, subject, place, settings, function, arguments, steps) AS (
    -- A version that was ever enforced is enforced again first, which keeps the order of rolling back.
    SELECT 1, operation, 2 * place, settings, 'gate_define',
           jsonb_build_object(
               'operation', operation, 'version', version, 'schema', schema::text,
               'context', nullif(context::text, default_context),
               'version_field', version_field, 'state', CASE WHEN enforced_order IS NULL THEN state END,
               'alongside', CASE WHEN enforced_order IS NOT NULL AND enforced_order >
                                      min(enforced_order) FILTER (WHERE state = 'enforce') OVER same THEN true END,
               'require_key', nullif(require_key, true), 'max_attempts', nullif(max_attempts, 3),
               'keep', nullif(keep, 'failures'), 'hold_for', nullif(hold_for::text, '7 days'),
               'description', description, 'repeatable', nullif(repeatable, false)),
           (SELECT E'ARRAY[\n        ' ||
                   string_agg(gatecheck.export_call('gate_' || (step ->> 'kind'), step), E',\n        ' ORDER BY n) || ']'
            FROM jsonb_array_elements(steps) WITH ORDINALITY AS s (step, n))
    FROM versions WHERE id <> ALL (broken) WINDOW same AS (PARTITION BY operation)
    UNION ALL
    SELECT 1, operation, 2 * place + 1, NULL, 'gate_set_state',
           jsonb_build_object('operation', operation, 'version', version, 'state', state), NULL
    FROM versions WHERE id <> ALL (broken) AND state <> 'enforce' AND enforced_order IS NOT NULL
    UNION ALL
    SELECT 3, operation, row_number() OVER (ORDER BY role::text COLLATE "C", privilege), settings, 'gate_grant',
           to_jsonb(p), NULL
    FROM gatecheck.privilege AS p JOIN defined USING (operation)
    UNION ALL
    -- An attached table lets in a role that has no grant, unless it had one that was revoked.  A pinned group's
    -- present members are not named, since gate_grant notes them again.
    SELECT 2, operation, row_number() OVER (ORDER BY role::text COLLATE "C", n), NULL, function, to_jsonb(r), NULL
    FROM gatecheck.revocation AS r JOIN defined USING (operation),
         unnest('{gate_grant, gate_revoke}'::text[]) WITH ORDINALITY AS f (function, n)
    WHERE role::oid IN (SELECT oid FROM pg_roles) AND NOT EXISTS (
        SELECT FROM gatecheck.privilege AS p
        WHERE (p.operation, p.privilege) = (r.operation, 'admit') AND p.role <> r.role
          AND (p.context IS NOT NULL OR p.context_sql IS NOT NULL) AND pg_has_role(r.role::oid, p.role::oid, 'USAGE'))
    UNION ALL
    SELECT 4, operation, row_number() OVER (ORDER BY name), NULL, 'gate_fixture', to_jsonb(f), NULL
    FROM gatecheck.fixture AS f JOIN defined USING (operation)
    UNION ALL
    SELECT 5, g.relation::text, row_number() OVER (ORDER BY kind DESC, column_name COLLATE "C"), a.settings,
           CASE kind WHEN 'guard' THEN 'gate_guard' ELSE 'gate_attach' END,
           jsonb_build_object('relation', g.relation, 'operations', g.operations::text, 'roles', living::text,
                              'columns', CASE WHEN column_name IS NOT NULL THEN ARRAY[column_name]::text END,
                              'operation', a.operation, 'proposal', proposal, 'context', context,
                              'observe', nullif(observe, false), 'former_names', nullif(renamed, '{}')), NULL
    FROM gatecheck.gates() AS g
    LEFT JOIN gatecheck.attachment AS a ON a.relation = g.relation AND kind = 'attachment'
    CROSS JOIN LATERAL (SELECT array_agg(role) FROM unnest(roles) AS role WHERE role::oid IN (SELECT oid FROM pg_roles)) AS r (living)
    WHERE g.operations COLLATE "C" && ARRAY(TABLE defined) AND (kind = 'guard' OR a.relation IS NOT NULL)
      AND (roles IS NULL OR living IS NOT NULL)
    UNION ALL
    SELECT 6, operation, 0, NULL, 'gate_set_owner',
           jsonb_build_object('operation', operation, 'role', gatecheck.owner(operation, owner)), NULL
    FROM defined LEFT JOIN gatecheck.operation USING (operation)
), statements (section, subject, place, statement) AS (
    -- Other settings than these two are named only where they are not the connection's defaults.
    SELECT section, subject, place,
           concat(before, 'SELECT ',
                  gatecheck.export_call(function, arguments, CASE function WHEN 'gate_define' THEN E',\n    ' ELSE ', ' END, steps),
                  E';\n', after)
    FROM calls, LATERAL (
        SELECT string_agg(format(E'SET %s = %s;\n', key, CASE key WHEN 'search_path' THEN value ELSE quote_literal(value) END),
                          '' ORDER BY key COLLATE "C"),
               string_agg(format(E'RESET %s;\n', key), '' ORDER BY key COLLATE "C")
        FROM jsonb_each_text(settings) JOIN pg_settings ON name = key
        WHERE key IN ('search_path', 'TimeZone') OR value <> reset_val) AS s (before, after)
    UNION ALL
    SELECT 1, operation, 2 * place,
           format(E'-- Left out: retired version %s of %s no longer compiles.\n', to_json(version), to_json(operation))
    FROM versions WHERE id = ANY (broken)
)
SELECT coalesce(string_agg(statement, E'\n' ORDER BY section, subject COLLATE "C", place), '') FROM statements
$$;
REVOKE ALL ON FUNCTION gatecheck.export_value, gatecheck.export_call, gatecheck.export FROM PUBLIC;

CREATE FUNCTION gate_export(operation text = NULL) RETURNS text
    LANGUAGE c AS 'MODULE_PATHNAME', 'gatecheck_export';
COMMENT ON FUNCTION gate_export IS
    'the SQL that recreates the contracts, grants, guards and fixtures of one operation, or of all that the caller owns';
