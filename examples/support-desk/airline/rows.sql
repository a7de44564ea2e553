-- A made-up airline.
INSERT INTO customers VALUES
    ('ada', 'Ada Example', 'gold'), ('ben', 'Ben Sample', 'regular'),
    ('cho', 'Cho Specimen', 'silver'), ('dev', 'Dev Instance', 'regular');

-- Each has ada_card, ada_gift and ada_certificate, and so on.
INSERT INTO payment_methods
SELECT id || suffix, id, kind, balance
FROM customers, (VALUES ('_card', 'credit_card', NULL), ('_gift', 'gift_card', 300), ('_certificate', 'certificate', 150))
    AS method (suffix, kind, balance);

INSERT INTO flights VALUES
    ('GC1', 'PDX', 'DEN'), ('GC2', 'DEN', 'PDX'), ('GC3', 'DEN', 'BOS'), ('GC4', 'PDX', 'BOS'), ('GC5', 'PDX', 'DEN');

INSERT INTO departures
SELECT number, date::date, status
FROM flights, (VALUES ('2030-06-01', 'landed'), ('2030-06-02', 'cancelled'), ('2030-06-03', 'delayed'),
                      ('2030-06-10', 'available'), ('2030-06-11', 'available')) AS day (date, status);

INSERT INTO fares
SELECT flight_number, date, cabin, price, seats
FROM departures, (VALUES ('basic_economy', 80, 9), ('economy', 140, 9), ('business', 600, 3)) AS fare (cabin, price, seats);

INSERT INTO reservations VALUES
    ('ADA1', 'ada', 'PDX', 'DEN', 'round_trip', 'economy', 2, 0, true, now() - interval '9 days'),
    ('ADA2', 'ada', 'PDX', 'DEN', 'one_way', 'economy', 0, 0, false, now() - interval '9 days'),
    ('BEN1', 'ben', 'PDX', 'DEN', 'one_way', 'basic_economy', 1, 1, false, now() - interval '9 days'),
    ('BEN2', 'ben', 'PDX', 'BOS', 'one_way', 'economy', 0, 0, false, now() - interval '9 days'),
    ('CHO1', 'cho', 'PDX', 'DEN', 'round_trip', 'business', 0, 0, false, now() - interval '9 days'),
    ('CHO2', 'cho', 'PDX', 'DEN', 'one_way', 'economy', 0, 0, false, now() - interval '9 days'),
    ('DEV1', 'dev', 'PDX', 'BOS', 'one_way', 'economy', 0, 0, false, now() - interval '2 hours');

INSERT INTO legs VALUES
    ('ADA1', 0, 'GC1', '2030-06-10', 120), ('ADA1', 1, 'GC2', '2030-06-11', 120),
    ('ADA2', 0, 'GC1', '2030-06-02', 120),
    ('BEN1', 0, 'GC5', '2030-06-10', 70),
    ('BEN2', 0, 'GC4', '2030-06-02', 120),
    ('CHO1', 0, 'GC1', '2030-06-01', 550), ('CHO1', 1, 'GC2', '2030-06-10', 550),
    ('CHO2', 0, 'GC1', '2030-06-03', 120),
    ('DEV1', 0, 'GC1', '2030-06-10', 140), ('DEV1', 1, 'GC3', '2030-06-10', 140);

INSERT INTO passengers
SELECT r.id, 0, split_part(name, ' ', 1), split_part(name, ' ', 2), '1990-01-01'
FROM reservations r JOIN customers c ON c.id = customer_id;
INSERT INTO passengers VALUES ('ADA1', 1, 'Kit', 'Example', '2018-07-07');

INSERT INTO payments (reservation_id, method_id, amount)
SELECT id, customer_id || '_card',
       50 * paid_bags + (SELECT count(*) FROM passengers WHERE reservation_id = id)
                      * (SELECT sum(price) + 30 * insured::integer FROM legs WHERE reservation_id = id)
FROM reservations ORDER BY id;
