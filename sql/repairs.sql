\i test/fixtures/fresh.sql
\i test/fixtures/shop.sql
SELECT FROM gate_define('refund', '1', refund_schema(), refund_steps());
CREATE ROLE regress_agent;
CREATE ROLE regress_senior IN ROLE regress_agent;
SELECT gate_grant('refund', 'regress_agent'), gate_grant('refund', 'regress_senior', 'review');

-- Sends a proposal as a repair of the key's latest receipt, if it has one.
CREATE TABLE latest (key text PRIMARY KEY, id uuid);
GRANT ALL ON latest TO PUBLIC;
CREATE FUNCTION send(k text, proposal text, actor text = 'bot', reviewer text = NULL) RETURNS verdict LANGUAGE plpgsql AS $$
DECLARE
    r gate_receipt := gate_admit('refund', proposal, jsonb_build_object('tenant', 't1', 'actor', actor), k,
                                 (SELECT id FROM latest WHERE key = k), reviewer => reviewer);
BEGIN
    IF r.gate IS DISTINCT FROM 'idempotency' THEN
        INSERT INTO latest VALUES (k, r.id) ON CONFLICT (key) DO UPDATE SET id = r.id;
    END IF;
    RETURN verdict(r);
END $$;
SET ROLE regress_agent;

-- A repair runs every gate from the start; sent twice, it replays; nothing follows a commit.
SELECT send('k1', '{"orderId": "a"');
SELECT send('k1', '{"orderId": "a", "amount": 10, "revision": 0}');
SELECT id AS stale FROM latest \gset
SELECT send('k1', '{"orderId": "a", "amount": 10, "revision": 1}');
SELECT verdict(r) FROM gate_admit('refund', '{"orderId": "a", "amount": 10, "revision": 1}', :'t1', 'k1', :'stale') AS r;
SELECT verdict(r) FROM gate_admit('refund', '{"orderId": "a", "amount": 11}', :'t1', 'k1', :'stale') AS r;
SELECT send('k1', '{"orderId": "a", "amount": 11}');
SELECT verdict(r) FROM gate_admit('refund', '{"orderId": "a"', :'t1', 'k1') AS r;

-- It must name the latest receipt of its own key.
SELECT send('k2', '[');
SELECT id AS older FROM latest WHERE key = 'k2' \gset
SELECT send('k2', '[[');
SELECT verdict(r) FROM gate_admit('refund', '{"orderId": "a", "amount": 1}', :'t1', 'k2', :'older') AS r;
SELECT verdict(r) FROM gate_admit('refund', '{"orderId": "a", "amount": 1}', :'t1', 'unused', :'older') AS r;
SELECT outcome(format($$SELECT gate_admit('refund', '{}', repair_of => %L)$$, :'older'));

-- It is capped, and refused repairs do not count.
SELECT send('k2', '[[[');
SELECT send('k2', '{"orderId": "a", "amount": 1}');

-- It keeps its actor, and the rows that the key first found.
SELECT send('k3', '{"orderId": "b", "amount": 1, "revision": 0}');
SELECT send('k3', '{"orderId": "b", "amount": 1}', 'another');
SELECT send('k3', '{"orderId": "c", "amount": 1}');
SELECT send('k3', 'oops');
SELECT send('k3', '{"orderId": "c", "amount": 1}');
SELECT send('k3', '{"orderId": "b", "amount": 1}');

-- A model cannot shrink an amount until it passes; a reviewer can, and so can anyone if the rule says so.
SELECT send('k4', '{"orderId": "c", "amount": 500}');
SELECT send('k4', '{"orderId": "c", "amount": 50}');
SELECT send('k5', '{"orderId": "z", "amount": 5}');
SELECT send('k5', '{"orderId": "c", "amount": 5}');
SELECT send('k6', '{"orderId": "c", "amount": 6, "currency": "USD"}');
SELECT send('k6', '{"orderId": "c", "amount": 6}');
SELECT send('k7', '{"orderId": "c", "amount": 7}', 'intern');
SELECT send('k8', '{"orderId": "flagged", "amount": 8}');
SELECT send('k4', '{"orderId": "c", "amount": 50}', reviewer => 'ann');

-- That takes both the privilege and a name, which is recorded and is not the proposer's.
SET ROLE regress_senior;
SELECT send('k4', '{"orderId": "c", "amount": 50}');
SELECT outcome(format($$SELECT send('k4', '{"orderId": "c", "amount": 50}', reviewer => %L)$$, name)) FROM unnest('{" BOT", " "}'::text[]) AS name;
SELECT send('k4', '{"orderId": "c", "amount": 50}', reviewer => 'ann');
SELECT send('k5', '{"orderId": "c", "amount": 5}', reviewer => 'ann');

-- No one repairs a denial or a hold.
SELECT send('k7', '{"orderId": "c", "amount": 1}', 'intern', 'ann');
SELECT send('k8', '{"orderId": "flagged", "amount": 1}', reviewer => 'ann');

RESET ROLE;
SELECT order_id, amount FROM refunds ORDER BY id;
SELECT attempt, code, repair_of IS NOT NULL FROM gate_receipts WHERE key = 'k3' ORDER BY decided_at;
SELECT key, action, reviewer FROM gate_receipts WHERE reviewer IS NOT NULL ORDER BY key;
DROP OWNED BY regress_senior, regress_agent;
DROP ROLE regress_senior, regress_agent;
