\i test/fixtures/fresh.sql
\i test/fixtures/schema.sql
-- A field has a narrow SQL type only if every way through the schema gives it that type.

SELECT fields('{"type": "object", "properties": {"n_a": {}, "s_a": {}}, "patternProperties": {"^n_": {"type": "integer"}}}',
              '{"n_a": 1, "s_a": 1}', 'n_a', 's_a');

SELECT fields('{"type": "object", "properties": {
        "same": {"if": {"minimum": 5}, "then": {"type": "integer"}, "else": {"type": "integer"}},
        "mixed": {"if": {"type": "string"}, "then": {"maxLength": 3}, "else": {"type": "integer"}},
        "half": {"if": {"minimum": 5}, "then": {"type": "integer"}}}}',
    '{"same": 1, "mixed": "a", "half": 1.5}', 'same', 'mixed', 'half');

SELECT fields('{"type": "object", "properties": {"a": {}, "b": {}}, "dependentSchemas": {"a": {"properties": {"b": {"type": "integer"}}}}}',
              '{"b": "text"}', 'b');

SELECT fields('{"type": "object", "properties": {"n": {"$dynamicRef": "#leaf"}},
                "$defs": {"leaf": {"$dynamicAnchor": "leaf", "type": "integer"}}}', '{"n": 2.0}', 'n');
SELECT fields('{"$id": "urn:outer", "$ref": "urn:inner", "$defs": {
        "leaf": {"$dynamicAnchor": "leaf", "type": "string"},
        "inner": {"$id": "urn:inner", "type": "object", "properties": {"n": {"$dynamicRef": "#leaf"}},
                  "$defs": {"leaf": {"$dynamicAnchor": "leaf", "type": "integer"}}}}}', '{"n": "a"}', 'n');

SELECT fields('{"type": "object", "required": ["n"], "unevaluatedProperties": {"type": "boolean"}}', '{"n": true}', 'n');
