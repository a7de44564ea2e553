\set ECHO none
-- Loads examples/support-desk without showing it, and defines try(), whose role may only admit.
SET client_min_messages = warning;
\o /dev/null
\i examples/support-desk/load.sql
\unset ON_ERROR_STOP
CREATE ROLE regress_desk_agent;
SELECT gate_grant(operation, 'regress_desk_agent') FROM gate_contracts;
\o

-- Admits in a task, and gives the verdict with what the model is told.
CREATE FUNCTION try(customer text, operation text, proposal jsonb, task text = gen_random_uuid()) RETURNS text
LANGUAGE sql SECURITY DEFINER
BEGIN ATOMIC
    SELECT concat_ws(' ', r.action, r.result - 'certificate_id',
                     (SELECT string_agg(concat_ws(' ', v->>'rule', nullif(v->>'code', v->>'rule'),
                                                  nullif(v->>'path', ''), '-', v->>'detail'), E'\n   and ')
                      FROM json_array_elements(gate_reply(r) -> 'violations') v))
    FROM gate_admit(try.operation, try.proposal::text, jsonb_build_object('customer', customer), task => try.task) r;
END;
ALTER FUNCTION try OWNER TO regress_desk_agent;
\pset format unaligned
\pset tuples_only on
\set ECHO all
