-- JSON Schema validation on its own, exactly as the specification has it.

CREATE FUNCTION gate_matches(schema jsonb, instance jsonb, resources jsonb DEFAULT '{}',
                             formats boolean DEFAULT false)
RETURNS boolean
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10
AS 'MODULE_PATHNAME', 'gatecheck_matches';

COMMENT ON FUNCTION gate_matches(jsonb, jsonb, jsonb, boolean) IS
'whether a value conforms to a JSON Schema';

CREATE FUNCTION gate_violations(schema jsonb, instance jsonb, resources jsonb DEFAULT '{}',
                                formats boolean DEFAULT false)
RETURNS TABLE (path text, code text, schema_path text, detail text)
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100 ROWS 3
AS 'MODULE_PATHNAME', 'gatecheck_violations';

COMMENT ON FUNCTION gate_violations(jsonb, jsonb, jsonb, boolean) IS
'where and why a value does not conform to a JSON Schema';


-- The same for json.
CREATE FUNCTION gate_matches(schema jsonb, instance json, resources jsonb DEFAULT '{}',
                             formats boolean DEFAULT false)
RETURNS boolean
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10
AS 'MODULE_PATHNAME', 'gatecheck_matches_text';

COMMENT ON FUNCTION gate_matches(jsonb, json, jsonb, boolean) IS
'whether a value conforms to a JSON Schema';

CREATE FUNCTION gate_violations(schema jsonb, instance json, resources jsonb DEFAULT '{}',
                                formats boolean DEFAULT false)
RETURNS TABLE (path text, code text, schema_path text, detail text)
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100 ROWS 3
AS 'MODULE_PATHNAME', 'gatecheck_violations_text';

COMMENT ON FUNCTION gate_violations(jsonb, json, jsonb, boolean) IS
'where and why a value does not conform to a JSON Schema';


-- And for text, which a bare literal then is: the server could not choose between json and jsonb for one.
CREATE FUNCTION gate_matches(schema jsonb, instance text, resources jsonb DEFAULT '{}',
                             formats boolean DEFAULT false)
RETURNS boolean
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10
AS 'MODULE_PATHNAME', 'gatecheck_matches_text';

COMMENT ON FUNCTION gate_matches(jsonb, text, jsonb, boolean) IS
'whether a value conforms to a JSON Schema';

CREATE FUNCTION gate_violations(schema jsonb, instance text, resources jsonb DEFAULT '{}',
                                formats boolean DEFAULT false)
RETURNS TABLE (path text, code text, schema_path text, detail text)
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100 ROWS 3
AS 'MODULE_PATHNAME', 'gatecheck_violations_text';

COMMENT ON FUNCTION gate_violations(jsonb, text, jsonb, boolean) IS
'where and why a value does not conform to a JSON Schema';

