CREATE TABLE customers (
    id text PRIMARY KEY,
    name text NOT NULL,
    membership text NOT NULL CHECK (membership IN ('regular', 'silver', 'gold'))
);

-- No CHECK keeps a balance or a count of seats above zero, so that the tests show what the contracts
-- do alone.
CREATE TABLE payment_methods (
    id text PRIMARY KEY,
    customer_id text NOT NULL REFERENCES customers,
    kind text NOT NULL CHECK (kind IN ('credit_card', 'gift_card', 'certificate')),
    balance numeric(12,2) CHECK ((balance IS NULL) = (kind = 'credit_card'))
);

-- Free checked bags for each passenger.
CREATE TABLE bag_allowances (
    membership text,
    cabin text,
    bags integer NOT NULL,
    PRIMARY KEY (membership, cabin)
);
INSERT INTO bag_allowances VALUES
    ('regular', 'basic_economy', 0), ('regular', 'economy', 1), ('regular', 'business', 2),
    ('silver', 'basic_economy', 1), ('silver', 'economy', 2), ('silver', 'business', 3),
    ('gold', 'basic_economy', 2), ('gold', 'economy', 3), ('gold', 'business', 3);

CREATE TABLE flights (
    number text PRIMARY KEY,
    origin text NOT NULL,
    destination text NOT NULL
);

-- A flight on one day.
CREATE TABLE departures (
    flight_number text REFERENCES flights,
    date date,
    status text NOT NULL CHECK (status IN ('available', 'on time', 'delayed', 'flying', 'landed', 'cancelled')),
    PRIMARY KEY (flight_number, date)
);

-- A cabin of a departure. It needs a price only while the departure is available.
CREATE TABLE fares (
    flight_number text,
    date date,
    cabin text,
    price numeric(12,2),
    seats_left integer NOT NULL,
    PRIMARY KEY (flight_number, date, cabin),
    FOREIGN KEY (flight_number, date) REFERENCES departures
);

CREATE SEQUENCE reservation_numbers START 1001;
CREATE TABLE reservations (
    id text PRIMARY KEY DEFAULT 'R' || nextval('reservation_numbers'),
    customer_id text NOT NULL REFERENCES customers,
    origin text NOT NULL,
    destination text NOT NULL,
    flight_type text NOT NULL,
    cabin text NOT NULL,
    bags integer NOT NULL,
    paid_bags integer NOT NULL,
    insured boolean NOT NULL,
    booked_at timestamptz NOT NULL,
    cancelled boolean NOT NULL DEFAULT false,
    -- It was changed or cancelled while one of its flights was delayed.
    upset_by_delay boolean NOT NULL DEFAULT false
);
CREATE INDEX ON reservations (customer_id);

-- The price is what each passenger paid.
CREATE TABLE legs (
    reservation_id text REFERENCES reservations,
    position integer,
    flight_number text NOT NULL,
    date date NOT NULL,
    price numeric(12,2) NOT NULL,
    PRIMARY KEY (reservation_id, position),
    FOREIGN KEY (flight_number, date) REFERENCES departures
);

CREATE TABLE passengers (
    reservation_id text REFERENCES reservations,
    position integer,
    first_name text NOT NULL,
    last_name text NOT NULL,
    born date NOT NULL,
    PRIMARY KEY (reservation_id, position)
);

-- A refund is a negative payment.
CREATE TABLE payments (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    reservation_id text NOT NULL REFERENCES reservations,
    method_id text NOT NULL REFERENCES payment_methods,
    amount numeric(12,2) NOT NULL
);
CREATE INDEX ON payments (reservation_id);

-- The certificates that the desk has given.
CREATE TABLE compensations (
    certificate_id text PRIMARY KEY REFERENCES payment_methods,
    customer_id text NOT NULL REFERENCES customers,
    amount numeric(12,2) NOT NULL
);
CREATE INDEX ON compensations (customer_id);
