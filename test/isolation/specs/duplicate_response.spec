# Two responses, or a response and gate_admit, use one key at once. Only one list takes effect.
# The contracts lock no row. A payment of 7 stops at advisory lock 7, in the middle of its list.

setup
{
    CREATE EXTENSION gatecheck;
    CREATE TABLE payouts (operation text, amount int);

    DO $define$ BEGIN PERFORM gate_define(name, '1',
        json_build_object('type', 'object', 'properties', json_build_object(
            'amount', json_build_object('type', 'integer', 'minimum', 1))),
        ARRAY[gate_target('p.amount'), 
            gate_effect('SELECT pg_advisory_xact_lock_shared(p.amount)::text AS passed'),
            gate_effect(format('INSERT INTO payouts VALUES (%L, p.amount)', name))])
        FROM unnest(ARRAY['pay', 'tip']) AS name;
    END $define$;

    CREATE FUNCTION send(calls text, repair_of uuid[] = NULL) RETURNS text LANGUAGE plpgsql AS $$
    BEGIN
        RETURN (SELECT string_agg(concat_ws(' ', coalesce((receipt).code, (receipt).action),
                                            CASE WHEN (receipt).replayed THEN 'replayed' END), ', ')
                FROM gate_admit_response(ARRAY['pay', 'tip'], 'anthropic',
                    (SELECT json_build_object('stop_reason', 'tool_use', 'content', json_agg(json_build_object(
                         'type', 'tool_use', 'name', left(call, 3),
                         'input', json_build_object('amount', substr(call, 4)::int))))::text
                     FROM string_to_table(calls, ' ') AS call), key => 'key', repair_of => repair_of));
    EXCEPTION WHEN serialization_failure THEN
        RETURN SQLSTATE;
    END $$;
}

teardown
{
    DROP FUNCTION send;
    DROP TABLE payouts;
    DROP EXTENSION gatecheck;
}

session a
step a_begin { BEGIN; }
step a_send { SELECT send('pay1 pay2'); }
step a_slow { SELECT send('pay7'); }
step a_slow_list { SELECT send('tip7 pay1 pay2'); }
step a_slow_bad { SELECT send('tip7 pay0'); }
step a_repair { SELECT send('tip7 pay1', ARRAY(SELECT id FROM gate_receipts WHERE code = 'minimum')); }
step a_commit { COMMIT; }
step a_rollback { ROLLBACK; }

session b
step b_rr { BEGIN ISOLATION LEVEL REPEATABLE READ; DO 'BEGIN END'; }
step b_ser { BEGIN ISOLATION LEVEL SERIALIZABLE; DO 'BEGIN END'; }
step b_same { SELECT send('pay1 pay2'); }
step b_longer { SELECT send('pay1 pay2 pay3'); }
step b_other_tool { SELECT send('tip1'); }
step b_plain { SELECT action, code FROM gate_admit('pay', json_build_object('amount', 3)::text, key => 'key'); }
step b_commit { COMMIT; }

session c
step c_stop { DO 'BEGIN PERFORM pg_advisory_lock(7); END'; }
step c_go { DO 'BEGIN PERFORM pg_advisory_unlock(7); END'; }
step c_paid { SELECT string_agg(operation || amount, ' ' ORDER BY operation, amount) AS paid FROM payouts; }

# The second waits for the first, and then replays, is refused, or takes its place.
permutation a_begin a_send b_same a_commit c_paid
permutation a_begin a_send b_longer a_commit c_paid
permutation a_begin a_send b_other_tool a_commit c_paid
permutation a_begin a_send b_plain a_commit c_paid
permutation a_begin a_send b_longer a_rollback c_paid
permutation a_begin b_rr a_send b_same a_commit b_commit c_paid
permutation b_ser a_send b_other_tool b_commit c_paid

# The first has written no record yet, and the two have no operation in common.
permutation c_stop a_slow b_other_tool(a_slow) c_go c_paid

# gate_admit takes the key in the middle of a list, whose first effect is then undone.
permutation c_stop a_slow_list b_plain c_go c_paid

# A waiting duplicate does not keep the first from repairing in the same transaction.
permutation c_stop a_begin a_slow_bad b_same c_go a_repair a_commit c_paid
