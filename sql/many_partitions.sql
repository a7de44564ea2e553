\i test/fixtures/fresh.sql
-- An admission locks only the partitions that its values lead to, and a missing row costs no scan.
\pset tuples_only on
\pset format unaligned
\set VERBOSITY terse

CREATE TABLE orders (tenant int, id int, total int, PRIMARY KEY (tenant, id)) PARTITION BY LIST (tenant);
CREATE TABLE refunds (tenant int, order_id int, amount int) PARTITION BY LIST (tenant);
CREATE INDEX ON refunds (order_id);
DO $$
BEGIN
    FOR i IN 1 .. 40 LOOP
        EXECUTE format('CREATE TABLE orders_%1$s PARTITION OF orders FOR VALUES IN (%1$s);
                        CREATE TABLE refunds_%1$s PARTITION OF refunds FOR VALUES IN (%1$s)', i);
    END LOOP;
END $$;
INSERT INTO orders SELECT i, i, 100 FROM generate_series(1, 40) i;
CREATE VIEW paid AS SELECT * FROM refunds;

CREATE FUNCTION define(operation text, VARIADIC steps gate_step[]) RETURNS void LANGUAGE sql AS $$
    SELECT gate_define(operation, '1', '{"type": "object", "properties": {"id": {"type": "integer"},
        "amount": {"type": "integer"}}}', steps, require_key => false);
$$;
CREATE FUNCTION send(operation text, tenant int, id int, amount int = 60) RETURNS text LANGUAGE sql AS $$
    SELECT concat_ws(' ', action, code, result) FROM gate_admit(operation,
        json_build_object('id', id, 'amount', amount)::text, jsonb_build_object('tenant', tenant::text)) $$;
CREATE VIEW locked AS
SELECT CASE WHEN count(DISTINCT relname) > 10 THEN count(DISTINCT relname)::text ELSE string_agg(DISTINCT relname, ' ') END
FROM pg_locks JOIN pg_class c ON c.oid = relation WHERE pid = pg_backend_pid() AND relispartition AND relkind = 'r';

SET client_min_messages = warning;
SELECT define('refund', gate_lock('o', 'orders', 'o.id = p.id', owner => 'o.tenant = ctx.tenant::int'),
    gate_read('r', 'SELECT coalesce(sum(amount), 0) AS sum FROM paid WHERE tenant = o.tenant AND order_id = o.id'),
    gate_rule('within', 'business', 'r.sum + p.amount <= 100'),
    gate_effect('INSERT INTO refunds VALUES (o.tenant, o.id, p.amount)'),
    gate_effect('UPDATE orders SET total = total - p.amount WHERE tenant = o.tenant AND id = o.id RETURNING total'));
BEGIN;
SELECT send('refund', 7, 7), send('refund', 7, 7), send('refund', 7, 7, 40), send('refund', 8, 8), send('refund', 8, 7);
TABLE locked;
COMMIT;

-- A plan that is kept notices a change to its partition, and a new partition is found.
SELECT send('refund', 9, 9, 1);
ALTER TABLE refunds DETACH PARTITION refunds_9;
CREATE TABLE refunds_9b PARTITION OF refunds FOR VALUES IN (9);
INSERT INTO refunds VALUES (9, 9, 100);
SELECT send('refund', 9, 9, 1);
CREATE TABLE orders_41 PARTITION OF orders FOR VALUES IN (41);
CREATE TABLE refunds_41 PARTITION OF refunds FOR VALUES IN (41);
INSERT INTO orders VALUES (41, 41, 100);
SELECT send('refund', 41, 41);

-- A statement that no value prunes goes on giving the right rows once its plan is generic.
SELECT define('find', gate_effect('SELECT 100 / (tenant - 3) AS n FROM orders WHERE id = p.id'));
SELECT send('find', 1, i) FROM generate_series(1, 9) i;
BEGIN;
SELECT send('find', 1, 4);
TABLE locked;
COMMIT;

-- A value raises no error in a branch, or an output, that no row reaches.
SELECT define('branch', gate_effect('SELECT CASE WHEN total < 0 THEN 1 / p.amount ELSE 0 END AS n FROM orders
                                     WHERE tenant = p.id AND CASE WHEN total < 0 THEN 1 / p.amount > 0 ELSE true END'),
    gate_effect('UPDATE orders SET total = 1 / p.amount WHERE tenant = p.id AND id = 0', may_be_empty => true));
SELECT send('branch', 1, 5, 0);

-- Its privileges are checked at definition.
CREATE ROLE regress_partitions;
GRANT EXECUTE ON FUNCTION gate_define TO regress_partitions;
SET ROLE regress_partitions;
SELECT define('denied', gate_effect('DELETE FROM orders WHERE tenant = p.id'));
RESET ROLE;
DROP OWNED BY regress_partitions;
DROP ROLE regress_partitions;

-- An auditor learns whether a row is foreign or missing only where finding out takes no scan.
CREATE TABLE items (tenant int, id int, PRIMARY KEY (tenant, id)) WITH (autovacuum_enabled = off);
INSERT INTO items VALUES (2, 1);
SELECT define('item', gate_lock('i', 'items', 'i.id = p.id', owner => 'i.tenant = ctx.tenant::int'));
CREATE FUNCTION cause(id int) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    receipt uuid := (SELECT a.id FROM gate_admit('item', json_build_object('id', cause.id)::text, '{"tenant": "1"}') a);
BEGIN
    RETURN (SELECT coalesce(substring(e::text FROM 'foreign|missing'), 'untold') FROM gate_evidence e WHERE e.id = receipt);
END $$;
SELECT cause(1), cause(0);
INSERT INTO items SELECT 2, generate_series(2, 5000);
SELECT cause(1), cause(0);
CREATE INDEX ON items (id);
SELECT cause(1), cause(0);
