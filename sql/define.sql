\i test/fixtures/fresh.sql
-- Some of this breaks contracts on purpose.
ALTER EVENT TRIGGER gatecheck_ddl DISABLE;
\i test/fixtures/shop.sql

-- Defines a contract with a lock on an order and these steps, and takes it back.
CREATE FUNCTION with_steps(VARIADIC steps gate_step[]) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    answer text := outcome(format('SELECT gate_define(%L, %L, refund_schema(), %L)', 'trial', '1',
                                  gate_lock('o', 'orders', 'o.id = p.orderId', 'o.tenant = ctx.tenant') || steps));
BEGIN
    IF answer = 'ok' THEN
        PERFORM gate_drop('trial');
    END IF;
    RETURN answer;
END $$;

-- A version is immutable.
SELECT gate_define('refund', '1', refund_schema(), refund_steps()) AS hash \gset
SELECT length(:'hash'), gate_define('refund', '1', refund_schema()::jsonb::json, refund_steps()) = :'hash';
SELECT outcome($$SELECT gate_define('refund', '1', refund_schema(), refund_steps(), max_attempts => 2)$$);
SELECT outcome($$SELECT gate_define('refund', '1', refund_schema(), (refund_steps())[:8])$$);
SELECT operation, version, state, hash = :'hash', steps -> 0 FROM gate_contracts;

-- Options.
SELECT outcome($$SELECT gate_define('', '1', refund_schema())$$);
SELECT outcome($$SELECT gate_define('x', NULL, refund_schema())$$);
SELECT outcome($$SELECT gate_define('x', '1', refund_schema(), state => 'on')$$);
SELECT outcome($$SELECT gate_define('x', '1', refund_schema(), keep => 'some')$$);
SELECT outcome($$SELECT gate_define('x', '1', refund_schema(), max_attempts => 0)$$);
SELECT outcome($$SELECT gate_define('x', '1', refund_schema(), hold_for => '-1 day')$$);
SELECT outcome($$SELECT gate_define('x', '1', refund_schema(), version_field => 'v')$$);
SELECT outcome($$SELECT gate_define('x', '1', '{"type": "object", "type": "string"}')$$);
SELECT outcome(format($$SELECT gate_define('x', '1', refund_schema(), context => '{"type": "object", "properties": {"tenant": %s},
    "$defs": {"t": {"type": "string", "default": "t1"}}}')$$, tenant))
FROM unnest(ARRAY['{"type": "string", "default": "t1"}', '{"$ref": "#/$defs/t"}', '{"type": ["string", "null"], "default": null}']) AS tenant;
SELECT gate_drop('x');
SELECT outcome($$SELECT gate_define('x', '1', refund_schema(), ARRAY[NULL::gate_step])$$);

-- Names and SQL.
SELECT with_steps(gate_rule('r', 'business', 'p.amount <'));
SELECT with_steps(gate_rule('r', 'business', 'true) OR (true'));
SELECT with_steps(gate_rule('r', 'business', 'true FROM orders'));
SELECT with_steps(gate_rule('r', 'business', 'true; SELECT 1'));
SELECT with_steps(gate_rule('r', 'business', 'p.amont > 0'));
SELECT with_steps(gate_rule('r', 'business', 'o.totl > 0'));
SELECT with_steps(gate_rule('r', 'business', 'ctx.user_id IS NULL'));
SELECT with_steps(gate_rule('r', 'business', 'gate.today IS NULL'));
SELECT with_steps(gate_rule('r', 'business', 'nobody.total > 0'));
SELECT with_steps(gate_rule('r', 'schema', 'true'));
SELECT with_steps(gate_rule('r', 'business', 'true'), gate_rule('R', 'policy', 'true'));
SELECT with_steps(gate_read('ctx', 'SELECT 1'));
SELECT with_steps(gate_read('n', 'SELECT count(*) FROM orders o WHERE o.id = o.id'));
SELECT with_steps(gate_read('n', 'SELECT 1 AS one'), gate_lock('x', 'orders', 'x.revision = n.one', 'true'));
SELECT with_steps(gate_rule('r', 'business', 'made.id > 0'),
                  gate_effect('INSERT INTO refunds (order_id, amount) VALUES (o.id, 1) RETURNING id', 'made'));

-- Types.
SELECT with_steps(gate_rule('r', 'business', 'p.amount'));
SELECT with_steps(gate_rule('r', 'business', 'p.currency <= o.total'));
SELECT with_steps(gate_rule('r', 'business', 'p.currency = 5'));
SELECT with_steps(gate_rule('r', 'business', 'p.amount = o.currency'));
SELECT with_steps(gate_each('e', 'p.amount'));
SELECT with_steps(gate_total('t', 'p.amount'));

-- A rule is pure.
CREATE FUNCTION peek() RETURNS bigint STABLE LANGUAGE sql RETURN (SELECT count(*) FROM refunds);
CREATE FUNCTION twice(numeric) RETURNS numeric IMMUTABLE LANGUAGE sql RETURN $1 * 2;
SELECT with_steps(gate_rule('r', 'business', 'EXISTS (SELECT FROM refunds)'));
SELECT with_steps(gate_rule('r', 'business', 'sum(p.amount) > 0'));
SELECT e, left(with_steps(gate_rule('r', 'business', e)), 40) FROM unnest(ARRAY[
    $$now() > '2020-01-01'$$, $$current_date > '2020-01-01'$$, $$age(gate.now) > '1 day'$$,
    $$gate.now < 'tomorrow'$$, $$gate.now::date = date 'Today'$$, 'random() < 2', 'peek() = 0',
    $$current_setting('work_mem') <> ''$$, $$current_user <> ''$$]) AS e;
SELECT with_steps(gate_rule('r', 'business', 'true', only_if => 'peek() = 0'));
SELECT with_steps(gate_rule('r', 'business',
    $$twice(p.amount) > 0 AND gate.now + interval '1 day' > '2020-01-01' AND p.currency <> 'now'$$));

-- Only an effect writes, and only gate_lock locks.
CREATE VIEW lucky AS SELECT random() AS r;
CREATE TEMP TABLE scratch (id integer PRIMARY KEY);
CREATE TABLE heap (id integer);
SELECT with_steps(gate_read('n', 'SELECT r FROM lucky'));
SELECT with_steps(gate_read('n', 'DELETE FROM refunds RETURNING id'));
SELECT with_steps(gate_read('n', 'SELECT id FROM refunds FOR UPDATE'));
SELECT with_steps(gate_read('n', 'SELECT id FROM scratch'));
SELECT with_steps(gate_effect('WITH gone AS (DELETE FROM refunds) SELECT 1'));
SELECT with_steps(gate_effect('TRUNCATE refunds'));
SELECT with_steps(gate_effect('DELETE FROM refunds RETURNING id'), gate_effect('DELETE FROM orders RETURNING id'));
SELECT with_steps(gate_lock('x', 'orders', 'x.id = p.orderId', NULL));
SELECT with_steps(gate_lock('x', 'orders', 'random() < 2', 'true'));
SELECT with_steps(gate_lock('x', 'orders', 'true', 'true', mode => 'exclusive'));
SELECT with_steps(gate_lock('x', 'lucky', 'true', 'true'));
SELECT with_steps(gate_lock('x', 'heap', 'true', 'true'));
SELECT with_steps(gate_lock('x', 'scratch', 'true', 'true'));
CREATE FOREIGN DATA WRAPPER nowhere;
CREATE SERVER nowhere FOREIGN DATA WRAPPER nowhere;
CREATE FOREIGN TABLE remote (id integer) SERVER nowhere;
SELECT with_steps(gate_read('n', 'SELECT id FROM remote'));
DROP FOREIGN DATA WRAPPER nowhere CASCADE;

-- A table of which a row is locked for share takes new rows, but no changes.
SELECT with_steps(gate_lock('r', 'refunds', 'r.id = 1', 'true', 'share'),
                  gate_effect('INSERT INTO refunds (order_id, amount) VALUES (o.id, 1)'));
SELECT with_steps(gate_lock('r', 'refunds', 'r.id = 1', 'true', 'share'),
                  gate_effect('UPDATE refunds SET amount = 1 WHERE id = r.id'));

-- After DDL a contract is compiled again, or fails closed.
\set admit 'SELECT verdict(r) FROM gate_admit(''refund'', ''{"orderId": "a", "amount": 1.5}'', :''t1'', gen_random_uuid()::text) AS r'
:admit;
ALTER TABLE orders DROP COLUMN status, ALTER COLUMN total TYPE integer;
:admit;
ALTER TABLE refunds ALTER COLUMN amount TYPE integer;
:admit;
ALTER TABLE refunds ALTER COLUMN amount TYPE numeric;
ALTER TABLE orders RENAME COLUMN total TO amount;
\set VERBOSITY terse
:admit;
ALTER TABLE orders RENAME COLUMN amount TO total;
BEGIN;
ALTER TABLE refunds RENAME TO payouts;
CREATE TEMP TABLE refunds (order_id text, amount numeric);
:admit;
ROLLBACK;
:admit;
SELECT count(*) FROM refunds;

-- Dropping.
SELECT outcome($$SELECT gate_drop('refund', '2')$$);
SELECT gate_drop('refund', '1');
:admit;
SELECT count(*) FROM gate_receipts;
