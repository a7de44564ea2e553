-- Two tables and one contract, from which the manual's examples start.  Load it into an empty database.
CREATE EXTENSION gatecheck;

CREATE TABLE orders (id text PRIMARY KEY, tenant text NOT NULL, total numeric NOT NULL,
                     refunded numeric NOT NULL DEFAULT 0);
CREATE TABLE refunds (id serial PRIMARY KEY, order_id text NOT NULL REFERENCES orders,
                      amount numeric NOT NULL);
INSERT INTO orders VALUES ('ord-1', 'acme', 100), ('ord-2', 'acme', 2000), ('ord-3', 'globex', 100);

SELECT gate_define('refund', '1',
    schema => '{"type": "object", "required": ["order_id", "amount"], "properties": {
                "order_id": {"type": "string"}, "amount": {"type": "number", "exclusiveMinimum": 0}}}',
    steps => ARRAY[
        gate_lock('o', 'orders', 'o.id = p.order_id', owner => 'o.tenant = ctx.tenant'),
        gate_rule('within_balance', 'business', 'p.amount <= o.total - o.refunded'),
        gate_rule('small', 'policy', 'p.amount <= 500'),
        gate_effect('INSERT INTO refunds (order_id, amount) VALUES (o.id, p.amount)'),
        gate_effect('UPDATE orders SET refunded = refunded + p.amount WHERE id = o.id RETURNING refunded')],
    description => 'Refund part of an order.') AS refund_hash \gset

-- The context of most examples, which they write as :'acme'.
\set acme '{"tenant": "acme", "actor": "bot"}'
