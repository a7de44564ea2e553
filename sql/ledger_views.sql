\i test/fixtures/fresh.sql
\i test/fixtures/shop.sql
SELECT FROM gate_define('refund', '1', refund_schema(), refund_steps());
SELECT FROM gate_define('other', '1', refund_schema(), refund_steps());
CREATE ROLE regress_stranger;
CREATE ROLE regress_pinned;
CREATE ROLE regress_auditor;
SELECT FROM unnest('{audit, review}'::text[]) AS p, gate_grant('refund', 'regress_auditor', p) AS a,
    gate_grant('other', 'regress_auditor', p) AS b, gate_grant('refund', 'regress_pinned', p, '{"tenant": "t1"}') AS c;
SELECT count(*)
FROM (SELECT * FROM generate_series(1, 200) AS n, unnest('{refund, other}'::text[]) AS operation,
                    unnest('{t1, t2}'::text[]) AS tenant ORDER BY 1, 2, 3) AS calls,
    gate_admit(operation, json_build_object('orderId', ('{a, flagged, theirs, none}'::text[])[n % 4 + 1], 'amount', 1)::text,
               jsonb_build_object('tenant', tenant, 'actor', 'bot'), tenant || '/' || n);
SELECT code FROM gate_deny((SELECT id FROM gate_holds WHERE key = 't1/1' AND operation = 'other'), 'ann', 'secret');
SELECT FROM gate_fixture('other', 'secret', '{}', '{}', '{}', 'reject');

-- No view can be written, whatever is granted on it.
GRANT ALL ON ALL TABLES IN SCHEMA public TO regress_auditor;
SET ROLE regress_auditor;
SELECT relname, pg_relation_is_updatable(oid, true) AS updatable FROM pg_class
WHERE relkind = 'v' AND relname LIKE 'gate\_%' AND pg_relation_is_updatable(oid, true) <> 0;
SELECT outcome(s) FROM unnest(ARRAY['DELETE FROM gate_receipts', 'UPDATE gate_evidence SET raw = NULL',
    'INSERT INTO gate_history DEFAULT VALUES', 'DELETE FROM gate_holds', 'DELETE FROM gate_fixtures',
    $$UPDATE gate_contracts SET state = 'retired'$$]) AS s;
RESET ROLE;

-- A plan reads the same whether or not a hidden row matches, buffers included.
CREATE FUNCTION explained(query text, value text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE format(query, value);
    EXECUTE 'EXPLAIN (ANALYZE, BUFFERS, TIMING OFF, SUMMARY OFF, FORMAT JSON) ' || format(query, value) INTO plan;
    RETURN replace((plan -> 0 -> 'Plan')::text, value, '?');
END $$;
CREATE VIEW probes AS
SELECT query, explained(query, hidden) = explained(query, absent) AS alike FROM (VALUES
    ('SELECT FROM gate_receipts WHERE key >= %1$L AND key < %1$L || $$~$$', 't2/', 't3/'),
    ('SELECT FROM gate_receipts WHERE key = %L', 't2/7', 't3/7'),
    ('SELECT FROM gate_history WHERE tenant = %L', 't2', 't3'),
    ('SELECT FROM gate_holds WHERE operation = %L', 'other', 'never'),
    ('SELECT FROM gate_evidence WHERE note = %L', 'secret', 'absent'),
    ('SELECT FROM gate_fixtures WHERE name = %L', 'secret', 'absent'),
    ('SELECT FROM gate_contracts WHERE operation = %L', 'other', 'never')) AS p (query, hidden, absent);
GRANT SELECT ON probes TO PUBLIC;
ANALYZE;
SET ROLE regress_stranger;
TABLE probes;
SET ROLE regress_pinned;
SELECT bool_and(alike) FROM probes;

-- Each role sees its own part, and a function in its query meets no other row.
CREATE FUNCTION pg_temp.ours(key text) RETURNS boolean LANGUAGE plpgsql COST 0.0001
    AS $$BEGIN ASSERT key LIKE 't1/%' AND current_user = 'regress_pinned'; RETURN true; END$$;
SELECT operation, tenant, count(*) FROM gate_history WHERE pg_temp.ours(key) GROUP BY 1, 2;
RESET ROLE;
SELECT FROM gate_grant('other', 'regress_pinned', 'audit');
SET ROLE regress_pinned;
SELECT operation, tenant, count(*) FROM gate_history GROUP BY 1, 2 ORDER BY 1, 2;
SELECT operation, tenant, count(*) FROM gate_holds GROUP BY 1, 2 ORDER BY 1, 2;
RESET ROLE;
SELECT FROM gate_revoke('other', 'regress_pinned', 'audit');

-- What is handed to the indexes changes no answer: each query is also run on plain copies of the views.
CREATE FUNCTION agree(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    rows text[];
    copied text[];
BEGIN
    EXECUTE format('SELECT ARRAY(SELECT q::text FROM (%s) AS q)', query) INTO rows;
    EXECUTE format('SELECT ARRAY(SELECT q::text FROM (%s) AS q)', replace(query, 'gate_', 'copy_')) INTO copied;
    RETURN CASE WHEN rows = copied AND rows <> '{}' THEN 'ok' ELSE query END;
END $$;
SET ROLE regress_auditor;
CREATE TEMP TABLE copy_receipts AS TABLE gate_receipts;
CREATE TEMP TABLE copy_evidence AS TABLE gate_evidence;
CREATE TEMP TABLE copy_holds AS TABLE gate_holds;
SELECT decided_at AS middle FROM copy_receipts ORDER BY id OFFSET 400 LIMIT 1 \gset
SET TimeZone = 'Asia/Kathmandu';
SELECT agree(format('SELECT id FROM gate_receipts WHERE %s ORDER BY id', format(shape, operator, value))), count(*)
FROM unnest('{<, <=, =, >=, >, <>}'::text[]) AS operator,
     unnest(ARRAY['decided_at %s %s', '%2$s %1$s decided_at']) AS shape,
     unnest(ARRAY[format('%L::timestamptz', :'middle'), format('%L::timestamp', :'middle'::timestamptz::timestamp)]) AS value
GROUP BY 1;
SELECT agree(query), count(*) FROM unnest(ARRAY[
    $$SELECT count(*) FROM gate_receipts WHERE decided_at > '-infinity' AND decided_at < 'infinity'$$,
    $$SELECT count(*) FROM gate_receipts WHERE decided_at BETWEEN '1900-01-01' AND '20000-01-01'$$,
    $$SELECT count(*) FROM gate_receipts WHERE decided_at >= current_date - 1 AND attempt = 1 AND code IS NULL$$,
    $$SELECT count(*) FROM gate_receipts WHERE key = NULL::text OR key LIKE 't1/1%'$$,
    $$SELECT count(*) FROM gate_receipts WHERE key > 't1/5' AND action IN ('commit', 'reject') AND key <> ALL ('{t2/2}')$$,
    $$SELECT r FROM gate_receipts AS r ORDER BY decided_at DESC, id DESC LIMIT 20$$,
    $$SELECT id FROM gate_receipts ORDER BY decided_at, id DESC LIMIT 20$$,
    $$SELECT min(decided_at), max(decided_at) FROM gate_receipts$$,
    $$SELECT h::text FROM gate_holds AS h ORDER BY held_at, id LIMIT 3$$,
    $$SELECT e.* FROM gate_receipts JOIN gate_evidence AS e USING (id) WHERE key = 't1/3' ORDER BY id$$,
    $$SELECT id, raw FROM gate_receipts LEFT JOIN gate_evidence USING (id) ORDER BY id$$,
    $$SELECT id, (SELECT raw FROM gate_evidence AS e WHERE e.id = r.id) FROM gate_receipts AS r ORDER BY id$$,
    $$SELECT count(*) FROM gate_receipts AS r WHERE NOT EXISTS (SELECT FROM gate_holds AS h WHERE h.key = r.key)$$,
    $$SELECT n, id FROM generate_series(1, 9) AS n,
      LATERAL (SELECT id FROM gate_receipts WHERE key = 't1/' || n ORDER BY id LIMIT 1) AS r ORDER BY n$$]) AS query
GROUP BY 1;
RESET TimeZone;

-- A page, a span of time and a key's evidence read a few of the 801 receipts, for a pinned role too.
CREATE FUNCTION pg_temp.reads_few(query text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    counting constant text := $q$SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class
        WHERE relnamespace = 'gatecheck'::regnamespace AND relname ~ '^(receipt|evidence|hold)'$q$;
    before bigint;
    after bigint;
BEGIN
    EXECUTE counting INTO before;
    EXECUTE query;
    EXECUTE counting INTO after;
    RETURN after - before BETWEEN 1 AND 90;
END $$;
CREATE TEMP VIEW quick AS
SELECT query, pg_temp.reads_few(query) FROM unnest(ARRAY[
    'SELECT * FROM gate_receipts ORDER BY decided_at DESC LIMIT 5',
    'SELECT * FROM gate_history ORDER BY decided_at DESC LIMIT 5',
    'SELECT * FROM gate_evidence ORDER BY decided_at DESC LIMIT 5',
    'SELECT * FROM gate_holds ORDER BY held_at LIMIT 1',
    $$SELECT * FROM gate_history WHERE decided_at >= (SELECT max(decided_at) FROM gate_history)$$,
    $$SELECT e.* FROM gate_receipts JOIN gate_evidence AS e USING (id) WHERE key = 't1/3'$$,
    $$SELECT * FROM gate_evidence WHERE id IN (SELECT id FROM gate_receipts WHERE key = 't1/3')$$]) AS query;
GRANT SELECT ON quick TO PUBLIC;
TABLE quick;
SET ROLE regress_pinned;
SELECT query FROM quick WHERE NOT reads_few;

-- Cursors keep the rows of their snapshot, past a savepoint and past the commit.
BEGIN;
DECLARE oldest SCROLL CURSOR WITH HOLD FOR SELECT key FROM gate_holds ORDER BY held_at;
SAVEPOINT s;
FETCH oldest;
ROLLBACK TO s;
SELECT count(*) FROM gate_holds, gate_deny(id, 'ann');
COMMIT;
FETCH oldest;
FETCH PRIOR FROM oldest;
CLOSE oldest;

-- The wrapper runs a table's query as a superuser, so it serves no table but ours.
RESET ROLE;
GRANT USAGE ON FOREIGN SERVER gatecheck TO regress_auditor;
SET ROLE regress_auditor;
CREATE FOREIGN TABLE pg_temp.mine (who text) SERVER gatecheck
    OPTIONS (privileges 'audit', query $$SELECT current_user::text AS who, 'refund' AS operation$$);
TABLE mine;

RESET ROLE;
DROP OWNED BY regress_stranger, regress_pinned, regress_auditor;
SELECT FROM unnest('{refund, other}'::text[]) AS o, unnest('{audit, review}'::text[]) AS p,
    unnest('{regress_pinned, regress_auditor}'::regrole[]) AS r, gate_revoke(o, r, p);
DROP ROLE regress_stranger, regress_pinned, regress_auditor;
