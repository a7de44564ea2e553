\i test/fixtures/fresh.sql
-- The rarer parts of responses. What is not known to be harmless stops the whole response.
\pset format unaligned
\pset tuples_only on

SELECT FROM gate_define('pay', '1', '{"type": "object", "required": ["n"], "properties": {"n": {"type": "integer"}}}', require_key => false);
CREATE FUNCTION outcome(provider text, body text) RETURNS text LANGUAGE sql
    RETURN (SELECT string_agg(concat_ws(' ', (receipt).action, (receipt).code, (receipt).proposal), ', ')
            FROM gate_admit_response('{pay}', provider, body));

SELECT outcome('openai_chat', format('{"choices": [{"finish_reason": "stop", "message": {%s}}]}', message)) FROM unnest(ARRAY[
    '"content": [{"type": "text", "text": "{\"n\""}, {"type": "text", "text": ": 1}"}]',
    '"content": [{"type": "text", "text": "{\"n\": 1}"}, {"type": "hologram"}]',
    '"content": "{\"n\": 1}", "role": "user"',
    '"tool_calls": [{"id": "a", "type": "custom", "custom": {"name": "pay", "input": "{\"n\": 2}"}}]']) AS message;

SELECT outcome('openai_responses', format('{"status": "completed", "output": [%s]}', item)) FROM unnest(ARRAY[
    '{"type": "custom_tool_call", "call_id": "a", "name": "pay", "input": "{\"n\": 3}"}',
    '{"type": "message", "phase": "draft", "content": [{"type": "output_text", "text": "{\"n\": 1}"}]}',
    '{"type": "message", "content": [{"type": "output_text", "text": "{\"n\": 1}"}]}, {"type": "computer_call"}']) AS item;
SELECT outcome('openai_responses', '{"type": "error", "message": "Overloaded"}');

SELECT outcome('bedrock', format('{"stopReason": "%s", "output": {"message": {"content": [%s]}}}', reason, blocks)) FROM (VALUES
    ('end_turn', '{"text": "{\"n\":"}, {"citationsContent": {"content": [{"text": "4}"}]}}'),
    ('end_turn', '{"text": "{\"n\": 1}"}, 7'),
    ('tool_use', '{"toolUse": {"type": "later_tool_use", "toolUseId": "a", "name": "pay", "input": {"n": 1}}}')) AS v (reason, blocks);

-- Of several candidates, only a sole one with calls is taken. A call in a thought is none.
SELECT outcome('gemini', format('{"candidates": [{"finishReason": "STOP", "content": {"parts": [%s]}},
    {"finishReason": "STOP", "content": {"parts": [{"functionCall": {"name": "pay", "args": {"n": 5}}}]}}]}', part)) FROM unnest(ARRAY[
    '{"text": "{\"n\": 1}"}',
    '{"thought": true, "functionCall": {"name": "pay", "args": {"n": 1}}}',
    '{"functionCall": {"name": "pay", "args": {"n": 1}}}']) AS part;
