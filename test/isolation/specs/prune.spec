# No admission waits for gate_prune, and a key's history goes whole or not at all.

setup
{
    CREATE EXTENSION gatecheck;
    CREATE TABLE paid (key text);
    CREATE TABLE sent (key text, id uuid);
    CREATE FUNCTION send(key text, amount text, repairs boolean = false) RETURNS text LANGUAGE sql
    RETURN (SELECT concat_ws(' ', action, code, CASE WHEN replayed THEN 'replayed' END)
            FROM gate_admit('pay', json_build_object('key', key, 'amount', amount::json)::text, key => key,
                            repair_of => (SELECT id FROM sent WHERE sent.key = send.key AND repairs)));
    DO $$
    BEGIN
        PERFORM gate_define('pay', '1',
            json_build_object('type', 'object', 'properties', json_build_object(
                'key', json_build_object('type', 'string'), 'amount', json_build_object('type', 'number'))),
            ARRAY[gate_rule('small', 'policy', 'p.amount <= 50'), gate_effect('INSERT INTO paid VALUES (p.key)')],
            hold_for => '0');
        PERFORM send('paid', '1'), send('broken', 'null'), send('late', '70');
        INSERT INTO sent SELECT key, id FROM gate_receipts;
    END $$;
}

teardown
{
    DROP FUNCTION send;
    DROP TABLE paid, sent;
    DROP EXTENSION gatecheck;
}

session pruner
setup { BEGIN; }
step snapshot { SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM paid; }
step receipts { SELECT gate_prune('0', '0'); }
step keys { SELECT gate_prune(NULL, NULL, '0'); }
step everything { SELECT gate_prune('0', '0', '0'); }
step commit { COMMIT; }
step rollback { ROLLBACK; }
step again { SELECT gate_prune('0', '0', '0'); }
step nothing_left { SELECT count(*) FROM gatecheck.receipt; }

session caller
step begin { BEGIN; }
step begin_strict { BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT count(*) FROM paid; }
step replay { SELECT send('paid', '1'), send('paid', '2'), send('late', '70'), send('new', '1'); }
step note_expiry { INSERT INTO sent SELECT 'expiry', id FROM gate_admit('pay', json_build_object('key', 'late', 'amount', 70)::text, key => 'late'); }
step expiry_exists { SELECT code FROM gate_receipts JOIN sent USING (id) WHERE sent.key = 'expiry'; }
step repair { SELECT send('broken', '1', true); }
step fresh { SELECT send('new', '1'); }
step end { COMMIT; }
step check
{
    SELECT key, array_agg(seq ORDER BY seq) AS history, (SELECT count(*) FROM paid WHERE key = r.key) AS effects
    FROM gatecheck.receipt AS r WHERE seq IS NOT NULL GROUP BY key ORDER BY key;
}

# Keys work as ever while their receipts are pruned, and afterwards.
permutation receipts replay repair commit replay repair check
permutation begin_strict receipts commit replay repair end check
permutation begin repair receipts commit end check

# A key that is about to go still replays, but cannot be repaired.
permutation everything replay repair commit check
permutation keys replay repair rollback repair check

# A key that is being repaired stays, as does one whose repair the pruner's snapshot misses.
permutation begin repair everything commit end check
permutation snapshot repair everything commit check

# A receipt that is committed after a call has passed its time is not missed by the next.
permutation begin fresh everything commit end again nothing_left

# The receipt of an expiry is the same, whoever commits it.
permutation receipts note_expiry rollback replay expiry_exists
