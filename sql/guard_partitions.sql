\i test/fixtures/fresh.sql
\i test/fixtures/effect_tables.sql
CREATE VIEW gated AS
SELECT tgrelid::regclass::text AS relation, count(*) FROM pg_trigger WHERE tgname LIKE 'gate%' GROUP BY 1 ORDER BY 1;

CREATE TABLE entries (id int, amount int) PARTITION BY LIST (id);
CREATE TABLE entries_1 PARTITION OF entries FOR VALUES IN (1);
SELECT define('enter', 'INSERT INTO entries VALUES (p.id, 5)'), define('move', 'UPDATE entries SET id = p.id WHERE id = 1'),
       gate_guard('entries', '{enter, move}');

-- Partitions that come later, in each way that they can.
CREATE TABLE entries_2 PARTITION OF entries FOR VALUES IN (2);
CREATE TABLE entries_3 (amount int, id int) PARTITION BY LIST (amount);
CREATE TABLE entries_3_all PARTITION OF entries_3 DEFAULT;
ALTER TABLE entries ATTACH PARTITION entries_3 FOR VALUES IN (3);
CREATE SCHEMA regress_elsewhere CREATE TABLE entries_4 PARTITION OF public.entries FOR VALUES IN (4);
TABLE gated;
SELECT admit('enter', id) FROM generate_series(1, 4) id;
SELECT name, attempts(format('INSERT INTO %s SELECT * FROM %1$s', name), 'DELETE FROM ' || name, 'TRUNCATE ' || name)
FROM unnest('{entries, entries_1, entries_2, entries_3, entries_3_all, regress_elsewhere.entries_4}'::text[]) name;
SELECT try('UPDATE entries SET id = 2 WHERE id = 1'), admit('move', 2);
DROP SCHEMA regress_elsewhere CASCADE;

SELECT attempts($$SELECT gate_detach('entries_1')$$, $$SELECT gate_guard('entries_1', '{move}')$$);

CREATE FOREIGN DATA WRAPPER regress_wrapper;
CREATE SERVER regress_server FOREIGN DATA WRAPPER regress_wrapper;
SELECT try('CREATE FOREIGN TABLE entries_5 PARTITION OF entries FOR VALUES IN (5) SERVER regress_server');
DROP FOREIGN DATA WRAPPER regress_wrapper CASCADE;

-- A partition that leaves takes nothing with it.
ALTER TABLE entries DETACH PARTITION entries_3;
ALTER TABLE entries DETACH PARTITION entries_2 CONCURRENTLY;
TABLE gated;
SELECT gate_detach('entries');
TABLE gated;

-- A row may move, but a guarded column may not change on the way.
ALTER TABLE entries ATTACH PARTITION entries_3 FOR VALUES IN (3);
INSERT INTO entries VALUES (1, 7);
SELECT define('raise', 'UPDATE entries SET id = p.id, amount = 8 WHERE amount = 7'), gate_guard('entries', '{raise}', '{amount}');
SELECT attempts('UPDATE entries SET id = 3, amount = 0 WHERE amount = 7', 'UPDATE entries SET id = 3 WHERE amount = 7',
                'UPDATE entries_3_all SET amount = 0',
                'WITH u AS (UPDATE entries SET id = 3 WHERE amount = 7 RETURNING id) INSERT INTO entries SELECT id, 9 FROM u');
CREATE FUNCTION reset() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.amount := 0; RETURN NEW; END $$;
CREATE TRIGGER zz_reset BEFORE INSERT ON entries_1 FOR EACH ROW EXECUTE FUNCTION reset();
SELECT try('UPDATE entries SET id = 1 WHERE amount = 7');
DROP TRIGGER zz_reset ON entries_1;
SELECT admit('raise', 1);
SELECT tableoid::regclass, * FROM entries ORDER BY amount;

-- Nor may it leave a partition that alone is guarded, to come back changed.
SELECT gate_detach('entries'), gate_guard('entries_1', '{raise}', '{amount}'), try('UPDATE entries SET id = 3 WHERE id = 1');
DROP TABLE entries;

-- Inheritance children.
CREATE TABLE parent (id int, amount int);
CREATE TABLE early () INHERITS (parent);
SELECT define('fill', 'INSERT INTO early VALUES (p.id, 1)'), gate_guard('parent', '{fill}'), gate_guard('parent', '{fill}', '{amount}');
CREATE TABLE late () INHERITS (early);
CREATE TABLE adopted (amount int, id int);
ALTER TABLE adopted INHERIT parent;
ALTER TABLE IF EXISTS nothing INHERIT parent;
TABLE gated;
SELECT admit('fill'), try('UPDATE parent SET id = 2');
SELECT name, attempts(format('INSERT INTO %s VALUES (1, 1)', name), 'TRUNCATE ' || name)
FROM unnest('{early, late, adopted}'::text[]) name;

CREATE TABLE rival (id int, amount int);
SELECT gate_guard('rival', '{raise}'), try('ALTER TABLE rival INHERIT parent'), try('CREATE TABLE both_parents () INHERITS (parent, rival)');
ALTER TABLE adopted NO INHERIT parent;
TABLE gated;
SELECT gate_detach('parent');
TABLE gated;
