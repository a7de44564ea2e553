\i test/fixtures/fresh.sql

-- Every public object explains itself in \df+, \dv+ and \dT+.
SELECT o.type, o.identity AS lacks_a_comment
FROM pg_depend d, pg_identify_object(d.classid, d.objid, 0) o
WHERE d.refobjid = (SELECT oid FROM pg_extension WHERE extname = 'gatecheck') AND d.deptype = 'e'
  AND o.schema = 'public' AND o.identity NOT LIKE '%[]'
  AND NOT EXISTS (SELECT FROM pg_description c WHERE (c.classoid, c.objoid, c.objsubid) = (d.classid, d.objid, 0))
  -- A view's row type is explained by the view.
  AND NOT EXISTS (SELECT FROM pg_depend i WHERE (i.classid, i.objid, i.deptype) = (d.classid, d.objid, 'i'))
ORDER BY 1, 2;

CREATE TABLE counters (id int PRIMARY KEY, value int NOT NULL);

-- Installs into a schema, and uses the extension without having that schema on the search path.
CREATE FUNCTION try_schema(chosen text, OUT misplaced bigint, OUT actions text[], OUT receipts bigint,
                           OUT counter int, OUT left_behind bigint) LANGUAGE plpgsql AS $try$
BEGIN
    DELETE FROM counters;
    INSERT INTO counters VALUES (1, 0);
    EXECUTE format('CREATE SCHEMA %1$I; CREATE EXTENSION gatecheck SCHEMA %1$I', chosen);

    SELECT count(*) INTO misplaced
    FROM pg_depend d, pg_identify_object(d.classid, d.objid, 0) o
    WHERE d.refobjid = (SELECT oid FROM pg_extension WHERE extname = 'gatecheck') AND d.deptype = 'e'
      AND o.schema NOT IN (quote_ident(chosen), 'gatecheck');

    EXECUTE format($sql$
        SELECT %1$I.gate_define('count', '1', '{"type": "object", "properties": {"by": {"type": "integer"}}}', ARRAY[
            %1$I.gate_lock('c', 'counters', 'c.id = 1', owner => 'true'),
            %1$I.gate_rule('small', 'business', 'p.by < 10'),
            %1$I.gate_rule('rising', 'policy', 'p.by > 0'),
            %1$I.gate_effect('UPDATE counters SET value = value + p.by WHERE id = c.id')])$sql$, chosen);
    EXECUTE format($sql$
        SELECT array_agg(r.action) FROM unnest('{3, 30, -1}'::text[]) step,
            %1$I.gate_admit('count', '{"by": ' || step || '}', key => step) r$sql$, chosen) INTO actions;
    EXECUTE format($sql$SELECT actions || r.action FROM (SELECT $1) a (actions), %1$I.gate_holds h,
                               %1$I.gate_approve(h.id, 'a reviewer') r$sql$, chosen) INTO actions USING actions;
    EXECUTE format('SELECT count(*) FROM %I.gate_receipts', chosen) INTO receipts;
    SELECT value INTO counter FROM counters;

    -- Without CASCADE: the schema must be empty again.
    EXECUTE format('DROP EXTENSION gatecheck; DROP SCHEMA %I', chosen);
    SELECT count(*) INTO left_behind FROM pg_namespace WHERE nspname = 'gatecheck';
END $try$;

DROP EXTENSION gatecheck;
SELECT * FROM try_schema('gates');
SELECT * FROM try_schema('gatecheck');
SELECT * FROM try_schema('My Gates; -- select');

-- A schema of that name that is someone else's is never taken over.
CREATE SCHEMA gatecheck;
\set VERBOSITY sqlstate
CREATE EXTENSION gatecheck;
DROP SCHEMA gatecheck;

CREATE EXTENSION gatecheck;
