\i test/fixtures/fresh.sql
\i test/fixtures/shop.sql
SELECT FROM gate_define('refund', '1', refund_schema(), refund_steps() ||
    gate_rule('small_share', 'policy', 'p.amount <= o.total / 2'));
CREATE FUNCTION held(k text) RETURNS uuid LANGUAGE sql RETURN (SELECT id FROM gate_holds WHERE key = k);
\set admit 'SELECT verdict(r) FROM gate_admit(''refund'', '

-- Two held refunds of 80 on 100, both approved, pay once.
:admit '{"orderId": "a", "amount": 80}', :'t1', 'k1') AS r;
:admit '{"orderId": "a", "amount": 80}', :'t1', 'k2') AS r;
:admit '{"orderId": "a", "amount": 80}', :'t1', 'k1') AS r;
SELECT key, proposer, proposal, context, rules, seen, expires_at - held_at > '6 days' FROM gate_holds ORDER BY key;
SELECT held('k1') AS k1 \gset
SELECT verdict(r), result FROM gate_approve(:'k1', 'ann', 'looks right') AS r;
SELECT verdict(r) FROM gate_approve(held('k2'), 'ann') AS r;
SELECT count(*) FROM gate_holds;
SELECT note FROM gate_evidence WHERE id = :'k1';

-- A hold has one outcome, which its key replays.
SELECT verdict(r), result FROM gate_approve(:'k1', 'ben') AS r;
SELECT verdict(r) FROM gate_deny(:'k1', 'ben') AS r;
SELECT verdict(r), result FROM gate_admit('refund', '{"orderId": "a", "amount": 80}', :'t1', 'k1') AS r;
:admit '{"orderId": "a", "amount": 80}', :'t1', 'k2') AS r;
SELECT attempt, action, reviewer FROM gate_receipts WHERE key = 'k1' ORDER BY decided_at;

-- An approval covers the row values that the reviewer saw, and only the rules that held it.
:admit '{"orderId": "b", "amount": 60}', :'t1', 'k3') AS r;
UPDATE orders SET total = 70 WHERE id = 'b';
SELECT verdict(r) FROM gate_approve(held('k3'), 'ann') AS r;
UPDATE orders SET manual_review = true WHERE id = 'b';
SELECT verdict(r) FROM gate_approve(held('k3'), 'ann') AS r;
SELECT rules, proposer FROM gate_holds;
UPDATE orders SET total = 1000 WHERE id = 'b';
SELECT verdict(r) FROM gate_approve(held('k3'), 'ann') AS r;
SELECT verdict(r) FROM gate_approve(held('k3'), 'ann') AS r;

-- One that comes back stale can be repaired, and the repair is held anew.
:admit '{"orderId": "flagged", "amount": 1, "revision": 0}', :'t1', 'k4') AS r;
SELECT id AS stale, action FROM gate_approve(held('k4'), 'ann') \gset
\echo :action
:admit '{"orderId": "flagged", "amount": 1, "revision": 1}', :'t1', 'k4', :'stale') AS r;

-- Nobody reviews their own proposal.
SELECT outcome($$SELECT gate_approve(held('k4'), ' Bot ')$$);
SELECT outcome($$SELECT gate_approve(held('k4'), ' ')$$);
:admit '{"orderId": "flagged", "amount": 2}', '{"tenant": "t1"}', 'k5') AS r;
SELECT outcome($$SELECT gate_approve(held('k5'), session_user)$$);

-- A denial is final.
SELECT id AS denied, action, code, retry FROM gate_deny(held('k4'), 'ann') \gset
\echo :action :code :retry
:admit '{"orderId": "flagged", "amount": 1, "revision": 1}', :'t1', 'k4', :'stale') AS r;
:admit '{"orderId": "flagged", "amount": 1}', :'t1', 'k4', :'denied') AS r;
SELECT replace(outcome(format('SELECT gate_approve(%L, %L)', :'denied', 'ann')), :'denied', 'ID');
SELECT outcome($$SELECT gate_approve('00000000-0000-0000-0000-000000000000', 'ann')$$);

-- A hold outlives its version.
SELECT FROM gate_define('refund', '2', refund_schema(), refund_steps(), hold_for => '0');
SELECT verdict(r) FROM gate_approve(held('k5'), 'ann') AS r;

-- Expiry shows to a reviewer and to a replay alike.
SELECT id AS late FROM gate_admit('refund', '{"orderId": "flagged", "amount": 3}', :'t1', 'k6') \gset
:admit '{"orderId": "flagged", "amount": 4}', :'t1', 'k7') AS r;
SELECT count(*) FROM gate_holds;
SELECT verdict(r) FROM gate_approve(:'late', 'ann') AS r;
:admit '{"orderId": "flagged", "amount": 4}', :'t1', 'k7') AS r;

-- A hold needs no key, and is waived element by element.
SELECT FROM gate_define('batch', '1', '{"type": "array", "items": {"type": "string"}}', ARRAY[
    gate_each('e', 'p'), gate_lock('o', 'orders', 'o.id = e.value', 'true'),
    gate_rule('not_flagged', 'policy', 'NOT o.manual_review')], require_key => false);
SELECT verdict(r) FROM gate_admit('batch', '["flagged", "c"]') AS r;
UPDATE orders SET manual_review = true WHERE id = 'c';
SELECT verdict(r), jsonb_path_query_array(violations, '$.path') FROM gate_approve((SELECT id FROM gate_holds), 'ann') AS r;
SELECT id AS keyless FROM gate_holds \gset
SELECT verdict(r) FROM gate_approve(:'keyless', 'ann') AS r;
SELECT verdict(r) FROM gate_approve(:'keyless', 'ann') AS r;

SELECT order_id, amount FROM refunds ORDER BY id;
SELECT count(*) FROM gatecheck.hold WHERE coalesce(given, proposal, context, seen) IS NOT NULL;
