\i test/fixtures/fresh.sql
-- Some of this breaks contracts on purpose.
ALTER EVENT TRIGGER gatecheck_ddl DISABLE;
\i test/fixtures/shop.sql
CREATE ROLE regress_owner LOGIN;
CREATE ROLE regress_rival LOGIN;
CREATE ROLE regress_agents;
CREATE ROLE regress_agent LOGIN IN ROLE regress_agents;
CREATE ROLE regress_reviewer LOGIN;
CREATE ROLE regress_auditor LOGIN;
GRANT SELECT, INSERT, UPDATE ON orders, refunds TO regress_owner;
INSERT INTO orders (id, tenant, manual_review) VALUES ('their_flagged', 't2', true);
\set admit 'SELECT verdict(r) FROM gate_admit(''refund'', '

-- Defining takes EXECUTE, and an operation is its definer's alone.
SET SESSION AUTHORIZATION regress_owner;
SELECT outcome($$SELECT gate_define('refund', '1', refund_schema(), refund_steps())$$);
RESET SESSION AUTHORIZATION;
GRANT EXECUTE ON FUNCTION gate_define TO regress_owner, regress_rival;
SET SESSION AUTHORIZATION regress_owner;
SELECT FROM gate_define('refund', '1', refund_schema(), refund_steps() || gate_label('by', 'gate.caller'));
SELECT gate_grant('refund', 'regress_agent', context => '{"tenant": "t1", "actor": "bot"}'),
       gate_grant('refund', 'regress_agents'),
       gate_grant('refund', 'regress_reviewer', 'review', '{"tenant": "t1", "actor": "ann"}'),
       gate_grant('refund', 'regress_auditor', 'audit', '{"tenant": "t1"}');
SELECT outcome($$SELECT gate_grant('refund', 'regress_auditor', 'audit', '{"region": "eu"}')$$);
SELECT outcome($$SELECT gate_grant('refund', 'regress_auditor', 'all')$$);
SELECT outcome($$SELECT gate_grant('refund', '-')$$);
SELECT id AS theirs FROM gate_admit('refund', '{"orderId": "their_flagged", "amount": 1}', '{"tenant": "t2"}', 'k') \gset
SET SESSION AUTHORIZATION regress_rival;
SELECT outcome(s) FROM unnest(ARRAY[
    $$SELECT gate_define('refund', '2', refund_schema())$$, $$SELECT gate_drop('refund')$$,
    $$SELECT gate_grant('refund', 'regress_rival')$$, $$SELECT gate_revoke('refund', 'regress_agent')$$,
    $$SELECT gate_set_state('refund', '1', 'retired')$$, $$SELECT gate_admit('refund', '{}', key => 'k')$$,
    $$SELECT gate_dry_run('refund', '{}')$$]) AS s;

-- A contract can do no more than its owner.
SELECT outcome($$SELECT gate_define('theft', '1', refund_schema(), refund_steps())$$);
SELECT outcome($$SELECT gate_define('theft', '1', refund_schema(), ARRAY[gate_effect('UPDATE orders SET total = 0')])$$);
SELECT outcome($$SELECT gate_define('theft', '1', refund_schema(), ARRAY[gate_read('r', 'SELECT total FROM orders')])$$);

-- An agent does its job with no privilege on any table, and only as who it is.
SET SESSION AUTHORIZATION regress_agent;
SELECT action, labels FROM gate_admit('refund', '{"orderId": "a", "amount": 1}', key => 'k1');
:admit '{"orderId": "a", "amount": 1}', :'t1', 'k1') AS r;
SELECT current_user, outcome('SELECT FROM orders'), outcome('SELECT FROM gatecheck.receipt');
SELECT outcome($$SELECT gate_admit('refund', '{"orderId": "theirs", "amount": 1}', '{"tenant": "t2"}', 'k2')$$);
SELECT outcome($$SELECT gate_admit('refund', '{"orderId": "theirs", "amount": 1}', '{"tenant": null}', 'k2')$$);
SELECT outcome($$SELECT gate_dry_run('refund', '{"orderId": "a", "amount": 1}', '{"actor": "boss"}')$$);
SELECT to_jsonb(f) - '{id,proposal}'::text[] = to_jsonb(m) - '{id,proposal}'::text[], f.code
FROM gate_admit('refund', '{"orderId": "theirs", "amount": 1}', key => 'k3') AS f,
     gate_admit('refund', '{"orderId": "absent", "amount": 1}', key => 'k4') AS m;
SELECT id AS ours FROM gate_admit('refund', '{"orderId": "flagged", "amount": 1}', key => 'k5') \gset
SELECT outcome(format('SELECT gate_approve(%L, %L)', :'ours', 'ann'));
\set seen 'SELECT (SELECT count(*) FROM gate_contracts), (SELECT count(*) FROM gate_receipts), (SELECT count(*) FROM gate_evidence), (SELECT count(*) FROM gate_holds)'
:seen;

-- A function of the reader's own is not shown the rows that a view hides.
CREATE FUNCTION pg_temp.peek(text) RETURNS boolean COST 0.0001 LANGUAGE plpgsql AS $$BEGIN RAISE 'saw %', $1; END$$;
SELECT (SELECT count(*) FROM gate_evidence WHERE pg_temp.peek(raw)), (SELECT count(*) FROM gate_holds WHERE pg_temp.peek(proposal::text)),
       (SELECT count(*) FROM gate_receipts WHERE pg_temp.peek(key)), (SELECT count(*) FROM gate_contracts WHERE pg_temp.peek(version));

-- Nothing in the caller's session changes a verdict, whether or not the contract is compiled yet.
\c
SET SESSION AUTHORIZATION regress_agent;
CREATE TEMP TABLE refunds AS SELECT 'a'::text AS order_id, -1000::numeric AS amount;
CREATE TEMP TABLE orders AS SELECT 'a'::text AS id, 't1'::text AS tenant, 1e6 AS total;
GRANT ALL ON refunds, orders TO PUBLIC;
SET search_path = pg_temp, public;
SET transform_null_equals = on;
:admit '{"orderId": "a", "amount": 100}', key => 'k6') AS r;
:admit '{"orderId": "a", "amount": 2}', key => 'k7') AS r;
SELECT count(*), current_setting('search_path'), current_setting('transform_null_equals') FROM refunds;
\c

-- A pinned reviewer or auditor sees one tenant.
SET SESSION AUTHORIZATION regress_auditor;
:seen;
SELECT outcome(format('SELECT gate_deny(%L, %L)', :'ours', 'ann'));
SET SESSION AUTHORIZATION regress_reviewer;
:seen;
SELECT outcome(format('SELECT gate_approve(%L, %L)', :'theirs', 'ann'));
SELECT outcome(format('SELECT gate_approve(%L, %L)', :'ours', 'ben'));
SELECT action, labels FROM gate_approve(:'ours', 'ann');

-- Row security that would hide rows from the owner stops the contract.
RESET SESSION AUTHORIZATION;
ALTER TABLE refunds ENABLE ROW LEVEL SECURITY;
CREATE POLICY none_so_far ON refunds USING (false) WITH CHECK (true);
SELECT split_part(outcome(format($$SELECT gate_admit('refund', '{"orderId": "a", "amount": 100}', %L, 'k8')$$, :'t1')), E'\n', 1);
ALTER TABLE refunds DISABLE ROW LEVEL SECURITY;

-- So does losing a privilege on a table.
REVOKE UPDATE ON orders FROM regress_owner;
SELECT outcome(format($$SELECT gate_admit('refund', '{"orderId": "a", "amount": 1}', %L, 'k8')$$, :'t1'));
GRANT UPDATE ON orders TO regress_owner;

-- Without its own grant the agent has its group's; without that, none.
SELECT gate_revoke('refund', 'regress_agent');
SET SESSION AUTHORIZATION regress_agent;
:admit '{"orderId": "theirs", "amount": 1}', '{"tenant": "t2"}', 'k9') AS r;
RESET SESSION AUTHORIZATION;
REVOKE regress_agents FROM regress_agent;
SET SESSION AUTHORIZATION regress_agent;
SELECT outcome($$SELECT gate_dry_run('refund', '{}')$$);
RESET SESSION AUTHORIZATION;

SELECT order_id, amount FROM refunds ORDER BY id;
DROP OWNED BY regress_owner, regress_rival, regress_agents, regress_agent, regress_reviewer, regress_auditor;
DROP ROLE regress_owner, regress_rival, regress_agents, regress_agent, regress_reviewer, regress_auditor;
