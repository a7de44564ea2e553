\i test/fixtures/fresh.sql
\i test/fixtures/shop.sql
SELECT FROM gate_define('refund', '0', refund_schema(), refund_steps(), hold_for => '0', require_key => false);
CREATE FUNCTION send(proposal text, key text, repair_of uuid = NULL) RETURNS gate_receipt LANGUAGE sql
    RETURN (SELECT r FROM gate_admit('refund', proposal, '{"tenant": "t1", "actor": "bot"}', key, repair_of,
                                     meta => '{"model": "m", "correlation_id": "trace-1"}') AS r);
CREATE VIEW stored AS
SELECT (SELECT count(*) FROM gate_evidence) AS evidence, (SELECT count(*) FROM gate_receipts) AS receipts,
       (SELECT count(*) FROM gatecheck.receipt) AS rows, (SELECT count(*) FROM gatecheck.hold) AS holds,
       (SELECT count(*) FROM refunds) AS refunds;
-- An id begins with its time, so both change.
CREATE PROCEDURE backdate(k text, days interval, from_seq int = 1, to_seq int = 99, only_action text = NULL)
LANGUAGE sql AS $$
    WITH moved AS (
        SELECT id AS old, overlay(id::text PLACING left(gatecheck.id_bound(decided_at - days, false)::text, 13) FROM 1)::uuid AS new
        FROM gatecheck.receipt WHERE k IN (key, task) AND seq BETWEEN from_seq AND to_seq AND action = coalesce(only_action, action)
    ), holds AS (UPDATE gatecheck.hold SET id = new FROM moved WHERE id = old)
    UPDATE gatecheck.receipt SET id = new, decided_at = decided_at - days FROM moved WHERE id = old;
    DELETE FROM gatecheck.pruned;
$$;
\set good '{"orderId": "a", "amount": 1}'
\set large '{"orderId": "a", "amount": 500}'
\set flagged '{"orderId": "flagged", "amount": 1}'

SELECT action FROM send(:'flagged', 'expired');
SELECT FROM gate_define('refund', '1', refund_schema(), refund_steps(), require_key => false);
SELECT id AS paid FROM send(:'good', 'paid') \gset
SELECT code FROM send(:'large', 'paid');
SELECT code FROM send(:'large', 'refused');
SELECT id AS broken FROM send('{', 'broken') \gset
SELECT action FROM send(:'good', NULL);
SELECT action FROM send(:'flagged', 'waiting');
SELECT id AS keyless FROM send(:'flagged', NULL) \gset
SELECT action FROM gate_approve((send(:'flagged', 'approved')).id, 'ann', 'a note');
TABLE stored;

-- Nothing is old enough, but an expired hold is ended all the same, and loses its payload.
SELECT gate_prune('1 day', '1 day', '1 day'), gate_prune(NULL);
SELECT action, code FROM gate_receipts WHERE key = 'expired' ORDER BY decided_at;
SELECT count(*), count(*) FILTER (WHERE num_nonnulls(given, proposal, context, seen) > 0) FROM gatecheck.hold;
SELECT code, count FROM gate_stats WHERE kind = 'expiry';
SELECT outcome($$SELECT gate_prune('1 day', keys => '30 days ago')$$);

SELECT gate_prune('0');
TABLE stored;

-- Without their receipts, keys do all that they did.  Waiting holds stay whole.
SELECT gate_prune(NULL, '0'), gate_prune(NULL, '0');
TABLE stored;
SELECT key FROM gate_receipts ORDER BY 1;
SELECT count(*) FROM gatecheck.receipt AS r WHERE r::text ~ 'trace-1|ann';
SELECT verdict(r), id = :'paid', result, proposal FROM send(:'good', 'paid') AS r;
SELECT verdict(r), violations FROM send(:'large', 'refused') AS r;
SELECT verdict(r) FROM send(:'flagged', 'expired') AS r;
SELECT verdict(r) FROM send(:'flagged', 'approved') AS r;
SELECT verdict(r) FROM send(:'large', 'paid') AS r;
SELECT verdict(r) FROM send(:'large', 'paid', :'paid') AS r;
SELECT verdict(r) FROM send(:'good', 'broken', :'broken') AS r;
SELECT verdict(r) FROM send(:'good', 'broken', :'broken') AS r;
SELECT action FROM gate_approve(:'keyless', 'ann');
TABLE stored;

-- A key is as old as its latest record, and goes whole.  Its receipts can outlast it.
CALL backdate('broken', '10 days', to_seq => 1);
CALL backdate('waiting', '10 days');
SELECT gate_prune(NULL, keys => '5 days');
CALL backdate('broken', '10 days', from_seq => 2);
SELECT gate_prune(NULL, keys => '5 days');
SELECT seq, action, result FROM gatecheck.receipt WHERE key = 'broken';
SELECT action FROM gate_receipts WHERE key = 'broken';
SELECT verdict(r) FROM send(:'good', 'broken', :'broken') AS r;
SELECT verdict(r) FROM send(:'good', 'broken') AS r;

-- All the calls of a response go together.
SELECT json_build_object('stop_reason', 'tool_use', 'content', json_agg(json_build_object(
           'type', 'tool_use', 'id', 'c', 'name', 'refund', 'input', input::json))) AS response
FROM unnest(ARRAY[:'good', '{}']) AS input \gset
SELECT (receipt).action FROM gate_admit_response('{refund}', 'anthropic', :'response', :'t1', 'list');
CALL backdate('list', '10 days', only_action => 'commit');
SELECT gate_prune(NULL, '5 days', '5 days');
SELECT (receipt).replayed FROM gate_admit_response('{refund}', 'anthropic', :'response', :'t1', 'list');

-- So do all the calls of a task.
SELECT action FROM unnest('{a, b}'::text[]) AS o, gate_admit('refund', format('{"orderId": "%s", "amount": 1}', o), :'t1', task => 'idle');
SELECT action FROM unnest('{a, none}'::text[]) AS o, gate_admit('refund', format('{"orderId": "%s", "amount": 1}', o), :'t1', task => 'busy');
CALL backdate('idle', '10 days');
CALL backdate('busy', '10 days', only_action => 'commit');
SELECT gate_prune(NULL, NULL, '5 days');
SELECT t, action, replayed FROM unnest('{idle, busy}'::text[]) AS t, gate_admit('refund', :'good', :'t1', task => t);

-- More keys than are taken at a time, at any isolation level.
SELECT count(send('{', 'many' || n)) FROM generate_series(1, 5100) AS n;
BEGIN ISOLATION LEVEL SERIALIZABLE;
SELECT gate_prune('0', '0', '0') > 2 * 5100;
COMMIT;
TABLE stored;
SELECT action FROM gate_approve((SELECT id FROM gate_holds), 'ann');

-- A call does not read again what an earlier one cleared but kept.
SELECT count(send('{', 'kept' || n)) FROM generate_series(1, 500) AS n;
-- Its mark is a whole millisecond, so let the last of these pass.
SELECT FROM pg_sleep(0.002);
SELECT gate_prune('0', '0') > 1000;
BEGIN;
CREATE VIEW reads AS SELECT sum(pg_stat_get_xact_tuples_returned(oid)) AS n FROM pg_class
WHERE relnamespace = 'gatecheck'::regnamespace AND relname ~ '^(receipt|evidence)';
SELECT n AS before FROM reads \gset
SELECT gate_prune('0', '0');
SELECT n - :before < 250 FROM reads;
COMMIT;
SELECT gate_prune(NULL, NULL, '0') > 500;

-- Each role prunes only the operations that it owns, dropped ones too.
SELECT action FROM send(:'good', 'theirs');
CREATE ROLE regress_owner;
CREATE ROLE regress_auditor;
GRANT EXECUTE ON FUNCTION gate_define TO regress_owner;
SELECT FROM gate_grant('refund', 'regress_auditor', 'audit');
SET ROLE regress_auditor;
SELECT outcome($$SELECT gate_prune('0', '0', '0')$$);
SET ROLE regress_owner;
SELECT FROM gate_define('own', '1', refund_schema());
SELECT code FROM gate_admit('own', '{}', key => 'k');
SELECT FROM gate_drop('own');
SELECT gate_prune('0', '0', '0');
RESET ROLE;
SELECT operation, count(*) FROM gatecheck.receipt GROUP BY 1;

BEGIN READ ONLY;
SELECT outcome($$SELECT gate_prune('0')$$);
ROLLBACK;
DROP OWNED BY regress_owner, regress_auditor;
DROP ROLE regress_owner, regress_auditor;
