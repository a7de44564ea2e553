# ATTACH PARTITION does not wait for readers, so the plans of an admission that waits can go stale.

setup
{
    CREATE EXTENSION gatecheck;
    CREATE TABLE orders (id integer PRIMARY KEY, total integer);
    INSERT INTO orders VALUES (1, 100);
    CREATE TABLE refunds (order_id integer, amount integer) PARTITION BY RANGE (amount);
    CREATE TABLE large PARTITION OF refunds FOR VALUES FROM (70) TO (100);
    CREATE TABLE small (order_id integer, amount integer);
    DO $$
    BEGIN
        PERFORM gate_define('refund', '1', json_build_object('type', 'integer'), ARRAY[
            gate_lock('o', 'orders', 'o.id = 1', 'true'),
            gate_read('paid', 'SELECT coalesce(sum(amount), 0) AS back FROM refunds WHERE order_id = o.id'),
            gate_rule('within', 'business', 'paid.back + p <= o.total'),
            gate_effect('INSERT INTO refunds VALUES (o.id, p)')], require_key => false);
    END $$;
}

teardown
{
    DROP EXTENSION gatecheck;
    DROP TABLE orders, refunds;
}

session s1
setup { BEGIN; SELECT id FROM orders FOR UPDATE; }
step admit1 { SELECT action FROM gate_admit('refund', '60'); }
step commit1 { COMMIT; }

session s2
step admit2 { SELECT action FROM gate_admit('refund', '80'); }

session s3
step attach { ALTER TABLE refunds ATTACH PARTITION small FOR VALUES FROM (0) TO (70); }
step check { SELECT sum(amount) FROM refunds; }

permutation admit2 attach admit1 commit1 check
