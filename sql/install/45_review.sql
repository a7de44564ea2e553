-- Reviewing holds.  Each function checks that the caller has the review privilege.

CREATE FUNCTION gate_approve(receipt uuid, reviewer text, note text = NULL, proposal text = NULL)
    RETURNS SETOF gate_receipt LANGUAGE c ROWS 1 AS 'MODULE_PATHNAME', 'gatecheck_approve';
COMMENT ON FUNCTION gate_approve IS
    'approves a held proposal, or an amended one; the last approval that it needs judges it again against live rows';

CREATE FUNCTION gate_deny(receipt uuid, reviewer text, note text = NULL, reason text = NULL)
    RETURNS SETOF gate_receipt LANGUAGE c ROWS 1 AS 'MODULE_PATHNAME', 'gatecheck_deny';
COMMENT ON FUNCTION gate_deny IS 'ends a hold as a rejection; the reason is for the model, and the note for auditors';

CREATE FUNCTION gate_dry_approve(receipt uuid, proposal text = NULL)
    RETURNS SETOF gate_receipt LANGUAGE c ROWS 1 AS 'MODULE_PATHNAME', 'gatecheck_dry_approve';
COMMENT ON FUNCTION gate_dry_approve IS 'what one more approval would come to, without locking or writing anything';

CREATE FUNCTION gate_reviewer(receipt uuid) RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'gatecheck_reviewer';
COMMENT ON FUNCTION gate_reviewer IS 'the name that the caller''s grant pins it to for this hold, or else its role''s name';

CREATE FUNCTION gate_hold_history(receipt uuid)
    RETURNS TABLE (id uuid, decided_at timestamptz, operation text, tenant text, actor text, task text, key text,
                   action text, code text, targets jsonb, result jsonb)
    LANGUAGE c ROWS 10 AS 'MODULE_PATHNAME', 'gatecheck_hold_history';
COMMENT ON FUNCTION gate_hold_history IS 'what else was done in a hold''s task, or under its key';
