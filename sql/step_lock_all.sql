\i test/fixtures/fresh.sql
\i test/fixtures/trips.sql
-- gate_lock_all: steps run for each row, in the order of the keys; a lock may follow each; a total sums them.
CREATE FUNCTION cancel(min integer = 0, max integer = 2) RETURNS gate_step[] LANGUAGE sql RETURN ARRAY[
    trip(), gate_lock_all('l', 'legs', 'l.trip = t.id', 'true', min => min, max => max),
    gate_lock('f', 'fares', 'f.id = l.fare', 'true'), gate_total('worth', 'f.price'),
    gate_rule('not_flown', 'business', 'NOT l.flown', detail => $$'leg ' || l.n$$),
    gate_rule('small', 'policy', 'worth.value <= coalesce(p.n, 1000)'),
    gate_effect('UPDATE fares SET seats = seats + 1 WHERE id = f.id RETURNING id AS freed'),
    gate_effect('DELETE FROM legs WHERE trip = l.trip AND n = l.n'), gate_effect('SELECT worth.value AS refund')];
SELECT define('cancel', VARIADIC cancel()), define('pair', VARIADIC cancel(2, 2));
SELECT o, t, try(o, json_build_object('id', t)::text) FROM unnest('{cancel,pair}'::text[]) AS o, unnest('{none,one,two,three,bobs}'::text[]) AS t ORDER BY o, t;
SELECT step, relation, access, turn FROM gate_explain('cancel');
BEGIN;
UPDATE legs SET flown = true;
SELECT try('cancel', '{"id": "two"}');
UPDATE legs SET fare = 'A';
SELECT try('cancel', '{"id": "two"}');
ROLLBACK;
BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT try('cancel', '{"id": "two"}'), try('cancel', '{"id": "three"}');
ROLLBACK;
BEGIN ISOLATION LEVEL SERIALIZABLE;
SELECT try('cancel', '{"id": "two"}'), try('cancel', '{"id": "three"}');
ROLLBACK;

-- Close all that match, at most two.  Another owner's rows are not found, and do not count.
SELECT define('close', gate_lock_all('t', 'trips', $$t.id LIKE p.a AND t.status = 'open'$$, 't.who = ctx.actor', min => 1, max => 2,
        rule => 'few', only_if => 'p.a IS NOT NULL', detail => $$'match one or two'$$, repairable => true),
    gate_effect($$UPDATE trips SET status = 'closed' WHERE id = t.id RETURNING id$$));
SELECT p, try('close', p) FROM unnest(ARRAY['{"a": "t%"}', '{"a": "%"}', '{"a": "b%"}', '{"a": "____"}', '{}']) AS p;

-- Within a gate_each and within another gate_lock_all.  Their rows in all are bounded too.
SELECT define('many', gate_each('o', 'p.old'), gate_lock_all('l', 'legs', 'l.trip = o.value', 'true', max => 3),
    gate_rule('not_c', 'business', $$l.fare <> 'C'$$), gate_effect($$SELECT o.value || l.n AS legs$$));
SELECT p, try('many', p) FROM unnest(ARRAY['{"old": ["two", "none", "one"]}', '{"old": ["one", "three"]}', '{"old": ["two", "two"]}']) AS p;
SET gatecheck.max_elements = 3;
SELECT try('many', '{"old": ["two", "three", "one"]}');
RESET gatecheck.max_elements;
SELECT define('deep', gate_lock_all('t', 'trips', 'true', 't.who = ctx.actor', 'share'), gate_lock_all('l', 'legs', 'l.trip = t.id AND l.n > 1', 'true'),
    gate_rule('early', 'business', 'l.n <= p.n'), gate_effect('SELECT t.id || l.n AS legs'));
SELECT try('deep', '{"n": 3}'), try('deep', '{"n": 2}');

-- Two elements cannot both be judged by the same rows, also where there are none to lock.
SELECT define('second leg', gate_each('o', 'p.old'), gate_lock_all('l', 'legs', 'l.trip = o.value', 'true', max => 1),
    gate_effect('INSERT INTO legs VALUES (o.value, 10 + o.index, $$A$$)'));
SELECT try('second leg', '{"old": ["none", "one"]}'), brief(r) FROM gate_admit('second leg', '{"old": ["none", "none", "none"]}') AS r;

-- Facts have an array of rows; a replay counts them again.
SELECT count(*) FROM (VALUES ('pair', '{"id": "one"}'), ('pair', '{"id": "three"}'), ('many', '{"old": ["three", "none", "one"]}')) AS v (o, p), gate_admit(o, p, :'ann');
SELECT raw, facts FROM gate_evidence WHERE operation <> 'second leg' ORDER BY raw;
SELECT define('replayed', VARIADIC cancel());
SELECT count(gate_fixture('replayed', facts, '{"id": "x", "n": 10}', :'ann', facts::jsonb, 'commit')) FROM unnest(ARRAY[
    '{"l": []}', '{"l": [{"flown": false}, {"flown": true}], "f": [{"price": 1}, {"price": 1}]}', '{"l": [{}, {}, {}]}', '{"l": null}', '{}',
    '{"l": [{"flown": false}, {"flown": false}], "f": [{"price": 6}, {"price": 6}]}', '{"l": [{"flown": "perhaps"}]}']) AS facts;
SELECT name, actual FROM gate_replay('replayed') ORDER BY name COLLATE "C";

-- An approval is bound to the rows: with another one, it is held again.
BEGIN;
SELECT id AS held FROM gate_admit('cancel', '{"id": "one", "n": 1}', :'ann', 'held') \gset
SELECT shown FROM gate_holds;
INSERT INTO legs VALUES ('one', 2, 'B');
SELECT id AS held, action FROM gate_approve(:'held', 'rita') \gset
SELECT :'action', shown FROM gate_holds;
SELECT brief(r) FROM gate_approve(:'held', 'rita') AS r;
ROLLBACK;

-- In a task, its rows are the target.  Each call of a response finds the rows that the one before has left.
BEGIN;
SELECT define('mark', gate_lock_all('l', 'legs', 'l.trip = p.id AND l.n <= p.n', 'true'), gate_effect('UPDATE legs SET flown = true WHERE trip = l.trip AND n = l.n RETURNING n'));
SELECT brief(r) FROM unnest(ARRAY['{"id": "three", "n": 2}', '{"id": "three", "n": 2}', '{"id": "three", "n": 3}', '{"id": "one", "n": 3}']) AS p,
    gate_admit('mark', p, :'ann', task => 'ticket') AS r;
SELECT targets FROM gate_history WHERE task = 'ticket' AND action = 'commit' ORDER BY targets::text;
SELECT define('add', trip(), gate_effect('INSERT INTO legs VALUES (t.id, p.n, p.a)'));
SELECT call_id, brief(receipt) FROM gate_admit_response('{add,cancel}', 'anthropic', '{"type": "message", "role": "assistant", "stop_reason": "tool_use", "content": [
    {"type": "tool_use", "id": "1", "name": "add", "input": {"id": "none", "n": 1, "a": "B"}},
    {"type": "tool_use", "id": "2", "name": "cancel", "input": {"id": "none"}},
    {"type": "tool_use", "id": "3", "name": "cancel", "input": {"id": "bobs"}}]}', :'ann', 'response');
ROLLBACK;

-- An observer counts the same rows.
BEGIN;
SELECT FROM gate_define('cancel', '2', trip_schema(), cancel(0, 1), state => 'observe');
SELECT brief(r) FROM gate_admit('cancel', '{"id": "two"}', :'ann') AS r;
SELECT version, action, code FROM gatecheck.receipt WHERE operation = 'cancel' ORDER BY version;
ROLLBACK;

-- Attached rows, with effects and without.  Each row of a statement sees those before it.
BEGIN;
CREATE TABLE cancellations (id text);
SELECT gate_attach('cancellations', 'cancel', context => $$'{"actor": "ann"}'::jsonb$$);
SELECT outcome($$INSERT INTO cancellations VALUES ('two'), ('two')$$), outcome($$INSERT INTO cancellations VALUES ('three')$$);
SELECT id, seats FROM fares ORDER BY id;
SELECT define('room', gate_let('trip', 'p.id'), gate_lock_all('l', 'legs', 'l.trip = trip.value', 'true', max => 2), gate_rule('new', 'business', 'l.fare <> p.a'));
SELECT gate_attach('legs', 'room', proposal => $$jsonb_build_object('id', NEW.trip, 'a', NEW.fare)$$);
SELECT outcome($$INSERT INTO legs VALUES ('none', 1, 'A'), ('none', 2, 'A')$$), outcome($$INSERT INTO legs VALUES ('none', 1, 'A'), ('none', 2, 'B')$$);
ROLLBACK;

-- Mutations: passing over another owner's rows is sound, and taking them is not.
SELECT define(owner, gate_lock_all('t', 'trips', 't.id = p.id', owner), gate_effect('SELECT t.id')),
    (SELECT string_agg(mutation, ' ') FROM gate_mutate(owner, '{"id": "one"}', :'ann') WHERE NOT ok)
FROM unnest(ARRAY['t.who = ctx.actor', 'true']) AS owner;
SELECT count(*) FILTER (WHERE NOT ok) FROM gate_mutate('cancel', '{"id": "two"}', :'ann') WHERE path IS DISTINCT FROM '/n';
SELECT jsonb_path_query_array(gate_release('cancel')::jsonb, '$.locks[*].name');
SELECT substring(gate_export('close') FROM 'gate_lock_all.*?max => 2') IS NOT NULL;

-- What definition refuses.
SELECT define('bad', VARIADIC cancel(min, max)) FROM (VALUES (0, 0), (-1, 2), (3, 2), (0, NULL)) AS v (min, max);
SELECT define('bad', gate_lock_all('l', 'legs', 'true', NULL));
SELECT define('bad', gate_lock_all('l', 'legs', 'true', 'true'), gate_each('o', 'p.old'), gate_rule('r', 'business', 'l.fare = o.value'));

-- A total counts rows as SQL does.  Other aggregates, and count() elsewhere, are refused.
SELECT define('count', trip(), gate_lock_all('l', 'legs', 'l.trip = t.id', 'true'), gate_total('legs', 'count(l.n)'),
    gate_total('on_a', $$COUNT(nullif(l.fare = 'A', false))$$), gate_effect('SELECT legs.value AS legs, on_a.value AS on_a'));
SELECT try('count', '{"id": "three"}'), try('count', '{"id": "none"}');
SELECT define('bad', gate_lock_all('l', 'legs', 'true', 'true'), step)
FROM unnest(ARRAY[gate_total('n', 'count(DISTINCT l.n)'), gate_total('n', 'count(l.n) FILTER (WHERE l.flown)'), gate_rule('r', 'business', 'count(l.n) < 3')]) AS step;

-- Mutations of the rows that an array names, and of a foreign parent that happens to have no rows.
SELECT define('any ' || owner, gate_lock_all('t', 'trips', 't.id = ANY (p.old)', owner), gate_effect('SELECT t.id')),
    (SELECT string_agg(path || ' ' || ok, ', ') FROM gate_mutate('any ' || owner, '{"old": ["one", "two"]}', :'ann') WHERE mutation = 'foreign_row')
FROM unnest(ARRAY['t.who = ctx.actor', 'true']) AS owner;
DELETE FROM legs WHERE trip = 'bobs';
SELECT define('childless', gate_lock('t', 'trips', 't.id = p.id', 'true'), gate_lock_all('l', 'legs', 'l.trip = t.id', 'true'), gate_effect('SELECT l.n'));
SELECT proposal, ok FROM gate_mutate('childless', '{"id": "one"}', :'ann') WHERE mutation = 'foreign_row';
