-- Columns are only added, so a large ledger is not rewritten.
ALTER TABLE gatecheck.receipt
    ADD task text COLLATE "C", ADD task_call integer, ADD target bytea, ADD targets text, ADD earlier uuid;
