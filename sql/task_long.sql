-- A connection keeps an outline of a long task. It must answer as if it had read every call again.
\i test/fixtures/fresh.sql
\pset format unaligned
\pset tuples_only on
SET client_min_messages = warning;
CREATE TABLE paid (operation text, id int);
SELECT FROM unnest('{a, b}'::text[]) AS operation, gate_define(operation, '1',
    '{"type": "object", "properties": {"id": {"type": "integer"}, "n": {"type": "integer"}}}',
    ARRAY[gate_target('p.id'), gate_rule('sane', 'business', 'p.n >= 0'), gate_rule('small', 'policy', 'p.n < 9'),
          gate_effect(format('INSERT INTO paid VALUES (%L, p.id) RETURNING id', operation))]);
CREATE FUNCTION send(operation text, first int, last int, n int = 0, context jsonb = '{}') RETURNS text LANGUAGE sql
    RETURN (SELECT string_agg(count || ' ' || verdict, ', ' ORDER BY verdict) FROM (
        SELECT count(*), concat(coalesce(r.code, r.action), CASE WHEN r.replayed THEN ' again' END) AS verdict
        FROM generate_series(first, last) AS i,
             gate_admit(operation, format('{"id": %s, "n": %s}', i, n), context, task => 'long') AS r
        GROUP BY 2) AS counts);

-- A rejection and a hold lie among the commits.
SELECT send('a', 1, 10), send('a', 11, 11, -1), send('a', 12, 12, 9), send('b', 1, 10), send('a', 13, 20);
SELECT send('a', 1, 20), send('b', 1, 3, 1);
SELECT send('a', 1, 10, context => '{"tenant": "other"}'), send('a', 1, 10), send('a', 1, 2);

-- The hold's outcome is seen, and so is its being rolled back.
BEGIN;
SELECT r.action FROM gate_holds AS h, gate_approve(h.id, 'ann') AS r;
SELECT send('a', 12, 12, 9), send('a', 12, 12, 9);
ROLLBACK;
SELECT send('a', 12, 12, 9);

-- So are commits that are rolled back, although others take their places.
BEGIN;
SELECT send('a', 21, 25);
ROLLBACK;
SELECT send('a', 26, 30), send('a', 21, 30);

-- One operation's part of the task goes, and then the whole.
SELECT FROM gate_reset('b');
SELECT send('b', 1, 10), send('a', 1, 10);
SELECT FROM gate_forget(task => 'long');
SELECT replayed, result FROM gate_admit('a', '{"id": 1, "n": 0}', task => 'long');
SELECT FROM gate_reset();
SELECT send('a', 1, 10);

-- A response's first call makes calls of its own in the task, and then fails. Its second call
-- must still see that the switch was last turned off.
SELECT FROM gate_define('turn', '1', '{"type": "object", "properties": {"to": {"type": "string"}}}',
    ARRAY[gate_effect($$INSERT INTO paid VALUES (p.to, 0)$$)], repeatable => true);
CREATE FUNCTION turn(VARIADIC positions text[]) RETURNS bigint LANGUAGE sql
    RETURN (SELECT count(*) FROM unnest(positions) AS p, gate_admit('turn', format('{"to": "%s"}', p), task => 'long'));
SELECT FROM gate_define('meddle', '1', '{"type": "object", "properties": {"n": {"type": "integer"}}}',
    ARRAY[gate_effect($$INSERT INTO paid VALUES ('meddle', 1 / (turn('x', 'y', 'z') - 3))$$)]);
SELECT turn('on', 'off'), send('a', 11, 15);
SELECT (receipt).action, (receipt).code, (receipt).replayed
FROM gate_admit_response('{meddle, turn}', 'anthropic', '{"type": "message", "role": "assistant", "stop_reason": "tool_use",
    "content": [{"type": "tool_use", "id": "1", "name": "meddle", "input": {}},
                {"type": "tool_use", "id": "2", "name": "turn", "input": {"to": "on"}}]}', task => 'long');
SELECT string_agg(operation, ' ') FROM paid WHERE id = 0;
