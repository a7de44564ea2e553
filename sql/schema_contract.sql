\i test/fixtures/fresh.sql
\i test/fixtures/schema.sql
-- The kinds of wrong value that models write (model-labelled).
SELECT admit('{"type": "object", "required": ["qty"], "properties": {
    "qty": {"type": "integer", "minimum": 1}, "amount": {"type": "number", "multipleOf": 0.01, "maximum": 1000},
    "id": {"type": "integer"}, "order": {"type": "string", "pattern": "^ord-\\d+$"},
    "due": {"type": "string", "format": "date"}, "at": {"type": "string", "format": "date-time"}}}',
    '[{"qty": 2.0, "amount": 20.0}, {"qty": 20e-1}, {"qty": 2, "amount": 19.99, "id": 9007199254740993},
      {"qty": 2, "amount": 1e30}, {"qty": 2, "amount": 19.999}, {"qty": "2"}, {"qty": true}, {"qty": null}, {"qty": 2.5},
      "{\"qty\": 2}", [{"qty": 2}], {"qty": 2, "order": "ord-1\n"}, {"qty": 2, "order": "ord-١"},
      {"qty": 2, "override": true}, {"Qty": 2}, {"qty": 2, "due": "2026-02-30"}, {"qty": 2, "at": "2026-02-01T10:00:00"},
      {"qty": 9223372036854775807, "id": -9223372036854775808}, {"qty": 9223372036854775808},
      {"qty": 2, "id": -9223372036854775809}, {"qty": 2, "due": "0000-01-01"},
      {"qty": 2, "due": "0001-01-01", "at": "9999-12-31T23:59:59-15:59"}, {"qty": 2, "at": "2026-02-01T10:00:00+16:00"}]');

-- Objects are closed, unless the schema says otherwise or says nothing of objects.
SELECT admit('{"properties": {"bare": {"type": "object"}, "open": {"type": "object", "additionalProperties": true},
                              "any": {}, "list": {"type": "array"}, "named": {"required": ["a"]}, "fixed": {"const": {"a": 1}},
                              "map": {"additionalProperties": {"properties": {"a": true}}},
                              "x": {"patternProperties": {"^x": true}}, "rest": {"type": "object", "unevaluatedProperties": {"type": "null"}}}}',
    '[{"bare": {}, "open": {"a": {"b": 1}}, "any": {"a": 1}, "list": [{"a": 1}], "named": {"a": 1}, "fixed": {"a": 1}},
      {"map": {"k": {"a": 1}}, "x": {"x1": 1}, "rest": {"a": null}},
      {"bare": {"a": 1}, "named": {"a": 1, "b": 1}, "map": {"k": {"b": 1}}, "x": {"y": 1}, "rest": {"a": 1}}]');

-- What any applying subschema describes counts, at any depth.
SELECT admit('{"allOf": [{"$ref": "#/$defs/base"}, {"properties": {"b": true, "in": {"properties": {"y": true}}}}],
               "$defs": {"base": {"properties": {"a": true, "in": {"properties": {"x": true}}}}}}',
    '[{"a": 1, "b": 1, "in": {"x": 1, "y": 1}}, {"a": 1, "c": 1}, {"in": {"z": 1}}]');
SELECT admit('{"anyOf": [{"required": ["a"], "properties": {"a": {"maximum": 9}}},
                         {"required": ["b"], "properties": {"b": {"properties": {"x": {"type": "integer"}}}}}]}',
    '[{"a": 1}, {"a": 1, "b": {"x": 1}}, {"a": 10, "b": {}}, {"a": 1, "b": {"z": 1}}, {"a": 1, "b": {"x": 1e19}}]');
SELECT admit('{"properties": {"kind": true, "card": true}, "if": {"required": ["kind"], "properties": {"kind": {"const": 1}}},
               "then": {"properties": {"a": true}}, "else": {"properties": {"b": true}},
               "dependentSchemas": {"card": {"properties": {"cvc": true}}}, "not": {"required": ["no"]}}',
    '[{"kind": 1, "a": 1}, {"kind": 2, "b": 1}, {"kind": 1, "b": 1}, {"kind": 2, "a": 1}, {"card": 1, "cvc": 1}, {"cvc": 1}]');
SELECT admit('{"properties": {"kids": {"items": {"anyOf": [{"$ref": "#"}, {"type": "null"}]}}}}',
    '[{"kids": [null, {"kids": [{}]}]}, {"kids": [null, {"kids": [{"z": 1}]}]}]');
SELECT admit('{"$dynamicAnchor": "node", "$ref": "urn:tree", "properties": {"n": {"type": "integer", "default": 0}},
               "$defs": {"tree": {"$id": "urn:tree", "$dynamicAnchor": "node", "properties": {"kid": {"$dynamicRef": "#node"}}}}}',
    '[{"kid": {"n": 1.0, "kid": {}}}, {"kid": {"z": 1}}]');

-- Defaults
SELECT admit('{"required": ["r"], "properties": {
    "r": {"default": "r"}, "ref": {"$ref": "#/$defs/n"}, "never_null": {"type": "integer", "default": null},
    "null": {"type": ["integer", "null"], "default": null}, "zod": {"anyOf": [{"type": "string", "default": "z"}, {"type": "null"}]},
    "in": {"default": {}, "properties": {"n": {"$ref": "#/$defs/n", "default": 7}}},
    "list": {"items": {"properties": {"n": {"$ref": "#/$defs/n"}}}}},
    "$defs": {"n": {"type": "integer", "default": 1.0}}}',
    '[{}, {"r": 1, "ref": 2, "null": 3, "zod": null, "in": {"n": 4}, "list": [{}, {"n": 5}]}, {"ref": null}]');
SELECT admit('{"anyOf": [{"properties": {"name": true, "lives": {"default": 9}}},
                         {"properties": {"name": true, "breed": true, "tricks": {"default": 0}}}]}',
    '[{"name": "a"}, {"name": "a", "breed": "b"}]');
SELECT admit('{"oneOf": [{"properties": {"kind": {"const": "a", "default": "a"}}},
                         {"properties": {"kind": {"const": "b", "default": "b"}, "n": {"default": 1}}}]}',
    '[{"kind": "b"}, {}]');
SELECT admit('{"properties": {"mode": {"default": "slow"}}, "if": {"properties": {"mode": {"const": "fast"}}},
               "then": {"properties": {"fee": {"default": 5}}}, "else": {"properties": {"fee": {"default": 0}}}}',
    '[{}, {"mode": "fast"}]');
-- What is checked is the proposal with its defaults.
SELECT admit('{"properties": {"a": {"default": 1}, "b": true}, "dependentRequired": {"a": ["b"]}}', '[{}, {"b": 1}]');
SELECT admit('{"uniqueItems": true, "items": {"properties": {"a": {"default": 1}}}}', '[[{}, {"a": 1}]]');
SELECT contract('{"properties": {"n": {"minimum": 1, "default": 0}}}');
SELECT contract('{"properties": {"o": {"properties": {}, "default": {"z": 1}}}}');
SELECT contract('{"properties": {"again": {"$ref": "#", "default": {}}}}');

-- Decimal
\set decimal '{"anyOf": [{"type": "number", "exclusiveMinimum": 0, "maximum": 500, "multipleOf": 0.01}, {"type": "string"}]}'
SELECT admit(:'decimal', '[19.99, "19.99", "+5", "007", "999999", "-1", "0.001", "NaN", "Infinity", "1e2", "", " 1", "1.", ".5", "1,5", "1_0", "0x1", "١", null]');
SELECT admit('{"anyOf": [{"type": "number"}, {"type": "string", "pattern": "^(?!^[-+.]*$)[+-]?0*\\d{0,2}\\.?\\d?$"}, {"type": "null"}], "maximum": 50}',
    '["12.5", "60", "1.255", null]');
SELECT admit(format('{"$ref": "#/$defs/d", "maximum": 5, "$defs": {"d": %s}}', :'decimal')::json, '["5", "6"]');
SELECT code FROM gate_dry_run(contract('{"anyOf": [{"type": "number"}, {"type": "string"}]}'), '"' || repeat('9', 1001) || '"');
-- These are plain unions.
SELECT admit('{"prefixItems": [{"anyOf": [{"type": "number"}, {"const": "all"}]}, {"anyOf": [{"type": "integer"}, {"type": "string"}]},
                               {"type": ["number", "string"]}]}', '[["all", "a", "b"]]');

-- Generators' dialects
SELECT admit('{"type": "OBJECT", "propertyOrdering": ["n"], "x-note": 1, "properties": {
    "n": {"type": "INTEGER", "format": "enum", "enum": ["1", "2"], "nullable": true},
    "list": {"type": "ARRAY", "maxItems": "1"}, "s": {"type": "STRING", "enum": ["1"]},
    "bound": {"minimum": 0, "exclusiveMinimum": true, "maximum": 5, "exclusiveMaximum": false},
    "tuple": {"items": [{"type": "string"}], "additionalItems": false},
    "ref": {"nullable": true, "allOf": [{"$ref": "#/definitions/s"}]}}, "definitions": {"s": {"type": "string"}}}',
    '[{"n": 1, "list": [1], "s": "1", "bound": 5, "tuple": ["a"], "ref": "a"}, {"n": null, "ref": null},
      {"n": "1", "list": [1, 2], "s": 1, "bound": 0, "tuple": [1, 2], "ref": 1}, {"n": 3}]');
-- No keyword is ignored for being of another draft, or for standing beside $ref.
SELECT admit('{"$schema": "http://json-schema.org/draft-07/schema#", "$ref": "#/$defs/a", "maxItems": 1,
               "$defs": {"a": {"prefixItems": [{"type": "null"}]}}}', '[[1, 2]]');
SELECT admit('{"prefixItems": [{"format": "e164"}, {"format": "e164"}]}', '[["a"]]');

-- Refusals
SELECT contract('{"properties": {"a": {"maxLenght": 1}}}');
SELECT contract('{"properties": {"a": {"type": "integer", "over": 1}}}');
SELECT contract('{"properties": {"when": {"type": "Date"}}}');
SELECT contract('{"$schema": "http://json-schema.org/draft-07/schema#", "title": "Nothing"}');
SELECT contract('{"anyOf": [{}, {"type": "null"}]}');
SELECT contract('{"type": "object", "then": {"required": ["a"]}}');
SELECT contract('{"type": "number", "exclusiveMinimum": true}');
SELECT contract('{"type": "integer", "enum": ["one"]}');
SELECT contract('{"$ref": "https://example.com/order"}');

-- SQL types
SET timezone = 'UTC';
SET datestyle = 'ISO';
SELECT fields('{"$defs": {"id": {"type": "string", "format": "uuid"}}, "properties": {
    "s": {"type": "string"}, "i": {"type": "integer"}, "n": {"type": "number", "enum": [1]}, "b": {"const": true},
    "u": {"anyOf": [{"$ref": "#/$defs/id"}, {"type": "null"}]}, "d": {"type": "string", "format": "date", "nullable": true},
    "t": {"type": ["string", "null"], "format": "date-time"}, "ints": {"enum": [1, 2, null]}, "nums": {"enum": [1, 2.5]},
    "words": {"anyOf": [{"const": "a"}, {"const": "b"}]}, "mixed": {"enum": [1, "a"]},
    "wide": {"anyOf": [{"type": "integer"}, {"type": "number"}]}, "narrow": {"allOf": [{"type": "number"}, {"type": "integer"}]},
    "either": {"anyOf": [{"$ref": "#/$defs/id"}, {"type": "string", "format": "date"}]},
    "money": {"anyOf": [{"type": "number"}, {"type": "string"}, {"type": "null"}]}, "o": {"type": "object", "additionalProperties": true}, "next": {"$ref": "#"}}}',
    '{"s": "x", "i": 2.0, "n": 1, "b": true, "u": "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11", "d": "2026-02-28",
      "t": "2026-02-28T10:00:00+02:00", "ints": null, "nums": 2.5, "words": "a", "mixed": "a", "wide": 1e20, "narrow": 1,
      "either": "2026-02-28", "money": "19.90", "o": {}, "next": {"next": {"i": 3}}}',
    's', 'i', 'n', 'b', 'u', 'd', 't', 'ints', 'nums', 'words', 'mixed', 'wide', 'narrow', 'either', 'money', 'o', 'next.next.i');
-- A field's type covers every branch that can hold it.
SELECT fields('{"properties": {"shared": {"type": "number"},
    "loose": {"anyOf": [{"properties": {"x": {"type": "integer"}}}, {"additionalProperties": true}]}},
    "oneOf": [{"properties": {"k": {"const": "a"}, "only": {"type": "integer"}, "both": {"type": "integer"}, "shared": {"type": "integer"}}},
              {"properties": {"k": {"const": "b"}, "both": {"type": "string"}}}]}',
    '{"k": "b", "both": "x", "shared": 1.5, "loose": {"x": "y"}}', 'k', 'only', 'both', 'shared', 'loose.x');
