# An attached INSERT and a call overlap, and both find out only in an effect that a function uses a
# table. The INSERT cannot start over, so each waits for the other, and the server ends one of them.
#
# That one leaves nothing behind. The table is known from then on, so the same overlap takes turns.

setup
{
    CREATE EXTENSION gatecheck;
    CREATE TABLE tickets (who text, place bigint);
    CREATE TABLE requests (who text);

    CREATE FUNCTION enqueue(text) RETURNS int LANGUAGE plpgsql AS $$
    BEGIN
        INSERT INTO tickets SELECT $1, count(*) + 1 FROM tickets;
        RETURN 1;
    END $$;
    CREATE FUNCTION pause(bigint) RETURNS boolean IMMUTABLE STRICT LANGUAGE internal
        AS 'pg_advisory_xact_lock_shared_int8';

    SELECT gate_define('request', '1', json_build_object('type', 'object', 'properties',
                       json_build_object('who', json_build_object('type', 'string'))), ARRAY[
        gate_effect('INSERT INTO requests VALUES (p.who)'),
        gate_effect('SELECT enqueue(p.who)')]);

    SELECT gate_define('reserve', '1', json_build_object('type', 'object', 'properties',
                       json_build_object('pause', json_build_object('type', 'integer'))), ARRAY[
        gate_effect('INSERT INTO tickets VALUES (''spare'')'),
        gate_effect('SELECT enqueue(''caller'')', only_if => 'NOT pause(p.pause)')]);

    DO $$ BEGIN PERFORM gate_attach('requests', 'request', 'to_jsonb(NEW)'); END $$;
}

teardown
{
    DROP TABLE tickets, requests;
    DROP EXTENSION gatecheck;
    DROP FUNCTION enqueue, pause;
}

session caller
setup { SET deadlock_timeout = '10ms'; }
step call
{
    DO $$
    BEGIN
        RAISE NOTICE '%', (gate_admit('reserve', json_build_object('pause', 1)::text, key => 'k')).action;
    EXCEPTION WHEN deadlock_detected THEN
        RAISE NOTICE '%', SQLSTATE;
    END $$;
}

session inserter
setup { SET deadlock_timeout = '1h'; }
step insert { INSERT INTO requests VALUES ('inserter'); }
step tickets { SELECT * FROM tickets ORDER BY place; }

session holder
step hold { BEGIN; SELECT pg_advisory_xact_lock(1); }
step release { COMMIT; }

permutation hold call insert(call) release tickets hold call insert(call) release tickets
