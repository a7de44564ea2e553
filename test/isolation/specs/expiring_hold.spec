# A hold expires while its approval waits for a row, and a response repeats the call that was held.
#
# The approval has the hold and wants account 2. The response has that account, for its other call,
# and wants the hold, to end it. The response lets go, and then replays what became of the hold.

setup
{
    CREATE EXTENSION gatecheck;
    CREATE TABLE accounts (id int PRIMARY KEY, balance int NOT NULL);
    INSERT INTO accounts VALUES (1, 100), (2, 100), (3, 100);

    SELECT gate_define(name, '1', json_build_object('type', 'object'), ARRAY[
        gate_lock('first', 'accounts', 'first.id = ' || first, owner => 'true'),
        gate_lock('a', 'accounts', 'a.id = 2', owner => 'true'),
        gate_rule('ask', 'policy', (amount < 50)::text),
        gate_effect(format('UPDATE accounts SET balance = a.balance - %s WHERE id = a.id', amount))])
    FROM (VALUES ('large', 1, 70), ('small', 3, 5)) AS operations (name, first, amount);

    CREATE FUNCTION send(VARIADIC calls text[]) RETURNS text LANGUAGE plpgsql AS $$
    BEGIN
        RETURN (SELECT string_agg(concat_ws(' ', coalesce((receipt).code, (receipt).action),
                                            CASE WHEN (receipt).replayed THEN 'replayed' END), ', ')
                FROM gate_admit_response(calls, 'anthropic',
                    (SELECT json_build_object('stop_reason', 'tool_use', 'content', json_agg(json_build_object(
                         'type', 'tool_use', 'name', call, 'input', json_build_object())))::text
                     FROM unnest(calls) AS call), task => 'ticket'));
    EXCEPTION WHEN serialization_failure THEN
        RETURN SQLSTATE;
    END $$;
}
setup { SELECT send('large'); }

teardown
{
    DROP FUNCTION send;
    DROP EXTENSION gatecheck;
    DROP TABLE accounts;
}

session reviewer
setup { SET deadlock_timeout = '10ms'; BEGIN; }
step approve { SELECT action FROM gate_approve((SELECT id FROM gate_receipts), 'ann'); }
step commit { COMMIT; }
step rollback { ROLLBACK; }

session agent
setup { RESET ALL; SET deadlock_timeout = '1h'; }
step repeatable_read { SET default_transaction_isolation = 'repeatable read'; }
step respond { SELECT send('small', 'large'); }
step balance { SELECT balance FROM accounts WHERE id = 2; }

session holder
step hold { BEGIN; SELECT id FROM accounts WHERE id = 1 FOR UPDATE; }
step release { COMMIT; }

session clock
step expire { UPDATE gatecheck.receipt SET expires_at = decided_at; }

permutation hold approve expire respond release commit balance
permutation hold approve expire respond release rollback balance
permutation repeatable_read hold approve expire respond release commit balance
