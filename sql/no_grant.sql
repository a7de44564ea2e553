\i test/fixtures/fresh.sql
-- Everything in the extension, used by a login role that was granted nothing.  The objects come from
-- pg_depend, so a new one changes this test's output.
CREATE ROLE regress_nobody LOGIN;
\i test/fixtures/effect_tables.sql
CREATE TABLE refunds (order_id int, amount numeric);
UPDATE orders SET flagged = true WHERE id = 2;
SELECT define_refund('INSERT INTO refunds VALUES (o.id, p.amount)'),
       gate_attach('refunds', 'refund'), gate_guard('orders', '{refund}', '{refunded}'),
       gate_grant('refund', 'pg_monitor');
SELECT gate_grant('refund', 'pg_signal_backend'), gate_revoke('refund', 'pg_signal_backend');
SELECT action FROM gate_admit('refund', '{"order_id": 1, "amount": 1}', key => 'paid');
SELECT id AS held FROM gate_admit('refund', '{"order_id": 2, "amount": 1}', key => 'held') \gset
SELECT gate_capture(:'held', 'flagged');

-- Arguments that the owner would succeed with, by name or by name and type.  Any other is NULL.
CREATE TABLE samples (argument text PRIMARY KEY, value text);
INSERT INTO samples VALUES
    ('operation', 'refund'), ('operations', '{refund}'), ('version', '1'), ('key', 'paid'), ('name', 'flagged'),
    ('proposal', '{"order_id": 1, "amount": 1}'), ('context', '{}'), ('facts', '{}'), ('action', 'commit'),
    ('receipt', :'held'), ('receipt gate_receipt', '(,commit,,,,,,,,,,,,,,)'), ('reviewer', 'ann'),
    ('relation', 'refunds'), ('role', 'regress_nobody'), ('privilege', 'audit'), ('state', 'retired'),
    ('provider', 'mcp'), ('response', '{}'), ('evidence', '0'), ('schema', '{"type": "object"}'), ('instance', '1'),
    ('reason', 'backfill'), ('value', '1'), ('type', '1700'), ('typmod', '-1');

CREATE VIEW members AS
SELECT classid, objid FROM pg_depend
WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'gatecheck');

CREATE TABLE uses AS
SELECT p.oid::regproc::text COLLATE "C" AS object, format('SELECT %s(%s)', p.oid::regproc, (
    SELECT string_agg(CASE type WHEN 'record'::regtype THEN 'ROW(1)' WHEN 'anyelement'::regtype THEN '1'
                      ELSE format('%L::%s', (SELECT value FROM samples WHERE argument IN (name, name || ' ' || type::regtype)
                                             ORDER BY length(argument) DESC LIMIT 1), type::regtype) END,
                      ', ' ORDER BY place)
    FROM unnest(p.proargtypes::oid[], p.proargnames) WITH ORDINALITY AS a (type, name, place)
    WHERE place <= p.pronargs - p.pronargdefaults)) AS statement
FROM members JOIN pg_proc AS p ON classid = 'pg_proc'::regclass AND objid = p.oid
    AND 'internal'::regtype <> ALL (p.proargtypes::oid[])
UNION ALL
SELECT objid::regclass::text, format('SELECT t FROM %s AS t', objid::regclass)
FROM members WHERE classid = 'pg_class'::regclass;

CREATE FUNCTION outcome(statement text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    result text;
BEGIN
    EXECUTE format('SELECT string_agg(coalesce(quote_literal(v::text), ''null''), '' '') FROM (%s) AS s (v)', statement)
        INTO result;
    RETURN coalesce(left(result, 50), 'no rows');
EXCEPTION WHEN OTHERS THEN
    RETURN SQLSTATE;
END $$;

SELECT gate_prune('1 day');
-- There is something to see in every view and table.
SELECT count(*), count(*) FILTER (WHERE outcome(statement) = 'no rows') FROM uses WHERE statement LIKE 'SELECT t FROM%';
CREATE VIEW contents AS
SELECT query_to_xml(statement, true, false, '')::text FROM uses WHERE statement LIKE 'SELECT t FROM%'
UNION ALL SELECT tgname FROM pg_trigger;
CREATE TABLE contents_before AS TABLE contents;
GRANT SELECT ON uses TO PUBLIC;

SET SESSION AUTHORIZATION regress_nobody;
SELECT object, outcome(statement) FROM uses WHERE object NOT LIKE 'gatecheck.%' ORDER BY 1;
SELECT DISTINCT outcome(statement) FROM uses WHERE object LIKE 'gatecheck.%';
RESET SESSION AUTHORIZATION;

-- The private schema is open where the extension is installed into it.
GRANT USAGE ON SCHEMA gatecheck TO PUBLIC;
SET SESSION AUTHORIZATION regress_nobody;
SELECT object, outcome(statement) FROM uses WHERE object LIKE 'gatecheck.%' ORDER BY 1;
RESET SESSION AUTHORIZATION;

-- It may write to no table or view, and has changed nothing.
SELECT count(*) FROM members WHERE classid = 'pg_class'::regclass
AND has_table_privilege('regress_nobody', objid, 'INSERT, UPDATE, DELETE, TRUNCATE, REFERENCES, TRIGGER');
SELECT count(*) FROM ((TABLE contents EXCEPT TABLE contents_before) UNION (TABLE contents_before EXCEPT TABLE contents)) AS changes;
DROP ROLE regress_nobody;
