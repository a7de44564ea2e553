\i test/fixtures/fresh.sql
\i test/fixtures/shop.sql
SELECT FROM gate_define('refund', '1', refund_schema(), refund_steps());
CREATE FUNCTION send(proposal text, key text, model text = 'm', repair_of uuid = NULL, tenant text = 't1')
    RETURNS gate_receipt LANGUAGE sql
    RETURN (SELECT r FROM gate_admit('refund', proposal, jsonb_build_object('tenant', tenant), key, repair_of,
                                     meta => jsonb_build_object('model', model)) AS r);
CREATE VIEW counts AS
SELECT version, model, kind, action, gate, rule, code, count FROM gate_stats ORDER BY 1, 2, 3, 4, 5, 6, 7;
CREATE VIEW metric_lines AS SELECT line FROM string_to_table(gate_metrics(), E'\n') AS line WHERE line <> '';
GRANT SELECT ON counts, metric_lines TO PUBLIC;
\set good '{"orderId": "a", "amount": 1}'
\set large '{"orderId": "a", "amount": 500}'
\set flagged '{"orderId": "flagged", "amount": 1}'

-- A new installation starts from nothing.
SELECT count(*), gate_metrics() = '' FROM gate_stats;

-- Each verdict counts once; replays and dry runs do not.
SELECT action FROM send(:'good', 'k1');
SELECT replayed FROM send(:'good', 'k1');
SELECT action FROM gate_dry_run('refund', :'large', :'t1');
SELECT code FROM send(:'large', 'k1');
SELECT code FROM send(:'large', 'k2');
SELECT id AS broken FROM send('{', 'k3') \gset
SELECT id AS unfit FROM send('{}', 'k3', repair_of => :'broken') \gset
SELECT action FROM send(:'good', 'k3', repair_of => :'unfit');
SELECT code FROM send('{"orderId": "a", "amount": 13}', 'k4', NULL);
SELECT action FROM gate_approve((send(:'flagged', 'k5')).id, 'ann');
SELECT code FROM gate_deny((send(:'flagged', 'k6')).id, 'ann');
TABLE counts;
SELECT sum(count) = (SELECT count(*) FROM gate_receipts) FROM gate_stats;
SELECT * FROM gate_repairs ORDER BY model;

-- A stage is timed only where it ran, and the times are those of the receipts.
SELECT DISTINCT gate, kind = 'denial', mean_validate_us IS NOT NULL, mean_lock_wait_us IS NOT NULL,
       mean_effect_us IS NOT NULL
FROM gate_stats ORDER BY 1, 2;
SELECT stage, count FROM gate_latencies ORDER BY 1;
SELECT seconds * 1000000 = (SELECT sum(effect_us) FROM gate_receipts),
       buckets = ARRAY(SELECT (SELECT count(*) FROM gate_receipts
                               WHERE coalesce(gate, 'effect') = 'effect' AND effect_us <= bound * 1000000)
                       FROM unnest(bounds) AS bound)
FROM gate_latencies WHERE stage = 'effect';
SELECT regexp_replace(line, '(_sum.*|le="[0-9.]+"}) .*', '\1 ...') FROM metric_lines WHERE line ~ '_effect_';

-- A refusal is counted though its receipt is rolled back.  A commit then no longer reads as one.
SELECT FROM gatecheck.reset_stats();
BEGIN;
SELECT action FROM send(:'good', 'r1', 'kept');
SAVEPOINT outer_one;
SELECT action FROM send(:'good', 'r2', 'undone');
SAVEPOINT inner_one;
SELECT action FROM send(:'good', 'r3', 'undone');
SELECT action FROM send(:'good', 'r4', 'kept');
SELECT action FROM send(:'large', 'r5', 'undone');
RELEASE inner_one;
TABLE counts;
ROLLBACK TO outer_one;
COMMIT;
TABLE counts;
BEGIN;
SELECT action FROM send(:'good', 'r6', 'undone');
SELECT action FROM send(:'large', 'r7', 'undone');
ROLLBACK;
SELECT model, action, count FROM counts WHERE model = 'undone';

-- So does one that a deferred constraint stops.
CREATE FUNCTION object() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE 'no'; END$$;
CREATE TABLE doomed (n int);
CREATE CONSTRAINT TRIGGER late AFTER INSERT ON doomed INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION object();
BEGIN;
SELECT action FROM send(:'good', 'r8', 'deferred');
INSERT INTO doomed VALUES (1);
COMMIT;
DROP TABLE doomed;
SELECT action, count FROM counts WHERE model = 'deferred';

-- A response's calls count as they end: an atomic list that was undone has no commit.
SELECT FROM gatecheck.reset_stats();
SELECT json_build_object('stop_reason', 'tool_use', 'content', json_agg(json_build_object(
           'type', 'tool_use', 'id', 'c', 'name', 'refund', 'input', input::json))) AS response
FROM unnest(ARRAY[:'good', replace(:'large', '"a"', '"b"')]) AS input \gset
SELECT (receipt).code FROM gate_admit_response('{refund}', 'anthropic', :'response', :'t1', 'a1', atomic => true);
SELECT (receipt).replayed FROM gate_admit_response('{refund}', 'anthropic', :'response', :'t1', 'a1', atomic => true);
TABLE counts;
SELECT (receipt).action FROM gate_admit_response('{refund}', 'anthropic', :'response', :'t1', 'a2');
TABLE counts;

-- Observed verdicts are kept apart.
SELECT FROM gatecheck.reset_stats();
SELECT FROM gate_define('refund', '2', refund_schema(), state => 'observe');
SELECT action FROM send(:'large', 'o1');
SELECT line FROM metric_lines WHERE line ~ '_total';
SELECT version, first_attempts FROM gate_repairs;
SELECT FROM gate_drop('refund', '2');

-- Labels are escaped.  An empty one is the same as none.
SELECT FROM gatecheck.reset_stats();
SELECT count(send('', 'e' || n, model)) FROM unnest(ARRAY[E'a"} 1\nx{\\', '', NULL, 'é']) WITH ORDINALITY AS m (model, n);
SELECT line FROM metric_lines WHERE line ~ '^gatecheck_verdicts';

-- Their number is bounded, and no verdict is lost.
SELECT count(send('', 'b' || n, repeat('x', n % 200) || n)) FROM generate_series(1, 3000) AS n;
SELECT count(*), count(DISTINCT model), sum(count), sum(count) FILTER (WHERE model = '(other)') FROM gate_stats;

-- Only auditors see anything, and a pinned one only its tenant.
CREATE ROLE regress_agent;
CREATE ROLE regress_auditor;
CREATE ROLE regress_pinned;
SELECT FROM gate_grant('refund', 'regress_agent');
SELECT FROM gate_grant('refund', 'regress_auditor', 'audit');
SELECT FROM gate_grant('refund', 'regress_pinned', 'audit', '{"tenant": "t2"}');
CREATE VIEW seen AS
SELECT (SELECT sum(count) FROM gate_stats) AS stats, (SELECT sum(first_attempts) FROM gate_repairs) AS repairs,
       (SELECT sum(count) FROM gate_latencies) AS latencies, gate_metrics() ~ 'of_t1' AS of_t1,
       gate_metrics() ~ 'of_t2' AS of_t2;
GRANT SELECT ON seen TO PUBLIC;
SET gatecheck.stats_size = '64kB';
SELECT FROM gatecheck.reset_stats();
SELECT count(send('', 'p' || n, 'of_' || tenant, tenant => tenant))
FROM unnest('{t1, t1, t2}'::text[]) WITH ORDINALITY AS t (tenant, n);
SET ROLE regress_agent;
TABLE seen;
SELECT outcome('SET gatecheck.track_stats = off');
SET ROLE regress_auditor;
TABLE seen;
SET ROLE regress_pinned;
TABLE seen;
RESET ROLE;

-- Tenants that find no room are counted together, where a pinned auditor does not see them.
SELECT count(send('', 'q', 'of_t1', tenant => 'tenant ' || n)) FROM generate_series(1, 1000) AS n;
SET ROLE regress_auditor;
TABLE seen;
SET ROLE regress_pinned;
TABLE seen;
RESET ROLE;

-- When the memory is full, admissions go on, and so do the series that there are.
SELECT count(gate_define('op' || n, '1', refund_schema())) FROM generate_series(1, 100) AS n;
SELECT action, count(*) FROM generate_series(1, 100) AS n, gate_admit('op' || n, :'good', key => 'k') GROUP BY 1;
SELECT count(*) BETWEEN 1 AND 99 FROM gate_stats WHERE operation <> 'refund';
SELECT action FROM send('', 'f1', 'of_t1');
SELECT count FROM gate_stats WHERE model = 'of_t1';
RESET gatecheck.stats_size;

-- A reset within a transaction drops what that transaction was about to add.
BEGIN;
SELECT FROM gatecheck.reset_stats();
SELECT action FROM send(:'good', 's1');
SELECT FROM gatecheck.reset_stats();
SELECT action FROM send(:'good', 's2');
COMMIT;
SET gatecheck.track_stats = off;
SELECT action FROM send(:'good', 's3');
RESET gatecheck.track_stats;
TABLE counts;

-- The counters go with the extension.
SET client_min_messages = warning;
DROP EXTENSION gatecheck CASCADE;
CREATE EXTENSION gatecheck;
SELECT FROM gate_define('refund', '1', refund_schema());
SELECT count(*) FROM gate_stats;
DROP OWNED BY regress_agent, regress_auditor, regress_pinned;
DROP ROLE regress_agent, regress_auditor, regress_pinned;
