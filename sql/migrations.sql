-- DDL that breaks an enforced contract or an attachment fails at its commit.
\i test/fixtures/fresh.sql
\i test/fixtures/effect_tables.sql
\set VERBOSITY terse
CREATE ROLE regress_definer;
CREATE ROLE regress_stranger;
CREATE TYPE mood AS ENUM ('open', 'closed');
CREATE TABLE refunds (order_id int, amount numeric, note text);
CREATE TABLE tickets (id int, mood mood);
CREATE UNIQUE INDEX tickets_id ON tickets (id);
CREATE SCHEMA side;
CREATE TABLE side."Limits" (most int);
CREATE TABLE side.rates (rate int);
CREATE VIEW limits AS TABLE side."Limits";
CREATE FUNCTION rate() RETURNS int LANGUAGE sql STABLE AS 'SELECT rate FROM side.rates';
GRANT USAGE ON SCHEMA side TO regress_definer;
GRANT ALL ON ALL TABLES IN SCHEMA public, side TO regress_definer;
GRANT EXECUTE ON FUNCTION gate_define TO regress_definer;
SET ROLE regress_definer;
SELECT define_refund('INSERT INTO refunds (order_id, amount) VALUES (o.id, p.amount)'),
       define('open', E'INSERT INTO\nTICKETS VALUES (p.id, ''open'') ON CONFLICT (id) DO NOTHING'),
       define('consult', 'SELECT most, rate() FROM limits');
RESET ROLE;

ALTER TABLE orders RENAME total TO gross;
ALTER TABLE orders RENAME TO sales;
ALTER TABLE orders SET SCHEMA side;
ALTER TABLE orders DROP flagged;
ALTER TABLE orders ALTER flagged TYPE text;
ALTER TABLE orders DROP CONSTRAINT orders_pkey;
ALTER TABLE orders ENABLE ROW LEVEL SECURITY;
REVOKE INSERT ON refunds FROM regress_definer;
REVOKE ALL ON ALL TABLES IN SCHEMA public FROM regress_definer;
DROP INDEX tickets_id;
ALTER TYPE mood RENAME VALUE 'open' TO 'new';
ALTER TABLE side.rates RENAME rate TO percent;
DROP FUNCTION rate;
DROP VIEW limits;
SELECT count(*) FROM gate_check();

-- The transaction may mend it, define the next version, or undo the change.
BEGIN;
ALTER TABLE refunds RENAME amount TO paid;
SELECT define_refund('INSERT INTO refunds (order_id, paid) VALUES (o.id, p.amount)', '2');
COMMIT;
BEGIN;
SAVEPOINT s; DROP TABLE tickets; ROLLBACK TO s;
DROP TABLE refunds;
CREATE TABLE refunds (order_id int, paid numeric, note text);
GRANT INSERT ON refunds TO regress_definer;
COMMIT;
BEGIN;
DROP TABLE refunds;
CREATE TABLE refunds (order_id int);
COMMIT;

-- An attachment is checked too.
SELECT gate_attach('refunds', 'refund', $$jsonb_build_object('order_id', NEW.order_id, 'amount', NEW.paid)$$,
                   $$jsonb_build_object('actor', NEW.note)$$);
ALTER TABLE refunds DROP note;
ALTER TABLE refunds RENAME note TO remark;

-- A restore is not checked.  What it leaves broken stops no other DDL, and gate_check lists it.
BEGIN;
SET LOCAL check_function_bodies = off;
SELECT set_config('search_path', '', true);
ALTER TABLE public.tickets DROP mood;
ALTER TABLE public.refunds DROP remark;
COMMIT;
CREATE SCHEMA AUTHORIZATION regress_stranger;
SET ROLE regress_stranger;
CREATE TABLE tickets (id int);
ALTER TABLE tickets RENAME id TO number;
DROP TABLE tickets;
CREATE TEMP TABLE tickets (id int);
DROP TABLE tickets;
SELECT * FROM gate_check();
RESET ROLE;
SELECT gate_grant('open', 'regress_stranger');
SELECT gate_revoke('open', 'regress_stranger');
SELECT * FROM gate_check();
SELECT gate_detach('refunds');

-- Dropping a table retires the versions that use it, also by way of a view or a schema.
DROP TABLE tickets;
DROP SCHEMA side CASCADE;
SELECT operation, version, state FROM gate_contracts ORDER BY 1, 2;

-- Guards that let nothing in, or stop nothing, and triggers that an effect may not fire.
SELECT gate_guard('orders', '{open}', '{note}'), gate_guard('refunds', '{open, refund}');
ALTER TABLE refunds DISABLE TRIGGER gate_guard;
GRANT TRIGGER ON refunds TO regress_stranger;
SET ROLE regress_stranger;
CREATE FUNCTION mine() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
CREATE TRIGGER mine BEFORE INSERT ON refunds EXECUTE FUNCTION mine();
RESET ROLE;
SELECT * FROM gate_check();

SET client_min_messages = warning;
BEGIN;
ALTER TABLE orders DROP total;
DROP EXTENSION gatecheck CASCADE;
COMMIT;
DROP OWNED BY regress_definer, regress_stranger CASCADE;
DROP ROLE regress_definer, regress_stranger;
