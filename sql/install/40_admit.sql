-- Admitting proposals.  Each function returns exactly one row; it is SETOF because
-- SELECT (f()).* calls any other function once per column.

CREATE TYPE gate_receipt AS (
    id uuid, action text, gate text, rule text, code text, category text, retry text,
    violations jsonb, proposal jsonb, result jsonb, replayed boolean, operation text, version text,
    labels jsonb, trace jsonb, earlier jsonb);
COMMENT ON TYPE gate_receipt IS 'the verdict on one proposal';

CREATE FUNCTION gatecheck.admit_support(request internal) RETURNS internal
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'gatecheck_admit_support';

CREATE FUNCTION gate_admit(operation text, proposal text, context jsonb = '{}', key text = NULL,
                           repair_of uuid = NULL, version text = NULL, meta jsonb = NULL,
                           task text = NULL, reviewer text = NULL)
    RETURNS SETOF gate_receipt LANGUAGE c ROWS 1 SUPPORT gatecheck.admit_support AS 'MODULE_PATHNAME', 'gatecheck_admit';
COMMENT ON FUNCTION gate_admit IS 'judges a proposal against locked live rows, and runs its effects if every gate passes';

CREATE FUNCTION gate_dry_run(operation text, proposal text, context jsonb = '{}', version text = NULL)
    RETURNS SETOF gate_receipt LANGUAGE c ROWS 1 AS 'MODULE_PATHNAME', 'gatecheck_dry_run';
COMMENT ON FUNCTION gate_dry_run IS 'judges a proposal without locking or writing anything';

