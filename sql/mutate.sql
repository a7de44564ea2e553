\i test/fixtures/fresh.sql
\i test/fixtures/shop.sql
\set good '{"orderId": "a", "amount": 20, "currency": "EUR", "revision": 1}'
-- One line for each place: every mutation with the gate that stopped it, and "!" where it is not ok.
CREATE FUNCTION summary(operation text, proposal text, context jsonb = '{}') RETURNS SETOF text LANGUAGE sql
BEGIN ATOMIC
    SELECT coalesce(path, 'context') || ': ' ||
           string_agg(DISTINCT CASE WHEN ok THEN '' ELSE '!' END || mutation || '>' || coalesce(gate, 'through'), ' ')
    FROM gate_mutate(operation, proposal, context) GROUP BY path ORDER BY path COLLATE "C";
END;
CREATE FUNCTION holes(operation text, proposal text, context jsonb, version text = NULL) RETURNS SETOF text LANGUAGE sql
BEGIN ATOMIC
    SELECT concat_ws(' ', mutation, path, 'expected', expected_gate, 'got', coalesce(gate, 'through'), proposal)
    FROM gate_mutate(operation, proposal, context, version) WHERE NOT ok;
END;
SELECT FROM gate_define('refund', '1', refund_schema(), refund_steps());

-- A sound contract. Nothing is written, and each row says what a dry run of it would.
BEGIN READ ONLY;
SELECT mutation, path, left(proposal, 90), expected_gate, gate, rule, ok FROM gate_mutate('refund', :'good', :'t1');
SELECT count(*) FROM gate_mutate('refund', :'good', :'t1') AS m, gate_dry_run('refund', m.proposal, :'t1') AS r
WHERE path IS NOT NULL AND (m.gate, m.rule) IS DISTINCT FROM (r.gate, r.rule);
SELECT pg_current_xact_id_if_assigned() IS NULL, (SELECT count(*) FROM gate_receipts);
COMMIT;
SELECT count(*), bool_and(ok) FROM gate_mutate('refund', E'```json\n' || :'good' || E'\n```', :'t1');
SELECT outcome($$SELECT gate_mutate('refund', '{"orderId": "a", "amount": 200}', '{"tenant": "t1"}')$$);

-- Without the owner check, or one rule, and with no other version to go by.
SELECT FROM gate_define('no owner', '1', refund_schema(), gate_lock('o', 'orders', 'o.id = p.orderId', 'true') || steps_without('o'));
SELECT holes('no owner', :'good', :'t1');
SELECT holes('no owner', :'good', '{"actor": "ann"}');
-- An authorization rule may ask whose the row is instead.
SELECT FROM gate_define('by rule', '1', refund_schema(), gate_lock('o', 'orders', 'o.id = p.orderId', 'true') || steps_without('o') ||
                        gate_rule('ours', 'authorization', 'o.tenant = ctx.tenant'));
SELECT mutation, expected_gate, rule, ok FROM gate_mutate('by rule', :'good', :'t1') WHERE mutation ~ 'another|foreign';
SELECT rule, holes(rule, :'good', :'t1')
FROM unnest('{within_balance,currency_matches,revision_current}'::text[]) AS rule,
     gate_define(rule, '1', refund_schema(), steps_without(rule));

-- Without an upper bound; and where a rule still stops huge amounts, by what the version before stopped.
CREATE FUNCTION capped() RETURNS json LANGUAGE sql RETURN jsonb_set(refund_schema()::jsonb, '{properties,amount,maximum}', '50')::json;
SELECT FROM gate_define('capped', '1', capped(), steps_without('within_balance'));
SELECT holes('capped', :'good', :'t1');
SELECT FROM gate_define('capped', '2', capped(), refund_steps());
SELECT FROM gate_define('capped', '3', refund_schema(), refund_steps(), state => 'observe');
SELECT holes('capped', :'good', :'t1', '3');

-- One of two locks has lost its owner check, which another tenant in the context does not show.
SELECT FROM gate_define('move', '1', '{"type": "object", "properties": {"source": {"type": "string"}, "target": {"type": "string"}}}',
    ARRAY[gate_lock('s', 'orders', 's.id = p.source', 's.tenant = ctx.tenant'), gate_lock('t', 'orders', 't.id = p.target', 'true')]);
SELECT holes('move', '{"source": "a", "target": "b"}', :'t1');

-- Nested objects, arrays, references, unions, decimals, and members that the proposal leaves out.
CREATE TABLE stock (id integer PRIMARY KEY, qty integer);
INSERT INTO stock SELECT i, 5 FROM generate_series(1, 2000) AS i;
SELECT FROM gate_define('order', '1', $${"type": "object", "required": ["lines", "pay"],
    "$defs": {"line": {"type": "object", "required": ["item", "n"], "properties": {
        "item": {"type": "integer"}, "n": {"type": "integer", "minimum": 1}}}},
    "properties": {
        "lines": {"type": "array", "maxItems": 1000, "items": {"$ref": "#/$defs/line"}},
        "pay": {"oneOf": [
            {"type": "object", "required": ["by", "last4"], "properties": {"by": {"const": "card"}, "last4": {"type": "string", "pattern": "^[0-9]{4}$"}}},
            {"type": "object", "required": ["by"], "properties": {"by": {"const": "cash"}}}]},
        "tip": {"anyOf": [{"type": "number", "minimum": 0, "exclusiveMaximum": 10, "multipleOf": 0.5}, {"type": "string"}]},
        "tags": {"type": "array", "minItems": 2, "uniqueItems": true, "items": {"type": "string", "minLength": 2, "maxLength": 3}},
        "on": {"type": "string", "format": "date"}, "gift": {"type": ["boolean", "null"]},
        "x/y": {"type": "object", "minProperties": 1, "maxProperties": 2, "additionalProperties": {"enum": [1, 2]}},
        "discount": {"type": "integer", "minimum": 0, "maximum": 9007199254740991},
        "memo": {"type": "string", "maxLength": 2000000000}}}$$,
    ARRAY[gate_each('line', 'p.lines'), gate_lock('s', 'stock', 's.id = line.item', 'true'), gate_total('all', 'line.n'),
          gate_rule('in_stock', 'business', 'line.n <= s.qty'), gate_rule('soon', 'semantic', $$p.on < '2100-01-01'$$),
          gate_effect('UPDATE stock SET qty = qty - line.n - coalesce(p.discount, 0) WHERE id = s.id')]);
\set order '{"lines": [{"item": 1, "n": 2}, {"item": 2, "n": 1}, {"item": 3, "n": 1}], "pay": {"by": "card", "last4": "1234"}, "tip": "1.5", "tags": ["äö", "b2"], "on": "2028-02-29", "gift": false, "x/y": {"k": 1}}'
SELECT summary('order', :'order');
SELECT mutation, proposal::jsonb #> string_to_array(substr(path, 2), '/') FROM gate_mutate('order', :'order')
WHERE mutation ~ '^(at|above|below)_' AND path IN ('/tip', '/tags', '/tags/0', '/lines/0/n');

-- Their number follows the schema, not the proposal.
SELECT n, (SELECT count(*) FROM gate_mutate('order', jsonb_set(:'order', '{lines}',
    (SELECT jsonb_agg(jsonb_build_object('item', i, 'n', 2)) FROM generate_series(1, n) AS i))::text))
FROM unnest('{2,50}'::integer[]) AS n;

SELECT FROM gate_define('contains', '1', '{"type": "array", "contains": {"const": "x"}, "minContains": 2, "maxContains": 3}');
SELECT mutation, proposal, expected_gate, gate FROM gate_mutate('contains', '["x", "y", "x"]') WHERE mutation ~ 'contains';

-- A mutation on which a dry run raises is not passed over.
CREATE FUNCTION guarded(n bigint) RETURNS bigint STABLE LANGUAGE plpgsql AS $$
BEGIN IF n > 9 THEN RAISE insufficient_privilege; END IF; RETURN n; END $$;
SELECT FROM gate_define('raises', '1', '{"type": "integer"}', ARRAY[gate_read('r', 'SELECT guarded(p) AS n')]);
SELECT outcome($$SELECT gate_mutate('raises', '1')$$);

-- A record that takes unknown fields; and proposals that are not objects.
SELECT FROM gate_define('open', '1', '{"type": "object", "properties": {"a": {"type": "null"}}, "additionalProperties": true}');
SELECT FROM gate_define('scalar', '1', '{"type": ["integer", "string", "array"], "minimum": 1, "maximum": 5, "maxLength": 2, "maxItems": 1}');
SELECT summary('open', '{}');
SELECT summary('scalar', p) FROM unnest(ARRAY['3', E'```\n"{"\n```', '[]']) AS p;

-- It takes "admit". A pinned role stays in its tenant, and only the owner learns from rows or other versions.
CREATE ROLE regress_agent;
CREATE ROLE regress_auditor;
SELECT gate_grant('capped', 'regress_agent', context => '{"tenant": "t1"}'), gate_grant('capped', 'regress_auditor', 'audit');
SET ROLE regress_auditor;
SELECT outcome(format('SELECT gate_mutate(%L, %L)', 'capped', :'good'));
SET ROLE regress_agent;
SELECT mutation FROM gate_mutate('capped', :'good', '{"actor": "bot"}') WHERE mutation ~ 'another|row|limit';
SELECT outcome(format('SELECT gate_mutate(%L, %L, %L)', 'capped', :'good', '{"tenant": "t2"}'));
SELECT outcome(format('SELECT gate_mutate(%L, %L, version => %L)', 'capped', :'good', '3'));
RESET ROLE;
SELECT mutation FROM gate_mutate('capped', :'good', :'t1') WHERE mutation ~ 'another|row|limit';
DROP OWNED BY regress_agent, regress_auditor;
DROP ROLE regress_agent, regress_auditor;

-- A forgotten owner is found by what the row holds, whatever its column is called.
CREATE TABLE trips (id text PRIMARY KEY, who text, org text);
CREATE TABLE cards (gone integer, org text, id text, holder text, PRIMARY KEY (org, id));
ALTER TABLE cards DROP gone;
CREATE TABLE bags (tag integer PRIMARY KEY, trip text, kilos integer);
INSERT INTO trips VALUES ('t1', 'ann', 'acme'), ('t2', 'bob', 'acme');
INSERT INTO cards VALUES ('other', 'c0', 'eve'), ('other', 'c1', 'eve'), ('acme', 'c1', 'ann'), ('acme', 'c2', 'bob');
INSERT INTO bags VALUES (1, 't1', 7), (2, 't1', 8), (3, 't2', 7);
CREATE FUNCTION desk(name text, card_owner text, bag_owner text) RETURNS SETOF text LANGUAGE sql
BEGIN ATOMIC
    SELECT gate_define(name, '1', '{"type": "object", "properties": {"trip": {"type": "string"}, "card": {"type": "string"}, "bag": {"type": "integer"}}}',
        ARRAY[gate_lock('t', 'trips', 't.id = p.trip', 't.who = ctx.actor AND t.org = ctx.tenant'),
              gate_lock('c', 'cards', 'c.id = p.card', card_owner), gate_lock('b', 'bags', 'b.tag = p.bag', bag_owner)],
        context => '{"type": "object", "properties": {"tenant": {"type": "string"}, "actor": {"type": "string"}, "level": {"type": "integer"}}}');
    SELECT holes(name, '{"trip": "t1", "card": "c1", "bag": 1}', '{"tenant": "acme", "actor": "ann", "level": 7}');
END;
SELECT desk('sound', 'c.org = ctx.tenant AND c.holder = t.who', 'b.trip = t.id');
SELECT desk('any holder', 'c.org = ctx.tenant', 'b.trip = t.id');
SELECT desk('any bag', 'c.org = ctx.tenant AND c.holder = t.who', 'true');

-- A repeated element has to be stopped, also in an array that can be no longer; unless no step uses it.
CREATE FUNCTION packing(name text, items text, mode text) RETURNS SETOF text LANGUAGE sql
BEGIN ATOMIC
    SELECT gate_define(name, '1', format('{"type": "object", "properties": {"notes": {"type": "array"}, "bags": {"type": "array", "items": {"type": "integer"} %s}}}', items)::json,
        ARRAY[gate_each('tag', 'p.bags'), gate_lock('b', 'bags', 'b.tag = tag.value', 'true', mode), gate_effect('SELECT b.kilos')]);
    SELECT concat_ws(' ', proposal, expected_gate, gate, ok) FROM gate_mutate(name, '{"bags": [1, 2], "notes": [0]}') WHERE mutation = 'repeated_element';
END;
SELECT name, packing(name, items, mode) FROM (VALUES ('shared', '', 'share'), ('full', ', "maxItems": 2', 'share'),
    ('unique', ', "uniqueItems": true', 'share'), ('locked', '', 'update')) AS v (name, items, mode);

-- A field is a claim about a row only where its object names that row.
SELECT FROM gate_define('guest', '1', '{"type": "object", "properties": {
        "guest": {"type": "object", "properties": {"who": {"type": "string"}}},
        "trip": {"type": "object", "properties": {"id": {"type": "string"}, "who": {"type": "string"}}}}}',
    ARRAY[gate_lock('t', 'trips', 't.id = p.trip.id', 'true'), gate_effect($$INSERT INTO cards VALUES ('acme', 'new', p.guest.who)$$)]);
SELECT holes('guest', '{"trip": {"id": "t1", "who": "ann"}, "guest": {"who": "ann"}}', '{}');
