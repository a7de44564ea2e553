-- Living with guards: bypassing them, guarding against some roles, listing them, changing a type.
\i test/fixtures/fresh.sql
\i test/fixtures/effect_tables.sql
CREATE ROLE regress_keeper;
CREATE ROLE regress_app;
CREATE ROLE regress_member IN ROLE regress_app;
GRANT CREATE ON SCHEMA public TO regress_keeper;
GRANT EXECUTE ON FUNCTION gate_define TO regress_keeper;
ALTER TABLE orders OWNER TO regress_keeper;
SET ROLE regress_keeper;
CREATE TABLE refunds (order_id int REFERENCES orders ON DELETE CASCADE, amount numeric, note text);
CREATE TABLE parts (region int, price numeric, extra jsonb, shape box) PARTITION BY LIST (region);
CREATE TABLE parts_1 PARTITION OF parts FOR VALUES IN (1);
CREATE TABLE parts_2 PARTITION OF parts FOR VALUES IN (2);
INSERT INTO parts VALUES (1, 5, '{"net": 19.90}', '(0,0),(1,2)');
GRANT ALL ON orders, refunds, parts TO regress_app;
SELECT define_refund('INSERT INTO refunds VALUES (o.id, p.amount)'), define('other', 'UPDATE orders SET total = 1');
SELECT gate_attach('refunds', 'refund'), gate_guard('orders', '{refund}', '{total, refunded}'),
       gate_guard('parts', '{other}', '{price, extra, shape}');
\set writes 'SELECT attempts($$INSERT INTO refunds VALUES (1, 500)$$, $$UPDATE refunds SET amount = 600$$, $$UPDATE orders SET total = total + 1 WHERE id = 1$$, $$UPDATE parts SET price = price + 1, region = 3 - region$$, $$TRUNCATE refunds$$)'

-- A bypass lasts for the transaction, and leaves one receipt for each table that it let through.
BEGIN;
SELECT gate_bypass('backfill');
:writes;
-- Effects are still guarded.
SELECT try($$SELECT admit('other')$$);
COMMIT;
:writes;
SELECT action, caller, operation, labels FROM gate_receipts ORDER BY labels ->> 'table';

-- A rollback ends it, and a write whose receipt was rolled back gets another.
BEGIN;
SAVEPOINT s; SELECT gate_bypass('undone', local => false); ROLLBACK TO s;
SELECT try('TRUNCATE refunds');
SELECT gate_bypass('again');
SAVEPOINT s; TRUNCATE refunds; ROLLBACK TO s;
TRUNCATE refunds;
COMMIT;
SELECT count(*) FROM gate_receipts WHERE labels ->> 'reason' = 'again';

-- For the connection, it lasts until it is reset, and serves the owner only.
SELECT gate_bypass('tests', local => false);
SELECT try('INSERT INTO refunds VALUES (20, 500)');
SET ROLE regress_app;
SELECT try('TRUNCATE refunds');
SET ROLE regress_keeper;
RESET gatecheck.bypass;
SELECT attempts('TRUNCATE refunds', $$SET gatecheck.bypass = '10 mine'$$, $$SELECT gate_bypass('')$$, 'SELECT gate_bypass(NULL)');

-- Another role cannot ask for one.  With a guarded table of its own, it cannot lend it to a cascade.
SET ROLE regress_app;
SELECT try($$SELECT gate_bypass('mine')$$);
RESET ROLE;
CREATE TABLE own (id int);
ALTER TABLE own OWNER TO regress_app;
SELECT gate_guard('own', '{other}');
SET ROLE regress_app;
SELECT attempts($$SELECT gate_bypass('mine')$$, 'INSERT INTO own VALUES (1)', 'DELETE FROM orders WHERE id = 20');
SET ROLE regress_keeper;

-- A column guard compares as the type does, and by bytes where the type has no equality.
SELECT attempts($$UPDATE parts SET extra = '{"net": 19.9}', price = 6.00$$,
                $$UPDATE parts SET extra = '{"net": 19.900}', region = 3 - region$$,
                $$UPDATE parts SET extra = '{"net": 19.91}'$$, $$UPDATE parts SET shape = '(0,0),(2,1)'$$,
                'UPDATE refunds SET amount = 500.00');

-- A generated column is compared by its value, also where it is virtual and the row moves.
SELECT format('CREATE TABLE lots (region int, qty int, total int GENERATED ALWAYS AS (qty * 10) %s) PARTITION BY LIST (region)',
              CASE WHEN current_setting('server_version_num')::int >= 180000 THEN 'VIRTUAL' ELSE 'STORED' END) AS lots \gset
:lots;
CREATE TABLE lots_1 PARTITION OF lots FOR VALUES IN (1);
CREATE TABLE lots_2 PARTITION OF lots FOR VALUES IN (2);
INSERT INTO lots VALUES (1, 1);
SELECT gate_guard('lots', '{other}', '{total}');
SELECT attempts('UPDATE lots SET region = 2', 'UPDATE lots SET qty = NULL', 'UPDATE lots SET region = 1, qty = NULL',
                'UPDATE lots SET region = 1, qty = 2');
DROP TABLE lots;

-- A guarded column's type can change, and the guard stays.
ALTER TABLE parts ALTER price TYPE bigint, ALTER extra TYPE text;
ALTER TABLE orders ALTER total TYPE numeric(14,2);
SELECT attempts('UPDATE parts SET price = 7', 'UPDATE parts SET price = 6', 'UPDATE orders SET total = 2',
                'ALTER TABLE parts DROP price', 'ALTER TABLE parts ALTER extra TYPE int USING extra::int',
                $$UPDATE parts SET extra = ''$$);

-- A guard with roles binds those and their members, also through a cascade and after a rename.
SELECT gate_detach('refunds'), gate_guard('refunds', '{refund}', roles => '{regress_app}'),
       gate_guard('parts', '{other}', '{price}', roles => '{regress_app}');
SELECT attempts('UPDATE refunds SET amount = 1', 'UPDATE parts SET price = 8, region = 3 - region',
                $$SELECT gate_guard('refunds', '{refund}', roles => '{}')$$,
                $$SELECT gate_guard('refunds', '{refund}', roles => '{1}')$$);
RESET ROLE;
SELECT try('UPDATE refunds SET amount = 2');
ALTER ROLE regress_app RENAME TO regress_web;
SET ROLE regress_member;
SELECT attempts('UPDATE refunds SET amount = 3', 'TRUNCATE refunds', 'DELETE FROM orders WHERE id = 20',
                'UPDATE parts SET price = 9', 'UPDATE parts SET price = 9, region = 3 - region');
SELECT relation FROM gate_guards;
SET ROLE regress_keeper;
SELECT gate_attach('refunds', 'refund', context => $$'{}'::jsonb$$);
ALTER TABLE refunds DISABLE TRIGGER gate_guard_truncate;
TABLE gate_guards;
SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE tgrelid = 'refunds'::regclass AND tgname = 'gate_guard';

RESET ROLE;
SET client_min_messages = warning;
DROP EXTENSION gatecheck CASCADE;
DROP OWNED BY regress_keeper, regress_web CASCADE;
DROP ROLE regress_keeper, regress_web, regress_member;
