\i test/fixtures/fresh.sql
-- An effect inserts into a table that is attached to another operation. Nothing of that statement
-- outlasts it, though its short path keeps its state.
\pset tuples_only on
\pset format unaligned
\set VERBOSITY terse
SET client_min_messages = warning;

CREATE TABLE limits (most int);
INSERT INTO limits VALUES (10);
CREATE TABLE plain (amount int);
CREATE TABLE parted (amount int) PARTITION BY RANGE (amount);
CREATE TABLE parted_low PARTITION OF parted FOR VALUES FROM (0) TO (100);
CREATE FUNCTION define(operation text, VARIADIC steps gate_step[]) RETURNS void LANGUAGE sql AS $$
    SELECT gate_define(operation, '1', '{"type": "object", "properties": {"amount": {"type": "integer"}}}', steps,
        require_key => false);
$$;
SELECT define('spend', gate_read('l', 'SELECT max(most) AS most FROM limits'),
    gate_rule('within', 'business', 'p.amount <= l.most'));
SELECT gate_attach('plain', 'spend'), gate_attach('parted', 'spend');
SELECT define('buy', gate_effect('INSERT INTO plain VALUES (p.amount)'), gate_effect('INSERT INTO parted VALUES (p.amount)'));
SELECT action FROM gate_admit('buy', '{"amount": 1}');
SELECT action FROM gate_admit('buy', '{"amount": 2}');
SELECT action FROM gate_admit('buy', '{"amount": 11}');
SELECT action FROM gate_admit('buy', '{"amount": 3}');
SELECT action FROM gate_admit('buy', '{"amount": 4}');
SELECT (SELECT sum(amount) FROM plain), (SELECT sum(amount) FROM parted);

-- A later statement's trigger has nothing to do with those rows: it is not refused, and takes no turn.
CREATE TABLE raises (by_how_much int);
CREATE FUNCTION raise_limit() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE limits SET most = most + NEW.by_how_much;
    RETURN NULL;
END $$;
CREATE TRIGGER raise_limit AFTER INSERT ON raises FOR EACH ROW EXECUTE FUNCTION raise_limit();
BEGIN;
INSERT INTO raises VALUES (1);
SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid();
COMMIT;
TABLE limits;

-- The same after a single row, and after one that was refused.
\connect
SELECT action FROM gate_admit('buy', '{"amount": 5}');
INSERT INTO raises VALUES (1);
ALTER TABLE parted ADD CHECK (amount <> 6);
SELECT action FROM gate_admit('buy', '{"amount": 6}');
INSERT INTO raises VALUES (1);
TABLE limits;

-- Nor does a statement that failed after its row had passed, while the caller's own goes on.
ALTER TABLE plain ADD CHECK (amount <> 7);
BEGIN;
CREATE OR REPLACE TRIGGER raise_limit BEFORE INSERT ON raises FOR EACH ROW EXECUTE FUNCTION raise_limit();
INSERT INTO raises SELECT 0 FROM gate_admit('buy', '{"amount": 7}') WHERE action = 'reject';
SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid();
COMMIT;

-- An effect's rows are not judged apart if an AFTER trigger then writes what the verdicts rest on.
CREATE FUNCTION use_up() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE limits SET most = most - NEW.amount;
    RETURN NULL;
END $$;
CREATE TRIGGER use_up AFTER INSERT ON plain FOR EACH ROW EXECUTE FUNCTION use_up();
SELECT define('buy_two', gate_effect('INSERT INTO plain VALUES (p.amount), (p.amount)'));
SELECT action FROM gate_admit('buy_two', '{"amount": 8}');
TABLE limits;

-- One row to a statement is judged after the last one's triggers.
UPDATE limits SET most = 12;
SELECT FROM gate_define('buy_each', '1', '{"type": "array", "items": {"type": "integer"}}',
    ARRAY[gate_each('amount', 'p'), gate_effect('INSERT INTO plain VALUES (amount)')], require_key => false);
SELECT action FROM gate_admit('buy_each', '[8, 8]');
SELECT action FROM gate_admit('buy_each', '[8, 4]');
TABLE limits;

-- Several rows are also refused if the trigger writes by an admission, or through another attachment.
SELECT define('use', gate_read('l', 'SELECT max(most) AS most FROM limits'),
    gate_effect('UPDATE limits SET most = most - p.amount'));
CREATE OR REPLACE FUNCTION use_up() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM gate_admit('use', json_build_object('amount', NEW.amount)::text);
    RETURN NULL;
END $$;
UPDATE limits SET most = 10;
INSERT INTO plain VALUES (8), (8);
SELECT action FROM gate_admit('buy_two', '{"amount": 8}');
INSERT INTO plain VALUES (1);
CREATE TABLE uses (amount int);
SELECT gate_attach('uses', 'use');
CREATE OR REPLACE FUNCTION use_up() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO uses VALUES (NEW.amount);
    RETURN NULL;
END $$;
INSERT INTO plain VALUES (8), (8);
INSERT INTO plain VALUES (1);
TABLE limits;

-- The rows' own effects come in time.
INSERT INTO uses VALUES (1), (2);
TABLE limits;
