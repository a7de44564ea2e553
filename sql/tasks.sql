\i test/fixtures/fresh.sql
\i test/fixtures/shop.sql
SELECT FROM gate_define('refund', '1', refund_schema(), refund_steps() || ARRAY[
    gate_rule('whole_cents', 'business', 'p.amount = round(p.amount, 2)', repairable => true)]);
CREATE ROLE regress_agent;
SELECT FROM gate_grant('refund', 'regress_agent');

CREATE FUNCTION brief(r gate_receipt) RETURNS text LANGUAGE sql
    RETURN concat(coalesce((r).code, (r).action), CASE WHEN (r).replayed THEN ' again' END, ' after ' || ((r).earlier ->> 'action'));
-- "a:5 b:x" is a refund of 5 on order a, and then one that fails the schema. Each is a call of its own.
CREATE FUNCTION send(task text, calls text, actor text = 'bot', reviewer text = NULL, tenant text = 't1') RETURNS text LANGUAGE sql
    RETURN (SELECT string_agg(brief(r), ', ')
            FROM string_to_table(calls, ' ') AS call, split_part(call, ':', 2) AS amount,
                 gate_admit('refund', format('{"orderId": "%s", "amount": %s}', split_part(call, ':', 1),
                                             CASE WHEN amount ~ '^\d' THEN amount ELSE to_json(amount)::text END),
                            jsonb_build_object('tenant', tenant, 'actor', actor), task => task, reviewer => reviewer) AS r);
SET ROLE regress_agent;

-- One effect on each target. An equal call replays, also if it spells out a default.
SELECT send('one', 'a:1 b:1 a:1.0 a:2 a:2 b:1');
SELECT brief(r), r.result, r.proposal FROM gate_admit('refund', '{"amount": 1, "currency": "EUR", "orderId": "a"}', :'t1', task => 'one') AS r;
SELECT gate_reply(r)::jsonb - 'instance' #- '{earlier, id}', gate_problem(r) -> 'earlier' IS NULL
FROM gate_admit('refund', '{"orderId": "a", "amount": 3}', :'t1', task => 'one') AS r;

-- Another actor learns nothing of the earlier call. Another task or tenant has targets of its own.
SELECT send('one', 'a:1 a:4', actor => 'other'), send('two', 'a:1'), send('one', 'theirs:1', tenant => 't2');

-- A call that fails before it has a target leaves the next one free.
SELECT send('typos', 'aa:1 aa:1 aaa:1 a:x a:y a:z a:1');

-- A call that differs from a rejection on its target is a repair.
SELECT send('mend', 'a:1.001 a:1.002 a:1'), send('capped', 'a:1.001 a:1.002 a:1.001 a:1.003 a:1 b:1');
SELECT send('shrink', 'c:500 c:50 c:50 c:500 b:1'), send('shrink', 'c:50', reviewer => 'ann');
SELECT send('swap', 'a:1.001'), send('swap', 'a:1', actor => 'other');
SELECT send('forbidden', 'a:1 a:1 a:2', actor => 'intern');

-- Sending a mendable call again does not get round a later rejection that is final.
SELECT send('launder', 'c:1.001 c:500 c:1.001 c:50');
RESET ROLE;
SELECT send('shrink', 'c:50'), send('shrink', 'c:50', reviewer => 'ann'), send('shrink', 'c:500');
SELECT r.attempt, coalesce(r.code, r.action), earlier.attempt AS repairs, r.reviewer
FROM gate_receipts AS r JOIN gate_history AS h USING (id) LEFT JOIN gate_receipts AS earlier ON earlier.id = r.repair_of
WHERE h.task = 'shrink' ORDER BY r.decided_at;

-- An equal call is judged again, since rows may have changed. A commit replays even if its row is gone.
SELECT send('later', 'b:150 new:1');
UPDATE orders SET total = 1000 WHERE id = 'b';
INSERT INTO orders (id, tenant, total) VALUES ('new', 't1', 10);
SELECT send('later', 'b:150 new:1');
DELETE FROM refunds WHERE order_id = 'new';
DELETE FROM orders WHERE id = 'new';
SELECT send('later', 'new:1 new:2');

-- A hold keeps its target. Its call then gets the outcome.
SELECT task, send(task, 'flagged:1 flagged:1 flagged:2') FROM unnest('{approved, denied}'::text[]) AS task;
SELECT gate_reply(r) ->> 'title', gate_reply(r) ->> 'detail' FROM gate_admit('refund', '{"orderId": "flagged", "amount": 3}', :'t1', task => 'denied') AS r;
SELECT send('approved', 'a:1');
SELECT brief(r) FROM gate_holds AS h, gate_approve(h.id, 'ann') AS r WHERE h.task = 'approved';
SELECT gate_reply(r) ->> 'detail', gate_reply(r) -> 'violations' -> 0 ->> 'detail'
FROM gate_holds AS h, gate_deny(h.id, 'ann', 'a secret', 'Offer a voucher.') AS r WHERE h.task = 'denied';
SELECT task, send(task, 'flagged:1 flagged:2 b:1') FROM unnest('{approved, denied}'::text[]) AS task;
SELECT send('amended', 'flagged:9');
SELECT brief(r) FROM gate_holds AS h, gate_approve(h.id, 'ann', proposal => '{"orderId": "flagged", "amount": 4}') AS r;
SELECT gate_reply(r) FROM gate_admit('refund', '{"orderId": "flagged", "amount": 9}', :'t1', task => 'amended') AS r;
BEGIN;
SELECT FROM gate_define('refund', 'hasty', refund_schema(), refund_steps(), hold_for => '1 microsecond');
SELECT send('expired', 'flagged:1 flagged:2 flagged:1 flagged:2');
ROLLBACK;

-- After 25 refusals only replays get through.
SELECT send('loop', 'a:1 a:2');
SELECT outcome, count(*) FROM generate_series(1, 24) AS n, send('loop', n || ':1') AS outcome GROUP BY 1;
SELECT send('loop', 'b:1 a:x 1:1 a:3 a:1 a:2');
SET gatecheck.max_task_refusals = 26;
SELECT send('loop', 'b:1');
RESET gatecheck.max_task_refusals;

-- A key's refusal names what stands in its way too.
SELECT brief(r), r.earlier -> 'result', gate_reply(r) ->> 'detail'
FROM (VALUES (1, 'bot'), (2, 'bot'), (2, 'other')) AS v (amount, actor),
     gate_admit('refund', format('{"orderId": "a", "amount": %s}', amount), jsonb_build_object('tenant', 't1', 'actor', actor), 'k') AS r;

-- The caller's mistakes raise.
SELECT outcome(format($$SELECT gate_admit('refund', '{}', %s)$$, arguments))
FROM unnest(ARRAY[$$key => 'k', task => 't'$$, $$task => ''$$, $$task => repeat('t', 256)$$]) AS arguments;

-- A task replays whatever becomes of its contract, and after its receipts are pruned.
SELECT gate_prune('0', '0') > 0;
SELECT send('one', 'a:1 a:9');
SELECT FROM gate_drop('refund');
SELECT send('one', 'a:1');
DROP OWNED BY regress_agent;
DROP ROLE regress_agent;
