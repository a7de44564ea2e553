# While REINDEX CONCURRENTLY has two indexes on the keys, the loser of a race still gets its replay.

setup
{
    CREATE EXTENSION gatecheck;
    CREATE TABLE accounts (id integer PRIMARY KEY, paid integer);
    INSERT INTO accounts VALUES (1, 0);
    DO $$
    BEGIN
        PERFORM gate_define('pay', '1', json_build_object('type', 'object'),
            ARRAY[gate_lock('a', 'accounts', 'a.id = 1', 'true'),
                  gate_effect('UPDATE accounts SET paid = paid + 1 WHERE id = a.id')]);
    END $$;
}

teardown
{
    DROP TABLE accounts;
    DROP EXTENSION gatecheck;
}

# Stops REINDEX after it has swapped the indexes, and before the old one goes out of use.
session reader
step read { BEGIN; LOCK gatecheck.receipt IN ACCESS SHARE MODE; }
step done { COMMIT; }

session admin
step reindex { REINDEX INDEX CONCURRENTLY gatecheck.receipt_key; }

session winner
step lock { BEGIN; SELECT paid FROM accounts FOR UPDATE; }
step win { SELECT action, replayed FROM gate_admit('pay', json_build_object()::text, key => 'k'); COMMIT; }

session loser
step lose { SELECT action, replayed FROM gate_admit('pay', json_build_object()::text, key => 'k'); }
step paid { SELECT paid FROM accounts; }

# The last call also finds the index under its new OID.
permutation read reindex lock lose win done lose paid
