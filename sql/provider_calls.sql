\i test/fixtures/fresh.sql
\i test/fixtures/shop.sql

SELECT gate_define('refund', '1', refund_schema(), refund_steps(), context => '{"type": "object", "properties": {
    "tenant": {"type": "string"}, "actor": {"type": "string"}, "turn": {"type": "integer"}}}') IS NOT NULL;
CREATE TABLE notes (body text);
SELECT gate_define('note', '1', '{"type": "object", "required": ["body"], "properties": {"body": {"type": "string"}}}',
    ARRAY[gate_effect('INSERT INTO notes VALUES (p.body)')]) IS NOT NULL;

-- "a:5 note:hi" is a refund of 5 on order a, and a note. "a:x" fails the schema. Call ids never repeat.
CREATE SEQUENCE call_ids;
CREATE FUNCTION response(calls text, finish text = 'tool_use') RETURNS text LANGUAGE sql
    RETURN (SELECT json_build_object('stop_reason', finish, 'content', json_agg(json_build_object(
                'type', 'tool_use', 'id', 'call_' || nextval('call_ids'),
                'name', CASE WHEN target IN ('note', 'wire') THEN target ELSE 'refund' END,
                'input', CASE WHEN target = 'note' THEN json_build_object('body', value)
                              WHEN value ~ '^\d' THEN json_build_object('orderId', target, 'amount', value::numeric)
                              ELSE json_build_object('orderId', target, 'amount', value) END)))::text
            FROM string_to_table(calls, ' ') AS call, split_part(call, ':', 1) AS target, split_part(call, ':', 2) AS value);

-- Returns each call's outcome and what was written. "repairs" numbers the key's receipts so far.
CREATE TABLE seen (key text, n serial, id uuid UNIQUE);
CREATE FUNCTION send(key text, calls text, repairs int[] = NULL, atomic boolean = false, finish text = 'tool_use',
                     context jsonb = '{"tenant": "t1", "actor": "bot"}') RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    ids uuid[] := ARRAY(SELECT id FROM seen WHERE seen.key = send.key ORDER BY n);
    before bigint := (SELECT count(*) FROM refunds) + (SELECT count(*) FROM notes);
    outcomes text[];
    r gate_receipt;
BEGIN
    FOR r IN SELECT (receipt).* FROM gate_admit_response('{refund, note}', 'anthropic', response(calls, finish), context, key,
                                                         ARRAY(SELECT ids[i] FROM unnest(repairs) AS i), atomic) LOOP
        INSERT INTO seen (key, id) SELECT key, r.id WHERE r.gate IS DISTINCT FROM 'idempotency' ON CONFLICT DO NOTHING;
        outcomes := outcomes || concat(coalesce(r.code, r.action), CASE WHEN r.replayed THEN ' again' END);
    END LOOP;
    RETURN format('%s; wrote %s', array_to_string(outcomes, ', '), (SELECT count(*) FROM refunds) + (SELECT count(*) FROM notes) - before);
END $$;

-- One row for each call, in order, with the provider's id.
SELECT call_id, (receipt).operation, (receipt).action, (receipt).result
FROM gate_admit_response('{refund, note, refund}', 'anthropic', response('a:1 note:hi b:2'), :'t1', 'rows', meta => '{"model": "m"}');
SELECT count(*) FROM gate_receipts WHERE key = 'rows' AND model = 'm';

-- A target has one effect under a key. One unknown tool rejects the whole response.
SELECT send('sum', 'c:60 c:50');
SELECT send('unknown', 'a:1 wire:1');

-- The key binds the whole list.
SELECT send('list', 'a:1 note:hi b:2');
SELECT send('list', 'a:1.0 note:hi b:2');
SELECT calls, send('list', calls) FROM unnest(ARRAY[
    'a:1 note:hi', 'a:1 note:hi b:2 b:3', 'a:1 note:hi b:3', 'b:2 note:hi a:1', 'note:hi a:1 b:2', 'a:1', 'note:hi']) AS calls;
SELECT send('list', 'a:1 note:hi b:2', context => '{"tenant": "t1", "actor": "other"}');
SELECT send('list', 'a:1 note:hi b:2', finish => 'max_tokens');
SELECT send('list', 'theirs:1', context => '{"tenant": "t2"}');
SELECT send('other tool', 'a:1'), send('other tool', 'note:hi');

-- A repeated call.
SELECT send('twice', 'a:1 a:1.00 b:1 a:1'), send('twice', 'a:1 a:1.00 b:1 a:1');

-- A key that is shared with gate_admit.
SELECT action FROM gate_admit('refund', '{"orderId": "a", "amount": 1}', :'t1', 'plain');
SELECT send('plain', 'a:1'), send('plain', 'a:1 a:2'), send('plain', 'note:hi a:1');
SELECT send('shared', 'note:hi a:1 a:2');
SELECT verdict(r) FROM unnest('{1, 2}'::int[]) AS n, gate_admit('refund', format('{"orderId": "a", "amount": %s}', n), :'t1', 'shared') AS r;
SELECT send('apart', 'a:1'), (SELECT action FROM gate_admit('note', '{"body": "hi"}', :'t1', 'apart')), send('apart', 'a:1');

-- Re-asked: what committed replays, wherever it stands, and nothing more takes effect on its target.
SELECT send('again', 'a:1 b:x a:y');
SELECT send('again', 'b:1 a:1 a:z', '{2, 3}');
SELECT send('again', 'b:1 a:1 a:z', '{2, 3}');
SELECT send('again', 'a:2', '{3}');
SELECT send('again', 'a:1 b:1 a:2 a:3', '{5}');
SELECT send('again', 'a:4', '{1}'), send('again', 'a:4', '{6}');
SELECT attempt, count(*) FROM gate_receipts WHERE key = 'again' GROUP BY 1 ORDER BY 1;
SELECT send('all ids', 'a:1 a:1 b:x'), send('all ids', 'a:1 b:1 b:1', '{1, 2, 3}');
-- A response names no reviewer, so not even the owner repairs the second call.
SELECT send('in order', 'a:1 c:500 b:x'), send('in order', 'a:2 c:5 b:1', '{1, 2, 3}');

-- A call that committed or waits cannot come back as the repair of another.
SELECT send('turn', 'a:1 a:x'), send('turn', 'a:1', '{2}', context => '{"tenant": "t1", "actor": "bot", "turn": 2}'),
       send('turn', 'a:1', '{2}', context => '{"tenant": "t1", "actor": "other"}');
SELECT send('held', 'flagged:1 a:x'), send('held', 'flagged:1 a:1', '{2}');
SELECT a.action FROM gate_holds AS h, gate_approve(h.id, 'ann') AS a WHERE h.key = 'held';
SELECT send('held', 'flagged:1 a:x'), send('held', 'flagged:1 a:1', '{1, 2}');

-- Nor beside an earlier attempt that is sent again, nor through gate_admit.
SELECT send('resent', 'a:x b:x'), send('resent', 'a:y', '{1}'), send('resent', 'a:1', '{3}'), send('resent', 'a:y a:1', '{1, 2}');
SELECT send('side door', 'a:x b:1'), send('front door', 'a:x note:hi');
SELECT verdict(r) FROM unnest(ARRAY['side door', 'front door']) AS k,
     gate_admit('refund', '{"orderId": "b", "amount": 1}', :'t1', k, (SELECT id FROM seen WHERE key = k ORDER BY n LIMIT 1)) AS r;

-- Nor reworded. The refusal uses up no attempt.
SELECT send('alone', 'b:1 a:x'), send('alone', 'b:2', '{2}'), send('alone', 'a:1', '{2}');
SELECT send('reworded', 'b:1 a:x'), send('reworded', 'b:2 a:1', '{2}'), send('reworded', 'a:1', '{2}');

-- A changed call repairs the receipt on its target, in whatever order they come.
CREATE FUNCTION repaired(key text) RETURNS text LANGUAGE sql
    RETURN (SELECT string_agg(format('%s after %s', h.targets -> 0 -> 'key' ->> 'id', b.code), ', ' ORDER BY r.decided_at)
            FROM gate_receipts AS r JOIN gate_history AS h USING (id) JOIN gate_receipts AS b ON b.id = r.repair_of
            WHERE r.key = repaired.key AND r.action = 'commit');
SELECT send('by target', 'b:x a:1 c:500', atomic => true), send('by target', 'a:2 b:1', '{1, 2}');
SELECT repaired('by target');

-- Version 0.1.0 stored no targets. Its responses replay, and can be repaired unless a commit may be among the changed calls.
SELECT send('old', 'b:1 a:x');
UPDATE gatecheck.receipt SET target = NULL WHERE key = 'old';
SELECT send('old', 'b:1 a:x'), send('old', 'b:2 a:1', '{2}'), send('old', 'a:1', '{2}');

-- A repair keeps its operation, and the cap on attempts.
SELECT send('switch', 'a:x'), send('switch', 'note:hi', '{1}');
SELECT send('cap', 'a:x'), send('cap', 'a:y', '{1}'), send('cap', 'a:z', '{2}'), send('cap', 'a:1', '{3}');
SELECT verdict(receipt) FROM gate_admit_response('{refund}', 'anthropic', response('a:1'), :'t1', 'fresh', ARRAY[gen_random_uuid()]);

-- A response that was rejected whole is repaired by a whole list, once.
SELECT send('cut', 'a:1', finish => 'max_tokens'), send('cut', 'a:1');
SELECT send('cut', 'note:hi a:1 b:x', '{1}'), send('cut', 'note:hi a:1 b:x', '{1}');
SELECT send('cut', 'note:ho a:2 b:2 b:3', '{1}'), send('cut', 'note:hi a:1 b:1', '{4}');
SELECT send('cut note', 'a:1', finish => 'max_tokens'), send('cut note', 'note:hi', '{1}'), send('cut note', 'a:1', '{1}');
SELECT send('cut later', 'note:hi a:x b:x'), send('cut later', 'a:1', '{1, 2, 3}', finish => 'max_tokens'),
       send('cut later', 'note:hi a:1 b:1 b:2', '{4}');
SELECT send('refused', 'a:1', finish => 'refusal'), send('refused', 'a:1 note:hi', '{1}');

-- Where it stands for other calls, its own retry and attempts count for them too, and a repeat replays.
SELECT send('refused later', 'a:x b:x'), send('refused later', 'a:1', '{1, 2}', finish => 'refusal'),
       send('refused later', 'a:1 b:1', '{3}'), send('refused later', 'a:1', '{3}', finish => 'max_tokens');
SELECT send('cut twice', 'a:x b:x'), send('cut twice', 'a:1', '{1, 2}', finish => 'max_tokens'),
       send('cut twice', 'a:1', '{3}', finish => 'max_tokens'), send('cut twice', 'a:1 b:1', '{4}');
SELECT send('cut again', 'a:x b:x'), send('cut again', 'a:1', '{1, 2}', finish => 'max_tokens'),
       send('cut again', 'a:y b:y', '{3}'), send('cut again', 'a:y b:y', '{3}'), send('cut again', 'b:1', '{5}');
SELECT send('refused again', 'a:x note:hi', atomic => true), response('a:1', 'refusal') AS refusal \gset
SELECT verdict(receipt) FROM unnest(ARRAY[:'refusal', :'refusal']) AS body,
     gate_admit_response('{refund, note}', 'anthropic', body, :'t1', 'refused again', ARRAY(SELECT id FROM seen WHERE key = 'refused again'));

-- Atomic: all or none, with a stored receipt for each call and no hold.
SELECT send('all', 'a:1 note:hi', atomic => true), send('all', 'a:1 note:hi', atomic => true);
SELECT send('none', 'a:1 b:x note:hi', atomic => true), send('none', 'a:1 b:x note:hi', atomic => true);
SELECT action, gate, code, retry FROM gate_receipts JOIN seen USING (id) WHERE seen.key = 'none' ORDER BY n;
SELECT send('none', 'a:1 b:1 note:hi', '{1, 2, 3}', true), send('none', 'a:1 b:1 note:hi', '{1, 2, 3}', true);
SELECT send('along', 'a:1 b:x', atomic => true), send('along', 'a:1 b:1', '{2}', true), send('along', 'a:1 b:1', '{2}', true);
SELECT send('no hold', 'a:1 flagged:1', atomic => true), send('lone hold', 'flagged:1', atomic => true), send('overdrawn', 'b:60 b:50', atomic => true);
SELECT count(*) FROM gate_holds;

-- The key's lock ends with the call.
BEGIN;
SELECT send('lock', 'a:1');
SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid();
COMMIT;

-- The caller's mistakes raise, whatever the model wrote.
SELECT outcome(format('SELECT gate_admit_response(%s)', arguments)) FROM unnest(ARRAY[
    $$'{refund}', 'openai', '{}', key => 'k'$$, $$'{}', 'mcp', '{}', key => 'k'$$, $$'{refund, wire}', 'mcp', '{}', key => 'k'$$,
    $$'{refund}', 'mcp', '{}'$$, $$'{refund}', 'mcp', '{}', '[]', 'k'$$, $$'{refund}', 'mcp', '{}', key => 'k', atomic => NULL$$]) AS arguments;
CREATE ROLE regress_agent;
SELECT gate_grant('refund', 'regress_agent', context => '{"tenant": "t1"}');
SELECT response('a:1') AS one_call \gset
SET ROLE regress_agent;
SELECT (receipt).action FROM gate_admit_response('{refund}', 'anthropic', :'one_call', key => 'agent');
SELECT outcome(format($$SELECT gate_admit_response('{refund, note}', 'anthropic', %L, key => 'agent 2')$$, :'one_call'));
RESET ROLE;

-- A call that an agent may not repair cannot come back smaller in another's place, in any order.
SELECT gate_grant('note', 'regress_agent');
GRANT ALL ON seen, seen_n_seq, call_ids, refunds, notes TO regress_agent;
SET ROLE regress_agent;
SELECT send('shrunk', 'a:500 b:x'), send('shrunk', 'a:1', '{2}'), send('shrunk', 'a:1 b:1', '{2}');
SELECT send('swapped', 'a:500 b:x'), send('swapped', 'b:1 a:1', '{1, 2}');
SELECT send('one row', 'a:500 a:x'), send('one row', 'a:500 a:1', '{2}');
SELECT send('under review', 'flagged:2 b:x'), send('under review', 'flagged:1', '{2}');
RESET ROLE;
SELECT gate_revoke('refund', 'regress_agent'), gate_revoke('note', 'regress_agent');
DROP OWNED BY regress_agent;
DROP ROLE regress_agent;
