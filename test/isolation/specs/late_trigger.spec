# Another role adds a trigger while an admission is on its way to the table: on a partition, which
# the admission locks only when its row gets there, and on a table of its own that a cascade reaches.

setup
{
    CREATE EXTENSION gatecheck;
    CREATE ROLE regress_guest;
    CREATE SCHEMA regress_guest AUTHORIZATION regress_guest;
    CREATE TABLE notes (id int PRIMARY KEY) PARTITION BY LIST (id);
    CREATE TABLE notes_1 PARTITION OF notes DEFAULT;
    CREATE TABLE orders (id int PRIMARY KEY);
    INSERT INTO orders VALUES (1), (2);
    GRANT ALL ON notes_1, orders TO regress_guest;
    SET ROLE regress_guest;
    CREATE TABLE mine (id int REFERENCES orders ON DELETE CASCADE);
    CREATE FUNCTION who() RETURNS trigger LANGUAGE plpgsql
    AS $$ BEGIN RAISE NOTICE 'runs as %', current_user; RETURN NEW; END $$;
    RESET ROLE;
    CREATE FUNCTION send(operation text, id int) RETURNS text
    RETURN (SELECT action FROM gate_admit(operation, json_build_object('id', id)::text));
    DO $$ BEGIN
        PERFORM gate_define(name, '1', json_build_object('properties', json_build_object('id', json_build_object('type', 'integer'))),
                            ARRAY[gate_effect(effect)], require_key => false)
        FROM (VALUES ('note', 'INSERT INTO notes VALUES (p.id)'), ('cancel', 'DELETE FROM orders WHERE id = p.id'))
            AS operations (name, effect);
    END $$;
}

teardown
{
    SET client_min_messages = warning;
    DROP EXTENSION gatecheck CASCADE;
    DROP OWNED BY regress_guest CASCADE;
    DROP ROLE regress_guest;
    DROP TABLE notes, orders;
}

session guest
setup { SET ROLE regress_guest; }
step on_partition { BEGIN; CREATE TRIGGER who BEFORE INSERT ON notes_1 FOR EACH ROW EXECUTE FUNCTION who(); }
step on_own { BEGIN; CREATE TRIGGER who AFTER DELETE ON mine EXECUTE FUNCTION who(); }
step commit { COMMIT; }
teardown { RESET ROLE; }

session agent
step first { SELECT send('note', 1), send('cancel', 1); }
step note { SELECT send('note', 2); }
step cancel { SELECT send('cancel', 2); }

permutation first on_partition note commit
permutation first on_own cancel commit
