CREATE TABLE customers (
    id text PRIMARY KEY,
    name text NOT NULL,
    address1 text NOT NULL, address2 text NOT NULL, city text NOT NULL,
    state text NOT NULL, country text NOT NULL, zip text NOT NULL
);

-- No CHECK keeps a balance above zero, so that the tests show what the contracts do alone.
CREATE TABLE payment_methods (
    id text PRIMARY KEY,
    customer_id text NOT NULL REFERENCES customers,
    kind text NOT NULL CHECK (kind IN ('credit_card', 'paypal', 'gift_card')),
    balance numeric(12,2) CHECK ((balance IS NOT NULL) = (kind = 'gift_card'))
);

CREATE TABLE products (
    id text PRIMARY KEY,
    name text NOT NULL
);

-- An item is a product in one size, colour and so on.
CREATE TABLE items (
    id text PRIMARY KEY,
    product_id text NOT NULL REFERENCES products,
    options text NOT NULL,
    price numeric(12,2) NOT NULL,
    available boolean NOT NULL
);

CREATE TABLE orders (
    id text PRIMARY KEY,
    customer_id text NOT NULL REFERENCES customers,
    status text NOT NULL,
    paid_with text NOT NULL REFERENCES payment_methods,
    address1 text NOT NULL, address2 text NOT NULL, city text NOT NULL,
    state text NOT NULL, country text NOT NULL, zip text NOT NULL,
    cancel_reason text
);

-- One row for each unit: two of one item are units 1 and 2. The desk notes what is to be replaced or
-- returned, and the warehouse acts on it.
CREATE TABLE order_lines (
    order_id text REFERENCES orders,
    item_id text REFERENCES items,
    unit integer,
    price numeric(12,2) NOT NULL,
    replacement_id text REFERENCES items,
    sent_back boolean NOT NULL DEFAULT false,
    PRIMARY KEY (order_id, item_id, unit)
);

-- A refund is a negative payment.
CREATE TABLE payments (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    order_id text NOT NULL REFERENCES orders,
    method_id text NOT NULL REFERENCES payment_methods,
    amount numeric(12,2) NOT NULL
);
CREATE INDEX ON payments (order_id);

-- What the customer gets once the goods are back.
CREATE TABLE refunds_due (
    order_id text PRIMARY KEY REFERENCES orders,
    method_id text NOT NULL REFERENCES payment_methods,
    amount numeric(12,2) NOT NULL
);
