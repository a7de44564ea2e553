-- Payments to suppliers. Ann reviews for one tenant under a pinned name, Bob for all, and Eve audits.
CREATE EXTENSION gatecheck;
CREATE ROLE page_owner;
CREATE ROLE page_people;
CREATE ROLE page_ann LOGIN PASSWORD 'ann’s wörd' IN ROLE page_people;
CREATE ROLE page_bob LOGIN PASSWORD 'bob' IN ROLE page_people;
CREATE ROLE page_eve LOGIN PASSWORD 'eve' IN ROLE page_people;
CREATE ROLE page_leaver LOGIN PASSWORD 'leaver' IN ROLE page_people;
CREATE ROLE page_trusted LOGIN;
GRANT CREATE ON SCHEMA public TO page_owner;
GRANT EXECUTE ON FUNCTION gate_define TO page_owner;
SET ROLE page_owner;

CREATE TABLE suppliers (id serial PRIMARY KEY, name text, account text, balance numeric);
CREATE TABLE payments (id serial PRIMARY KEY, supplier integer REFERENCES suppliers, account text, given jsonb);

SELECT gate_define('pay', '1', $$
    {"type": "object", "title": "Pay a supplier", "required": ["supplier", "amount"], "properties": {
        "supplier": {"type": "integer", "title": "Supplier number"},
        "amount": {"type": "number", "title": "Amount to pay", "exclusiveMinimum": 0},
        "memo": {"anyOf": [{"type": "string"}, {"type": "null"}], "default": null},
        "invoiceNumber": {"type": "integer"},
        "speed": {"$ref": "#/$defs/Speed"},
        "urgent": {"type": "boolean"},
        "lines": {"type": "array", "items": {"$ref": "#/$defs/Line"}}},
     "$defs": {"Speed": {"enum": ["slow", "fast"]},
               "Line": {"type": "object", "required": ["what"],
                        "properties": {"what": {"type": "string", "title": "What for"}}}}}$$,
    ARRAY[gate_lock('s', 'suppliers', 's.id = p.supplier', owner => 'true'),
          gate_rule('within_balance', 'business', 'p.amount <= s.balance',
                    detail => $$format('Only %s is owed.', s.balance)$$, repairable => true),
          gate_rule('small', 'policy', 'p.amount <= 500', detail => $$'More than 500 needs a review.'$$),
          gate_rule('huge', 'policy', 'p.amount <= 5000', approvals => 2),
          gate_show('payee', 's.name'),
          gate_effect('INSERT INTO payments (supplier, account, given) VALUES (s.id, s.account, gate.given)
                       RETURNING account AS paid_to')]);

SELECT gate_define('ping', '1', '{"type": "object", "properties": {"n": {"type": "integer"}}}',
                   ARRAY[gate_rule('never', 'policy', 'false')], hold_for => '90 minutes');

SELECT gate_grant('pay', 'page_ann', 'review', '{"tenant": "acme", "actor": "Ann"}');
SELECT gate_grant(operation, 'page_bob', 'review'), gate_grant(operation, 'page_eve', 'audit')
FROM unnest('{pay,ping}'::text[]) AS operation;
RESET ROLE;
