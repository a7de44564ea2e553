\i test/fixtures/fresh.sql
\pset format unaligned
\pset tuples_only on
CREATE TABLE notes (id int PRIMARY KEY, body text);
CREATE ROLE regress_agent;
SELECT gate_tools('mcp');

\set schema '{"type": "object", "properties": {"id": {"type": "integer"}}}'
SELECT count(gate_define(name, '1', :'schema', ARRAY[gate_effect(effect)], description => 'Does ' || name)) FROM (VALUES
    ('add', 'INSERT INTO notes VALUES (p.id) ON CONFLICT DO NOTHING'),
    ('upsert', 'INSERT INTO notes VALUES (p.id) ON CONFLICT (id) DO UPDATE SET body = NULL'),
    ('erase', 'DELETE FROM notes WHERE id = p.id'),
    ('no name', 'DELETE FROM notes WHERE id = p.id'),
    ('retired', 'DELETE FROM notes WHERE id = p.id'),
    ('private', 'DELETE FROM notes WHERE id = p.id')) AS v (name, effect);
SELECT count(gate_define('check', '1', '{"type": "object", "title": "Check", "description": "The schema wins", "properties": {}}',
                         description => 'Unused'));
SELECT count(gate_grant(name, 'regress_agent')) FROM unnest('{add, upsert, erase, no name, retired, check}'::text[]) AS name;
SELECT count(gate_set_state('retired', '1', 'retired'));

-- A role gets what it may admit. A tool that the provider cannot take is left out, with a warning.
SET ROLE regress_agent;
SELECT tool::jsonb - 'inputSchema' FROM json_array_elements(gate_tools('mcp')) AS tool;
SELECT gate_tools('ollama') -> 0, gate_tools('ollama') ->> 0 = gate_tool('add', 'ollama')::text, json_array_length(gate_tools('ollama'));
SELECT gate_tools('openai');
RESET ROLE;
SELECT count(gate_drop(operation)) FROM (SELECT DISTINCT operation FROM gate_contracts) AS c;
DROP OWNED BY regress_agent;
DROP ROLE regress_agent;

-- Of so many tools, each with so many properties of this kind: how many are listed, and how many are strict?
CREATE FUNCTION listed(provider text, tools int, properties int, kind json, required boolean) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    schema json := (SELECT json_build_object('type', 'object', 'additionalProperties', false, 'properties', json_object_agg('p' || n, kind),
                                             'required', coalesce(json_agg('p' || n) FILTER (WHERE required), '[]'))
                    FROM generate_series(1, properties) AS n);
    answer text;
BEGIN
    PERFORM gate_define('op' || lpad(n::text, 3, '0'), '1', schema) FROM generate_series(1, tools) AS n;
    SELECT count(*) || ' ' || count(*) FILTER (WHERE tool::text LIKE '%"strict":true%') INTO answer
    FROM json_array_elements(gate_tools(provider)) AS tool;
    RAISE SQLSTATE 'UNDO0';
EXCEPTION WHEN SQLSTATE 'UNDO0' THEN
    RETURN answer;
END $$;
SELECT listed('anthropic', 22, 1, '{"type": "string"}', true);
SELECT listed('anthropic', 4, 8, '{"type": "string"}', false), listed('anthropic', 1, 25, '{"type": "string"}', false);
SELECT listed('bedrock', 5, 4, '{"type": ["string", "null"]}', true), listed('anthropic', 1, 17, '{"anyOf": [{"type": "string"}, {"type": "null"}]}', true);
SELECT listed('openai_chat', 130, 1, '{"type": ["string", "null"]}', true);
