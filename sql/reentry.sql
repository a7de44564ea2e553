\i test/fixtures/fresh.sql
-- What a contract's own effect does to it, or to its tables, while it runs.
\pset format unaligned
\pset tuples_only on
SET client_min_messages = warning;

CREATE TABLE account (id int PRIMARY KEY, balance int NOT NULL);
CREATE INDEX account_balance ON account (balance);
CREATE DOMAIN amount AS int;
CREATE TABLE payment (account int, amount amount);
INSERT INTO account VALUES (1, 100), (2, 100);
CREATE FUNCTION charged(n bigint) RETURNS bigint IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN n; END';

-- The first effect runs the statements in this table, once, between the verdict and the writes.
CREATE TABLE mischief (statement text);
CREATE TABLE answers (line text);
CREATE FUNCTION meddle() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    statements text;
BEGIN
    DELETE FROM mischief RETURNING statement INTO statements;
    EXECUTE coalesce(statements, '');
END $$;

CREATE FUNCTION define(version text = '1', factor int = 1) RETURNS text LANGUAGE sql AS $body$
SELECT gate_define('pay', version, '{"type": "object", "required": ["account", "amount"], "properties": {
        "account": {"type": "integer"}, "amount": {"type": "integer"}, "by": {"type": "string", "pattern": "^\\w+$"}}}',
    ARRAY[gate_lock('a', 'account', 'a.id = p.account', owner => 'true'),
          gate_mutex('payer', 'coalesce(p.by, p.account::text)'),
          gate_rule('covered', 'business', 'p.amount <= a.balance'),
          gate_rule('small', 'policy', 'p.amount < 90'),
          gate_effect('SELECT FROM meddle()'),
          gate_effect('INSERT INTO payment VALUES (a.id, p.amount)'),
          gate_effect(format('UPDATE account SET balance = balance - %s * charged(p.amount) WHERE id = a.id RETURNING balance', factor))],
    require_key => false)
$body$;
SELECT FROM define();

CREATE FUNCTION pay(proposal text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    RETURN (SELECT concat_ws(' ', action, rule, code, result) FROM gate_admit('pay', proposal));
END $$;

-- The answers of inner calls, of the call that was meddled with and of the next one, and what was
-- written. All of it is then undone.
CREATE FUNCTION during(statements text, call text = $$pay('{"account": 1, "amount": 60}')$$) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    story text;
BEGIN
    INSERT INTO mischief VALUES (statements);
    EXECUTE 'SELECT ' || call INTO story;
    DELETE FROM mischief;
    story := concat('  ', (SELECT string_agg('inner: ' || line, '; ') || '; ' FROM answers), story);
    story := concat(story, '; paid ', (SELECT string_agg(amount::text, '+') FROM payment),
                    ', left ', (SELECT string_agg(balance::text, ' and ' ORDER BY id) FROM account));
    story := story || '; next: ' || pay('{"account": 2, "amount": 1}');
    RAISE SQLSTATE 'UNDO0';
EXCEPTION WHEN SQLSTATE 'UNDO0' THEN
    RETURN story;
WHEN OTHERS THEN
    RETURN concat(story, '  ', SQLSTATE);
END $$;

CREATE FUNCTION inner_pay(proposal text) RETURNS text LANGUAGE sql
    RETURN format('INSERT INTO answers SELECT pay(%L);', proposal);

SELECT during('');

-- The admission ends under the contract that judged it, even if an inner call replaces that in the cache.
SELECT during($$SELECT gate_drop('pay')$$);
SELECT during($$SELECT gate_set_state('pay', '1', 'retired')$$);
SELECT during($$SELECT gate_drop('pay'), define('1', 2);$$ || inner_pay('{"account": 2, "amount": 5}'));
SELECT during($$SELECT define('2', 3);$$ || inner_pay('{"account": 2, "amount": 5}'));
SELECT during($$DISCARD PLANS;$$ || inner_pay('{"account": 2, "amount": 5}'));
SELECT during($$GRANT SELECT ON account TO PUBLIC;$$ || inner_pay('{"account": 2, "amount": 5}'));
SELECT during($$SELECT gate_prune('0', '0', '0')$$);

-- Its tables cannot be altered under it, and what else is taken away makes it fail as a whole.
SELECT s || during(s) FROM unnest(ARRAY[
    'ALTER TABLE payment DROP account', 'ALTER TABLE account ALTER balance TYPE text', 'DROP TABLE payment',
    'TRUNCATE payment', 'CLUSTER account USING account_pkey', 'CREATE INDEX ON payment (amount)',
    'DROP INDEX account_balance', 'REINDEX TABLE account', 'DELETE FROM account WHERE id = 1', 'COMMIT']) AS s;
SELECT s, during(s) ~ '^  \w{5}$|effect_failed; paid , left 100 and 100;' AS undone FROM unnest(ARRAY[
    'DROP DOMAIN amount CASCADE', 'DROP FUNCTION charged', 'ALTER TABLE gatecheck.receipt DROP fingerprint CASCADE',
    'DROP EXTENSION gatecheck CASCADE']) AS s;

-- An inner admission cannot take a row or a mutex that the outer one has yet to spend.
SELECT during(inner_pay('{"account": 2, "amount": 60}'));
SELECT during(inner_pay('{"account": 1, "amount": 60, "by": "ann"}'));
SELECT during(inner_pay('{"account": 2, "amount": 60, "by": "1"}'));
SELECT during('UPDATE account SET balance = balance;' || inner_pay('{"account": 1, "amount": 60, "by": "ann"}'));
SELECT during(format('INSERT INTO mischief VALUES (%L);', inner_pay('{"account": 1, "amount": 60, "by": "ann"}'))
              || inner_pay('{"account": 2, "amount": 60}'));

-- An approval cannot decide its own hold again.
SELECT pay('{"account": 1, "amount": 95}');
SELECT during(format($$SELECT gate_%s(id, 'bob') FROM gate_holds$$, decision),
              $$action FROM gate_approve((SELECT id FROM gate_holds), 'ann')$$)
FROM unnest('{approve, deny}'::text[]) AS decision;
SELECT during($$SELECT gate_drop('pay')$$, $$action FROM gate_approve((SELECT id FROM gate_holds), 'ann')$$);

-- A response's later calls, and an attached table's later rows.
SELECT during(s, $$string_agg(concat_ws(' ', (receipt).action, (receipt).code), ', ') FROM gate_admit_response('{pay}', 'anthropic',
    '{"stop_reason": "tool_use", "content": [{"type": "tool_use", "id": "a", "name": "pay", "input": {"account": 1, "amount": 60}},
                                             {"type": "tool_use", "id": "b", "name": "pay", "input": {"account": 2, "amount": 6}}]}')$$)
FROM unnest(ARRAY[$$SELECT gate_drop('pay')$$, $$SELECT gate_drop('pay'), define('1', 2)$$]) AS s;
SELECT FROM gate_attach('payment', 'pay');
CREATE FUNCTION insert_two() RETURNS text LANGUAGE sql AS $$INSERT INTO payment VALUES (1, 60), (2, 6); SELECT 'inserted'$$;
SELECT s || during(s, 'insert_two()') FROM unnest(ARRAY[
    '', $$SELECT gate_drop('pay')$$, $$SELECT gate_drop('pay'), define('1', 2)$$, $$SELECT gate_detach('payment')$$,
    inner_pay('{"account": 1, "amount": 60}')]) AS s;

-- Endless re-entry stops at the stack's limit, and leaves the connection sound.
CREATE FUNCTION again() RETURNS void LANGUAGE plpgsql AS $$BEGIN PERFORM gate_admit('endless', '1'); END$$;
SELECT FROM gate_define('endless', '1', '{"type": "integer"}', ARRAY[gate_effect('SELECT FROM again()')], require_key => false);
SET max_stack_depth = '200kB';
SELECT during('SELECT again()');
RESET max_stack_depth;
SELECT pay('{"account": 1, "amount": 60}');
