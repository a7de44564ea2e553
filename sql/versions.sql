\i test/fixtures/fresh.sql
\i test/fixtures/shop.sql
CREATE FUNCTION define(version text, state text = 'enforce', alongside boolean = false, steps gate_step[] = '{}',
                       context json = NULL) RETURNS boolean LANGUAGE sql
RETURN gate_define('op', version, format($${"type": "object", "properties": {"v": {"const": "%s"}, "n": {"type": "integer"}}}$$, version)::json,
                   steps, context, 'v', state, alongside, require_key => false) IS NOT NULL;
CREATE FUNCTION pick(proposal text, version text = NULL) RETURNS text LANGUAGE sql
RETURN (SELECT concat_ws(' ', action, r.version, code, violations -> 0 ->> 'detail') FROM gate_admit('op', proposal, version => version) AS r);
CREATE VIEW states AS SELECT string_agg(version || ' ' || state, ', ' ORDER BY version) FROM gate_contracts WHERE operation = 'op';

-- Enforcing retires the others, unless alongside.
SELECT define('1'), define('2'), define('3', alongside => true), define('4', 'retired');
TABLE states;

-- The caller picks, else the proposal, else the one enforced last. Nothing is adapted.
SELECT p, v, pick(p, v) FROM (VALUES
    ('{}', NULL), ('{"v": "2"}', NULL), ('{"v": "3"}', NULL), ('{}', '2'), ('{"v": "3"}', '2'),
    ('{"v": "1"}', NULL), ('{"v": "4"}', NULL), ('{"v": "9"}', NULL), ('{"v": 2}', NULL), ('{"v": null}', NULL),
    ('{}', '1'), ('{"v": "2"}', '9'), ('{', '9')) AS t (p, v);
SELECT gate_set_state('op', '2', 'enforce', alongside => true);
SELECT pick('{}');

-- Defining a version again leaves its state alone.
SELECT define('1');
TABLE states;

-- With none enforced the operation is paused; a key still replays. Rolling back is one call.
SELECT action, version FROM gate_admit('op', '{}', key => 'k');
SELECT gate_set_state('op', '2', 'retired'), gate_set_state('op', '3', 'observe');
SELECT pick('{}'), pick('{}', '3');
SELECT action, version, replayed FROM gate_admit('op', '{}', key => 'k');
SELECT gate_set_state('op', '1', 'enforce');
SELECT pick('{}'), * FROM states;
BEGIN;
SELECT gate_set_state('op', '2', 'enforce');
SELECT pick('{}');
ROLLBACK;
SELECT pick('{}');
SELECT outcome(s) FROM unnest(ARRAY[
    $$SELECT gate_set_state('op', '9', 'enforce')$$, $$SELECT gate_set_state('op', '1', 'paused')$$,
    $$SELECT gate_set_state('op', NULL, 'enforce')$$, $$SELECT gate_set_state('none', '1', 'enforce')$$]) AS s;

-- An observer ignores version_field, and the caller's version.
CREATE VIEW observed AS
SELECT e.key, e.action AS enforced, o.version, o.action, o.gate, o.rule, o.code
FROM gate_receipts AS o JOIN gate_receipts AS e ON e.id = o.observes WHERE e.key IS NOT NULL ORDER BY e.key, o.version;
SELECT action FROM gate_admit('op', '{"v": "1"}', key => 'o1', version => '1');
SELECT action FROM gate_admit('op', '{"v": "1", "n": 1.5}', key => 'o2');
SELECT code FROM gate_admit('op', '{"v": "3"}', key => 'o3');
TABLE observed;

-- Whatever goes wrong in an observer is its own verdict.
CREATE TABLE gone (id integer PRIMARY KEY);
CREATE FUNCTION explode() RETURNS integer STABLE LANGUAGE plpgsql AS $$BEGIN RAISE 'boom' USING ERRCODE = '40001'; END$$;
SELECT define('divides', 'observe', steps => ARRAY[gate_rule('ratio', 'business', '1 / p.n > 0')]),
       define('raises', 'observe', steps => ARRAY[gate_read('x', 'SELECT explode() AS y')]),
       define('context', 'observe', context => '{"type": "object", "required": ["region"]}'),
       define('table', 'observe', steps => ARRAY[gate_lock('g', 'gone', 'g.id = p.n', 'true')]);
DROP TABLE gone;
-- Even a fact that jsonb cannot hold.
SELECT define('unstorable', 'observe', steps => ARRAY[gate_read('x', $$SELECT '"\u0000"'::json AS y$$), gate_rule('none', 'business', 'x.y IS NULL')]);
SELECT action, code FROM gate_admit('op', '{"n": 0}', key => 'o4');
SELECT * FROM observed WHERE key = 'o4';

-- A version that no longer compiles cannot replace one that works, but can be retired.
SELECT outcome($$SELECT gate_set_state('op', 'table', 'enforce')$$), outcome($$SELECT gate_set_state('op', 'table', 'retired')$$);

-- An observer sees the rows before the effects, and writes nothing but its own records: no effect, hold or key.
SELECT FROM gate_define('refund', '1', refund_schema(), refund_steps());
SELECT FROM gate_define('refund', '2', refund_schema(), refund_steps() || gate_rule('small', 'policy', 'p.amount < 70'),
                        state => 'observe');
SELECT verdict(r) FROM gate_admit('refund', '{"orderId": "a", "amount": 60, "revision": 1}', :'t1', 'r1') AS r;
SELECT verdict(r) FROM gate_admit('refund', '{"orderId": "b", "amount": 80}', :'t1', 'r2') AS r;
SELECT verdict(r) FROM gate_admit('refund', '{"orderId": "c", "amount": 13}', :'t1', 'r3') AS r;
-- A replay and a dry run are not observed.
SELECT verdict(r) FROM gate_admit('refund', '{"orderId": "b", "amount": 80}', :'t1', 'r2') AS r;
SELECT verdict(r) FROM gate_dry_run('refund', '{"orderId": "c", "amount": 80}', :'t1') AS r;
SELECT * FROM observed WHERE key LIKE 'r%';
SELECT (SELECT count(*) FROM refunds), (SELECT count(*) FROM gate_holds), (SELECT count(*) FROM gate_receipts WHERE operation = 'refund');
SELECT outcome(format('SELECT gate_approve(%L, %L)', id, 'ann')) LIKE '%is not a hold%' FROM gate_receipts WHERE action = 'hold_for_review';
