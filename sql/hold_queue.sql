\i test/fixtures/fresh.sql
-- A hold is found by its id, even when the statistics say that none is waiting.
SELECT gate_define('ask', '1', '{"type": "object", "properties": {"n": {"type": "integer", "default": 1}}}',
                   ARRAY[gate_rule('never', 'policy', 'false')]) IS NOT NULL AS defined;
SELECT count(*) FROM generate_series(1, 500) n, gate_admit('ask', '{}', key => 'old-' || n) held, gate_deny(held.id, 'rita');
VACUUM ANALYZE gatecheck.hold;

SELECT count(*) FROM generate_series(2, 20) n, gate_admit('ask', format('{"n": %s}', n), key => 'new-' || n);
SELECT id FROM gate_admit('ask', '{}', key => 'new-1') \gset

-- A reviewer sees the normalized proposal, whether or not that is what was given.
SELECT key, proposal FROM gate_holds WHERE key IN ('new-1', 'new-2') ORDER BY key;

BEGIN;
SELECT pg_stat_get_xact_numscans('gatecheck.hold_waiting'::regclass) AS before \gset
SELECT action FROM gate_approve(:'id', 'rita');
SELECT pg_stat_get_xact_numscans('gatecheck.hold_waiting'::regclass) - :before AS scans_of_the_queue;
COMMIT;
