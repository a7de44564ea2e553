\i test/fixtures/fresh.sql
-- What an effect defers is checked inside its admission. What the caller defers stays deferred.
\pset tuples_only on
\pset format unaligned
\set VERBOSITY terse

CREATE ROLE regress_deferred_owner;
CREATE ROLE regress_deferred_agent;
GRANT EXECUTE ON FUNCTION gate_define TO regress_deferred_owner;
GRANT CREATE ON SCHEMA public TO regress_deferred_owner;
SET ROLE regress_deferred_owner;

CREATE FUNCTION define(operation text, VARIADIC steps gate_step[]) RETURNS void LANGUAGE sql AS $$
    SELECT gate_define(operation, '1', '{"type": "object", "properties": {"n": {"type": "integer"}}}',
                       steps, require_key => false);
    SELECT gate_grant(operation, 'regress_deferred_agent');
$$;
CREATE FUNCTION send(operation text, n int) RETURNS text LANGUAGE sql AS $$
    SELECT concat_ws(' ', action, code, violations->0->>'detail')
    FROM gate_admit(operation, json_build_object('n', n)::text) $$;

-- A contract that is compiled while the database has nothing to defer notices when it has.
CREATE TABLE tags (id int PRIMARY KEY);
CREATE TABLE notes (tag int);
INSERT INTO tags VALUES (1);
GRANT ALL ON tags, notes TO regress_deferred_agent;
CREATE FUNCTION add_note(n int) RETURNS void LANGUAGE plpgsql AS 'BEGIN INSERT INTO notes VALUES (n); END';
SELECT define('indirect', gate_effect('SELECT FROM add_note(p.n::int)'));
SELECT send('indirect', 1);
ALTER TABLE notes ADD FOREIGN KEY (tag) REFERENCES tags DEFERRABLE INITIALLY DEFERRED;
SELECT send('indirect', 99);

SELECT define('note', gate_effect('INSERT INTO notes VALUES (p.n)'));
SELECT define('both', gate_effect('INSERT INTO notes VALUES (p.n)'), gate_effect('INSERT INTO tags VALUES (p.n)'));
SELECT define('untag', gate_effect('DELETE FROM tags WHERE id = p.n'));
SET ROLE regress_deferred_agent;

-- A foreign key, from either end. It is checked after the last effect, and not before.
BEGIN;
SELECT send('note', 99), send('note', 1), send('untag', 1), send('both', 2);
COMMIT;
SELECT tag FROM notes ORDER BY 1;

-- The caller's own row, under the same constraint, waits for COMMIT: mended by then,
BEGIN;
INSERT INTO notes VALUES (3);
SELECT send('note', 1), send('note', 99), send('note', 1);
INSERT INTO notes VALUES (4);
INSERT INTO tags VALUES (3), (4);
COMMIT;
-- or not,
BEGIN;
INSERT INTO notes VALUES (5);
SELECT send('note', 1), send('note', 99), send('note', 1);
COMMIT;
-- also across savepoints.
BEGIN;
SAVEPOINT a;
INSERT INTO notes VALUES (5);
SAVEPOINT b;
SELECT send('note', 1);
ROLLBACK TO b;
SELECT send('note', 1);
RELEASE a;
COMMIT;

-- The caller's SET CONSTRAINTS neither changes a verdict, nor is changed.
BEGIN;
SET CONSTRAINTS notes_tag_fkey IMMEDIATE;
SELECT send('both', 6), send('note', 99);
INSERT INTO notes VALUES (7);
ROLLBACK;
SET ROLE regress_deferred_owner;
CREATE TABLE ranks (n int UNIQUE DEFERRABLE);
INSERT INTO ranks VALUES (1);
SELECT define('rank', gate_effect('INSERT INTO ranks VALUES (p.n)'));
BEGIN;
SELECT send('rank', 2);
INSERT INTO ranks VALUES (1);
ROLLBACK;
BEGIN;
SET CONSTRAINTS ALL DEFERRED;
INSERT INTO ranks VALUES (1);
SELECT send('rank', 2), send('rank', 2);
INSERT INTO ranks VALUES (1);
COMMIT;

-- A constraint trigger fires once, as the owner and under the contract's settings.
CREATE TABLE entries (amount int);
CREATE FUNCTION under_100() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE NOTICE '% checked as %, with path %', NEW.amount, current_user, current_setting('search_path');
    IF (SELECT sum(amount) FROM entries) > 100 THEN RAISE 'over 100'; END IF;
    IF NEW.amount = 13 THEN
        SET CONSTRAINTS ALL DEFERRED;
        INSERT INTO notes VALUES (99);
    END IF;
    RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER under_100 AFTER INSERT ON entries DEFERRABLE INITIALLY DEFERRED
    FOR EACH ROW EXECUTE FUNCTION under_100();
SELECT define('post', gate_effect('INSERT INTO entries VALUES (p.n)'));
SET ROLE regress_deferred_agent;
CREATE TEMP VIEW entries AS SELECT 0 AS amount;
GRANT SELECT ON entries TO PUBLIC;
SELECT send('post', 5);
SELECT send('post', 500);
-- What it defers in turn is checked too.
SELECT send('post', 13);
DROP VIEW entries;

-- The caller's event fires once as well, at COMMIT.
SET ROLE regress_deferred_owner;
BEGIN;
INSERT INTO entries VALUES (1);
SELECT send('post', 2);
COMMIT;

-- An admission inside an effect leaves the outer one's events to the outer one.
SELECT define('outer', gate_effect('INSERT INTO notes VALUES (p.n)'), gate_effect($$SELECT FROM send('note', 1) WHERE send = 'commit'$$),
              gate_effect('INSERT INTO tags VALUES (p.n)', only_if => 'p.n < 50'));
SELECT send('outer', 8), send('outer', 99);

-- The effects of an attached row.
CREATE TABLE requests (n int);
SELECT define('request', gate_effect('INSERT INTO notes VALUES (p.n)'));
SELECT gate_attach('requests', 'request');
BEGIN;
INSERT INTO notes VALUES (9);
INSERT INTO requests VALUES (1), (2);
SAVEPOINT a;
INSERT INTO requests VALUES (1), (99);
ROLLBACK TO a;
INSERT INTO tags VALUES (9);
COMMIT;
BEGIN;
INSERT INTO notes VALUES (10);
INSERT INTO requests VALUES (1);
COMMIT;
SELECT count(*) FROM requests;
SELECT count(*) FROM notes WHERE tag NOT IN (TABLE tags);

RESET ROLE;
SET client_min_messages = warning;
DROP EXTENSION gatecheck CASCADE;
DROP OWNED BY regress_deferred_owner, regress_deferred_agent CASCADE;
DROP ROLE regress_deferred_owner, regress_deferred_agent;
