\i test/fixtures/fresh.sql
\i test/fixtures/shop.sql
CREATE ROLE regress_definers;
CREATE ROLE regress_first IN ROLE regress_definers;
CREATE ROLE regress_second IN ROLE regress_definers;
CREATE ROLE "regress_Third's" IN ROLE regress_definers;
CREATE ROLE regress_agent;
GRANT EXECUTE ON FUNCTION gate_define TO regress_definers;
CREATE TABLE log (who text);
GRANT INSERT ON log TO regress_definers;
GRANT SELECT ON log TO regress_definers;
\set define 'SELECT FROM gate_define(''note'', ''1'', ''{"type": "object"}'', ARRAY[gate_effect(''INSERT INTO log VALUES (current_user) RETURNING who'')])'
CREATE FUNCTION note(key text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    RETURN (SELECT concat_ws(' ', result, CASE WHEN replayed THEN 'replayed' END) FROM gate_admit('note', '{}', key => key));
EXCEPTION WHEN OTHERS THEN
    RETURN SQLERRM;
END $$;

SET ROLE regress_first;
:define;
SELECT gate_grant('note', 'regress_agent'), gate_grant('note', 'regress_agent', 'audit');
RESET ROLE;

-- Neither an owner nor a grantee can be dropped.
DROP ROLE regress_first;
DROP ROLE regress_agent;
SELECT gate_revoke('note', 'regress_agent', 'audit');
DROP ROLE regress_agent;

-- A role's first grant holds it, and revoking its last one lets it go.
CREATE ROLE regress_guest;
SELECT gate_grant('note', 'regress_guest');
DROP ROLE regress_guest;
SELECT gate_revoke('note', 'regress_guest');
DROP ROLE regress_guest;

-- REASSIGN OWNED moves the operation, in a connection that has it cached too.
SELECT note('a');
REASSIGN OWNED BY regress_first TO regress_second;
SELECT note('b'), (SELECT owner FROM gate_contracts);
SET ROLE regress_first;
SELECT outcome($$SELECT gate_drop('note')$$);
RESET ROLE;
DROP ROLE regress_first;
SET ROLE regress_agent;
SELECT note('a'), note('c');
SET ROLE regress_second;
:define;

-- So does gate_set_owner, to a role that the caller can become.
SELECT outcome($$SELECT gate_set_owner('note', 'regress_agent')$$) LIKE '42501%' AS refused;
SELECT outcome($$SELECT gate_set_owner('note', '-')$$);
SET ROLE regress_agent;
SELECT outcome($$SELECT gate_set_owner('note', 'regress_agent')$$);
SET ROLE regress_second;
SELECT gate_set_owner('note', 'regress_definers'), note('d');
RESET ROLE;
DROP ROLE regress_second;
BEGIN;
SELECT gate_set_owner('note', '"regress_Third''s"'), note('e');
ROLLBACK;
SELECT note('e');

-- A grantee that owns the operation for a while still has its grant afterwards.
SELECT gate_set_owner('note', 'regress_agent'), gate_set_owner('note', '"regress_Third''s"');
DROP ROLE regress_agent;

-- DROP OWNED takes back a role's grants, if the caller may run it.  A new role of that name has none.
SET ROLE "regress_Third's";
SELECT outcome('DROP OWNED BY regress_agent') LIKE '42501%' AS refused;
RESET ROLE;
DROP OWNED BY regress_agent;
SET ROLE regress_agent;
SELECT note('f');
RESET ROLE;
DROP ROLE regress_agent;
CREATE ROLE regress_agent IN ROLE regress_definers;
SELECT count(*) FROM gatecheck.privilege;

-- It drops the role's operations.  Their keys stay, so only a superuser can give out the name again.
SELECT gate_grant('note', 'regress_definers');
DROP OWNED BY "regress_Third's";
DROP ROLE "regress_Third's";
SELECT note('f'), (SELECT count(*) FROM gatecheck.privilege);
SET ROLE regress_agent;
:define;
RESET ROLE;
SELECT gate_set_owner('note', 'regress_agent');
SET ROLE regress_agent;
:define;
SELECT note('a'), note('f');

-- Long names that begin alike are different operations.
SELECT count(gate_define(repeat('é', 60) || n, '1', '{"type": "object"}')) FROM generate_series(1, 2) AS n;
RESET ROLE;
SELECT gate_set_owner(repeat('é', 60) || 1, 'regress_definers');
SELECT right(operation, 1), owner FROM gate_contracts ORDER BY 1;

-- Nothing is left in the way of dropping the extension, or behind it.
DROP FUNCTION note;
SET client_min_messages = warning;
DROP TABLE orders, refunds CASCADE;
DO $$ BEGIN EXECUTE (SELECT 'DROP FUNCTION ' || string_agg(oid::regprocedure::text, ', ') FROM pg_proc
                     WHERE proname IN ('verdict', 'refund_steps')); END $$;
DROP EXTENSION gatecheck;
DROP ROLE regress_agent;
DROP OWNED BY regress_definers;
DROP ROLE regress_definers;
