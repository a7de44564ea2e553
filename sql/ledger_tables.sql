\i test/fixtures/fresh.sql
\i test/fixtures/shop.sql
-- A connection notices what an update script may do to the ledger's tables.
SELECT FROM gate_define('refund', '1', refund_schema(), refund_steps());
CREATE FUNCTION send(key text, "order" text = 'a') RETURNS gate_receipt LANGUAGE sql
    RETURN (SELECT r FROM gate_admit('refund', format('{"orderId": "%s", "amount": 1}', "order"), '{"tenant": "t1"}', key) AS r);
SELECT verdict(send('before')), verdict(r) FROM gate_approve((send('held before', 'flagged')).id, 'ann') AS r;

-- Columns are found by name: each of these moves to the end, and leaves a dropped one behind.
SELECT format('ALTER TABLE gatecheck.%1$s RENAME %2$s TO old; ALTER TABLE gatecheck.%1$s ADD %2$s jsonb, ADD unused integer;'
              'UPDATE gatecheck.%1$s SET %2$s = old; ALTER TABLE gatecheck.%1$s DROP old', t, c)
FROM (VALUES ('receipt', 'result'), ('hold', 'given'), ('evidence', 'facts')) AS v (t, c) \gexec
SELECT key, replayed, result FROM unnest('{before, after, after}'::text[]) AS key, send(key);
SELECT verdict(r), result FROM gate_approve((send('held after', 'flagged')).id, 'ann') AS r;
SELECT key, facts FROM gate_receipts JOIN gate_evidence USING (id) ORDER BY id;

-- A new index gets the new rows.
CREATE INDEX by_tenant ON gatecheck.receipt (tenant, id);
SELECT verdict(send('indexed'));
SET enable_seqscan = off;
SELECT key FROM gatecheck.receipt WHERE tenant = 't1' ORDER BY tenant DESC, id DESC LIMIT 1;
RESET enable_seqscan;

-- The ledger is written as the extension's owner, whoever that has become.
SET client_min_messages = warning;
DROP EXTENSION gatecheck CASCADE;
CREATE ROLE regress_first SUPERUSER;
CREATE ROLE regress_second SUPERUSER;
SET ROLE regress_first;
CREATE EXTENSION gatecheck;
RESET ROLE;
SELECT FROM gate_define('ping', '1', '{"type": "object"}');
SELECT action FROM gate_admit('ping', '{}', key => 'first');
REASSIGN OWNED BY regress_first TO regress_second;
DROP OWNED BY regress_first;
DROP ROLE regress_first;
SELECT action FROM gate_admit('ping', '{}', key => 'second');
REASSIGN OWNED BY regress_second TO CURRENT_USER;
DROP OWNED BY regress_second;
DROP ROLE regress_second;
