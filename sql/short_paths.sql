\i test/fixtures/fresh.sql
-- Some of this breaks contracts on purpose.
ALTER EVENT TRIGGER gatecheck_ddl DISABLE;
-- Each case runs on both paths, and prints which statements took a short one and what they did.
\pset tuples_only on
\pset format unaligned

CREATE DOMAIN positive AS numeric CHECK (VALUE > 0);
CREATE TABLE account (
    id int PRIMARY KEY, gone int, code text, balance numeric NOT NULL DEFAULT 0 CHECK (balance < 100),
    doubled numeric GENERATED ALWAYS AS (balance * 2) STORED, rank int UNIQUE DEFERRABLE,
    closed boolean NOT NULL DEFAULT false
) WITH (autovacuum_enabled = off);
CREATE UNIQUE INDEX open_code ON account (code) WHERE NOT closed;
CREATE TABLE entry (
    id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, account int REFERENCES account ON DELETE CASCADE,
    amount positive, note text, tags int[], span int4range, EXCLUDE USING gist (span WITH &&)
) WITH (autovacuum_enabled = off);
CREATE INDEX ON entry (account);
CREATE INDEX ON entry USING gin (tags);
CREATE UNIQUE INDEX entry_note ON entry (lower(note));
CREATE TABLE log (line text);
INSERT INTO account (id, code, balance, rank, closed)
VALUES (1, 'a', 10, 1, false), (2, 'b', 20, 2, false), (3, 'a', 30, 3, true);
INSERT INTO entry (account, amount) VALUES (1, 5), (1, 7);
ALTER TABLE account DROP gone, ADD tier text DEFAULT 'basic';

CREATE VIEW contents AS
SELECT 'account ' || a::text AS line FROM account a UNION ALL SELECT 'entry ' || e::text FROM entry e;

CREATE FUNCTION admit(proposal text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    r gate_receipt;
BEGIN
    SELECT * INTO r FROM gate_admit('op', proposal);
    RETURN concat_ws(' ', proposal, r.action, r.code, r.result, nullif(r.labels, '{}'),
                     (SELECT details -> 0 ->> 'cause' FROM gate_evidence WHERE id = r.id));
EXCEPTION WHEN OTHERS THEN
    RETURN concat_ws(' ', proposal, SQLSTATE, SQLERRM);
END $$;

-- Answers, the log in its order, and rows that are new (+) or gone (-). All of it is then undone.
CREATE FUNCTION attempt(short boolean, proposals text[]) RETURNS text[] LANGUAGE plpgsql AS $$
DECLARE
    before text[] := ARRAY(TABLE contents);
    lines text[];
BEGIN
    PERFORM set_config('gatecheck.short_paths', short::text, true), setval('entry_id_seq', 2);
    lines := ARRAY(SELECT admit(p) FROM unnest(proposals) p);
    lines := lines || ARRAY(TABLE log)
        || ARRAY(SELECT '- ' || line FROM (SELECT unnest(before) EXCEPT TABLE contents) s (line) ORDER BY 1)
        || ARRAY(SELECT '+ ' || line FROM (TABLE contents EXCEPT SELECT unnest(before)) s ORDER BY 1);
    RAISE SQLSTATE 'UNDO0';
EXCEPTION WHEN SQLSTATE 'UNDO0' THEN
    RETURN lines;
END $$;

CREATE FUNCTION compare(VARIADIC proposals text[]) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    short text[] := attempt(true, proposals);
    general text[] := attempt(false, proposals);
BEGIN
    RETURN QUERY SELECT 'short: ' || coalesce(string_agg(left(ident, 6), ' ' ORDER BY ident), 'none')
                 FROM pg_backend_memory_contexts
                 WHERE name = 'ExecutorState' AND ident ~ '\m(account|entry|part|parted|checked|ruled|stated|transition)\M';
    RETURN QUERY SELECT unnest(short);
    IF short <> general THEN
        RETURN QUERY SELECT 'BUT THE GENERAL PATH: ' || unnest(general) EXCEPT
                     SELECT 'BUT THE GENERAL PATH: ' || unnest(short);
    END IF;
END $$;

CREATE PROCEDURE steps(VARIADIC steps gate_step[]) LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (SELECT FROM gate_contracts) THEN
        PERFORM gate_drop('op');
    END IF;
    PERFORM gate_define('op', '1', '{"type": "object", "properties": {
        "id": {"type": "integer"}, "n": {"type": "integer"}, "s": {"type": "string"}}}',
        steps, require_key => false);
END $$;

CREATE PROCEDURE effect(statement text) LANGUAGE sql AS $$ CALL steps(gate_effect(statement)) $$;

--
-- SELECT
--
CALL steps(gate_lock('a', 'account', 'a.id = p.id', owner => 'a.balance < 25 AND p.n > 0'),
           gate_read('e', 'SELECT sum(amount) AS total, count(*) FILTER (WHERE amount > 5) AS big FROM entry WHERE account = a.id'),
           gate_read('next', 'SELECT id FROM account WHERE id < a.id + 2 ORDER BY id DESC LIMIT 1 OFFSET p.n - 1'),
           gate_label('saw', $$concat_ws('/', a.tier, a.doubled, e.total, e.big, next.id)$$));
SELECT compare('{"id": 1, "n": 1}', '{"id": 2, "n": 2}', '{"id": 1, "n": 9}', '{"id": 3, "n": 1}', '{"id": 1, "n": 0}', '{"n": 1}');

-- Several rows end the scan early; an error in the filter leaves the statement usable.
CALL steps(gate_lock('a', 'account', 'a.id = ANY (ARRAY[p.id, 2])', owner => 'a.balance / p.n > 0'));
SELECT compare('{"id": 1, "n": 1}', '{"id": 2, "n": 0}', '{"id": 2, "n": 1}');

--
-- INSERT: identity, domain, foreign key, and every kind of index
--
CALL effect($$INSERT INTO entry (account, amount, note, tags, span)
    VALUES (p.id, p.n, p.s, ARRAY[p.n], int4range(p.n::int, p.n::int + 2)) RETURNING id, amount + 1 AS more$$);
SELECT compare('{"id": 1, "n": 1, "s": "x"}', '{"id": 9, "n": 10}', '{"id": 1, "n": 0}', '{"id": 1, "n": 2}',
               '{"id": 1, "n": 20, "s": "X"}', '{"id": 2, "n": 30, "s": "y"}');

-- Defaults, generated columns, NOT NULL, CHECK, and partial and deferrable unique indexes
CALL effect('INSERT INTO account (id, code, balance, rank) VALUES (p.id, p.s, p.n, p.n) RETURNING doubled, tier');
SELECT compare('{"id": 4, "n": 4}', '{"id": 5}', '{"id": 5, "n": 100}', '{"id": 5, "n": 1}',
               '{"id": 5, "n": 5, "s": "a"}', '{"id": 1, "n": 5}', '{"id": 5, "n": 5, "s": "e"}');

--
-- UPDATE and DELETE
--
CALL effect('UPDATE account SET balance = balance + p.n WHERE id = p.id AND NOT closed RETURNING balance, doubled');
SELECT compare('{"id": 1, "n": 50}', '{"id": 1, "n": 50}', '{"id": 1, "n": 1}', '{"id": 3, "n": 1}', '{"id": 9, "n": 1}', '{"n": 1}');

-- A changed key is found under its new value only.
CALL effect('UPDATE account SET id = p.n WHERE id = p.id');
SELECT compare('{"id": 2, "n": 7}', '{"id": 2, "n": 8}', '{"id": 7, "n": 8}', '{"id": 8, "n": 3}', '{"id": 1, "n": 9}');

CALL effect('DELETE FROM account WHERE id = p.id RETURNING code');
SELECT compare('{"id": 1}', '{"id": 1}', '{"id": 2}');

-- The row found last is taken only if it is still there, and fits the key and the index's predicate.
CALL steps(gate_lock('a', 'account', 'a.id = p.id', owner => 'true'),
           gate_effect('UPDATE account SET balance = balance + 1 WHERE code = a.code AND NOT closed'),
           gate_effect('UPDATE account SET balance = balance + 2 WHERE id = p.n'),
           gate_effect('DELETE FROM account WHERE id = p.n AND balance > 21', may_be_empty => true),
           gate_effect('UPDATE account SET balance = balance + 4 WHERE id = p.n', may_be_empty => true));
SELECT compare('{"id": 3, "n": 2}', '{"id": 1, "n": 1}');

-- Writes are counted alike. Only the short path saves the second descent of the index.
CALL steps(gate_lock('a', 'account', 'a.id = p.id', owner => 'true'),
           gate_effect('UPDATE account SET balance = 0 WHERE id = a.id'));
CREATE FUNCTION counted(short boolean) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    scans bigint := pg_stat_get_xact_numscans('account_pkey'::regclass);
    updates bigint := pg_stat_get_xact_tuples_updated('account'::regclass);
BEGIN
    PERFORM set_config('gatecheck.short_paths', short::text, true), admit('{"id": 1}');
    RETURN format('%s scans, %s updates', pg_stat_get_xact_numscans('account_pkey'::regclass) - scans,
                  pg_stat_get_xact_tuples_updated('account'::regclass) - updates);
END $$;
BEGIN;
SELECT counted(true), counted(false);
ROLLBACK;

--
-- Row triggers
--
CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO log VALUES (concat_ws(' ', TG_NAME, TG_OP, OLD, NEW));
    RETURN coalesce(NEW, OLD);
END $$;
CREATE FUNCTION meddle() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    CASE NEW.code
        WHEN 'skip' THEN RETURN NULL;
        WHEN 'raise' THEN RAISE 'refused by a trigger';
        WHEN 'change' THEN NEW.balance := 42;
        WHEN 'break' THEN NEW.balance := 420;
        WHEN 'again' THEN PERFORM gate_admit('op', '{"id": 2, "s": "inner"}');
        WHEN 'self' THEN UPDATE account SET code = 'other' WHERE id = NEW.id;
        WHEN 'alter' THEN ALTER TABLE entry ADD extra int;
        ELSE NULL;
    END CASE;
    RETURN NEW;
END $$;
CREATE TRIGGER a_before BEFORE INSERT OR UPDATE OR DELETE ON account FOR EACH ROW EXECUTE FUNCTION note();
CREATE TRIGGER b_meddle BEFORE INSERT OR UPDATE ON account FOR EACH ROW EXECUTE FUNCTION meddle();
CREATE TRIGGER c_after AFTER INSERT OR DELETE ON account FOR EACH ROW EXECUTE FUNCTION note();
CREATE TRIGGER d_when AFTER UPDATE ON account FOR EACH ROW WHEN (OLD.* IS DISTINCT FROM NEW.*) EXECUTE FUNCTION note();
CREATE TRIGGER e_column AFTER UPDATE OF rank ON account FOR EACH ROW EXECUTE FUNCTION note();
CREATE TRIGGER f_cascade AFTER DELETE ON entry FOR EACH ROW EXECUTE FUNCTION note();

CALL effect('INSERT INTO account (id, code) VALUES (p.id, p.s) RETURNING doubled');
SELECT compare('{"id": 4, "s": "skip"}', '{"id": 4, "s": "raise"}', '{"id": 4, "s": "break"}', '{"id": 4, "s": "change"}');
CALL effect('DELETE FROM account WHERE id = p.id');
SELECT compare('{"id": 1}', '{"id": 2}');
CALL effect('UPDATE account SET code = p.s WHERE id = p.id RETURNING code, doubled');
SELECT compare('{"id": 1, "s": "skip"}', '{"id": 1, "s": "raise"}', '{"id": 1, "s": "a"}', '{"id": 1, "s": "change"}');

-- A trigger calls the contract that is running.
SELECT compare('{"id": 1, "s": "again"}', '{"id": 1, "s": "z"}');

-- A trigger changes its own row: the words differ, and the SQLSTATE does not.
SET gatecheck.short_paths = on;
SELECT code, violations -> 0 ->> 'detail' FROM gate_admit('op', '{"id": 1, "s": "self"}');
SET gatecheck.short_paths = off;
SELECT code, violations -> 0 ->> 'detail' FROM gate_admit('op', '{"id": 1, "s": "self"}');
RESET gatecheck.short_paths;

-- A trigger cannot alter a table that a later effect is planned for.
CALL steps(gate_effect('UPDATE account SET code = p.s WHERE id = p.id'),
           gate_effect('INSERT INTO entry (account) VALUES (p.id)'));
SELECT compare('{"id": 1, "s": "alter"}');
SET client_min_messages = warning;
DROP FUNCTION meddle CASCADE;
DROP TRIGGER a_before ON account;
DROP TRIGGER c_after ON account;
DROP TRIGGER d_when ON account;
RESET client_min_messages;

--
-- What does not qualify
--
CREATE FUNCTION opaque(n numeric) RETURNS numeric IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN n + 1; END';
CREATE VIEW open_account AS SELECT id, balance, closed FROM account WHERE NOT closed WITH CHECK OPTION;
CREATE TABLE parted (id int PRIMARY KEY) PARTITION BY RANGE (id);
CREATE TABLE part PARTITION OF parted FOR VALUES FROM (0) TO (5);
CREATE TABLE checked (n numeric CHECK (opaque(n) < 5));
CREATE TABLE ruled (n int);
CREATE RULE also AS ON INSERT TO ruled DO ALSO (INSERT INTO log SELECT 'ruled has ' || count(*) FROM ruled; NOTIFY nobody);
CREATE TABLE stated (n int);
CREATE TRIGGER statement BEFORE INSERT ON stated EXECUTE FUNCTION note();
CREATE TABLE transition (n int);
CREATE TRIGGER transition AFTER INSERT ON transition REFERENCING NEW TABLE AS added FOR EACH ROW EXECUTE FUNCTION note();

CREATE FUNCTION try(statement text) RETURNS SETOF text LANGUAGE sql AS $$
    CALL effect(statement);
    SELECT compare('{"id": 1, "n": 9}');
$$;
SELECT try('UPDATE account SET balance = p.n WHERE id > p.id');
SELECT try('UPDATE account SET balance = p.n WHERE rank = p.id');
SELECT try('UPDATE account SET balance = opaque(p.n + 1) WHERE id = p.id');
SELECT try($$UPDATE account SET balance = nextval('entry_id_seq') WHERE id = p.id$$);
SELECT try('UPDATE account SET balance = (SELECT max(amount) FROM entry) WHERE id = p.id');
SELECT try('UPDATE open_account SET closed = true WHERE id = p.id');
SELECT try('INSERT INTO account (id) VALUES (p.id) ON CONFLICT (id) DO UPDATE SET balance = p.n');
SELECT try('INSERT INTO account (id) VALUES (p.n), (p.n + 1)');
SELECT try('INSERT INTO account (id) SELECT p.n WHERE p.id > 1');
SELECT try('MERGE INTO account USING (SELECT) s ON id = p.id WHEN MATCHED THEN UPDATE SET balance = p.n');
SELECT try('INSERT INTO parted VALUES (p.id) RETURNING tableoid::regclass::text AS went_to');
SELECT try('INSERT INTO part VALUES (p.n)');
SELECT try('INSERT INTO checked VALUES (p.n)');
SELECT try('INSERT INTO ruled VALUES (p.n)');
SELECT try('INSERT INTO stated VALUES (p.n)');
SELECT try('INSERT INTO transition VALUES (p.n)');

--
-- Changes between calls. The first call after each finds state that was kept from before it.
--
CREATE ROLE regress_short_owner;
GRANT EXECUTE ON FUNCTION gate_define TO regress_short_owner;
CREATE TABLE plain (id int PRIMARY KEY, n positive, s text);
INSERT INTO plain VALUES (1, 1);
CREATE FUNCTION step(n numeric) RETURNS numeric IMMUTABLE RETURN n + 1;
GRANT SELECT, UPDATE ON plain TO regress_short_owner;
SET ROLE regress_short_owner;
SELECT gate_define('bump', '1', '{"type": "object", "properties": {"id": {"type": "integer"}}}',
    ARRAY[gate_effect('UPDATE plain SET n = step(abs(n)) WHERE id = p.id RETURNING n')], require_key => false) <> '';
RESET ROLE;
CREATE VIEW bump AS SELECT action, result, violations -> 0 ->> 'detail' AS detail FROM gate_admit('bump', '{"id": 1}');
\set VERBOSITY terse
TABLE bump;
CREATE OR REPLACE FUNCTION step(n numeric) RETURNS numeric IMMUTABLE RETURN n + 10;
SET client_min_messages = debug1;
SELECT action FROM gate_dry_run('bump', '{"id": 1}');
RESET client_min_messages;
TABLE bump;
ALTER DOMAIN positive ADD CONSTRAINT small CHECK (VALUE < 20);
TABLE bump;
ALTER DOMAIN positive DROP CONSTRAINT small;
TABLE bump;
ALTER TABLE plain DROP s, ADD t text DEFAULT 'kept', ADD CONSTRAINT not_42 CHECK (n <> 42);
TABLE bump;
TABLE bump;
ALTER TABLE plain DROP CONSTRAINT not_42;
CREATE INDEX ON plain (n);
TABLE bump;
SET enable_seqscan = off;
SELECT * FROM plain WHERE n = 42;
RESET enable_seqscan;
VACUUM FULL plain;
TABLE bump;

REVOKE UPDATE ON plain FROM regress_short_owner;
TABLE bump;
GRANT UPDATE (n) ON plain TO regress_short_owner;
TABLE bump;
BEGIN;
REVOKE EXECUTE ON FUNCTION abs(numeric) FROM PUBLIC;
TABLE bump;
ROLLBACK;
TABLE bump;
ALTER TABLE plain ENABLE ROW LEVEL SECURITY;
TABLE bump;
ALTER TABLE plain DISABLE ROW LEVEL SECURITY, REPLICA IDENTITY NOTHING;
TABLE bump;
SET client_min_messages = error;
CREATE PUBLICATION regress_short FOR TABLE plain;
TABLE bump;
DROP PUBLICATION regress_short;
RESET client_min_messages;
TABLE bump;
TRUNCATE plain;
TABLE bump;

-- A page is still pruned in time: 3000 unpruned versions would fill 13 pages.
CREATE TABLE hot (id int PRIMARY KEY, n int) WITH (fillfactor = 50, autovacuum_enabled = off);
INSERT INTO hot SELECT generate_series(1, 100), 0;
CALL effect('UPDATE hot SET n = n + 1 WHERE id = p.id');
SET synchronous_commit = off;
DO $$
BEGIN
    FOR i IN 1 .. 3000 LOOP
        PERFORM gate_admit('op', '{"id": 1}');
        COMMIT;
    END LOOP;
END $$;
SELECT n, pg_relation_size('hot') / current_setting('block_size')::int < 7 AS small FROM hot WHERE id = 1;

--
-- Kept state does not grow, whether calls succeed or fail.
--
CALL steps(gate_lock('a', 'account', 'a.id = 1', owner => 'true'),
           gate_read('e', 'SELECT sum(amount) AS total FROM entry WHERE account = a.id'),
           gate_rule('some', 'business', 'e.total > 0'),
           gate_effect('INSERT INTO entry (account, amount, tags) VALUES (2, p.n, ARRAY[1]) RETURNING id', name => 'made'),
           gate_effect($$UPDATE entry SET note = 'note ' || id WHERE id = made.id$$),
           gate_effect('DELETE FROM entry WHERE id = made.id'));
DROP TRIGGER f_cascade ON entry;
CREATE FUNCTION memory_after(calls int) RETURNS numeric LANGUAGE sql AS $$
    SELECT count(*) FROM generate_series(1, calls) i, gate_admit('op', format('{"n": %s}', i % 100));
    SELECT sum(used_bytes) FROM pg_backend_memory_contexts
    WHERE name IN ('ExecutorState', 'ExprContext') OR name LIKE 'gatecheck%';
$$;
SELECT memory_after(101) AS before \gset
SELECT memory_after(2001) - :before < 8192 AS flat;

DROP OWNED BY regress_short_owner;
DROP ROLE regress_short_owner;
