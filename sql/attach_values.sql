\i test/fixtures/fresh.sql
-- Some of this breaks contracts on purpose.
ALTER EVENT TRIGGER gatecheck_ddl DISABLE;
\i test/fixtures/effect_tables.sql

-- Default, identity and generated columns; RETURNING for later effects; a sum that sees earlier rows.
CREATE TABLE lines (
    id int GENERATED ALWAYS AS IDENTITY, gone int, orderid int, qty int DEFAULT 1, price numeric(6,2),
    cost numeric GENERATED ALWAYS AS (qty * price) STORED, kind text, remark text, receipt uuid);
ALTER TABLE lines DROP gone;
CREATE TABLE journal (line int, cost numeric, tenant text);
SELECT gate_define('sell', '1',
    '{"type": "object", "required": ["orderId", "qty", "price", "remark"], "properties": {
        "orderId": {"type": "string"}, "qty": {"type": "integer"}, "price": {"type": "number"},
        "cost": {"type": "number", "maximum": 60}, "kind": {"enum": ["sale", "gift"], "default": "sale"},
        "remark": {"type": ["string", "null"]}}}',
    ARRAY[gate_lock('o', 'orders', 'o.id = p.orderId', owner => 'true'),
          gate_read('sold', 'SELECT coalesce(sum(cost), 0) AS cost FROM lines WHERE orderid = o.id'),
          gate_rule('within_total', 'business', 'p.qty * p.price <= o.total - sold.cost'),
          gate_effect('INSERT INTO lines (id, orderid, qty, price, kind, receipt)
                       VALUES (DEFAULT, o.id, p.qty, p.price, p.kind, gate.receipt_id)
                       RETURNING id, cost, (SELECT tenant FROM orders WHERE orders.id = orderid)', 'line'),
          gate_effect('INSERT INTO journal VALUES (line.id, line.cost, line.tenant)'),
          gate_effect('UPDATE lines SET remark = line.tenant WHERE id = line.id')]) IS NOT NULL;
SELECT gate_attach('lines', 'sell');
INSERT INTO lines (orderid, price) VALUES (1, 19.999) RETURNING id, qty, price, cost, kind, remark;
INSERT INTO lines (orderid, qty, price, kind, remark) VALUES (1, 2, 30, 'gift', E'"\\\n');
SELECT attempts('INSERT INTO lines (orderid, qty, price) VALUES (2, 2, 31)',
                'INSERT INTO lines (orderid, price) VALUES (2, 60), (2, 41)',
                'INSERT INTO lines (orderid, price) VALUES (2, 60), (2, 40)',
                'INSERT INTO lines (orderid, price, receipt) VALUES (3, 1, gen_random_uuid())');
TABLE journal;
SELECT l.id, l.remark, r.result FROM lines l JOIN gatecheck.receipt r ON r.id = l.receipt ORDER BY 1;

-- Expressions, here over a model's raw text.
CREATE TABLE requests (raw text, tenant text, order_id int, amount numeric(10,2), note text);
SELECT define_refund('INSERT INTO requests (order_id, amount) SELECT id, p.amount FROM orders WHERE id = o.id AND id <> 5');
SELECT gate_attach('requests', 'refund', proposal => 'NEW.raw', context => $$jsonb_build_object('tenant', NEW.tenant)$$);
INSERT INTO requests VALUES ('{"order_id": 4, "amount": 1.5}', 't1') RETURNING *;
SELECT try(format('INSERT INTO requests VALUES (%s)', row))
FROM unnest(ARRAY[$$'{"order_id": 4, "amount": 1.500}', 't1', 4, 1.5$$, $$'{"order_id": 4, "amount": 1}', 't1', 4, 2$$,
                  $$'{"order_id": 4, "amount": 1.999}', 't1'$$, $$'{"order_id": 4, "amount": 1.999}', 't1', 4, 1.999$$,
                  $$'{"order_id": 5, "amount": 1}', 't1'$$, $$'{"order_id": 4, "amount": 1}', 't2'$$,
                  $$'{"order_id": 4, "amount": 1, "amount": 2}', 't1'$$, $$NULL, 't1'$$]) AS row;
SELECT attempts($$UPDATE requests SET raw = ''$$, $$UPDATE requests SET tenant = 't2'$$, $$UPDATE requests SET note = 'free'$$);

-- Attaching again replaces.  Of the whole row, what the expression leaves out stays free.
SELECT gate_attach('requests', 'refund', $$to_jsonb(NEW) - '{raw, tenant, note}'::text[]$$,
                   $$(SELECT json_build_object('tenant', tenant) FROM orders WHERE id = NEW.order_id)$$);
UPDATE orders SET tenant = 't2' WHERE id = 6;
SELECT attempts('INSERT INTO requests (order_id, amount) VALUES (6, 1)', $$UPDATE requests SET raw = ''$$, 'UPDATE requests SET amount = 9');
SELECT gate_attach('requests', 'refund', $$to_jsonb(NEW) - '{raw, tenant}'::text[]$$);
SELECT attempts($$UPDATE requests SET raw = 'x'$$, $$UPDATE requests SET note = 'checked'$$);

-- Mistakes show when attaching, and leave the table as it was.
SELECT try(format($$SELECT gate_attach('requests', 'refund', %s)$$, arguments))
FROM unnest(ARRAY[$$'NEW.nothing'$$, $$'NEW.amount'$$, $$'NEW.raw, NEW.raw'$$, $$'NEW.raw; SELECT 1'$$, $$'NEW.raw FROM orders'$$, $$''$$,
                  $$'OLD.raw'$$, $$'NEW.ctid::text'$$, $$context => '1'$$, $$observe => NULL$$]) AS arguments;
SELECT attempts($$SELECT gate_attach('journal', 'refund')$$, $$SELECT gate_attach('requests', 'nothing')$$,
                $$CREATE TEMP TABLE scratch (LIKE requests); SELECT gate_attach('scratch', 'refund')$$);
SELECT relation, proposal FROM gatecheck.attachment ORDER BY 1;
SELECT gate_attach('requests', 'refund', context => $$'[]'$$), try('INSERT INTO requests (order_id, amount) VALUES (4, 1)');

-- INSERTs that no one row can stand in for.
CREATE TABLE things (id int, tags int[]);
CREATE VIEW some_things AS TABLE things;
SELECT define('twice', 'INSERT INTO things VALUES (p.id)', 'INSERT INTO things VALUES (-p.id)'),
       define('rows', 'INSERT INTO things VALUES (p.id), (-p.id)'),
       define('parts', 'INSERT INTO things (tags[1], tags[2]) VALUES (p.id, 0)'),
       define('view', 'INSERT INTO some_things VALUES (p.id)'),
       define('merge', 'MERGE INTO things USING (SELECT) s ON false WHEN NOT MATCHED THEN INSERT VALUES (p.id)');
SELECT count(gate_define(name, '1', '{"type": "object", "properties": {"id": {"type": "integer"}, "tags": {"type": "array", "items": {"type": "integer"}}}}', steps))
FROM (VALUES ('each', ARRAY[gate_each('tag', 'p.tags'), gate_effect('INSERT INTO things VALUES (tag.value)')]),
             ('late', ARRAY[gate_effect('INSERT INTO journal VALUES (1) RETURNING line', 'j'), gate_effect('INSERT INTO things VALUES (j.line)')]),
             ('maybe', ARRAY[gate_effect('INSERT INTO things VALUES (p.id, ARRAY[p.id])', only_if => 'p.id > 0')]),
             ('none', ARRAY[gate_rule('positive', 'business', 'p.id > 0')])) AS t (name, steps);
SELECT try(format($$SELECT gate_attach('things', %L)$$, name)) FROM unnest('{twice, rows, parts, view, merge, each, late}'::text[]) name;
SELECT gate_attach('things', 'maybe');
SELECT attempts('INSERT INTO things VALUES (1, $${1}$$)', 'INSERT INTO things VALUES (1, $${2}$$)', 'INSERT INTO things VALUES (0)');
SELECT gate_attach('things', 'none');
SELECT attempts('INSERT INTO things VALUES (1, $${2}$$)', 'INSERT INTO things VALUES (0)');

-- A row that names its version is read by that version's schema.
CREATE TABLE events (v text, a json, b timestamptz);
SELECT count(gate_define('event', version, format('{"type": "object", "required": ["v", "%s"], "properties": {"v": {"type": "string"}, "%1$s": %s}}', field, schema)::json,
                         ARRAY[gate_effect(format('INSERT INTO events (%s) VALUES (p.%1$s)', field))], version_field => 'v', alongside => true))
FROM (VALUES ('1', 'a', '{"type": "array"}'), ('2', 'b', '{"type": "string", "format": "date-time"}')) AS t (version, field, schema);
SELECT gate_attach('events', 'event');
SELECT attempts($$INSERT INTO events VALUES ('1', '[1,  2]')$$, $$INSERT INTO events VALUES ('2', NULL, '2030-01-02 03:04:05.678+09')$$,
                $$INSERT INTO events VALUES ('2', '[]')$$, $$INSERT INTO events VALUES ('3', '[]', now())$$);

-- DDL: a free column may come and go; without what the contract names, nothing gets in until it is mended.
SELECT gate_attach('requests', 'refund', context => $$jsonb_build_object('tenant', NEW.tenant)$$);
ALTER TABLE requests DROP raw, ADD later int, ALTER amount TYPE numeric(12,2);
ALTER TABLE requests RENAME note TO remark;
SELECT attempts('INSERT INTO requests (order_id, amount) VALUES (7, 1)', 'INSERT INTO requests (order_id, amount) VALUES (7, 100)');
ALTER TABLE requests RENAME tenant TO customer;
SELECT attempts('INSERT INTO requests (order_id, amount) VALUES (7, 1)', $$UPDATE requests SET customer = 't2'$$);
ALTER TABLE requests RENAME customer TO tenant;
ALTER TABLE requests RENAME TO claims;
SELECT try('INSERT INTO claims (order_id, amount) VALUES (7, 1)');
SELECT define_refund('INSERT INTO claims (order_id, amount) VALUES (o.id, p.amount)', '2'), try('INSERT INTO claims (order_id, amount) VALUES (7, 1)');
ALTER TABLE claims DROP amount;
SELECT try('INSERT INTO claims (order_id) VALUES (7)');

SET client_min_messages = warning;
DROP TABLE claims, things, events CASCADE;
SELECT relation FROM gatecheck.attachment;
DROP EXTENSION gatecheck CASCADE;
SELECT count(*), try('INSERT INTO lines (price) VALUES (1000)') FROM pg_trigger WHERE NOT tgisinternal;
