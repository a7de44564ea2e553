\i test/fixtures/fresh.sql
\pset format unaligned
\pset tuples_only on

-- Random documents against the server's own jsonb. The generator is written out, because random()
-- gives other numbers in other versions.
CREATE SEQUENCE draws;
CREATE FUNCTION pick(n int) RETURNS int LANGUAGE sql
    RETURN ('x' || left(md5('seed 1: ' || nextval('draws')), 7))::bit(28)::int % n;
CREATE FUNCTION one_of(VARIADIC choices text[]) RETURNS text LANGUAGE plpgsql
    AS 'BEGIN RETURN choices[1 + pick(cardinality(choices))]; END';
CREATE FUNCTION several(most int, VARIADIC choices text[]) RETURNS text LANGUAGE plpgsql
    AS $$BEGIN RETURN (SELECT coalesce(string_agg(one_of(VARIADIC choices), ''), '') FROM generate_series(1, pick(most + 1))); END$$;
CREATE FUNCTION digits() RETURNS text LANGUAGE sql
    RETURN several(one_of('2', '9', '9', '90')::int, '0', '0', '0', '1', '5', '9');
CREATE FUNCTION a_number() RETURNS text LANGUAGE sql
    RETURN one_of('', '-') || one_of('0', '7' || digits()) || one_of('', '.' || digits() || pick(2))
        || one_of('', '', one_of('e', 'E+', 'e-') || pick(one_of('9', '400')::int));
CREATE FUNCTION a_string() RETURNS text LANGUAGE sql
    RETURN '"' || several(5, 'a', 'b', ' ', 'é', '😀', '\"', '\\', '\/', '\n', '\b', '\u0061', '\u20AC', '\ud83d\ude00') || '"';
CREATE FUNCTION a_value(depth int) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    size int := CASE depth WHEN 0 THEN one_of('1', '3', '5', '40')::int ELSE pick(4) END;
BEGIN
    RETURN CASE pick(CASE WHEN depth < 3 THEN 7 ELSE 4 END)
        WHEN 0 THEN one_of('true', 'false', 'null')
        WHEN 1 THEN a_string()
        WHEN 2 THEN a_number()
        WHEN 3 THEN a_number()
        WHEN 4 THEN (SELECT concat('[', string_agg(a_value(depth + 1), ', '), ']') FROM generate_series(1, size))
        ELSE (SELECT concat('{', string_agg(name || ':' || a_value(depth + 1), E',\n' ORDER BY md5(name)), '}')
              FROM (SELECT DISTINCT ON (name::jsonb) name
                    FROM (SELECT a_string() AS name FROM generate_series(1, size)) AS drawn
                    ORDER BY name::jsonb, name) AS names) END;
END $$;

SELECT gate_define('any', '1', '{"type": "object", "properties": {"v": true}}', require_key => false) IS NOT NULL;
CREATE TABLE documents AS SELECT n, '{"v": ' || a_value(0) || '}' AS spelled FROM generate_series(1, 300) AS n;

-- The *= operator compares bytes.
SELECT count(*), count(*) FILTER (WHERE ROW(r.proposal)::record *= ROW(spelled::jsonb)::record) AS same_bytes
FROM documents, gate_dry_run('any', spelled) AS r;

-- With one character dropped or changed, a text parses only if the server takes it, and then means
-- the same. Where the server takes it, it is refused only for what jsonb would lose.
CREATE FUNCTION server_value(spelled text) RETURNS jsonb LANGUAGE plpgsql
    AS 'BEGIN RETURN spelled::jsonb; EXCEPTION WHEN data_exception THEN RETURN NULL; END';
CREATE TABLE damaged AS
SELECT overlay(spelled PLACING one_of('', '', '"', ',', ':', '}', ']', '[', '\', '0', '.', 'e', '-', ' ')
               FROM 1 + pick(length(spelled)) FOR 1) AS spelled
FROM (SELECT spelled FROM documents, generate_series(1, 8) ORDER BY n) AS copies;
SELECT count(*) FILTER (WHERE v IS NULL) > 300, count(*) FILTER (WHERE v IS NOT NULL) > 300,
       count(*) FILTER (WHERE CASE WHEN r.gate = 'parser' THEN v IS NOT NULL AND r.code NOT IN ('duplicate_key', 'number_out_of_range')
                                   ELSE v IS NULL OR r.proposal::text <> v::text END) AS disagreements
FROM damaged, server_value(spelled) AS v, gate_dry_run('any', spelled) AS r;

-- A key replays exactly when the second value equals the first.
CREATE SEQUENCE keys;
CREATE FUNCTION replays(first text, second text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    key text := nextval('keys');
BEGIN
    PERFORM gate_admit('any', first, key => key);
    RETURN (SELECT CASE WHEN replayed THEN true WHEN code = 'key_reused' THEN false END
            FROM gate_admit('any', second, key => key));
END $$;
SELECT count(*) FILTER (WHERE replays(spelled, jsonb_pretty(spelled::jsonb))) FROM documents;
CREATE TABLE spellings AS SELECT '{"v": ' || v || '}' AS spelled FROM unnest(ARRAY[
    '0', '-0', '0.0', '0e5', '20', '20.0', '2e1', '200e-1', '-20', '2', '0.2', '20.000000000000000000001',
    '10000', '1e4', '1e-4', '0.0001', '1e400', '10e399', '9007199254740992', '9007199254740993', '"20"', '"2e1"',
    'null', '"null"', '""', '[]', '[[]]', '{}', '[1,2]', '[2,1]', '[12]', '["a","b"]', '["a\",\"b"]', '"é"', '"\u00e9"',
    '"\\u00e9"', '"e\u0301"', '"😀"', '"\uf600"', '{"a":1,"b":2}', '{"b":2,"a":1}', '{"a":2,"b":1}']) AS v;
SELECT count(*), count(*) FILTER (WHERE replays(a.spelled, b.spelled) = (a.spelled::jsonb = b.spelled::jsonb))
FROM spellings AS a, spellings AS b;

-- Fingerprints are stored, so their spelling must never change.
SELECT action FROM gate_admit('any', '{"v": {"bb": [20.0, -19.99, -0], "c": "é\n\"😀", "é": null}}', key => 'pinned');
SELECT fingerprint = sha256('{}\000J'::bytea || convert_to(
           '{"v":{"c":"\u00e9\u000a\u0022\ud83d\ude00","bb":[2e1,-1999e-2,0],"\u00e9":null}}', 'UTF8'))
FROM gatecheck.receipt WHERE key = 'pinned';
