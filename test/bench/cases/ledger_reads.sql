-- Reading and pruning a large ledger: 10,000,000 receipts of 1,000 tenants, and 100,000 waiting holds.
-- That takes about 5 GB of disk; PGOPTIONS='-c bench.receipts=N -c bench.holds=N' chooses other numbers.
\ir ../refund.sql
\ir ../refund-contract.sql
SELECT coalesce(current_setting('bench.receipts', true)::int, bench.scaled(10000000)) AS receipts,
       coalesce(current_setting('bench.holds', true)::int, bench.scaled(100000)) AS holds \gset

UPDATE orders SET manual_review = true WHERE id = 'ord-1';
SELECT count(*) FROM (VALUES ('ord-1'), ('ord-2')) AS v (id),
    gate_admit('refund', refund_proposal(id, 0), '{"tenant": "t1"}', id);
CREATE TABLE pattern_receipt AS TABLE gatecheck.receipt;
CREATE TABLE pattern_evidence AS TABLE gatecheck.evidence;
CREATE TABLE pattern_hold AS TABLE gatecheck.hold;
SELECT FROM gate_reset();

-- Copies of those two, one a second up to yesterday, under random keys. Tenant "quiet" has only the oldest few.
CREATE VIEW copies AS
SELECT at AS decided_at, md5(n::text) AS key, CASE WHEN n <= 100 THEN 'quiet' ELSE 't' || abs(hashint4(n) % 1000) END AS tenant,
       gatecheck.id_bound(at, false) AS id, n % (:receipts / :holds) = 0 AS held
FROM generate_series(1, :receipts) AS n, LATERAL (SELECT now() - interval '1 day' - (:receipts - n) * interval '1 s') AS t (at);
BEGIN;
SELECT format('INSERT INTO gatecheck.%s SELECT %s FROM copies AS c JOIN pattern_%1$s AS p ON %3$s', name,
              string_agg(CASE WHEN attname IN ('id', 'decided_at', 'key', 'tenant') THEN 'c.' ELSE 'p.' END || attname, ', ' ORDER BY attnum),
              CASE name WHEN 'receipt' THEN $$c.held = (p.action <> 'commit')$$ ELSE 'c.held' END)
FROM unnest('{receipt, evidence, hold}'::text[]) AS name
JOIN pg_attribute ON attrelid = ('pattern_' || name)::regclass AND attnum > 0 GROUP BY name \gexec
COMMIT;
VACUUM ANALYZE gatecheck.receipt, gatecheck.evidence, gatecheck.hold;
SELECT key AS held_key, held_at AS middle FROM gate_holds WHERE tenant = 't7' ORDER BY id OFFSET :holds / 3000 LIMIT 1 \gset

CREATE ROLE bench_auditor;
GRANT USAGE ON SCHEMA bench TO bench_auditor;

-- The median of nine runs, planning included, with the grants pinned to this tenant, or to none.
CREATE PROCEDURE look_up(tenant text, name text, query text) LANGUAGE plpgsql AS $$
DECLARE
    times numeric[];
    began timestamptz;
    found bigint;
BEGIN
    PERFORM gate_grant('refund', 'bench_auditor', privilege, jsonb_strip_nulls(jsonb_build_object('tenant', tenant)))
    FROM unnest('{audit, review}'::text[]) AS privilege;
    SET ROLE bench_auditor;
    FOR i IN 1 .. 9 LOOP
        began := clock_timestamp();
        EXECUTE query;
        GET DIAGNOSTICS found = ROW_COUNT;
        times := times || extract(epoch FROM clock_timestamp() - began) * 1000;
    END LOOP;
    RESET ROLE;
    PERFORM bench.verify(name || ' finds rows', found > 0);
    times := ARRAY(SELECT unnest(times) ORDER BY 1);
    CALL bench.note('an auditor of ' || coalesce('tenant ' || tenant, 'all tenants'), name, round(times[5], 2), 'ms',
                    '10 ms', times[5] < 10);
END $$;
SELECT format('CALL look_up(%L, %L, %L)', tenant, name, format(query, :'middle', :'held_key'))
FROM unnest('{NULL, t7}'::text[]) WITH ORDINALITY AS t (tenant, place), (VALUES
    (1, 'the newest 20 receipts', 'SELECT * FROM gate_receipts ORDER BY decided_at DESC LIMIT 20'),
    (2, 'the newest 20 of gate_history', 'SELECT * FROM gate_history ORDER BY decided_at DESC LIMIT 20'),
    (3, 'ten minutes of receipts', $$SELECT * FROM gate_receipts WHERE decided_at BETWEEN %1$L AND %1$L::timestamptz + '10 min'$$),
    (4, 'ten minutes of gate_history', $$SELECT * FROM gate_history WHERE decided_at BETWEEN %1$L AND %1$L::timestamptz + '10 min'$$),
    (5, 'a key''s evidence', 'SELECT e.* FROM gate_receipts JOIN gate_evidence AS e USING (id) WHERE key = %2$L'),
    (6, 'the newest 20 with their evidence',
     'SELECT * FROM gate_receipts AS r LEFT JOIN gate_evidence USING (id) ORDER BY r.decided_at DESC LIMIT 20'),
    (7, 'the oldest hold', 'SELECT id FROM gate_holds ORDER BY held_at LIMIT 1'),
    (8, 'a page of 50 holds', 'SELECT * FROM gate_holds ORDER BY held_at LIMIT 50')) AS q (n, name, query)
ORDER BY place, n \gexec

-- The worst case: every newer receipt is passed over, unless the administrator adds an index.
CALL look_up('quiet', 'the newest 20 receipts', 'SELECT * FROM gate_receipts ORDER BY decided_at DESC LIMIT 20');
CREATE INDEX by_tenant ON gatecheck.receipt (tenant, id);
CALL look_up('quiet', 'the same, with an index on (tenant, id)', 'SELECT * FROM gate_receipts ORDER BY decided_at DESC LIMIT 20');
DROP INDEX gatecheck.by_tenant;
DROP OWNED BY bench_auditor;
DROP ROLE bench_auditor;

CREATE PROCEDURE prune(name text, receipts interval, keys interval) LANGUAGE plpgsql AS $$
DECLARE
    began timestamptz := clock_timestamp();
    removed bigint := gate_prune(receipts, receipts, keys);
BEGIN
    CALL bench.note('gate_prune', format('%s (%s rows)', name, removed),
                    round(extract(epoch FROM clock_timestamp() - began) * 1000, 1), 'ms');
END $$;
SELECT interval '1 day' + :receipts * interval '0.95 s' AS age \gset
-- Holds wait for days, not for months, so the oldest have ended.
UPDATE gatecheck.hold SET outcome = id WHERE id < gatecheck.id_bound(now() - :'age'::interval + '1 hour', true);
CALL prune('nothing is old enough', '10 years', '10 years');
CALL prune('the oldest twentieth of the receipts', :'age', NULL);
CALL prune('the same again', :'age', NULL);
CALL prune('their keys', :'age', :'age');
CALL prune('the same again', :'age', :'age');
