-- More for a release to store, after its own test/perl/shop.sql.  It uses only what 0.1.0 has.
-- Each statement in "asked" has been run twice, and must give its second answer again after an update.
CREATE SCHEMA more AUTHORIZATION "Shop Owner";
GRANT USAGE ON SCHEMA more TO PUBLIC;

-- A dropped role left a grant and an operation behind.
CREATE ROLE gone SUPERUSER;
SELECT gate_grant('refund', 'gone');
SET ROLE gone;
SELECT gate_define('orphan', '1', '{"required": ["x"]}');
RESET ROLE;
DROP ROLE gone;

SET ROLE "Shop Owner";
SET search_path = more, public;
CREATE TABLE stock (item text PRIMARY KEY, price numeric NOT NULL, units int NOT NULL);
CREATE TABLE sales (item text, units int);
CREATE TABLE visits (day date);
INSERT INTO stock VALUES ('pen', 2, 1000), ('desk', 300, 1000);

-- A user's own objects, bound to the extension's functions, views and types.
CREATE TABLE saved (receipt gate_receipt);
CREATE VIEW refusals AS SELECT key, code FROM gate_receipts WHERE action = 'reject';
CREATE MATERIALIZED VIEW waiting AS SELECT key, rules FROM gate_holds WITH NO DATA;
CREATE VIEW pen_sale WITH (security_invoker) AS
SELECT action, replayed FROM gate_admit('sell', '{"lines": [{"item": "pen", "units": 1}]}', key => 'viewed');
CREATE FUNCTION sale(item text, units int) RETURNS text LANGUAGE sql
RETURN json_build_object('lines', json_build_array(json_build_object('item', item, 'units', units)));
CREATE FUNCTION calls(VARIADIC proposals text[]) RETURNS text LANGUAGE sql
RETURN (SELECT json_build_object('stop_reason', 'tool_use', 'content', json_agg(json_build_object(
            'type', 'tool_use', 'id', 'c' || n, 'name', 'sell', 'input', p::json)))
        FROM unnest(proposals) WITH ORDINALITY AS u (p, n));
CREATE FUNCTION said(r gate_receipt) RETURNS text LANGUAGE sql
RETURN concat_ws(' ', r.id, r.action, r.gate, r.rule, r.code, r.retry, r.result, r.replayed, r.labels);
CREATE FUNCTION receipt_of(key text) RETURNS uuid LANGUAGE sql
RETURN (SELECT id FROM gate_receipts AS r WHERE r.key = receipt_of.key ORDER BY decided_at LIMIT 1);

-- Every kind of step.
CREATE FUNCTION define() RETURNS text LANGUAGE sql
RETURN gate_define('sell', '1', $${"type": "object", "required": ["lines"], "properties": {"lines": {"type": "array",
        "items": {"type": "object", "required": ["item", "units"],
                  "properties": {"item": {"type": "string"}, "units": {"type": "integer"}}}}}}$$,
    ARRAY[gate_each('line', 'p.lines'),
          gate_lock('s', 'stock', 's.item = line.item', owner => 'true'),
          gate_mutex('till', '1'),
          gate_read('sold', 'SELECT count(*) AS sales FROM shop.orders'),
          gate_total('cost', 's.price * line.units'),
          gate_rule('in_stock', 'business', 'line.units <= s.units', repairable => true),
          gate_rule('cheap', 'policy', 'cost.value < 100'),
          gate_label('kind', '''sale'''),
          gate_effect('INSERT INTO sales VALUES (s.item, line.units) RETURNING units'),
          gate_effect('UPDATE stock SET units = units - line.units WHERE item = s.item')],
    keep => 'all', hold_for => '1000 years');

-- Later releases refuse this, because the day depends on the time zone.
SELECT gate_define('visit', '1', '{"required": ["at"], "properties": {"at": {"type": "string", "format": "date-time"}}}',
    ARRAY[gate_effect('INSERT INTO visits VALUES (p.at)')]);

CREATE TABLE asked (place serial PRIMARY KEY, statement text, answer text);
INSERT INTO asked (statement) VALUES
    ($$SELECT define()$$),
    ($$SELECT concat_ws(' ', hash, state, defined_at AT TIME ZONE 'UTC', owner) FROM gate_contracts WHERE operation = 'sell'$$),
    ($$SELECT action || replayed FROM pen_sale$$),
    ($$SELECT said(r) FROM gate_admit('sell', sale('pen', 1), '{"tenant": "t7", "actor": "Zoë"}', 'one') AS r$$),
    ($$SELECT said(r) FROM gate_admit('sell', 'no JSON', key => 'garbled') AS r$$),
    ($$SELECT said(r) FROM gate_admit('sell', sale('pen', 5000), key => 'mended') AS r$$),
    ($$SELECT said(r) FROM gate_admit('sell', sale('pen', 5), key => 'mended', repair_of => receipt_of('mended')) AS r$$),
    ($$SELECT said(r) FROM gate_admit('sell', sale('desk', 1), key => 'denied') AS r$$),
    ($$SELECT said(r) FROM gate_admit('sell', sale('desk', 2), key => 'approved') AS r$$),
    ($$SELECT said(r) FROM gate_admit('sell', sale('desk', 3), key => 'waits') AS r$$),
    ($$SELECT string_agg(call_id || said(receipt), ';') FROM gate_admit_response('{sell}', 'anthropic',
           calls(sale('pen', 2), sale('pen', 3), sale('pen', 9000)), key => 'response')$$),
    ($$SELECT string_agg(call_id || said(receipt), ';') FROM gate_admit_response('{sell}', 'anthropic',
           calls(sale('pen', 2), sale('pen', 4)), key => 'atomic', atomic => true)$$),
    ($$SELECT string_agg(said(receipt), ';') FROM gate_admit_response('{sell}', 'anthropic', '{}', key => 'empty')$$),
    ($$SELECT said(r) FROM gate_admit('visit', '{"at": "2030-01-01T12:00:00Z"}', key => 'visited') AS r$$),
    ($$SELECT string_agg(key || code, ' ' ORDER BY key, code) FROM refusals WHERE key IN ('garbled', 'denied')$$),
    ($$SELECT concat_ws(' ', id, proposal, context, rules) FROM gate_holds WHERE key = 'waits'$$),
    ($$SELECT concat_ws(' ', raw, facts, note) FROM gate_evidence WHERE id = receipt_of('denied')$$),
    ($$SELECT string_agg(name || ok, ' ') FROM gate_replay('sell')$$),
    ($$SELECT string_agg((receipt).action, ' ') FROM saved$$),
    ($$SELECT string_agg(item || units, ' ' ORDER BY item) FROM stock$$);

CREATE FUNCTION answer(statement text) RETURNS text LANGUAGE plpgsql SET search_path = more, public AS $$
DECLARE
    answer text;
BEGIN
    EXECUTE statement INTO answer;
    RETURN answer;
END $$;

SELECT answer(statement) FROM asked ORDER BY place;
INSERT INTO saved SELECT r FROM gate_deny(receipt_of('denied'), 'ann', 'too dear') AS r;
INSERT INTO saved SELECT r FROM gate_approve(receipt_of('approved'), 'ann') AS r;
SELECT gate_capture(receipt_of('one'), 'a pen');
UPDATE asked SET answer = answer(statement);

-- Privileges on objects that an update replaces.  The test gives a fresh install the same ones.
RESET ROLE;
REVOKE EXECUTE ON FUNCTION gate_admit_response FROM PUBLIC;
GRANT EXECUTE ON FUNCTION gate_admit_response TO "Shop Owner" WITH GRANT OPTION;
REVOKE SELECT ON gate_evidence FROM PUBLIC;
GRANT SELECT ON gate_evidence TO "Shop Owner";
GRANT SELECT (id) ON gate_evidence TO reviewer;
