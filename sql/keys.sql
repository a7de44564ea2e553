\i test/fixtures/fresh.sql
\i test/fixtures/shop.sql
SELECT FROM gate_define('refund', '1', refund_schema(), refund_steps());
\set admit 'SELECT verdict(r) FROM gate_admit(''refund'', '

-- The same again returns the first receipt, and has no second effect.
CREATE TABLE first AS SELECT * FROM gate_admit('refund', '{"orderId": "a", "amount": 20}', :'t1', 'k1');
SELECT r.replayed, to_jsonb(r) - 'replayed' = to_jsonb(first) - 'replayed'
FROM first, gate_admit('refund', E'```json\n{ "amount": 2.00e1,\n"orderId":"\\u0061"}\n```', '{"actor": "bot", "tenant": "t1"}', 'k1') AS r;

-- Anything else is refused, even a default that is spelled out.
:admit '{"orderId": "a", "amount": 21}', :'t1', 'k1') AS r;
:admit '{"orderId": "a", "amount": 20, "currency": "EUR"}', :'t1', 'k1') AS r;
:admit '{"orderId": "a", "amount": 20}', '{"tenant": "t1", "actor": "other"}', 'k1') AS r;
:admit '{', :'t1', 'k1') AS r;
:admit '{"orderId": "a", "amount": 20}', :'t1', 'k1') AS r;
SELECT code, attempt, count(*) FROM gate_receipts GROUP BY 1, 2 ORDER BY 1;

-- A key belongs to a tenant, which may be absent.
:admit '{"orderId": "theirs", "amount": 20}', '{"tenant": "t2"}', 'k1') AS r;
:admit '{"orderId": "a", "amount": 20}', '{}', 'k1') AS r;
:admit '{"orderId": "a", "amount": 20}', '{}', 'k1') AS r;
:admit '{"orderId": "a", "amount": 21}', '{}', 'k1') AS r;

-- The first call binds it, whatever the verdict.
:admit '{"orderId": "a", "amount": 90}', :'t1', 'k2') AS r;
UPDATE orders SET total = 1000 WHERE id = 'a';
SELECT verdict(r), violations FROM gate_admit('refund', '{"orderId": "a", "amount": 90}', :'t1', 'k2') AS r;
:admit 'not json', :'t1', 'k3') AS r;
:admit 'not json', :'t1', 'k3') AS r;
:admit 'not  json', :'t1', 'k3') AS r;

-- A call that is rolled back binds nothing.
BEGIN;
:admit '{"orderId": "b", "amount": 1}', :'t1', 'k4') AS r;
ROLLBACK;
BEGIN ISOLATION LEVEL SERIALIZABLE;
:admit '{"orderId": "b", "amount": 2}', :'t1', 'k4') AS r;
:admit '{"orderId": "b", "amount": 2}', :'t1', 'k4') AS r;
COMMIT;

-- It holds under a later version that would refuse the call, and after the contract is dropped.
SELECT FROM gate_define('refund', '2', '{"type": "string"}', context => '{"type": "object", "required": ["region"], "additionalProperties": true}');
SELECT verdict(r), version, proposal, result FROM gate_admit('refund', '{"orderId": "a", "amount": 20}', :'t1', 'k1') AS r;
SELECT gate_drop('refund');
SELECT FROM gate_define('refund', '3', refund_schema(), refund_steps());
SELECT verdict(r), version FROM gate_admit('refund', '{"orderId": "a", "amount": 20}', :'t1', 'k1') AS r;
SELECT order_id, amount FROM refunds ORDER BY id;

-- Without effects the caller writes, so a replay must not read as a commit.
SELECT FROM gate_define('check', '1', refund_schema(), (refund_steps())[:7]);
SELECT verdict(r) FROM generate_series(1, 2) AS i, gate_admit('check', '{"orderId": "a", "amount": 1}', :'t1', left('k1', i + 1)) AS r;

-- An effect that uses its own key loses to itself, and nothing is written twice.
CREATE TABLE log (n integer);
CREATE FUNCTION again() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO log VALUES (1);
    IF (SELECT count(*) FROM log) = 1 THEN
        PERFORM gate_admit('loop', '1', key => 'k');
    END IF;
END $$;
SELECT FROM gate_define('loop', '1', '{"type": "integer"}', ARRAY[gate_effect('SELECT again()')]);
SELECT outcome($$SELECT gate_admit('loop', '1', key => 'k')$$);
SELECT count(*) FROM log;
