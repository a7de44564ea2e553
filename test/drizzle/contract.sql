INSERT INTO orders (id, total, refunded) VALUES (1, 100, 0);
SELECT gate_define('refund', '1',
    '{"required": ["order", "amount"], "properties": {"order": {"type": "integer"}, "amount": {"type": "number"}}}',
    ARRAY[gate_lock('o', 'orders', 'o.id = p.order', owner => 'true'),
          gate_rule('within_balance', 'business', 'p.amount <= o.total - o.refunded'),
          gate_effect('UPDATE orders SET refunded = refunded + p.amount WHERE id = o.id')]);
SELECT gate_guard('orders', '{refund}', columns => '{refunded}');
