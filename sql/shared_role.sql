\i test/fixtures/fresh.sql
\i test/fixtures/shop.sql
-- Every user arrives as one role, and a setting says who is signed in.
CREATE ROLE regress_owner;
CREATE ROLE regress_user;
GRANT EXECUTE ON FUNCTION gate_define TO regress_owner;
GRANT CREATE ON SCHEMA public TO regress_owner, regress_user;
CREATE FUNCTION uid() RETURNS text LANGUAGE sql STABLE RETURN nullif(current_setting('request.user', true), '');
SET ROLE regress_owner;
CREATE TABLE accounts (id text PRIMARY KEY, name text, team text);
INSERT INTO accounts VALUES ('ann', 'Ann', 'red'), ('bob', 'Bob', 'blue');
ALTER TABLE accounts ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON accounts USING (id = uid());
GRANT SELECT ON accounts TO regress_user;
SELECT FROM gate_define('rename', '1', '{"type": "object", "required": ["name"], "properties": {"name": {"type": "string"}}}',
    ARRAY[gate_lock('a', 'accounts', 'a.id = ctx.actor', owner => 'true'),
          gate_rule('polite', 'policy', $$p.name <> 'Boss'$$),
          gate_effect('UPDATE accounts SET name = p.name WHERE id = a.id RETURNING id, name')]);
SELECT gate_grant('rename', 'regress_user', privilege, context_sql => $$jsonb_build_object('tenant', uid(), 'actor', uid()) -- both$$)
FROM unnest('{admit, audit}'::text[]) AS privilege;
\set rename 'SELECT action, result, replayed FROM gate_admit(''rename'', ''{"name": "New"}'', key => ''k'')'

SET ROLE regress_user;
SET request."user" = 'ann';
:rename;
:rename;

-- Nobody acts as another, replays her key or reads her receipts.
SET request."user" = 'bob';
SELECT outcome($$SELECT gate_admit('rename', '{"name": "Mine"}', '{"actor": "ann"}', 'x')$$);
SELECT outcome($$SELECT gate_dry_run('rename', '{"name": "New"}', '{"tenant": "ann"}')$$);
SELECT count(*) FROM gate_receipts;
:rename;
SELECT count(*) FROM gate_receipts;

-- Without a user, the grant gives nothing.
RESET request."user";
SELECT outcome($$SELECT gate_admit('rename', '{"name": "New"}', key => 'k')$$);
SELECT outcome($$SELECT gate_admit('rename', '{"name": "New"}', '{"tenant": null, "actor": null}', 'k')$$);
SELECT count(*) FROM gate_receipts;

-- The caller's search path does not choose the function.
SET request."user" = 'bob';
RESET ROLE;
CREATE SCHEMA regress_own AUTHORIZATION regress_user;
SET ROLE regress_user;
CREATE FUNCTION regress_own.uid() RETURNS text LANGUAGE sql RETURN 'ann';
SET search_path = regress_own, public;
:rename;
RESET search_path;

-- The expression reads as the caller, under row security, and constant pins are added to it.
SET ROLE regress_owner;
SELECT gate_grant('rename', 'regress_user', 'review', '{"actor": 7}', $$(SELECT json_build_object('tenant', id) FROM accounts)$$);
SET ROLE regress_user;
SELECT id AS held FROM gate_admit('rename', '{"name": "Boss"}', key => 'h') \gset
SET request."user" = 'ann';
SELECT count(*), outcome(format('SELECT gate_approve(%L, %L)', :'held', '7')) FROM gate_holds;
SET request."user" = 'bob';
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
SELECT uid(), current_setting('transaction_read_only');

-- Mistakes.
CALL try('nonesuch()');
CALL try($$'{}'); SELECT ('{}'$$);
CALL try($$'{}'), ('{}'$$);
CALL try('42');
CALL try('to_jsonb(uid())');
CALL try('NULL');
CALL try($$'{}'$$);
CALL try($$unnest(ARRAY['{"actor": "ann"}', '{"actor": "bob"}'])$$);
CALL try($$jsonb_build_object('actor', uid())$$);
CALL try($$jsonb_build_object('actor', uid())$$, 'audit');

RESET ROLE;
SET client_min_messages = warning;
DROP OWNED BY regress_owner, regress_user CASCADE;
DROP ROLE regress_owner, regress_user;
