\i test/fixtures/fresh.sql
\i test/fixtures/effect_tables.sql
-- A refusal can leave a NOT NULL column unfilled.  ON CONFLICT must still get to drop the row.
CREATE TABLE refunds (
    id int PRIMARY KEY, ticket text, later int UNIQUE DEFERRABLE, order_id int, amount numeric,
    currency text NOT NULL CHECK (currency = 'EUR'), note text);
CREATE UNIQUE INDEX ON refunds (lower(ticket));
SELECT define_refund('INSERT INTO refunds (order_id, amount, currency) VALUES (o.id, p.amount, o.currency)'),
       gate_attach('refunds', 'refund');
INSERT INTO refunds VALUES (1, 'a', 1, 1, 10);
SELECT attempts(
    $$INSERT INTO refunds VALUES (1, 'b', 2, 99, 1), (1, 'b', 2, 1, -1) ON CONFLICT (id) DO NOTHING$$,
    $$INSERT INTO refunds VALUES (2, 'A', 2, 99, 1) ON CONFLICT (lower(ticket)) DO NOTHING$$,
    $$INSERT INTO refunds VALUES (1, 'b', 2, 99, 1) ON CONFLICT (id) DO UPDATE SET note = 'again'$$,
    $$INSERT INTO refunds VALUES (2, 'b', 2, 2, 1), (2, 'b', 2, 99, 1) ON CONFLICT (id) DO NOTHING$$);

-- Where nothing drops it, it is not stored.
SELECT attempts(
    $$INSERT INTO refunds VALUES (3, 'c', 3, 99, 1) ON CONFLICT (id) DO NOTHING$$,
    $$INSERT INTO refunds VALUES (3, 'c', 1, 99, 1)$$,
    $$INSERT INTO refunds VALUES (1, 'c', 3, 99, 1)$$);

-- It borrows from the row that it repeats, which not every inserter may read.
CREATE ROLE regress_inserter;
GRANT INSERT, SELECT (id) ON refunds TO regress_inserter;
\set retry 'SELECT try($$INSERT INTO refunds (id, order_id, amount) VALUES (1, 99, 1) ON CONFLICT (id) DO NOTHING$$)'
SET ROLE regress_inserter \; :retry \; RESET ROLE;
GRANT SELECT ON refunds TO regress_inserter;
SET ROLE regress_inserter \; :retry \; RESET ROLE;
ALTER TABLE refunds ENABLE ROW LEVEL SECURITY;
CREATE POLICY everything ON refunds USING (true);
SET ROLE regress_inserter \; :retry \; RESET ROLE;

SELECT * FROM refunds ORDER BY id;
SELECT (SELECT sum(refunded) FROM orders), count(*) FROM gate_receipts;
DROP OWNED BY regress_inserter;
DROP ROLE regress_inserter;
