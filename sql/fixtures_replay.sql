\i test/fixtures/fresh.sql
\i test/fixtures/shop.sql
CREATE FUNCTION receipt(proposal text, context jsonb = '{"tenant": "t1"}', operation text = 'refund') RETURNS uuid LANGUAGE sql
RETURN (SELECT id FROM gate_admit(operation, proposal, context, gen_random_uuid()::text));
CREATE FUNCTION capture(receipt uuid, name text) RETURNS text LANGUAGE sql
RETURN replace(outcome(format('SELECT gate_capture(%L, %L)', receipt, name)), receipt::text, '...');
SELECT FROM gate_define('refund', '1', refund_schema(), refund_steps(), keep => 'all');

-- Every gate from "parser" to "state" can be captured.
SELECT name, capture(receipt(proposal, context::jsonb), name) FROM (VALUES
    ('commit', '{"orderId": "a", "amount": 20}', :'t1'),
    ('null', NULL, :'t1'),
    ('parser', E'{"orderId": ''a''\n\\', :'t1'),
    ('schema', '{"orderId": "a", "amount": -1}', :'t1'),
    ('foreign', '{"orderId": "theirs", "amount": 1}', :'t1'),
    ('intern', '{"orderId": "a", "amount": 1}', '{"tenant": "t1", "actor": "intern"}'),
    ('currency', '{"orderId": "theirs", "amount": 1, "currency": "USD"}', '{"tenant": "t2"}'),
    ('balance', '{"orderId": "a", "amount": 81}', :'t1'),
    ('held', '{"orderId": "flagged", "amount": 1}', :'t1'),
    ('stale', '{"orderId": "a", "amount": 1, "revision": 1}', :'t1')) AS t (name, proposal, context);
SELECT name, facts, details FROM gate_fixtures WHERE name IN ('balance', 'foreign', 'schema') ORDER BY name;

-- Others cannot, and a name is not taken over.
SELECT capture(receipt('{"orderId": "b", "amount": 13}'), 'effect');
SELECT FROM gate_admit('refund', '1', key => 'k');
SELECT capture(id, 'key') FROM gate_admit('refund', '2', key => 'k');
SELECT capture(id, 'approved') FROM gate_approve(receipt('{"orderId": "flagged", "amount": 2}'), 'ann');
SELECT capture(receipt('['), 'commit'), capture(receipt('['), ''), capture(gen_random_uuid(), 'unknown');
SELECT FROM gate_define('terse', '1', refund_schema());
SELECT capture(receipt('{"orderId": "a", "amount": 1}', operation => 'terse'), 'no evidence');

-- They replay after the rows have gone, and scan no table.
TRUNCATE orders, refunds;
\set scans 'SELECT sum(seq_scan + idx_scan) FROM pg_stat_xact_user_tables WHERE schemaname = ''public'''
BEGIN READ ONLY;
SELECT count(*) FROM gate_replay('refund');
:scans \gset before_
SELECT * FROM gate_replay('refund');
:scans \gset after_
SELECT :after_sum - :before_sum;
SELECT code FROM gate_dry_run('refund', '{"orderId": "a", "amount": 1}');
:scans \gset after_
SELECT :after_sum - :before_sum;
COMMIT;

-- A version that fails one can observe, but cannot be enforced, by either function.
SELECT outcome($$SELECT gate_define('refund', '2', refund_schema(), steps_without('within_balance'))$$);
SELECT outcome($$SELECT gate_define('refund', '2', refund_schema(), steps_without('not_flagged'), alongside => true)$$);
SELECT FROM gate_define('refund', '2', refund_schema(), steps_without('within_balance'), state => 'observe');
SELECT outcome($$SELECT gate_set_state('refund', '2', 'enforce')$$);
SELECT version, state FROM gate_contracts WHERE operation = 'refund' ORDER BY version;

-- A fixture says which fact it lacks, but only if its verdict needs it.
SELECT FROM gate_define('refund', '3', refund_schema(), refund_steps() || gate_rule('paid', 'business', $$o.status = 'paid'$$),
                        state => 'retired');
SELECT * FROM gate_replay('refund', '3') WHERE NOT ok OR name = 'balance';

-- Exported as SQL, they come back the same.
CREATE TABLE exported AS SELECT name, proposal, context, facts, action, rule, sql FROM gate_fixtures;
SELECT sql FROM exported WHERE name IN ('parser', 'held') ORDER BY name;
SELECT count(*) FROM (SELECT gate_drop_fixture('refund', name) FROM exported) AS dropped;
SELECT count(*) FROM gate_replay('refund');
SELECT outcome(sql), count(*) FROM exported GROUP BY 1;
SELECT count(*) FROM (TABLE exported INTERSECT SELECT name, proposal, context, facts, action, rule, sql FROM gate_fixtures) AS same;

-- Who may do what. A pinned auditor reaches one tenant's.
CREATE ROLE regress_nobody;
CREATE ROLE regress_agent;
CREATE ROLE regress_auditor;
SELECT gate_grant('refund', 'regress_agent'), gate_grant('refund', 'regress_agent', 'review'),
       gate_grant('refund', 'regress_auditor', 'audit', '{"tenant": "t2"}');
SELECT receipt('{}') AS of_t1, receipt('{}', '{"tenant": "t2"}') AS of_t2 \gset
CREATE FUNCTION reach(t1 uuid, t2 uuid) RETURNS text LANGUAGE sql
RETURN (SELECT string_agg(left(outcome(s), 5), ' ') FROM unnest(ARRAY[
    format($$SELECT gate_capture(%L, 't1')$$, t1), format($$SELECT gate_capture(%L, 't2')$$, t2),
    $$SELECT gate_replay('refund')$$, $$SELECT gate_fixture('refund', 'x', '', NULL, NULL, 'reject')$$,
    $$SELECT gate_drop_fixture('refund', 'currency')$$, 'SELECT FROM gatecheck.fixture']) AS s);
SET ROLE regress_nobody;
SELECT reach(:'of_t1', :'of_t2'), (SELECT count(*) FROM gate_fixtures);
SET ROLE regress_agent;
SELECT reach(:'of_t1', :'of_t2'), (SELECT count(*) FROM gate_fixtures);
SET ROLE regress_auditor;
SELECT reach(:'of_t1', :'of_t2');
SELECT name FROM gate_fixtures ORDER BY name;
SELECT name, ok FROM gate_replay('refund');
RESET ROLE;

-- They outlive a version, and go with the whole operation.
SELECT gate_drop('refund', v) FROM unnest('{1,2,3}'::text[]) AS v;
SELECT gate_drop_fixture('refund', 't2'), count(*) FROM gate_fixtures;
SELECT FROM gate_define('refund', '1', refund_schema(), refund_steps());
SELECT gate_drop('refund');
SELECT count(*) FROM gate_fixtures;
DROP OWNED BY regress_nobody, regress_agent, regress_auditor;
DROP ROLE regress_nobody, regress_agent, regress_auditor;

-- Written by hand: per-element rows, totals, the clock, and facts that are absent or malformed.
CREATE TABLE stock (sku text PRIMARY KEY, qty integer, price numeric, until timestamptz);
SELECT FROM gate_define('order', '1',
    '{"type": "object", "properties": {"lines": {"type": "array", "items": {"type": "object",
      "properties": {"sku": {"type": "string"}, "n": {"type": "integer"}}}}}}',
    ARRAY[gate_each('line', 'p.lines'), gate_lock('s', 'stock', 's.sku = line.sku', 'true'),
          gate_total('cost', 'line.n * s.price'), gate_rule('in_stock', 'semantic', 'line.n <= s.qty'),
          gate_rule('on_offer', 'business', 'gate.now < s.until'), gate_rule('cheap', 'policy', 'cost.value < 10')]);
\set row '{"qty": 5, "price": 2, "until": "2030-01-01T00:00:00Z"}'
SELECT count(gate_fixture('order', name, '{"lines": [{"sku": "a", "n": 1}, {"sku": "b", "n": 3}]}', context::jsonb,
                    format('{"s": [%s, %s], "gate": {"now": %s}}', :'row', second, now)::jsonb, action, rule))
FROM (VALUES
    ('good', :'row', '"2029-01-01T00:00:00Z"', '{}', 'commit', NULL),
    ('late', :'row', '"2030-01-01T00:00:00Z"', '{}', 'reject', 'on_offer'),
    ('late, any rule', :'row', '"2030-01-01T00:00:00Z"', '{}', 'reject', NULL),
    ('late, other rule', :'row', '"2030-01-01T00:00:00Z"', '{}', 'reject', 'in_stock'),
    ('not found', 'null', 'null', '{}', 'reject', 's'),
    ('no qty', '{}', 'null', '{}', 'reject', 'in_stock'),
    ('no price', '{"qty": 5, "until": "infinity"}', '"2029-01-01"', '{}', 'reject', NULL),
    ('bad qty', '{"qty": "many"}', 'null', '{}', 'reject', NULL),
    ('bad clock', :'row', '"teatime"', '{}', 'reject', NULL),
    ('bad context', :'row', 'null', '{"tenant": 1}', 'reject', NULL)) AS t (name, second, now, context, action, rule);
SELECT * FROM gate_replay('order');
SELECT gate_fixture('order', 'bad context', '{}', NULL, NULL, 'reject', 'schema_conformance');
SELECT ok FROM gate_replay('order') WHERE name = 'bad context';
SELECT outcome(s) FROM unnest(ARRAY[
    $$SELECT gate_fixture('order', 'x', '{}', '{}', '{}', 'already_committed')$$,
    $$SELECT gate_fixture('order', 'x', '{}', '{}', '{}', 'commit', 'cheap')$$,
    $$SELECT gate_fixture('order', 'x', '{}', '{}', '[]', 'commit')$$,
    $$SELECT gate_fixture('none', 'x', '{}', '{}', '{}', 'commit')$$,
    $$SELECT gate_drop_fixture('order', 'x')$$, $$SELECT gate_replay('order', '2')$$]) AS s;

-- Names match in any case where that is unambiguous, as in rules. A total may stand in for its terms.
SELECT count(gate_fixture('order', '+' || name, '{"lines": [{"sku": "a", "n": 1}]}', '{}', facts::jsonb, 'commit'))
FROM (VALUES
    ('other case', '{"S": [{"Qty": 5, "PRICE": 2, "until": "infinity"}], "Gate": {"Now": "2029-01-01"}}'),
    ('exact case', '{"s": [{"QTY": 0, "qty": 5, "price": 2, "until": "infinity"}], "gate": {"now": "2029-01-01"}}'),
    ('two cases', '{"s": [{"QTY": 0, "Qty": 5, "price": 2, "until": "infinity"}], "gate": {"now": "2029-01-01"}}'),
    ('total', '{"s": [{"qty": 5, "until": "infinity"}], "cost": {"value": 2}, "gate": {"now": "2029-01-01"}}'),
    ('total, high', '{"s": [{"qty": 5, "until": "infinity"}], "cost": {"value": 20}, "gate": {"now": "2029-01-01"}}'),
    ('total and terms', '{"s": [{"qty": 5, "price": 20, "until": "infinity"}], "cost": {"value": 2}, "gate": {"now": "2029-01-01"}}'),
    ('nothing', '{}')) AS t (name, facts);
SELECT name, actual FROM gate_replay('order') WHERE name LIKE '+%';

-- A stored total is not that of a mutated proposal, so no rule is judged by it.
SELECT count(gate_drop_fixture('order', name)) FROM gate_fixtures WHERE name <> '+total';
SELECT gate_release('order') -> 'mutations' ->> 'got_through';

-- A fixture outlives the version that it names, here by a number; but one may be about an unknown version.
CREATE FUNCTION define(version integer) RETURNS text LANGUAGE sql
RETURN gate_define('numbered', version::text, format('{"type": "object", "properties": {"v": {"const": %s}}}', version)::json,
                   version_field => 'v', keep => 'all');
SELECT FROM define(1);
SELECT capture(receipt(p, operation => 'numbered'), p) FROM unnest(ARRAY['{"v": 1}', '{"v": 9}']) AS p;
SELECT FROM define(2);
SELECT gate_drop('numbered', '1');
SELECT * FROM gate_replay('numbered');
SELECT gate_release('numbered') -> 'mutations' -> 'findings';
