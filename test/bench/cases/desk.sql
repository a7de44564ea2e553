-- The three heaviest tools of examples/support-desk, against the same gates in PL/pgSQL. Every call has
-- a customer of its own, and the flights spread over 1,000 days.
\ir ../by-hand.sql
\ir ../desk-by-hand.sql
\i examples/support-desk/load.sql
CREATE VIEW numbers AS SELECT generate_series(0, 19999) AS n;
\set customer '(''{"tenant": "t1", "customer": "c-'' || i || ''"}'')::jsonb'

SET search_path = retail, public;
CALL verify_refusals('modify_pending_order_items', 'ada',
    '{"order_id": "#ada-3", "item_ids": ["lamp-400"], "new_item_ids": ["lamp-900"], "payment_method_id": "ada_gift"}', '[
    {"order_id": "#ben-3"}, {"order_id": "#ada-9"}, {"payment_method_id": "ben_gift"}, {"item_ids": [400]}, {"item_ids": ["helmet-s"]},
    {"new_item_ids": []}, {"new_item_ids": ["lamp"]}, {"new_item_ids": ["lamp-400"]}, {"new_item_ids": ["helmet-s"]},
    {"item_ids": ["helmet-m"], "new_item_ids": ["helmet-l"]}, {"item_ids": ["lamp-400", "lamp-400"], "new_item_ids": ["lamp-900", "lamp-900"]}]');
INSERT INTO customers SELECT 'c-' || n, name, address1, address2, city, state, country, zip FROM numbers, customers WHERE id = 'ada';
INSERT INTO payment_methods SELECT 'gift-' || n, 'c-' || n, 'gift_card', 100 FROM numbers;
INSERT INTO items SELECT id || '-' || n, product_id, options, price, available FROM items, numbers WHERE n < 1000;
INSERT INTO orders SELECT 'o-' || n, 'c-' || n, 'pending', 'gift-' || n, address1, address2, city, state, country, zip
FROM numbers, customers WHERE id = 'ada';
INSERT INTO order_lines SELECT 'o-' || n, item_id || '-' || n % 1000, unit, price FROM numbers, order_lines WHERE order_id = '#ada-3';
INSERT INTO payments (order_id, method_id, amount) SELECT 'o-' || n, 'gift-' || n, 109 FROM numbers;
VACUUM ANALYZE;
SELECT against_hand('desk: replace 2 items', 'modify_pending_order_items', calls => 100, context => :'customer', proposal => $$
    format('{"order_id": "o-%1$s", "item_ids": ["lamp-400-%2$s", "helmet-m-%2$s"],
             "new_item_ids": ["lamp-900-%2$s", "helmet-s-%2$s"], "payment_method_id": "gift-%1$s"}', i, i % 1000)$$) \gexec
SELECT bench.verify('each change was paid for', sum(100 - balance) = 55 * (SELECT count(*) / 2 FROM order_lines WHERE replacement_id IS NOT NULL))
FROM payment_methods WHERE id LIKE 'gift-%';

SET search_path = airline, public;
CALL verify_refusals('book_reservation', 'ben', '{
    "user_id": "ben", "origin": "PDX", "destination": "DEN", "flight_type": "one_way", "cabin": "business",
    "flights": [{"flight_number": "GC1", "date": "2030-06-10"}], "passengers": [{"first_name": "B", "last_name": "S", "dob": "1990-01-01"}],
    "payment_methods": [{"payment_id": "ben_card", "amount": 600}], "total_baggages": 0, "nonfree_baggages": 0, "insurance": "no"}', '[
    {"user_id": "ada"}, {"flight_type": "round_trip"}, {"total_baggages": 3}, {"insurance": "yes"}, {"passengers": [{"first_name": "B"}]},
    {"flights": [{"flight_number": "GC1", "date": "2030-06-03"}]}, {"flights": [{"flight_number": "GC1", "date": "2030-06-20"}]},
    {"payment_methods": [{"payment_id": "ben_gift", "amount": 600}]}, {"payment_methods": [{"payment_id": "ada_card", "amount": 600}]}]');
CALL verify_refusals('update_reservation_flights', 'ben',
    '{"reservation_id": "BEN1", "cabin": "economy", "flights": [{"flight_number": "GC5", "date": "2030-06-10"}], "payment_id": "ben_gift"}', '[
    {"reservation_id": "ADA1"}, {"reservation_id": "BEN2"}, {"cabin": "business"}, {"payment_id": "ben_certificate"}, {"payment_id": "ada_gift"},
    {"flights": [{"flight_number": "GC1", "date": "2030-06-10"}]}, {"flights": [{"flight_number": "GC5", "date": "tomorrow"}]},
    {"reservation_id": "BEN2", "flights": [{"flight_number": "GC4", "date": "2030-06-03"}]}]');
INSERT INTO customers SELECT 'c-' || n, 'Name', 'regular' FROM numbers;
INSERT INTO payment_methods SELECT kind || '-' || n, 'c-' || n, kind, balance
FROM numbers, (VALUES ('gift_card', 300), ('credit_card', NULL)) AS method (kind, balance);
INSERT INTO flights SELECT 'other-' || n, 'AAA', 'BBB' FROM numbers WHERE n < 300;
INSERT INTO departures SELECT number, date '2031-01-01' + n, 'available' FROM flights, numbers WHERE number LIKE 'GC%' AND n <= 1000;
INSERT INTO fares SELECT flight_number, date, cabin, 140, 500
FROM departures, unnest('{basic_economy,economy,business}'::text[]) AS cabin WHERE date >= '2031-01-01';
INSERT INTO reservations SELECT 'r-' || n, 'c-' || n, 'PDX', 'DEN', 'round_trip', 'economy', 0, 0, false, now() FROM numbers;
INSERT INTO legs SELECT 'r-' || n, k, 'GC' || k + 1, date '2031-01-01' + n % 1000 + k, 120 FROM numbers, generate_series(0, 1) AS k;
INSERT INTO passengers SELECT 'r-' || n, k, 'First', 'Last', '1990-01-01' FROM numbers, generate_series(0, 1) AS k;
INSERT INTO payments (reservation_id, method_id, amount) SELECT 'r-' || n, 'credit_card-' || n, 480 FROM numbers;
VACUUM ANALYZE;
SELECT against_hand('desk: book 2 flights for 2', 'book_reservation', calls => 100, context => :'customer', proposal => $$
    format('{"user_id": "c-%1$s", "origin": "PDX", "destination": "DEN", "flight_type": "round_trip", "cabin": "economy",
             "flights": [{"flight_number": "GC1", "date": "%2$s"}, {"flight_number": "GC2", "date": "%3$s"}],
             "passengers": [{"first_name": "Ada", "last_name": "Example", "dob": "1990-01-01"},
                            {"first_name": "Kit", "last_name": "Example", "dob": "2018-07-07"}],
             "payment_methods": [{"payment_id": "gift_card-%1$s", "amount": 300}, {"payment_id": "credit_card-%1$s", "amount": 370}],
             "total_baggages": 3, "nonfree_baggages": 1, "insurance": "yes"}',
           i, date '2031-01-01' + i % 1000, date '2031-01-02' + i % 1000)$$) \gexec
SELECT against_hand('desk: change 1 of 2 flights', 'update_reservation_flights', calls => 100, context => :'customer', proposal => $$
    format('{"reservation_id": "r-%1$s", "cabin": "economy", "payment_id": "gift_card-%1$s",
             "flights": [{"flight_number": "GC5", "date": "%2$s"}, {"flight_number": "GC2", "date": "%3$s"}]}',
           i, date '2031-01-01' + i % 1000, date '2031-01-02' + i % 1000)$$) \gexec
SELECT bench.verify('each booking took four seats, and no change took any',
                    sum(500 - seats_left) = 4 * (SELECT count(*) FROM reservations WHERE id LIKE 'R%'))
FROM fares WHERE date >= '2031-01-01';
SELECT bench.verify('each change cost $40', bool_and(amount = 40)) FROM payments WHERE reservation_id LIKE 'r-%' AND method_id LIKE 'gift%';
