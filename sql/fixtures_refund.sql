\i test/fixtures/fresh.sql

-- A model refunds a purchase, and cites what a support message says.
-- The seven cases are those of "Why Does Valid JSON Still Break My AI Workflow?".
CREATE TABLE purchases (id text PRIMARY KEY, tenant text NOT NULL, currency text NOT NULL, total numeric NOT NULL);
CREATE TABLE refunds (purchase_id text NOT NULL REFERENCES purchases, amount numeric NOT NULL, made_by text);
CREATE TABLE claims (source_id text, claim_id text, PRIMARY KEY (source_id, claim_id));
INSERT INTO purchases VALUES ('pur-1', 'north', 'CHF', 70), ('pur-2', 'north', 'CHF', 200);
INSERT INTO refunds VALUES ('pur-2', 55, 'a clerk, earlier');
INSERT INTO claims VALUES ('mail-12', 'arrived_broken');

SELECT gate_define('refund', '1.0',
    schema => $${"type": "object",
        "required": ["action", "orderId", "refundEligible", "refundAmount", "currency", "evidence"],
        "properties": {
            "action": {"enum": ["refund", "deny"]}, "orderId": {"type": "string"},
            "refundEligible": {"type": "boolean"}, "refundAmount": {"type": "number", "exclusiveMinimum": 0},
            "currency": {"enum": ["CHF", "SEK"]},
            "evidence": {"type": "array", "items": {"type": "object", "required": ["sourceId", "claimId"],
                "properties": {"sourceId": {"type": "string"}, "claimId": {"type": "string"}}}}}}$$,
    steps => ARRAY[
        gate_lock('o', 'purchases', 'o.id = p.orderId', owner => 'o.tenant = ctx.tenant', rule => 'order_exists'),
        gate_read('paid', 'SELECT coalesce(sum(amount), 0) AS back FROM refunds WHERE purchase_id = o.id'),
        gate_each('cited', 'p.evidence'),
        gate_read('source', 'SELECT count(*) > 0 AS says_so FROM claims
                             WHERE source_id = cited.sourceId AND claim_id = cited.claimId'),
        gate_rule('action_matches_eligibility', 'semantic', $$(p.action = 'refund') = p.refundEligible$$),
        gate_rule('claim_supported_by_source', 'evidence', 'source.says_so'),
        gate_rule('currency_matches_order', 'business', 'p.currency = o.currency'),
        gate_rule('refund_within_remaining_balance', 'business', 'p.refundAmount <= o.total - paid.back',
                  detail => $$format('asked for %s of %s', p.refundAmount, o.total - paid.back)$$),
        gate_effect($$INSERT INTO refunds VALUES (o.id, p.refundAmount, 'the gate')$$,
                    only_if => $$p.action = 'refund'$$)]) IS NOT NULL AS defined;

-- A good answer, with some fields replaced.
CREATE FUNCTION answer(changes jsonb = '{}') RETURNS jsonb RETURN
    '{"action": "refund", "orderId": "pur-1", "refundEligible": true, "refundAmount": 15, "currency": "CHF",
      "evidence": [{"sourceId": "mail-12", "claimId": "arrived_broken"}]}' || changes;
SELECT action FROM gate_dry_run('refund', answer()::text, '{"tenant": "north"}');

CREATE TABLE fixtures (name text, proposal text);
INSERT INTO fixtures VALUES
    ('trailing comma', left(answer()::text, -1) || ',}'),
    ('no currency', answer() - 'currency'),
    ('unknown order', answer('{"orderId": "pur-404"}')),
    ('contradiction', answer('{"refundEligible": false}')),
    ('unsupported claim', answer('{"evidence": [{"sourceId": "mail-12", "claimId": "never_arrived"}]}')),
    ('over the total', answer('{"refundAmount": 70.01}')),
    ('needs repair', answer('{"orderId": "pur-2", "refundAmount": 160}'));

SELECT f.name, r.action, r.gate, r.rule, CASE r.gate WHEN 'business' THEN r.violations->0->>'detail' END AS detail
FROM fixtures f, gate_admit('refund', f.proposal, '{"tenant": "north"}', f.name) r;

-- None of them wrote.
SELECT * FROM refunds;

-- The corrected amount is no use under the old key.
SELECT answer('{"orderId": "pur-2", "refundAmount": 145}') AS corrected \gset
SELECT action, gate, code FROM gate_admit('refund', :'corrected', '{"tenant": "north"}', 'needs repair');

-- Under a new key it goes through every gate from the start, and writes once however often it is sent.
SET gatecheck.trace = on;
SELECT action, replayed, jsonb_path_query_array(trace, '$[*] ? (@.outcome == "pass").gate') AS passed
FROM gate_admit('refund', :'corrected', '{"tenant": "north"}', 'corrected');
SELECT action, replayed FROM gate_admit('refund', :'corrected', '{"tenant": "north"}', 'corrected');
SELECT * FROM refunds ORDER BY amount;
