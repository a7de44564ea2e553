-- Whatever shape an effect has, an approval pays only on the row values that its hold was bound to.
\i test/fixtures/fresh.sql
\pset format unaligned
\pset tuples_only on
SET client_min_messages = warning;
CREATE TABLE suppliers (id int PRIMARY KEY, account text, paid numeric DEFAULT 0, last text);
CREATE TABLE accounts (iban text PRIMARY KEY, supplier int, balance numeric DEFAULT 0);
CREATE TABLE wallets (iban text, balance numeric DEFAULT 0);
CREATE TABLE payments (id serial PRIMARY KEY, account text, amount numeric);
CREATE VIEW books AS SELECT * FROM accounts;
CREATE VIEW payees AS SELECT id, account FROM suppliers;
INSERT INTO suppliers VALUES (1, 'OLD'), (2, 'OTHER');
INSERT INTO accounts VALUES ('OLD', 1), ('NEW', NULL);
INSERT INTO wallets VALUES ('OLD'), ('NEW');
INSERT INTO payments (account) VALUES ('OLD'), ('NEW');
CREATE FUNCTION accounts_of(bigint) RETURNS SETOF text LANGUAGE sql STABLE
    RETURN (SELECT account FROM suppliers WHERE id = $1);
CREATE FUNCTION account_of(bigint) RETURNS text LANGUAGE sql STABLE
    RETURN (SELECT account FROM suppliers WHERE id = $1);
CREATE FUNCTION rate_of(bigint, timestamptz) RETURNS int LANGUAGE sql STABLE RETURN ascii(account_of($1));

-- Holds a payment, moves its payee, and approves. Then approves the new hold, while balances change.
CREATE FUNCTION approvals(VARIADIC statements text[]) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    first gate_receipt;
    second gate_receipt;
    reads text;
BEGIN
    PERFORM gate_define('pay', md5(statements::text), '{"type": "object", "properties": {"to": {"type": "integer"}}}',
                        ARRAY(SELECT gate_effect(s, 'e' || n) FROM unnest(statements) WITH ORDINALITY AS t (s, n)) ||
                        gate_rule('ask', 'policy', 'false'), require_key => false);
    first := gate_admit('pay', '{"to": 1}');
    reads := (SELECT regexp_replace(shown::text, '[0-9a-f]{64}', '...', 'g') FROM gate_holds WHERE id = first.id);
    UPDATE suppliers SET account = 'NEW' WHERE id = 1;
    UPDATE accounts SET supplier = CASE iban WHEN 'NEW' THEN 1 END;
    first := gate_approve(first.id, 'ann');
    UPDATE suppliers SET paid = paid + 1 WHERE id = 1;
    UPDATE accounts SET balance = balance + 1 WHERE iban = 'OLD';
    UPDATE wallets SET balance = balance + 1;
    INSERT INTO payments DEFAULT VALUES;
    IF first.action = 'hold_for_review' THEN
        second := gate_approve(first.id, 'ann');
    END IF;
    UPDATE suppliers SET account = 'OLD' WHERE id = 1;
    UPDATE accounts SET supplier = CASE iban WHEN 'OLD' THEN 1 END;
    RETURN concat_ws(' ', first.action, second.action, reads);
END $$;

-- The condition chooses the row that is paid.
SELECT approvals(statement) FROM unnest(ARRAY[
    'UPDATE accounts SET balance = balance + 9 WHERE iban = (SELECT account FROM suppliers WHERE id = p.to)',
    'UPDATE accounts SET balance = balance + 9 WHERE iban = account_of(p.to)',
    'UPDATE accounts SET balance = balance + 9 FROM suppliers AS s WHERE s.id = p.to AND iban = s.account',
    'UPDATE accounts SET balance = balance + 9 WHERE supplier = p.to AND balance >= 0',
    'UPDATE books SET balance = balance + 9 WHERE supplier = p.to',
    'UPDATE wallets SET balance = balance + 9 WHERE iban IN (SELECT account FROM suppliers WHERE id = p.to)',
    'DELETE FROM payments AS t USING suppliers AS s WHERE s.id = p.to AND t.account = s.account',
    $$INSERT INTO payments (amount) SELECT 9 FROM suppliers WHERE id = p.to AND account = 'NEW'$$]) AS statement;

-- The value comes from the changed row, or from any other part of the statement.
SELECT approvals(statement) FROM unnest(ARRAY[
    'UPDATE suppliers SET paid = paid + 9, last = account WHERE id = p.to',
    'UPDATE suppliers SET (last, paid) = (SELECT iban, 9 FROM accounts WHERE supplier = p.to) WHERE id = p.to',
    'UPDATE suppliers AS s SET (last, paid) = (SELECT iban, 9 FROM accounts WHERE supplier = s.id) WHERE id = p.to',
    $$INSERT INTO payments (account) SELECT account FROM suppliers WHERE id = p.to UNION ALL SELECT 'FEE'$$,
    $$INSERT INTO payments (account) VALUES ('FEE'), ((SELECT account FROM suppliers WHERE id = p.to))$$,
    'INSERT INTO payments (account) SELECT a FROM (VALUES (account_of(p.to))) AS v (a)',
    'INSERT INTO payments (account) VALUES ((SELECT account || now() FROM suppliers WHERE id = p.to))',
    'INSERT INTO payments (account) SELECT max(account || gate.now) FROM payees WHERE id = p.to',
    'INSERT INTO payments (account) SELECT account FROM suppliers WHERE id = p.to ORDER BY random()',
    'INSERT INTO payments (account) SELECT a FROM unnest(ARRAY[account_of(p.to)]) AS a',
    'INSERT INTO payments (account) SELECT a FROM accounts_of(p.to) AS a ORDER BY random()',
    'WITH s AS (SELECT account FROM suppliers WHERE id = p.to)
     INSERT INTO suppliers (id) VALUES (2) ON CONFLICT (id) DO UPDATE SET last = (TABLE s)',
    'INSERT INTO payments (amount) VALUES (rate_of(p.to, now()))',
    'INSERT INTO suppliers (id) VALUES (2) ON CONFLICT (id) DO UPDATE SET last = (SELECT account FROM suppliers WHERE id = p.to)',
    'INSERT INTO suppliers AS s (id) VALUES (p.to) ON CONFLICT (id) DO UPDATE SET paid = s.paid + 9, last = s.account',
    'MERGE INTO accounts USING (SELECT account FROM suppliers WHERE id = p.to) AS s ON iban = s.account
     WHEN MATCHED THEN UPDATE SET balance = balance + 9',
    'MERGE INTO accounts USING suppliers AS s ON iban = s.account AND s.id = p.to
     WHEN MATCHED THEN UPDATE SET balance = balance + 9']) AS statement;

-- It comes through an earlier effect, or is found by what that returns.
SELECT approvals('UPDATE suppliers SET paid = paid + 9 WHERE id = p.to RETURNING account, paid, last',
                 'INSERT INTO payments (account, amount) VALUES (e1.account, e1.paid)');
SELECT approvals($$UPDATE accounts SET balance = 9 FROM suppliers WHERE id = p.to AND iban = 'OLD' RETURNING account$$,
                 'INSERT INTO payments (account) VALUES (e1.account)');
SELECT approvals('INSERT INTO payments (amount) VALUES (p.to) RETURNING amount',
                 'INSERT INTO payments (account) SELECT account FROM suppliers WHERE id = e1.amount');
SELECT approvals('INSERT INTO payments DEFAULT VALUES RETURNING id',
                 'UPDATE payments AS t SET account = account_of(p.to), amount = o.amount FROM payments AS o
                  WHERE t.id = e1.id AND o.id = e1.id');

-- An effect that reads nothing is bound to nothing.
SELECT approvals('UPDATE suppliers SET paid = paid + 9 WHERE id = p.to AND paid >= 0 RETURNING account',
                 $$UPDATE books SET balance = balance + 9 WHERE iban = 'OLD'$$,
                 'INSERT INTO suppliers AS s (id) VALUES (p.to) ON CONFLICT (id) DO UPDATE SET paid = s.paid + 9 RETURNING id');

-- Every row counts, however many there are, and their order does not.
INSERT INTO suppliers SELECT n, 'A' FROM generate_series(3, 1500) AS n;
SELECT FROM gate_define('all', '1', '{"type": "object"}', ARRAY[gate_rule('ask', 'policy', 'false'),
    gate_effect('INSERT INTO payments (account) SELECT account FROM suppliers', max_rows => 2000)]);
SELECT id FROM gate_admit('all', '{}', key => 'all') \gset
UPDATE suppliers SET account = 'B' WHERE id = 1500;
SELECT id, action FROM gate_approve(:'id', 'ann') \gset
UPDATE suppliers SET paid = 1 WHERE id = 2;
SELECT :'action', action FROM gate_approve(:'id', 'ann');

-- One person is one reviewer, however the name was pasted.
SELECT FROM gate_define('two', '1', '{"type": "object"}', ARRAY[gate_rule('ask', 'policy', 'false', approvals => 2)]);
SELECT id FROM gate_admit('two', '{}', '{"actor": "bot"}', 'two') \gset
SELECT string_agg(r.action, ' ') FROM unnest(ARRAY[U&'Zo\00EB', U&'Zoe\0308', E'zo\u00EB\r\n', U&'\FEFFZo\00EB\00A0', 'Zoe']) AS name,
    gate_approve(:'id', name) AS r;
