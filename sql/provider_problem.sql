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
