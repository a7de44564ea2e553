\i test/fixtures/fresh.sql
\i test/desk/load.sql
SET search_path = airline, public;
CREATE TABLE seats_before AS TABLE fares;

-- 'GC1 10, GC2 11' is two flights, on those days of June.
CREATE FUNCTION flights(list text) RETURNS jsonb RETURN (
    SELECT jsonb_build_object('flights', jsonb_agg(jsonb_build_object('flight_number', left(f, 3), 'date', '2030-06-' || right(f, 2))))
    FROM string_to_table(list, ', ') AS f);
CREATE FUNCTION party(size integer) RETURNS jsonb RETURN (
    SELECT jsonb_build_object('passengers', jsonb_agg(jsonb_build_object('first_name', 'No. ' || n, 'last_name', 'Sample', 'dob', '1980-02-03')))
    FROM generate_series(1, size) AS n);

-- Booking: two seats at $140, insurance at $30 each, and one bag past the allowance.
INSERT INTO payment_methods VALUES ('ben_card2', 'ben', 'credit_card', NULL);
CREATE FUNCTION book(changes jsonb, task text = gen_random_uuid()) RETURNS text RETURN try('ben', 'book_reservation', '{
    "user_id": "ben", "origin": "PDX", "destination": "DEN", "flight_type": "one_way", "cabin": "economy",
    "total_baggages": 3, "nonfree_baggages": 1, "insurance": "yes",
    "payment_methods": [{"payment_id": "ben_certificate", "amount": 100}, {"payment_id": "ben_gift", "amount": 290}]}'
    || flights('GC1 10') || party(2) || changes, task);
SELECT book('{"user_id": "ada"}');
SELECT book(party(6));
SELECT book(flights(list)) FROM unnest('{GC1 20,GC1 03,GC4 10,"GC2 10, GC1 11","GC1 10, GC5 11"}'::text[]) AS list;
SELECT book('{"flight_type": "round_trip"}');
SELECT book('{"cabin": "business", "nonfree_baggages": 0}' || party(4));
SELECT book('{"payment_methods": [{"payment_id": "ada_card", "amount": 390}]}');
SELECT book('{"payment_methods": [{"payment_id": "ben_card", "amount": 90}, {"payment_id": "ben_card2", "amount": 300}]}');
SELECT book('{"payment_methods": [{"payment_id": "ben_gift", "amount": 390}]}');
SELECT book('{"payment_methods": [{"payment_id": "ben_gift", "amount": 195}, {"payment_id": "ben_gift", "amount": 195}]}');

-- In one task: a slip, its repair, the same trip paid in another way, and another trip.
SELECT book('{"nonfree_baggages": 0}', 'chat');
SELECT book('{}', 'chat');
SELECT book('{"payment_methods": [{"payment_id": "ben_card", "amount": 390}]}', 'chat');
SELECT book('{"destination": "BOS", "payment_methods": [{"payment_id": "ben_card", "amount": 670}]}' || flights('GC1 11, GC3 11'), 'chat');
SELECT id, balance FROM payment_methods WHERE customer_id = 'ben' ORDER BY id;

-- Changing flights. ADA1 keeps the price of its way back.
SELECT reservation, list, try(lower(left(reservation, 3)), 'update_reservation_flights',
    jsonb_build_object('reservation_id', reservation, 'cabin', cabin, 'payment_id', method) || flights(list))
FROM (VALUES ('ADA1', 'economy', 'GC5 10', 'ada_card'),
             ('ADA1', 'economy', 'GC5 02, GC2 11', 'ada_card'),
             ('ADA1', 'economy', 'GC5 10, GC2 11', 'ada_certificate'),
             ('ADA1', 'business', 'GC5 10, GC2 11', 'ada_gift'),
             ('ADA1', 'economy', 'GC5 10, GC2 11', 'ada_gift'),
             ('DEV1', 'economy', 'GC3 10', 'dev_card'),
             ('DEV1', 'economy', 'GC1 10', 'dev_card'),
             ('BEN1', 'economy', 'GC1 10', 'ben_card'),
             ('BEN1', 'economy', 'GC5 10', 'ben_card'),
             ('CHO1', 'business', 'GC1 10, GC2 11', 'cho_card'),
             ('CHO1', 'business', 'GC1 01, GC2 11', 'cho_card')) AS call (reservation, cabin, list, method);

-- Bags: six are free for two gold members in economy.
SELECT try('ada', 'update_reservation_baggages',
    jsonb_build_object('reservation_id', 'ADA1', 'total_baggages', bags, 'nonfree_baggages', extra, 'payment_id', method))
FROM (VALUES (1, 0, 'ada_gift'), (7, 0, 'ada_gift'), (7, 1, 'ada_certificate'), (12, 6, 'ada_gift'), (7, 1, 'ada_gift'), (8, 2, 'ada_gift'))
    AS call (bags, extra, method);
SELECT balance FROM payment_methods WHERE id = 'ada_gift';

SELECT try('ada', 'update_reservation_passengers', '{"reservation_id": "ADA1"}' || party(size)) FROM unnest('{1,3,2}'::integer[]) AS size;
SELECT * FROM passengers WHERE reservation_id = 'ADA1' ORDER BY position;

-- Cancelling: another's, uninsured, partly flown; then insured, called off, just booked; and twice.
SELECT id, try(customer, 'cancel_reservation', jsonb_build_object('reservation_id', id))
FROM (VALUES ('ben', 'ADA1'), ('ben', 'BEN1'), ('cho', 'CHO1'), ('ada', 'ADA1'), ('ben', 'BEN2'), ('dev', 'DEV1'), ('dev', 'DEV1')) AS call (customer, id);
SELECT method_id, sum(amount), count(*) FROM payments WHERE reservation_id = 'ADA1' GROUP BY 1 ORDER BY 1;
SELECT try('dev', 'update_reservation_flights', '{"reservation_id": "DEV1", "cabin": "economy", "payment_id": "dev_card"}' || flights('GC4 10'));

-- Certificates: none for a regular member, one for a cancelled flight, and one for a delay after the change.
SELECT id, amount, try(id, 'send_certificate', jsonb_build_object('user_id', id, 'amount', amount))
FROM (VALUES ('ben', 100), ('ada', 200), ('ada', 50), ('ada', 100), ('ada', 100), ('cho', 50)) AS call (id, amount);
SELECT try('cho', 'update_reservation_flights', '{"reservation_id": "CHO2", "cabin": "economy", "payment_id": "cho_card"}' || flights('GC1 11'));
SELECT try('cho', 'send_certificate', '{"user_id": "cho", "amount": 50}');
SELECT c.customer_id, kind, balance FROM compensations c JOIN payment_methods ON id = certificate_id ORDER BY 1;

-- The seats that were taken and given back.
SELECT flight_number, date, cabin, f.seats_left - b.seats_left
FROM fares f JOIN seats_before b USING (flight_number, date, cabin) WHERE f.seats_left <> b.seats_left ORDER BY 1, 2, 3;

\i test/desk/unload.sql
