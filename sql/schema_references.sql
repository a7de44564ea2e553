\i test/fixtures/fresh.sql
\i test/fixtures/schema.sql
-- Pointers, anchors and identifiers
SELECT judge('{"properties": {"next": {"$ref": "#"}, "n": {"type": "integer"}}}',
             '[{"next": {"next": {"n": 1}}}, {"next": {"next": {"n": "x"}}}]');
SELECT judge('{"$defs": {"a/b~c%é": {"const": 1}}, "elsewhere": [{"const": 2}],
               "prefixItems": [{"$ref": "#/$defs/a~1b~0c%25%C3%A9"}, {"$ref": "#/elsewhere/0"}]}',
             '[[1, 2], [2, 1]]');
SELECT judge('{"$id": "https://example.com/a/b/root", "items": {"$ref": "../c/./leaf#n"},
               "$defs": {"x": {"$id": "/a/c/leaf", "$defs": {"y": {"$anchor": "n", "type": "null"}}},
                         "z": {"$anchor": "n"}}}',
             '[[null], [1]]');

-- Other documents are found by their key in resources, or by an identifier within them.
\set resources '{"https://example.com/a": {"$ref": "b", "$defs": {"c": {"$id": "urn:c", "const": 3}}}, "https://example.com/b": {"const": 2}, "unused": {"type": 5}}'
SELECT judge('{"prefixItems": [{"$ref": "urn:c"}, {"$ref": "https://example.com/a"}]}', '[[3, 2], [2, 3]]', :'resources');
SELECT schema_path FROM gate_violations('{"$ref": "https://example.com/a"}', '1', :'resources');

-- The outermost dynamic anchor wins.
\set list '{"urn:list": {"items": {"$dynamicRef": "#item"}, "$defs": {"any": {"$dynamicAnchor": "item"}}}}'
SELECT judge('{"$ref": "urn:list"}', '[[1]]', :'list');
SELECT judge('{"$ref": "urn:list", "$defs": {"text": {"$dynamicAnchor": "item", "type": "string"}}}', '[["a"], [1]]', :'list');
SELECT judge('{"$ref": "urn:list", "$defs": {"text": {"$anchor": "item", "type": "string"}}}', '[[1]]', :'list');
SELECT judge('{"$schema": "https://json-schema.org/draft/2019-09/schema", "$recursiveAnchor": true,
               "$ref": "urn:tree", "unevaluatedProperties": false}',
             '[{"kid": {"kid": {}}}, {"kid": {"other": 1}}]',
             '{"urn:tree": {"$recursiveAnchor": true, "properties": {"kid": {"$recursiveRef": "#"}}}}');

-- Each draft has its own keywords.
SELECT draft, judge(jsonb_build_object('$schema', uri) || schema, instances)
FROM (VALUES ('2020-12', 'https://json-schema.org/draft/2020-12/schema'),
             ('2019-09', 'https://json-schema.org/draft/2019-09/schema'),
             ('7', 'http://json-schema.org/draft-07/schema#'),
             ('6', 'http://json-schema.org/draft-06/schema#'),
             ('4', 'http://json-schema.org/draft-04/schema#')) d (draft, uri),
     (VALUES ('{"definitions": {"any": {}}, "dependencies": {"x": ["y"]}, "properties": {
                  "sibling": {"$ref": "#/definitions/any", "type": "null"}, "const": {"const": 0},
                  "if": {"if": {}, "then": {"type": "null"}}, "prefix": {"prefixItems": [{"type": "null"}]},
                  "whole": {"type": "integer"}}}'::jsonb,
              '[{"x": 1, "sibling": 1, "const": 1, "if": 1, "prefix": [1], "whole": 1.0}]'::jsonb)) c (schema, instances);
SELECT judge('{"$schema": "http://json-schema.org/draft-07/schema#", "items": [{"$ref": "#s"}], "additionalItems": false,
               "definitions": {"s": {"$id": "#s", "type": "string"}}}', '[["a"], [1], ["a", 1]]');
SELECT judge('{"$schema": "http://json-schema.org/draft-04/schema#", "allOf": [{"$ref": "urn:n"}],
               "definitions": {"n": {"id": "urn:n", "minimum": 1, "exclusiveMinimum": true, "maximum": 2, "exclusiveMaximum": false}}}',
             '[1, 2]');

-- A metaschema chooses vocabularies.
CREATE FUNCTION metaschema(vocabulary text) RETURNS jsonb RETURN jsonb_build_object('urn:meta', jsonb_build_object(
    '$schema', 'https://json-schema.org/draft/2020-12/schema', '$vocabulary', jsonb_build_object(vocabulary, true)));
SELECT name, judge('{"$schema": "urn:meta", "minLength": 9, "format": "uuid", "not": {}}', '["a"]',
                   metaschema('https://json-schema.org/draft/2020-12/vocab/' || name))
FROM unnest('{core, validation, applicator, format-assertion}'::text[]) name;
SELECT gate_matches('{"$schema": "urn:meta"}', '1', metaschema('urn:other'));

-- Nothing is fetched or guessed.
SELECT gate_matches('{"$schema": "http://json-schema.org/draft-03/schema#"}', '1');
SELECT gate_matches('{"$schema": "urn:loop"}', '1', '{"urn:loop": {"$schema": "urn:loop"}}');
SELECT gate_matches('{"items": {"$ref": "https://example.com/missing"}}', '1');
SELECT gate_matches('{"$ref": "#/$defs/missing"}', '1');
SELECT gate_matches('{"$ref": "#/enum/0", "enum": [1]}', '1');
SELECT gate_matches('{"$defs": {"a": {"$id": "urn:a"}, "b": {"$id": "urn:a", "type": "null"}}}', '1');
SELECT gate_matches('true', '1', '[]');

-- A call site follows its arguments, also past the size of the cache.
CREATE FUNCTION at_most(n int, instance int) RETURNS bool LANGUAGE plpgsql AS $$
DECLARE
    schema jsonb := jsonb_build_object('maximum', n);
BEGIN
    RETURN gate_matches(schema, to_jsonb(instance));
END $$;
SELECT count(*) FILTER (WHERE at_most(i % 600, 300)) FROM generate_series(0, 1199) i;
SELECT count(*) FILTER (WHERE gate_matches('{"maximum": 1}', to_jsonb(i))),
       sum((SELECT count(*) FROM generate_series(1, 300) j WHERE at_most(i * 1000 + j, 2000)))
FROM generate_series(1, 3) i;
SELECT gate_matches('{"$ref": "urn:r", "format": "date"}', '"a"', resources, formats)
FROM (VALUES ('{"urn:r": true}'::jsonb, false), ('{"urn:r": false}', false), ('{"urn:r": true}', true)) v (resources, formats);

-- Stored schemas and instances of every size: short, compressed and out of line.
CREATE TABLE stored AS
SELECT jsonb_build_object('const', list) AS schema, list AS instance
FROM unnest('{1, 10, 300, 3000}'::int[]) n, LATERAL (SELECT jsonb_agg(md5((i / 3)::text)) FROM generate_series(1, n) i) v (list);
SELECT count(*) FILTER (WHERE gate_matches(a.schema, b.instance)), count(*) FROM stored a, stored b;

CREATE TABLE checked (doc jsonb CHECK (gate_matches('{"required": ["id"]}', doc)));
INSERT INTO checked VALUES ('{"id": 1}');
INSERT INTO checked VALUES ('{}');

-- Percent escapes that spell no text resolve to nothing.
SELECT gate_matches('{"$ref": "#/$defs/a%9C"}', '1');
SELECT gate_matches('{"$defs": {"a": true}, "$ref": "#/$defs/a%00"}', '1');
