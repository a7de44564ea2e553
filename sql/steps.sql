\i test/fixtures/fresh.sql
\i test/fixtures/shop.sql

CREATE TABLE stock (sku text PRIMARY KEY, kind text, qty integer NOT NULL, price numeric(8,2));
CREATE TABLE carts (id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY, total numeric(8,2), receipt uuid, caller text);
CREATE TABLE cart_lines (cart integer REFERENCES carts, place integer, sku text, qty integer);
INSERT INTO stock VALUES ('nut', 'steel', 10, 0.5), ('bolt', 'steel', 5, 2), ('gift', 'paper', 5, NULL);

-- Per-element locks, rules and effects, with a total and a named effect.
SELECT FROM gate_define('buy', '1', $${"type": "object", "properties": {"lines": {"type": "array", "items":
    {"type": "object", "required": ["sku", "qty"], "properties": {"sku": {"type": "string"}, "qty": {"type": "integer"}}}}}}$$,
    ARRAY[
    gate_rule('affordable', 'business', 'cost.value <= 10'),
    gate_effect('INSERT INTO carts (total, receipt, caller) VALUES (cost.value, gate.receipt_id, gate.caller) RETURNING id', 'cart'),
    gate_effect('INSERT INTO cart_lines VALUES (cart.id, line.index, s.sku, line.qty)'),
    gate_effect('UPDATE stock SET qty = qty - line.qty WHERE sku = s.sku RETURNING qty AS remaining'),
    gate_rule('in_stock', 'business', 'line.qty <= s.qty', detail => $$format('%s left', s.qty)$$),
    gate_total('cost', 'line.qty * s.price'),
    gate_lock('s', 'stock', 's.sku = line.sku OR s.kind = line.sku', 'true'),
    gate_each('line', 'p.lines'),
    gate_label('skus', 's.sku'), gate_label('policy', $$'2027-01'$$)], require_key => false);
\set buy 'SELECT action, gate, violations, result, labels FROM gate_admit(''buy'', '
:buy '{"lines": [{"sku": "nut", "qty": 4}, {"sku": "bolt", "qty": 1}]}');
SELECT total, receipt IN (SELECT id FROM gate_receipts), caller = current_user FROM carts;
TABLE cart_lines;
:buy '{"lines": [{"sku": "nut", "qty": 7}, {"sku": "bolt", "qty": 5}]}');
-- A missing price is not a price of nothing.
:buy '{"lines": [{"sku": "gift", "qty": 1}]}');
:buy '{"lines": [{"sku": "nut", "qty": 4}, {"sku": "bolt", "qty": 1}, {"sku": "nut", "qty": 4}]}');
:buy '{"lines": [{"sku": "steel", "qty": 1}, {"sku": "wood", "qty": 1}]}');
:buy '{"lines": []}');
:buy '{}');
SET gatecheck.max_elements = 2;
:buy '{"lines": [{"sku": "a", "qty": 1}, {"sku": "b", "qty": 1}, {"sku": "c", "qty": 1}]}');
RESET gatecheck.max_elements;
SELECT jsonb_array_length(violations) FROM gate_admit('buy',
    (SELECT json_build_object('lines', json_agg(json_build_object('sku', i::text, 'qty', 1)))::text
     FROM generate_series(1, 50) AS i));
SELECT sku, qty FROM stock ORDER BY sku;
SELECT facts FROM gate_evidence ORDER BY decided_at LIMIT 4;

-- Nested arrays, scalar elements, and a total over none.
SELECT FROM gate_define('nest', '1', $${"type": "object", "properties": {"boxes": {"type": "array", "items":
    {"type": "object", "properties": {"cap": {"type": "integer"}, "a/b": {"type": "array", "items": {"type": "integer"}}}}}}}$$,
    ARRAY[gate_each('box', 'p.boxes'), gate_each('item', 'box."a/b"', min => 0), gate_total('weight', 'item.value'),
          gate_rule('fits', 'semantic', 'item.value <= box.cap'), gate_label('weight', 'weight.value')]);
SELECT violations, labels FROM gate_dry_run('nest', '{"boxes": [{"cap": 5, "a/b": [1, 9]}, {"cap": 9}, {"cap": 2, "a/b": [3]}]}');
SELECT action, labels FROM gate_dry_run('nest', '{"boxes": [{"cap": 1}]}');

-- A lock that depends on another, only_if, reads, and a row reached for share and for update.
SELECT FROM gate_define('move', '1', $${"type": "object", "properties": {
    "from": {"type": "string"}, "to": {"type": "string"}, "check": {"type": "boolean"}, "tenant": {"type": "string"}}}$$,
    ARRAY[gate_lock('src', 'orders', 'src.id = p.from', 'src.tenant = ctx.tenant'),
          gate_lock('again', 'orders', 'again.id = src.id', 'true', mode => 'share'),
          gate_lock('dst', 'orders', 'dst.id = p.to', 'dst.tenant = src.tenant', only_if => 'p.to IS NOT NULL'),
          gate_read('one', 'SELECT id FROM orders WHERE tenant = p.tenant', only_if => 'p.check'),
          gate_label('dst', 'dst.id'), gate_label('one', 'one.id')], require_key => false);
SELECT p, verdict(r), jsonb_array_length(violations), labels FROM unnest(ARRAY[
    '{"from": "a", "to": "b", "check": true, "tenant": "t2"}', '{"from": "a", "check": false}',
    '{"from": "a", "check": true, "tenant": "t9"}', '{"from": "a", "check": true, "tenant": "t1"}',
    '{"from": "a"}', '{"from": "a", "to": "a"}', '{"from": "a", "to": "theirs"}', '{"from": "z", "to": "z"}']) AS p,
    gate_admit('move', p, :'t1') AS r;

-- Effects: no row, several rows, MERGE, a function, and what gate.given is for.
CREATE FUNCTION note(text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF $1 = 'bad' THEN
        RAISE 'secret %', $1;
    END IF;
END $$;
SELECT FROM gate_define('edit', '1', $${"type": "object", "properties": {
    "sku": {"type": "string"}, "price": {"type": ["number", "null"]}, "note": {"type": "string", "default": "none"}}}$$,
    ARRAY[gate_effect($$UPDATE stock SET price = CASE WHEN gate.given ? 'price' THEN p.price ELSE price END
                        WHERE sku = p.sku RETURNING price$$),
          gate_effect($$UPDATE stock SET qty = qty WHERE kind = 'steel' AND p.sku = 'nut' RETURNING kind$$, may_be_empty => true),
          gate_effect($$MERGE INTO stock USING (SELECT p.note AS sku) AS n ON stock.sku = n.sku
                        WHEN NOT MATCHED THEN INSERT (sku, qty) VALUES (n.sku, 0)$$, only_if => $$p.note <> 'none'$$),
          gate_effect('SELECT note(p.note), 1 AS price', 'noted')], require_key => false);
SELECT p, action, violations, result FROM unnest(ARRAY[
    '{"sku": "bolt"}', '{"sku": "bolt", "price": null}', '{"sku": "nut", "note": "new"}', '{"sku": "none"}',
    '{"sku": "nut", "price": 9, "note": "bad"}', '{"sku": "nut", "price": 9, "note": "new"}', '{"sku": "nut", "price": 1e9}']) AS p,
    gate_admit('edit', p);
SELECT sku, price FROM stock ORDER BY sku;
SELECT details -> 0 ->> 'cause' FROM gate_evidence WHERE raw LIKE '%bad%';

-- gate.now is one time, and a mutex needs a value.
SELECT FROM gate_define('timed', '1', '{"type": "object", "properties": {"until": {"type": "string", "format": "date-time"}}}',
    ARRAY[gate_mutex('m', 'ctx.actor'), gate_rule('in_time', 'business', 'gate.now < p.until'),
          gate_effect('SELECT m.value AS actor, gate.now BETWEEN now() AND clock_timestamp() AS fresh')], require_key => false);
SELECT verdict(r), result FROM gate_admit('timed', '{"until": "2999-01-01T00:00:00Z"}', :'t1') AS r;
SELECT verdict(r) FROM gate_admit('timed', '{"until": "1999-01-01T00:00:00Z"}', :'t1') AS r;
SELECT verdict(r) FROM gate_admit('timed', '{"until": "2999-01-01T00:00:00Z"}') AS r;

-- Many mutexes in one transaction do not fill the lock table.
BEGIN;
SELECT action, count(*) FROM generate_series(1, 2000) AS i,
    gate_admit('timed', '{"until": "2999-01-01T00:00:00Z"}', jsonb_build_object('actor', i::text)) GROUP BY action;
SELECT count(*) < 1500 FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid();
COMMIT;
