\i test/fixtures/fresh.sql
-- Each kind of change that makes a compiled contract stale. Every case first calls the operation, to
-- have it compiled, and then makes a change that only one of the invalidation callbacks hears of.
\pset tuples_only on
\pset format unaligned
\set VERBOSITY terse
ALTER EVENT TRIGGER gatecheck_ddl DISABLE;

CREATE ROLE regress_stale_owner;
CREATE ROLE regress_stale_group;
GRANT EXECUTE ON FUNCTION gate_define TO regress_stale_owner;
CREATE PROCEDURE define(operation text, effect text) LANGUAGE sql SET role = regress_stale_owner AS $$
    SELECT gate_define(operation, '1', '{"type": "object", "properties": {"n": {"type": "integer"}}}',
                       ARRAY[gate_effect(effect)], require_key => false) $$;
CREATE FUNCTION send(operation text) RETURNS text LANGUAGE sql AS $$
    SELECT concat_ws(' ', action, result) FROM gate_admit(operation, '{"n": 1}') $$;

-- A table.
CREATE TABLE log (n int, mark text DEFAULT 'old');
GRANT ALL ON log TO regress_stale_owner;
CALL define('log', 'INSERT INTO log VALUES (p.n) RETURNING mark');
SELECT send('log');
ALTER TABLE log ALTER mark SET DEFAULT 'new';
SELECT send('log');

-- All tables at once: a publication makes an update need a replica identity.
CREATE TABLE counter (id int UNIQUE, n int);
INSERT INTO counter VALUES (1, 0);
GRANT ALL ON counter TO regress_stale_owner;
CALL define('count', 'UPDATE counter SET n = n + 1 WHERE id = p.n');
SELECT send('count');
SET client_min_messages = error;
CREATE PUBLICATION everything FOR ALL TABLES;
RESET client_min_messages;
SELECT send('count');
DROP PUBLICATION everything;

-- The replication role, which chooses the rewrite rules.
CREATE RULE replica AS ON INSERT TO log DO INSTEAD INSERT INTO counter VALUES (2, 0) RETURNING n, 'rule'::text;
ALTER TABLE log ENABLE REPLICA RULE replica;
SELECT send('log');
SET session_replication_role = replica;
SELECT send('log');
RESET session_replication_role;

-- A function that was inlined.
CREATE FUNCTION fee(n numeric) RETURNS numeric RETURN n + 1;
CALL define('fee', 'SELECT fee(p.n)');
SELECT send('fee');
CREATE OR REPLACE FUNCTION fee(n numeric) RETURNS numeric RETURN n + 2;
SELECT send('fee');

-- A domain that had no constraint.
CREATE DOMAIN large AS int;
CALL define('domain', 'SELECT p.n::int::large AS n');
SELECT send('domain');
ALTER DOMAIN large ADD CHECK (VALUE > 100);
SELECT send('domain');

-- An enum's labels.
CREATE TYPE state AS ENUM ('open');
CALL define('enum', $$SELECT 'open'::state AS state$$);
SELECT send('enum');
ALTER TYPE state RENAME VALUE 'open' TO 'closed';
ALTER TYPE state ADD VALUE 'open';
SELECT send('enum');

-- An operator, and a cast.
CREATE OPERATOR ### (FUNCTION = int4pl, LEFTARG = int, RIGHTARG = int);
CALL define('operator', 'SELECT p.n::int ### 5 AS n');
SELECT send('operator');
DROP OPERATOR ### (int, int);
CREATE OPERATOR ### (FUNCTION = int4mi, LEFTARG = int, RIGHTARG = int);
SELECT send('operator');
CREATE FUNCTION opened(int) RETURNS state RETURN 'open'::state;
CREATE FUNCTION closed(int) RETURNS state RETURN 'closed'::state;
CREATE CAST (int AS state) WITH FUNCTION opened;
CALL define('cast', 'SELECT p.n::int::state AS state');
SELECT send('cast');
DROP CAST (int AS state);
CREATE CAST (int AS state) WITH FUNCTION closed;
SELECT send('cast');

-- The name of a collation, and of a schema.
CREATE COLLATION mine FROM "C";
CALL define('collation', $$SELECT p.n::text < 'a' COLLATE mine AS less$$);
SELECT send('collation');
ALTER COLLATION mine RENAME TO yours;
SELECT send('collation');
CREATE SCHEMA regress_live CREATE VIEW v AS SELECT 'first' AS which;
CREATE SCHEMA regress_next CREATE VIEW v AS SELECT 'second' AS which;
GRANT USAGE ON SCHEMA regress_live, regress_next TO PUBLIC;
GRANT SELECT ON regress_live.v, regress_next.v TO PUBLIC;
CALL define('schema', 'SELECT which FROM regress_live.v');
SELECT send('schema');
ALTER SCHEMA regress_live RENAME TO regress_past;
ALTER SCHEMA regress_next RENAME TO regress_live;
SELECT send('schema');

-- A privilege that comes from a membership, from being a superuser, or from owning the database.
REVOKE ALL ON log FROM regress_stale_owner;
GRANT ALL ON log TO regress_stale_group, pg_database_owner;
GRANT regress_stale_group TO regress_stale_owner;
SELECT send('log');
REVOKE regress_stale_group FROM regress_stale_owner;
SELECT send('log');
ALTER ROLE regress_stale_owner SUPERUSER;
SELECT send('log');
ALTER ROLE regress_stale_owner NOSUPERUSER;
SELECT send('log');
ALTER DATABASE :"DBNAME" OWNER TO regress_stale_owner;
SELECT send('log');
ALTER DATABASE :"DBNAME" OWNER TO CURRENT_USER;
SELECT send('log');

-- The operation's owner.
CALL define('who', 'SELECT current_user::text AS who');
SELECT send('who');
SELECT FROM gate_set_owner('who', 'regress_stale_group');
SELECT send('who');

-- The rest change only a plan. The planner calls this function, which shows each compilation.
CREATE FUNCTION planned() RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$BEGIN RAISE NOTICE 'planned'; RETURN 0; END$$;
CREATE TABLE items (id int, n int) WITH (autovacuum_enabled = off);
INSERT INTO items VALUES (1, 1);
GRANT SELECT ON items TO PUBLIC;
CREATE OPERATOR FAMILY family USING btree;
CREATE FOREIGN DATA WRAPPER wrapper;
CREATE SERVER server FOREIGN DATA WRAPPER wrapper;
SET client_min_messages = warning;
CALL define('plan', 'SELECT n + planned() AS n FROM items WHERE id = p.n');
SELECT send('plan');
RESET client_min_messages;
SELECT send('plan');
ALTER OPERATOR FAMILY family USING btree ADD OPERATOR 1 < (int, int);
SELECT send('plan');
ALTER FOREIGN DATA WRAPPER wrapper OPTIONS (a '1');
SELECT send('plan');
ALTER SERVER server OPTIONS (a '1');
SELECT send('plan');

-- The cache frees a version that was dropped, and keeps within its size what was used last.
\c
CREATE VIEW cached AS
SELECT ident FROM pg_backend_memory_contexts WHERE name = 'gatecheck cache' AND ident LIKE 'op %' AND total_bytes > 4096;
CALL define('op 0', 'SELECT 1 AS n');
SELECT send('op 0');
SELECT FROM gate_define('op 0', '1', '{"type": "object", "properties": {"n": {}}}',
                        ARRAY[gate_effect('SELECT 2 AS n')], require_key => false, replace => true);
SELECT send('op 0');
SELECT count(*) FROM cached;
SET gatecheck.cache_size = '1kB';
DO $$
BEGIN
    FOR i IN 1 .. 9 LOOP
        CALL define('op ' || i, 'SELECT 1 AS n');
        PERFORM send('op ' || i), send('op 0');
    END LOOP;
END $$;
SELECT ident FROM cached ORDER BY 1;

-- A connection that goes round more contracts than fit still finds most of those that do.
DO $$
BEGIN
    FOR i IN 10 .. 59 LOOP
        CALL define('op ' || i, 'SELECT 1 AS n');
    END LOOP;
END $$;
CREATE FUNCTION found_in_cache(first int, last int) RETURNS int LANGUAGE plpgsql AS $$
DECLARE
    hits int := 0;
BEGIN
    FOR i IN first .. last LOOP
        hits := hits + count(*) FROM cached WHERE ident = 'op ' || i;
        PERFORM send('op ' || i);
    END LOOP;
    RETURN hits;
END $$;
\c
SELECT found_in_cache(10, 39);
SELECT set_config('gatecheck.cache_size', sum(total_bytes) / 1024 || 'kB', false) IS NULL
FROM pg_backend_memory_contexts WHERE ident LIKE 'op %' AND name = 'gatecheck cache';
SELECT lap, found_in_cache(10, 59) BETWEEN 20 AND 40 AS some FROM generate_series(1, 3) AS lap;

-- Those that it then settles on take the others' place.
SELECT count(found_in_cache(45, 59)) FROM generate_series(1, 2);
SELECT found_in_cache(45, 59);

SET client_min_messages = warning;
DROP EXTENSION gatecheck CASCADE;
DROP FOREIGN DATA WRAPPER wrapper CASCADE;
DROP SCHEMA regress_live, regress_past CASCADE;
DROP OWNED BY regress_stale_owner, regress_stale_group;
DROP ROLE regress_stale_owner, regress_stale_group;
