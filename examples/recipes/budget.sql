-- A daily budget per actor: each may give away 200 a day, by the UTC calendar.
--
-- A budget has no row to lock, and needs none: calls for the same tenant, actor and day take turns,
-- because each writes what the others read. The day comes from the server's clock, not from the proposal.
CREATE TABLE customers (
    id text PRIMARY KEY,
    tenant text NOT NULL
);
CREATE TABLE credits (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    tenant text NOT NULL,
    actor text NOT NULL,
    day date NOT NULL,
    customer_id text NOT NULL REFERENCES customers,
    amount numeric(14,2) NOT NULL
);
CREATE INDEX ON credits (actor, tenant, day);

SELECT gate_define('give_credit', '1',
    schema => $${
        "type": "object", "required": ["customer_id", "amount"],
        "properties": {
            "customer_id": {"type": "string", "maxLength": 40},
            "amount": {"type": "number", "exclusiveMinimum": 0, "multipleOf": 0.01}}}$$,
    -- A call without these raises, as the application's mistake.
    context => $${
        "type": "object", "required": ["tenant", "actor"],
        "properties": {"tenant": {"type": "string"}, "actor": {"type": "string"}}}$$,
    steps => ARRAY[
        gate_lock('c', 'customers', 'c.id = p.customer_id', owner => 'c.tenant = ctx.tenant',
                  mode => 'share', rule => 'customer_exists'),
        gate_read('today', $$
            SELECT coalesce(sum(amount), 0) AS spent FROM credits
            WHERE tenant = ctx.tenant AND actor = ctx.actor
              AND day = (gate.now AT TIME ZONE 'UTC')::date$$),
        gate_rule('within_budget', 'business', 'today.spent + p.amount <= 200'),
        gate_effect($$
            INSERT INTO credits (tenant, actor, day, customer_id, amount)
            VALUES (ctx.tenant, ctx.actor, (gate.now AT TIME ZONE 'UTC')::date, c.id, p.amount)$$)]);

-- Rows to try it on.
INSERT INTO customers VALUES ('ann', 't1'), ('bob', 't1'), ('eve', 't2');
