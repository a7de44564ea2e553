\i test/fixtures/fresh.sql
\i test/fixtures/shop.sql
-- Every function of the extension, with each argument wrong in every way that its type allows, called by
-- ordinary roles.  The functions come from pg_depend, so a new one is covered at once.
CREATE ROLE regress_owner;
CREATE ROLE regress_pinned;
CREATE ROLE regress_computed;
GRANT USAGE ON SCHEMA gatecheck TO PUBLIC;
GRANT EXECUTE ON FUNCTION gate_define TO PUBLIC;
ALTER TABLE orders OWNER TO regress_owner;
ALTER TABLE refunds OWNER TO regress_owner;
SET ROLE regress_owner;
SELECT FROM gate_define('refund', '1', refund_schema(), refund_steps());
SELECT count(gate_grant('refund', 'regress_pinned', privilege, :'t1')),
       count(gate_grant('refund', 'regress_computed', privilege, context_sql => quote_literal(:'t1')))
FROM unnest('{admit, review, audit}'::text[]) AS privilege;
SELECT id AS held, r::text AS receipt
FROM gate_admit('refund', '{"orderId": "flagged", "amount": 1}', '{"tenant": "t1", "actor": "other"}', 'held') AS r \gset
SELECT gate_capture(:'held', 'flagged');
RESET ROLE;

-- Good arguments, by name and type or by name.  Any other has its default, or is NULL.
CREATE TABLE good (argument text PRIMARY KEY, value text);
INSERT INTO good VALUES
    ('operation', 'refund'), ('operations', '{refund}'), ('version', '1'), ('key', 'k'), ('name', 'flagged'),
    ('proposal', '{"orderId": "a", "amount": 1}'), ('context', '{}'), ('facts', '{}'), ('action', 'commit'),
    ('receipt', :'held'), ('receipt gate_receipt', :'receipt'), ('reviewer', 'bot'), ('reason', 'why'),
    ('relation', 'refunds'), ('role', 'regress_pinned'), ('state', 'enforce'), ('provider', 'mcp'), ('evidence', '0'),
    ('response', '{"name": "refund", "arguments": {"orderId": "a", "amount": 1}}'),
    ('schema', '{"type": "object"}'), ('instance', '1'), ('value', '1'), ('type', '1700'), ('typmod', '-1');

CREATE TABLE bad (type regtype, value text);
INSERT INTO bad SELECT type, value FROM (VALUES
    ('{text}'::regtype[], ARRAY['', ' ', repeat('é', 5000), '"', '''', '%s%n', E'\\', E'\uFEFF{}', 'null', '[]', '/', '0']),
    ('{json, jsonb}', ARRAY['null', 'true', '0', '""', '"{\"tenant\": \"t1\"}"', '[]', '[{}]', '["tenant", "t1"]', '{}',
                            '{"": null}', '{"tenant": [], "actor": {}, "model": 1, "o": 2}', '1e1000',
                            repeat('[', 2000) || repeat(']', 2000)]),
    ('{integer}', ARRAY['0', '-1', '2147483647', '-2147483648']),
    ('{boolean}', ARRAY['true', 'false']),
    ('{numeric}', ARRAY['NaN', 'Infinity']),
    ('{uuid}', ARRAY['00000000-0000-0000-0000-000000000000']),
    ('{interval}', ARRAY['0', '-1 day', '178000000 years', '-178000000 years']),
    ('{timestamptz}', ARRAY['infinity', '-infinity', '4000-01-01 BC', '200000-01-01']),
    ('{oid, regclass, regrole}', ARRAY['0', '1', '10', '1259', '2662', '4294967295']),
    ('{regclass}', ARRAY['gatecheck.receipt', 'gate_receipts', 'refunds_id_seq', 'gate_step']),
    ('{text[]}', ARRAY['{""}', '{refund, refund}', '{{refund}, {x}}', '[-5:-5]={refund}', '{refund, NULL}']),
    ('{uuid[]}', ARRAY[format('{{%1$s}, {%1$s}}', :'held'), format('[-5:-4]={%s, NULL}', :'held')]),
    ('{regrole[]}', ARRAY['{0}', '{{10}, {10}}']),
    ('{gate_step[]}', ARRAY['{"(,,,)"}', '{"(lock,,,)"}', '{"(lock,o,0,{})"}', '{"(rule,r,,[])"}', '{"(rule,r,,1)"}',
                            '{{"(each,e,,{})"}}'])
) AS v (types, "values"), unnest(types) AS type, unnest("values") AS value;

-- A receipt that a caller has put together: all null, or with one field wrong.
INSERT INTO bad VALUES ('gate_receipt', jsonb_populate_record(NULL::gate_receipt, '{}'));
INSERT INTO bad SELECT 'gate_receipt', jsonb_populate_record(r, jsonb_build_object('action', action) ||
    jsonb_build_object(attname, CASE atttypid WHEN 'jsonb'::regtype THEN value::jsonb ELSE to_jsonb(value) END))
FROM (SELECT :'receipt'::gate_receipt) AS g (r), unnest('{commit, reject, hold_for_review}'::text[]) AS action,
     pg_attribute JOIN (TABLE bad UNION ALL SELECT DISTINCT type, NULL FROM bad) AS b ON type = atttypid
WHERE attrelid = 'gate_receipt'::regclass AND coalesce(length(value), 0) < 100;

CREATE TABLE arguments AS
SELECT p.oid::regproc AS function, place, coalesce(name, '') AS name, place > pronargs - pronargdefaults AS optional,
       CASE WHEN typtype = 'p' THEN 'numeric' ELSE type::regtype END AS type
FROM pg_depend JOIN pg_proc AS p ON (classid, objid, deptype) = (p.tableoid, p.oid, 'e'),
     unnest(p.proargtypes::oid[], p.proargnames) WITH ORDINALITY AS a (type, name, place) JOIN pg_type ON pg_type.oid = type
WHERE refobjid = (SELECT oid FROM pg_extension WHERE extname = 'gatecheck') AND prokind = 'f';

-- This lists the types of argument that have no wrong values above.
SELECT DISTINCT type FROM arguments WHERE type NOT IN (SELECT type FROM bad) AND name <> '';
INSERT INTO bad SELECT DISTINCT type, value FROM arguments, unnest('{NULL, "{}", "{NULL}"}'::text[]) AS value
WHERE value IS NULL OR type::text LIKE '%[]';

CREATE TABLE calls AS
SELECT wrong.function::text, format('SELECT count(f::text) FROM (SELECT %s(%s)) AS s (f)', wrong.function, (
    SELECT string_agg(format('%s%L::%s', quote_ident(nullif(a.name, '')) || ' => ',
                             CASE a.place WHEN wrong.place THEN bad.value ELSE g.value END, a.type), ', ' ORDER BY a.place)
    FROM arguments AS a LEFT JOIN LATERAL (SELECT value FROM good WHERE argument IN (a.name, a.name || ' ' || a.type)
                                           ORDER BY length(argument) DESC LIMIT 1) AS g ON true
    WHERE a.function = wrong.function AND (a.place = wrong.place OR NOT a.optional OR g.value IS NOT NULL))) AS statement
FROM arguments AS wrong JOIN bad USING (type);
GRANT SELECT ON calls TO PUBLIC;
SELECT count(*) > 1000 FROM calls;

-- Each call is undone.  It may succeed or raise, but not crash, and not raise an internal error.
CREATE FUNCTION state_of(statement text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE statement;
    RAISE SQLSTATE 'ZZ000';
EXCEPTION WHEN OTHERS THEN
    RETURN SQLSTATE || ' ' || SQLERRM;
END $$;
\set sweep 'SELECT DISTINCT function, left(state, 80) FROM calls, state_of(statement) AS state WHERE state LIKE ''XX%'' ORDER BY 1, 2'
SET client_min_messages = error;
SET ROLE regress_pinned;
:sweep;
SELECT state_of(statement) FROM calls WHERE function = 'gate_admit' AND statement LIKE '%context => E''"{%';
SET ROLE regress_computed;
:sweep;
SET ROLE regress_owner;
:sweep;

-- No view or foreign table of the extension can be written, whatever is granted on it.
RESET ROLE;
GRANT ALL ON ALL TABLES IN SCHEMA public TO regress_owner;
CREATE VIEW writes AS
SELECT relname, format(template, oid::regclass, (SELECT attname FROM pg_attribute WHERE (attrelid, attnum) = (oid, 1))) AS statement
FROM pg_depend JOIN pg_class ON (classid, objid, deptype) = (pg_class.tableoid, oid, 'e'),
     unnest(ARRAY['DELETE FROM %s', 'UPDATE %s SET %I = NULL', 'INSERT INTO %s DEFAULT VALUES', 'TRUNCATE %s',
                  'MERGE INTO %s USING (SELECT) AS s ON true WHEN MATCHED THEN DELETE']) AS template
WHERE refobjid = (SELECT oid FROM pg_extension WHERE extname = 'gatecheck') AND relkind IN ('v', 'f');
SELECT count(DISTINCT relname) > 8 FROM writes;
SELECT statement, state FROM writes, state_of(statement) AS state WHERE left(state, 5) NOT IN ('55000', '0A000', '42809');
GRANT SELECT ON writes TO PUBLIC;
SET ROLE regress_owner;
SELECT statement, state FROM writes, state_of(statement) AS state WHERE left(state, 5) NOT IN ('55000', '0A000', '42809', '42501');

RESET ROLE;
DROP OWNED BY regress_owner, regress_pinned, regress_computed CASCADE;
DROP ROLE regress_owner, regress_pinned, regress_computed;
