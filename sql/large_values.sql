\i test/fixtures/fresh.sql
-- Values that are stored out of line, in rows that many elements cite.
\pset format unaligned
\pset tuples_only on

CREATE TABLE source (id int PRIMARY KEY, body text);
ALTER TABLE source ALTER body SET STORAGE EXTERNAL;
INSERT INTO source VALUES (1, repeat('a', 9000)), (2, repeat('b', 9000));
SELECT FROM gate_define('cite', '1', '{"type": "array", "items": {"type": "object", "properties": {
        "id": {"type": "integer"}, "quote": {"type": "string"}}}}', ARRAY[
    gate_each('claim', 'p'), gate_lock('s', 'source', 's.id = claim.id', 'true', mode => 'share'),
    gate_rule('quoted', 'evidence', 'strpos(s.body, claim.quote) > 0'),
    gate_rule('short', 'policy', 'length(s.body) < 100')]);

-- Each element sees its own row's value.
SELECT action, violations -> 0 ->> 'path'
FROM gate_dry_run('cite', '[{"id": 1, "quote": "a"}, {"id": 2, "quote": "b"}, {"id": 1, "quote": "aa"}, {"id": 2, "quote": "a"}]');

-- An approval covers the value that the reviewer could see, to its last byte.
SELECT id AS first FROM gate_admit('cite', '[{"id": 1, "quote": "a"}]', '{"actor": "bot"}', 'k') \gset
UPDATE source SET body = overlay(body PLACING 'z' FROM 9000) WHERE id = 1;
SELECT id AS second, action FROM gate_approve(:'first', 'ann') \gset
\echo :action
UPDATE source SET body = body || '' WHERE id = 1;
SELECT action FROM gate_approve(:'second', 'ann');

-- Elements share a value that a read gives to each of them. Values that differ have a limit.
CREATE FUNCTION held() RETURNS numeric LANGUAGE sql AS 'SELECT sum(total_bytes) FROM pg_backend_memory_contexts';
SELECT count(gate_define(name, '1', '{"type": "object", "properties": {"note": {"type": "string"},
        "lines": {"type": "array", "items": {"type": "integer"}}}}', ARRAY[
    gate_each('line', 'p.lines'), gate_read('r', read), gate_rule('long', 'business', 'octet_length(r.note) >= 500000'),
    gate_effect('SELECT held() < 30e6 AS small')], require_key => false))
FROM (VALUES ('same', 'SELECT upper(p.note) AS note WHERE line > 0'), ('differs', 'SELECT p.note || line AS note')) v (name, read);
SELECT name, action, result, violations -> 0 ->> 'detail' FROM unnest('{same, differs}'::text[]) name,
    gate_admit(name, json_build_object('note', repeat('x', 500000), 'lines', ARRAY(SELECT generate_series(1, 100)))::text);
