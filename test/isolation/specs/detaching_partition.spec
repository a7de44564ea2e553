# While a partition is being detached, an older snapshot still has it in its table.  A row can move
# out of it as before, and guards follow that row.

setup
{
    CREATE EXTENSION gatecheck;
    CREATE TABLE stock (shelf integer, units integer) PARTITION BY LIST (shelf);
    CREATE TABLE first PARTITION OF stock FOR VALUES IN (1);
    CREATE TABLE second PARTITION OF stock FOR VALUES IN (2);
    INSERT INTO stock VALUES (1, 10);
    DO $$
    BEGIN
        PERFORM gate_define('shift', '1', json_build_object('type', 'integer'), ARRAY[
            gate_effect('UPDATE stock SET shelf = 2, units = 9 WHERE shelf = p')], require_key => false);
        PERFORM gate_guard('stock', ARRAY['shift'], columns => ARRAY['units']);
    END $$;
}

teardown
{
    DROP EXTENSION gatecheck CASCADE;
    DROP TABLE IF EXISTS stock, first;
}

session s1
step begin { BEGIN ISOLATION LEVEL REPEATABLE READ; TABLE stock; }
step move { UPDATE stock SET shelf = 2 RETURNING *; }
step move_and_take { SAVEPOINT s; UPDATE stock SET shelf = 2, units = 0; }
step admit { SELECT action, code FROM gate_admit('shift', '1'); }
step end { COMMIT; }

session s2
step detach { ALTER TABLE stock DETACH PARTITION first CONCURRENTLY; }

permutation begin detach move end
permutation begin detach move_and_take end
permutation begin detach admit end
