-- What the soak runs against. No constraint protects a balance and no index makes a "ref" unique
-- (but for payouts, whose retries need one), so only the gates stand between a race and the books.
CREATE EXTENSION gatecheck;

-- An order keeps its balance in a column. An invoice is never updated: its balance is a sum().
CREATE TABLE orders (id int PRIMARY KEY, total numeric(10,2) NOT NULL DEFAULT 100,
                     refunded numeric(10,2) NOT NULL DEFAULT 0, revision int NOT NULL DEFAULT 0,
                     note varchar(10));
CREATE TABLE invoices (id int PRIMARY KEY, total numeric(10,2) NOT NULL DEFAULT 100, note varchar(10));
CREATE TABLE accounts (id int PRIMARY KEY, opening numeric(10,2) NOT NULL DEFAULT 30,
                       balance numeric(10,2) NOT NULL DEFAULT 30, note varchar(10));
INSERT INTO accounts (id) SELECT generate_series(0, 5);

-- "ref" is the client's name for what it wants done once. A transfer's "turn" is drawn under its locks.
-- "seen" is the sum that an admission read before it wrote.
CREATE TABLE refunds (receipt uuid, ref text, target int REFERENCES orders, amount numeric(10,2), note varchar(10));
CREATE TABLE rebates (receipt uuid, ref text, target int REFERENCES invoices, amount numeric(10,2), note varchar(10),
                      seen numeric);
CREATE TABLE credits (receipt uuid, ref text, target int, amount numeric(10,2), note varchar(10), seen numeric);
CREATE TABLE payouts (receipt uuid, ref text UNIQUE, target int, amount numeric(10,2), note varchar(10));
CREATE TABLE transfers (receipt uuid, ref text, target int, amount numeric(10,2), note varchar(10),
                        source int, turn bigint GENERATED ALWAYS AS IDENTITY);
CREATE INDEX ON rebates (target);
CREATE INDEX ON credits (target);

CREATE FUNCTION schema_of(operation text) RETURNS json LANGUAGE sql RETURN jsonb_build_object(
    'type', 'object',
    'required', CASE operation WHEN 'transfer' THEN '["ref", "target", "amount", "source"]'::jsonb
                               WHEN 'split' THEN '["ref", "targets", "amount"]'
                               ELSE '["ref", "target", "amount"]' END,
    'properties', '{"ref": {"type": "string"},
                    "amount": {"type": "number", "exclusiveMinimum": 0, "multipleOf": 0.01}}'::jsonb ||
        CASE operation WHEN 'transfer' THEN '{"target": {"type": "integer"}, "source": {"type": "integer"}}'::jsonb
                       WHEN 'split' THEN '{"targets": {"type": "array", "items": {"type": "integer"}}}'
                       WHEN 'refund' THEN '{"target": {"type": "integer"}, "revision": {"type": "integer"}}'
                       ELSE '{"target": {"type": "integer"}}' END)::json;

CREATE FUNCTION entry(book text, target text) RETURNS gate_step LANGUAGE sql RETURN gate_effect(format(
    'INSERT INTO %I (receipt, ref, target, amount) VALUES (gate.receipt_id, p.ref, %s, p.amount)', book, target));

-- It sets the balance that it saw under the lock, so a lost update would show.
CREATE FUNCTION from_order(target text, book text) RETURNS gate_step[] LANGUAGE sql RETURN ARRAY[
    gate_lock('o', 'orders', 'o.id = ' || target, owner => 'true'),
    gate_rule('covered', 'business', 'p.amount <= o.total - o.refunded'),
    entry(book, 'o.id'),
    gate_effect('UPDATE orders SET refunded = o.refunded + p.amount, revision = revision + 1 WHERE id = o.id')];

CREATE FUNCTION spent_of(book regclass, target bigint) RETURNS numeric STABLE LANGUAGE plpgsql AS $$
DECLARE
    total numeric;
BEGIN
    EXECUTE format('SELECT coalesce(sum(amount), 0) FROM %s WHERE target = $1', book) INTO total USING target;
    RETURN total;
END $$;

-- One budget of 100 for each target, written in a way that calls for this kind of turn.
CREATE FUNCTION from_budget(book text, kind text) RETURNS gate_step[] LANGUAGE sql RETURN
    CASE kind WHEN 'row' THEN ARRAY[gate_lock('i', 'invoices', 'i.id = p.target', owner => 'true')]
              WHEN 'mutex' THEN ARRAY[gate_mutex('budget', 'p.target')] END || ARRAY[
    gate_read('paid', CASE kind WHEN 'function' THEN format('SELECT spent_of(%L, p.target) AS back', book)
        ELSE format('SELECT coalesce(sum(amount), 0) AS back FROM %I WHERE %s', book,
                    CASE kind WHEN 'row' THEN 'target = i.id'
                              WHEN 'mutex' THEN 'target = budget.value'
                              WHEN 'value' THEN 'target = p.target'
                              WHEN 'table' THEN 'target > p.target - 1 AND target < p.target + 1' END) END),
    gate_rule('covered', 'business', 'p.amount <= 100 - paid.back'),
    gate_effect(format('INSERT INTO %I (receipt, ref, target, amount, seen)
                        VALUES (gate.receipt_id, p.ref, %s, p.amount, paid.back)',
                       book, CASE kind WHEN 'row' THEN 'i.id' ELSE 'p.target' END))];

-- With no locks, transfers there and back update two accounts in opposite orders.
CREATE FUNCTION between_accounts(locked boolean) RETURNS gate_step[] LANGUAGE sql RETURN CASE WHEN locked THEN ARRAY[
        gate_lock('src', 'accounts', 'src.id = p.source', owner => 'true'),
        gate_lock('dst', 'accounts', 'dst.id = p.target', owner => 'true')]
    ELSE ARRAY[
        gate_read('src', 'SELECT p.source AS id, balance FROM accounts WHERE id = p.source'),
        gate_read('dst', 'SELECT p.target AS id, balance FROM accounts WHERE id = p.target')]
    END || ARRAY[
        gate_rule('covered', 'business', 'p.amount <= src.balance'),
        gate_effect('UPDATE accounts SET balance = src.balance - p.amount WHERE id = src.id'),
        gate_effect('UPDATE accounts SET balance = dst.balance + p.amount WHERE id = dst.id'),
        gate_effect('INSERT INTO transfers (receipt, ref, target, amount, source)
                     VALUES (gate.receipt_id, p.ref, dst.id, p.amount, src.id)')];

-- A rebate needs only its invoice's lock, except while some version of "goodwill" shares its book.
CREATE FUNCTION steps_of(operation text, version int) RETURNS gate_step[] LANGUAGE sql RETURN CASE operation
    WHEN 'refund' THEN from_order('p.target', 'refunds') ||
        gate_rule('revision_current', 'state', 'p.revision = o.revision', only_if => 'p.revision IS NOT NULL')
    WHEN 'split' THEN gate_each('line', 'p.targets') || from_order('line.value', 'refunds')
    WHEN 'payout' THEN from_order('p.target', 'payouts')
    WHEN 'rebate' THEN from_budget('rebates', 'row')
    WHEN 'goodwill' THEN from_budget('rebates', ('{value,table,function,mutex}'::text[])[version % 4 + 1])
    WHEN 'credit' THEN from_budget('credits', ('{value,table,function,mutex,row}'::text[])[version % 5 + 1])
    WHEN 'transfer' THEN between_accounts(locked => version % 2 = 0)
    END;

-- Versions differ in a label and in their turns, and every third lets its holds expire at once.
CREATE PROCEDURE release(operation text, version int, state text) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM gate_define(operation, version::text, schema_of(operation),
                        steps_of(operation, version) || gate_rule('small', 'policy', 'p.amount <= 25')
                                            || gate_label('release', quote_literal(version)),
                        state => state, hold_for => CASE version % 3 WHEN 2 THEN '5 ms' ELSE '1 day' END::interval);
    PERFORM gate_drop(c.operation, c.version) FROM gate_contracts AS c
    WHERE c.operation = release.operation AND c.version::int BETWEEN 1 AND release.version - 1 AND
          (c.state = 'observe' OR c.state = 'retired' AND c.version::int < release.version - 30);
END $$;

-- Leaves an operation with no version enforced. Version 0 stays, so that its name is still known.
CREATE PROCEDURE withdraw(operation text, dropping boolean) LANGUAGE plpgsql AS $$
DECLARE
    version text;
BEGIN
    FOR version IN SELECT c.version FROM gate_contracts AS c
                   WHERE c.operation = withdraw.operation AND c.state <> 'retired' LOOP
        IF dropping AND version <> '0' THEN
            PERFORM gate_drop(operation, version);
        ELSE
            PERFORM gate_set_state(operation, version, 'retired');
        END IF;
    END LOOP;
END $$;

CREATE ROLE agent LOGIN;
GRANT INSERT, SELECT ON payouts TO agent;
DO $$
DECLARE
    operation text;
BEGIN
    FOREACH operation IN ARRAY '{refund,split,payout,rebate,goodwill,credit,transfer}'::text[] LOOP
        CALL release(operation, 0, 'enforce');
        PERFORM gate_grant(operation, 'agent', 'admit'), gate_grant(operation, 'agent', 'review');
    END LOOP;
END $$;
SELECT gate_attach('payouts', 'payout'), gate_guard('refunds', '{refund,split}'), gate_guard('rebates', '{rebate,goodwill}'),
       gate_guard('accounts', '{transfer}', '{balance}');
