-- Bytes stored per admission, and admission with 10,000,000 receipts stored.
-- That takes about 6 GB of disk; PGOPTIONS='-c bench.receipts=N' chooses another number.
\ir ../refund.sql
\ir ../refund-contract.sql
UPDATE orders SET manual_review = true WHERE id = 'ord-100000';
VACUUM ANALYZE orders;
SELECT coalesce(current_setting('bench.receipts', true)::int, bench.scaled(10000000)) AS receipts \gset

CREATE PROCEDURE weigh(name text, order_id text, amount numeric, expected text) LANGUAGE plpgsql AS $$
DECLARE
    n int := bench.scaled(20000);
    outcome text;
BEGIN
    TRUNCATE gatecheck.receipt, gatecheck.evidence, gatecheck.hold;
    FOR i IN 1 .. n LOOP
        SELECT action INTO STRICT outcome
        FROM gate_admit('refund', refund_proposal(coalesce(order_id, 'ord-' || i), 0, amount),
                        '{"tenant": "t1"}', 'ticket-' || 1000000 + i);
        PERFORM bench.verify(name, outcome = expected);
        COMMIT;
    END LOOP;
    CALL bench.note('stored, with indexes', name, stored_bytes() / n, 'bytes');
END $$;
CREATE FUNCTION stored_bytes() RETURNS bigint
RETURN pg_total_relation_size('gatecheck.receipt') + pg_total_relation_size('gatecheck.evidence')
       + pg_total_relation_size('gatecheck.hold');

CALL weigh('a hold', 'ord-100000', 1, 'hold_for_review');
CALL weigh('a rejection, with evidence', 'nowhere', 1, 'reject');
CALL weigh('a commit', NULL, 1, 'commit');

UPDATE orders SET revision = 0;

-- Copies of a real commit, one a second up to yesterday, under random keys.
SELECT pg_get_indexdef('gatecheck.receipt_key'::regclass) AS create_index \gset
CREATE TABLE pattern AS TABLE gatecheck.receipt LIMIT 1;
SELECT string_agg(CASE attname WHEN 'id' THEN 'new_id' WHEN 'key' THEN 'md5(n::text)' WHEN 'decided_at' THEN 'at'
                               ELSE quote_ident(attname) END, ', ' ORDER BY attnum) AS columns
FROM pg_attribute WHERE attrelid = 'pattern'::regclass AND attnum > 0 \gset
TRUNCATE gatecheck.receipt;
DROP INDEX gatecheck.receipt_key;
INSERT INTO gatecheck.receipt
SELECT :columns
FROM pattern, generate_series(1, :receipts) AS n,
     LATERAL (SELECT now() - interval '1 day' - (:receipts - n) * interval '1 s') AS t (at),
     LATERAL (SELECT rpad(lpad(to_hex((date_part('epoch', at) * 1000)::bigint), 12, '0'), 32, '7')::uuid) AS u (new_id);
:create_index;
VACUUM ANALYZE gatecheck.receipt, gatecheck.hold, orders;
CHECKPOINT;

-- So that the two can take turns, the full table is set aside whenever an empty one is wanted.
CREATE SCHEMA aside;
CREATE PROCEDURE use_full_ledger() LANGUAGE plpgsql AS $$
BEGIN
    IF to_regclass('aside.receipt') IS NOT NULL THEN
        DROP TABLE gatecheck.receipt;
        ALTER TABLE aside.receipt SET SCHEMA gatecheck;
    END IF;
END $$;
CREATE PROCEDURE use_empty_ledger() LANGUAGE plpgsql AS $$
BEGIN
    CALL use_full_ledger();
    ALTER TABLE gatecheck.receipt SET SCHEMA aside;
    CREATE TABLE gatecheck.receipt (LIKE aside.receipt INCLUDING ALL);
    ALTER INDEX gatecheck.receipt_key_tenant_operation_call_seq_idx RENAME TO receipt_key;
END $$;

-- Keys that grow, as ticket numbers do, use one part of the index.  Random ones use all of it.
SELECT bench.compare(title, calls => 2000, rounds => 25, variants => ARRAY[
    bench.variant('no receipts', statement, 'commit', before => 'CALL use_empty_ledger();'),
    bench.variant(:receipts || ' receipts', statement, 'commit', 0.87, before => 'CALL use_full_ledger();')])
FROM (VALUES ('growing keys', $$'key-' || i$$), ('random keys', $$md5('key-' || i)$$)) AS v (title, key),
     format($$SELECT action FROM gate_admit('refund', refund_proposal('ord-' || i %% 99999 + 1, i / 99999),
                                            '{"tenant": "t1"}', %s)$$, key) AS statement \gexec
CALL use_full_ledger();

-- The same gate written by hand, with as many random keys in its own table.
INSERT INTO hand_receipts (tenant, key, fingerprint)
SELECT 't1', md5(n::text), sha256(n::text::bytea) FROM generate_series(1, :receipts) AS n ORDER BY 2;
VACUUM ANALYZE hand_receipts;
CHECKPOINT;

-- The operating system may have kept only the index that was written last.
CREATE EXTENSION pg_prewarm;
SELECT pg_prewarm('gatecheck.receipt_key', 'read'), pg_prewarm('hand_receipts_tenant_key_key', 'read');
SELECT bench.compare(:receipts || ' random keys each', calls => 2000, rounds => 25, variants => ARRAY[
    bench.variant('refund_by_hand', format('SELECT * FROM refund_by_hand(%s)', arguments), 'commit'),
    bench.variant('gate_admit', format($$SELECT action FROM gate_admit('refund', %s)$$, arguments), 'commit', 1.5)])
FROM (VALUES ($$refund_proposal('ord-' || i % 99999 + 1, i / 99999), '{"tenant": "t1"}', md5('key-' || i)$$)) AS v (arguments) \gexec
