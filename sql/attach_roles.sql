\i test/fixtures/fresh.sql
CREATE ROLE regress_owner;
CREATE ROLE regress_app;
CREATE ROLE regress_pinned;
GRANT CREATE ON SCHEMA public TO regress_owner, regress_app;
GRANT EXECUTE ON FUNCTION gate_define TO regress_owner, regress_app;
SET ROLE regress_owner;
\i test/fixtures/effect_tables.sql
UPDATE orders SET tenant = 't2' WHERE id = 2;
CREATE TABLE refunds (order_id int, amount numeric, tenant text, who text) PARTITION BY LIST (order_id);
GRANT INSERT, UPDATE, SELECT ON refunds TO regress_app, regress_pinned;
CREATE FUNCTION whoami() RETURNS text LANGUAGE sql AS 'SELECT current_user::text';
SELECT define_refund($$INSERT INTO refunds (order_id, amount, who) VALUES (o.id, p.amount, concat_ws(' ', ctx.actor, gate.caller, current_user))$$);
SELECT gate_attach('refunds', 'refund', context => $$jsonb_strip_nulls(jsonb_build_object('tenant', NEW.tenant, 'actor', whoami()))$$),
       gate_grant('refund', 'regress_pinned', context => '{"tenant": "t2"}');
CREATE TABLE refunds_all PARTITION OF refunds DEFAULT;
INSERT INTO refunds VALUES (1, 1) RETURNING who;

-- An inserter needs no grant, and no privilege on the other tables.  The expressions run as it,
-- but its search path does not choose their functions.
SET ROLE regress_app;
CREATE FUNCTION pg_temp.whoami() RETURNS text RETURN 'forged';
CREATE TEMP TABLE orders AS SELECT 1 AS id, 1e9 AS total;
SET search_path = pg_temp, public;
INSERT INTO refunds VALUES (1, 1) RETURNING who;
SELECT try('INSERT INTO refunds VALUES (1, 500)'), try($$SELECT gate_admit('refund', '{}', key => 'k')$$), current_user;
RESET search_path;
DROP TABLE pg_temp.orders;
DROP FUNCTION pg_temp.whoami;

-- A grant's pins bind.
SET ROLE regress_pinned;
SELECT attempts($$INSERT INTO refunds VALUES (1, 1, 't1')$$, 'INSERT INTO refunds VALUES (1, 1)',
                $$INSERT INTO refunds VALUES (2, 1, 't2')$$, 'INSERT INTO refunds VALUES (2, 1)');

-- It takes the table's owner, who also owns the operation.
SET ROLE regress_app;
CREATE TABLE own (order_id int, amount numeric);
SELECT define('mine', 'INSERT INTO own VALUES (p.id)');
SELECT attempts($$SELECT gate_attach('own', 'refund')$$, $$SELECT gate_guard('own', '{refund}')$$,
                $$SELECT gate_attach('refunds', 'mine')$$, $$SELECT gate_guard('refunds', '{mine}')$$,
                $$SELECT gate_detach('refunds')$$, 'TABLE gatecheck.attachment');

-- The TRIGGER privilege replaces none of ours, on the table or from an ungated parent.
SET ROLE regress_owner;
CREATE TABLE tree (a int) PARTITION BY LIST (a);
CREATE TABLE leaf PARTITION OF tree DEFAULT;
SELECT gate_guard('leaf', '{refund}');
GRANT ALL ON refunds, refunds_all, tree, leaf TO regress_app;
CREATE FUNCTION replace(name text, relation text) RETURNS text
RETURN try(format('CREATE OR REPLACE TRIGGER %s BEFORE UPDATE ON %s FOR EACH ROW
                   EXECUTE FUNCTION suppress_redundant_updates_trigger()', name, relation));
SET ROLE regress_app;
SELECT replace('gate_attach_update', 'refunds'), try('UPDATE refunds SET amount = 1000');
SELECT replace('gate_guard', 'leaf'), replace('gate_guard', 'tree'), try('INSERT INTO leaf VALUES (1)');
SELECT replace('gate_mine', 'leaf'), replace('gate_mine', 'leaf'), replace('gate_guard', 'missing');
SET ROLE regress_owner;
SELECT replace('gate_guard', 'leaf');

-- Triggers that are made by hand get no contract run, even with access to the schema.
RESET ROLE;
GRANT USAGE ON SCHEMA gatecheck TO regress_app;
SET ROLE regress_app;
CREATE TRIGGER a BEFORE INSERT ON own FOR EACH ROW EXECUTE FUNCTION gatecheck.judge_row('refund');
CREATE TRIGGER b AFTER INSERT ON own FOR EACH ROW WHEN (NOT gatecheck.settle_row()) EXECUTE FUNCTION gatecheck.keep_row('refund');
SELECT try('INSERT INTO own VALUES (1, 1)');
CREATE OR REPLACE TRIGGER a BEFORE INSERT ON own FOR EACH ROW EXECUTE FUNCTION gatecheck.judge_row('refund', 'observe');
\set VERBOSITY terse
INSERT INTO own VALUES (1, 1);
CREATE OR REPLACE TRIGGER a AFTER INSERT ON own EXECUTE FUNCTION gatecheck.judge_row();
SELECT attempts('DROP TRIGGER b ON own', 'INSERT INTO own VALUES (1, 1)', 'SELECT gatecheck.guard_table()', 'SELECT gatecheck.check_move(ROW(1))',
                'SELECT gatecheck.ungated_change(1, NULL, NULL)', $$INSERT INTO gatecheck.attachment VALUES ('own', 'refund')$$);
SELECT gate_attach('own', 'mine', $$'{}'$$);
DROP TABLE own;
RESET ROLE;
SELECT relation FROM gatecheck.attachment;
SELECT id, refunded FROM orders WHERE refunded > 0 ORDER BY id;
SELECT count(*) FROM gate_receipts;

SET client_min_messages = warning;
DROP OWNED BY regress_owner, regress_app, regress_pinned CASCADE;
SELECT count(*) FROM gatecheck.attachment;
DROP ROLE regress_owner, regress_app, regress_pinned;
