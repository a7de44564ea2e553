-- A made-up bicycle shop.
INSERT INTO customers VALUES
    ('ada', 'Ada Example', '1 Mill Lane', '', 'Springfield', 'OR', 'USA', '97477'),
    ('ben', 'Ben Sample', '22 Quay Street', 'Flat 3', 'Fairview', 'TX', 'USA', '75069'),
    ('cho', 'Cho Specimen', '305 Orchard Road', '', 'Riverton', 'UT', 'USA', '84065'),
    ('dev', 'Dev Instance', '48 Kiln Court', '', 'Georgetown', 'KY', 'USA', '40324');

-- Each has ada_card, ada_paypal and ada_gift, and so on.
INSERT INTO payment_methods
SELECT id || suffix, id, kind, balance
FROM customers, (VALUES ('_card', 'credit_card', NULL), ('_paypal', 'paypal', NULL), ('_gift', 'gift_card', 100))
    AS method (suffix, kind, balance);

INSERT INTO products VALUES ('helmet', 'Helmet'), ('lamp', 'Front lamp'), ('cargo', 'Electric cargo bike');
INSERT INTO items VALUES
    ('helmet-s', 'helmet', 'small', 55, true),
    ('helmet-m', 'helmet', 'medium', 60, true),
    ('helmet-l', 'helmet', 'large', 65, false),
    ('lamp-400', 'lamp', '400 lumens', 24.50, true),
    ('lamp-900', 'lamp', '900 lumens', 84.50, true),
    ('cargo-short', 'cargo', 'short bed', 5900, true),
    ('cargo-long', 'cargo', 'long bed', 6400, true);

-- Each has twelve orders, paid by card: #ada-1 to #ada-6 are pending, and #ada-7 to #ada-12 delivered.
INSERT INTO orders
SELECT format('#%s-%s', id, n), id, CASE WHEN n <= 6 THEN 'pending' ELSE 'delivered' END, id || '_card',
       address1, address2, city, state, country, zip
FROM customers, generate_series(1, 12) AS n;

INSERT INTO order_lines (order_id, item_id, unit, price)
SELECT format('#%s-%s', customers.id, n), items.id, unit, items.price
FROM customers,
     (VALUES ('{1,2,3,7,8,9}'::integer[], 'lamp-400', 1),
             ('{2,3,4,8,9,10}', 'helmet-m', 1),
             ('{3,9}', 'lamp-400', 2),
             ('{5,6,11,12}', 'cargo-long', 1),
             ('{6,12}', 'cargo-long', 2)) AS line (orders, item_id, unit)
     JOIN items ON items.id = item_id, unnest(orders) AS n;

INSERT INTO payments (order_id, method_id, amount)
SELECT id, paid_with, sum(price) FROM orders JOIN order_lines ON order_id = id GROUP BY id ORDER BY id;
