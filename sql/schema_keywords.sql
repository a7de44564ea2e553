\i test/fixtures/fresh.sql
\i test/fixtures/schema.sql
-- Any value
SELECT judge('true', '[1, {}]');
SELECT judge('false', '[null]');
SELECT judge('{"unknown": 1, "nullable": true, "type": "string"}', '["a", null]');
SELECT judge('{"type": "integer"}', '[1, 1.0, 1e3, 0.0, 1e30, 1.5, 1e-30, "1", true]');
SELECT judge('{"type": ["number", "null", "boolean"]}', '[1.5, null, false, "", [], {}]');
SELECT judge('{"enum": [1, "a", null, false, [1], {"a": 1.0}]}',
             '[1.0, "a", null, false, [1.0], {"a": 1}, 0, "", true, [true], {"a": 1, "b": 1}]');
SELECT judge('{"const": "a string that differs only in the middle"}',
             '["a string that differs only in the middle", "a string that differs ONLY in the middle"]');
SELECT judge('{"enum": ["", "a", "abc", "abcde", "abcdefghi"]}',
             '["", "abc", "axc", "abxde", "abcdxfghi", "aa", "abcdefgh"]');
SELECT judge('{"enum": []}', '[1]');

-- Numbers are exact.
SELECT judge('{"minimum": -1.5, "maximum": 9007199254740992}',
             '[-1.5, -1.50001, -10000, 0, 9007199254740992, 9007199254740993, "x"]');
SELECT judge('{"exclusiveMinimum": 0, "exclusiveMaximum": 0.0001}', '[0, -0.0, 1e-70, 0.00010]');
SELECT judge('{"multipleOf": 0.01}', '[19.99, 19.999, -0.07, 0, 1e40, 1e-40]');
SELECT judge('{"multipleOf": 123456789012345.6789}', '[246913578024691.3578, 246913578024691.3579]');
SELECT count(*) AS cases,
       count(*) FILTER (WHERE gate_matches(jsonb_build_object('multipleOf', d), to_jsonb(n)) <> (n % d = 0)
                           OR gate_matches(jsonb_build_object('maximum', d), to_jsonb(n)) <> (n <= d)) AS wrong
FROM unnest('{3, 0.07, 2.5, 10000, 549755813888, 0.000000000625, 1e70, 7777777777777.7}'::numeric[]) d,
     unnest('{1, -21, 549755813888, 77777777777777}'::numeric[]) m, generate_series(-80, 80) e,
     LATERAL (SELECT (m || 'e' || e)::numeric) v (n);

-- Strings are counted in characters, and formats asserted on request.
SELECT judge('{"minLength": 2, "maxLength": 3}', '["a", "é", "😀", "ab", "😀😀😀", "abcd", 1]');
SELECT judge('{"pattern": "^a\\d$"}', '["a1", "a1\n", "ba1", 1]');
SELECT judge('{"format": "date"}', '["2026-02-30"]');
SELECT judge('{"format": "date"}', '["2026-02-28", "2026-02-30", "0000-01-01", 1]', formats => true);
SELECT judge('{"format": "unheard-of"}', '["x"]', formats => true);

-- Arrays
SELECT judge('{"minItems": 1, "maxItems": 2, "items": {"type": "string"}}', '[[], ["a"], ["a", 1, 2]]');
SELECT judge('{"prefixItems": [{"type": "string"}, true], "items": false}', '[[], ["a", 1], [1], ["a", 1, 2]]');
SELECT judge('{"uniqueItems": true}',
             '[[1, "1", true, [1], {"a": 1}], [1, 1.0], [0, false], ["ab", "ab"], [{"a": 1, "b": 2}, {"b": 2.0, "a": 1}],
               [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13], [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 3.0]]');
SELECT judge('{"contains": {"const": 1}}', '[[], [2], [2, 1]]');
SELECT judge('{"contains": {"const": 1}, "minContains": 2, "maxContains": 3}', '[[1], [1, 2, 1], [1, 1, 1, 1]]');
SELECT judge('{"contains": false, "minContains": 0}', '[[], [1]]');
SELECT judge('{"allOf": [{"prefixItems": [true]}], "contains": {"type": "string"}, "unevaluatedItems": false}',
             '[[1, "a"], [1, "a", 2]]');

-- Objects
SELECT judge('{"required": ["a", "b"], "properties": {"a": {"type": "string"}, "c": false}}',
             '[{"a": "x", "b": null, "z": 1}, {}, {"a": 1, "b": 1}, {"a": "x", "b": 1, "c": 1}, []]');
SELECT judge('{"properties": {"a": true}, "required": ["b"], "patternProperties": {"^x": {"type": "integer"}},
               "additionalProperties": {"type": "null"}}',
             '[{"a": 1, "b": null, "x1": 1}, {"b": 1}, {"b": null, "x1": null}]');
SELECT judge('{"propertyNames": {"maxLength": 1}, "minProperties": 1, "maxProperties": 2}',
             '[{"a": 1}, {}, {"ab": 1}, {"a": 1, "b": 1, "c": 1}]');
SELECT judge('{"dependentRequired": {"a": ["b"]}, "dependentSchemas": {"c": {"maxProperties": 1}}}',
             '[{"b": 1}, {"a": 1}, {"a": 1, "b": 1}, {"c": 1}, {"c": 1, "b": 1}, ["a"]]');

-- Only subschemas that pass evaluate properties, and only their own ancestors see that.
SELECT judge('{"anyOf": [{"properties": {"a": {"const": 1}}}, {"properties": {"b": {"const": 1}}}],
               "if": {"required": ["c"], "properties": {"c": true}}, "then": {"properties": {"d": true}},
               "unevaluatedProperties": false}',
             '[{"a": 1, "b": 1}, {"a": 1, "b": 2}, {"c": 1, "d": 1}, {"d": 1}]');
SELECT judge('{"allOf": [{"properties": {"a": true}}, {"unevaluatedProperties": false}]}', '[{}, {"a": 1}]');
SELECT judge('{"allOf": [{"unevaluatedProperties": true}], "unevaluatedProperties": false}', '[{"a": 1}]');

-- Combinations
SELECT judge('{"allOf": [{"minimum": 1}, {"maximum": 2}]}', '[0, 1, 3]');
SELECT judge('{"anyOf": [{"type": "string"}, {"type": "integer"}, {"type": "number", "minimum": 5}]}',
             '["a", 1, 5.5, 1.5, null]');
SELECT judge('{"oneOf": [{"multipleOf": 2}, {"multipleOf": 3}]}', '[2, 3, 6, 5, "a"]');
SELECT judge('{"not": {"type": "integer"}}', '[1, 1.5, "a"]');
SELECT judge('{"if": {"minimum": 10}, "then": {"multipleOf": 10}, "else": {"const": 1}}', '[20, 21, 1, 2]');
SELECT judge('{"then": false, "else": false}', '[1]');

-- NULL gives NULL, so a CHECK constraint lets it through.
SELECT gate_matches('false', NULL) IS NULL, (SELECT count(*) FROM gate_violations('false', NULL));

-- Malformed keywords are refused, used or not.
SELECT gate_matches('[]', '1');
SELECT gate_matches('{"type": "STRING"}', '1');
SELECT gate_matches('{"$defs": {"a/b": {"minLength": -1}}}', '1');
SELECT gate_matches('{"properties": {"a": {"required": true}}}', '1');
SELECT gate_matches('{"multipleOf": 0}', '1');
SELECT gate_matches('{"anyOf": []}', '1');
SELECT gate_matches('{"items": [true]}', '1');
SELECT gate_matches('{"minimum": 1, "exclusiveMinimum": true}', '1');
SELECT gate_matches('{"pattern": "("}', '1');
\echo :LAST_ERROR_SQLSTATE
