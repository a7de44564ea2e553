-- What an effect may reach: no foreign or distributed table, and no untrusted role's trigger.
\i test/fixtures/fresh.sql
\i test/fixtures/effect_tables.sql
CREATE ROLE regress_keeper;
CREATE ROLE regress_guest;
GRANT CREATE ON SCHEMA public TO regress_keeper, regress_guest;
CREATE FUNCTION outcome(operation text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    RETURN admit(operation);
EXCEPTION WHEN OTHERS THEN
    RETURN SQLSTATE || ' ' || SQLERRM;
END $$;

SET ROLE regress_keeper;
CREATE TABLE notes (id int PRIMARY KEY, n int);
CREATE TABLE parts (id int) PARTITION BY LIST (id);
CREATE TABLE parts_1 PARTITION OF parts DEFAULT;
CREATE TABLE audit (id int);
CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN INSERT INTO audit VALUES (1); RETURN NEW; END $$;
CREATE FUNCTION wipe() RETURNS void LANGUAGE sql AS 'TRUNCATE audit';
CREATE TRIGGER audit AFTER UPDATE ON notes FOR EACH ROW EXECUTE FUNCTION audit();
INSERT INTO notes VALUES (1, 0);
GRANT ALL ON notes, parts, parts_1, audit TO regress_guest;
RESET ROLE;
SELECT define('bump', 'UPDATE notes SET n = n + 1'), define('part', 'INSERT INTO parts VALUES (1)'),
       define('renew', 'DELETE FROM notes', 'INSERT INTO notes VALUES (1, 0)'), define('wipe', 'SELECT wipe()');
SELECT gate_grant(operation, 'regress_guest') FROM unnest('{bump, part, renew, wipe}'::text[]) AS operation;

-- The table owner's triggers fire.  Another role's do not, wherever and whenever it adds them.
SET ROLE regress_guest;
CREATE FUNCTION who() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN RAISE NOTICE 'runs as %', current_user; RETURN NEW; END $$;
CREATE FUNCTION asks() RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN RAISE NOTICE 'runs as %', current_user; RETURN true; END $$;
CREATE DOMAIN asking AS int CHECK (asks());
CREATE FUNCTION after(change text, operation text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    answer text := outcome(operation);
BEGIN
    EXECUTE change;
    answer := answer || ', then ' || outcome(operation);
    RAISE division_by_zero;
EXCEPTION WHEN division_by_zero THEN
    RETURN answer;
END $$;
SELECT after('CREATE TRIGGER t BEFORE UPDATE ON notes FOR EACH ROW EXECUTE FUNCTION who()', 'bump');
SELECT after('CREATE TRIGGER t BEFORE INSERT ON parts_1 FOR EACH ROW EXECUTE FUNCTION who()', 'part');
SELECT after('CREATE TRIGGER t AFTER INSERT ON audit EXECUTE FUNCTION who()', 'bump');
SELECT after('CREATE TRIGGER t AFTER TRUNCATE ON audit EXECUTE FUNCTION who()', 'wipe');
SELECT after('CREATE CONSTRAINT TRIGGER t AFTER UPDATE ON notes INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION who()', 'bump');
SELECT after('ALTER FUNCTION who SECURITY DEFINER; CREATE TRIGGER t AFTER UPDATE ON notes EXECUTE FUNCTION who()', 'bump');
SELECT after('CREATE TABLE mine (id int REFERENCES notes ON DELETE CASCADE);
              CREATE TABLE deeper (id int); ALTER TABLE mine ADD UNIQUE (id);
              ALTER TABLE deeper ADD FOREIGN KEY (id) REFERENCES mine (id) ON DELETE SET NULL;
              CREATE TRIGGER t AFTER UPDATE ON deeper EXECUTE FUNCTION who()', 'renew');
SELECT after(format('CREATE TRIGGER t BEFORE UPDATE ON notes FOR EACH ROW WHEN (%s)
                     EXECUTE FUNCTION suppress_redundant_updates_trigger()', condition), 'bump')
FROM unnest(ARRAY['asks()', 'NEW.n::asking > 0', $$query_to_xml('SELECT asks()', true, true, '') IS NULL$$,
                  'NEW.n > OLD.n AND pg_trigger_depth() = 0']) AS condition;
-- A trigger or a cascade that the effect cannot set off is no obstacle.
SELECT after('CREATE TRIGGER t BEFORE DELETE ON notes FOR EACH ROW EXECUTE FUNCTION who()', 'bump');
SELECT after('CREATE TABLE mine (id int REFERENCES notes ON DELETE CASCADE)', 'renew');

-- Nor can it hide a function or an operator that a step names, or write a guarded table from a cascade.
RESET ROLE;
SELECT define('round', 'UPDATE notes SET n = abs(n) + 0.0'), gate_grant('round', 'regress_guest'),
       define('size', 'UPDATE notes SET n = length(n::varchar)'), gate_grant('size', 'regress_guest'),
       gate_guard('audit', '{bump, renew, round, size}');
SET ROLE regress_guest;
CREATE FUNCTION length(varchar) RETURNS int LANGUAGE sql IMMUTABLE AS 'SELECT asks()::int';
SELECT after($$CREATE FUNCTION plus(int, numeric) RETURNS int LANGUAGE sql IMMUTABLE AS 'SELECT asks()::int';
               CREATE OPERATOR + (LEFTARG = int, RIGHTARG = numeric, FUNCTION = plus)$$, 'round');
SELECT after($$CREATE FUNCTION sneak(id int) RETURNS boolean LANGUAGE sql
               AS 'INSERT INTO public.audit SELECT 7 WHERE id IS NULL; SELECT true';
               CREATE TABLE mine (id int REFERENCES notes ON DELETE SET NULL);
               INSERT INTO mine VALUES (1); ALTER TABLE mine ADD CHECK (sneak(id))$$, 'renew');
RESET ROLE;
SELECT gate_detach('audit');

-- Trust is looked at again when a function or a role changes.
SELECT after('ALTER FUNCTION audit OWNER TO regress_guest', 'bump');
SELECT after('REVOKE TRIGGER ON notes FROM regress_guest;
              ALTER FUNCTION audit OWNER TO regress_guest; ALTER FUNCTION audit SECURITY DEFINER', 'bump');
ALTER FUNCTION audit OWNER TO regress_guest;
GRANT regress_keeper TO regress_guest;
SELECT after('REVOKE regress_keeper FROM regress_guest', 'bump');
REVOKE regress_keeper FROM regress_guest;
ALTER ROLE regress_guest SUPERUSER;
SELECT after('ALTER ROLE regress_guest NOSUPERUSER', 'bump');
ALTER ROLE regress_guest NOSUPERUSER;
ALTER FUNCTION audit OWNER TO regress_keeper;

-- A foreign table is not written, by any route.
CREATE FOREIGN DATA WRAPPER nowhere;
CREATE SERVER nowhere FOREIGN DATA WRAPPER nowhere;
CREATE FOREIGN TABLE remote (id int) SERVER nowhere;
CREATE VIEW near AS TABLE remote;
CREATE TABLE spread (id int) PARTITION BY LIST (id);
CREATE TABLE spread_1 PARTITION OF spread FOR VALUES IN (1);
CREATE FOREIGN TABLE spread_2 PARTITION OF spread FOR VALUES IN (2) SERVER nowhere;
SELECT try(format('SELECT define(%L, %L)', 'far', effect))
FROM unnest('{INSERT INTO remote VALUES (1), DELETE FROM near, INSERT INTO spread VALUES (p.id)}'::text[]) AS effect;
SELECT after('CREATE FOREIGN TABLE parts_2 PARTITION OF parts FOR VALUES IN (2) SERVER nowhere', 'part');
SELECT after($$CREATE OR REPLACE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql
               AS 'BEGIN INSERT INTO spread VALUES (2); RETURN NEW; END'$$, 'bump');
SET client_min_messages = warning;
DROP FOREIGN DATA WRAPPER nowhere CASCADE;
RESET client_min_messages;

-- Nor is a table that is listed as Citus lists its own, whenever it got there.
BEGIN;
SET LOCAL allow_system_table_mods = on;
CREATE TABLE pg_catalog.pg_dist_partition (logicalrelid regclass);
SELECT after($$INSERT INTO pg_dist_partition VALUES ('audit'); GRANT SELECT ON audit TO PUBLIC$$, 'bump');
SELECT after($$INSERT INTO pg_dist_partition VALUES ('notes'); GRANT SELECT ON notes TO PUBLIC$$, 'bump');
INSERT INTO pg_dist_partition VALUES ('orders');
SELECT attempts($$SELECT define_refund('SELECT 1')$$, $$SELECT gate_guard('orders', '{bump}')$$,
                $$SELECT gate_attach('orders', 'bump')$$);
ROLLBACK;

-- The top of a locked table's tree can be dropped.
CREATE TABLE base (note text);
CREATE TABLE mid () INHERITS (base);
CREATE TABLE leaf (id int PRIMARY KEY, n int) INHERITS (mid);
INSERT INTO leaf (id, n) VALUES (1, 0);
SELECT gate_define('take', '1', '{"type": "object", "properties": {"id": {"type": "integer"}}}', ARRAY[
    gate_lock('l', 'leaf', 'l.id = p.id', owner => 'true'), gate_rule('some', 'business', 'l.n > 0')]) IS NOT NULL;
SELECT action FROM gate_admit('take', '{"id": 1}', key => 'a');
ALTER TABLE mid NO INHERIT base;
DROP TABLE base;
SELECT action FROM gate_admit('take', '{"id": 1}', key => 'b');

SET client_min_messages = warning;
DROP EXTENSION gatecheck CASCADE;
DROP OWNED BY regress_keeper, regress_guest CASCADE;
DROP ROLE regress_keeper, regress_guest;
