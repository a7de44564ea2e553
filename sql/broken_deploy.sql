\i test/fixtures/fresh.sql
-- Only an error about the data is a verdict.  Any other passes through, and leaves the key unused.
SET client_min_messages = warning;
\pset format unaligned
\pset tuples_only on
CREATE FUNCTION work(statement text) RETURNS void LANGUAGE plpgsql AS 'BEGIN EXECUTE statement; END';
SELECT gate_define('work', '1', '{"type": "string"}', ARRAY[gate_effect('SELECT work(p)')]) IS NOT NULL;
CREATE FUNCTION admit(statement text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    RETURN (SELECT concat_ws(' ', action, code, CASE WHEN replayed THEN 'replayed' END)
            FROM gate_admit('work', to_json(statement)::text, key => statement));
EXCEPTION WHEN OTHERS THEN
    RETURN SQLSTATE;
END $$;

SELECT admit(s), s FROM unnest(ARRAY[
    'SELECT later()', 'TABLE later', 'SELECT later FROM pg_class', 'SELECT 1::later', 'SELECT later.f()', 'SELEC 1',
    'EXECUTE later', 'FETCH later', 'SELECT 1 / 0', $$SELECT to_tsquery('a & & b')$$, $$DO 'BEGIN RAISE ''no''; END'$$,
    $$DO 'BEGIN RAISE SQLSTATE ''55000''; END'$$, $$DO 'BEGIN RAISE SQLSTATE ''XX000''; END'$$]) AS s;

CREATE FUNCTION later() RETURNS int RETURN 1;
SELECT admit('SELECT later()');

-- A key that was decided replays whatever has become of its contract.
ALTER EVENT TRIGGER gatecheck_ddl DISABLE;
DROP FUNCTION work;
SELECT admit('SELECT later()'), admit('SELECT 2');
SELECT gate_drop('work');
SELECT admit('SELECT later()'), admit('SELECT 2');
