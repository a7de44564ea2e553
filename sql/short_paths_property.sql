\i test/fixtures/fresh.sql
-- Seeded random tables, contracts and proposals have the same answers and writes on both paths.
\pset format unaligned
\pset tuples_only on
SET client_min_messages = warning;

CREATE SEQUENCE draws;
CREATE FUNCTION pick(n int) RETURNS int LANGUAGE sql
    RETURN ('x' || left(md5('seed 1: ' || nextval('draws')), 7))::bit(28)::int % n;
CREATE FUNCTION one_of(VARIADIC choices text[]) RETURNS text LANGUAGE plpgsql
    AS 'BEGIN RETURN choices[1 + pick(cardinality(choices))]; END';

CREATE TABLE log (n serial, line text);
CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO log (line) VALUES (concat_ws(' ', TG_WHEN, TG_OP, OLD, NEW));
    IF TG_WHEN = 'BEFORE' AND NEW.n = 4 THEN
        NEW.n := 5;
    END IF;
    RETURN CASE WHEN NEW.s IS DISTINCT FROM 'c' THEN coalesce(NEW, OLD) END;
END $$;

CREATE PROCEDURE draw_tables() LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE TABLE t (id int PRIMARY KEY, gone int, k bigint %s, n numeric(4,1) %s, s text %s, g numeric %s)',
                   one_of('', 'UNIQUE', 'UNIQUE', 'UNIQUE DEFERRABLE', 'UNIQUE NULLS NOT DISTINCT'),
                   one_of('', 'NOT NULL', 'CHECK (n < 9)', 'DEFAULT 2'), one_of('', '', $s$DEFAULT 'a'$s$),
                   one_of('', 'GENERATED ALWAYS AS (n * 2) STORED'));
    INSERT INTO t (id, k, n, s) SELECT i, nullif(7 - i, 6), i, chr(97 + i % 2) FROM generate_series(1, 6) AS i;
    ALTER TABLE t DROP gone;
    EXECUTE format('CREATE TABLE child (t int REFERENCES t %s, n numeric)',
                   one_of('', 'ON DELETE CASCADE ON UPDATE CASCADE', 'ON DELETE SET NULL'));
    INSERT INTO child VALUES (1, 1), (1, 2), (2, NULL);
    FOR i IN 1 .. pick(4) LOOP
        EXECUTE one_of('CREATE INDEX ON child (t)', 'CREATE INDEX ON t USING hash (s)', 'CREATE INDEX ON t (n DESC, s)',
                       'CREATE UNIQUE INDEX ON t (s, k) WHERE n > 2', 'CREATE UNIQUE INDEX ON t ((n + id))',
                       'CREATE INDEX ON t USING brin (n)', 'ALTER TABLE t ADD IF NOT EXISTS late int DEFAULT 3',
                       'CREATE OR REPLACE TRIGGER b BEFORE INSERT OR UPDATE OR DELETE ON t FOR EACH ROW EXECUTE FUNCTION note()',
                       'CREATE OR REPLACE TRIGGER a AFTER INSERT OR UPDATE OF n OR DELETE ON t FOR EACH ROW EXECUTE FUNCTION note()');
    END LOOP;
END $$;

CREATE FUNCTION number() RETURNS text LANGUAGE sql
    RETURN one_of('p.a', 'p.b', 'p.b', 'r.id', 'r.k', 'e.value', 'p.a + 1', '6 / p.b', 'coalesce(q.v, 0)::int');
CREATE FUNCTION filter() RETURNS text LANGUAGE sql
    RETURN one_of('id = r.id', 'id = r.id', 'id = ' || number(), 'k = ' || number(), 's = p.s AND k = p.a AND n > 2')
        || one_of('', '', '', ' AND n < 5', ' AND s <> p.s');
CREATE FUNCTION effect(name text) RETURNS gate_step LANGUAGE sql
    RETURN gate_effect(one_of(
        format('INSERT INTO t (id, k, n, s) VALUES (%s + 5, %s + 6, %s, p.s)', number(), number(), one_of('DEFAULT', number())),
        format('INSERT INTO child VALUES (%s, %s)', number(), number()),
        format('UPDATE t SET n = n + %s WHERE %s', number(), filter()),
        format('UPDATE t SET s = p.s, n = %s WHERE %s', one_of('DEFAULT', 'k', number()), filter()),
        format('UPDATE t SET %s = %s + 4 WHERE %s', one_of('id', 'k'), number(), filter()),
        'DELETE FROM t WHERE ' || filter()) || one_of('', ' RETURNING *', ' RETURNING n + 1 AS more'),
        name, may_be_empty => pick(3) > 0, only_if => one_of(NULL, NULL, 'p.a > 2'));

CREATE FUNCTION steps() RETURNS gate_step[] LANGUAGE sql RETURN ARRAY[
    gate_each('e', 'p.list', min => 0), gate_mutex('m', '1'),
    gate_lock('r', 't'::text::regclass, one_of('r.id = p.a', 'r.id = p.a', 'r.k = p.a', 'r.id IN (p.a, p.b + 4)', 'r.n = p.a'),
              owner => one_of('true', 'true', 'r.n / p.b >= 0', 'r.s <= p.s')),
    gate_read('q', one_of('SELECT sum(n) AS v FROM child WHERE t = r.id AND m.value > 0',
                          'SELECT max(n) AS v FROM t WHERE id > r.id', 'SELECT count(*) FILTER (WHERE n > p.b) AS v FROM t WHERE id <= r.id',
                          'SELECT n AS v FROM t WHERE id < r.id ORDER BY id DESC LIMIT 1', 'SELECT n AS v FROM t WHERE id > r.id + 3')),
    gate_label('saw', $$concat_ws('/', r.n, r.g, q.v)$$), effect('x'), effect('y'), effect('z')];

-- The receipts, the triggers' log and the rows afterwards. All of it is then undone.
CREATE FUNCTION attempt(short boolean, proposals text[]) RETURNS text[] LANGUAGE plpgsql AS $$
DECLARE
    lines text[];
BEGIN
    PERFORM set_config('gatecheck.short_paths', short::text, true);
    lines := ARRAY(SELECT concat_ws(' ', action, violations, result, labels) FROM unnest(proposals) AS p, gate_admit('op', p));
    lines := lines || ARRAY(SELECT line FROM log ORDER BY n) || ARRAY(SELECT t::text FROM t ORDER BY 1)
                   || ARRAY(SELECT child::text FROM child ORDER BY 1);
    RAISE SQLSTATE 'UNDO0';
EXCEPTION WHEN SQLSTATE 'UNDO0' THEN
    RETURN lines;
END $$;

CREATE FUNCTION round_of(OUT steps gate_step[], OUT short text[], OUT general text[], OUT short_statements int) LANGUAGE plpgsql AS $$
DECLARE
    proposals text[] := ARRAY(SELECT json_strip_nulls(json_build_object('a', 1 + pick(7), 'b', nullif(pick(6), 5),
                                  's', one_of('a', 'b', 'b', 'c', NULL), 'list', one_of('[]', '[1]', '[2, 3]', '[4, 4]')::json))
                              FROM generate_series(1, 12));
BEGIN
    CALL draw_tables();
    steps := steps();
    PERFORM gate_define('op', '1', '{"type": "object", "properties": {"a": {"type": "integer"}, "b": {"type": "integer"},
        "s": {"type": "string"}, "list": {"type": "array", "items": {"type": "integer"}}}}', steps, require_key => false);
    short := attempt(true, proposals);
    SELECT count(*) INTO short_statements FROM pg_backend_memory_contexts WHERE name = 'ExecutorState' AND ident ~ '\m(t|child)\M';
    general := attempt(false, proposals);
    RAISE SQLSTATE 'UNDO0';
EXCEPTION WHEN SQLSTATE 'UNDO0' THEN
    RETURN;
END $$;

CREATE TABLE rounds AS SELECT (r).* FROM (SELECT round_of() AS r FROM generate_series(1, 100) OFFSET 0) AS s;
SELECT count(*), avg(short_statements) > 2 AS mostly_short FROM rounds;
SELECT steps, short, general FROM rounds WHERE short <> general LIMIT 1;

-- Commits and each kind of failure are common.
SELECT outcome, count(*) > 30
FROM rounds, unnest(short) AS line, substring(line FROM '^commit|effect_failed|not_found|rule_error|^BEFORE|^AFTER') AS outcome
WHERE outcome IS NOT NULL GROUP BY 1 ORDER BY 1;
