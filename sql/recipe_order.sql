\i test/fixtures/fresh.sql
\set recipe order
\i test/recipes/load.sql
\pset format unaligned
\pset tuples_only on

SELECT try('{"lines": [{"sku": "bolt", "quantity": 60, "price": 0.25}, {"sku": "nut", "quantity": 10, "price": 0.1}], "total": 16}');

-- One line too many stops them all, and so does splitting it in two.
SELECT try('{"lines": [{"sku": "nut", "quantity": 10, "price": 0.1}, {"sku": "bolt", "quantity": 41, "price": 0.25}], "total": 11.25}');
SELECT try('{"lines": [{"sku": "bolt", "quantity": 40, "price": 0.25}, {"sku": "bolt", "quantity": 40, "price": 0.25}], "total": 20}');

SELECT try('{"lines": [], "total": 0}');
SELECT try('{"lines": [{"sku": "bolt", "quantity": -4, "price": 0.25}], "total": -1}');
SELECT try('{"lines": [{"sku": "bolt", "quantity": 0.5, "price": 0.25}], "total": 0.125}');
SELECT try('{"lines": [{"sku": "bolt", "quantity": 4, "price": 0}], "total": 0}');
SELECT try('{"lines": [{"sku": "gear", "quantity": 1, "price": 9}], "total": 9}');
SELECT try('{"lines": [{"sku": "bolt", "quantity": 4, "price": 0.25}], "total": 1, "customer": "bob"}');

-- A wrong total is repaired under the same key.
\set context '''{"tenant": "t1", "actor": "ann"}'''
SELECT id, violations FROM gate_admit('place_order',
    '{"lines": [{"sku": "bolt", "quantity": 40, "price": 0.25}], "total": 1}', :context, 'cart-1') \gset
\echo :violations
SELECT action, result FROM gate_admit('place_order',
    '{"lines": [{"sku": "bolt", "quantity": 40, "price": 0.25}], "total": 10}', :context, 'cart-1', :'id');

SELECT sku, stock FROM articles ORDER BY sku;
SELECT * FROM orders ORDER BY id;
SELECT * FROM order_lines ORDER BY order_id, sku;
