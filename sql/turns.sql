\i test/fixtures/fresh.sql
-- What each contract waits for, and the locks that it takes to do so.  test/races overlaps them.
CREATE ROLE regress_author;
GRANT CREATE ON SCHEMA public TO regress_author;
GRANT EXECUTE ON FUNCTION gate_define TO regress_author;
SET ROLE regress_author;
\pset format unaligned

CREATE TABLE orders (id int PRIMARY KEY, customer int, total numeric, note text);
CREATE TABLE refunds (id serial PRIMARY KEY, order_id int, customer int, amount numeric);
CREATE TABLE credits (agent int, amount numeric);
CREATE TABLE log (agent int);
INSERT INTO orders SELECT i, 7, 100 FROM generate_series(1, 3) AS i;

CREATE FUNCTION define(operation text, VARIADIC steps gate_step[]) RETURNS boolean LANGUAGE sql
RETURN gate_define(operation, '1', '{"type": "object", "properties": {"id": {"type": "integer"},
    "amount": {"type": "number"}, "name": {"type": "string"}, "ids": {"type": "array", "items": {"type": "integer"}}}}',
    steps, require_key => false, replace => true) IS NOT NULL;
CREATE FUNCTION turns(operation text) RETURNS SETOF text LANGUAGE sql
BEGIN ATOMIC SELECT concat_ws(' ', step, access, relation, turn) FROM gate_explain(operation); END;

-- The verdict, and the turns that are held afterwards.
CREATE FUNCTION admit(operation text, proposal text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    verdict text := (SELECT concat_ws(' ', action, code) FROM gate_admit(operation, proposal));
BEGIN
    RETURN concat_ws(': ', verdict, (
        SELECT string_agg(concat_ws(' ', n, kind, nullif(classid, 0)::regclass), ', ' ORDER BY classid, kind)
        FROM (SELECT classid, CASE objsubid WHEN 18243 THEN 'value' ELSE 'whole' END AS kind, count(*) AS n
              FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid() GROUP BY 1, 2) AS held));
END $$;

-- Children of a locked row need no further lock, however the key is named.
SELECT define('refund', gate_lock('o', 'orders', 'o.id = p.id', 'true'),
    gate_read('paid', 'SELECT coalesce(sum(amount), 0) AS back FROM refunds WHERE order_id = p.id'),
    gate_rule('within', 'business', 'paid.back + p.amount <= o.total'),
    gate_effect('INSERT INTO refunds (order_id, customer, amount) VALUES (o.id, o.customer, p.amount)'),
    gate_effect($$UPDATE orders SET note = 'refunded' WHERE id = p.id$$));
SELECT step, relation, access, turn, detail FROM gate_explain('refund');
SELECT admit('refund', '{"id": 1, "amount": 10}');

-- Another contract's read by customer makes the refund take a turn on that value.
SELECT define('cap', gate_read('paid', 'SELECT sum(amount) AS back FROM refunds WHERE customer = p.id'),
    gate_effect('INSERT INTO log VALUES (p.id)'));
SELECT step, relation, access, turn, detail FROM gate_explain('refund') WHERE turn = 'value';
SELECT turns('cap');
SELECT admit('refund', '{"id": 1, "amount": 10}');
SELECT gate_drop('cap');
SELECT turns('refund');

-- A budget takes one lock.  A rejection keeps none, and neither does a NULL, which equals nothing.
SELECT define('credit', gate_read('spent', 'SELECT coalesce(sum(amount), 0) AS sum FROM credits WHERE agent = p.id'),
    gate_rule('within', 'business', 'spent.sum + p.amount <= 100'),
    gate_effect('INSERT INTO credits VALUES (p.id, p.amount)'));
SELECT turns('credit');
SELECT admit('credit', '{"id": 1, "amount": 80}');
SELECT admit('credit', '{"id": 1, "amount": 80}');
SELECT admit('credit', '{"amount": 80}');

-- Equalities are followed through joins, views and subqueries, but not past what could hide a row.
CREATE VIEW spending AS SELECT agent, sum(amount) AS total FROM credits GROUP BY agent;
CREATE VIEW largest AS SELECT * FROM credits ORDER BY amount DESC LIMIT 3;
CREATE FUNCTION credits_of(who bigint) RETURNS SETOF credits STABLE LANGUAGE sql AS 'SELECT * FROM credits WHERE agent = who';
CREATE FUNCTION turn_of(query text) RETURNS text LANGUAGE plpgsql SET client_min_messages = warning AS $$
BEGIN
    PERFORM define('look', gate_read('r', query), gate_effect('INSERT INTO log VALUES (1)'));
    RETURN (SELECT string_agg(turn, ' ') FROM gate_explain('look') WHERE relation = 'credits'::regclass);
END $$;
SELECT turn_of('SELECT count(*) FROM ' || source), source FROM unnest(ARRAY[
    'credits WHERE agent = p.amount',
    'credits WHERE agent = ANY (p.ids)',
    'credits WHERE agent IN (1, p.id) AND amount > 0',
    'spending WHERE agent = p.id',
    'credits_of(p.id)',
    'orders JOIN credits ON agent = customer WHERE customer = p.id',
    'orders LEFT JOIN credits ON agent = customer WHERE customer = p.id',
    'orders WHERE customer = p.id AND EXISTS (SELECT FROM credits WHERE agent = customer)',
    'credits LEFT JOIN orders ON agent = p.id',
    'credits FULL JOIN orders ON agent = customer AND agent = p.id',
    'credits WHERE agent = p.id OR amount > 5',
    'credits WHERE agent >= p.id',
    'credits WHERE agent + 1 = p.id',
    'credits WHERE agent IS NOT DISTINCT FROM p.id',
    'spending WHERE total = p.amount',
    'largest WHERE agent = p.id']) AS source;

-- An SQL function in FROM is seen into, so there is nothing to warn of.
CREATE FUNCTION all_credits() RETURNS SETOF credits STABLE LANGUAGE sql AS 'SELECT * FROM credits';
SELECT define('look', gate_read('r', 'SELECT count(*) FROM all_credits() WHERE agent = p.id'), gate_effect('INSERT INTO log VALUES (1)'));
SELECT turns('look');
SELECT gate_drop('look');

-- A table's turn is named when it is defined, with what would narrow it.
SELECT define('pool', gate_read('spent', 'SELECT sum(amount) FROM credits'), gate_effect('INSERT INTO credits VALUES (0, 1)'));
SELECT admit('pool', '{}');
SELECT gate_drop('pool');
SELECT define('note', gate_effect('UPDATE credits SET amount = 0 WHERE amount = p.amount'));
SELECT gate_drop('note');

-- An UPDATE may move a row to any value of a generated column.
CREATE TABLE members (id int, team int GENERATED ALWAYS AS (id / 10) STORED);
SELECT define('headcount', gate_read('r', 'SELECT count(*) FROM members WHERE team = p.id'), gate_effect('INSERT INTO log VALUES (1)'));
SELECT define('move', gate_effect('UPDATE members SET id = p.id WHERE team = 5'));
SELECT turns('headcount');

-- What a function or a trigger does is learnt when it runs.  A trigger's reads do not count.
CREATE TABLE points (agent int, n int);
CREATE TABLE trail (agent int);
CREATE FUNCTION points_of(who bigint) RETURNS bigint STABLE LANGUAGE plpgsql AS $$
DECLARE n bigint; BEGIN EXECUTE 'SELECT count(*) FROM points WHERE agent = $1' INTO n USING who; RETURN n; END $$;
CREATE FUNCTION leave_trail() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN INSERT INTO trail SELECT NEW.agent FROM orders LIMIT 1; RETURN NULL; END $$;
CREATE TRIGGER leave_trail AFTER INSERT ON points FOR EACH ROW EXECUTE FUNCTION leave_trail();
SELECT define('award', gate_read('had', 'SELECT points_of(p.id) AS n'), gate_effect('INSERT INTO points VALUES (p.id, 1)'));
SELECT turns('award');
SELECT admit('award', '{"id": 1}');
SELECT turns('award');

-- Past max_locks_per_transaction values, it is the table's turn.
CREATE TABLE tags (n int);
SELECT define('tag', gate_each('i', 'p.ids'), gate_read('had', 'SELECT count(*) FROM tags WHERE n = i.value'),
    gate_effect('INSERT INTO tags VALUES (i.value)'));
SELECT define('mutexes', gate_each('i', 'p.ids'), gate_mutex('m', 'i.value'));
CREATE FUNCTION ids(n int) RETURNS text RETURN (SELECT json_build_object('ids', json_agg(i)) FROM generate_series(1, n) AS i);
SELECT admit('tag', ids(3));
SELECT admit('tag', ids(1000));
SELECT admit('mutexes', ids(3));
SELECT admit('mutexes', ids(1000));

-- The same holds for a response in which only the last call has too many.
BEGIN;
SELECT count(*) FILTER (WHERE (receipt).action = 'commit') AS commits
FROM gate_admit_response('{mutexes}', 'anthropic', (
    SELECT json_build_object('type', 'message', 'role', 'assistant', 'stop_reason', 'tool_use', 'content', json_agg(json_build_object(
        'type', 'tool_use', 'id', 'call' || n, 'name', 'mutexes', 'input', json_build_object('ids', ARRAY(
            SELECT n * 1000 + i FROM generate_series(1, CASE n WHEN 20 THEN 100 ELSE 50 END) AS i))) ORDER BY n))::text
    FROM generate_series(1, 20) AS n));
SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 18243 AND pid = pg_backend_pid();
ROLLBACK;

-- A response keeps the turn of a call that it rejects, also where a read gave the value.
CREATE TABLE seats (n int);
SELECT define('seat', gate_read('next', 'SELECT p.id::int + 1 AS n'),
    gate_read('taken', 'SELECT count(*) FROM seats WHERE n = next.n'), gate_rule('small', 'business', 'p.id < 5'),
    gate_target('p.id'), gate_effect('INSERT INTO seats VALUES (next.n)'));
BEGIN;
SELECT (receipt).action FROM gate_admit_response('{seat}', 'anthropic', '{"type": "message", "role": "assistant",
    "stop_reason": "tool_use", "content": [{"type": "tool_use", "id": "a", "name": "seat", "input": {"id": 9}},
                                           {"type": "tool_use", "id": "b", "name": "seat", "input": {"id": 1}}]}');
SELECT count(DISTINCT objid) FROM pg_locks WHERE classid = 'seats'::regclass AND objsubid = 18243;
ROLLBACK;

-- A column that a dropped contract read by may since have got a type that cannot be hashed.
CREATE TABLE notes (body text);
SELECT define('find', gate_read('r', 'SELECT count(*) FROM notes WHERE body = p.name'), gate_effect('INSERT INTO log VALUES (1)'));
SELECT gate_drop('find');
ALTER TABLE notes ALTER body TYPE json USING to_json(body);
SELECT define('jot', gate_effect('INSERT INTO notes VALUES (to_json(p.name))'));
SELECT action FROM gate_admit('jot', '{"name": "a"}');

-- A value that cannot be worked out is no verdict before the rule that guards it has spoken.
SELECT define('divide', gate_rule('not_zero', 'semantic', 'p.id <> 0'), gate_effect('INSERT INTO tags VALUES (10 / p.id)'));
SELECT admit('divide', '{"id": 0}');

-- Above READ COMMITTED, an effect's read raises unless it can be checked against the snapshot.
SELECT define('copy', gate_effect('INSERT INTO log SELECT agent FROM credits WHERE agent = p.id'));
SELECT define('clear', gate_effect('DELETE FROM log WHERE agent = p.id', may_be_empty => true));
BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT action FROM gate_admit('clear', '{"id": 1}');
SELECT action FROM gate_admit('copy', '{"id": 1}');
ROLLBACK;

RESET ROLE;
SET client_min_messages = warning;
DROP OWNED BY regress_author CASCADE;
DROP ROLE regress_author;
