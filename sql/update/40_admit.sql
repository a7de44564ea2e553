-- A receipt names the earlier one that stands in its way.

ALTER TYPE gate_receipt ADD ATTRIBUTE earlier jsonb CASCADE;
