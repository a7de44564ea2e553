\i test/fixtures/fresh.sql
\i test/fixtures/shop.sql
-- Every user arrives as one role, and a setting says who is signed in.
CREATE ROLE regress_owner;
CREATE ROLE regress_user;
GRANT EXECUTE ON FUNCTION gate_define TO regress_owner;
GRANT CREATE ON SCHEMA public TO regress_owner, regress_user;
CREATE SCHEMA auth AUTHORIZATION regress_owner;
SET ROLE regress_owner;
GRANT USAGE ON SCHEMA auth TO PUBLIC;
CREATE FUNCTION auth.uid() RETURNS uuid LANGUAGE sql STABLE RETURN nullif(current_setting('request.user', true), '')::uuid;
\set ECHO none
\set recipe `sed s/authenticated/regress_user/ examples/shared-role.sql`
:recipe
\set ECHO all
\set ann aaaaaaaa-0000-0000-0000-000000000000
\set bob bbbbbbbb-0000-0000-0000-000000000000
INSERT INTO accounts VALUES (:'ann', 'Ann'), (:'bob', 'Bob');
\set rename 'SELECT action, result, replayed FROM gate_admit(''rename'', ''{"name": "New"}'', key => ''k'')'

SET ROLE regress_user;
SET request."user" = :'ann';
:rename;
:rename;

-- Nobody acts as another, replays her key or reads her receipts.
SET request."user" = :'bob';
SELECT outcome($$SELECT gate_admit('rename', '{"name": "Mine"}', '{"actor": "aaaaaaaa-0000-0000-0000-000000000000"}', 'x')$$);
SELECT outcome($$SELECT gate_dry_run('rename', '{"name": "New"}', '{"tenant": "aaaaaaaa-0000-0000-0000-000000000000"}')$$);
SELECT count(*) FROM gate_receipts;
:rename;
SELECT count(*) FROM gate_receipts;

-- Without a user, the grant gives nothing.
RESET request."user";
SELECT outcome($$SELECT gate_admit('rename', '{"name": "New"}', key => 'k')$$);
SELECT outcome($$SELECT gate_admit('rename', '{"name": "New"}', '{"tenant": null, "actor": null}', 'k')$$);
SELECT count(*) FROM gate_receipts;

-- The caller's search path does not choose the function.
SET request."user" = :'bob';
RESET ROLE;
CREATE SCHEMA regress_own AUTHORIZATION regress_user;
SET ROLE regress_user;
CREATE FUNCTION regress_own.jsonb_build_object(text, uuid, text, uuid) RETURNS jsonb LANGUAGE sql
RETURN jsonb_build_object('tenant', :'ann', 'actor', :'ann');
SET search_path = regress_own, public;
:rename;
RESET search_path;

-- The expression reads as the caller, under row security, and constant pins are added to it.
SET ROLE regress_owner;
SELECT gate_grant('rename', 'regress_user', 'review', '{"actor": 7}', $$(SELECT json_build_object('tenant', id) FROM accounts)$$);
SET ROLE regress_user;
SELECT id AS held FROM gate_admit('rename', '{"name": "Support"}', key => 'h') \gset
SET request."user" = :'ann';
SELECT count(*), outcome(format('SELECT gate_approve(%L, %L)', :'held', '7')) FROM gate_holds;
SET request."user" = :'bob';
SELECT count(*), outcome(format('SELECT gate_approve(%L, %L)', :'held', 'other')) FROM gate_holds;
SELECT action FROM gate_approve(:'held', '7');

-- It can neither write as the caller nor change the caller's session.
CREATE TABLE private (n int);
SET ROLE regress_owner;
CREATE FUNCTION writes() RETURNS jsonb LANGUAGE sql AS $$INSERT INTO private VALUES (1) RETURNING '{"actor": "bob"}'::jsonb$$;
CREATE PROCEDURE try(expression text, privilege text = 'admit', INOUT result text = NULL) LANGUAGE plpgsql AS $$
BEGIN
    SET ROLE regress_owner;
    result := outcome(format('SELECT gate_grant(%L, %L, %L, context_sql => %L)', 'rename', 'regress_user', privilege, expression));
    SET ROLE regress_user;
    IF result NOT LIKE '_____:%' THEN
        result := 'on use: ' || outcome('SELECT gate_dry_run(''rename'', ''{}''), (SELECT count(*) FROM gate_receipts)');
    END IF;
END $$;
CALL try('writes()');
CALL try($$jsonb_build_object('actor', set_config('request.user', 'ann', false))$$);
SELECT auth.uid(), current_setting('transaction_read_only');
SET ROLE regress_owner;
CREATE FUNCTION insists() RETURNS jsonb LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('transaction_read_only', NULL, true);
    RETURN writes();
EXCEPTION WHEN feature_not_supported THEN -- from PostgreSQL 16 on
    RETURN '{"actor": "bob"}';
END $$;
RESET ROLE;
GRANT INSERT ON private TO regress_user;
CALL try('insists()');
RESET ROLE;
SELECT count(*) FROM private;

-- Mistakes.
CALL try('nonesuch()');
CALL try($$'{}'); SELECT ('{}'$$);
CALL try($$'{}'), ('{}'$$);
CALL try('42');
CALL try('to_jsonb(auth.uid())');
CALL try('NULL');
CALL try($$'{}'$$);
CALL try($$unnest(ARRAY['{"actor": "ann"}', '{"actor": "bob"}'])$$);
CALL try($$jsonb_build_object('actor', auth.uid())$$);
CALL try($$jsonb_build_object('actor', auth.uid())$$, 'audit');

RESET ROLE;
SET client_min_messages = warning;
DROP OWNED BY regress_owner, regress_user CASCADE;
DROP ROLE regress_owner, regress_user;
