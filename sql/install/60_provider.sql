-- Talking to model providers: tool definitions out, responses in, and problems back.

CREATE FUNCTION gate_tool(operation text, provider text, version text = NULL) RETURNS json
    LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'gatecheck_tool';
COMMENT ON FUNCTION gate_tool IS 'a contract''s schema as the tool definition that a provider takes';

CREATE FUNCTION gate_tools(provider text) RETURNS json
    LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'gatecheck_tools';
COMMENT ON FUNCTION gate_tools IS 'the tool definitions of every operation that the caller may admit';

CREATE FUNCTION gate_admit_response(operations text[], provider text, response text,
                                    context jsonb = '{}', key text = NULL, repair_of uuid[] = NULL,
                                    atomic boolean = false, meta jsonb = NULL, task text = NULL,
                                    ignore text[] = '{}')
    RETURNS TABLE (call_id text, receipt gate_receipt)
    LANGUAGE c ROWS 1 AS 'MODULE_PATHNAME', 'gatecheck_admit_response';
COMMENT ON FUNCTION gate_admit_response IS
    'admits each tool call in a provider''s whole response, or its structured output';

CREATE FUNCTION gate_problem(receipt gate_receipt) RETURNS json
    LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'gatecheck_problem';
COMMENT ON FUNCTION gate_problem IS
    'a rejection as RFC 9457 Problem Details that are safe to show to the model; null for a commit';

CREATE FUNCTION gate_reply(receipt gate_receipt) RETURNS json
    LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'gatecheck_reply';
COMMENT ON FUNCTION gate_reply IS 'what to send to the model for any receipt';

