\i test/fixtures/fresh.sql
\i test/fixtures/trips.sql
-- An argument at its default is not stored, so it leaves a contract's hash alone.
SELECT jsonb_strip_nulls((s).arguments) FROM (VALUES (trip()), (gate_each('o', 'p.old')), (gate_rule('r', 'business', 'true')), (gate_effect('SELECT'))) AS v (s);

-- beside: a violation points into the array that it is about.
SELECT define('swap', gate_each('o', 'p.old', min => 0, beside => 'p.new'),
    gate_lock('was', 'fares', 'was.id = o.value', 'true', 'share'), gate_lock('now', 'fares', 'now.id = o.beside', 'true', 'share'),
    gate_rule('has_seat', 'business', 'now.seats > 0'), gate_rule('no_dearer', 'business', 'now.price <= was.price'),
    gate_effect($$SELECT o.index || ':' || o.value || o.beside AS pairs$$));
SELECT p, try('swap', p) FROM unnest(ARRAY['{"old": ["A", "B"], "new": ["B", "B"]}', '{}', '{"old": ["A", "B"], "new": ["B"]}',
    '{"old": ["A"]}', '{"old": [], "new": ["A"]}', '{"old": ["A", "Z"], "new": ["Z", "B"]}', '{"old": ["A", "A"], "new": ["B", "C"]}', '{"old": ["B"], "new": ["A"]}']) AS p;
SELECT path, ok FROM gate_mutate('swap', '{"old": ["A", "B"], "new": ["B", "B"]}') WHERE mutation = 'repeated_element';
SELECT FROM gate_define('nested', '1', '{"type": "array", "items": {"type": "object", "properties": {"ids": {"type": "array", "items": {"type": "string"}},
        "more": {"type": "array", "items": {"type": "object", "properties": {"qty": {"type": "integer"}}}}}}}',
    ARRAY[gate_each('g', 'p'), gate_each('i', 'g.ids', beside => 'g.more'), gate_rule('some', 'semantic', 'i.beside.qty > 0')], require_key => false, keep => 'all');
SELECT try('nested', '[{"ids": ["a"], "more": [{"qty": 1}]}, {"ids": ["a", "b"], "more": [{"qty": 1}, {"qty": 0}]}]');
SELECT try('nested', '[{"ids": ["a"], "more": [{"qty": 1}]}, {"ids": ["a"], "more": []}]');
SELECT FROM gate_define('seats', '1', trip_schema(), ARRAY[gate_each('o', 'p.old', beside => 'ctx.seats')],
    context => '{"type": "object", "properties": {"seats": {"type": "array", "items": {"type": "integer"}}}}');
SELECT brief(r) FROM gate_dry_run('seats', '{"old": ["A"]}', '{"seats": [1, 2]}') AS r;
SELECT define('bad', gate_each('o', 'p.old', beside => 'p.a'));
SELECT define('bad', gate_each('o', 'p.old'), gate_rule('r', 'semantic', 'o.beside IS NULL'));

-- max_rows bounds each run of an effect; without it, gatecheck.max_elements does.
SELECT define('fly', trip(), gate_effect('UPDATE trips SET status = $$flown$$ WHERE id = t.id'),
    gate_effect('UPDATE legs SET flown = true WHERE trip = t.id', max_rows => 2));
SELECT brief(r) FROM unnest('{two,three}'::text[]) AS t, gate_admit('fly', json_build_object('id', t)::text, :'ann') AS r;
SELECT id, status, (SELECT count(*) FROM legs WHERE trip = id AND flown) FROM trips WHERE id ~ '^t' ORDER BY id;
CREATE TABLE tags AS SELECT i AS id, 'tag' || i AS tag FROM generate_series(1, 1001) AS i;
SELECT define('purge', gate_effect('DELETE FROM tags WHERE tag LIKE p.a')), define('purge all', gate_effect('DELETE FROM tags WHERE tag LIKE p.a', max_rows => 2000)),
       define('list', gate_effect('SELECT id FROM tags WHERE tag LIKE p.a'));
SELECT try('purge', '{"a": "%"}'), try('purge', '{"a": "tag1_"}'), try('purge all', '{"a": "%"}'), try('list', '{"a": "%"}');
SELECT define('bad', gate_effect('DELETE FROM tags', max_rows => 0));

-- The shape of the result follows from the statement, not from how many rows it met.
CREATE VIEW open_trips AS SELECT * FROM trips WHERE status <> 'closed';
SELECT define('shape', trip(), gate_effect(statement, may_be_empty => true)), statement, try('shape', '{"id": "one"}'), try('shape', '{"id": "none"}')
FROM unnest(ARRAY[
    'UPDATE legs SET flown = true WHERE trip = t.id RETURNING n',
    'UPDATE legs SET flown = true WHERE trip = t.id AND n = 1 RETURNING n',
    'UPDATE legs SET flown = true WHERE trip = t.id AND n IN (1, 2) RETURNING n',
    'UPDATE open_trips SET day = NULL WHERE id = t.id RETURNING who',
    'UPDATE trips SET day = NULL FROM legs WHERE id = t.id AND trip = id RETURNING who',
    'DELETE FROM legs WHERE trip = t.id RETURNING n',
    'INSERT INTO legs VALUES (t.id, 1, $$A$$) ON CONFLICT DO NOTHING RETURNING n',
    'INSERT INTO legs VALUES (t.id, 1, $$A$$), (t.id, 2, $$A$$) ON CONFLICT DO NOTHING RETURNING n',
    'INSERT INTO legs SELECT trip, n + 1, fare FROM legs WHERE trip = t.id RETURNING n',
    'INSERT INTO legs SELECT t.id, coalesce(max(n), 0) + 1, $$A$$ FROM legs WHERE trip = t.id RETURNING n',
    'SELECT count(*) AS n FROM legs WHERE trip = t.id GROUP BY fare',
    'SELECT n FROM legs WHERE trip = t.id ORDER BY n LIMIT 1',
    'SELECT n FROM legs WHERE trip = t.id ORDER BY n FETCH FIRST 1 ROW WITH TIES',
    'SELECT n FROM trips JOIN legs ON trip = id WHERE id = t.id',
    'SELECT n FROM trips LEFT JOIN legs ON trip = id AND n = 1 WHERE id = t.id',
    'SELECT generate_series(1, 1) AS n', 'SELECT n FROM abs(-1) AS n', 'SELECT 1 AS n UNION SELECT 1']) AS statement;
SELECT define('shape', trip(), gate_effect('DELETE FROM legs WHERE trip = t.id RETURNING n', max_rows => 1, only_if => 'p.n IS NULL'),
                               gate_effect('SELECT fare FROM legs WHERE trip = t.id', may_be_empty => true, only_if => 'p.n IS NULL'));
SELECT try('shape', p) FROM unnest(ARRAY['{"id": "one"}', '{"id": "one", "n": 0}', '{"id": "two"}']) AS p;
SELECT define('shape', gate_each('o', 'p.old'), gate_effect('SELECT n FROM legs WHERE trip = o.value ORDER BY n', may_be_empty => true));
SELECT try('shape', '{"old": ["one", "none", "two"]}');

-- A lock's detail is the same for a missing row and a foreign one, and a repairable lock lets the model try again.
SELECT define('find', gate_lock('t', 'trips', 't.id = p.id', 't.who = ctx.actor', detail => $$'you have no trip ' || p.id$$, repairable => true));
SELECT try('find', '{"id": "typo"}'), try('find', '{"id": "bobs"}'), try('find', '{}');
CREATE ROLE regress_agent;
SELECT gate_grant('find', 'regress_agent'), gate_grant('fly', 'regress_agent');
SET ROLE regress_agent;
SELECT operation, gate_reply(r) ->> 'detail', (gate_admit(o, '{"id": "one"}', :'ann', 'k', r.id)).code
FROM unnest('{find,fly}'::text[]) AS o, gate_admit(o, '{"id": "typo"}', :'ann', 'k') AS r;
RESET ROLE;
DROP OWNED BY regress_agent;
DROP ROLE regress_agent;
SELECT define('bad', gate_lock('t', 'trips', 't.id = p.id', 'true', detail => 't.who'));

-- disclose shows a detail, also in a replay, without letting the model repair.
SELECT define('told', trip(), gate_rule('shown', 'business', 'p.n < 5', detail => $$'the trip is ' || t.status$$, disclose => true),
    gate_rule('hidden', 'business', 'p.n < 5', detail => $$'secret'$$), gate_rule('waits', 'policy', 'p.n < 2', detail => $$'two need a look'$$, disclose => true));
SELECT r.replayed, r.retry, gate_reply(r) ->> 'detail', gate_reply(r) -> 'violations', gate_problem(r)::jsonb = gate_reply(r)::jsonb
FROM unnest('{9,9,3}'::text[]) AS n, gate_admit('told', format('{"id": "none", "n": %s}', n), :'ann', n) AS r;
SELECT define('bad', gate_rule('r', 'authorization', 'true', disclose => true));

-- A rule speaks in place of a failed lock whose field it is about.
SELECT define('move', gate_lock('x', 'fares', 'x.id = p.a', 'true'), gate_lock('y', 'fares', 'y.id = p.b', 'true'),
    gate_rule('differ', 'semantic', 'p.a <> p.b', detail => $$'choose another'$$, repairable => true),
    gate_rule('positive', 'semantic', 'p.n > 0'), gate_rule('raises', 'business', '1 / (length(p.b) - 2) <> 9'),
    gate_rule('not_a_hold', 'policy', $$p.b <> 'Z'$$));
SELECT p, try('move', p) FROM unnest(ARRAY['{"a": "A", "b": "A", "n": 1}', '{"a": "A", "b": "Z", "n": 0}', '{"a": "A", "b": "ZZ", "n": 1}', '{"a": "A", "b": "B", "n": 0}']) AS p;
SELECT gate_reply(r) ->> 'detail' FROM gate_admit('move', '{"a": "A", "b": "A"}') AS r;
SELECT string_agg(g ->> 'gate' || ':' || (g ->> 'outcome'), ' ') FROM gate_dry_run('move', '{"a": "A", "b": "A"}'), jsonb_array_elements(trace) AS g;
SELECT define('pairs', gate_each('o', 'p.old'), gate_lock('f', 'fares', 'f.id = p.new ->> o.index', 'true', 'share'),
    gate_rule('pair_up', 'semantic', 'jsonb_array_length(p.old) = jsonb_array_length(p.new)'));
SELECT try('pairs', '{"old": ["x", "y"], "new": ["A"]}'), try('pairs', '{"old": ["x", "y"], "new": ["A", "Z"]}');
-- It may use a row that was found, but not ahead of an authorization gate.
SELECT define('rebook', VARIADIC ARRAY[gate_lock('l', 'legs', 'l.trip = p.id AND l.n = 1', 'true'), gate_lock('x', 'fares', 'x.id = l.fare', 'true'),
        gate_lock('y', 'fares', 'y.id = p.b', 'true'), gate_rule('differ', 'semantic', 'p.b <> l.fare')] || more),
    try('rebook', '{"id": "one", "b": "A"}'), try('rebook', '{"id": "typo", "b": "Z"}')
FROM (VALUES ('{}'), (ARRAY[gate_rule('staff', 'authorization', 'false')])) AS v (more);

-- Nor does a lock's detail tell of a row ahead of that gate.  One that raises leaves the missing row in the facts.
SELECT define('nosy', VARIADIC ARRAY[gate_lock('t', 'trips', 't.id = p.id', 'true'), gate_lock('f', 'fares', 'f.id = p.a', 'true', detail => 't.who')] || more),
    try('nosy', '{"id": "bobs", "a": "Z"}')
FROM (VALUES ('{}'), (ARRAY[gate_rule('mine', 'authorization', 't.who = ctx.actor')])) AS v (more);
SELECT define('raises', gate_lock('f', 'fares', 'f.id = p.a', 'true', detail => '1 / p.n'));
SELECT code FROM gate_admit('raises', '{"a": "Z", "n": 0}');
SELECT facts FROM gate_evidence WHERE operation = 'raises';

-- Of two paired arrays, it is the one that names rows whose elements must not repeat.
SELECT define('notes', gate_each('o', 'p.old', beside => 'p.new'), gate_lock('f', 'fares', 'f.id = o.beside', 'true', 'share'), gate_effect('SELECT o.value, f.id'));
SELECT path, ok FROM gate_mutate('notes', '{"old": ["x", "y"], "new": ["A", "B"]}') WHERE mutation = 'repeated_element';

-- A violation under a gate_lock_all still points into the array that the rule names.
SELECT define('under', gate_each('o', 'p.old', beside => 'p.new'), gate_lock_all('l', 'legs', 'l.trip = o.value', 'true'),
    gate_rule('other_fare', 'business', 'l.fare <> o.beside'), gate_rule('not_c', 'business', $$l.fare <> 'C'$$));
SELECT try('under', '{"old": ["one", "three"], "new": ["A", "Z"]}');

-- A step must not go unchecked because its detail names something that can be empty.
SELECT define('wording', trip(), gate_lock_all('l', 'legs', 'l.trip = t.id', 'true', min => min, only_if => only_if),
    gate_rule('cap', 'business', 'p.n < 5', detail => $$'see leg ' || l.n$$))
FROM (VALUES (0, NULL), (1, 'p.a IS NULL'), (1, NULL)) AS v (min, only_if);
SELECT define('bad', gate_each('o', 'p.old', min => 0), gate_lock('t', 'trips', 't.id = p.id', 't.who = ctx.actor', detail => 'o.value'));

-- Without max_rows, an effect's runs share one limit.  Each may have one row, however many there are.
SELECT define('split', gate_each('o', 'p.old'), gate_effect('DELETE FROM tags WHERE tag LIKE o.value')),
       define('split 2', gate_each('o', 'p.old'), gate_effect('DELETE FROM tags WHERE tag LIKE o.value', max_rows => 900));
SELECT try(o, '{"old": ["tag___", "tag__"]}'), try(o, '{"old": ["tag___", "tag__", "tag_", "tag____"]}') FROM unnest('{split,split 2}'::text[]) AS o;
ALTER TABLE tags ADD PRIMARY KEY (id);
SELECT define('one each', gate_lock_all('t', 'tags', 'true', 'true', max => 2000), gate_effect('DELETE FROM tags WHERE id = t.id'));
SELECT try('one each', '{}');
