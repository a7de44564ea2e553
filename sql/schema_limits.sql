\i test/fixtures/fresh.sql
\i test/fixtures/schema.sql
-- A schema that applies itself to the same value is refused.
SELECT gate_matches('{"$ref": "#"}', '1');
SELECT gate_matches('{"$dynamicAnchor": "a", "not": {"$dynamicRef": "#a"}}', '1');
SELECT contract('{"properties": {"a": {"$ref": "#/$defs/a"}}, "$defs": {"a": {"anyOf": [{"type": "null"}, {"$ref": "#/$defs/b"}]},
                                                                        "b": {"allOf": [{"$ref": "#/$defs/a"}]}}}');
-- A cycle that only the dynamic scope closes ends at the stack's limit.
\set hidden '{"not": {"$ref": "urn:a"}, "$defs": {"a": {"$id": "urn:a", "$dynamicAnchor": "x", "$dynamicRef": "#x"}}}'
SELECT gate_matches(:'hidden', '1');
SELECT admit(:'hidden', '[1]');

-- Past the limit on work there is no pass, also where a failure would mean one.
SELECT jsonb_build_object('$defs', jsonb_object_agg('d' || i, CASE WHEN i = 60 THEN '{"minimum": 5}' ELSE
           format('{"anyOf": [{"$ref": "#/$defs/d%1$s"}, {"$ref": "#/$defs/d%1$s"}]}', i + 1)::jsonb END)) AS doubling
FROM generate_series(0, 60) i \gset
SELECT gate_matches(:'doubling'::jsonb || '{"$ref": "#/$defs/d0"}', '5');
SELECT gate_matches(:'doubling'::jsonb || '{"$ref": "#/$defs/d0"}', '1');
\echo :LAST_ERROR_SQLSTATE
SET gatecheck.max_schema_work = 10000;
SELECT admit((:'doubling'::jsonb || use)::json, '[1]')
FROM unnest('{"{\"$ref\": \"#/$defs/d0\"}", "{\"not\": {\"$ref\": \"#/$defs/d0\"}}",
              "{\"if\": {\"$ref\": \"#/$defs/d0\"}, \"then\": false}", "{\"oneOf\": [true, {\"$ref\": \"#/$defs/d0\"}]}"}'::jsonb[]) use;
SELECT gate_matches(:'doubling'::jsonb || '{"not": {"$ref": "#/$defs/d0"}}', '1');
SELECT count(*) FROM gate_violations(:'doubling'::jsonb || '{"not": {"$ref": "#/$defs/d0"}}', '1');

-- Whichever pass the work runs out in, an undescribed property does not get through.
SELECT contract('{"items": {"allOf": [{"properties": {"a": {"default": 1}}}, {"properties": {"b": true}}]}}') AS operation \gset
SELECT DISTINCT r.action, r.code
FROM generate_series(1, 300) work, set_config('gatecheck.max_schema_work', work::text, false) setting,
     gate_dry_run(:'operation', '[{"b": 1}, {"b": 1}, {"z": 1}]' || left(setting, 0)) r ORDER BY 2;
RESET gatecheck.max_schema_work;

-- Defaults cannot make a proposal huge.
SELECT code FROM gate_dry_run(contract(format('{"items": {"properties": {"a": {"default": "%s"}}}}', repeat('x', 100000))::json),
                              '[' || repeat('{},', 100000) || '{}]');

-- The same goes for a pattern that backtracks.
SELECT to_json(repeat('a', 40) || '!') AS costly \gset
SELECT gate_matches('{"not": {"pattern": "^(a+)+$"}}', :'costly');
SELECT admit('{"properties": {"s": {"pattern": "^(a+)+$"}, "n": {"not": {"pattern": "^(a+)+$"}}, "short": {"maxLength": 9, "pattern": "^(a+)+$"},
                              "o": {"additionalProperties": true, "patternProperties": {"^(a+)+$": false}}}}',
             format('[{"s": %1$s}, {"n": %1$s}, {"short": %1$s}, {"o": {%1$s: 1}}]', :'costly')::json);

-- Large input that is not hard stays within the limit.
SELECT jsonb_agg(i) AS numbers, jsonb_agg('item-' || i) AS words FROM generate_series(1, 100000) i \gset
SELECT gate_matches('{"uniqueItems": true}', list), gate_matches('{"uniqueItems": true}', list || (list->77)),
       gate_matches(jsonb_build_object('items', jsonb_build_object('enum', list)), list),
       gate_matches(jsonb_build_object('items', jsonb_build_object('enum', list - 77)), list)
FROM (VALUES (:'numbers'::jsonb), (:'words')) v (list);
SELECT gate_matches('{"multipleOf": 0.0625}', '1e100000'), gate_matches('{"multipleOf": 3}', '1e100000'),
       gate_matches('{"multipleOf": 1e-16000}', '1e100000');
SELECT action FROM gate_dry_run(contract('{"items": {"type": "integer"}}'), '[' || repeat('1,', 500000) || '1.0]');

-- A tagged union does not try each branch at each level, even where its tag sorts last.
\set tree '{"oneOf": [{"type": "integer"}, {"type": "object", "properties": {"a": {"$ref": "#"}, "operator": {"const": "+"}}, "unevaluatedProperties": false}, {"type": "object", "properties": {"a": {"$ref": "#"}, "operator": {"const": "-"}}, "unevaluatedProperties": false}]}'
SELECT leaf, action, code, length(violations->0->>'path')
FROM contract(:'tree') operation, unnest('{1, 1.0, true}'::text[]) leaf,
     gate_dry_run(operation, repeat('{"operator": "-", "a": ', 60) || leaf || repeat('}', 60));

-- Depth is bounded by the stack.
CREATE TABLE deep AS SELECT (repeat('[', 5000) || repeat(']', 5000))::jsonb AS doc;
SELECT gate_matches('{"items": {"$ref": "#"}}', doc) FROM deep;
SET max_stack_depth = '100kB';
SELECT gate_matches('{"items": {"$ref": "#"}}', doc) FROM deep;
RESET max_stack_depth;

-- Long work can be cancelled.
SET gatecheck.max_schema_work = 2000000000;
SET statement_timeout = '100ms';
SELECT gate_matches(:'doubling'::jsonb || '{"$ref": "#/$defs/d0"}', '1');
RESET ALL;

-- Lengths are in characters in every encoding.
\set home :DBNAME
CREATE DATABASE regress_schema_latin1 ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0;
CREATE DATABASE regress_schema_euc ENCODING 'EUC_JP' LOCALE 'C' TEMPLATE template0;
CREATE DATABASE regress_schema_ascii ENCODING 'SQL_ASCII' LOCALE 'C' TEMPLATE template0;
\set probe 'CREATE EXTENSION gatecheck; SELECT i, gate_matches(''{"$ref": "#/$defs/%C3%A9", "$defs": {"é": {"minLength": 2, "maxLength": 2, "pattern": "^\\\\p{L}+$"}}}'', i) FROM jsonb_array_elements(''["é", "éé", "ééé", "é1"]'') i'
\c regress_schema_latin1
\encoding UTF8
:probe;
\c regress_schema_euc
\encoding UTF8
:probe;
\c regress_schema_ascii
\encoding UTF8
:probe;
-- Bytes that are not UTF-8 match no pattern, and do not fail to match one either.
SELECT gate_matches('{"not": {"pattern": "a"}}', to_jsonb(E'a\xff'::text));
\c :home
DROP DATABASE regress_schema_latin1;
DROP DATABASE regress_schema_euc;
DROP DATABASE regress_schema_ascii;
