-- Removing things from the ledger.  Each function checks that the caller owns the operations.

-- Where each stage of gate_prune may begin: it has nothing left to do below this id.
CREATE TABLE gatecheck.pruned (
    operation text COLLATE "C",         -- empty for a superuser's calls, which cover all
    stage text COLLATE "C",
    below uuid NOT NULL,
    PRIMARY KEY (operation, stage)
);
SELECT pg_catalog.pg_extension_config_dump('gatecheck.pruned', '');

CREATE FUNCTION gate_prune(evidence interval, receipts interval = NULL, keys interval = NULL)
    RETURNS bigint LANGUAGE c SET jit = off AS 'MODULE_PATHNAME', 'gatecheck_prune';
COMMENT ON FUNCTION gate_prune IS
    'removes the evidence, receipts and keys of the caller''s operations that are older than this';

CREATE FUNCTION gate_forget(tenant text = NULL, actor text = NULL, task text = NULL, receipts uuid[] = NULL)
    RETURNS bigint LANGUAGE c SET jit = off AS 'MODULE_PATHNAME', 'gatecheck_forget';
COMMENT ON FUNCTION gate_forget IS
    'erases the payload, results and actors of the receipts that match; their keys still give one effect';

CREATE FUNCTION gate_reset(operation text = NULL)
    RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'gatecheck_reset';
COMMENT ON FUNCTION gate_reset IS 'deletes every key, receipt and hold of an operation, or of all the caller''s; for tests';
