\i test/fixtures/fresh.sql
\i test/fixtures/effect_tables.sql
CREATE TABLE refunds (id int PRIMARY KEY, order_id int, amount numeric, currency text NOT NULL);
SELECT define_refund('INSERT INTO refunds (order_id, amount, currency) VALUES (o.id, p.amount, o.currency)'),
       gate_attach('refunds', 'refund');
INSERT INTO refunds VALUES (1, 1, 100);

-- ON CONFLICT drops a refused row, if it was filled in or had every NOT NULL column already.
SELECT attempts($$INSERT INTO refunds VALUES (1, 1, 100) ON CONFLICT DO NOTHING$$,
                $$INSERT INTO refunds VALUES (1, 99, 1, 'EUR') ON CONFLICT DO NOTHING$$);

-- One that was refused too early to be filled in raises its verdict, and not the table's NOT NULL.
SELECT attempts($$INSERT INTO refunds VALUES (1, 99, 1) ON CONFLICT DO NOTHING$$,
                $$INSERT INTO refunds VALUES (2, 99, 1)$$);

SELECT * FROM refunds ORDER BY id;
SELECT (SELECT sum(refunded) FROM orders), count(*) FROM gate_receipts;
