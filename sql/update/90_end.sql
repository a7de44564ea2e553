CREATE PROCEDURE gatecheck.update_end() LANGUAGE plpgsql
    SET search_path = pg_catalog, pg_temp SET check_function_bodies = on AS $$
DECLARE
    old gatecheck.update_object;
    dependent gatecheck.update_dependent;
    object_kind text;
    objects text;
    detail text;
    advice constant text := 'Drop what depends on it, update the extension, and then create that again.';
BEGIN
    -- Every function is checked again, since one that returns a receipt column by column now lacks some.
    FOR dependent IN
        SELECT * FROM gatecheck.update_dependent WHERE classid = 'pg_proc'::regclass OR (classid, objid) IN (
            SELECT d.classid, d.objid FROM pg_depend AS d
            JOIN gatecheck.update_object AS o ON (o.classid, o.objid) = (refclassid, refobjid)
            WHERE successor IS DISTINCT FROM o.objid)
    LOOP
        BEGIN
            CALL gatecheck.update_as_user(dependent.statement);
        EXCEPTION WHEN syntax_error_or_access_rule_violation THEN
            RAISE dependent_objects_still_exist USING DETAIL = SQLERRM, HINT = advice,
                MESSAGE = format('cannot update an object of gatecheck that %s depends on', dependent.description);
        END;
    END LOOP;

    -- One statement for each kind, since the released objects depend on each other.
    FOR object_kind, objects IN
        SELECT kind, string_agg(identity, ', ') FROM gatecheck.update_object, pg_identify_object(classid, objid, 0)
        WHERE successor IS DISTINCT FROM objid AND identity IS NOT NULL GROUP BY kind ORDER BY kind
    LOOP
        BEGIN
            EXECUTE format('DROP %s %s', object_kind, objects);
        EXCEPTION WHEN dependent_objects_still_exist THEN
            GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
            RAISE dependent_objects_still_exist USING DETAIL = replace(detail, '_released', ''), HINT = advice,
                MESSAGE = 'cannot update an object of gatecheck that others depend on';
        END;
    END LOOP;

    FOR old IN SELECT * FROM gatecheck.update_object WHERE successor IS NOT NULL LOOP
        CALL gatecheck.update_set_acl(old.kind, old.classid, old.successor, old.owner, old.acl);
    END LOOP;
END
$$;

CALL gatecheck.update_end();

DROP ROUTINE gatecheck.update_as_user, gatecheck.update_set_acl, gatecheck.update_begin, gatecheck.update_find,
    gatecheck.update_define, gatecheck.update_end;
DROP TABLE gatecheck.update_object, gatecheck.update_dependent;
