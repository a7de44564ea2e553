\i test/fixtures/fresh.sql
\i test/fixtures/shop.sql
SET client_min_messages = warning;
CREATE VIEW providers AS SELECT * FROM unnest('{openai_chat, openai_responses, anthropic, gemini, bedrock, ollama, mcp}'::text[]) AS provider;

-- The schema keeps its order of properties and its numbers.
SELECT gate_define('pay', '1', '{"type": "object", "description": "Pay \"now\" / é", "additionalProperties": false, "required": ["to", "a"],
    "properties": {"to": {"type": "string"}, "a": {"type": ["number", "null"], "enum": [1.50, 9007199254740993, 1e2, null]}}}') IS NOT NULL;
SELECT gate_tool('pay', provider) FROM providers;

-- For a schema with this property: which providers are asked for strict mode, and which cannot take it.
CREATE FUNCTION tool_mode(operation text, provider text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    RETURN CASE WHEN gate_tool(operation, provider)::text LIKE '%"strict":true%' THEN provider END;
EXCEPTION WHEN feature_not_supported THEN
    RETURN 'not ' || provider;
END $$;
CREATE FUNCTION modes(property text, rest text = '"required": ["x"], "additionalProperties": false') RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    name text := 'op' || md5(property || rest);
BEGIN
    PERFORM gate_define(name, '1', format('{"type": "object", "properties": {"x": %s}, %s}', property, rest)::json);
    RETURN (SELECT string_agg(tool_mode(name, provider), ', ') FROM unnest('{openai_chat, anthropic, gemini, mcp}'::text[]) AS provider);
END $$;
SELECT property, modes(property) FROM unnest(ARRAY[
    '{"type": "string", "format": "date"}', '{"type": "string", "format": "uri"}', '{"type": "number", "minimum": 1}',
    '{"type": "string", "pattern": "^(?:a)$"}', '{"type": "string", "pattern": "^(?!a)"}', '{"anyOf": [{"type": "string"}, {"type": "null"}]}',
    '{"oneOf": [{"type": "string"}, {"type": "null"}]}', '{"type": "array", "items": {"type": "string"}, "minItems": 2}', '{"type": "array"}',
    '{"type": "array", "items": {"$ref": "#"}}', '{"type": "object", "properties": {"y": {"type": "string"}}, "required": ["y"]}', '{}',
    '{"type": "string", "nullable": true}', '{"type": "number", "minimum": 0, "exclusiveMinimum": true}',
    '{"type": "array", "items": [{"type": "string"}]}']) AS property;
SELECT modes('{"type": "string"}', '"additionalProperties": false') AS optional, modes('{"type": "string"}', '"required": ["x"]') AS open;
SELECT modes('{"type": "string"}', '"anyOf": [{"required": ["x"]}]');
SELECT modes('{"$ref": "#/$defs/y"}', '"required": ["x"], "additionalProperties": false, "$defs": {"y": {"type": "string"}}');
SELECT property, modes(property, '"required": ["x"], "additionalProperties": false, "$defs": {"y": {"type": "array", "items": {"type": "string"}}}')
FROM unnest(ARRAY[
    '{"$ref": "#/$defs/y/items"}', '{"enum": ["a"]}', '{"const": "a"}', '{"type": "string", "enum": ["a"]}',
    '{"type": "string", "enum": ["6\" nail"]}', '{"type": "string", "const": "a\nb"}', '{"type": ["string", "null"], "enum": ["a", null]}']) AS property;

-- Anthropic limits the names of properties.
SELECT gate_define('odd', '1', '{"type": "object", "properties": {"filter[id]": {"type": "string"}}}') IS NOT NULL;
SELECT gate_tool('odd', 'anthropic');
SELECT gate_tool('odd', 'openai_responses') ->> 'name';

-- A root that only refers to a definition is spelled out.
SELECT gate_define('plan', version, ('{' || root || ', "description": "Plan work", "$defs": {"Task": {"type": "object",
           "properties": {"parts": {"type": "array", "items": {"$ref": "#/$defs/Task"}}}}}}')::json) IS NOT NULL
FROM (VALUES ('1', '"$ref": "#/$defs/Task"'), ('2', '"allOf": [{"$ref": "#/$defs/Task"}]'),
             ('3', '"$ref": "#/$defs/Task", "properties": {"parts": {"maxItems": 2}}')) AS v (version, root);
SELECT gate_tool('plan', 'anthropic', '1'), gate_tool('plan', 'anthropic', '1')::text = gate_tool('plan', 'anthropic', '2')::text AS same;
SELECT gate_tool('plan', 'anthropic', '3');

-- Gemini's own dialect goes where Gemini expects it, and to no one else.
SELECT gate_define('seat', '1', '{"type": "OBJECT", "properties": {"row": {"type": "STRING", "nullable": true}}}') IS NOT NULL;
SELECT gate_tool('seat', 'gemini');
SELECT gate_define('list', '1', '{"type": "array", "items": {"type": "string"}}') IS NOT NULL;
SELECT gate_define('shop.pay', '1', refund_schema()) IS NOT NULL;
SELECT gate_tool('seat', 'anthropic');
SELECT gate_tool('list', 'mcp');
SELECT gate_tool('shop.pay', 'openai_chat');
SELECT gate_tool('shop.pay', 'mcp') ->> 'name';
SELECT gate_tool('pay', 'openai');

-- Anthropic takes longer names than OpenAI, and "not" at the root.
SELECT gate_define(repeat('n', 65), '1', refund_schema()) IS NOT NULL,
       gate_define('unless', '1', '{"type": "object", "properties": {"x": {"type": "integer"}}, "not": {"required": ["x"]}}') IS NOT NULL;
SELECT provider, tool_mode(repeat('n', 65), provider), tool_mode('unless', provider)
FROM unnest('{openai_chat, anthropic, bedrock}'::text[]) AS provider;

-- Versions and privileges.
SELECT gate_define('pay', '2', refund_schema()) IS NOT NULL;
SELECT gate_tool('pay', 'mcp') -> 'inputSchema' -> 'required', gate_tool('pay', 'mcp', '1') -> 'inputSchema' -> 'required';
SELECT gate_tool('pay', 'mcp', '3');
CREATE ROLE regress_agent;
SELECT gate_grant('pay', 'regress_agent');
SET ROLE regress_agent;
SELECT gate_tool('pay', 'mcp') ->> 'name';
SELECT outcome($$SELECT gate_tool('seat', 'gemini')$$);
RESET ROLE;
SELECT gate_revoke('pay', 'regress_agent');
DROP OWNED BY regress_agent;
DROP ROLE regress_agent;
