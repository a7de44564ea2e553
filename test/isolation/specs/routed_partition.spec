# A plan that is kept for a partition must not outlast the bounds that led to it.  Each admission
# here has such a plan for the default partition, from which an order's refunds then move away.

setup
{
    CREATE EXTENSION gatecheck;
    CREATE TABLE orders (id integer PRIMARY KEY, total integer);
    INSERT INTO orders VALUES (1, 100);
    CREATE TABLE refunds (order_id integer, amount integer) PARTITION BY RANGE (order_id);
    CREATE TABLE low PARTITION OF refunds FOR VALUES FROM (0) TO (100) PARTITION BY LIST (order_id);
    CREATE TABLE rest PARTITION OF low DEFAULT;
    CREATE TABLE own (LIKE refunds);
    CREATE INDEX ON refunds (order_id);
    DO $$
    BEGIN
        FOR i IN 10 .. 30 LOOP
            EXECUTE format('CREATE TABLE low_%1$s PARTITION OF low FOR VALUES IN (%1$s)', i);
        END LOOP;
        PERFORM gate_define('refund', '1', json_build_object('type', 'integer'), ARRAY[
            gate_lock('o', 'orders', 'o.id = 1', 'true'),
            gate_read('paid', 'SELECT coalesce(sum(amount), 0) AS back FROM refunds WHERE order_id = o.id'),
            gate_rule('within', 'business', 'paid.back + p <= o.total'),
            gate_effect('INSERT INTO refunds VALUES (o.id, p)')], require_key => false);
        PERFORM gate_define('cancel', '1', json_build_object('type', 'integer'), ARRAY[
            gate_effect('UPDATE refunds SET amount = 0 WHERE order_id = p', may_be_empty => true)], require_key => false);
        PERFORM gate_define('cancel_both', '1', json_build_object('type', 'integer'), ARRAY[
            gate_effect('UPDATE refunds SET amount = 0 WHERE order_id IN (p, 10)', may_be_empty => true)], require_key => false);
    END $$;
}

teardown
{
    DROP EXTENSION gatecheck;
    DROP TABLE IF EXISTS orders, refunds, own, rest;
}

session s1
step lock { BEGIN; SELECT id FROM orders FOR UPDATE; }
step unlock { COMMIT; }

session s2
setup { RESET default_transaction_isolation; }
step first { SELECT action FROM gate_admit('refund', '60'); }
step too_much { SELECT action, code FROM gate_admit('refund', '60'); }
step repeatable { SET default_transaction_isolation = 'repeatable read'; }
step cancel_other { SELECT action FROM gate_admit('cancel', '2'); }
step cancel { SELECT action FROM gate_admit('cancel', '1'); }
step cancel_others { SELECT action FROM gate_admit('cancel_both', '2'); }
step cancel_both { SELECT action FROM gate_admit('cancel_both', '1'); }
step enough { SELECT action, code FROM gate_admit('refund', '40'); }

session s3
step begin { BEGIN; }
step move
{
    WITH moved AS (DELETE FROM rest RETURNING *) INSERT INTO own TABLE moved;
    ALTER TABLE low ATTACH PARTITION own FOR VALUES IN (1);
}
step merge
{
    ALTER TABLE low DETACH PARTITION own;
    INSERT INTO rest TABLE own;
}
step rebound
{
    ALTER TABLE low DETACH PARTITION own;
    WITH moved AS (DELETE FROM own RETURNING *) INSERT INTO rest TABLE moved;
    ALTER TABLE low ATTACH PARTITION own FOR VALUES IN (2);
}
step detach { ALTER TABLE low DETACH PARTITION rest; }
step reload { TRUNCATE rest; INSERT INTO rest VALUES (1, 60); }
step commit { COMMIT; }
step check { SELECT tableoid::regclass, amount FROM refunds ORDER BY amount; }

# While the admission waits for the order.
permutation first lock too_much move unlock check
permutation first lock enough move unlock check
permutation first lock enough detach unlock check

# While it waits for the default partition itself, with its step's snapshot already taken.
permutation first begin move too_much commit check
permutation first begin move enough commit check
permutation first cancel_other begin move cancel commit check

# To that snapshot, a partition that has been truncated and loaded again looks empty.
permutation first begin reload too_much commit check
permutation first repeatable begin reload too_much commit check

# Rows have moved between two partitions that are themselves as they were.
permutation first move too_much begin merge too_much commit check
permutation first move too_much repeatable begin merge too_much commit check

# The same, and the table has the partitions that it had, with other bounds.
permutation first move too_much begin rebound too_much commit check

# A statement that has no single partition is planned while rows leave the default one.
permutation first cancel_others begin move cancel_both commit check
