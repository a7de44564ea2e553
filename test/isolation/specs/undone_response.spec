# A response that starts over lets go of the rows that its finished calls had written.
#
# A sweep has a turn on "entries", and comes to account 2 after it has changed twice: once for good,
# and once by the first call of a response. The response's last call then needs the sweep's turn.
# If the sweep waited for the response's whole transaction, each would wait for the other.

setup
{
    SET client_min_messages = warning;
    CREATE EXTENSION gatecheck;
    CREATE TABLE accounts (id int PRIMARY KEY, balance int NOT NULL);
    INSERT INTO accounts VALUES (1, 100), (2, 100);
    CREATE TABLE entries (book int, amount int);
    CREATE TABLE books (id int PRIMARY KEY, book int);
    INSERT INTO books VALUES (2, 7);

    CREATE FUNCTION define(operation text, VARIADIC steps gate_step[]) RETURNS void LANGUAGE sql AS $$
        SELECT gate_define(operation, '1', json_build_object('type', 'object', 'properties', json_build_object(
            'id', json_build_object('type', 'integer'))), steps);
    $$;
    SELECT define('debit', gate_lock('a', 'accounts', 'a.id = p.id', owner => 'true'),
                  gate_effect('UPDATE accounts SET balance = a.balance - 10 WHERE id = a.id')),
           define('pause', gate_effect('SELECT pg_advisory_xact_lock_shared(p.id)::text AS passed')),
           define('total', gate_read('b', 'SELECT book FROM books WHERE id = p.id'),
                  gate_read('e', 'SELECT sum(amount) AS amount FROM entries WHERE book = b.book'),
                  gate_effect('SELECT e.amount')),
           define('sweep', gate_lock('one', 'accounts', 'one.id = 1', owner => 'true'),
                  gate_lock('two', 'accounts', 'two.id = 2', owner => 'true'),
                  gate_effect('INSERT INTO entries VALUES (p.id, one.balance + two.balance)'));

    CREATE FUNCTION send(key text, VARIADIC calls text[]) RETURNS TABLE (action text, result jsonb) LANGUAGE sql AS $$
        SELECT (receipt).action, (receipt).result FROM gate_admit_response(calls, 'anthropic',
            (SELECT json_build_object('stop_reason', 'tool_use', 'content', json_agg(json_build_object(
                 'type', 'tool_use', 'name', call, 'input', json_build_object('id', 2))))::text
             FROM unnest(calls) AS call), key => key);
    $$;
}

# The first call to use a table in a new way would wait for the others.
setup { SELECT FROM send('first', 'total'), gate_admit('sweep', json_build_object('id', 0)::text, key => 'second'); }

teardown
{
    DROP FUNCTION define, send;
    DROP EXTENSION gatecheck;
    DROP TABLE accounts, entries, books;
}

session sweeper
setup { SET deadlock_timeout = '1h'; }
step sweep { SELECT action FROM gate_admit('sweep', json_build_object('id', 7)::text, key => 'sweep'); }

session responder
setup { SET deadlock_timeout = '10ms'; }
step deposit { UPDATE accounts SET balance = balance + 5 WHERE id = 2; }
step respond { SELECT * FROM send('response', 'debit', 'pause', 'total'); }
step balances { SELECT array_agg(balance ORDER BY id) AS balances FROM accounts; }

session holder
step hold { BEGIN; SELECT pg_advisory_lock(2) FROM accounts WHERE id = 1 FOR UPDATE; }
step release { COMMIT; }
step resume { SELECT pg_advisory_unlock(2); }

permutation hold sweep deposit respond(sweep) release resume balances
