\i test/fixtures/fresh.sql
\i test/desk/load.sql
SET search_path = retail, public;

-- No customer waits for a whole table, at either desk.
SELECT count(DISTINCT operation), count(*) FILTER (WHERE turn = 'table') FROM gate_contracts, gate_explain(operation);

-- Cancelling. A mistyped id and another customer's order look the same.
SELECT try('ada', 'cancel_pending_order', '{"order_id": "#ada-1", "reason": "too dear"}');
SELECT try('ada', 'cancel_pending_order', jsonb_build_object('order_id', id, 'reason', 'no longer needed'))
FROM unnest('{ada-1,#ben-1,#ada-7,#ada-1,#ada-1}'::text[]) AS id;

-- Another payment method, once. The model mends its call within the task, and a gift card is paid back.
SELECT try('ada', 'modify_pending_order_payment', jsonb_build_object('order_id', '#ada-3', 'payment_method_id', id), 'chat 1')
FROM unnest('{ada_card,ben_card,ada_gift,ada_paypal}'::text[]) AS id;
SELECT try('ada', 'modify_pending_order_payment', '{"order_id": "#ada-3", "payment_method_id": "ada_card"}');
SELECT try('ada', 'modify_pending_order_payment', '{"order_id": "#ada-2", "payment_method_id": "ada_gift"}');
SELECT balance FROM payment_methods WHERE id = 'ada_gift';
SELECT try('ada', 'cancel_pending_order', '{"order_id": "#ada-2", "reason": "ordered by mistake"}');
SELECT balance FROM payment_methods WHERE id = 'ada_gift';
SELECT method_id, amount FROM payments WHERE order_id = '#ada-2' ORDER BY id;

-- Changing and exchanging items. These orders have two lamps and a helmet.
SELECT try('ben', operation, jsonb_build_object('order_id', id, 'item_ids', old, 'new_item_ids', new, 'payment_method_id', 'ben_gift'))
FROM (VALUES ('modify_pending_order_items', '#ben-3'), ('exchange_delivered_order_items', '#ben-9')) AS tool (operation, id),
     (VALUES (1, '{lamp-400}'::text[], '{}'::text[]),
             (2, '{lamp-400,lamp-400,lamp-400}', '{lamp-900,lamp-900,lamp-900}'),
             (3, '{lamp-400}', '{lamp}'),
             (4, '{lamp-400,helmet-m,lamp-400}', '{lamp-400,helmet-l,helmet-s}'),
             (5, '{lamp-400,lamp-400}', '{lamp-900,lamp-900}'),
             (6, '{lamp-400,helmet-m}', '{lamp-900,helmet-s}')) AS call (n, old, new)
ORDER BY id, n;
SELECT try('ben', 'exchange_delivered_order_items', jsonb_build_object('order_id', id, 'item_ids', '{helmet-m}'::text[],
                                                                       'new_item_ids', '{helmet-s}'::text[], 'payment_method_id', 'ben_gift'))
FROM unnest('{#ben-9,#ben-9,#ben-4}'::text[]) AS id;
SELECT try('ben', 'modify_pending_order_items', '{"order_id": "#ben-3", "item_ids": ["lamp-400"], "new_item_ids": ["lamp-900"], "payment_method_id": "ben_card"}');
SELECT try('ben', 'exchange_delivered_order_items', '{"order_id": "#ben-7", "item_ids": ["lamp-400"], "new_item_ids": ["lamp-900"], "payment_method_id": "ben_card"}');
SELECT balance FROM payment_methods WHERE id = 'ben_gift';

-- Returns.
SELECT try('cho', 'return_delivered_order_items', jsonb_build_object('order_id', id, 'item_ids', '{lamp-400,lamp-400}'::text[], 'payment_method_id', method))
FROM (VALUES ('#cho-8', 'cho_card'), ('#cho-3', 'cho_card'), ('#cho-9', 'cho_paypal'), ('#cho-9', 'cho_gift')) AS call (id, method);
SELECT * FROM order_lines WHERE sent_back OR replacement_id IS NOT NULL ORDER BY order_id, item_id, unit;
SELECT * FROM refunds_due ORDER BY order_id;

-- Addresses. One may be corrected within a task.
\set address '{"address1": "9 Elm Row", "address2": "", "city": "Salem", "state": "OR", "country": "USA"}'
SELECT try('dev', 'modify_pending_order_address', :'address'::jsonb || jsonb_build_object('order_id', id, 'zip', zip), 'chat 2')
FROM (VALUES ('#dev-7', '97301'), ('#dev-1', '97301'), ('#dev-1', '97302')) AS call (id, zip);
SELECT try('dev', 'modify_user_address', :'address'::jsonb || jsonb_build_object('user_id', id, 'zip', '97303'))
FROM unnest('{ada,dev}'::text[]) AS id;
SELECT id, zip FROM orders WHERE city = 'Salem' UNION ALL SELECT id, zip FROM customers WHERE city = 'Salem';

-- Large refunds wait for one reviewer, or for two.
SELECT try('dev', 'return_delivered_order_items', '{"order_id": "#dev-11", "item_ids": ["cargo-long"], "payment_method_id": "dev_gift"}');
SELECT try('dev', 'cancel_pending_order', '{"order_id": "#dev-6", "reason": "ordered by mistake"}');
SELECT approvals_needed, shown -> 'Customer', shown -> 'Refund', shown -> 'Refund goes to' FROM gate_holds ORDER BY 1;
SELECT id FROM gate_holds WHERE approvals_needed = 2 \gset
SELECT reviewer, action, result FROM unnest('{ann,bob}'::text[]) AS reviewer, gate_approve(:'id', reviewer);

\i test/desk/unload.sql
