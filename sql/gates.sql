\i test/fixtures/fresh.sql
\i test/fixtures/shop.sql
SELECT FROM gate_define('refund', '1', refund_schema(), refund_steps() || ARRAY[
    gate_rule('divides', 'evidence', '100 / (p.amount - 7) <> 0'),
    gate_rule('known_currency', 'semantic', $$p.currency = 'EUR'$$),
    gate_rule('small', 'policy', '100 / (p.amount - 8) <> 0'),
    gate_rule('never_null', 'business', 'nullif(p.amount, 9) > 0'),
    gate_label('revision', 'o.revision'), gate_label('policy', $$'p3'$$)]);

CREATE TABLE cases (name text, proposal text, actor text DEFAULT 'bot');
INSERT INTO cases (name, proposal) VALUES
    ('parser', '{"orderId": '), ('null', NULL), ('schema', '{"orderId": "a"}'),
    ('missing', '{"orderId": "z", "amount": 1}'), ('foreign', '{"orderId": "theirs", "amount": 1}'),
    ('semantic', '{"orderId": "flagged", "amount": 500, "currency": "USD", "revision": 0}'),
    ('business', '{"orderId": "flagged", "amount": 500, "revision": 0}'),
    ('policy', '{"orderId": "flagged", "amount": 5, "revision": 0}'),
    ('state', '{"orderId": "a", "amount": 5, "revision": 0}'),
    ('error', '{"orderId": "a", "amount": 7}'), ('error in policy', '{"orderId": "flagged", "amount": 8}'),
    ('null rule', '{"orderId": "a", "amount": 9}'), ('effect', '{"orderId": "a", "amount": 13}'),
    ('commit', '{"orderId": "b", "amount": 20.0, "revision": 1.0}');
INSERT INTO cases VALUES ('authorization', '{"orderId": "a", "amount": 500, "currency": "USD"}', 'intern');

-- Every verdict is a receipt, and the transaction goes on.
BEGIN;
CREATE TABLE answers AS
SELECT name, d AS dry, r AS real
FROM cases, jsonb_build_object('tenant', 't1', 'actor', actor) AS context,
     gate_dry_run('refund', proposal, context) AS d,
     gate_admit('refund', cases.proposal, context, name || left(d.action, 0), meta => '{"model": "m1", "correlation_id": "c"}') AS r;
COMMIT;
SELECT name, (real).action, (real).gate, (real).rule, (real).code, (real).category, (real).retry, (real).labels FROM answers;
SELECT name, (real).violations FROM answers WHERE name IN ('missing', 'foreign', 'semantic', 'business', 'error', 'effect', 'commit');
SELECT (real).proposal, (real).result, (real).operation, (real).version, (real).trace IS NULL FROM answers WHERE name = 'commit';
SELECT name, (dry).action FROM answers WHERE verdict(dry) IS DISTINCT FROM verdict(real);
SELECT order_id, amount FROM refunds;
SELECT id, revision FROM orders ORDER BY id;

-- The trace.
CREATE FUNCTION outcomes(trace jsonb) RETURNS text LANGUAGE sql
    RETURN (SELECT string_agg(format('%s:%s', g ->> 'gate', g ->> 'outcome'), ' ') FROM jsonb_array_elements(trace) AS g
            WHERE (g -> 'duration_us')::integer >= 0);
SELECT outcomes((dry).trace) FROM answers WHERE name = 'business';
SET gatecheck.trace = on;
SELECT outcomes(trace) FROM gate_admit('refund', '{"orderId": "c", "amount": 1}', :'t1', 'traced');
RESET gatecheck.trace;

-- The ledger.  Only an auditor can tell a foreign row from a missing one.
SELECT count(*), count(*) FILTER (WHERE model = 'm1' AND correlation_id = 'c'), count(DISTINCT contract_hash),
       bool_and(caller = current_user) FROM gate_receipts;
SELECT key, raw, details -> 0 ->> 'cause', facts FROM gate_evidence JOIN gate_receipts USING (id)
WHERE key IN ('parser', 'missing', 'foreign', 'business', 'error', 'commit') ORDER BY key;
SELECT gate_define(keep, '1', refund_schema(), keep => keep) IS NOT NULL FROM unnest(ARRAY['all', 'none']) AS keep;
SELECT count(*) FROM unnest(ARRAY['all', 'none']) AS keep, unnest(ARRAY['{', '{"orderId": "a", "amount": 1}']) AS p,
    gate_admit(keep, p, key => p);
SELECT operation, count(*) FROM gate_evidence WHERE operation <> 'refund' GROUP BY 1;

-- A fact that jsonb cannot hold costs the evidence that fact, and nothing else.
SELECT FROM gate_define('odd', '1', '{"type": "integer"}', ARRAY[
    gate_read('x', $$SELECT '"\u0000"'::json AS bad, '[1]'::json AS good$$),
    gate_rule('none', 'business', 'x.bad IS NULL AND x.good IS NULL')]);
SELECT verdict(r) FROM gate_admit('odd', '1', key => 'k') AS r;
SELECT facts FROM gate_evidence WHERE operation = 'odd';

-- One row and one call, however it is selected.
SELECT count(*) FROM (SELECT (gate_admit('refund', '{', :'t1', gen_random_uuid()::text)).*) AS once;
SELECT count(*) FROM gate_receipts WHERE operation = 'refund' AND code = 'truncated';

-- A dry run locks and writes nothing.
\c
BEGIN READ ONLY;
SELECT verdict(r), id IS NULL, result IS NULL FROM gate_dry_run('refund', '{"orderId": "a", "amount": 1}', :'t1') AS r;
SELECT pg_current_xact_id_if_assigned() IS NULL, string_agg(DISTINCT mode, ' ') FROM pg_locks
WHERE pid = pg_backend_pid() AND locktype = 'relation';
SELECT outcome(format($$SELECT gate_admit('refund', '{}', %L, 'k')$$, :'t1'));
COMMIT;

-- An admission makes no MultiXact, whether or not its effect updates the row.
BEGIN;
SELECT mxid_age('1') AS before \gset
SELECT action FROM gate_admit('refund', '{"orderId": "a", "amount": 1}', :'t1', 'plain');
SELECT mxid_age('1') = :before;
COMMIT;

-- The caller's own mistakes raise.
SELECT outcome($$SELECT gate_admit('Refund', '{}', key => 'k')$$);
SELECT outcome($$SELECT gate_admit(NULL, '{}', key => 'k')$$);
SELECT outcome($$SELECT gate_admit('refund', '{}')$$);
SELECT outcome($$SELECT gate_admit('refund', '{}', key => '')$$);
SELECT outcome($$SELECT gate_admit('refund', '{}', key => repeat('k', 256))$$);
SELECT outcome($$SELECT gate_admit('refund', '{}', key => repeat('k', 255))$$);
SELECT outcome($$SELECT gate_admit('refund', '{}', '"t1"', 'k')$$);
SELECT outcome($$SELECT gate_admit('refund', '{', '{"tenant": 1}', 'k')$$);
SELECT outcome($$SELECT gate_admit('refund', '{}', '{"tennant": "t1"}', 'k')$$);
SELECT outcome($$SELECT gate_admit('refund', '{}', jsonb_build_object('tenant', repeat('t', 256)), 'k')$$);
SELECT outcome($$SELECT gate_admit('refund', '{}', key => 'k', meta => '[]')$$);

-- Errors that are not about the proposal pass through.
CREATE FUNCTION fail_with(state text) RETURNS void LANGUAGE plpgsql AS $$BEGIN RAISE 'no' USING ERRCODE = state; END$$;
SELECT FROM gate_define('fail', '1', '{"type": "string"}', ARRAY[gate_effect('SELECT fail_with(p)')], require_key => false);
SELECT state, outcome(format('SELECT gate_admit(%L, %L)', 'fail', to_json(state)))
FROM unnest(ARRAY['40001', '40P01', '55P03', '53200', '42501', '22012', '23505', '54000', 'P0001', 'ZZ123',
                  '55000', 'XX000', 'XX001']) AS state;
SELECT code, count(*) FROM gate_receipts WHERE operation = 'fail' GROUP BY 1;
