-- Columns are only added, so a large ledger is not rewritten.
ALTER TABLE gatecheck.receipt
    ADD task text COLLATE "C", ADD task_call integer, ADD target bytea, ADD targets text, ADD earlier uuid,
    ADD amended jsonb;
ALTER TABLE gatecheck.hold
    ADD approvals_needed integer NOT NULL DEFAULT 1, ADD votes jsonb, ADD shown jsonb, ADD bound jsonb;

-- A receipt's time is now always the one in its id.  For an expiry that is when the hold expired, not when
-- someone noticed.
UPDATE gatecheck.receipt AS r SET decided_at = h.expires_at
FROM gatecheck.hold AS h
WHERE (r.id, r.tenant) = (h.outcome, h.tenant) AND r.code = 'hold_expired' AND r.action = 'reject' AND r.reviewer IS NULL;
