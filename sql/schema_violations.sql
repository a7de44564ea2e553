\i test/fixtures/fresh.sql
\i test/fixtures/schema.sql
-- Each keyword says what it expects.
SELECT * FROM gate_violations('{"required": ["missing"], "additionalProperties": false, "maxProperties": 1,
    "dependentRequired": {"n": ["other"]}, "properties": {
    "n": {"minimum": 5, "exclusiveMinimum": 5, "maximum": 1, "exclusiveMaximum": 1, "multipleOf": 2},
    "s": {"minLength": 9, "pattern": "^a", "format": "date"},
    "t": {"maxLength": 1, "enum": ["a", 1], "const": "a", "not": {"type": "string"}},
    "a": {"minItems": 3, "maxItems": 1, "uniqueItems": true, "contains": {"type": "null"}, "items": {"$ref": "#/$defs/text"}},
    "a/~": {"minProperties": 2, "propertyNames": {"pattern": "^x"}}},
    "$defs": {"text": {"type": ["string", "null"]}}}',
    '{"n": 3, "s": "SECRET", "t": "SECRET", "a": [7, 7], "a/~": {"k": "SECRET"}, "extra": "SECRET"}', formats => true);

-- A union reports on the branch that was meant: by its tag, by the kind of value, else the closest.
\set payment '{"oneOf": [{"$ref": "#/$defs/card"}, {"$ref": "#/$defs/bank"}, {"type": "null"}], "$defs": {"card": {"title": "Card", "type": "object", "required": ["kind", "last4"], "properties": {"v": {"const": 1}, "kind": {"const": "card"}, "last4": {"pattern": "^\\\\d{4}$"}}}, "bank": {"title": "Bank", "type": "object", "required": ["kind", "iban"], "properties": {"v": {"const": 1}, "kind": {"enum": ["sepa", "swift"]}, "iban": {"type": "string"}}}}}'
SELECT instance, v.* FROM jsonb_array_elements(
    '[{"kind": "card", "last4": "12"}, {"kind": "sepa", "last4": "1234"}, {"kind": "cash"}, {"iban": "x"}, 1]') instance,
    gate_violations(:'payment', instance) v;
SELECT admit(:'payment', '[{"kind": "cash", "last4": "1234"}, {"kind": "card", "last4": "1234", "iban": "x"}]', true);
SELECT * FROM gate_violations('{"anyOf": [{"const": "EUR"}, {"const": "USD"}, {"type": "null"}]}', '"GBP"');
SELECT * FROM gate_violations('{"anyOf": [{"const": "all"}, {"type": "string", "minLength": 4}]}', '"a"');
SELECT * FROM gate_violations('{"oneOf": [{"minimum": 1}, {"maximum": 3}]}', '2');
SELECT * FROM gate_violations('{"anyOf": [{"items": {"type": "string"}}, {"items": {"type": "integer"}}]}', '[1, 2, "a"]');
SELECT admit('{"anyOf": [{"properties": {"a": {"type": "integer"}}},
                         {"properties": {"a": {"type": "integer"}, "b": {"maximum": 5}}}]}', '[{"a": 1, "b": 6}]', true);

-- A receipt lists at most 20, with short paths and details; gate_violations lists all.
\set texts '{"items": {"type": "string"}}'
SELECT jsonb_array_length(violations), (SELECT count(*) FROM gate_violations(:'texts', list))
FROM (SELECT jsonb_agg(i) FROM generate_series(1, 50) i) l (list), gate_dry_run(contract(:'texts'), list::text);
SELECT v->>'code', v->>'path'
FROM gate_dry_run(contract('{"properties": {"a": {"properties": {}}}}'), format('{"a": {"%s": 1}}', repeat('é', 5000))),
     jsonb_array_elements(violations) v;
SELECT octet_length(violations->0->>'detail') < 1000, right(violations->0->>'detail', 5)
FROM (SELECT json_build_object('enum', json_agg(i || repeat('é', 300))) FROM generate_series(1, 1000) i) s (schema),
     gate_dry_run(contract(schema), '"x"');
