\i test/fixtures/fresh.sql
\i test/fixtures/shop.sql
-- A key that was decided replays, whatever becomes of its contract.  A new key has no effect.
SET client_min_messages = error;
CREATE ROLE regress_owner;
CREATE ROLE regress_agent;
GRANT EXECUTE ON FUNCTION gate_define TO regress_owner;
GRANT ALL ON orders, refunds TO regress_owner;
SET ROLE regress_owner;
SELECT FROM gate_define('refund', '1', refund_schema(), refund_steps());
SELECT gate_grant('refund', 'regress_agent', context => :'t1');
RESET ROLE;

CREATE FUNCTION send(key text, respond boolean = false) RETURNS text LANGUAGE plpgsql SET role = regress_agent AS $$
DECLARE
    proposal text := format('{"orderId": "a", "amount": %s}', CASE key WHEN 'refused' THEN 500 ELSE 1 END);
    r gate_receipt;
BEGIN
    IF respond THEN
        SELECT (receipt).* INTO r
        FROM gate_admit_response('{refund}', 'mcp', format('{"jsonrpc": "2.0", "id": 1, "method": "tools/call",
            "params": {"name": "refund", "arguments": %s}}', proposal), key => key);
    ELSE
        SELECT * INTO r FROM gate_admit('refund', proposal, key => key);
    END IF;
    RETURN concat_ws(' ', r.action, CASE WHEN r.replayed THEN 'replayed' END);
EXCEPTION WHEN OTHERS THEN
    RETURN SQLSTATE;
END $$;
SELECT send('paid'), send('refused'), send('response', true);

CREATE FUNCTION after(change text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE change;
    RAISE '%', concat_ws(', ', send('paid'), send('refused'), send('response', true), send('new'), send('other', true));
EXCEPTION WHEN raise_exception THEN
    RETURN SQLERRM;
END $$;
SELECT change, after(change) FROM unnest(ARRAY[
    'ALTER TABLE orders RENAME total TO price', 'DROP TABLE refunds', 'REVOKE ALL ON orders FROM regress_owner',
    $$SELECT gate_set_state('refund', '1', 'retired')$$,
    $$SELECT gate_define('refund', '1', '{"required": ["other"]}', replace => true)$$,
    $$SELECT gate_define('refund', '2', '{"required": ["other"]}'), gate_drop('refund', '1')$$,
    $$SELECT gate_drop('refund')$$]) AS change;

DROP OWNED BY regress_owner, regress_agent;
DROP ROLE regress_owner, regress_agent;
