\i test/fixtures/fresh.sql
\i test/fixtures/effect_tables.sql
CREATE TABLE refunds (order_id int, amount numeric, currency text, status text DEFAULT 'new') PARTITION BY LIST (status);
CREATE TABLE refunds_new PARTITION OF refunds FOR VALUES IN ('new');
SELECT define_refund('INSERT INTO refunds (order_id, amount, currency) VALUES (o.id, p.amount, o.currency) RETURNING status');
SELECT gate_attach('refunds', 'refund');
CREATE TABLE refunds_paid (status text, gone int, currency text, amount numeric, order_id int);
ALTER TABLE refunds_paid DROP gone;
ALTER TABLE refunds ATTACH PARTITION refunds_paid FOR VALUES IN ('paid');

SELECT attempts(
    $$INSERT INTO refunds VALUES (1, 80, NULL, 'new'), (1, 80, NULL, 'paid')$$,
    $$INSERT INTO refunds VALUES (1, 40, NULL, 'new'), (1, 30.0, NULL, 'paid')$$,
    $$INSERT INTO refunds_paid VALUES ('paid', NULL, 31, 1)$$,
    $$INSERT INTO refunds_paid VALUES ('paid', NULL, 20, 1)$$,
    'UPDATE refunds_paid SET amount = 1', 'DELETE FROM refunds_paid', 'TRUNCATE refunds_paid');
\set VERBOSITY sqlstate
COPY refunds FROM stdin;
2	80	EUR	new
2	80	EUR	paid
\.
\set VERBOSITY default

-- A row that moves is not judged again, and cannot change on the way.
SELECT attempts($$UPDATE refunds SET status = 'paid', amount = 1 WHERE status = 'new'$$,
                $$UPDATE refunds SET status = 'paid' WHERE status = 'new'$$,
                $$WITH m AS (UPDATE refunds SET status = 'new' WHERE amount = 40 RETURNING *) INSERT INTO refunds TABLE m$$,
                $$WITH m AS (UPDATE refunds SET status = 'paid' WHERE amount = 40 RETURNING *) INSERT INTO refunds TABLE m$$);
SELECT tableoid::regclass, * FROM refunds ORDER BY amount;
SELECT refunded, (SELECT count(*) FROM gate_receipts) FROM orders WHERE id = 1;

-- Where one partition alone is attached, a row that enters is new, and none may leave.
SELECT gate_detach('refunds'), gate_attach('refunds_new', 'refund');
SELECT attempts($$UPDATE refunds SET status = 'new' WHERE amount = 40$$, 'INSERT INTO refunds VALUES (3, 1)',
                $$UPDATE refunds SET status = 'paid' WHERE order_id = 3$$);
SELECT gate_attach('refunds', 'refund');
SELECT relation FROM gatecheck.attachment;
ALTER TABLE refunds DETACH PARTITION refunds_paid;
SELECT attempts($$INSERT INTO refunds_paid VALUES ('paid', NULL, 1000, 1)$$, 'TRUNCATE refunds_paid');

-- Nor is a row that moves observed again.
CREATE TABLE refunds_void PARTITION OF refunds FOR VALUES IN ('void');
SELECT gate_attach('refunds', 'refund', observe => true);
UPDATE refunds SET status = 'void', amount = 1000;
SELECT (SELECT count(*) FROM refunds_void), count(*) FROM gate_receipts WHERE observes IS NOT NULL;

-- Inheritance children.
CREATE TABLE parent (order_id int, amount numeric);
SELECT define_refund('INSERT INTO parent VALUES (o.id, p.amount)', '2'), gate_attach('parent', 'refund');
CREATE TABLE child (note text) INHERITS (parent);
SELECT attempts('INSERT INTO child VALUES (4, 80)', 'INSERT INTO child VALUES (4, 80)', 'INSERT INTO parent VALUES (4, 80)',
                $$UPDATE child SET note = 'free'$$, 'UPDATE parent SET amount = 1', 'TRUNCATE child');

-- The extension may go in the same command as an attached table.
SET client_min_messages = warning;
DROP SCHEMA public CASCADE;
CREATE SCHEMA public;
