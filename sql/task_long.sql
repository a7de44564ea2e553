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

-- Calls that were gone while the outline was made are seen when they come back.
\c
SET client_min_messages = warning;
BEGIN;
SELECT FROM gate_reset('b');
SELECT send('a', 1, 1);
ROLLBACK;
SELECT send('b', 1, 10);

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

-- An atomic response's commits get into the outline, since an effect makes a call of its own. They
-- are then undone, and stored again as rejections under the same ids.
SELECT FROM gate_define('log', '1', '{"type": "object", "properties": {"n": {"type": "integer"}}}', ARRAY[
    gate_effect($$INSERT INTO paid SELECT 'log', count(*) FROM gate_admit('b', '{"id": 1, "n": 0}', task => 'log')$$)]);
SELECT string_agg((receipt).code, ' ')
FROM gate_admit_response('{turn, log, a}', 'anthropic', '{"type": "message", "role": "assistant", "stop_reason": "tool_use",
    "content": [{"type": "tool_use", "id": "1", "name": "turn", "input": {"to": "off"}},
                {"type": "tool_use", "id": "2", "name": "turn", "input": {"to": "on"}},
                {"type": "tool_use", "id": "3", "name": "a", "input": {"id": 16, "n": 0}},
                {"type": "tool_use", "id": "4", "name": "log", "input": {}},
                {"type": "tool_use", "id": "5", "name": "a", "input": {"id": 17, "n": -1}}]}', task => 'long', atomic => true);
SELECT action, replayed FROM gate_admit('turn', '{"to": "on"}', task => 'long');

-- A rejection that was repaired under a version with other targets stays repaired, in a short task
-- as in a long one.
CREATE TABLE shelves (id int PRIMARY KEY);
INSERT INTO shelves VALUES (1);
CREATE FUNCTION define_stock(version text, VARIADIC steps gate_step[]) RETURNS text
    RETURN gate_define('stock', version, '{"type": "object", "properties": {"n": {"type": "integer"}}}',
        gate_lock('s', 'shelves', 's.id = 1', 'true') || steps || gate_effect($$INSERT INTO paid VALUES ('stock', p.n)$$));
CREATE FUNCTION stock(n int, reviewer text = NULL) RETURNS text LANGUAGE sql
    RETURN (SELECT string_agg(coalesce(code, action), ' ') FROM unnest('{short, long}'::text[]) AS task,
            gate_admit('stock', format('{"n": %s}', n), '{"actor": "bot"}', task => task, reviewer => reviewer));
SELECT FROM define_stock('1', gate_rule('sane', 'business', 'p.n > 0'));
SELECT stock(0);
SELECT FROM define_stock('2', gate_target('p.n'));
SELECT stock(5, 'ann'), send('a', 21, 23), stock(6);

-- Several commits made one search. A call that finds nothing more is told of the first of them.
SELECT FROM gate_define('clear', '1', '{"type": "object", "properties": {"n": {"type": "integer"}}}', ARRAY[
    gate_lock_all('s', 'shelves', 's.id > 0', 'true'), gate_effect('DELETE FROM shelves WHERE id = s.id RETURNING id')]);
CREATE FUNCTION clear(n int) RETURNS text LANGUAGE sql
    RETURN (SELECT concat(code, ' ', result, earlier -> 'result') FROM gate_admit('clear', format('{"n": %s}', n), task => 'long'));
SELECT clear(1);
INSERT INTO shelves VALUES (2);
SELECT clear(2), send('a', 24, 26), clear(3);
