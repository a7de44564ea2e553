# A payee's account changes after an approval has compared it, and before the effect reads it.

setup
{
    CREATE EXTENSION gatecheck;
    CREATE TABLE suppliers (id integer PRIMARY KEY, account text, paid integer);
    CREATE TABLE payments (account text);
    INSERT INTO suppliers VALUES (1, 'old', 0);
    SET client_min_messages = warning;
    DO $$
    BEGIN
        PERFORM gate_define('pay', '1', json_build_object('type', 'object'), ARRAY[
            gate_rule('ask', 'policy', 'false'),
            gate_effect('UPDATE suppliers SET paid = paid + 1 WHERE id = 1'),
            gate_effect('INSERT INTO payments SELECT account FROM suppliers WHERE id = 1'),
            gate_effect('UPDATE suppliers SET account = NULL WHERE id = 1')]);
        PERFORM gate_admit('pay', json_build_object()::text, key => 'k');
    END $$;
}

teardown
{
    DROP EXTENSION gatecheck;
    DROP TABLE suppliers, payments;
}

session s1
setup { BEGIN; }
step move { UPDATE suppliers SET account = 'new'; }
step touch { UPDATE suppliers SET paid = paid + 10; }
step commit { COMMIT; }

session s2
step approve { SELECT r.action FROM gate_holds AS h, gate_approve(h.id, 'ann') AS r; }
step state { SELECT (SELECT string_agg(account, ', ') FROM payments) AS paid, (SELECT string_agg(shown::text, ', ') FROM gate_holds) AS waiting; }

permutation move approve commit state approve state
permutation touch approve commit state
