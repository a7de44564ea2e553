-- A shop whose bot may refund and tag orders, and may not close them.
CREATE EXTENSION gatecheck;
CREATE ROLE mcp_shop;
CREATE ROLE mcp_bot LOGIN;
CREATE ROLE mcp_unpinned LOGIN;
CREATE ROLE mcp_writer LOGIN;
GRANT CREATE ON SCHEMA public TO mcp_shop;
GRANT EXECUTE ON FUNCTION gate_define TO mcp_shop;
SET ROLE mcp_shop;

CREATE TABLE orders (id serial PRIMARY KEY, tenant text NOT NULL, total numeric NOT NULL, tag text);
CREATE TABLE refunds (id serial PRIMARY KEY, order_id integer REFERENCES orders, amount numeric, actor text);
GRANT UPDATE (total) ON orders TO mcp_writer;

SELECT gate_define('refund', '1',
    $${"type": "object", "description": "Pays a customer back.", "required": ["order", "amount"],
       "properties": {"order": {"type": "integer"}, "amount": {"type": "number", "exclusiveMinimum": 0}},
       "additionalProperties": false}$$,
    ARRAY[gate_lock('o', 'orders', 'o.id = p.order', owner => 'o.tenant = ctx.tenant'),
          gate_rule('within_total', 'business', 'p.amount <= o.total'),
          gate_rule('not_flagged', 'policy', $$o.tag IS DISTINCT FROM 'flagged'$$),
          gate_effect('INSERT INTO refunds (order_id, amount, actor) VALUES (o.id, p.amount, ctx.actor)
                       RETURNING amount AS paid')]);

SELECT gate_define(operation, '1',
    '{"type": "object", "required": ["order", "tag"],
      "properties": {"order": {"type": "integer"}, "tag": {"type": "string"}}}',
    ARRAY[gate_lock('o', 'orders', 'o.id = p.order', owner => 'o.tenant = ctx.tenant'),
          gate_effect('UPDATE orders SET tag = p.tag WHERE id = o.id')])
FROM unnest('{tag,close}'::text[]) AS operation;

SELECT gate_grant('refund', 'mcp_bot', 'admit', '{"tenant": "acme", "actor": "bot"}');
SELECT gate_grant('tag', 'mcp_bot', 'admit', '{"tenant": "acme", "actor": "bot"}');
SELECT gate_grant('refund', 'mcp_unpinned');
SELECT gate_grant('refund', 'mcp_writer');
RESET ROLE;
