-- Puts tau-bench's two databases in the desks' tables. The caller has filled "files" with its JSON.
CREATE TEMP VIEW records AS SELECT name AS file, key AS id, value AS v FROM files, jsonb_each(content);

SET search_path = retail;
TRUNCATE customers, products CASCADE;
INSERT INTO customers
SELECT id, concat_ws(' ', v #>> '{name,first_name}', v #>> '{name,last_name}'), a.*
FROM records,
     jsonb_to_record(v -> 'address') AS a (address1 text, address2 text, city text, state text, country text, zip text)
WHERE file = 'retail/users';
INSERT INTO payment_methods
SELECT key, id, value ->> 'source', (value -> 'balance')::numeric
FROM records, jsonb_each(v -> 'payment_methods') WHERE file = 'retail/users';
INSERT INTO products SELECT id, v ->> 'name' FROM records WHERE file = 'retail/products';
INSERT INTO items
SELECT key, id, value ->> 'options', (value -> 'price')::numeric, (value -> 'available')::boolean
FROM records, jsonb_each(v -> 'variants') WHERE file = 'retail/products';
INSERT INTO orders
SELECT id, v ->> 'user_id', v ->> 'status', v #>> '{payment_history,0,payment_method_id}', a.*
FROM records, jsonb_to_record(v -> 'address') AS a (address1 text, address2 text, city text, state text, country text, zip text)
WHERE file = 'retail/orders';
INSERT INTO order_lines
SELECT id, item_id, row_number() OVER (PARTITION BY id, item_id), price
FROM records, jsonb_to_recordset(v -> 'items') AS (item_id text, price numeric) WHERE file = 'retail/orders';
INSERT INTO payments (order_id, method_id, amount)
SELECT id, payment_method_id, CASE transaction_type WHEN 'refund' THEN -amount ELSE amount END
FROM records, jsonb_to_recordset(v -> 'payment_history') AS (transaction_type text, payment_method_id text, amount numeric)
WHERE file = 'retail/orders';

SET search_path = airline;
TRUNCATE customers, flights CASCADE;
INSERT INTO customers
SELECT id, concat_ws(' ', v #>> '{name,first_name}', v #>> '{name,last_name}'), v ->> 'membership'
FROM records WHERE file = 'airline/users';
INSERT INTO payment_methods
SELECT key, id, value ->> 'source', (value -> 'amount')::numeric
FROM records, jsonb_each(v -> 'payment_methods') WHERE file = 'airline/users';
INSERT INTO flights SELECT id, v ->> 'origin', v ->> 'destination' FROM records WHERE file = 'airline/flights';
INSERT INTO departures
SELECT id, key::date, value ->> 'status' FROM records, jsonb_each(v -> 'dates') WHERE file = 'airline/flights';
INSERT INTO fares
SELECT id, key::date, cabin, (value -> 'prices' -> cabin)::numeric, coalesce((value -> 'available_seats' -> cabin)::integer, 0)
FROM records, jsonb_each(v -> 'dates'), unnest('{basic_economy,economy,business}'::text[]) AS cabin
WHERE file = 'airline/flights';
-- The benchmark's clock stands still, so each booking is made as old as it is there.
INSERT INTO reservations
SELECT id, user_id, origin, destination, flight_type, cabin, total_baggages, nonfree_baggages, insurance = 'yes',
       now() - make_interval(secs => extract(epoch FROM timestamp '2024-05-15 15:00' - created_at))
FROM records, jsonb_to_record(v) AS (user_id text, origin text, destination text, flight_type text, cabin text,
                                     total_baggages integer, nonfree_baggages integer, insurance text, created_at timestamp)
WHERE file = 'airline/reservations';
INSERT INTO legs
SELECT id, n - 1, leg ->> 'flight_number', (leg ->> 'date')::date, (leg -> 'price')::numeric
FROM records, jsonb_array_elements(v -> 'flights') WITH ORDINALITY AS l (leg, n) WHERE file = 'airline/reservations';
INSERT INTO passengers
SELECT id, n - 1, person ->> 'first_name', person ->> 'last_name', (person ->> 'dob')::date
FROM records, jsonb_array_elements(v -> 'passengers') WITH ORDINALITY AS p (person, n) WHERE file = 'airline/reservations';
INSERT INTO payments (reservation_id, method_id, amount)
SELECT id, payment_id, amount
FROM records, jsonb_to_recordset(v -> 'payment_history') AS (payment_id text, amount numeric) WHERE file = 'airline/reservations';

-- It calls an episode's new bookings HATHAT, HATHAU and HATHAV.
ALTER TABLE reservations ALTER id SET DEFAULT 'HATHA' || chr(ascii('S') + nextval('reservation_numbers')::integer);

RESET search_path;
ANALYZE;
