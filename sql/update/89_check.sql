-- Name what this version refuses.  Such a contract raises at each new call, until it is replaced.
CALL gatecheck.update_as_user($check$
DO $$
DECLARE
    finding record;
BEGIN
    FOR finding IN SELECT * FROM gate_check() LOOP
        RAISE WARNING '%operation "%" needs mending: %',
            coalesce('version "' || finding.version || '" of ', ''), finding.operation, finding.problem
            USING HINT = 'Keys that it decided still replay.  gate_check() lists what is left to mend.';
    END LOOP;
END
$$
$check$);
