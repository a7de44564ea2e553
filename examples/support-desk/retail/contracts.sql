-- The retail desk's seven tools. Above each contract is the policy that it enforces.
--
-- One rule holds for all: the agent acts only on the orders and payment methods of the customer who
-- is signed in. That is each lock's "owner".
--
-- A refusal that the model can mend is "repairable", and its detail says how. One that it cannot mend
-- has "disclose", so that it can tell the customer why.
\set signed_in '{"type": "object", "required": ["customer"], "properties": {"customer": {"type": "string"}, "actor": {"type": "string"}, "tenant": {"type": "string"}}}'

-- Only a pending order can be cancelled, and for one of two reasons. The money goes back the way it
-- came; a gift card has it at once.
-- Our own addition: a person approves a refund above $5,000, and two people one above $10,000.
SELECT gate_define('cancel_pending_order', '1', context => :'signed_in',
    description => 'Cancel a pending order and refund it. Ask the customer to confirm first.',
    schema => $${
        "title": "Cancel an order", "type": "object", "required": ["order_id", "reason"],
        "properties": {
            "order_id": {"title": "Order", "type": "string"},
            "reason": {"title": "Reason", "type": "string", "enum": ["no longer needed", "ordered by mistake"]}}}$$,
    steps => ARRAY[
        gate_lock('o', 'orders', 'o.id = p.order_id', owner => 'o.customer_id = ctx.customer',
            rule => 'own_order', repairable => true,
            detail => $$'Use the id of one of this customer''s orders, with its "#".'$$),
        gate_lock('method', 'payment_methods', 'method.id = o.paid_with', owner => 'method.customer_id = ctx.customer'),
        gate_read('paid', 'SELECT sum(amount) AS total FROM payments WHERE order_id = o.id'),

        gate_rule('order_pending', 'business', $$o.status = 'pending'$$, disclose => true,
            detail => $$format('Only a pending order can be cancelled, and this one is "%s".', o.status)$$),
        gate_rule('large_refund', 'policy', 'paid.total <= 5000', disclose => true,
            detail => $$'A refund above $5,000 needs approval.'$$),
        gate_rule('very_large_refund', 'policy', 'paid.total <= 10000', approvals => 2, disclose => true,
            detail => $$'A refund above $10,000 needs two approvals.'$$),
        gate_show('Customer', 'o.customer_id'),
        gate_show('Refund', 'paid.total'),
        gate_show('Refund goes to', 'method.id'),

        gate_effect($$UPDATE orders SET status = 'cancelled', cancel_reason = p.reason WHERE id = o.id$$),
        gate_effect('INSERT INTO payments (order_id, method_id, amount) VALUES (o.id, method.id, -paid.total)
                     RETURNING -amount AS refunded'),
        gate_effect('UPDATE payment_methods SET balance = balance + paid.total WHERE id = method.id',
            only_if => $$method.kind = 'gift_card'$$)]);

-- Only a pending order can be sent to another address.
SELECT gate_define('modify_pending_order_address', '1', context => :'signed_in', repeatable => true,
    description => 'Change where a pending order is sent. Ask the customer to confirm first.',
    schema => $${
        "title": "Change an order's address", "type": "object",
        "required": ["order_id", "address1", "address2", "city", "state", "country", "zip"],
        "properties": {
            "order_id": {"title": "Order", "type": "string"},
            "address1": {"title": "Street", "type": "string", "minLength": 1, "maxLength": 200},
            "address2": {"title": "Second line", "type": "string", "maxLength": 200},
            "city": {"title": "City", "type": "string", "minLength": 1, "maxLength": 100},
            "state": {"title": "State", "type": "string", "maxLength": 100},
            "country": {"title": "Country", "type": "string", "minLength": 1, "maxLength": 100},
            "zip": {"title": "Zip code", "type": "string", "maxLength": 20}}}$$,
    steps => ARRAY[
        gate_lock('o', 'orders', 'o.id = p.order_id', owner => 'o.customer_id = ctx.customer',
            rule => 'own_order', repairable => true,
            detail => $$'Use the id of one of this customer''s orders, with its "#".'$$),
        gate_rule('order_pending', 'business', $$o.status = 'pending'$$, disclose => true,
            detail => $$format('Only a pending order can be changed, and this one is "%s".', o.status)$$),
        gate_effect('UPDATE orders SET address1 = p.address1, address2 = p.address2, city = p.city,
                                       state = p.state, country = p.country, zip = p.zip WHERE id = o.id')]);

-- A pending order can be moved to another payment method, once. A gift card must cover all of it.
-- The old method is refunded.
SELECT gate_define('modify_pending_order_payment', '1', context => :'signed_in',
    description => 'Pay for a pending order in another way. Ask the customer to confirm first.',
    schema => $${
        "title": "Change an order's payment", "type": "object", "required": ["order_id", "payment_method_id"],
        "properties": {
            "order_id": {"title": "Order", "type": "string"},
            "payment_method_id": {"title": "New payment method", "type": "string"}}}$$,
    steps => ARRAY[
        gate_lock('o', 'orders', 'o.id = p.order_id', owner => 'o.customer_id = ctx.customer',
            rule => 'own_order', repairable => true,
            detail => $$'Use the id of one of this customer''s orders, with its "#".'$$),
        gate_lock('former', 'payment_methods', 'former.id = o.paid_with', owner => 'former.customer_id = ctx.customer'),
        gate_lock('method', 'payment_methods', 'method.id = p.payment_method_id', owner => 'method.customer_id = ctx.customer',
            rule => 'own_payment_method', repairable => true,
            detail => $$'Use a payment method from this customer''s profile.'$$),
        gate_read('paid', 'SELECT sum(amount) AS total, count(*) AS times FROM payments WHERE order_id = o.id'),

        gate_rule('another_method', 'semantic', 'p.payment_method_id <> o.paid_with', repairable => true,
            detail => $$'The order is paid that way already. Choose another payment method.'$$),
        gate_rule('order_pending', 'business', $$o.status = 'pending'$$, disclose => true,
            detail => $$format('Only a pending order can be changed, and this one is "%s".', o.status)$$),
        gate_rule('first_change', 'business', 'paid.times = 1', disclose => true,
            detail => $$'An order''s payment can be changed only once.'$$),
        gate_rule('gift_card_covers', 'business', 'paid.total <= method.balance',
            only_if => $$method.kind = 'gift_card'$$, repairable => true,
            detail => $$format('The gift card has $%s, and $%s is due. Choose another payment method.', method.balance, paid.total)$$),

        gate_effect('UPDATE orders SET paid_with = method.id WHERE id = o.id'),
        gate_effect('INSERT INTO payments (order_id, method_id, amount)
                     VALUES (o.id, method.id, paid.total), (o.id, former.id, -paid.total)'),
        gate_effect('UPDATE payment_methods SET balance = balance - paid.total WHERE id = method.id',
            only_if => $$method.kind = 'gift_card'$$),
        gate_effect('UPDATE payment_methods SET balance = balance + paid.total WHERE id = former.id',
            only_if => $$former.kind = 'gift_card'$$)]);

-- Items of a pending order can each be replaced by another item of the same product, if it is in
-- stock. The difference is charged or refunded, and a gift card must cover it. After that, the order
-- cannot be changed or cancelled.
SELECT gate_define('modify_pending_order_items', '1', context => :'signed_in',
    description => 'Replace items of a pending order. It works once, so collect every change and have it confirmed.',
    schema => $${
        "title": "Change an order's items", "type": "object",
        "required": ["order_id", "item_ids", "new_item_ids", "payment_method_id"],
        "properties": {
            "order_id": {"title": "Order", "type": "string"},
            "item_ids": {"title": "Items", "type": "array", "maxItems": 50, "items": {"type": "string"}},
            "new_item_ids": {"title": "Replacements, in the same order", "type": "array", "items": {"type": "string"}},
            "payment_method_id": {"title": "Payment method for the difference", "type": "string"}}}$$,
    steps => ARRAY[
        gate_each('item', 'p.item_ids', beside => 'p.new_item_ids'),
        -- The second mention of an item means its second unit.
        gate_let('mention', 'array_position(array_positions(p.item_ids, item.value), item.index + 1)'),
        gate_lock('o', 'orders', 'o.id = p.order_id', owner => 'o.customer_id = ctx.customer',
            rule => 'own_order', repairable => true,
            detail => $$'Use the id of one of this customer''s orders, with its "#".'$$),
        gate_lock('line', 'order_lines', 'line.item_id = item.value AND line.unit = mention.value', owner => 'line.order_id = o.id',
            rule => 'item_in_order', repairable => true,
            detail => $$'Use item ids from this order, each no more often than it was ordered.'$$),
        gate_lock('ordered', 'items', 'ordered.id = line.item_id', owner => 'true', mode => 'share'),
        gate_lock('wanted', 'items', 'wanted.id = item.beside', owner => 'true', mode => 'share',
            rule => 'item_exists', repairable => true,
            detail => $$'Use an item id from the product''s details, not a product id.'$$),
        gate_lock('method', 'payment_methods', 'method.id = p.payment_method_id', owner => 'method.customer_id = ctx.customer',
            rule => 'own_payment_method', repairable => true,
            detail => $$'Use a payment method from this customer''s profile.'$$),
        gate_total('due', 'wanted.price - line.price'),

        gate_rule('order_pending', 'business', $$o.status = 'pending'$$, disclose => true,
            detail => $$format('Only a pending order can be changed, and this one is "%s".', o.status)$$),
        gate_rule('same_product', 'business', 'wanted.product_id = ordered.product_id', repairable => true,
            detail => $$format('Choose an item of product %s.', ordered.product_id)$$),
        gate_rule('another_item', 'business', 'wanted.id <> ordered.id', repairable => true,
            detail => $$'That is the item that was ordered. Choose another, or leave it out.'$$),
        gate_rule('in_stock', 'business', 'wanted.available', repairable => true,
            detail => $$format('Item %s is out of stock. Choose another.', wanted.id)$$),
        gate_rule('gift_card_covers', 'business', 'due.value <= method.balance',
            only_if => $$method.kind = 'gift_card'$$, repairable => true,
            detail => $$format('The gift card has $%s, and $%s is due. Choose another payment method.', method.balance, due.value)$$),

        gate_effect($$UPDATE orders SET status = 'pending (item modified)' WHERE id = o.id$$),
        gate_effect('UPDATE order_lines SET replacement_id = wanted.id
                     WHERE order_id = line.order_id AND item_id = line.item_id AND unit = line.unit'),
        gate_effect('INSERT INTO payments (order_id, method_id, amount) VALUES (o.id, method.id, due.value)
                     RETURNING amount AS charged'),
        gate_effect('UPDATE payment_methods SET balance = balance - due.value WHERE id = method.id',
            only_if => $$method.kind = 'gift_card'$$)]);

-- Items of a delivered order can be returned, in one request. The refund goes to the method that paid,
-- or to one of the customer's gift cards.
-- Our own addition: a person approves a refund above $5,000.
SELECT gate_define('return_delivered_order_items', '1', context => :'signed_in',
    description => 'Take back items of a delivered order. It works once, so collect every item and have it confirmed.',
    schema => $${
        "title": "Return items", "type": "object", "required": ["order_id", "item_ids", "payment_method_id"],
        "properties": {
            "order_id": {"title": "Order", "type": "string"},
            "item_ids": {"title": "Items", "type": "array", "maxItems": 50, "items": {"type": "string"}},
            "payment_method_id": {"title": "Payment method for the refund", "type": "string"}}}$$,
    steps => ARRAY[
        gate_each('item', 'p.item_ids'),
        gate_let('mention', 'array_position(array_positions(p.item_ids, item.value), item.index + 1)'),
        gate_lock('o', 'orders', 'o.id = p.order_id', owner => 'o.customer_id = ctx.customer',
            rule => 'own_order', repairable => true,
            detail => $$'Use the id of one of this customer''s orders, with its "#".'$$),
        gate_lock('line', 'order_lines', 'line.item_id = item.value AND line.unit = mention.value', owner => 'line.order_id = o.id',
            rule => 'item_in_order', repairable => true,
            detail => $$'Use item ids from this order, each no more often than it was ordered.'$$),
        gate_lock('method', 'payment_methods', 'method.id = p.payment_method_id', owner => 'method.customer_id = ctx.customer',
            mode => 'share', rule => 'own_payment_method', repairable => true,
            detail => $$'Use a payment method from this customer''s profile.'$$),
        gate_total('refund', 'line.price'),

        gate_rule('order_delivered', 'business', $$o.status = 'delivered'$$, disclose => true,
            detail => $$format('Only a delivered order can be returned, and this one is "%s".', o.status)$$),
        gate_rule('refund_method', 'business', $$method.id = o.paid_with OR method.kind = 'gift_card'$$, repairable => true,
            detail => $$format('Send the refund to %s, which paid, or to a gift card.', o.paid_with)$$),
        gate_rule('large_refund', 'policy', 'refund.value <= 5000', disclose => true,
            detail => $$'A refund above $5,000 needs approval.'$$),
        gate_show('Customer', 'o.customer_id'),
        gate_show('Refund', 'refund.value'),
        gate_show('Refund goes to', 'method.id'),

        gate_effect($$UPDATE orders SET status = 'return requested' WHERE id = o.id$$),
        gate_effect('UPDATE order_lines SET sent_back = true
                     WHERE order_id = line.order_id AND item_id = line.item_id AND unit = line.unit'),
        gate_effect('INSERT INTO refunds_due VALUES (o.id, method.id, refund.value) RETURNING amount AS refund_due')]);

-- Items of a delivered order can be exchanged, in one request, each for another item of the same
-- product that is in stock. A higher price is charged now, and a gift card must cover it. A lower one
-- is refunded once the goods are back.
SELECT gate_define('exchange_delivered_order_items', '1', context => :'signed_in',
    description => 'Exchange items of a delivered order. It works once, so collect every item and have it confirmed.',
    schema => $${
        "title": "Exchange items", "type": "object",
        "required": ["order_id", "item_ids", "new_item_ids", "payment_method_id"],
        "properties": {
            "order_id": {"title": "Order", "type": "string"},
            "item_ids": {"title": "Items", "type": "array", "maxItems": 50, "items": {"type": "string"}},
            "new_item_ids": {"title": "Replacements, in the same order", "type": "array", "items": {"type": "string"}},
            "payment_method_id": {"title": "Payment method for the difference", "type": "string"}}}$$,
    steps => ARRAY[
        gate_each('item', 'p.item_ids', beside => 'p.new_item_ids'),
        gate_let('mention', 'array_position(array_positions(p.item_ids, item.value), item.index + 1)'),
        gate_lock('o', 'orders', 'o.id = p.order_id', owner => 'o.customer_id = ctx.customer',
            rule => 'own_order', repairable => true,
            detail => $$'Use the id of one of this customer''s orders, with its "#".'$$),
        gate_lock('line', 'order_lines', 'line.item_id = item.value AND line.unit = mention.value', owner => 'line.order_id = o.id',
            rule => 'item_in_order', repairable => true,
            detail => $$'Use item ids from this order, each no more often than it was ordered.'$$),
        gate_lock('ordered', 'items', 'ordered.id = line.item_id', owner => 'true', mode => 'share'),
        gate_lock('wanted', 'items', 'wanted.id = item.beside', owner => 'true', mode => 'share',
            rule => 'item_exists', repairable => true,
            detail => $$'Use an item id from the product''s details, not a product id.'$$),
        gate_lock('method', 'payment_methods', 'method.id = p.payment_method_id', owner => 'method.customer_id = ctx.customer',
            rule => 'own_payment_method', repairable => true,
            detail => $$'Use a payment method from this customer''s profile.'$$),
        gate_total('due', 'wanted.price - line.price'),

        gate_rule('order_delivered', 'business', $$o.status = 'delivered'$$, disclose => true,
            detail => $$format('Only a delivered order can be exchanged, and this one is "%s".', o.status)$$),
        gate_rule('same_product', 'business', 'wanted.product_id = ordered.product_id', repairable => true,
            detail => $$format('Choose an item of product %s.', ordered.product_id)$$),
        gate_rule('another_item', 'business', 'wanted.id <> ordered.id', repairable => true,
            detail => $$'That is the item that was ordered. Choose another, or leave it out.'$$),
        gate_rule('in_stock', 'business', 'wanted.available', repairable => true,
            detail => $$format('Item %s is out of stock. Choose another.', wanted.id)$$),
        gate_rule('gift_card_covers', 'business', 'due.value <= method.balance',
            only_if => $$method.kind = 'gift_card'$$, repairable => true,
            detail => $$format('The gift card has $%s, and $%s is due. Choose another payment method.', method.balance, due.value)$$),

        gate_effect($$UPDATE orders SET status = 'exchange requested' WHERE id = o.id RETURNING due.value AS difference$$),
        gate_effect('UPDATE order_lines SET sent_back = true, replacement_id = wanted.id
                     WHERE order_id = line.order_id AND item_id = line.item_id AND unit = line.unit'),
        gate_effect('INSERT INTO refunds_due VALUES (o.id, method.id, -due.value)', only_if => 'due.value < 0'),
        gate_effect('INSERT INTO payments (order_id, method_id, amount) VALUES (o.id, method.id, due.value)',
            only_if => 'due.value > 0'),
        gate_effect('UPDATE payment_methods SET balance = balance - due.value WHERE id = method.id',
            only_if => $$due.value > 0 AND method.kind = 'gift_card'$$)]);

-- Customers can change their own default address.
SELECT gate_define('modify_user_address', '1', context => :'signed_in', repeatable => true,
    description => 'Change the customer''s default address. Ask the customer to confirm first.',
    schema => $${
        "title": "Change a customer's address", "type": "object",
        "required": ["user_id", "address1", "address2", "city", "state", "country", "zip"],
        "properties": {
            "user_id": {"title": "Customer", "type": "string"},
            "address1": {"title": "Street", "type": "string", "minLength": 1, "maxLength": 200},
            "address2": {"title": "Second line", "type": "string", "maxLength": 200},
            "city": {"title": "City", "type": "string", "minLength": 1, "maxLength": 100},
            "state": {"title": "State", "type": "string", "maxLength": 100},
            "country": {"title": "Country", "type": "string", "minLength": 1, "maxLength": 100},
            "zip": {"title": "Zip code", "type": "string", "maxLength": 20}}}$$,
    steps => ARRAY[
        gate_lock('c', 'customers', 'c.id = p.user_id', owner => 'c.id = ctx.customer',
            rule => 'own_profile', repairable => true,
            detail => $$format('Use the id of the customer who is signed in, %s.', ctx.customer)$$),
        gate_effect('UPDATE customers SET address1 = p.address1, address2 = p.address2, city = p.city,
                                          state = p.state, country = p.country, zip = p.zip WHERE id = c.id')]);
