\i test/fixtures/fresh.sql
-- Seeded random calls get the same answers in two tasks. The connection keeps its outline of one,
-- and is made to lose that of the other before every call.
\pset format unaligned
\pset tuples_only on
SET client_min_messages = warning;

CREATE SEQUENCE draws;
CREATE FUNCTION pick(n int) RETURNS int LANGUAGE sql
    RETURN ('x' || left(md5('seed 1: ' || nextval('draws')), 7))::bit(28)::int % n;
CREATE TABLE things (id int PRIMARY KEY);
INSERT INTO things SELECT generate_series(0, 39);
CREATE TABLE done (n int);
CREATE SEQUENCE ticks;

-- A call may be committed, held, rejected for good, or rejected with leave to repair.
CREATE FUNCTION define(operation text, version text, repeatable boolean, VARIADIC steps gate_step[]) RETURNS text
    RETURN gate_define(operation, version, '{"type": "object", "properties": {
            "ids": {"type": "array", "items": {"type": "integer"}}, "id": {"type": "integer"},
            "n": {"type": "integer", "default": 0}}}',
        steps || ARRAY[gate_rule('allowed', 'authorization', 'p.n <> 7'),
                       gate_rule('sane', 'business', 'p.n NOT IN (4, 5)', repairable => true),
                       gate_rule('small', 'policy', 'p.n <> 6'),
                       gate_effect('INSERT INTO done VALUES (p.n)')],
        repeatable => repeatable);
CREATE FUNCTION define_all() RETURNS text
    RETURN define('one', '1', false, gate_lock('t', 'things', 't.id = p.id', 'true'))
        || define('many', '1', false, gate_each('e', 'p.ids'), gate_lock('t', 'things', 't.id = e', 'true'))
        || define('set', '1', true, gate_target('p.id % 4'))
        || define('only', '1', true, gate_let('x', '1'))
        || gate_define('idle', '1', '{"type": "object", "properties": {"n": {"type": "integer"}}}', repeatable => true);

-- An outline that rests on calls which were rolled back is thrown away.
CREATE PROCEDURE lose_outline(task text) LANGUAGE plpgsql AS $$
BEGIN
    SET LOCAL gatecheck.max_task_refusals = 10000;
    PERFORM FROM generate_series(1, 2) AS i,
                 gate_admit('idle', format('{"n": %s}', nextval('ticks') + 0 * i), task => task);
    RAISE division_by_zero;
EXCEPTION WHEN division_by_zero THEN
END $$;

-- Ids differ between the tasks, so a receipt is described by the numbers of the calls that it names.
CREATE FUNCTION describe(r gate_receipt) RETURNS text LANGUAGE sql
    RETURN (SELECT concat_ws(' ', r.action, r.code, r.replayed, own.task_call, own.attempt,
                             (SELECT 'repairs ' || task_call FROM gatecheck.receipt WHERE id = own.repair_of),
                             r.earlier->>'action')
            FROM gatecheck.receipt AS own WHERE own.id = r.id);

CREATE FUNCTION tool_call(id int) RETURNS jsonb LANGUAGE sql
    RETURN jsonb_build_object('type', 'tool_use', 'id', 'call-' || id, 'name', ('{one, one, many, set, only}'::text[])[1 + pick(5)],
        'input', jsonb_strip_nulls(jsonb_build_object('id', pick(42), 'n', nullif(least(pick(9), pick(9)), pick(2)))));
CREATE FUNCTION with_ids(call jsonb) RETURNS jsonb LANGUAGE sql
    RETURN CASE call->>'name'
        WHEN 'many' THEN jsonb_set(call #- '{input, id}', '{input, ids}',
                                   jsonb_build_array(call #> '{input, id}', ((call #>> '{input, id}')::int + 1 + pick(2)) % 41))
        WHEN 'set' THEN jsonb_set(call, '{input, id}', to_jsonb(pick(6)))
        WHEN 'only' THEN call #- '{input, id}' ELSE call END;

CREATE FUNCTION act(task text, deed int, calls jsonb) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    held uuid := (SELECT id FROM gate_holds AS h WHERE h.task = act.task ORDER BY id LIMIT 1);
    answer text;
BEGIN
    IF deed = 0 AND held IS NOT NULL THEN
        RETURN (SELECT describe(r) FROM gate_approve(held, 'ann') AS r);
    ELSIF deed = 1 AND held IS NOT NULL THEN
        RETURN (SELECT describe(r) FROM gate_deny(held, 'ann') AS r);
    ELSIF deed IN (2, 3, 4) THEN
        answer := (SELECT string_agg(describe(receipt), ', ') FROM (SELECT array_agg(receipt) AS receipts
            FROM gate_admit_response('{one, many, set, only}', 'anthropic',
                jsonb_build_object('type', 'message', 'role', 'assistant', 'stop_reason', 'tool_use', 'content', calls)::text,
                task => task, atomic => deed = 2)) AS response, unnest(receipts) AS receipt);
    ELSE
        answer := (SELECT describe(r) FROM gate_admit(calls #>> '{0, name}', calls #>> '{0, input}', task => task) AS r);
    END IF;
    IF deed IN (4, 5) THEN
        RAISE division_by_zero;
    END IF;
    RETURN answer;
EXCEPTION WHEN division_by_zero THEN
    RETURN answer;
END $$;

CREATE TABLE answers (round int, step int, calls jsonb, kept text, lost text);
CREATE PROCEDURE play(round int) LANGUAGE plpgsql AS $$
DECLARE
    deed int;
    calls jsonb;
BEGIN
    PERFORM set_config('gatecheck.max_task_refusals', (ARRAY[25, 60, 1000])[1 + round % 3]::text, false);
    PERFORM define_all();
    FOR step IN 1 .. 250 LOOP
        deed := pick(20);
        calls := (SELECT jsonb_agg(with_ids(tool_call(i))) FROM generate_series(1, 3) AS i);
        CALL lose_outline('lost-' || round);
        INSERT INTO answers VALUES (round, step, calls, act('kept-' || round, deed, calls), act('lost-' || round, deed, calls));
        IF step = 150 AND round % 2 = 0 THEN
            PERFORM define('one', '2', false, gate_lock('t', 'things', 't.id = p.id', 'true'), gate_target('p.id / 2'));
        ELSIF step = 150 THEN
            PERFORM gate_reset('many');
        END IF;
        COMMIT;
    END LOOP;
    PERFORM gate_drop(operation) FROM unnest('{one, many, set, only, idle}'::text[]) AS operation;
END $$;
SELECT format('CALL play(%s)', round) FROM generate_series(1, 6) AS round \gexec

SELECT * FROM answers WHERE kept IS DISTINCT FROM lost OR kept IS NULL ORDER BY round, step LIMIT 5;

-- The calls came to all of these.
SELECT pattern, count(*) FILTER (WHERE kept ~ pattern) > 5
FROM unnest(ARRAY['^commit f', '^commit t', '^hold_for_review', 'already_done f', 'already_done t', 'repairs',
                  'not_repairable', 'too_many_attempts', 'rolled_back', 'not_found']) AS pattern, answers
GROUP BY pattern ORDER BY pattern;
