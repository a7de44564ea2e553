\i test/fixtures/fresh.sql
\i test/fixtures/shop.sql
SET client_min_messages = warning;
SET TimeZone = 'UTC';
CREATE ROLE regress_owner;
GRANT EXECUTE ON FUNCTION gate_define TO regress_owner;
CREATE SCHEMA regress_acme AUTHORIZATION regress_owner CREATE TABLE tickets (id int, at timestamptz);
CREATE SCHEMA regress_globex AUTHORIZATION regress_owner CREATE TABLE tickets (id int, at timestamptz);
CREATE SCHEMA regress_empty AUTHORIZATION regress_owner;
GRANT CREATE ON SCHEMA public TO regress_owner;
SET ROLE regress_owner;
CREATE TABLE log (id int, at timestamptz, day date);
CREATE TABLE dated (id int, day date DEFAULT current_date);
CREATE TABLE triggered (id int);
CREATE FUNCTION late_bound() RETURNS int LANGUAGE plpgsql AS 'BEGIN INSERT INTO tickets VALUES (1); RETURN 1; END';
CREATE FUNCTION own_path() RETURNS int LANGUAGE plpgsql SET search_path = public AS 'BEGIN RETURN 1; END';
CREATE FUNCTION copy_row() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO tickets VALUES (1); RETURN NEW; END';
CREATE TRIGGER copy_row BEFORE INSERT ON triggered FOR EACH ROW EXECUTE FUNCTION copy_row();

-- Defines a contract, changes a setting, and defines it again.
CREATE FUNCTION again(effect text, setting text, value text) RETURNS text LANGUAGE plpgsql
SET search_path = regress_acme, public SET TimeZone = 'UTC' AS $$
DECLARE
    define text := format('SELECT public.gate_define(%L, %L, %L, ARRAY[public.gate_effect(%L)])',
                          md5(effect || value), '1', '{"type": "object"}', effect);
BEGIN
    EXECUTE define;
    PERFORM set_config(setting, value, true);
    RETURN left(public.outcome(define), 5);
END $$;

-- Another search path is other content where it changes what a name means.
SELECT effect, again(effect, 'search_path', 'regress_globex, public'), again(effect, 'search_path', 'public'),
       again(effect, 'search_path', 'regress_acme, public, regress_empty')
FROM unnest(ARRAY['INSERT INTO tickets VALUES (1)', 'INSERT INTO regress_acme.tickets VALUES (1)',
                  'INSERT INTO log SELECT count(*) FROM tickets', 'INSERT INTO log VALUES (1)', 'SELECT late_bound()',
                  'SELECT own_path()', 'INSERT INTO triggered VALUES (1)']) AS effect;

-- So is another time zone, where a time is taken apart or put together.
SELECT effect, again(effect, 'TimeZone', 'Asia/Tokyo'), again(effect, 'TimeZone', 'GMT')
FROM unnest(ARRAY['INSERT INTO log VALUES (1, gate.now)', 'INSERT INTO log VALUES (1, now())',
                  'DELETE FROM log WHERE at < gate.now', $$INSERT INTO log (day) VALUES ((gate.now AT TIME ZONE 'UTC')::date)$$,
                  'INSERT INTO log (day) VALUES (gate.now::date)', $$DELETE FROM log WHERE at < date_trunc('day', gate.now)$$,
                  $$DELETE FROM log WHERE at < '2030-01-01 00:00'$$, 'DELETE FROM log WHERE at < day',
                  'INSERT INTO dated VALUES (1)']) AS effect;

-- One migration, run for each tenant's schema, stops at the second...
\set steps 'ARRAY[gate_effect(''INSERT INTO tickets VALUES (1) RETURNING tableoid::regclass::oid = ''''regress_acme.tickets''''::regclass AS acme'')]'
SET search_path = regress_acme, public;
SELECT FROM gate_define('open', '1', '{"type": "object"}', :steps);
SET search_path = regress_globex, public;
SELECT FROM gate_define('open', '1', '{"type": "object"}', :steps);

-- ...unless it replaces the version.  Keys stay, and so does a version that a failed call would have replaced.
SELECT result FROM gate_admit('open', '{}', key => 'a');
SELECT FROM gate_define('open', '1', '{"type": "object"}', :steps, replace => true);
SELECT result, replayed FROM unnest('{a, b}'::text[]) AS k, gate_admit('open', '{}', key => k);
SELECT left(outcome($$SELECT gate_define('open', '1', '{"type": "object"}', ARRAY[gate_effect('nonsense')], replace => true)$$), 5);
SELECT result FROM gate_admit('open', '{}', key => 'c');
RESET search_path;

-- The description and "repeatable" are content.  Replacing a version by itself changes nothing.
SELECT count(DISTINCT gate_define('plain', '1', '{"type": "object"}', description => d, repeatable => r, replace => true))
FROM unnest(ARRAY[NULL, '', 'repeatable']) AS d, unnest('{false, true}'::boolean[]) AS r;
SELECT FROM gate_define('plain', '1', '{"type": "object"}', description => 'Does nothing.', state => 'observe', replace => true);
SELECT FROM gate_define('plain', '1', '{"type": "object"}', description => 'Does nothing.', replace => true);
SELECT description, repeatable, state FROM gate_contracts WHERE operation = 'plain';

-- A replacement must pass the fixtures, as any version that is enforced.
SELECT gate_fixture('plain', 'empty', '{}', '{}', '{}', 'commit');
SELECT outcome($$SELECT gate_define('plain', '1', '{"required": ["x"]}', replace => true)$$);

-- Where row security binds the owner, the hint gives the safe way on.
\set forced 'SELECT outcome($$SELECT gate_define(''forced'', ''1'', ''{"type": "object"}'', ARRAY[gate_effect(''DELETE FROM log'')])$$)'
RESET ROLE;
ALTER ROLE regress_owner BYPASSRLS;
ALTER TABLE log ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
SET ROLE regress_owner;
:forced;
RESET ROLE;
ALTER ROLE regress_owner NOBYPASSRLS;
SELECT outcome($$SELECT gate_admit('forced', '{}', key => 'k')$$);

SET client_min_messages = error;
DROP OWNED BY regress_owner CASCADE;
DROP ROLE regress_owner;
