\i test/fixtures/fresh.sql
\i test/fixtures/shop.sql
\set good '{"orderId": "a", "amount": 20, "currency": "EUR", "revision": 1}'
\set facts '{"o": {"total": 100, "currency": "EUR", "manual_review": false, "revision": 1}, "paid": {"back": 0}}'
SELECT FROM gate_define('refund', '1', refund_schema(), refund_steps());

-- With no fixture nothing is tested, and it says so.
SELECT key, value FROM json_each(gate_release('refund')) WHERE key <> 'validator_version';
SELECT gate_release('refund') ->> 'validator_version' = extversion FROM pg_extension WHERE extname = 'gatecheck';

-- Mutations of a fixture that commits trip most rules; the others need fixtures of their own.
SELECT gate_fixture('refund', 'good', :'good', :'t1', :'facts', 'commit');
BEGIN READ ONLY;
SELECT r -> 'mutations', r -> 'untripped_rules' FROM gate_release('refund') AS r;
COMMIT;
SELECT gate_fixture('refund', 'intern', :'good', '{"tenant": "t2", "actor": "intern"}', '{}', 'reject', 'not_an_intern');
SELECT r -> 'fixtures', r -> 'untripped_rules' FROM gate_release('refund') AS r;

-- Holes are findings.
SELECT FROM gate_define('refund', '2', refund_schema(), gate_lock('o', 'orders', 'o.id = p.orderId', 'true') || steps_without('o'),
                        state => 'observe');
SELECT json_array_elements(gate_release('refund', '2') -> 'mutations' -> 'findings');

-- An auditor's are judged on facts, and are those of one tenant's fixtures if the grant is pinned.
CREATE ROLE regress_agent;
CREATE ROLE regress_auditor;
SELECT gate_grant('refund', 'regress_agent'), gate_grant('refund', 'regress_auditor', 'audit', '{"tenant": "t1"}');
SET ROLE regress_agent;
SELECT outcome($$SELECT gate_release('refund')$$);
SET ROLE regress_auditor;
SELECT r -> 'fixtures', r -> 'mutations', r -> 'untripped_rules' FROM gate_release('refund') AS r;
RESET ROLE;
DROP OWNED BY regress_agent, regress_auditor;
DROP ROLE regress_agent, regress_auditor;

-- So are the owner's, once the rows have moved on.
UPDATE orders SET revision = 2;
SELECT FROM gate_define('refund', '3', refund_schema(), steps_without('revision_current'), state => 'retired');
SELECT FROM gate_define('refund', '4', refund_schema(), steps_without('within_balance'), state => 'retired');
SELECT v, r -> 'mutations' -> 'judged_on', r -> 'mutations' -> 'findings'
FROM unnest('{1,3,4}'::text[]) AS v, gate_release('refund', v) AS r;

-- The way back is to a version that was enforced, and that still could be.
CREATE VIEW ways_back AS
SELECT string_agg(version || '>' || coalesce(gate_release('refund', version) ->> 'rollback_to', 'none'), ' ' ORDER BY version) FROM gate_contracts;
TABLE ways_back;
SELECT gate_set_state('refund', '4', 'enforce'), gate_set_state('refund', '3', 'enforce');
TABLE ways_back;
SELECT gate_fixture('refund', 'too much', '{"orderId": "a", "amount": 101}', :'t1', :'facts', 'reject');
TABLE ways_back;
SELECT gate_release('refund', '4') -> 'fixtures' -> 'failed';
