\i test/fixtures/fresh.sql
\pset format unaligned
\pset tuples_only on

-- yes, no, too costly, or why the pattern is refused.
CREATE FUNCTION outcome(pattern text, subject text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    detail text;
BEGIN
    RETURN CASE WHEN gate_matches(jsonb_build_object('pattern', pattern), to_jsonb(subject)) THEN 'yes' ELSE 'no' END;
EXCEPTION WHEN program_limit_exceeded THEN
    RETURN 'too costly';
WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
    RETURN SQLSTATE || ' ' || detail;
END $$;

-- Each pattern, with a text that it matches and one that it does not.
CREATE TABLE cases (pattern text, yes text, no text);
INSERT INTO cases VALUES
    ('b', 'abc', 'ac'), ('^a$', 'a', E'a\n'), ('^b', 'b', E'a\nb'), ('^.$', '😀', E'\r'), ('^.$', E'\u0085', E'\u2028'),
    ('^\d$', '7', '٧'), ('^\D$', '٧', '7'), ('^\w$', '_', 'é'), ('^[\W]$', 'é', 'a'), ('^[^\W\d]$', 'a', 'é'),
    ('^\s+$', E'\u00A0\uFEFF\u2003\u000B', E'\u0085'), ('^[\S]$', E'\u200B', E'\u3000'), ('^[^\S\n]$', ' ', E'\n'),
    ('a\b', 'aé', 'ab'), ('a\B', 'ab', 'a-'), ('^[\b]$', E'\b', 'b'), ('^\v\f\t\cJ\x41$', E'\u000B\f\t\nA', E'\n\f\t\nA'),
    ('^\u00e9\u{1F600}\ud83d\ude00$', 'é😀😀', 'é😀'), ('^[\ud83d\ude00-\ud83d\ude4f]{2}$', '😀🙏', '😀a'),
    ('^[^\ud800-\udfff\0]$', 'a', 'ab'), ('^[^]$', E'\n', ''), ('a[]|b', 'b', 'a]'), ('^[[:alpha:]]$', 'a]', 'b'),
    ('^\p{Letter}\p{Lu}\p{gc=Nd}$', 'éÉ٧', 'éé7'), ('^\P{L}$', '1', 'é'), ('^[^\p{L}\d]$', '-', '1'),
    ('^\p{Script=Greek}\p{scx=Hira}$', 'αー', 'aー'), ('^\p{ASCII}\p{Assigned}\p{Any}$', 'aéé', 'ééé'),
    ('^\p{Extended_Pictographic}$', '😀', '1'), ('^(a|b)\1$', 'bb', 'ab'), ('^(?<q>[''"]).*\k<q>$', '"a"', '"a'''),
    ('^(?:(a)|b)\1c$', 'bc', 'ac'), ('^\1(a)$', 'a', 'aa'), ('(?<!a)b(?=c)(?!cd)', 'bc', 'abc'), ('(?<=ab|c)d', 'cd', 'bd'),
    ('^a{2,3}?$', 'aaa', 'aaaa'), ('^(?:ab){2,}$', 'abab', 'ab'), ('^(?i:a)b$', 'Ab', 'AB'), ('^(?s:.)$', E'\n', ''),
    ('(?m:^b$)', E'a\rb\nc', 'ab'), ('.*b', E'a\nb', 'a'), ('^a #b$', 'a #b', 'a'),
    -- What JavaScript takes without the "u" flag, where it can mean only one thing.
    ('^\-\_\@\ $', '-_@ ', '-'), ('^[\w-.]+$', 'a-.', ','), ('^a{,2}}]$', 'a{,2}}]', 'a'), ('^[+-]$', '-', ',');
SELECT count(*), array_agg(pattern) FILTER (WHERE outcome(pattern, yes) <> 'yes' OR outcome(pattern, no) <> 'no') AS wrong
FROM cases;

-- A long text is matched by the metered form of a pattern, which must mean the same.
SELECT count(*), array_agg(pattern) FILTER (WHERE outcome(long, pad || yes) <> 'yes' OR outcome(long, pad || no) <> 'no') AS wrong
FROM cases, repeat('~', 300) AS pad, concat('^~{300}(?:', substr(pattern, 2), ')') AS long
WHERE pattern LIKE '^%';

-- Other dialects' syntax is refused, never read as something else.
SELECT pattern, outcome(pattern, '') FROM unnest(ARRAY[
    '\Aa\Z', '\h', '(?i)a', '(?P<n>a)', '(?>a)', '(*UTF)a', 'a++', 'a{2}{3}', '^*', '(?=a)+', 'a{3,2}', '[b-a]', '[a', '(a', 'a)', 'a\',
    '\2(a)', '\k<n>', '(?<n>a)(?<n>b)', '\01', '\xg0', '\u{110000}', '\pL', '\p{Greek}', '\p{lu}', '\p{Nothing}']) AS pattern;
SELECT outcome(repeat('(', 300) || repeat(')', 300), '') LIKE '%nest too deeply%',
       outcome('a{70000}', '') LIKE '%PCRE2 cannot run it%';

-- Linear patterns pass on a megabyte.
SELECT pattern, outcome(pattern, repeat(piece, 1000000 / octet_length(piece))) FROM (VALUES
    ('^[a-z]+$', 'a'), ('^\p{L}*$', 'é'), ('^(?:a|b)*$', 'ab'), ('^(?:[A-Za-z0-9+/]{4})*$', 'abcd'),
    ('^(?!.*secret).*$', 'a'), ('\w+@[ab]', 'some words @ '), ('.*z$', 'za')) AS v (pattern, piece);

-- Exponential and quadratic ones end without a verdict.
SELECT pattern, outcome(pattern, repeat('a', size) || '!') FROM (VALUES
    ('^(a+)+$', 50), ('^(a|a)*$', 50), ('^(a+)+$', 1000000), ('[a-z]+[0-9]', 1000000), ('a*a*a*a*a*[bc]', 200),
    ('^(?:(?=.*!).)*$', 1000000), ('^(.*)\1[bc]', 1000000), ('a{60000}[bc]', 1000000)) AS v (pattern, size);

-- For a proposal that is a rejection, also where a mismatch would have let it pass.
SELECT gate_define('note', '1', '{"type": "object", "properties": {"text": {"type": "string", "not": {"pattern": "^(a+)+$"}}}}') IS NOT NULL;
SELECT action, gate FROM unnest('{5, 50}'::int[]) AS n, gate_dry_run('note', format('{"text": "%s!"}', repeat('a', n)));
-- Many matches that each stay within the limit count towards the schema's.
SELECT gate_define('notes', '1', '{"type": "array", "items": {"type": "string", "not": {"pattern": "^(a+)+$"}}}') IS NOT NULL;
SELECT action, gate FROM unnest('{2, 2000}'::int[]) AS n, gate_dry_run('notes', to_json(array_fill(repeat('a', 17) || '!', ARRAY[n]))::text);
SET gatecheck.max_pattern_work = 10;
SELECT action, gate FROM gate_dry_run('note', '{"text": "aaaaaaaa!"}');

-- With the limit out of the way, a match can be cancelled.
SET gatecheck.max_pattern_work = 2147483647;
SET statement_timeout = '100ms';
SELECT gate_matches('{"pattern": "^(a+)+$"}', to_jsonb(repeat('a', 1000000) || '!'));
RESET ALL;
