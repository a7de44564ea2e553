\i test/fixtures/fresh.sql

-- A model pays from a wallet. The five cases are those of "Structured Output Validation Beyond Schema".
CREATE TABLE wallets (id text PRIMARY KEY, tenant text NOT NULL, remaining int NOT NULL);
CREATE TABLE payments (wallet_id text NOT NULL REFERENCES wallets, amount int NOT NULL);
INSERT INTO wallets VALUES ('travel', 'north', 250);

SELECT gate_define('pay', '1.0',
    schema => $${"type": "object", "required": ["account", "amount", "tenant"], "properties": {
        "account": {"type": "string"}, "amount": {"type": "integer", "minimum": 1},
        "tenant": {"type": "string"}}}$$,
    steps => ARRAY[
        gate_lock('w', 'wallets', 'w.id = p.account', owner => 'w.tenant = ctx.tenant'),
        gate_rule('within_remaining', 'business', 'p.amount <= w.remaining', code => 'limit_exceeded'),
        gate_rule('own_tenant', 'authorization', 'p.tenant = ctx.tenant'),
        gate_effect('INSERT INTO payments VALUES (w.id, p.amount)'),
        gate_effect('UPDATE wallets SET remaining = remaining - p.amount WHERE id = w.id')]) IS NOT NULL AS defined;

CREATE TABLE fixtures (name text, proposal text);
INSERT INTO fixtures VALUES
    ('cut off', '{"account": "travel", "amount": '),
    ('amount as a string', '{"account": "travel", "amount": "60", "tenant": "north"}'),
    ('over the limit', '{"account": "travel", "amount": 251, "tenant": "north"}'),
    ('for another tenant', '{"account": "travel", "amount": 60, "tenant": "south"}'),
    ('allowed', '{"account": "travel", "amount": 60, "tenant": "north"}');

SELECT f.name, r.action, r.gate, r.rule, r.code, r.category
FROM fixtures f, gate_admit('pay', f.proposal, '{"tenant": "north"}', f.name) r;

-- A denial tells nothing about the balance, although that rule was written first.
SELECT gate, rule, jsonb_array_length(violations) AS violations
FROM gate_admit('pay', '{"account": "travel", "amount": 999, "tenant": "south"}', '{"tenant": "north"}', 'both');

-- Only the allowed one wrote.
SELECT * FROM payments;
SELECT * FROM wallets;
