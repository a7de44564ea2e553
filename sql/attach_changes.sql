-- An attachment follows its contract, its tables and its grants as they change.
\i test/fixtures/fresh.sql
\i test/fixtures/effect_tables.sql
-- The check of DDL compiles attachments too, and would hide a change that the cache had missed.
ALTER EVENT TRIGGER gatecheck_ddl DISABLE;
CREATE TABLE refunds (order_id int, amount numeric, status text DEFAULT 'open', kind text, tenant text DEFAULT 't1',
                      note text, id int GENERATED ALWAYS AS IDENTITY) PARTITION BY LIST (order_id);
CREATE TABLE refunds_1 PARTITION OF refunds DEFAULT;
CREATE VIEW counted AS SELECT order_id, amount FROM refunds WHERE status <> 'cancelled';
CREATE FUNCTION share() RETURNS numeric LANGUAGE sql IMMUTABLE RETURN 1;
CREATE FUNCTION tenant(given text) RETURNS text LANGUAGE sql IMMUTABLE RETURN given;
\set insert '''INSERT INTO refunds (order_id, amount) VALUES (o.id, p.amount * share()) RETURNING id'''
SELECT define_refund(:insert, more => ARRAY[gate_read('paid', 'SELECT sum(amount) FROM counted WHERE order_id = o.id')]);
SELECT gate_attach('refunds', 'refund', context => $$jsonb_build_object('tenant', tenant(NEW.tenant))$$);
\set add 'SELECT try($$INSERT INTO refunds (order_id, amount) VALUES (1, 1)$$)'
:add;

-- A column that the contract reads cannot be changed.  One that its INSERT only returns can.
\set change 'SELECT attempts($$UPDATE refunds SET status = md5(status)$$, $$UPDATE refunds SET kind = clock_timestamp()$$, $$UPDATE refunds SET note = clock_timestamp(), id = DEFAULT$$)'
:change;
CREATE OR REPLACE VIEW counted AS SELECT order_id, amount FROM refunds WHERE kind IS DISTINCT FROM 'gift';
:change;
-- The same goes for what an effect reads.
CREATE VIEW noted AS SELECT FROM refunds WHERE status = 'noted';
SELECT define_refund(:insert, '1b', ARRAY[gate_effect('SELECT count(*) FROM noted')]);
:change;
CREATE OR REPLACE VIEW noted AS SELECT FROM refunds WHERE kind = 'noted';
:change;
-- A stored function may read any of them.
CREATE FUNCTION paid(id int) RETURNS numeric LANGUAGE plpgsql STABLE AS 'BEGIN RETURN 0; END';
SELECT define_refund(:insert, '2', ARRAY[gate_read('paid', 'SELECT paid(o.id)')]);
:change;
SELECT define_refund(:insert, '3');
:change;

-- Each of these changes is seen by the next row.
:add;
CREATE OR REPLACE FUNCTION share() RETURNS numeric LANGUAGE sql IMMUTABLE RETURN 2;
:add;
CREATE OR REPLACE FUNCTION share() RETURNS numeric LANGUAGE sql IMMUTABLE RETURN 1;
:add;
CREATE OR REPLACE FUNCTION tenant(given text) RETURNS text LANGUAGE sql IMMUTABLE RETURN 't2';
:add;
CREATE OR REPLACE FUNCTION tenant(given text) RETURNS text LANGUAGE sql IMMUTABLE RETURN given;
:add;

-- An observed version's INSERT is compiled apart, and follows what it reads too.
CREATE VIEW trial AS SELECT 1 AS share;
SELECT define_refund('INSERT INTO refunds (order_id, amount) VALUES (o.id, p.amount * (TABLE trial))', 'trial', state => 'observe');
:add;
CREATE OR REPLACE VIEW trial AS SELECT 2 AS share;
:add;
SELECT action, code FROM gate_receipts WHERE version = 'trial' ORDER BY action;
SELECT gate_set_state('refund', 'trial', 'retired');

-- The next row also sees changes to a table that the contract does not name: the partition's, and its parent's.
SELECT define('plain', 'SELECT 1');
CREATE TABLE events (id int, region int) PARTITION BY LIST (region);
CREATE TABLE events_1 PARTITION OF events FOR VALUES IN (1);
CREATE TABLE events_2 PARTITION OF events FOR VALUES IN (2);
SELECT gate_attach('events', 'plain');
INSERT INTO events VALUES (1, 1);
ALTER TABLE events_1 DISABLE TRIGGER gate_attach_settle;
SELECT try('INSERT INTO events VALUES (2, 1)');
ALTER TABLE events_1 ENABLE TRIGGER gate_attach_settle;
CREATE TABLE base (id int);
CREATE TABLE heir (extra int) INHERITS (base);
SELECT gate_attach('base', 'plain', $$jsonb_build_object('id', length(NEW::text))$$), try('INSERT INTO heir VALUES (1)');
BEGIN;
SET LOCAL allow_system_table_mods = on;
CREATE TABLE pg_catalog.pg_dist_partition (logicalrelid regclass);
SELECT try('INSERT INTO heir VALUES (2)');
INSERT INTO pg_dist_partition VALUES ('base');
GRANT SELECT ON base TO PUBLIC;
SELECT try('INSERT INTO heir VALUES (3)'), problem FROM gate_check();
ROLLBACK;

-- Revoking a pinned grant does not widen access, for the role or for its members.
CREATE ROLE regress_bots;
CREATE ROLE regress_bot IN ROLE regress_bots;
CREATE ROLE regress_clerk;
GRANT INSERT ON refunds TO regress_bots, regress_clerk;
UPDATE orders SET tenant = 't2' WHERE id = 2;
\set both 'SELECT attempts($$INSERT INTO refunds (order_id, amount) VALUES (1, 1)$$, $$INSERT INTO refunds (order_id, amount, tenant) VALUES (2, 1, ''t2'')$$)'
SET ROLE regress_bot \; :both \; RESET ROLE;
SELECT gate_grant('refund', 'regress_bots', 'admit', '{"tenant": "t1"}');
SET ROLE regress_bot \; :both \; RESET ROLE;
SELECT gate_revoke('refund', 'regress_bots');
SET ROLE regress_bot \; :both \; RESET ROLE;
SET ROLE regress_clerk \; :both \; RESET ROLE;
SELECT gate_grant('refund', 'regress_bots');
SET ROLE regress_bot \; :both \; RESET ROLE;

-- Nor does leaving a pinned group, whether the role joined it before the grant or after.
CREATE ROLE regress_crew;
CREATE ROLE regress_early IN ROLE regress_crew;
CREATE ROLE regress_late;
GRANT INSERT ON refunds TO regress_early, regress_late;
SELECT gate_grant('refund', 'regress_crew', 'admit', '{"tenant": "t1"}');
GRANT regress_crew TO regress_late;
SET ROLE regress_late \; INSERT INTO refunds (order_id, amount) VALUES (1, 1) \; RESET ROLE;
SELECT gate_export('refund') ~ 'regress_(early|late)' AS exported;
REVOKE regress_crew FROM regress_early, regress_late;
\c
SET ROLE regress_early \; :both \; RESET ROLE;
SET ROLE regress_late \; :both \; RESET ROLE;
SET ROLE regress_clerk \; :both \; RESET ROLE;
DROP OWNED BY regress_bots, regress_clerk, regress_crew, regress_early, regress_late;
DROP ROLE regress_bot, regress_bots, regress_clerk, regress_crew, regress_early, regress_late;

-- An INSERT inside a function would store the row twice.
CREATE FUNCTION pay(id int, amount numeric) RETURNS void LANGUAGE sql
AS 'INSERT INTO refunds (order_id, amount) VALUES (id, amount)';
SELECT define_refund('SELECT pay(o.id, p.amount)', '4');
:add;

-- An effect's error is counted, once it has been rolled back.
SELECT define_refund(:insert, '5', ARRAY[gate_effect('SELECT 1 / (o.id - 1)', 'divide')]);
\set VERBOSITY terse
INSERT INTO refunds (order_id, amount) VALUES (1, 1);
:add;
SELECT rule, code, count FROM gate_stats WHERE version = '5';
