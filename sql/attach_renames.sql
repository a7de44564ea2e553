\i test/fixtures/fresh.sql
\i test/fixtures/effect_tables.sql
CREATE TABLE payments (amount numeric, "Fee" numeric, payer text, note text);
CREATE TABLE old_payments () INHERITS (payments);
SELECT gate_define('pay', '1', '{"type": "object", "required": ["amount"], "properties": {
                                    "amount": {"maximum": 100}, "fee": {"maximum": 5}}}',
                   ARRAY[gate_rule('known', 'authorization', $$ctx.actor = 'ann'$$)]) IS NOT NULL,
       gate_attach('payments', 'pay', context => $$jsonb_build_object('actor', NEW.payer)$$);
CREATE FUNCTION probe(relation text, amount text, fee text, payer text) RETURNS SETOF text LANGUAGE sql
BEGIN ATOMIC
    SELECT try(format(statement, relation, amount, fee, payer)) FROM unnest(ARRAY[
        $$INSERT INTO %I (%I, %I, %I) VALUES (1, 1, 'ann')$$, $$INSERT INTO %I (%I, %I, %I) VALUES (101, 1, 'ann')$$,
        $$INSERT INTO %I (%I, %I, %I) VALUES (1, 6, 'ann')$$, $$INSERT INTO %I (%I, %I, %I) VALUES (1, 1, 'bob')$$,
        'UPDATE %I SET %I = 2', 'UPDATE %I SET %3$I = 2', $$UPDATE %I SET %4$I = 'bob'$$]) AS statement;
END;

-- A renamed column is still checked, whether the schema or an expression names it.
ALTER TABLE payments RENAME amount TO sum;
ALTER TABLE payments RENAME "Fee" TO charge;
ALTER TABLE payments RENAME payer TO who;
SELECT probe('payments', 'sum', 'charge', 'who');

-- So it is after another rename, and in a child.
ALTER TABLE payments RENAME charge TO cost;
ALTER TABLE payments RENAME TO outgoings;
SELECT probe('old_payments', 'sum', 'cost', 'who');

-- A column that takes the former name takes its place.
ALTER TABLE outgoings ADD fee numeric;
SELECT probe('outgoings', 'sum', 'fee', 'who');
SELECT try('UPDATE outgoings SET cost = 9');

-- Attaching again goes by the present names.
SELECT try($$SELECT gate_attach('outgoings', 'pay')$$);

-- A rename also reaches a child that is attached alone.
SELECT gate_detach('outgoings');
ALTER TABLE outgoings RENAME sum TO amount;
SELECT gate_attach('old_payments', 'pay', context => $$jsonb_build_object('actor', NEW.who)$$);
ALTER TABLE outgoings RENAME fee TO levy;
ALTER TABLE IF EXISTS missing RENAME a TO b;
SELECT probe('old_payments', 'amount', 'levy', 'who');
