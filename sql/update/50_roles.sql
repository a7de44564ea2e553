-- Forget the roles that were dropped, and let the trigger give each operation its anchor.
CALL gatecheck.update_as_user($$
    DELETE FROM gatecheck.privilege WHERE role::pg_catalog.oid NOT IN (SELECT oid FROM pg_catalog.pg_roles);
    UPDATE gatecheck.operation
    SET owner = coalesce((SELECT oid FROM pg_catalog.pg_roles WHERE oid = owner::pg_catalog.oid), 0);
$$);

-- Note who inherits a pinned grant, as gate_grant now does.
INSERT INTO gatecheck.revocation
SELECT m.* FROM gatecheck.operation AS o, gatecheck.pinned_members(o.operation, 0) AS m;
