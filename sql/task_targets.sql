\i test/fixtures/fresh.sql
\pset format unaligned
\pset tuples_only on
SET client_min_messages = warning;
CREATE TABLE rooms (id int PRIMARY KEY, lit boolean, floor int);
CREATE TABLE floors (id int PRIMARY KEY);
INSERT INTO rooms SELECT n, false, n / 3 FROM generate_series(1, 5) AS n;
INSERT INTO floors VALUES (0), (1);
\set schema '{"type": "object", "properties": {"id": {"type": "integer"}, "ids": {"type": "array", "items": {"type": "integer"}}, "n": {"type": "number"}, "s": {"type": "string"}, "lit": {"type": "boolean"}}}'
\set room 'gate_lock(''r'', ''rooms'', ''r.id = p.id'', ''true'')'
CREATE FUNCTION send(operation text, task text, VARIADIC proposals text[]) RETURNS text LANGUAGE sql
    RETURN (SELECT string_agg(concat(coalesce(r.code, r.action), CASE WHEN r.replayed THEN ' again' END), ', ')
            FROM unnest(proposals) AS proposal, gate_admit(operation, proposal, task => task) AS r);

-- With no update lock there is one target in all. Operations do not share targets.
SELECT FROM gate_define('note', '1', :'schema', ARRAY[gate_lock('r', 'rooms', 'r.id = p.id', 'true', mode => 'share')]);
SELECT FROM gate_define('clean', '1', :'schema', ARRAY[:room, gate_lock('f', 'floors', 'f.id = r.floor + coalesce(p.n, 0)', 'true')]);
SELECT send('note', 't', '{"id": 1}', '{"id": 2}', '{"id": 1}');

-- Only the first update lock counts. Its row shows that a call was done, even if a later lock finds none.
SELECT send('clean', 't', '{"id": 1}', '{"id": 2}', '{"id": 1, "n": 7}', '{"id": 3, "n": 7}', '{"id": 3}');

-- Sets of rows must not overlap.
SELECT FROM gate_define('book', '1', :'schema', ARRAY[gate_each('e', 'p.ids'), gate_lock('r', 'rooms', 'r.id = e.value', 'true')]);
SELECT send('book', 't', '{"ids": [1, 2]}', '{"ids": [2, 1]}', '{"ids": [3, 2]}', '{"ids": [3, 4]}');

-- A lock that does not apply gives way to the next, whose rows are another table's.
SELECT FROM gate_define('paint', '1', :'schema', ARRAY[
    gate_lock('r', 'rooms', 'r.id = p.id', 'true', only_if => $$p.s = 'room'$$),
    gate_lock('f', 'floors', 'f.id = p.id', 'true', only_if => $$p.s = 'floor'$$)]);
SELECT send('paint', 't', '{"s": "room", "id": 1}', '{"s": "floor", "id": 1}', '{"s": "floor", "id": 0}', '{"s": "floor", "id": 1, "n": 2}');

-- gate_target takes the lock's place. Equal values are one target, however they are spelled.
SELECT FROM gate_define('pair', '1', :'schema', ARRAY[:room, gate_target('(r.floor, p.n)')]);
SELECT FROM gate_define('each', '1', :'schema', ARRAY[gate_each('e', 'p.ids'), gate_target('e.value')]);
SELECT FROM gate_define('padded', '1', :'schema', ARRAY[gate_target('p.s::bpchar')]);
SELECT FROM gate_define('read', '1', :'schema', ARRAY[gate_read('q', 'SELECT floor FROM rooms WHERE id = p.id'), gate_target('q.floor')]);
SELECT send('pair', 't', '{"id": 1, "n": 1}', '{"id": 1, "n": 2}', '{"id": 2, "n": 1.00}', '{"id": 3, "n": 1}');
SELECT send('each', 't', '{"ids": [7, 8, 7]}', '{"ids": [9, 8]}', '{"ids": [9]}');
SELECT send('padded', 't', '{"s": "a"}', '{"s": "a  "}', '{"s": "b"}', '{}');
SELECT send('read', 't', '{"id": 1}', '{"id": 2}', '{"id": 3}');
SELECT DISTINCT ON (operation) operation, targets FROM gate_history WHERE action = 'commit' ORDER BY operation, decided_at;
SELECT gate_define('two', '1', :'schema', ARRAY[gate_target('p.id'), gate_target('p.n')]);

-- A target outlives its version: a renamed table or step, a lock put in front, gate_target, or no lock at all.
SELECT FROM gate_define('visit', '1', :'schema', ARRAY[:room]);
SELECT send('visit', 'v', '{"id": 1}');
BEGIN;
ALTER TABLE rooms RENAME TO chambers;
SELECT FROM gate_define('visit', '2', :'schema', ARRAY[gate_lock('c', 'chambers', 'c.id = p.id', 'true')]);
SELECT send('visit', 'v', '{"id": 1}', '{"id": 1, "n": 2}', '{"id": 2}');
ROLLBACK;
BEGIN;
SELECT FROM gate_define('visit', '2', :'schema', ARRAY[gate_lock('f', 'floors', 'f.id = 0', 'true'), :room]);
SELECT send('visit', 'v', '{"id": 1, "n": 2}', '{"id": 2}');
ROLLBACK;
BEGIN;
SELECT FROM gate_define('visit', '2', :'schema', ARRAY[gate_target('p.id')]);
SELECT send('visit', 'v', '{"id": 1.0, "n": 2}', '{"id": 2}');
ROLLBACK;
SELECT FROM gate_define('visit', '2', :'schema');
SELECT send('visit', 'v', '{"id": 1, "n": 2}');

-- A repeatable effect runs again, unless the call equals its target's latest commit.
SELECT FROM gate_define('lamp', '1', :'schema', ARRAY[:room, gate_rule('dim', 'policy', 'p.n IS NULL'),
    gate_effect('UPDATE rooms SET lit = p.lit WHERE id = r.id')], repeatable => true);
SELECT send('lamp', 't', '{"id": 1, "lit": true}', '{"id": 1, "lit": false}', '{"id": 1, "lit": true}', '{"id": 2, "lit": false}', '{"id": 1, "lit": true}');
SELECT lit FROM rooms WHERE id = 1;
SELECT send('lamp', 't', '{"id": 1, "lit": false, "n": 1}', '{"id": 1, "lit": false}');

-- An effect may itself make a call in the task.
SELECT FROM gate_define('visit and note', '1', :'schema', ARRAY[:room,
    gate_effect($$SELECT action FROM gate_admit('read', format('{"id": %s}', p.id), task => 'nested')$$)]);
SELECT r.action, r.result FROM unnest('{1, 2}'::int[]) AS id, gate_admit('visit and note', format('{"id": %s}', id), task => 'nested') AS r;

-- A gate_lock_all that finds no row is about what it searched for. So is the call that left it none.
CREATE TABLE bills (floor int);
UPDATE rooms SET lit = floor = 0;
SELECT FROM gate_define('darken', '1', :'schema', ARRAY[gate_lock_all('r', 'rooms', 'r.floor = p.id AND r.lit', 'true'),
    gate_rule('dim', 'policy', 'p.n IS NULL'),
    gate_effect('UPDATE rooms SET lit = false WHERE id = r.id'), gate_effect('INSERT INTO bills VALUES (p.id)')]);
SELECT send('darken', 'dark', '{"id": 0}', '{"id": 0, "s": "again"}', '{"id": 1}', '{"id": 2}', '{"id": 1, "s": "again"}');
UPDATE rooms SET lit = true WHERE id = 3;
SELECT send('darken', 'dark', '{"id": 1, "s": "a new row"}');
SELECT array_agg(floor ORDER BY floor) FROM bills;

-- A row that joins it holds the proposal again. In a task, where that row may have had its effect, it ends the hold.
UPDATE rooms SET lit = id = 1;
SELECT id AS keyed FROM gate_admit('darken', '{"id": 0, "n": 1}', key => 'dark') \gset
SELECT id AS tasked FROM gate_admit('darken', '{"id": 0, "n": 1}', task => 'darker') \gset
UPDATE rooms SET lit = true;
SELECT r.action, r.code FROM unnest(ARRAY[:'keyed', :'tasked']::uuid[]) AS h, gate_approve(h, 'ann') AS r;

-- An amendment cannot leave its target by leaving the lock out.
SELECT FROM gate_define('charge', '1', :'schema', ARRAY[
    gate_lock('r', 'rooms', 'r.id = p.id', 'true', only_if => 'p.id IS NOT NULL'),
    gate_rule('small', 'policy', 'p.n < 5'), gate_effect('INSERT INTO bills VALUES (p.n)')]);
SELECT send('charge', 'c', '{"n": 1}', '{"id": 1, "n": 9}');
SELECT r.code FROM gate_holds AS h, gate_approve(h.id, 'ann', proposal => '{"n": 2}') AS r WHERE h.task = 'c';

-- Equal values are one target, inside a row value too, and in whatever time zone a version was defined.
SELECT EXISTS (SELECT FROM pg_collation WHERE collname = 'und-x-icu') AS has_icu \gset
\if :has_icu
CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
\endif
CREATE TABLE slots (at timestamptz, size numeric, PRIMARY KEY (at, size));
INSERT INTO slots VALUES ('2030-01-01 10:00Z', 1.0);
CREATE FUNCTION twice(step gate_step, first text, second text) RETURNS text LANGUAGE plpgsql SET timezone = 'UTC' AS $$
DECLARE
    schema json := '{"type": "object", "properties": {"s": {"type": "string"}, "n": {"type": "integer"}}}';
    steps gate_step[] := ARRAY[step, gate_effect('UPDATE slots SET size = 1.00 WHERE size = 1')];
    operation text := md5(step::text);
BEGIN
    PERFORM gate_define(operation, '1', schema, steps);
    first := send(operation, operation, first);
    SET LOCAL timezone = 'Asia/Tokyo';
    PERFORM gate_define(operation, '2', schema, steps);
    RETURN first || ', ' || send(operation, operation, second, '{"s": "b", "n": 2}');
END $$;
SELECT twice(gate_lock('r', 'slots', 'r.size = p.n', 'true'), '{"n": 1}', '{"n": 1, "s": ""}');
SELECT twice(gate_target($$('2030-01-01 10:00Z'::timestamptz, p.n)$$), '{"n": 1}', '{"n": 1, "s": ""}');
SELECT NOT :'has_icu' OR twice(gate_target('(p.s COLLATE loose, p.n)'), '{"s": "a"}', '{"s": "A"}') = 'commit, already_done, commit';
SELECT twice(gate_target($$p.n * CASE p.s WHEN 'h' THEN interval '24 hours' ELSE '1 day' END$$), '{"n": 1}', '{"n": 1, "s": "h"}');

-- A task that is spent does not look at the target, so its reply must not deny an earlier effect.
SET gatecheck.max_task_refusals = 1;
SELECT send('charge', 'spent', '{"id": 1, "n": 1}', '{"id": 9}');
SELECT code, gate_reply(r) ->> 'detail' FROM gate_admit('charge', '{"id": 1, "n": 2}', task => 'spent') AS r;
