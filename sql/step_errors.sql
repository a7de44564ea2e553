\i test/fixtures/fresh.sql
\i test/fixtures/shop.sql
-- Steps that would be ambiguous are refused: when they are defined if that can be known, or else when they run.
CREATE FUNCTION define(VARIADIC steps gate_step[]) RETURNS text LANGUAGE sql
RETURN outcome(format($$SELECT gate_define('op', '1', '{"type": "object", "properties": {
    "a": {"type": ["array", "string"], "items": {"type": "integer"}}, "b": {"type": "array", "items": {"type": "integer"}}}}',
    %L, require_key => false)$$, steps));

SELECT define(gate_effect('DELETE FROM refunds; DELETE FROM orders'));
SELECT define(gate_each('x', 'p.b', min => -1));
SELECT define(gate_each('x', 'p.a'), gate_each('y', 'p.b'), gate_rule('r', 'semantic', 'x.value < y.value'));
SELECT define(gate_mutex('m', 'point(1, 2)'));
SELECT define(gate_effect('DELETE FROM refunds', name => 'gone'), gate_effect('DELETE FROM orders WHERE id = gone.order_id'));

-- A later effect cannot pick one of several rows.
SELECT define(gate_effect('UPDATE orders SET revision = 2 RETURNING id', name => 'changed'),
              gate_effect('INSERT INTO refunds (order_id, amount) VALUES (changed.id, 1)'));
SELECT violations FROM gate_admit('op', '{}');
SELECT max(revision), (SELECT count(*) FROM refunds) FROM orders;
SELECT gate_drop('op');

-- A value that is no array has no elements to pass the rules with.
SELECT define(gate_each('x', 'p.a', min => 0), gate_rule('r', 'semantic', 'x.value < 5'));
SELECT action, violations FROM gate_admit('op', '{"a": "9"}');
SELECT gate_drop('op');

-- An inheritance child can hold a row with no key to lock it by.
CREATE TABLE parent (id int PRIMARY KEY, n int);
CREATE TABLE child () INHERITS (parent);
SELECT outcome('ALTER TABLE child ALTER id DROP NOT NULL; INSERT INTO child VALUES (NULL, 1)') IS NOT NULL;
SELECT define(gate_lock('r', 'parent', 'r.n = 1', 'true'));
SELECT action FROM gate_admit('op', '{}');
SELECT gate_drop('op');

-- Two slips that are easy to make.
SELECT define(gate_rule('r', 'business', 'true', detail => 'That is too much'));
SELECT FROM gate_define('described', '1', '{"type": "object", "properties": {"a": {"type": "integer"}}}', description => 'Does it.');
SELECT FROM gate_define('described', '2', '{"type": "object", "properties": {"a": {"type": "integer"}}}');
