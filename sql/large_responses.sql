\i test/fixtures/fresh.sql
-- A response's proposals, with their defaults, stay in memory only up to work_mem. The rest wait in a
-- temporary file, which changes no answer.
\pset format unaligned
\pset tuples_only on
SET client_min_messages = warning;

CREATE TABLE boxes (id int PRIMARY KEY, items int NOT NULL DEFAULT 0);
INSERT INTO boxes SELECT generate_series(1, 100);
CREATE FUNCTION in_memory() RETURNS numeric LANGUAGE sql AS 'SELECT sum(total_bytes) FROM pg_backend_memory_contexts';
CREATE TABLE readings (bytes numeric);
SELECT count(gate_define('pack', version, format('{"type": "object", "properties": {
        "note": {"type": "string", "default": "none"},
        "boxes": {"type": "array", "items": {"type": "object", "properties": {
            "id": {"type": "integer"}, "weight": {"type": "number", "default": 1.5}}}},
        "items": {"type": "array", "items": {"type": "object", "properties": {"label": {"default": "%s"}}}}}}',
        repeat('x', 1000))::json, ARRAY[
    gate_each('b', 'p.boxes'), gate_lock('box', 'boxes', 'box.id = b.id', 'true'),
    gate_rule('light', 'business', $$b.weight < 10 AND p.note <> 'wrong' AND box.items < 9999$$, repairable => true),
    gate_rule('plain', 'policy', $$p.note <> 'odd' OR box.items < 0$$),
    gate_effect('UPDATE boxes SET items = items + jsonb_array_length(p.items) WHERE id = box.id
                 RETURNING b.weight, p.note, md5(p.items::text) AS items, md5(gate.given::text) AS given'),
    gate_effect('INSERT INTO readings VALUES (in_memory())')], keep => 'all', state => state))
FROM (VALUES ('1', 'enforce'), ('2', 'observe')) AS v (version, state);

-- A call for each note, on a box of its own, with 200 kB of defaults. "bad" fails the schema.
CREATE FUNCTION response(notes text[]) RETURNS text LANGUAGE sql
RETURN (SELECT format('{"stop_reason": "tool_use", "content": [%s]}', string_agg(format(
            '{"type": "tool_use", "id": "c%s", "name": "pack", "input": {"note": %s, "boxes": [{"id": %1$s, "weight": 2e0}, {"id": %3$s}], "items": [%4$s{}]}}',
            n, CASE note WHEN 'bad' THEN '1' ELSE to_json(note)::text END, n + 50, repeat('{},', 200)), ','))
        FROM unnest(notes) WITH ORDINALITY AS u (note, n));

CREATE TABLE answers (n serial, memory text, title text, receipt gate_receipt);
CREATE PROCEDURE send(title text, notes text[], key text = NULL, task text = NULL, atomic boolean = false, repairs text = NULL)
LANGUAGE sql AS $$
    INSERT INTO answers (memory, title, receipt)
    SELECT memory, title, receipt FROM current_setting('work_mem') AS memory, gate_admit_response(
        '{pack}', 'anthropic', response(notes), '{"actor": "bot"}', key => memory || key, task => memory || task, atomic => send.atomic,
        repair_of => (SELECT array_agg((a.receipt).id) FROM answers a
                      WHERE a.memory = current_setting('work_mem') AND a.title = repairs AND (a.receipt).action = 'reject')) $$;
CREATE PROCEDURE send_all(memory text) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('work_mem', memory, true);
    UPDATE boxes SET items = 0;
    CALL send('mixed', '{a, wrong, bad, odd, b}', key => 'mixed');
    CALL send('replayed', '{a, wrong, bad, odd, b}', key => 'mixed');
    CALL send('repaired', '{a, c, d, odd, b}', key => 'mixed', repairs => 'mixed');
    CALL send('undone', '{a, b, wrong}', key => 'undone', atomic => true);
    CALL send('in a task', '{a, b, wrong}', task => 'task');
    CALL send('in it again', '{a, c, d}', task => 'task');
    CALL send('all held', '{odd, odd}', key => 'held');
    INSERT INTO answers (memory, title, receipt)
    SELECT a.memory, 'approved', approval FROM answers a, gate_approve((a.receipt).id, 'ann') AS approval
    WHERE a.memory = send_all.memory AND a.title = 'all held' ORDER BY a.n;
END $$;
CALL send_all('1GB');
CALL send_all('64kB');

SELECT title, string_agg(concat(coalesce((receipt).code, (receipt).action), CASE WHEN (receipt).replayed THEN '*' END,
                                ' ', pg_column_size((receipt).proposal::text::jsonb) / 1000), ', ' ORDER BY n)
FROM answers WHERE memory = '64kB' GROUP BY title ORDER BY min(n);
SELECT count(DISTINCT whole) FROM (
    SELECT string_agg(concat(to_jsonb(receipt) - '{id, earlier}'::text[], e.raw, e.facts), '' ORDER BY n)
    FROM answers LEFT JOIN gate_evidence e ON e.id = (receipt).id GROUP BY memory) AS each (whole);

-- Fifty calls hold little more than two do, although their proposals come to 10 MB.
SET work_mem = '64kB';
TRUNCATE readings;
CALL send('two', '{a, a}', key => 'two');
SELECT max(bytes) AS two FROM readings \gset
CALL send('fifty', array_fill('a'::text, '{50}'), key => 'fifty');
SELECT count(*), max(bytes) - :two < 3e6 FROM readings;
RESET work_mem;

-- A member that is named as arguments are, but is no call's, has its keys checked like any other.
SELECT extra, coalesce((receipt).code, (receipt).action)
FROM unnest(ARRAY['{"a": [{"b": 1, "c": 2}]}', '{"a": [{"b": 1, "b": 2}]}', '[{"args": {"b": 1, "b": 2}}]']) AS extra,
     gate_admit_response('{pack}', 'anthropic', format('{"input": %s, ', extra) || substr(response('{a}'), 2), key => extra);
