# An attached INSERT needs a turn whose value comes from a read, and a call has that value's turn.
#
# The call also wants a turn that the INSERT takes. The INSERT cannot give that one up again, so it
# must ask for both at once, before it has read: it takes the tables' turns.

setup
{
    CREATE EXTENSION gatecheck;
    CREATE TABLE requests (team int);
    CREATE TABLE seats (team int, floor int);
    CREATE TABLE visits (team int);

    CREATE FUNCTION pause(bigint) RETURNS boolean IMMUTABLE STRICT LANGUAGE internal
        AS 'pg_advisory_xact_lock_shared_int8';

    SELECT gate_define('request', '1', json_build_object('type', 'object', 'properties',
                       json_build_object('team', json_build_object('type', 'integer'))), ARRAY[
        gate_read('seen', 'SELECT count(*)::int + 1 AS floor FROM visits WHERE team = p.team'),
        gate_rule('paused', 'business', 'NOT pause(p.team)'),
        gate_effect('INSERT INTO requests VALUES (p.team)'),
        gate_effect('INSERT INTO seats VALUES (p.team, seen.floor)')]);

    SELECT gate_define('visit', '1', json_build_object('type', 'object'), ARRAY[
        gate_read('taken', 'SELECT count(*) AS seats FROM seats WHERE floor = 1'),
        gate_rule('empty', 'business', 'taken.seats = 0'),
        gate_effect('INSERT INTO visits VALUES (1)')]);

    DO $$ BEGIN PERFORM gate_attach('requests', 'request', 'to_jsonb(NEW)'); END $$;
}

teardown
{
    DROP TABLE requests, seats, visits;
    DROP EXTENSION gatecheck;
    DROP FUNCTION pause;
}

session inserter
setup { SET deadlock_timeout = '10ms'; }
step try_insert { BEGIN; INSERT INTO requests VALUES (1); ROLLBACK; }
step insert { INSERT INTO requests VALUES (1); }
step seats { SELECT * FROM seats; }

session caller
setup { SET deadlock_timeout = '1h'; }
step try_call { BEGIN; SELECT action FROM gate_admit('visit', json_build_object()::text, key => 'k'); ROLLBACK; }
step call { SELECT action, code FROM gate_admit('visit', json_build_object()::text, key => 'k'); }

session holder
step hold { BEGIN; SELECT pg_advisory_xact_lock(1); }
step release { COMMIT; }

# Each operation is used once beforehand, so that neither waits for being new.
permutation try_insert try_call hold insert call(insert) release seats
