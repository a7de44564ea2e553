\i test/fixtures/fresh.sql
\i test/fixtures/trips.sql
-- gate_let: in locks, rules, details, totals and effects, whatever the order in which they are written.
SELECT define('fee', gate_let('due', 'fee.value + f.price'), gate_let('fee', '50 * p.n'), gate_let('code', 'upper(p.a)'),
    gate_lock('f', 'fares', 'f.id = code.value', 'true'),
    gate_rule('cap', 'business', 'due.value <= 200', detail => $$'it costs ' || due.value$$),
    gate_rule('small', 'policy', 'due.value <= 150'),
    gate_effect('UPDATE fares SET seats = seats - 1 WHERE id = f.id RETURNING due.value AS due, seats'));
SELECT try('fee', p) FROM unnest(ARRAY['{"a": "a", "n": 1}', '{"a": "a", "n": 3}', '{"a": "z", "n": 1}']) AS p;
SELECT define('each', gate_each('o', 'p.old'), gate_lock('f', 'fares', 'f.id = o.value', 'true'), gate_let('cost', 'f.price * p.n'),
    gate_total('sum', 'cost.value'), gate_let('taxed', 'sum.value * 1.5'), gate_rule('cheap', 'business', 'cost.value < 250'),
    gate_effect('SELECT cost.value AS costs'), gate_effect('SELECT taxed.value AS taxed'));
SELECT try('each', p) FROM unnest(ARRAY['{"old": ["B", "A"], "n": 2}', '{"old": ["B", "A"], "n": 3}']) AS p;

-- The facts have what it is made from, so a replay computes it again; an approval is bound to those too.
SELECT id AS held FROM gate_admit('fee', '{"a": "a", "n": 2}') \gset
SELECT facts FROM gate_evidence WHERE id = :'held';
SELECT shown FROM gate_holds;
UPDATE fares SET price = 99 WHERE id = 'A';
SELECT brief(r) FROM gate_approve(:'held', 'rita') AS r;
SELECT gate_fixture('fee', 'over the cap', '{"a": "a", "n": 3}', '{}', '{"f": {"price": 100}, "due": {"value": 0}}', 'reject', 'cap');
SELECT outcome($$SELECT gate_define('fee', '2', trip_schema(), ARRAY[gate_let('due', '5 * p.n + f.price'),
    gate_lock('f', 'fares', 'f.id = p.a', 'true'), gate_rule('cap', 'business', 'due.value <= 200')])$$);

-- One that renames a key is that key, and one that renames a field takes a type as the field would.
SELECT define('rename', trip(), gate_let('k', 't.id'), gate_let('day', 'p.a'),
    gate_read('r', 'SELECT count(*) AS n FROM legs WHERE trip = k.value'),
    gate_effect('INSERT INTO legs VALUES (k.value, r.n + 1, $$A$$)'),
    gate_effect('UPDATE trips SET day = day.value WHERE id = k.value RETURNING day'));
SELECT DISTINCT relation, turn FROM gate_explain('rename') WHERE relation = 'legs'::regclass;
SELECT try('rename', p) FROM unnest(ARRAY['{"id": "one", "a": "2030-01-02"}', '{"id": "one", "a": "yesterday"}']) AS p;
SELECT define('cast', gate_let('days', 'p.old::date[]'), gate_effect('SELECT max(d) + 1 AS next FROM unnest(days.value) AS d'));
SELECT try('cast', '{"old": ["2030-01-02"]}');

-- It is no way round the checks on values, and it is evaluated only where it is used.
SELECT define('values', trip(), gate_let('third', 'p.n / 3.0'), gate_let('day', 'trim(p.a)'), gate_let('ratio', '6 / p.n'),
    gate_rule('ratio', 'business', 'ratio.value > 0', only_if => 'p.n <> 0'),
    gate_effect('UPDATE legs SET n = third.value WHERE trip = t.id'), gate_effect('UPDATE trips SET day = day.value::date WHERE id = t.id'));
SELECT try('values', p) FROM unnest(ARRAY['{"id": "one", "n": 0}', '{"id": "one", "n": 4}', '{"id": "one", "n": 3, "a": "today"}']) AS p;

-- What definition refuses.
SELECT define('bad', gate_let('x', 'random()'));
SELECT define('bad', gate_let('x', '(SELECT 1)'));
SELECT define('bad', gate_let('x', 'p.nothing'));
SELECT define('bad', gate_let('x', NULL));
SELECT define('bad', gate_let('x', 'y.value'), gate_let('y', 'x.value + 1'));
SELECT define('bad', gate_let('t', '1'), trip());
SELECT define('bad', gate_let('x', '1'), gate_rule('r', 'business', 'x > 0'));
SELECT define('bad', gate_let('x', '1'), gate_read('r', 'SELECT x.value FROM (SELECT 2 AS value) AS x'));
SELECT define('bad', gate_read('r', 'SELECT min(id) AS id FROM fares'), gate_let('k', 'r.id'), gate_lock('f', 'fares', 'f.id = k.value', 'true'));
SELECT define('bad', VARIADIC gate_let('x0', 'p.n') ||
    ARRAY(SELECT gate_let('x' || i, format('x%s.value + x%1$s.value', i - 1)) FROM generate_series(40, 1, -1) AS i)) ~ 'used more than';

-- A rule points at a field behind a gate_let, unless the gate_let mixes it with row values.
SELECT define('paths', gate_lock('f', 'fares', 'f.id = p.a', 'true'), gate_let('twice', '2 * p.n'), gate_let('due', 'twice.value * f.price'),
    gate_rule('few', 'business', 'twice.value < f.seats', detail => $$'few'$$), gate_rule('covered', 'business', 'due.value < f.seats', detail => $$'covered'$$),
    gate_rule('stated', 'business', 'p.b = due.value::text', detail => $$'stated'$$));
SELECT try('paths', '{"a": "B", "b": "0", "n": 3}');
