\i test/fixtures/fresh.sql
\i test/fixtures/responses.sql
\pset format unaligned
\pset tuples_only on

CREATE TABLE paid (order_id text, amount numeric);
SELECT gate_define('refund', '1', require_key => false, schema => '{"type": "object", "required": ["order_id", "amount"],
        "properties": {"order_id": {"type": "string"}, "amount": {"type": "number"}}}',
    steps => ARRAY[gate_effect('INSERT INTO paid VALUES (p.order_id, p.amount)')]) IS NOT NULL;
SELECT gate_define('ping', '1', '{"type": "object", "properties": {}, "additionalProperties": false}', require_key => false) IS NOT NULL;

CREATE FUNCTION outcome(provider text, body text, operations text[] = '{refund}') RETURNS text LANGUAGE sql
    RETURN (SELECT string_agg(CASE (receipt).gate WHEN 'response' THEN (receipt).code ELSE coalesce((receipt).gate, 'commit') END, ' ')
            FROM gate_admit_response(operations, provider, body));

SELECT count(*), array_agg(provider || ': ' || state) FILTER (WHERE outcome(provider, body) <> expected) AS wrong FROM responses;
SELECT order_id, amount, count(*) FROM paid GROUP BY 1, 2 ORDER BY 1, 2;
TRUNCATE paid;

-- A provider is never guessed, and no response that is cut off passes.
SELECT outcome(other, body), count(*) FROM responses, (SELECT DISTINCT provider AS other FROM responses) AS p
WHERE other <> provider AND expected LIKE 'commit%' GROUP BY 1 ORDER BY 1;
SELECT DISTINCT outcome(provider, left(body, length(body) - n)) FROM responses, unnest('{1, 9}'::int[]) AS n;
SELECT provider, string_agg(outcome(provider, body), ' ')
FROM (SELECT DISTINCT provider FROM responses) AS p,
     unnest(ARRAY[NULL, '<html>Bad Gateway</html>', '{"error": {"message": "Overloaded"}}', '{} {}', '{}', '[]', 'null']) AS body
GROUP BY 1 ORDER BY 1;
SELECT (receipt).violations -> 0 ->> 'detail' FROM gate_admit_response('{refund}', 'mcp', '{"id": 1,}');
SELECT outcome('bedrock', '{"message": "Too many requests"}'), outcome('bedrock', '{"Error": {"Code": "Throttling"}}');
SELECT count(*) FROM paid;

-- One call from each provider, with places for the arguments, the finish reason and one more block.
CREATE TABLE templates (provider text, quoted boolean, finish text, body text);
INSERT INTO templates VALUES
    ('openai_chat', true, 'tool_calls', '{"choices": [{"finish_reason": "%2$s", "message": {"tool_calls": [%3$s
        {"id": "c1", "type": "function", "function": {"name": "refund", "arguments": %1$s}}]}}]}'),
    ('openai_responses', true, 'completed', '{"status": "%2$s", "output": [%3$s
        {"type": "function_call", "call_id": "c1", "name": "refund", "arguments": %1$s}]}'),
    ('anthropic', false, 'tool_use', '{"stop_reason": "%2$s", "content": [%3$s
        {"type": "tool_use", "id": "c1", "name": "refund", "input": %1$s}]}'),
    ('gemini', false, 'STOP', '{"candidates": [{"finishReason": "%2$s", "content": {"parts": [%3$s
        {"functionCall": {"id": "c1", "name": "refund", "args": %1$s}}]}}]}'),
    ('bedrock', false, 'tool_use', '{"stopReason": "%2$s", "output": {"message": {"content": [%3$s
        {"toolUse": {"toolUseId": "c1", "name": "refund", "input": %1$s}}]}}}'),
    ('ollama', false, 'stop', '{"done": true, "done_reason": "%2$s", "message": {"tool_calls": [%3$s
        {"id": "c1", "function": {"name": "refund", "arguments": %1$s}}]}}'),
    ('mcp', false, 'tools/call', '{"id": "c1", "method": "%2$s", "params": {"name": "refund", "arguments": %1$s}}');
CREATE FUNCTION body(t templates, arguments text = '{"order_id": "a", "amount": 1}', finish text = NULL, block text = '')
    RETURNS text LANGUAGE sql
    RETURN format(t.body, CASE WHEN t.quoted THEN to_json(arguments)::text ELSE arguments END, coalesce(finish, t.finish), block);

-- Arguments are judged exactly as gate_admit judges them.
SELECT coalesce(a.code, a.proposal ->> 'amount'), count(*) FILTER (
           WHERE call_id = 'c1' AND (a.gate, a.violations, a.proposal::text) IS NOT DISTINCT FROM
                 ((receipt).gate, (receipt).violations, (receipt).proposal::text)) AS providers
FROM unnest(ARRAY['{"order_id": "a", "amount": 9007199254740993.10}', '{"order_id": "a", "amount": 1, "\u0061mount": 900}',
                  '{"order_id": "a", "amount": 1e999999}', '{"order_id": "a\u0000", "amount": 1}', '{"\ud83d": 1}', '[]',
                  '"{\"order_id\": \"a\", \"amount\": 1}"', repeat('[', 65) || repeat(']', 65), repeat('[', 50000) || repeat(']', 50000),
                  '["' || repeat('x', 1048576) || '"]']) WITH ORDINALITY AS v (arguments, n),
     gate_dry_run('refund', arguments) AS a, templates AS t, gate_admit_response('{refund}', provider, body(t, arguments))
GROUP BY n, 1 ORDER BY n;
TRUNCATE paid;

-- What is unknown, or said twice, never passes.
SELECT provider, outcome(provider, body(t, finish => 'brand_new')), outcome(provider, body(t, finish => '')),
       CASE WHEN provider <> 'mcp' THEN outcome(provider, body(t, block => '{"type": "hologram", "hologram": {}},')) END,
       outcome(provider, replace(body(t), '"name": "refund"', '"name": "wire", "n\u0061me": "refund"')),
       outcome(provider, '{"usage": {"a": 1, "a": 2}, ' || substr(body(t), 2)),
       outcome(provider, replace(body(t), '"refund"', '"refund\u0000"')), outcome(provider, replace(body(t), '"refund"', '7'))
FROM templates AS t;
SELECT outcome(provider, replace(body(t), '"finishReason"', '"finish_reason": "SAFETY", "finishReason"')) FROM templates AS t WHERE provider = 'gemini';
SELECT outcome(provider, replace(body(t), '"name"', '"willContinue": true, "name"')) FROM templates AS t WHERE provider = 'gemini';
SELECT outcome(provider, replace(body(t), '"name"', member || ', "name"'))
FROM templates AS t, unnest(ARRAY['"status": "incomplete"', '"namespace": "crm"']) AS member WHERE provider = 'openai_responses';
SELECT count(*) FROM paid;

-- Every finish reason, on a call that would otherwise commit.
SELECT provider, outcome(provider, body(t, finish => reason)), string_agg(reason, ' ' ORDER BY reason)
FROM templates AS t JOIN (VALUES
    ('openai_chat', 'stop tool_calls function_call length content_filter'),
    ('openai_responses', 'completed failed in_progress cancelled queued incomplete'),
    ('anthropic', 'end_turn tool_use stop_sequence max_tokens model_context_window_exceeded pause_turn compaction server_timeout refusal schema_enforcement_failed'),
    ('gemini', 'STOP MAX_TOKENS SAFETY RECITATION LANGUAGE BLOCKLIST PROHIBITED_CONTENT SPII IMAGE_SAFETY MALFORMED_FUNCTION_CALL UNEXPECTED_TOOL_CALL TOO_MANY_TOOL_CALLS CONTINUATION OTHER FINISH_REASON_UNSPECIFIED'),
    ('bedrock', 'end_turn tool_use stop_sequence max_tokens model_context_window_exceeded guardrail_intervened content_filtered malformed_model_output malformed_tool_use'),
    ('ollama', 'stop length load unload')) AS v (provider, reasons) USING (provider), string_to_table(reasons, ' ') AS reason
GROUP BY 1, 2 ORDER BY 1, 2;

-- Thoughts and the provider's own tools are passed over, whatever they hold.
SELECT provider, outcome(provider, E'\uFEFF' || body(t, block => block || ',')) FROM templates AS t JOIN (VALUES
    ('openai_responses', '{"type": "web_search_call", "status": "failed"}'),
    ('anthropic', '{"type": "thinking", "thinking": "\u0000 \ud83d"}'),
    ('anthropic', '{"type": "tool_use", "name": "wire", "input": {}}, {"type": "fallback"}'),
    ('gemini', '{"thought": true, "functionCall": {"name": "wire"}}'),
    ('bedrock', '{"toolUse": {"type": "server_tool_use", "name": "search", "input": {}}}')) AS v (provider, block) USING (provider)
ORDER BY 1;

-- Text parts are joined, also in the middle of a character. A zero byte is no character.
SELECT (receipt).code, (receipt).proposal
FROM unnest(ARRAY['\ud83d"}, {"type": "text", "text": "\ude00', '\u0000', '\\\u0000', '\ud83d']) AS piece,
     gate_admit_response('{refund}', 'anthropic', '{"stop_reason": "end_turn", "content": [{"type": "text",
         "text": "{\"amount\": 1, \"order_id\": \"' || piece || '\"}"}]}');

-- Choices, and text where a call was due.
CREATE FUNCTION choices(VARIADIC messages text[]) RETURNS text LANGUAGE sql
    RETURN (SELECT '{"choices": [' || string_agg('{"finish_reason": "stop", "message": ' || m || '}', ',') || ']}' FROM unnest(messages) AS m);
\set answer '{"content": "{\\"order_id\\": \\"a\\", \\"amount\\": 1}"}'
\set ping '{"function_call": {"name": "ping"}}'
SELECT outcome('openai_chat', choices(:'answer', :'answer')), outcome('openai_chat', choices(:'ping', :'ping'), '{ping}'),
       outcome('openai_chat', choices(:'answer', :'ping'), '{refund, ping}'), outcome('openai_chat', choices(:'answer'), '{refund, ping}'),
       outcome('openai_chat', choices('{"content": "Done."}'), '{refund, ping}'), outcome('openai_chat', choices('{"content": null}')),
       outcome('openai_chat', replace(choices(:'answer'), 'stop', 'tool_calls'));

-- Absent arguments mean {}. So does a blank string, but only where the schema has no properties.
SELECT name, arguments, outcome('openai_chat', choices(format('{"function_call": {"name": "%s"%s}}', name, arguments)), '{refund, ping}')
FROM unnest('{ping, refund}'::text[]) AS name, unnest(ARRAY['', ', "arguments": null', ', "arguments": " \n"']) AS arguments;

-- A rejection's category and retry. A refusal keeps its reason.
SELECT DISTINCT (receipt).code, (receipt).category, (receipt).retry, (receipt).violations -> 0 ->> 'detail'
FROM responses, gate_admit_response('{refund}', provider, body)
WHERE provider IN ('openai_chat', 'anthropic', 'ollama') AND (receipt).gate = 'response' ORDER BY 1, 4;

-- Limits.
SELECT outcome(provider, body(t, block => repeat('{"function": {"name": "refund"}},', 1000))), outcome(provider, rpad(body(t), 8388609))
FROM templates AS t WHERE provider = 'ollama';
