\i test/fixtures/fresh.sql
\i test/fixtures/shop.sql
SELECT FROM gate_define('refund', '1', refund_schema(), refund_steps());
CREATE TABLE lamps (id text PRIMARY KEY, lit int);
INSERT INTO lamps VALUES ('lamp', 0), ('lamp2', 0);
SELECT FROM gate_define('lamp', '1', '{"type": "object", "properties": {"orderId": {"type": "string"}, "amount": {"type": "integer"}}}',
    ARRAY[gate_lock('l', 'lamps', 'l.id = p.orderId', 'true'), gate_effect('UPDATE lamps SET lit = p.amount WHERE id = l.id')],
    repeatable => true, require_key => false);

-- "a:5 lamp:1 look:0" is a refund of 5 on order a, a lamp turned on, and a call of the agent's read tool.
CREATE FUNCTION response(calls text, finish text = 'tool_use') RETURNS text LANGUAGE sql
    RETURN (SELECT json_build_object('stop_reason', finish, 'content', json_agg(json_build_object(
                'type', 'tool_use', 'id', call, 'name', coalesce(substring(call FROM '^(lamp|look|wire)'), 'refund'),
                'input', json_build_object('orderId', split_part(call, ':', 1),
                                           'amount', CASE WHEN amount ~ '^\d' THEN amount::json ELSE to_json(amount) END))))::text
            FROM string_to_table(calls, ' ') AS call, split_part(call, ':', 2) AS amount);
CREATE FUNCTION send(task text, calls text, atomic boolean = false, finish text = 'tool_use', key text = NULL) RETURNS text LANGUAGE sql
    RETURN (SELECT string_agg(concat(coalesce((receipt).code, (receipt).action, 'ignored ' || call_id),
                                     CASE WHEN (receipt).replayed THEN ' again' END), ', ')
            FROM gate_admit_response('{refund, lamp}', 'anthropic', response(calls, finish), '{"tenant": "t1", "actor": "bot"}',
                                     key, atomic => atomic, task => task, ignore => '{look}'));

-- Each call is placed as if it came alone, in one task with gate_admit's.
SELECT send('t', 'a:1 look:0 a:1 a:2 b:x'), send('t', 'b:1 a:3 a:1');
SELECT code FROM gate_admit('refund', '{"orderId": "b", "amount": 2}', :'t1', task => 't');
SELECT send('hedge', 'c:500 c:50 flagged:1 flagged:1'), send('hedge', 'flagged:1');
SELECT count(*) FROM gate_holds;

-- A response that is rejected whole leaves the next one free.
SELECT send('cut', 'a:1', finish => 'max_tokens'), send('cut', 'look:0 wire:1'), send('cut', 'a:1');

-- On, off, on ends on: in a task, when the task is run again, under a key, and with neither.
SELECT send(task, 'lamp:1 lamp:0 lamp:1 lamp2:1 lamp:1', key => key) FROM (VALUES ('t', NULL), ('t', NULL), (NULL, 'k'), (NULL, 'k')) AS v (task, key);
SELECT (receipt).action FROM gate_admit_response('{lamp}', 'anthropic', response('lamp:1 lamp:0 lamp:1'));
SELECT lit FROM lamps WHERE id = 'lamp';

-- What an atomic response undid is neither done nor a refusal, and no hold of it waits.
SET gatecheck.max_task_refusals = 4;
SELECT send('all', 'a:1 b:1 c:1 a:1 lamp:0 lamp:0', true), send('all', 'a:1 a:2', true), send('all', 'a:2 b:1 c:1', true);
SELECT gate_reply(receipt) ->> 'detail'
FROM gate_admit_response('{refund}', 'anthropic', response('a:1 flagged:1'), :'t1', task => 'unqueued', atomic => true);
SELECT send('unqueued', 'flagged:1 flagged:1');
SELECT send('many', 'a:x a:y a:z b:x b:1');
RESET gatecheck.max_task_refusals;

-- Under a key: equal after defaults is a duplicate, and ignored calls are no part of the list.
SELECT (receipt).action, (receipt).code FROM gate_admit_response('{refund}', 'anthropic', '{"stop_reason": "tool_use", "content": [
    {"type": "tool_use", "name": "refund", "input": {"orderId": "a", "amount": 1}},
    {"type": "tool_use", "name": "refund", "input": {"orderId": "a", "amount": 1, "currency": "EUR"}}]}', :'t1', 'defaults');
SELECT send(NULL, 'look:0', key => 'list'), send(NULL, 'look:0 a:1 a:2', key => 'list'), send(NULL, 'a:1 look:1 a:2', key => 'list');

-- With "ignore", an answer without calls gives no row. A failure still does.
SELECT (SELECT count(*) || ' ' || coalesce(min((receipt).code), '')
        FROM gate_admit_response('{refund}', 'anthropic', body, :'t1', task => 'talk', ignore => '{look}'))
FROM unnest(ARRAY['{"stop_reason": "end_turn", "content": [{"type": "text", "text": "{\"orderId\": \"a\", \"amount\": 1}"}]}',
                  '{"stop_reason": "max_tokens", "content": [{"type": "text", "text": "I have"}]}', '{"choices": []}']) AS body;
SELECT outcome(format($$SELECT gate_admit_response('{refund}', 'mcp', '{}', %s)$$, arguments))
FROM unnest(ARRAY[$$task => 't', ignore => '{refund}'$$, $$task => 't', key => 'k'$$]) AS arguments;

-- A stored response replays whatever becomes of its contracts.
SELECT FROM gate_drop('refund');
SELECT send('t', 'b:1 a:1'), send(NULL, 'a:1 a:2', key => 'list');
