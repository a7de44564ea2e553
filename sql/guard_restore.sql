\i test/fixtures/fresh.sql
\i test/fixtures/shop.sql

-- A parallel restore can give a partition its parent's triggers before its rows.  Those rows must
-- be neither refused nor paid again, and nobody else may pass for a restore.
CREATE TABLE paid (order_id text, amount numeric) PARTITION BY LIST (order_id);
CREATE TABLE paid_all PARTITION OF paid DEFAULT;
SELECT FROM gate_define('pay', '1',
    '{"type": "object", "properties": {"order_id": {"type": "string"}, "amount": {"type": "number"}}}',
    ARRAY[gate_lock('o', 'orders', 'o.id = p.order_id', 'true'), gate_rule('covered', 'business', 'p.amount <= o.total'),
          gate_effect('INSERT INTO paid VALUES (o.id, p.amount)'),
          gate_effect('UPDATE orders SET total = total - p.amount WHERE id = o.id')]);
CREATE ROLE regress_loader;
GRANT ALL ON paid_all TO regress_loader;

CREATE FUNCTION load(truncate boolean) RETURNS text LANGUAGE sql
    RETURN left(outcome(CASE WHEN truncate THEN 'TRUNCATE ONLY paid_all; ' ELSE '' END ||
                        $$INSERT INTO paid_all VALUES ('a', 60), ('a', 60)$$), 5);

SELECT gate_guard('paid', '{pay}');
SELECT load(true);
DROP TRIGGER gate_guard_truncate ON paid_all;
SELECT load(false);
SET ROLE regress_loader;
SELECT load(true);
RESET ROLE;
SELECT load(true);

SELECT gate_detach('paid'), gate_attach('paid', 'pay');
SELECT load(true);
DROP TRIGGER gate_attach_truncate ON paid_all;
SELECT load(false);
SET ROLE regress_loader;
SELECT load(true);
RESET ROLE;
SELECT load(true);
SELECT (SELECT count(*) FROM paid), (SELECT total FROM orders WHERE id = 'a'), (SELECT count(*) FROM gate_receipts);

DROP OWNED BY regress_loader;
DROP ROLE regress_loader;
