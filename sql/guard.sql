\i test/fixtures/fresh.sql
-- Some of this breaks contracts on purpose.
ALTER EVENT TRIGGER gatecheck_ddl DISABLE;
\i test/fixtures/effect_tables.sql
CREATE TABLE refunds (id int PRIMARY KEY, order_id int REFERENCES orders ON DELETE CASCADE ON UPDATE CASCADE);
INSERT INTO refunds VALUES (100, 1);
CREATE VIEW all_refunds AS TABLE refunds;
SELECT define('refund', 'INSERT INTO refunds VALUES (p.id, 2)', 'UPDATE orders SET refunded = refunded + 1 WHERE id = 2'),
       define('void', 'DELETE FROM refunds WHERE id = p.id'),
       define('other', 'INSERT INTO refunds VALUES (p.id, 2)');
SELECT gate_guard('refunds', '{refund, void}');
SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE tgrelid = 'refunds'::regclass AND NOT tgisinternal ORDER BY tgname;

-- Every way to write.
INSERT INTO refunds VALUES (1, 1);
\echo :LAST_ERROR_SQLSTATE
COPY refunds FROM stdin;
1	1
\.
SELECT attempts(
    'INSERT INTO refunds VALUES (100, 1) ON CONFLICT DO NOTHING',
    'UPDATE refunds SET order_id = 2',
    'DELETE FROM refunds',
    'TRUNCATE refunds',
    'TRUNCATE orders CASCADE',
    'DELETE FROM orders WHERE id = 1',
    'UPDATE orders SET id = 0 WHERE id = 1',
    'MERGE INTO refunds r USING (SELECT 1 AS id) s ON r.id = s.id WHEN NOT MATCHED THEN INSERT VALUES (1, 1)',
    'MERGE INTO refunds r USING (SELECT 100 AS id) s ON r.id = s.id WHEN MATCHED THEN DELETE',
    'WITH gone AS (DELETE FROM refunds RETURNING id) SELECT 1',
    'INSERT INTO all_refunds VALUES (1, 1)');

-- A cascade that reaches no guarded row is no write.
DELETE FROM orders WHERE id = 20;

-- The named operations' effects pass, and no other's.
SELECT admit('refund', 1), admit('refund', 2), admit('void', 2);
SELECT try($$SELECT admit('other', 3)$$);

-- The permission ends with the effects, however they end.
BEGIN;
SELECT admit('refund', 3), try('INSERT INTO refunds VALUES (4, 1)');
SELECT admit('refund', 3), try('INSERT INTO refunds VALUES (4, 1)');
SAVEPOINT s;
SELECT admit('refund', 4);
ROLLBACK TO s;
SELECT try('INSERT INTO refunds VALUES (4, 1)');
SELECT try($$INSERT INTO refunds SELECT 4, 1 WHERE admit('refund', 5) = 'commit'$$);
SET LOCAL gatecheck_effect.operation = 'refund';
SELECT try('INSERT INTO refunds VALUES (4, 1)');
COMMIT;

CREATE FUNCTION fail_midway(id bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO refunds VALUES (id, 1);
    RAISE 'deadlock' USING ERRCODE = '40P01';
END $$;
SELECT define('fails', 'SELECT fail_midway(p.id)'), gate_guard('refunds', '{refund, fails}');
BEGIN;
SELECT attempts($$SELECT admit('fails', 6)$$, 'INSERT INTO refunds VALUES (6, 1)');
COMMIT;

-- Guarding again replaced the list.
SELECT try($$SELECT admit('void', 1)$$);

-- It is the innermost operation's, and returns to the outer one.
SELECT define('lends', $$SELECT admit('other', 7)$$),
       define('nests', $$SELECT admit('note')$$, 'INSERT INTO refunds VALUES (p.id, 1)'),
       define('note', $$UPDATE orders SET note = 'x' WHERE id = p.id$$),
       gate_guard('refunds', '{refund, lends, nests}');
SELECT try($$SELECT admit('lends')$$), admit('nests', 8);

-- It is per table: a trigger that an effect fires gets no further than the operation does.
CREATE TABLE audit (id int);
CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN INSERT INTO audit VALUES (NEW.id); RETURN NULL; END $$;
CREATE TRIGGER audit AFTER INSERT ON refunds FOR EACH ROW EXECUTE FUNCTION audit();
SELECT gate_guard('audit', '{other}'), try($$SELECT admit('refund', 9)$$);
SELECT gate_guard('audit', '{refund}'), admit('refund', 9);
SELECT array_agg(id ORDER BY id) FROM refunds;

-- Columns.
SELECT gate_guard('orders', '{refund}', '{refunded, total}');
UPDATE orders SET refunded = 0 WHERE id = 2;
SELECT attempts(
    $$UPDATE orders SET note = 'free' WHERE id = 2$$,
    'UPDATE orders SET refunded = refunded, total = total WHERE id = 2',
    'UPDATE orders SET total = 1 WHERE id = 2',
    'INSERT INTO orders (id) VALUES (2) ON CONFLICT (id) DO UPDATE SET refunded = 0',
    'MERGE INTO orders USING (SELECT) s ON id = 2 WHEN MATCHED THEN UPDATE SET refunded = 0',
    'INSERT INTO orders (id) VALUES (21)',
    'DELETE FROM orders WHERE id = 21');
SELECT admit('refund', 10);

-- A change that another trigger makes counts, whenever it fires.
CREATE FUNCTION reset() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.refunded := 0; RETURN NEW; END $$;
CREATE TRIGGER zz_reset BEFORE UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION reset();
SELECT try($$UPDATE orders SET note = 'y' WHERE id = 2$$);
DROP TRIGGER zz_reset ON orders;

-- Each column has its own operations.  Nulls, and types with no equality, are compared too.
ALTER TABLE orders ADD extra json;
SELECT gate_guard('orders', '{note}', '{note, extra}'), admit('note', 3), admit('refund', 11);
SELECT attempts('UPDATE orders SET note = NULL WHERE id = 3', $$UPDATE orders SET extra = '1' WHERE id = 3$$,
                'UPDATE orders SET extra = NULL WHERE id = 3');

-- A guard follows renames, and dropping one column frees no other.
ALTER TABLE orders RENAME total TO price;
ALTER TABLE orders ADD total int;
ALTER TABLE orders RENAME TO sales;
SELECT attempts('UPDATE sales SET price = 1', 'UPDATE sales SET total = 1 WHERE id = 1');
SELECT gate_guard('sales', '{note}', '{total}');
SELECT tgname FROM pg_trigger WHERE tgrelid = 'sales'::regclass AND NOT tgisinternal ORDER BY 1;
SELECT attempts('ALTER TABLE sales DROP price', 'ALTER TABLE sales DROP price CASCADE',
                'UPDATE sales SET refunded = 0', 'UPDATE sales SET total = 2');

-- Without its operation a table stays closed.
SELECT gate_drop('refund'), try('DELETE FROM refunds');

SELECT attempts(
    $$SELECT gate_guard('refunds', '{nothing}')$$, $$SELECT gate_guard('refunds', '{}')$$,
    $$SELECT gate_guard('refunds', '{NULL}')$$, $$SELECT gate_guard('refunds', NULL)$$,
    $$SELECT gate_guard(NULL, '{note}')$$, $$SELECT gate_guard(0, '{note}')$$,
    $$SELECT gate_guard('all_refunds', '{note}')$$, $$SELECT gate_guard('pg_class', '{note}')$$,
    $$SELECT gate_guard('refunds', '{note}', '{}')$$, $$SELECT gate_guard('refunds', '{note}', '{nothing}')$$,
    $$SELECT gate_guard('refunds', '{note}', '{ctid}')$$);

-- Names stay text.
CREATE TABLE "a ""b" ("c', d" int);
INSERT INTO "a ""b" VALUES (1);
SELECT define($$it's \ %s$$, $$UPDATE "a ""b" SET "c', d" = 2$$), gate_guard('"a ""b"', ARRAY[$$it's \ %s$$], ARRAY[$$c', d$$]);
SELECT admit($$it's \ %s$$), try($$UPDATE "a ""b" SET "c', d" = 3$$);

SELECT gate_detach('refunds'), gate_detach('refunds'), try('TRUNCATE refunds');
SET client_min_messages = warning;
DROP EXTENSION gatecheck CASCADE;
SELECT tgname FROM pg_trigger WHERE NOT tgisinternal;
SELECT try('UPDATE sales SET refunded = 0 WHERE id = 2');
