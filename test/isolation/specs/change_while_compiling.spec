# A function is replaced after the planner has inlined it, but before the contract is known to depend
# on it. The admission must not keep the old body.

setup
{
    SET client_min_messages = warning;
    CREATE EXTENSION IF NOT EXISTS gatecheck;
    CREATE TABLE unseen ();
    CREATE FUNCTION rate(n numeric) RETURNS numeric LANGUAGE sql RETURN n + 1;
    CREATE FUNCTION fee(n numeric) RETURNS numeric LANGUAGE sql RETURN rate(n);
    CREATE FUNCTION pause() RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
    BEGIN
        PERFORM pg_advisory_xact_lock_shared(1);
        RETURN (SELECT count(*) FROM unseen);
    END $$;
    DO $$
    BEGIN
        PERFORM gate_define('fee', '1', json_build_object('type', 'integer'),
                            ARRAY[gate_effect('SELECT fee(p) + pause() AS fee')], require_key => false);
    END $$;
}

teardown
{
    SET client_min_messages = warning;
    DROP EXTENSION gatecheck CASCADE;
    DROP FUNCTION fee, rate, pause;
    DROP TABLE unseen;
}

session changer
step hold { SELECT FROM pg_advisory_lock(1); }
step change { CREATE OR REPLACE FUNCTION rate(n numeric) RETURNS numeric LANGUAGE sql RETURN n + 2; }
step free { SELECT FROM pg_advisory_unlock(1); }

session agent
step admit { SELECT result FROM gate_admit('fee', '1'); }

permutation hold admit change free
