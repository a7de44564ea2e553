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

-- Compatible servers have their own finish reasons. An empty one passes only in a whole completion.
SELECT outcome('openai_chat', format('{"object": "%s", "choices": [{"finish_reason": "%s", "message": {"content": "{\"n\": 6}"}}]}', object, reason)),
       string_agg(quote_literal(reason), ' ')
FROM (SELECT 'chat.completion', unnest('{"", eos, eos_token, stop_sequence, end_turn, tool_call, tool_use, model_length, max_tokens, sensitive, error, abort}'::text[])
      UNION ALL VALUES ('chat.completion.chunk', '')) AS v (object, reason)
GROUP BY 1 ORDER BY 1;

-- Thoughts in a chunk or in tags, and a placeholder for a call, are passed over.
SELECT outcome('openai_chat', format('{"choices": [{"finish_reason": "stop", "message": {%s}}]}', message)) FROM unnest(ARRAY[
    '"content": [{"type": "thinking", "thinking": [{"type": "text", "text": "{\"n\": 1}"}]}, {"type": "text", "text": "{\"n\": 7}"}]',
    '"content": "\n<think>Is it {\"n\": 1}?</think>\n\n{\"n\": 8}"',
    '"content": "<think>It is {\"n\": 1}"',
    '"content": "So: <think></think>{\"n\": 1}"',
    '"content": "{\"n\": 9}", "function_call": {"name": "", "arguments": ""}',
    '"content": "{\"n\": 1}", "function_call": {"name": "", "arguments": "{\"n\": 2}"}']) AS message;

-- Text is no answer while the model awaits a tool of the application's.
SELECT outcome('openai_responses', format('{"status": "completed", "output": [%s,
    {"type": "message", "content": [{"type": "output_text", "text": "{\"n\": 1}"}]}]}', item)), item FROM unnest(ARRAY[
    '{"type": "shell_call"}',
    '{"type": "shell_call", "environment": {"type": "local"}}',
    '{"type": "shell_call", "environment": {"type": "container_reference"}}',
    '{"type": "shell_call"}, {"type": "shell_call_output"}',
    '{"type": "tool_search_call", "execution": "client"}',
    '{"type": "tool_search_call", "execution": "server"}',
    '{"type": "x_search_call"}, {"type": "custom_tool_call", "name": "x_keyword_search", "input": "{}"}',
    '{"type": "function_call", "status": "in_progress", "name": "pay", "arguments": "{\"n\": 10}", "caller": {"type": "program"}}',
    '{"type": "function_call", "status": "incomplete", "name": "pay", "arguments": "{\"n\": 10}", "caller": {"type": "program"}}',
    '{"type": "function_call", "status": "in_progress", "name": "pay", "arguments": "{\"n\": 10}", "caller": {"type": "direct"}}']) AS item;
SELECT outcome('ollama', '{"done": true, "done_reason": "stop", "response": "{\"n\": 1}",
    "tool_calls": [{"function": {"name": "pay", "arguments": {"n": 11}}}]}');

-- A filter's error is not worth a retry, and a streamed body is told to be one.
SELECT (receipt).code, (receipt).retry, (receipt).violations -> 0 ->> 'detail' FROM (VALUES
    ('openai_chat', '{"error": {"code": "content_filter", "message": "The prompt was filtered."}}'),
    ('openai_chat', E'data: {"choices": []}\r\n\r\ndata: [DONE]\r\n'),
    ('openai_chat', E': keep-alive\n\ndata: {"choices": []}\n'),
    ('openai_chat', '{"choices": [{"finish_reason": "stop", "delta": {}}]}'),
    ('anthropic', E'\uFEFF\nevent: message_start\ndata: {}\n'),
    ('gemini', '[{"candidates": []}, {"candidates": []}]'),
    ('ollama', E'{"response": "{", "done": false}\n{"response": "}", "done": true}\n'),
    ('ollama', E'{"response": "{"\n{')) AS v (provider, body), gate_admit_response('{pay}', provider, body);
