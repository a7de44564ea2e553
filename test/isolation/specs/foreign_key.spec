# An effect inserts a row whose parent another transaction deletes or changes. No step locks the
# parent. The suite runs with short paths on and off against the one expected output.

setup
{
    SET client_min_messages = warning;
    CREATE EXTENSION IF NOT EXISTS gatecheck;
    CREATE TABLE parents (id int PRIMARY KEY, n int);
    CREATE TABLE children (parent int REFERENCES parents ON DELETE CASCADE);
    INSERT INTO parents VALUES (1, 0);
    DO $$
    BEGIN
        PERFORM gate_define('add', '1', json_build_object('type', 'integer'),
                            ARRAY[gate_effect('INSERT INTO children VALUES (p)')], require_key => false);
    END $$;
}

teardown
{
    SET client_min_messages = warning;
    DROP EXTENSION gatecheck CASCADE;
    DROP TABLE children, parents;
}

session agent
step begin { BEGIN; }
step snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM parents; }
step admit { SELECT action FROM gate_admit('add', '1'); }
step commit { COMMIT; }
step orphans { SELECT count(*) AS orphans FROM children WHERE parent NOT IN (SELECT id FROM parents); }

session other
setup { BEGIN; }
step delete { DELETE FROM parents; }
step change { UPDATE parents SET n = n + 1; }
step rekey { UPDATE parents SET id = 2; }
step end { COMMIT; }

permutation begin admit delete commit end orphans
permutation begin delete admit end commit orphans
permutation begin change admit delete commit end orphans
permutation snapshot delete end admit commit orphans
permutation begin admit rekey commit end orphans
permutation begin rekey admit end commit orphans
permutation snapshot change end admit commit orphans
permutation snapshot change rekey end admit commit orphans
