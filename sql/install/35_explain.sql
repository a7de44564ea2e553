-- What a contract waits for.

CREATE FUNCTION gate_explain(operation text, version text = NULL)
    RETURNS TABLE (step text, relation regclass, access text, turn text, detail text)
    LANGUAGE c ROWS 10 AS 'MODULE_PATHNAME', 'gatecheck_explain';
COMMENT ON FUNCTION gate_explain IS 'what each step of a contract reads and writes, and what it waits for';
