\i test/fixtures/fresh.sql
\i test/fixtures/values.sql
CREATE TYPE stay AS (cost numeric, nights daterange);
CREATE DOMAIN price AS numeric(10,2);
CREATE TABLE notes (body text, tags text[], cents numeric(10,2), whole int, rate numeric(6,4), doc jsonb);
INSERT INTO notes VALUES ('NaN', '{}', 1, 1, 0.5, '"kept"');

-- A string that is cast to a number must be finite.  Text from a table is the table's business.
SELECT effect, writes('{"type": "string"}', effect, '"1.5e1"'), writes('{"type": "string"}', effect, '" nAn"')
FROM unnest(ARRAY[
    'SELECT p.v::numeric', 'SELECT p.v::float8', 'SELECT trim(p.v)::real', 'SELECT p.v::price', 'SELECT ARRAY[p.v]::numeric[]',
    $$SELECT ('[1,' || p.v || ']')::numrange$$, 'SELECT v FROM jsonb_to_record(p) AS r (v numeric)',
    'SELECT body::numeric FROM notes WHERE p.v IS NOT NULL']) AS effect;
SELECT value, writes('{"type": "string"}', 'SELECT true', value, ARRAY[gate_rule('positive', 'business', 'p.v::numeric > 0')])
FROM unnest(ARRAY['"5"', '"NaN"', '"+Infinity"', '"inf"']) AS value;

-- Dates in a range or an array are checked one by one.  A row's text cannot be.
SELECT effect, writes('{"type": "string"}', effect, '"[2026-03-04, 2026-03-06)"'), writes('{"type": "string"}', effect, '"[today,)"')
FROM unnest(ARRAY[
    'SELECT p.v::daterange', $$SELECT ('{' || p.v || '}')::datemultirange$$,
    'SELECT v FROM jsonb_to_record(p) AS r (v daterange)', 'SELECT v FROM jsonb_to_record(p) AS r (v stay)',
    'SELECT p.v::stay']) AS effect;

SET client_min_messages = warning;

-- An untyped field becomes text without its quotes, by whatever way.  JSON that is asked for stays JSON.
SELECT effect, writes('{}', effect, '"PO-17"', ARRAY[gate_read('r', 'SELECT p.v AS same')])
FROM unnest(ARRAY[
    $$SELECT format('<%s>', p.v)$$, $$SELECT concat(p.v, '!')$$, $$SELECT concat_ws('/', 1, p.v)$$, 'SELECT quote_literal(p.v)',
    $$SELECT body || coalesce(p.v, '0') FROM notes$$, $$UPDATE notes SET body = nullif(p.v, '0') RETURNING body$$,
    'UPDATE notes SET body = (SELECT p.v) RETURNING body', 'UPDATE notes SET body = r.same RETURNING body',
    'INSERT INTO notes (body) SELECT DISTINCT p.v RETURNING body', 'UPDATE notes SET tags = ARRAY[p.v] RETURNING tags',
    'SELECT to_jsonb(p.v)::text', 'SELECT concat(doc, p.v) FROM notes']) AS effect;
SELECT writes('{}', $$SELECT format('<%s>', p.v)$$, '{"a": "b"}');

-- A constant with JSON's quotes is compared as JSON, and never with text that has lost them.
SELECT effect, writes('{"type": ["string", "number"]}', effect, '"PO-17"')
FROM unnest(ARRAY[$$SELECT p.v = '"PO-17"'$$, $$SELECT p.v IN ('"PO-17"', '5')$$, $$SELECT p.v::jsonb = '"PO-17"'$$,
                  $$SELECT p.v::text = '"PO-17"'$$]) AS effect;

-- Arithmetic that will need rounding is named at definition, and by gate_check.
CREATE FUNCTION is_named(assignment text) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    PERFORM gate_define('fee', '1', '{"type": "object", "properties": {"x": {"type": "number"}, "n": {"type": "integer"}}}',
                        ARRAY[gate_effect('UPDATE notes SET ' || assignment)], replace => true);
    RETURN EXISTS (SELECT FROM gate_check());
END $$;
SELECT assignment, is_named(assignment)
FROM unnest(ARRAY[
    'cents = p.x * 0.029', 'cents = cents - p.x / 3', 'cents = p.x * rate', 'cents = p.x ^ 2', 'whole = p.n * 1.5',
    'cents = p.x::float8 * 2', 'cents = p.x', 'cents = cents - p.x', 'cents = p.x * p.n', 'cents = p.n / 100.0',
    'whole = p.x * 100', 'cents = round(p.x * 0.029, 2)', 'cents = (p.x / 3)::numeric(10,2)']) AS assignment;
RESET client_min_messages;
SELECT FROM gate_define('fee', '2', '{"type": "object", "properties": {"x": {"type": "number"}}}',
                        ARRAY[gate_effect('INSERT INTO notes (cents) VALUES (p.x * 0.029)')]);
SELECT * FROM gate_check();

RESET SESSION AUTHORIZATION;
SET client_min_messages = warning;
DROP OWNED BY regress_values CASCADE;
DROP ROLE regress_values;
