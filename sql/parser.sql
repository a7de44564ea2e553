\i test/fixtures/fresh.sql
\pset format unaligned
\pset tuples_only on

-- What models write, with the gate and code that each must get. The cases are model-labelled.
SELECT gate_define('stock', '1', require_key => false, schema => $$
{"type": "object", "required": ["qty"], "properties": {
    "qty": {"type": "integer", "minimum": 1, "maximum": 500},
    "amount": {"type": "number", "multipleOf": 0.01, "maximum": 1000},
    "id": {"type": "integer"},
    "order": {"type": "string", "pattern": "^ord-\\d+$"},
    "note": {"type": "string", "maxLength": 20},
    "due": {"type": "string", "format": "date"},
    "lines": {"type": "array"},
    "price": {"anyOf": [{"type": "number", "exclusiveMinimum": 0, "maximum": 500}, {"type": "string"}]}}}$$) IS NOT NULL;
CREATE TABLE outputs (kind text, output text, gate text, code text, proposal jsonb);
INSERT INTO outputs VALUES
    ('clean', '{"qty":2}', NULL, NULL, '{"qty": 2}'),
    ('byte-order mark', E'\uFEFF{"qty":2}', NULL, NULL, '{"qty": 2}'),
    ('fence around the whole text', E'```json\n{"qty":2}\n```', NULL, NULL, '{"qty": 2}'),
    ('backticks inside a string', '{"qty":2,"note":"use ```x```"}', NULL, NULL, '{"qty": 2, "note": "use ```x```"}'),
    ('accents', '{"qty":2,"note":"café"}', NULL, NULL, '{"qty": 2, "note": "café"}'),
    ('2.0 as an integer', '{"qty":2.0}', NULL, NULL, '{"qty": 2}'),
    ('decimal multipleOf', '{"qty":2,"amount":19.99}', NULL, NULL, NULL),
    ('integer beyond 2^53', '{"qty":2,"id":9007199254740993}', NULL, NULL, '{"qty": 2, "id": 9007199254740993}'),
    ('Decimal as a string', '{"qty":2,"price":"19.99"}', NULL, NULL, NULL),
    ('prose around', 'I would not send {"qty":400} without approval.', 'parser', 'text_around_json', NULL),
    ('reasoning block', '<think>maybe {"qty":9}</think>{"qty":2}', 'parser', 'text_around_json', NULL),
    ('two documents', '{"qty":9}{"qty":2}', 'parser', 'text_around_json', NULL),
    ('cut off', '{"qty":2,"amount":1', 'parser', 'truncated', NULL),
    ('empty', '', 'parser', 'empty', NULL),
    ('trailing comma', '{"qty":2,}', 'parser', 'invalid_json', NULL),
    ('NaN', '{"qty":NaN}', 'parser', 'invalid_json', NULL),
    ('raw line break in a string', E'{"qty":2,"note":"a\nb"}', 'parser', 'invalid_json', NULL),
    ('duplicate key, escaped', '{"qty":1,"q\u0074y":400}', 'parser', 'duplicate_key', NULL),
    ('escaped NUL', '{"qty":2,"note":"a\u0000b"}', 'parser', 'invalid_unicode', NULL),
    ('lone surrogate', '{"qty":2,"note":"ok \ud83d"}', 'parser', 'invalid_unicode', NULL),
    ('huge exponent', '{"qty":1e999999}', 'parser', 'number_out_of_range', NULL),
    ('beyond a double', '{"qty":2,"amount":1e400}', 'schema', 'maximum', NULL),
    ('third decimal', '{"qty":2,"amount":19.999}', 'schema', 'multipleOf', NULL),
    ('number as a string', '{"qty":"2"}', 'schema', 'type', NULL),
    ('encoded twice', '"{\"qty\":2}"', 'schema', 'type', NULL),
    ('line break before $', '{"qty":2,"order":"ord-1\n"}', 'schema', 'pattern', NULL),
    ('undescribed field', '{"qty":2,"override":true}', 'schema', 'additionalProperties', NULL),
    ('no such day', '{"qty":2,"due":"2026-02-30"}', 'schema', 'format', NULL),
    ('Decimal string past its bound', '{"qty":2,"price":"999999"}', 'schema', NULL, NULL),
    ('Decimal string NaN', '{"qty":2,"price":"NaN"}', 'schema', NULL, NULL);
SELECT count(*), array_agg(kind) FILTER (WHERE r.gate IS DISTINCT FROM o.gate
           OR r.code IS DISTINCT FROM coalesce(o.code, r.code) OR r.proposal::text <> o.proposal::text) AS wrong
FROM outputs AS o, gate_admit('stock', o.output) AS r;

-- Each kind, more widely. A text that parses gives null.
CREATE FUNCTION fault(text) RETURNS text LANGUAGE sql
    RETURN (SELECT code FROM gate_admit('stock', $1) WHERE gate = 'parser');
-- How many texts there were, and those that got another code.
CREATE FUNCTION all_get(code text, VARIADIC texts text[]) RETURNS text LANGUAGE sql
    RETURN (SELECT concat_ws(' but ', count(*) || ' texts',
                             string_agg(format('%L is %L', left(t, 60), f), ', ') FILTER (WHERE f IS DISTINCT FROM code))
            FROM unnest(texts) AS t, fault(t) AS f);

SELECT all_get(NULL, '1', '-0', '"x"', 'null', '[]', '{"":1}', E' \t\r\n{}\r\n', E'\uFEFF {}',
    E'```\n{}\n```', E'```JSON\r\n{}\r\n```\r\n', E'\n  ```Json \n{}\n  ```  \n', E'``` json\n{}```',
    E'````json\n{"a":"```"}\n````', E'~~~json\n{}\n~~~', E'```json5\n[]\n```', '```json {}```', '```{}```',
    E'\uFEFF```json\n{}\n```', E'```\ntrue\n```', '"\ud83d\uDE00"', '"\\u0000"', '"\uffff"',
    '{"a":{"a":1},"b":{"a":1}}', '{"a":1,"A":1}', '{"\u00e9":1,"e\u0301":1}');
SELECT all_get('empty', NULL, '', E' \r\n\t', E'\uFEFF', E'\uFEFF\n', E'```json\n```', E'```\n \n```');
SELECT all_get('text_around_json', 'Sure! {"qty":2}', '{"qty":2} Anything else?', E'{"qty":2}\n{"qty":3}',
    '{"qty":2}}', '{"qty":2},', '{"qty":2};', '[1] [2]', '1 2', 'See {this}: [1]', 'Here: {"qty":',
    E'Here:\n```json\n{}\n```', E'```json\n{}\n```\nDone.', E'```json\n{}\n```\n```json\n{}\n```',
    E'```json\n{}', E'{}\n```', E'````json\n{}\n```', E'```json\n{}\n~~~', '`{}`', E'```\n```\n{}\n```\n```',
    E'\uFEFF\uFEFF{}', E' \uFEFF{}', E'{}\uFEFF', E'\u00A0{}', E'// note\n{}', '{} /* note */');
SELECT all_get('invalid_json', 'I cannot help with that.', '{qty:2}', $${'qty':2}$$, '{“qty”:2}', '[1,]', '[,1]',
    '{,}', '{"a"}', '{"a" 1}', '{"a":}', '{"a":1 "b":2}', '{1:2}', '[1 2]', '[1}', '{"a":1]', ']', '[01]', '[+1]',
    '[.5]', '[1.]', '[1e]', '[0x10]', '[1_000]', '[Infinity]', '[-Infinity]', '[True]', '[None]', '[undefined]',
    '[tru]', '[1, ...]', '{"a":1 /* note */}', E'["\t"]', '["\x41"]', $$["\'"]$$, '["\u12"]', '["\u12g4"]',
    E'[1,\u00A02]', E'[1,\f2]', '{"a":truth', '{"a":1.2.', '{"a" "b');
SELECT all_get('duplicate_key', '{"a":1,"a":1}', '{"a":1,"b":2,"a":3}', '[{"x":{"a":1,"a":2}}]', '{"":1,"":2}',
    '{"/":1,"\/":2}', '{"é":1,"\u00E9":2}', '{"😀":1,"\ud83d\ude00":2}',
    (SELECT '{' || string_agg(format('"k%s":0', n % 5000), ',') || '}' FROM generate_series(0, 5000) AS n));
SELECT all_get('invalid_unicode', '"\u0000"', '{"amount":1,"amount\u0000x":900}', '"\ud83d"', '"\ude00"',
    '"\ud83dx"', '"\ud83d\n"', '"\ud83d\u0041"', '"\ud83d\ud83d"', '"\ude00\ud83d"', '{"\udc00":1}');

-- Wherever a text is cut, it is truncated.
SELECT all_get('truncated', VARIADIC array_agg(left(t, n)))
FROM (VALUES ('{"a": [true, false, null, -1.5e+10, "x\n\u00e9\ud83d\ude00é"], "b": {}}')) AS v (t),
     generate_series(1, length(t) - 1) AS n;
SELECT all_get('truncated', E'{"a":"b\n', E'```json\n{"a":', E'```json\n{"a":\n```', '```json', '"abc');

-- Limits: the last text that passes, and the first that does not.
SELECT fault(repeat('[', n) || repeat(']', n)), fault(repeat('{"a":', n) || '1' || repeat('}', n))
FROM unnest('{64, 65, 100000}'::int[]) AS n;
SELECT fault(rpad('"', n - 1, 'x') || '"'), fault(rpad('{}', n)) FROM unnest('{1048576, 1048577}'::int[]) AS n;
SELECT all_get(NULL, repeat('9', 1000), '-0.' || repeat('1', 999), '1e999', '1E-999', '1e+' || repeat('0', 2000) || '1');
SELECT all_get('number_out_of_range', repeat('9', 1001), '0.' || repeat('0', 1000), '1e1000', '1e-1000',
    '0e1000', '1e4294967296', '[1e' || repeat('9', 30) || ']');
SET gatecheck.max_depth = 2;
SET gatecheck.max_digits = 3;
SET gatecheck.max_proposal_size = 10;
SELECT fault('[[123]]'), fault('[[[]]]'), fault('1234'), fault('"123456789"');
RESET ALL;

-- Large texts of the shapes that could take quadratic time.
SELECT fault('[' || repeat('1,', 400000) || '1]'), fault('x' || repeat('{x', 400000)),
       fault('"' || repeat('\n', 400000) || '"'), fault(repeat('`', 1000000));

-- A detail gives the place in the model's own text, in characters, and quotes nothing.
SELECT violations -> 0 ->> 'detail'
FROM unnest(ARRAY[E'```json\n{"é": secret}\n```', E'{"a": 1\n "secret": 2}', '{"secret":1,"secret":2}',
                  '["secret\q"]', E'["secret\n"]', '{} secret', '["secret', '"secret\ud800"', '[1e9999]']) AS t,
     gate_dry_run('stock', t);
