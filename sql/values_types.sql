\i test/fixtures/fresh.sql
\i test/fixtures/values.sql
CREATE TYPE colour AS ENUM ('red', 'green');
CREATE TABLE posts (id int PRIMARY KEY DEFAULT 1, ref text, code varchar(20), amount numeric, doc jsonb, colour colour,
                    tags text[], labels varchar[], counts int[], prices numeric(10,2)[], colours colour[], ids uuid[]);
INSERT INTO posts (ref, colour, tags, doc) VALUES ('PO-17', 'red', '{a}', '{"a": 1}');
CREATE FUNCTION first_of(text[]) RETURNS text LANGUAGE sql RETURN $1[1];

-- Text or a number never keeps its quotes, and is JSON only where it is used as JSON.
SELECT effect, writes(field, effect, '"PO-17"'), writes(field, effect, '17.50')
FROM CAST('{"type": ["string", "number"]}' AS jsonb) AS field, unnest(ARRAY[
    'UPDATE posts SET ref = p.v RETURNING ref', 'UPDATE posts SET code = coalesce(p.v, code) RETURNING code',
    $$SELECT p.v::text = 'PO-17'$$, $$SELECT p.v = 'PO-17'$$, 'SELECT ref = p.v FROM posts', $$SELECT format('<%s>', p.v) || p.v$$,
    'SELECT p.v::numeric', 'UPDATE posts SET doc = p.v RETURNING doc', 'SELECT jsonb_typeof(p.v)', $$SELECT p.v #>> '{}'$$]) AS effect;
SELECT field, writes(field, 'UPDATE posts SET ref = p.v RETURNING ref', '"007"')
FROM unnest(ARRAY['{}', '{"type": ["string", "boolean"]}', '{"type": ["string", "object"], "additionalProperties": true}',
                  '{"enum": ["007", 7]}', '{"anyOf": [{"type": "string"}, {"type": "integer"}]}',
                  '{"anyOf": [{"type": "string"}, {"type": "number"}]}']::jsonb[]) AS field;

-- A number or a string that spells one is numeric, and its bounds hold for both.
SELECT writes(field, 'SELECT pg_typeof(p.v)::text', '5'), writes(field, 'SELECT p.v::text', '"5"'),
       left(writes(field, 'SELECT p.v::text', '"-5000"'), 40), field
FROM unnest(ARRAY[
    '{"type": ["string", "number"], "pattern": "^-?(?:0|[1-9]\\d*)(?:\\.\\d+)?$", "minimum": 1}',
    '{"type": ["string", "integer", "null"], "pattern": "^-?(?:0|[1-9]\\d*)$", "minimum": 1}',
    '{"type": ["string", "number"], "minimum": 1}',
    '{"anyOf": [{"type": "integer", "minimum": 1}, {"type": "string", "pattern": "^-?[0-9]+$"}]}',
    '{"type": ["string", "number"], "pattern": "^(-?\\d+|auto)$", "minimum": 1}',
    '{"type": ["string", "number"], "pattern": "^[-0-9]+$"}']::jsonb[]) AS field;
SELECT effect, writes('{"type": ["string", "number"], "minimum": 1}', effect, '"5.50"')
FROM unnest(ARRAY['UPDATE posts SET amount = p.v RETURNING amount', 'SELECT p.v > 5', $$SELECT (p.v #>> '{}')::numeric$$]) AS effect;

-- An array of one scalar type is an SQL array where it is used as one, and otherwise jsonb.
SELECT effect, writes('{"type": "array", "items": {"type": "string"}}', effect, '["red", "a,\"b"]')
FROM unnest(ARRAY[
    'SELECT colour::text = ANY (p.v) FROM posts', $$SELECT 'red' <> ALL (p.v)$$, 'SELECT colour = ANY (p.v) FROM posts',
    'UPDATE posts SET tags = p.v RETURNING tags', 'UPDATE posts SET labels = p.v RETURNING labels',
    'INSERT INTO posts (id, tags) SELECT 2, p.v RETURNING tags', 'UPDATE posts SET tags = tags || p.v RETURNING tags',
    'UPDATE posts SET tags = coalesce(p.v, tags) RETURNING tags', $$UPDATE posts SET tags = coalesce(p.v, '{}') RETURNING tags$$,
    'SELECT tags && p.v FROM posts', $$SELECT p.v @> '{red}'$$, 'SELECT doc ?| p.v FROM posts', 'SELECT cardinality(p.v)',
    'SELECT max(t) FROM unnest(p.v) AS t', 'SELECT p.v::text[]', 'SELECT first_of(p.v)',
    'UPDATE posts SET doc = p.v RETURNING doc', $$UPDATE posts SET doc = coalesce(p.v, '[]') RETURNING doc$$,
    'INSERT INTO posts (id, doc) SELECT DISTINCT 2, p.v RETURNING doc',
    'SELECT jsonb_array_length(p.v)', $$SELECT p.v ? 'red'$$, $$SELECT p.v @> '["red"]'$$, 'SELECT p.v || p.v']) AS effect;
SELECT items, effect, value, writes(jsonb_build_object('type', 'array', 'items', jsonb_build_object('type', items)), effect, value)
FROM (VALUES ('"integer"'::jsonb, 'SELECT id = ANY (p.v) FROM posts', '[1, 3000000000]'),
             ('"number"', 'SELECT id = ANY (p.v) FROM posts', '[1.4]'),
             ('["integer", "null"]', 'UPDATE posts SET counts = p.v RETURNING counts', '[1, null]'),
             ('"integer"', 'UPDATE posts SET counts = p.v RETURNING counts', '[]'),
             ('"number"', 'UPDATE posts SET prices = p.v RETURNING prices', '[1.5]'),
             ('"number"', 'UPDATE posts SET prices = p.v RETURNING prices', '[1.555]'),
             ('"string"', 'SELECT id = ANY (p.v) FROM posts', '["1"]'),
             ('"string"', 'UPDATE posts SET colours = p.v RETURNING colours', '["green"]'),
             ('"string"', 'UPDATE posts SET ids = p.v RETURNING ids', '["a"]'),
             ('["string", "number"]', 'UPDATE posts SET tags = p.v RETURNING tags', '["a", 1]')) AS v (items, effect, value);

-- An integer past 2^53 that is spelled as a float has been rounded already.
SELECT value, writes('{"type": "integer"}', 'SELECT p.v', value), writes('{"type": "number"}', 'SELECT p.v', value)
FROM unnest(ARRAY['9007199254740993', '9007199254740992.0', '1e3', '9007199254740994.0', '1.2345678901234568e18', '-1E+18']) AS value;
SELECT writes('{"type": "array", "items": {"type": "integer"}}', 'SELECT p.v', '[1e3, 1e18]');

-- A generator's own keyword means what it meant, or the hint names the one to write.
SELECT field, value, writes(field::jsonb, 'SELECT p.v', value)
FROM (VALUES ('{"ge": 0}', '0'), ('{"ge": 0}', '-4'), ('{"gt": 0}', '0'), ('{"le": 9}', '10'), ('{"lt": 9}', '9'),
             ('{"ge": 5, "minimum": 1}', '3'), ('{"ge": 1, "minimum": 5}', '3'), ('{"type": "integer", "strict": true}', '"3"'),
             ('{"anyOf": [{"type": "number"}, {"type": "string"}], "ge": 0}', '"-4"')) AS v (field, value);
SELECT gate_define('stock', '1', '{"any_of": [{"type": "integer"}]}');
SELECT gate_define('stock', '1', '{"type": "string", "max_length": 3}');
SELECT gate_define('stock', '1', '{"type": "number", "decimal_places": 2}');

-- A property that can only ever be {} is named.
SELECT FROM gate_define('label', '1', '{"type": "object", "$defs": {"bare": {"type": "object"}}, "properties": {
    "labels": {"type": "object"}, "maybe": {"anyOf": [{"$ref": "#/$defs/bare"}, {"type": "null"}]},
    "many": {"type": "array", "items": {"type": "object"}}, "map": {"type": "object", "additionalProperties": true},
    "built": {"$ref": "#/$defs/bare", "properties": {"a": {}}}, "any": {}}}');

-- Two schemas may share an identifier until something refers to it.
\set twins '"before": {"$id": "/unknown", "description": "old"}, "after": {"$id": "/unknown", "description": "new"}'
SELECT gate_define('change', '1', ('{"properties": {' || :'twins' || '}}')::json) IS NOT NULL;
SELECT gate_define('change', '2', ('{"properties": {"other": {"$ref": "/unknown"}, ' || :'twins' || '}}')::json);

-- A json column needs no cast.
CREATE TABLE docs (body json CHECK (gate_matches('{"type": "object"}', body)));
INSERT INTO docs VALUES ('{"a": 1}'), (NULL);
INSERT INTO docs VALUES ('[]');
SELECT path, code FROM docs, gate_violations('{"required": ["b"]}', body);
SELECT gate_matches(schema, '{"a": 1}') FROM unnest(ARRAY['{"type": "object"}', '{"type": "array"}']::jsonb[]) AS schema;

-- Defaults are written in as the server would store them.  The *= operator compares bytes.
SELECT FROM gate_define('fill', '1', '{"type": "array", "items": {"properties": {
    "n": {"type": "integer"}, "s": {"type": "string"}, "a": {"default": [1.50, "é", null]}, "long_name": {"default": true}}}}');
SELECT ROW(proposal)::record *= ROW(filled)::record
FROM (SELECT json_agg(json_build_object('n', n + 0.0, 's', repeat('x', n)))::text AS given,
             jsonb_agg(jsonb_build_object('n', n, 's', repeat('x', n)) || '{"a": [1.50, "é", null], "long_name": true}') AS filled
      FROM generate_series(1, 70) AS n) AS arrays, gate_dry_run('fill', given);

-- Exponents cannot make a proposal much longer than its text.
SELECT writes('{}', 'SELECT jsonb_array_length(p.v)', '[1e308, 1e-308, 7e998]'),
       writes('{}', 'SELECT jsonb_array_length(p.v)', '[' || repeat('1e-30, ', 1000) || '1]'),
       writes('{}', 'SELECT jsonb_array_length(p.v)', '[' || repeat('7e998, ', 1000) || '1]');
RESET SESSION AUTHORIZATION;
SET client_min_messages = warning;
DROP OWNED BY regress_values CASCADE;
DROP ROLE regress_values;
