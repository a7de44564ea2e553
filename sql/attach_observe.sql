\i test/fixtures/fresh.sql
-- Some of this breaks contracts on purpose.
ALTER EVENT TRIGGER gatecheck_ddl DISABLE;
\i test/fixtures/effect_tables.sql
CREATE TABLE refunds (id int PRIMARY KEY, order_id int, amount numeric, currency text, tenant text);
SELECT define_refund('INSERT INTO refunds (order_id, amount, currency) VALUES (o.id, p.amount, o.currency)');
SELECT gate_attach('refunds', 'refund', context => $$('{"tenant": ' || coalesce(NEW.tenant, '"t1"') || '}')::jsonb$$, observe => true);
UPDATE orders SET flagged = true WHERE id = 2;

-- Every write goes through untouched, and no effect runs.
INSERT INTO refunds VALUES (1, 1, 80), (2, 1, 500), (3, 2, 1), (4, 99, 1), (5, 1, NULL);
INSERT INTO refunds VALUES (6, 1, 1, 'USD', NULL), (7, 1, 1, NULL, 'not JSON'), (8, 1, 1, NULL, '5');
INSERT INTO refunds VALUES (1, 1, 500) ON CONFLICT DO NOTHING;
SELECT id, amount, currency FROM refunds ORDER BY id;
SELECT sum(refunded), bool_and(xmax = 0) FROM orders;
SELECT action, gate, code, observes = id FROM gate_receipts ORDER BY decided_at, id;
SELECT count(*) FROM gate_holds;
SELECT attempts('UPDATE refunds SET amount = 1', 'DELETE FROM refunds WHERE id = 1', 'TRUNCATE refunds');

-- Nor does a contract that is broken, or gone, stop one.
ALTER TABLE orders DROP flagged;
INSERT INTO refunds VALUES (1, 1, 1);
SELECT action, code FROM gate_receipts ORDER BY decided_at DESC, id DESC LIMIT 1;
ALTER TABLE orders ADD flagged boolean NOT NULL DEFAULT false;
BEGIN;
SELECT gate_drop('refund');
INSERT INTO refunds VALUES (2, 1, 1);
ROLLBACK;

SELECT gate_attach('refunds', 'refund'), try('INSERT INTO refunds VALUES (2, 1, 500)');
