\i test/fixtures/fresh.sql
\i test/fixtures/shop.sql

SELECT gate_define('refund', '1', refund_schema(), refund_steps() || ARRAY[
    gate_label('tier', $$'gold'$$),
    gate_rule('whole_cents', 'business', 'p.amount = round(p.amount, 2)', detail => $$'round to cents'$$, repairable => true),
    gate_rule('cleared', 'authorization', 'p.amount <> 7', detail => $$'sevens are watched'$$),
    gate_rule('small', 'policy', 'p.amount <> 8', detail => $$'eights are reviewed'$$)], require_key => false) IS NOT NULL;

-- A commit has no problem. Details of authorization, policy and balances are left out.
SELECT replace(gate_problem(r)::text, r.id::text, 'ID')
FROM unnest(ARRAY['{"orderId": "a", "amount": 1}', '{"orderId": secret}', '{"orderId": 4711}', '{"orderId": "theirs", "amount": 1}',
                  '{"orderId": "a", "amount": 7}', '{"orderId": "a", "amount": 500}', '{"orderId": "a", "amount": 1.234}',
                  '{"orderId": "a", "amount": 8}', '{"orderId": "a", "amount": 1, "revision": 0}', '{"orderId": "a", "amount": 13}']) AS t,
     gate_admit('refund', t, :'t1') AS r;

-- A call that was only undone has nothing to mend.
SELECT (receipt).code, gate_problem(receipt) ->> 'detail'
FROM gate_admit_response('{refund}', 'anthropic', '{"stop_reason": "tool_use", "content": [
    {"type": "tool_use", "name": "refund", "input": {"orderId": "a", "amount": 1}},
    {"type": "tool_use", "name": "refund", "input": {}}]}', :'t1', atomic => true);

-- A refusal keeps its reason. A provider's error is for the application alone.
SELECT (receipt).violations -> 0 ->> 'detail', gate_problem(receipt) -> 'violations'
FROM unnest(ARRAY['{"choices": [{"finish_reason": "stop", "message": {"refusal": "No."}}]}', '{"error": {"message": "Bad key sk-1"}}']) AS body,
     gate_admit_response('{refund}', 'openai_chat', body, :'t1');

-- A dry run has no instance. A receipt that was put together by hand does no harm.
SELECT gate_problem(r) -> 'instance' IS NULL FROM gate_dry_run('refund', '', :'t1') AS r;
SELECT gate_problem(NULL) IS NULL, gate_problem(jsonb_populate_record(NULL::gate_receipt, '{}')) IS NULL;
SELECT outcome(format('SELECT gate_problem(jsonb_populate_record(NULL::gate_receipt, %L))', '{"action": "reject", "gate": "business"}'::jsonb || rest))
FROM unnest(ARRAY['{}', '{"category": "conflict", "retry": "never", "violations": [1, {"code": {}}]}',
                  '{"category": "conflict", "retry": "never", "violations": 1}']::jsonb[]) AS rest;

-- A reply is the problem where there is one. A commit gives its result, and a replay says that it is one.
CREATE FUNCTION brief(reply json) RETURNS jsonb LANGUAGE sql
    RETURN reply::jsonb - '{type, status, instance, gate, rule, category, retry}'::text[];
SELECT gate_define('spend', '1', '{"type": "object", "properties": {"amount": {"type": "number"}}}', ARRAY[
    gate_rule('small', 'policy', 'p.amount <= 500', detail => $$'over the secret limit'$$),
    gate_effect('SELECT p.amount AS spent')]) IS NOT NULL;
SELECT brief(gate_reply(r)), gate_reply(r)::text = gate_problem(r)::text AS is_problem
FROM unnest('{5.10, 5.10, 900, 900, true, true}'::text[]) AS amount,
     gate_admit('spend', format('{"amount": %s}', amount), '{"actor": "bot"}', key => amount) AS r;
SELECT gate_reply(r) FROM gate_dry_run('spend', '{"amount": 1}') AS r;
SELECT brief(gate_reply(r)) FROM gate_holds AS h, gate_deny(h.id, 'ann', 'for auditors only') AS r WHERE h.operation = 'spend';
SELECT gate_reply(NULL) IS NULL, gate_reply(jsonb_populate_record(NULL::gate_receipt, '{}')) IS NULL;

-- A violation that is marked as disclosed keeps its detail, except at the authorization gate.
SELECT gate, gate_reply(jsonb_populate_record(NULL::gate_receipt, jsonb_build_object(
           'action', 'reject', 'gate', gate, 'category', 'invariant_error', 'retry', 'inspect',
           'violations', '[{"detail": "shown", "disclose": true}, {"detail": "hidden"}]'::jsonb))) -> 'violations'
FROM unnest('{authorization, business, policy}'::text[]) AS gate;

-- A model's habits are answered with the mend. A required property cannot be left out.
SELECT FROM gate_define('note', '1', '{"type": "object", "required": ["to"], "properties": {"to": {"type": "string"},
    "email": {"type": "string", "format": "email"}, "lasts": {"type": "string", "format": "duration"},
    "tags": {"anyOf": [{"type": "array", "items": {"type": "string"}}, {"type": "boolean"}]}}}');
SELECT sent, gate_reply(r) -> 'violations' -> 0 ->> 'detail'
FROM unnest(ARRAY['"{\"to\": \"a\"}"', '"a"', '{"to": null}', '{"to": "a", "email": null}', '{"to": "a", "email": ""}',
                  '{"to": "a", "tags": "[]"}', '{"to": "a", "tags": null}', '{"to": "a", "tags": [null]}',
                  '{"to": "a", "lasts": "PT1H30S"}', '{"to": "a", "lasts": "PT1H0M30S"}']) AS sent, gate_dry_run('note', sent) AS r;
