\i test/fixtures/fresh.sql
-- A statement whose values lead to one partition has a plan for that partition, and does just what
-- it would through the partitioned table.
\pset tuples_only on
\pset format unaligned
\set VERBOSITY terse
SET client_min_messages = warning;

-- Two levels and a default. The parent has a dropped column, and one partition has another order.
CREATE TABLE stock (junk int, region text, id int, units int CHECK (units >= 0), PRIMARY KEY (region, id))
    PARTITION BY LIST (region);
ALTER TABLE stock DROP junk;
CREATE TABLE stock_eu PARTITION OF stock FOR VALUES IN ('eu') PARTITION BY HASH (id);
DO $$
BEGIN
    FOR i IN 0 .. 19 LOOP
        EXECUTE format('CREATE TABLE stock_eu_%1$s PARTITION OF stock_eu FOR VALUES WITH (MODULUS 20, REMAINDER %1$s)', i);
    END LOOP;
END $$;
CREATE TABLE stock_us (units int CONSTRAINT stock_units_check CHECK (units >= 0), id int NOT NULL, region text NOT NULL);
ALTER TABLE stock ATTACH PARTITION stock_us FOR VALUES IN ('us');
CREATE TABLE stock_rest PARTITION OF stock DEFAULT;
INSERT INTO stock SELECT region, id, 100 FROM unnest('{eu, us, jp}'::text[]) region, generate_series(1, 200) id;
CREATE TABLE moves (id int GENERATED ALWAYS AS IDENTITY, region text, units int) PARTITION BY RANGE (units);
CREATE TABLE moves_small PARTITION OF moves FOR VALUES FROM (1) TO (10);
CREATE TABLE moves_large (units int, region text, id int NOT NULL);
ALTER TABLE moves ATTACH PARTITION moves_large FOR VALUES FROM (10) TO (50);

-- The owner has privileges on the parents alone.
CREATE ROLE regress_routed;
GRANT SELECT, INSERT, UPDATE, DELETE ON stock, moves TO regress_routed;
GRANT EXECUTE ON FUNCTION gate_define TO regress_routed;
CREATE FUNCTION define(operation text, VARIADIC steps gate_step[]) RETURNS void LANGUAGE sql AS $$
    SELECT gate_define(operation, '1', '{"type": "object", "properties": {"region": {"type": "string"},
        "id": {"type": "integer"}, "units": {"type": "integer"}}}', steps, require_key => false);
$$;
CREATE FUNCTION send(operation text, region text, id int, units int = 1) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    RETURN (SELECT concat_ws(' ', action, code, result) FROM gate_admit(operation,
        json_build_object('region', region, 'id', id, 'units', units)::text));
EXCEPTION WHEN OTHERS THEN
    RETURN SQLSTATE;
END $$;
CREATE VIEW plans AS SELECT count(*) FROM pg_backend_memory_contexts WHERE name = 'gatecheck plan';
SET ROLE regress_routed;
SELECT define('take', gate_lock('s', 'stock', 's.region = p.region AND s.id = p.id', owner => 'true'),
    gate_effect('INSERT INTO moves (region, units) VALUES (s.region, p.units)'),
    gate_effect('UPDATE stock SET units = units - p.units WHERE region = s.region AND id = s.id
                 RETURNING tableoid::regclass::text AS place, stock::text AS whole'));
SELECT define('drop', gate_effect('DELETE FROM stock WHERE region = p.region AND id = p.id RETURNING units'));
RESET ROLE;
SELECT send('take', region, 1, units) FROM unnest('{eu, us, jp}'::text[]) region, unnest('{1, 20}'::int[]) units
ORDER BY region, units;
SELECT tableoid::regclass, * FROM moves ORDER BY units, region;

-- Each of the three statements has one plan for each partition, whatever the values.
TABLE plans;
SELECT DISTINCT left(send('take', 'us', id, 2), 6) FROM generate_series(2, 50) id;
TABLE plans;

-- Values that lead nowhere, and a constraint of the partition's.
SELECT send('take', NULL, 1), send('take', 'eu', 999), send('take', 'eu', 2, 50), send('take', 'eu', 2, 0);
SELECT send('take', 'us', 60, 49), send('take', 'us', 60, 49), send('take', 'us', 60, 49), send('take', 'us', 60, 2);

-- The parent's privileges count, and the partition's rules and policies do not.
BEGIN;
REVOKE INSERT ON moves FROM regress_routed;
GRANT ALL ON moves_small TO regress_routed;
SELECT send('take', 'us', 61);
ROLLBACK;
BEGIN;
REVOKE DELETE ON stock FROM regress_routed;
GRANT ALL ON stock_us TO regress_routed;
SELECT send('drop', 'us', 199);
ROLLBACK;
SELECT send('drop', 'us', 199), send('drop', 'us', 199);
CREATE RULE never AS ON UPDATE TO stock_us DO INSTEAD NOTHING;
ALTER TABLE stock_us ENABLE ROW LEVEL SECURITY;
SELECT send('take', 'us', 61);

-- Once the owner may not read a table, its operators are not shown a partition's statistics.
BEGIN;
CREATE FUNCTION shown(text, text) RETURNS bool LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF current_setting('regress.tell', true) = 'on' THEN
        RAISE WARNING 'shown %', $1;
    END IF;
    RETURN true;
END $$;
CREATE OPERATOR === (FUNCTION = shown, LEFTARG = text, RIGHTARG = text, RESTRICT = eqsel);
ANALYZE stock_us;
SET ROLE regress_routed;
SELECT define('peek', gate_effect($$SELECT count(*) FROM stock WHERE region = p.region AND region === ''$$));
RESET ROLE;
REVOKE SELECT ON stock FROM regress_routed;
SET regress.tell = on;
SELECT send('peek', 'us', 1);
SELECT problem FROM gate_check() WHERE operation = 'peek';
ROLLBACK;

-- A new plan holds the locks that a kept one would: on a view, and on a table that a key refers to.
CREATE VIEW factors AS SELECT 2 AS factor;
CREATE TABLE regions (name text PRIMARY KEY);
INSERT INTO regions VALUES ('eu'), ('us');
CREATE TABLE counted (region text REFERENCES regions, units int) PARTITION BY LIST (region);
CREATE TABLE counted_eu PARTITION OF counted FOR VALUES IN ('eu');
CREATE TABLE counted_us PARTITION OF counted FOR VALUES IN ('us');
SELECT define('tally', gate_read('s', 'SELECT units * factor AS units FROM stock, factors WHERE region = p.region AND id = p.id'),
    gate_effect('INSERT INTO counted VALUES (p.region, s.units)'));
SELECT send('tally', 'eu', 1);
BEGIN;
SELECT send('tally', 'us', 1);
SELECT relation::regclass, max(mode) FROM pg_locks
WHERE pid = pg_backend_pid() AND relation IN ('factors'::regclass, 'regions'::regclass) GROUP BY 1 ORDER BY 2;
COMMIT;
SELECT gate_drop('tally');

-- A new partition takes rows over from the default, and a detached one takes them away.
SELECT send('take', 'jp', 2);
CREATE TABLE stock_jp (LIKE stock INCLUDING ALL);
WITH moved AS (DELETE FROM stock_rest RETURNING *) INSERT INTO stock_jp TABLE moved;
ALTER TABLE stock ATTACH PARTITION stock_jp FOR VALUES IN ('jp');
SELECT send('take', 'jp', 2);
SELECT tableoid::regclass AS place, send('take', 'eu', 3) FROM stock WHERE (region, id) = ('eu', 3) \gset
ALTER TABLE stock_eu DETACH PARTITION :place;
SELECT :'send', send('take', 'eu', 3);

-- A kept plan notices a new index, constraint or trigger on its partition.
CREATE UNIQUE INDEX ON stock_jp (units) WHERE units = 90;
SELECT send('take', 'jp', 3, 10), send('take', 'jp', 4, 10);
ALTER TABLE stock_jp ADD CHECK (units > 60);
SELECT send('take', 'jp', 4, 45);
CREATE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE WARNING '% % on %', TG_LEVEL, TG_OP, TG_TABLE_NAME;
    RETURN NULL;
END $$;
CREATE TRIGGER each_row AFTER UPDATE OF units ON stock_us FOR EACH ROW EXECUTE FUNCTION tell();
SELECT send('take', 'us', 62);

-- A trigger is trusted by the owner of the table that the effect names, whoever owns the partition.
BEGIN;
CREATE ROLE regress_routed_steward;
ALTER TABLE stock OWNER TO regress_routed_steward;
ALTER FUNCTION tell OWNER TO regress_routed_steward;
SELECT send('take', 'us', 63);
ALTER TABLE stock OWNER TO CURRENT_USER;
ALTER TABLE stock_us OWNER TO regress_routed_steward;
SELECT send('take', 'us', 63);
ROLLBACK;

-- A statement trigger fires for the table that the effect names, and for no other.
CREATE TRIGGER once AFTER UPDATE ON stock_jp EXECUTE FUNCTION tell();
SELECT send('take', 'jp', 5);
CREATE TRIGGER once AFTER INSERT ON moves EXECUTE FUNCTION tell();
SELECT send('take', 'jp', 5);
DROP TRIGGER once ON moves;

-- A row still moves, whether the effect changes a key of either level or a trigger does.
SELECT define('export', gate_effect($$UPDATE stock SET region = 'cn' WHERE region = p.region AND id = p.id
                                      RETURNING tableoid::regclass::text AS place$$));
SELECT define('renumber', gate_effect($$UPDATE stock SET id = p.units WHERE region = p.region AND id = p.id
                                        RETURNING tableoid::regclass::text AS place$$));
SELECT send('export', 'jp', 6), send('renumber', 'eu', 1, 1001);
CREATE FUNCTION emigrate() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.region := 'cn'; RETURN NEW; END $$;
CREATE TRIGGER emigrate BEFORE UPDATE ON stock_jp FOR EACH ROW EXECUTE FUNCTION emigrate();
SELECT send('take', 'jp', 7);

-- Only conditions that every row must meet lead to a partition.
CREATE FUNCTION counts(source text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    PERFORM define('count', gate_effect('SELECT count(*) AS n FROM ' || source));
    source := send('count', 'us', 70);
    PERFORM gate_drop('count');
    RETURN source;
END $$;
SELECT counts($$stock WHERE (region = p.region OR region = 'jp') AND id = p.id$$),
       counts($$stock WHERE region IN (p.region, 'jp') AND id = p.id$$),
       counts($$stock WHERE region <> ALL (ARRAY[p.region, 'eu']) AND id = p.id$$);
SELECT counts($$stock a LEFT JOIN moves m ON a.region = p.region AND m.units = 49 WHERE a.id = p.id$$),
       counts($$stock a JOIN stock b USING (id) WHERE a.region = p.region AND b.region = 'jp' AND id = p.id$$),
       counts($$stock a WHERE region = p.region AND EXISTS (SELECT FROM stock WHERE region = 'cn' AND id = a.id)$$),
       counts($$stock a WHERE region = p.region AND EXISTS (SELECT FROM stock WHERE a.region = 'us' AND id > 1000)$$);

-- An effect that names a partition keeps to its bounds.
SELECT define('put', gate_effect('INSERT INTO moves_small OVERRIDING SYSTEM VALUE VALUES (0, p.region, p.units)'));
SELECT define('shift', gate_effect('UPDATE stock_rest SET region = p.region WHERE region = ''cn'' AND id = p.id'));
SELECT send('put', 'eu', 0, 9), send('put', 'eu', 0, 10), send('shift', 'kr', 6), send('shift', 'eu', 7);

-- A default partition that has partitions of its own takes over the values of one that is dropped.
CREATE TABLE bins (region text, id int, units int, PRIMARY KEY (region, id)) PARTITION BY LIST (region);
CREATE TABLE bins_eu PARTITION OF bins FOR VALUES IN ('eu');
CREATE TABLE bins_rest PARTITION OF bins DEFAULT PARTITION BY RANGE (id);
CREATE TABLE bins_rest_low PARTITION OF bins_rest FOR VALUES FROM (0) TO (100);
SELECT define('fill', gate_effect('INSERT INTO bins VALUES (p.region, p.id, 0)'),
    gate_effect('UPDATE bins SET units = p.units WHERE region = p.region AND id = p.id'));
SELECT send('fill', 'jp', 1);
DROP TABLE bins_eu;
SELECT send('fill', 'eu', 1);

-- A read finds such a row too, if the caller has the planner look at a partition's bounds.
CREATE TABLE bins_us PARTITION OF bins FOR VALUES IN ('us');
CREATE TABLE bins_cn PARTITION OF bins FOR VALUES IN ('cn');
CREATE TABLE bins_rest_high PARTITION OF bins_rest FOR VALUES FROM (100) TO (200);
INSERT INTO bins_rest_high VALUES ('jp', 100, 0);
DROP TABLE bins_us;
INSERT INTO bins VALUES ('us', 100, 0);
SET constraint_exclusion = on;
SELECT define('seek', gate_effect($$SELECT count(*) FROM bins WHERE region = 'us' AND id = p.id$$));
SELECT send('seek', 'us', 100);
RESET constraint_exclusion;

-- A function that gives an INSERT its key is called once, whatever it is declared to be.
CREATE SEQUENCE sizes;
CREATE FUNCTION next_size() RETURNS int LANGUAGE plpgsql STABLE AS $$ BEGIN RETURN nextval('sizes') * 7; END $$;
SELECT define('grow', gate_effect('INSERT INTO moves (units) VALUES (next_size()) RETURNING units'));
SELECT send('grow', 'eu', 0) FROM generate_series(1, 3);

-- Each subquery of an INSERT keeps its own partition, though the row's has another order of columns.
CREATE TABLE pairs (id int, a bigint, b bigint) PARTITION BY LIST (id);
CREATE TABLE pairs_one (b bigint, a bigint, id int);
ALTER TABLE pairs ATTACH PARTITION pairs_one FOR VALUES IN (1);
SELECT define('pair', gate_effect($$INSERT INTO pairs VALUES (p.id,
    (SELECT min(id) FROM stock WHERE region = p.region), (SELECT max(id) FROM stock WHERE region = 'jp')) RETURNING a, b$$));
SELECT send('pair', 'us', 1);

-- Its values are computed in the order of the named table's columns.
SELECT define('draw', gate_effect($$INSERT INTO pairs VALUES (p.id, nextval('sizes'), currval('sizes')) RETURNING a, b$$));
SELECT send('draw', 'us', 1);

-- An effect truncates the partition in which the row was found.
CREATE FUNCTION empty(place regclass) RETURNS void LANGUAGE plpgsql AS $$ BEGIN EXECUTE 'TRUNCATE ' || place; END $$;
SELECT define('empty', gate_lock('s', 'stock', 's.region = p.region AND s.id = p.id', owner => 'true'),
    gate_effect($$SELECT empty('stock_rest')$$),
    gate_effect('UPDATE stock SET units = 0 WHERE region = s.region AND id = s.id', may_be_empty => true));
SELECT send('empty', 'kr', 6);

-- From 18 on, a partition may have its own expression for a virtual column. The parent's counts.
DO $$
BEGIN
    IF current_setting('server_version_num')::int >= 180000 THEN
        EXECUTE 'CREATE TABLE crates (id int, units int GENERATED ALWAYS AS (id * 2)) PARTITION BY LIST (id);
                 CREATE TABLE crates_one PARTITION OF crates (units GENERATED ALWAYS AS (id * 3)) FOR VALUES IN (1);
                 INSERT INTO crates VALUES (1)';
        PERFORM define('weigh', gate_effect('SELECT units FROM crates WHERE id = p.id'));
        ASSERT send('weigh', 'eu', 1) = 'commit {"units": [2]}', send('weigh', 'eu', 1);
    END IF;
END $$;

-- Keys of several types, alone and in pairs: each of 20 rows goes where the server would put it.
\connect
SET client_min_messages = warning;
CREATE DOMAIN code AS text CHECK (VALUE <> '');
CREATE TYPE digit AS ENUM ('0', '1', '2', '3', '4', '5', '6', '7', '8', '9');
CREATE FUNCTION spread(type text, value text, method text, key text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    low text;
    high text;
    outcome text;
BEGIN
    EXECUTE format('CREATE TABLE spread (k %s, n int, seen int) PARTITION BY %s (%s)', type, method, key);
    CREATE INDEX ON spread (k, n);
    FOR i IN 0 .. 2 LOOP
        EXECUTE format('SELECT (%s)::%s', replace(value, 'p.id', (i * 3)::text), type) INTO low;
        EXECUTE format('SELECT (%s)::%s', replace(value, 'p.id', (i * 3 + 2)::text), type) INTO high;
        EXECUTE format('CREATE TABLE spread_%s PARTITION OF spread FOR VALUES %s', i, CASE
            WHEN method = 'hash' THEN format('WITH (MODULUS 3, REMAINDER %s)', i)
            WHEN method = 'list' THEN format('IN (%L, %L)', low, high)
            WHEN key = 'k' THEN format('FROM (%L) TO (%L)', low, high)
            ELSE format('FROM (%L, 1) TO (%L, 1)', low, high) END);
    END LOOP;
    IF method <> 'hash' THEN
        CREATE TABLE spread_rest PARTITION OF spread DEFAULT;
    END IF;
    PERFORM define('spread', gate_effect(format('INSERT INTO spread VALUES ((%s)::%s, p.units, 0)', value, type)),
        gate_effect(format('UPDATE spread SET seen = seen + 1 WHERE (%s)::%s = k AND n = p.units', value, type)));
    SELECT string_agg(DISTINCT send('spread', 'eu', id, units), ' ') INTO outcome
    FROM generate_series(0, 9) id, generate_series(0, 1) units;
    INSERT INTO spread SELECT k, n, 0 FROM spread;
    outcome := concat_ws(' ', outcome, (TABLE plans) > 3,
                         (SELECT count(*) FROM (SELECT FROM spread GROUP BY tableoid, k, n HAVING sum(seen) = 1 AND count(*) = 2) s));
    RAISE USING ERRCODE = 'P0004', MESSAGE = outcome;
EXCEPTION WHEN assert_failure THEN
    RETURN SQLERRM;
END $$;
SELECT DISTINCT spread(type, value, method, key)
FROM (VALUES ('smallint', 'p.id'), ('numeric', 'p.id * 1.5'), ('varchar(5)', 'p.id'), ('code', 'p.id'), ('digit', 'p.id::text'),
             ('date', $$date '2030-01-01' + p.id::int$$), ('timestamptz', 'now() + p.id * interval ''1 day'''),
             ('int[]', 'ARRAY[p.id]')) AS keys (type, value),
     (VALUES ('hash', 'k'), ('hash', 'n, k'), ('list', 'k'), ('range', 'k'), ('range', 'k, n')) AS shapes (method, key);

-- The plans keep to gatecheck.cache_size, and end with their contracts.
\connect
SET gatecheck.cache_size = '200kB';
SELECT count(*) FILTER (WHERE send('take', 'eu', id) LIKE 'commit%') = count(*) FROM stock WHERE region = 'eu';
SELECT count BETWEEN 5 AND 25 FROM plans;
SELECT gate_drop('take');
ALTER TABLE stock ADD note text;
SELECT send('put', 'eu', 0, 9);
TABLE plans;

DROP OWNED BY regress_routed;
DROP ROLE regress_routed;
