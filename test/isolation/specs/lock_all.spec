# gate_lock_all ends with exactly the rows that match once it holds its locks, and takes them in the one order.

setup
{
    CREATE EXTENSION gatecheck;
    CREATE TABLE tickets (id int PRIMARY KEY, who text NOT NULL, tag text NOT NULL, open boolean NOT NULL DEFAULT true);
    INSERT INTO tickets VALUES (3, 'ann', 'x'), (1, 'ann', 'x'), (9, 'bob', 'y');
    CREATE TABLE fares (id text PRIMARY KEY, seats int NOT NULL);
    CREATE TABLE legs (trip text, n int, fare text NOT NULL, PRIMARY KEY (trip, n));
    INSERT INTO fares VALUES ('A', 0), ('B', 0);
    INSERT INTO legs VALUES ('out', 1, 'A'), ('out', 2, 'B'), ('back', 1, 'B'), ('back', 2, 'A');

    DO $define$
    DECLARE
        schema json := json_build_object('type', 'object', 'properties', json_build_object(
            'who', json_build_object('type', 'string'), 'id', json_build_object('type', 'integer')));
    BEGIN
        SET LOCAL client_min_messages = warning;
        PERFORM gate_define('close', '1', schema, ARRAY[
            gate_lock_all('t', 'tickets', 't.who = p.who AND t.open', 'true', max => 3),
            gate_effect('UPDATE tickets SET open = false WHERE id = t.id RETURNING id')], require_key => false);
        PERFORM gate_define('file', '1', schema, ARRAY[
            gate_lock_all('t', 'tickets', 't.who = p.who AND t.open', 'true', 'share'),
            gate_total('filed', 't.open::int'), gate_rule('few', 'business', 'filed.value < 1 OR p.who = $$ann$$'),
            gate_effect('INSERT INTO tickets VALUES (p.id, p.who, $$x$$)')], require_key => false);
        PERFORM gate_define('free', '1', schema, ARRAY[
            gate_lock_all('l', 'legs', 'l.trip = p.who', 'true'), gate_lock('f', 'fares', 'f.id = l.fare', 'true'),
            gate_effect('UPDATE fares SET seats = seats + 1 WHERE id = f.id RETURNING id')], require_key => false);
    END $define$;

    CREATE FUNCTION admit(operation text, who text, id int = 0) RETURNS text LANGUAGE plpgsql AS $$
    BEGIN
        RETURN (SELECT concat_ws(' ', action, code, result)
                FROM gate_admit(operation, json_build_object('who', who, 'id', admit.id)::text));
    EXCEPTION WHEN serialization_failure THEN
        RETURN SQLSTATE;
    END $$;
    SELECT count(admit(operation, 'nobody')) FROM unnest(ARRAY['file', 'close', 'free']) AS operation;
}

teardown
{
    DROP EXTENSION gatecheck;
    DROP FUNCTION admit;
    DROP TABLE tickets, fares, legs;
}

session a
setup { BEGIN; }
step a_file { SELECT admit('file', 'ann', 2); }
step a_file_first { SELECT admit('file', 'cy', 4); }
step a_close { SELECT admit('close', 'ann'); }
step a_hold { SELECT id FROM tickets WHERE id = 1 FOR UPDATE; }
step a_insert { INSERT INTO tickets VALUES (2, 'ann', 'x'); }
step a_insert_two { INSERT INTO tickets VALUES (4, 'ann', 'x'), (5, 'ann', 'x'); }
step a_move { UPDATE tickets SET who = 'bob' WHERE id = 3; }
step a_hold_fare { SELECT id FROM fares WHERE id = 'A' FOR UPDATE; }
step a_commit { COMMIT; }

session b
step b_rc { BEGIN; }
step b_rr { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1; }
step b_ser { BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT 1; }
step b_close { SELECT admit('close', 'ann'); }
step b_close_none { SELECT admit('close', 'cy'); }
step b_file { SELECT admit('file', 'ann', 2); }
step b_file_first { SELECT admit('file', 'cy', 5); }
step b_file_other { SELECT admit('file', 'dee', 6); }
step b_free { SELECT admit('free', 'out'); }
step b_commit { COMMIT; }

session c
step c_free { SELECT admit('free', 'back'); }
step c_unlocked { SELECT id FROM tickets WHERE id = 3 FOR UPDATE SKIP LOCKED; }
step c_open { SELECT array_agg(id ORDER BY id) FROM tickets WHERE open; }
step c_seats { SELECT id, seats FROM fares ORDER BY id; }

# A row that another admission is adding: it is waited for and included, or the snapshot is too old.
permutation a_file b_rc b_close a_commit b_commit c_open
permutation a_file b_rr b_close a_commit b_commit c_open
permutation a_file b_ser b_close a_commit b_commit c_open

# The same where no row matched, so that there was none to lock.
permutation a_file_first b_rc b_close_none a_commit b_commit c_open
permutation a_file_first b_rc b_file_first a_commit b_commit c_open
permutation b_rr a_file_first a_commit b_file_first b_commit c_open

# Only admissions on the same value wait.
permutation a_close b_rc b_file_other b_file a_commit b_commit c_open

# The application adds or moves rows during the wait.  Row 3 is stored first, but row 1 is locked first.
permutation a_hold b_rc b_close c_unlocked a_insert a_move a_commit b_commit c_open
permutation a_hold b_rc b_close a_insert_two a_commit b_commit c_open
permutation a_hold b_rr b_close a_insert a_commit b_commit c_open

# Two trips take the same fares in opposite order, and do not deadlock.
permutation a_hold_fare b_rc b_free c_free a_commit b_commit c_seats
