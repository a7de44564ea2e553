\i test/fixtures/fresh.sql

-- No implicit cast rounds a number.  An explicit round() or cast says that rounding is meant.
CREATE DOMAIN price AS numeric(10,2);
CREATE TYPE part AS (cost price);
CREATE TABLE numbers (id int PRIMARY KEY DEFAULT 1, cents numeric(10,2) DEFAULT 0, plain numeric, whole bigint, single real,
                      double float8, cash money, price price, prices price[], part part);
CREATE FUNCTION half(float8) RETURNS float8 LANGUAGE sql IMMUTABLE RETURN $1 / 2;

-- The first column that an effect returns, or why it failed.
CREATE FUNCTION writes(effect text, proposal text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    TRUNCATE numbers;
    INSERT INTO numbers DEFAULT VALUES;
    PERFORM gate_define('write', md5(effect), '{"type": "object", "properties": {"x": {"type": "number"}, "n": {"type": "integer"}}}',
                        ARRAY[gate_read('r', 'SELECT p.x AS x, p.x / 8 AS eighth'), gate_effect(effect)],
                        require_key => false, alongside => true);
    RETURN (SELECT coalesce(replace(violations -> 0 ->> 'detail', 'A number has more digits than its column keeps.', 'would round'),
                            jsonb_path_query_first(result, '$.*') #>> '{}', action)
            FROM gate_admit('write', proposal, version => md5(effect)));
EXCEPTION WHEN SQLSTATE '22QG1' THEN
    RETURN 'refused';
END $$;
\set long '{"x": 19.999, "n": 9007199254740993}'
\set short '{"x": 20.000, "n": 3}'
SELECT name, value, writes(effect, :'long') AS long, writes(effect, :'short') AS short
FROM (VALUES ('cents', 'p.x'), ('cents', 'cents - coalesce(p.x, 0)'), ('cents', 'p.x ^ 2'), ('cents', 'p.x * 0.029'),
             ('cents', 'r.x'), ('cents', 'r.eighth'), ('cents', $$(gate.given ->> 'x')::numeric$$),
             ('cents', '(SELECT avg(p.x) FROM pg_am)'), ('cents', 'half(p.x)'), ('cents', '0.125'),
             ('whole', 'p.x * 100'), ('whole', 'p.x::float8'), ('whole', 'p.x::real'), ('whole', 'round(p.x, 2)'),
             ('double', 'p.n'), ('double', 'p.x'), ('double', 'half(p.n)'), ('single', 'p.n::float8'),
             ('single', '(p.n % 1000000000)::int'), ('plain', '(p.n % 10000000)::real'), ('price', 'p.x'),
             ('prices', 'ARRAY[1, p.x]'), ('part', 'ROW(p.x)'), ('part.cost', 'p.x'),
             ('cents', 'round(p.x, 2)'), ('cents', 'round(p.x, 3)'), ('cents', 'p.x::numeric(10,2)'), ('price', 'p.x::price'),
             ('cents', 'p.x::float8::numeric(10,2)'), ('whole', 'round(p.x)'), ('whole', 'p.x::int'),
             ('prices', '(SELECT array_agg(p.x))::numeric(10,2)[]')) AS v (name, value),
     format('UPDATE numbers SET %s = %s RETURNING %s', name, value, split_part(name, '.', 1)) AS effect;

-- In every kind of statement, and where JSON fills a row with no cast.
SELECT effect, writes(effect, :'long') AS long, writes(effect, :'short') AS short
FROM unnest(ARRAY[
    'UPDATE numbers SET cash = p.x',
    'INSERT INTO numbers (id, cents) VALUES (2, 1), (3, p.x)',
    'INSERT INTO numbers (id, cents) SELECT 2, y FROM (SELECT p.x AS y) AS s',
    'INSERT INTO numbers VALUES (1) ON CONFLICT (id) DO UPDATE SET cents = p.x',
    'MERGE INTO numbers USING (VALUES (p.x)) AS v (y) ON true WHEN MATCHED THEN UPDATE SET cents = y',
    'UPDATE numbers SET cents = 1 WHERE (cents + 1) / 3 > coalesce(double, 0)',
    $$SELECT (jsonb_populate_record(NULL::numbers, jsonb_build_object('cents', p.x))).cents$$,
    $$SELECT cents FROM json_populate_recordset(NULL::numbers, json_build_array(json_build_object('cents', p.x::text)))$$,
    $$SELECT prices FROM jsonb_populate_record(NULL::numbers, jsonb_build_object('prices', ARRAY[p.x]))$$,
    $$SELECT part FROM jsonb_populate_record(NULL::numbers, jsonb_build_object('part', jsonb_build_object('cost', p.x)))$$,
    'SELECT x FROM jsonb_to_record(p) AS v (x numeric(10,2))']) AS effect;
