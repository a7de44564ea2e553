-- Inputs that are within every limit, and shaped to be costly. "input" makes one of size n, and "call"
-- sends it as $1. At full size, the limits suite runs each under a cap on memory; the benchmark case
-- "shapes" compares that with a tenth of the size, and "peaks" reports its memory.
CREATE TABLE shape (position serial, name text, size int, input text, call text, outcome text);
CREATE TABLE article (id int PRIMARY KEY, stock int NOT NULL DEFAULT 1000000);
INSERT INTO article SELECT generate_series(1, 1000);
ANALYZE article;
CREATE TABLE document (id int PRIMARY KEY, body text);
INSERT INTO document SELECT id, repeat(id || ' line', 80000) FROM generate_series(0, 1) AS id;
CREATE TABLE sink (id int);

-- n copies of a format(), each given its number.
CREATE FUNCTION list(n int, item text) RETURNS text LANGUAGE sql
RETURN (SELECT string_agg(format(item, i), ',') FROM generate_series(1, n) AS i);
CREATE FUNCTION array_of(n int, item text) RETURNS text LANGUAGE sql RETURN '[' || list(n, item) || ']';
CREATE FUNCTION object_of(n int, item text) RETURNS text LANGUAGE sql RETURN '{' || list(n, item) || '}';
CREATE FUNCTION nest(depth int, opening text, core text, closing text) RETURNS text LANGUAGE sql
RETURN repeat(opening, depth) || core || repeat(closing, depth);
CREATE FUNCTION message(blocks text, stop_reason text = 'tool_use') RETURNS text LANGUAGE sql
RETURN format('{"type":"message","role":"assistant","stop_reason":"%s","content":%s}', stop_reason, blocks);
CREATE FUNCTION tool_use(operation text, input text) RETURNS text LANGUAGE sql
RETURN format('{"type":"tool_use","id":"c","name":"%s","input":%s}', operation, input);
CREATE FUNCTION fresh() RETURNS text LANGUAGE sql RETURN gen_random_uuid()::text;

CREATE PROCEDURE shape(name text, size int, input text, call text, outcome text)
BEGIN ATOMIC
    INSERT INTO shape (name, size, input, call, outcome) VALUES (name, size, input, call, outcome);
END;

-- A shape for gate_admit, with an operation of its own.
CREATE PROCEDURE proposal(name text, schema text, size int, input text, outcome text = 'commit', steps gate_step[] = '{}')
BEGIN ATOMIC
    SELECT gate_define(name, '1', schema::json, steps, keep => 'all', repeatable => true);
    INSERT INTO shape (name, size, input, call, outcome) VALUES (name, size, input, format(
        $$SELECT coalesce(code, action) FROM gate_admit(%L, $1, key => fresh())$$, name), outcome);
END;

-- Objects.
CALL proposal('many keys', '{"additionalProperties": {"type": "integer"}}', 80000, $$object_of(n, '"k%s":1')$$);
CALL proposal('many keys, all undescribed', '{"properties": {"a": {"type": "integer"}}}', 80000,
              $$object_of(n, '"k%s":1')$$, 'additionalProperties');
CALL proposal('many keys, unevaluated', '{"allOf": [{"patternProperties": {"^k": {"type": "integer"}}}], "unevaluatedProperties": false}',
              80000, $$object_of(n, '"k%s":1')$$);
CALL proposal('many keys, one twice', '{"type": "object"}', 80000, $$'{' || list(n, '"k%s":1') || ',"k1":1}'$$, 'duplicate_key');
CALL proposal('long keys that start alike', '{"additionalProperties": {"type": "integer"}}', 1000,
              $$object_of(n, '"' || repeat('k', 1000) || '%s":1')$$);
CALL proposal('one long key above many violations', '{"additionalProperties": {"items": {"type": "string"}}}', 200000,
              $$format('{"%s":%s}', repeat('/', 2 * n), array_of(n, '1'))$$, 'type');
CALL proposal('many violations inside a union', '{"anyOf": [{"items": {"type": "string"}}, {"items": {"type": "null"}}]}',
              500000, $$array_of(n, '1')$$, 'type');

-- Depth.
CALL proposal('many deep arrays', '{"items": {"$ref": "#"}, "type": ["array", "integer"]}', 8000,
              $$array_of(n, nest(60, '[', '1.0', ']'))$$);
CALL proposal('a large array deep down', '{"items": {"$ref": "#"}, "uniqueItems": true, "type": ["array", "integer"]}', 100000,
              $$nest(60, '[0,', array_of(n, '%s.0'), ']')$$);
CALL proposal('a violation deep in unions', '{"anyOf": [{"type": "integer"}, {"type": "array", "items": {"$ref": "#"}}]}', 400000,
              $$nest(60, '[', list(n, '1') || ',null', ']')$$, 'type');
CALL proposal('many empty arrays', '{"items": {"type": "array"}}', 340000, $$array_of(n, '[]')$$);

-- Numbers.
CALL proposal('numbers that print at length', '{"items": {"type": "number"}}', 170000, $$array_of(n, '7e998')$$, 'number_out_of_range');
CALL proposal('huge numbers with multipleOf', '{"items": {"multipleOf": 0.07}}', 170000, $$array_of(n, '7e79')$$);
CALL proposal('tiny numbers with multipleOf', '{"items": {"not": {"multipleOf": 0.07}}}', 140000, $$array_of(n, '7e-79')$$);
CALL proposal('long numbers with multipleOf', '{"items": {"multipleOf": 0.07}}', 1000, $$array_of(n, repeat('7', 1000))$$);
CALL proposal('huge integers', '{"items": {"type": "integer"}}', 170000, $$array_of(n, '7e79')$$, 'type');
SELECT gate_define('versioned', '1', '{"properties": {"v": {"type": "string"}}}', version_field => 'v');
CALL shape('huge numbers for a version', 170000, $$'{"v":' || array_of(n, '7e79') || '}'$$,
           $$SELECT code FROM gate_admit('versioned', $1, key => fresh())$$, 'unsupported_version');
CALL proposal('huge numbers, held', '{"properties": {"a": {"items": {"type": "number"}}}}', 170000,
              $$'{"a":' || array_of(n, '7e79') || '}'$$, 'short', ARRAY[gate_rule('short', 'policy', 'jsonb_array_length(p.a) < 9')]);
CALL shape('many numbers, held and approved', 150000, $$'{"a":' || array_of(n, '%s') || '}'$$,
           $$SELECT a.action FROM gate_admit('huge numbers, held', $1, key => fresh()) h, gate_approve(h.id, 'ann') a$$, 'commit');
CALL proposal('many numbers in a result', '{"properties": {"a": {"type": "array"}}}', 500000, $$'{"a":' || array_of(n, '1') || '}'$$,
              'commit', ARRAY[gate_effect('SELECT p.a')]);

-- Keywords that compare values.
CALL proposal('uniqueItems over numbers', '{"uniqueItems": true}', 150000, $$array_of(n, '%s')$$);
CALL proposal('uniqueItems over equal numbers', '{"uniqueItems": true}', 500000, $$array_of(n, '1')$$, 'uniqueItems');
CALL proposal('uniqueItems over objects', '{"uniqueItems": true}', 30000, $$array_of(n, '{"a":[1,2,3],"b":{"c":%s}}')$$);
CALL proposal('uniqueItems over one large and many small', '{"uniqueItems": true}', 70000,
              $$'[' || array_of(n, '1') || ',' || list(n, '[%s]') || ']'$$);
CALL proposal('a large enum', format('{"items": {"enum": %s}}', array_of(50000, '"v%s"')), 50000, $$array_of(n, '"v%s"')$$);
CALL proposal('a large enum of objects', format('{"items": {"enum": %s}}', array_of(50000, '{"v":%s}')), 50000, $$array_of(n, '{"v":%s}')$$);
CALL proposal('a large enum, missed', format('{"items": {"enum": %s}}', array_of(50000, '"v%s"')), 50000, $$array_of(n, '"w%s"')$$, 'enum');
CALL proposal('contains and unevaluatedItems', '{"contains": {"type": "integer"}, "unevaluatedItems": false}', 500000, $$array_of(n, '1')$$);
CALL proposal('defaults in a large array', '{"items": {"properties": {"a": {"default": 1}, "b": {"default": "x"}}}}',
              200000, $$array_of(n, '{}')$$);

-- Strings.
CALL proposal('escapes', '{"type": "string", "maxLength": 1000000}', 80000, $$'"' || repeat('\ud83d\ude00', n) || '"'$$);
CALL proposal('a long match', '{"pattern": "^(a|b)*$"}', 1000000, $$'"' || repeat('a', n) || '"'$$);
CALL proposal('a match that restarts at each position', '{"pattern": "a+b"}', 1000000, $$'"' || repeat('a', n) || 'cb"'$$, 'pattern');
CALL proposal('many matches', '{"items": {"pattern": "^(a+)+$"}}', 80000, $$array_of(n, '"aaaaaaaa!"')$$, 'pattern');
CALL proposal('a long URI', '{"format": "uri"}', 300000, $$'"x:' || repeat('%41', n) || '"'$$);
CALL proposal('a long regular expression', '{"format": "regex"}', 250000, $$'"' || repeat('(a)', n) || '"'$$);
CALL proposal('fences and white space', '{"type": "object"}', 200000, $$repeat(E'```\n ', n)$$, 'invalid_json');

-- Elements.
\set lines '{"properties": {"note": {"type": "string"}, "lines": {"items": {"type": "integer"}}, "groups": {"items": {"items": {"type": "integer"}}}}}'
\set with_note 'format(''{"lines":%s,"note":"%s"}'', array_of(n, ''%s''), repeat(''x'', 1000 * n))'
CALL proposal('nested gate_each', :'lines', 1000, $$'{"groups":' || array_of(n, '[%s]') || '}'$$, 'commit', ARRAY[
    gate_each('g', 'p.groups'), gate_each('line', 'g.value'),
    gate_lock('a', 'article', 'a.id = line.value', owner => 'true'), gate_total('t', 'a.stock'),
    gate_rule('stocked', 'business', 'a.stock > g.index AND t.value > 0'),
    gate_effect('UPDATE article SET stock = stock - 1 WHERE id = a.id RETURNING stock')]);
CALL proposal('each line beside a long note', :'lines', 1000, :'with_note', 'commit', ARRAY[
    gate_each('line', 'p.lines'),
    gate_lock('a', 'article', 'a.id = line.value AND p.note IS NOT NULL', owner => 'true'),
    gate_rule('noted', 'business', 'a.stock > octet_length(p.note) - 9999999'),
    gate_effect('INSERT INTO sink (id) VALUES (a.id + octet_length(p.note))')]);
CALL proposal('each line copies a long note', :'lines', 1000,
              $$format('{"lines":%s,"note":"%s"}', array_of(n, '%s'), repeat('x', 1000000))$$, 'commit', ARRAY[
    gate_each('line', 'p.lines'), gate_label('start', 'line.value || p.note'),
    gate_total('t', 'octet_length(line.value || p.note)'), gate_rule('r', 'business', 't.value > octet_length(line.value || p.note)')]);
CALL proposal('each line cites a long document', :'lines', 1000, $$'{"lines":' || array_of(n, '%s') || '}'$$, 'cited', ARRAY[
    gate_each('line', 'p.lines'), gate_lock('d', 'document', 'd.id = line.value % 2', owner => 'true', mode => 'share'),
    gate_rule('cited', 'evidence', $$starts_with(d.body, line.value::text || 'x')$$)]);
CALL proposal('each line is held over a long document', :'lines', 1000, $$'{"lines":' || array_of(n, '%s') || '}'$$, 'cited', ARRAY[
    gate_each('line', 'p.lines'), gate_lock('d', 'document', 'd.id = 1', owner => 'true', mode => 'share'),
    gate_rule('cited', 'policy', $$starts_with(d.body, line.value::text || 'x')$$)]);
CALL proposal('one row on every line', :'lines', 1000, $$'{"lines":' || array_of(n, '1') || '}'$$, 'duplicate_reference', ARRAY[
    gate_each('line', 'p.lines'), gate_lock('a', 'article', 'a.id = line.value', owner => 'true')]);

-- Responses.
SELECT gate_define('tool', '1', :'lines', ARRAY[
    gate_each('line', 'p.lines', min => 0), gate_lock('a', 'article', 'a.id = line.value', owner => 'true', mode => 'share'),
    gate_effect('INSERT INTO sink (id) VALUES (a.id)', may_be_empty => true)], repeatable => true);
CREATE FUNCTION respond(response text, key text = fresh(), atomic boolean = false, repair_of uuid[] = NULL) RETURNS text LANGUAGE sql
RETURN (SELECT string_agg(DISTINCT coalesce((receipt).code, (receipt).action), ' ')
        FROM gate_admit_response('{tool}', 'anthropic', response, key => key, atomic => atomic, repair_of => repair_of));
\set calls 'message(array_of(n, tool_use(''tool'', ''{"lines":[%s]}'')))'
CALL shape('many tool calls', 1000, :'calls', 'SELECT respond($1)', 'commit');
CALL shape('many tool calls, replayed', 1000, :'calls', 'SELECT respond($1, md5($1))', 'commit');
CALL shape('many equal tool calls, atomic', 1000, $$message(array_of(n, tool_use('tool', '{"lines":[1]}')))$$,
           'SELECT respond($1, atomic => true)', 'duplicate_call rolled_back');
CALL shape('many tool calls, all repaired', 1000, $$message(array_of(n, tool_use('tool', '{"lines":["%s"]}')))$$, $$
    SELECT respond(regexp_replace($1, '"(\d+)"', '\1', 'g'), key, repair_of => array_agg((receipt).id))
    FROM fresh() AS key, gate_admit_response('{tool}', 'anthropic', $1, key => key) GROUP BY key$$, 'commit');
CALL shape('many tool calls of many lines', 1000,
           $$message(array_of(n, tool_use('tool', '{"note":"%s","lines":' || array_of(200, '%s') || '}')))$$, 'SELECT respond($1)', 'commit');
CALL shape('large tool calls with defaults', 11,
           $$message(array_of(n, tool_use('defaults in a large array', '[%s,' || list(250000, '{}') || ']')))$$, $$
    SELECT min((receipt).action) FROM gate_admit_response('{defaults in a large array}', 'anthropic', $1, key => fresh())$$, 'commit');
CALL shape('large tool calls with defaults, replayed', 11,
           $$message(array_of(n, tool_use('defaults in a large array', '[%s,' || list(250000, '{}') || ']')))$$, $$
    SELECT min((receipt).action) FROM generate_series(1, 2) AS i,
        gate_admit_response('{defaults in a large array}', 'anthropic', $1, key => left(md5($1), 32 + i))$$, 'already_committed');
SELECT gate_define('long default', '1', format('{"properties": {"n": {}, "a": {"items": {"properties": {"b": {"default": "%s"}}}}}}', repeat('x', 1000))::json,
                   ARRAY[gate_rule('some', 'business', 'jsonb_array_length(p.a) > 0')], repeatable => true);
CALL shape('small tool calls with long defaults', 200,
           $$message(array_of(n, tool_use('long default', '{"n":%s,"a":' || array_of(1000, '{}') || '}')))$$, $$
    SELECT min((receipt).action) FROM gate_admit_response('{long default}', 'anthropic', $1, task => fresh())$$, 'commit');
CALL shape('many text blocks', 300000, $$message('[' || list(n, '{"type":"text","text":" "}') || ',{"type":"text","text":"{}"}]', 'end_turn')$$,
           'SELECT respond($1)', 'commit');
CALL shape('many values beside a tool call', 4000000, $$message('[' || tool_use('tool', '{}') || '],"usage":' || array_of(n, '1'))$$,
           'SELECT respond($1)', 'commit');
CALL shape('many keys beside a tool call', 600000, $$message('[' || tool_use('tool', '{}') || '],' || list(n, '"k%s":1'))$$,
           'SELECT respond($1)', 'commit');

-- The other functions that take a document.
CALL shape('gate_matches, on text', 500000, $$array_of(n, '1')$$, $$SELECT gate_matches('{"items": {"type": "integer"}}', $1)::text$$, 'true');
CALL shape('gate_violations, many', 100000, $$array_of(n, '1')$$,
           $$SELECT min(code) FROM gate_violations('{"items": {"type": "string"}}', $1::jsonb)$$, 'type');
CALL shape('gate_violations, under one long key', 1000, $$format('{"%s":%s}', repeat('k', 1000), array_of(n, '1'))$$,
           $$SELECT min(code) FROM gate_violations('{"additionalProperties": {"items": {"type": "string"}}}', $1::jsonb)$$, 'type');
CALL shape('gate_mutate, many lines', 1000, $$'{"lines":' || array_of(n, '%s') || '}'$$,
           $$SELECT (count(*) > 0)::text FROM gate_mutate('tool', $1)$$, 'true');
CALL shape('gate_mutate, many keys', 20000, $$object_of(n, '"k%s":1')$$,
           $$SELECT (count(*) > 0)::text FROM gate_mutate('many keys', $1)$$, 'true');
CALL shape('gate_capture, 1,000 secrets in a long text', 1000,
           $$format('{"lines":%s,"note":"%s"}', array_of(1000, '"secret-%s-"'), repeat('secret-1 ', 100 * n))$$,
           $$SELECT code || gate_capture(id, fresh(), '{/lines}') FROM gate_admit('tool', $1, key => fresh())$$, 'type');

-- Schemas.
CALL shape('a schema of many properties', 20000,
           $$format('{"properties":%s,"required":%s}', object_of(n, '"k%s":{"type":"integer"}'), array_of(n, '"k%s"'))$$,
           $$SELECT length(gate_define(fresh(), '1', $1::json))$$, '64');
CALL shape('a schema of many references', 10000,
           $$format('{"properties":%s,"$defs":%s}', object_of(n, '"k%1$s":{"$ref":"#a%1$s"}'), object_of(n, '"d%1$s":{"$anchor":"a%1$s","type":"integer"}'))$$,
           $$SELECT length(gate_define(fresh(), '1', $1::json))$$, '64');
CALL shape('a schema of many branches', 5000,
           $$format('{"oneOf":%s}', array_of(n, '{"type":"object","required":["kind"],"properties":{"kind":{"const":%1$s},"k%1$s":{"type":"integer"}}}'))$$,
           $$SELECT length(gate_define(fresh(), '1', $1::json))$$, '64');

CREATE FUNCTION input_of(s shape, n int) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    input text;
BEGIN
    EXECUTE format('SELECT %s FROM (SELECT $1) AS size (n)', s.input) INTO input USING n;
    RETURN input;
END $$;

CREATE FUNCTION outcome_of(s shape, input text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    outcome text;
BEGIN
    EXECUTE s.call INTO outcome USING input;
    RETURN outcome;
END $$;
