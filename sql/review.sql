\i test/fixtures/fresh.sql
\i test/fixtures/shop.sql
CREATE TABLE suppliers (id integer PRIMARY KEY, name text, account text, card text, trusted boolean DEFAULT true);
CREATE TABLE payments (account text, amount numeric CHECK (amount <> 666), currency text);
INSERT INTO suppliers VALUES (1, 'Acme', 'OLD', '4000-1234'), (2, 'Bolt', 'BOLT', '4000-5678');
CREATE FUNCTION define(version text, more gate_step[] = '{}', currency text = 'EUR', keep text = 'failures')
    RETURNS boolean LANGUAGE sql RETURN gate_define('pay', version,
    format('{"type": "object", "required": ["supplier", "amount"], "properties": {"supplier": {"type": "integer"},
             "amount": {"type": "number"}, "currency": {"type": "string", "default": "%s"}}}', currency)::json,
    more || ARRAY[gate_lock('s', 'suppliers', 's.id = p.supplier', owner => 'true'),
        gate_rule('positive', 'business', 'p.amount > 0'),
        gate_rule('small', 'policy', 'p.amount <= 500'),
        gate_rule('trusted', 'policy', 's.trusted'),
        gate_rule('huge', 'policy', 'p.amount <= 5000', approvals => 2),
        gate_show('supplier', 's.name'), gate_show('card', 'right(s.card, 4)'), gate_show('gross', 'p.amount * 1.2'),
        gate_effect('INSERT INTO payments VALUES (s.account, p.amount, p.currency) RETURNING *')],
    keep => keep) IS NOT NULL;
CREATE FUNCTION pay(key text, amount numeric) RETURNS gate_receipt LANGUAGE sql RETURN (SELECT r FROM gate_admit(
    'pay', format('{"supplier": 1, "amount": %s}', amount), '{"tenant": "t1", "actor": "bot"}', key) AS r);
CREATE FUNCTION held(k text) RETURNS uuid LANGUAGE sql RETURN (SELECT id FROM gate_holds WHERE key = k);
CREATE FUNCTION approve(k text, reviewer text, amount numeric = NULL) RETURNS text LANGUAGE sql
    RETURN (SELECT concat_ws(' ', action, code, result, CASE WHEN r.id = h THEN 'same hold' END,
                             CASE WHEN replayed THEN 'replayed' END)
            FROM held(k) AS h, gate_approve(h, reviewer, 'by ' || reviewer,
                                            '{"supplier": 1, "amount": ' || amount || '}') AS r);
CREATE VIEW queue AS SELECT key, proposal -> 'amount', rules, approvals_needed, approved_by FROM gate_holds ORDER BY id;
SELECT define('1');
CREATE ROLE regress_reviewer;
GRANT SELECT ON queue TO regress_reviewer;
SELECT FROM gate_grant('pay', 'regress_reviewer', 'review', '{"tenant": "t1"}');

-- A hold shows its values by name, but not what a gate_show masks.
SELECT (pay('moved', 900)).action;
SELECT tenant, shown, given, proposal, schema -> 'required' FROM gate_holds;

-- An approval is bound to what an effect, a gate_show or a policy rule uses.
UPDATE suppliers SET account = 'NEW' WHERE id = 1;
SELECT approve('moved', 'ann');
UPDATE suppliers SET card = '5000-1234' WHERE id = 1;
SELECT approve('moved', 'ann');
UPDATE suppliers SET trusted = false WHERE id = 1;
SELECT approve('moved', 'ann');
SELECT rules, shown FROM gate_holds;
SELECT approve('moved', 'ann');

-- Once no rule fails, only the effects' values matter.
SELECT (pay('cleared', 10)).action, (pay('cleared, moved', 10)).action;
UPDATE suppliers SET trusted = true WHERE id = 1;
SELECT approve('cleared', 'ann');
UPDATE suppliers SET account = 'OLD' WHERE id = 1;
SELECT approve('cleared, moved', 'ann');
SELECT violations, shown -> 's.account' FROM gate_holds;
SELECT approve('cleared, moved', 'ann');

-- Two different reviewers must approve the same values.
SELECT id AS two FROM pay('two', 9000) \gset
SET ROLE regress_reviewer;
SELECT approve('two', 'ann');
SELECT approve('two', ' ANN');
SELECT outcome($$SELECT approve('two', 'bot')$$);
TABLE queue;
RESET ROLE;
SELECT verdict(r), id = :'two' FROM pay('two', 9000) AS r;
UPDATE suppliers SET account = 'NEW' WHERE id = 1;
SELECT approve('two', 'bob');
TABLE queue;
SELECT verdict(r), id = held('two') FROM gate_approve(:'two', 'cy') AS r;
SELECT approve('two', 'bob');
SELECT approve('two', 'ann');
SELECT action, jsonb_path_query_array(votes, '$[*].note') FROM gate_receipts LEFT JOIN gate_evidence USING (id)
WHERE key = 'two' ORDER BY id;

-- One denial ends it.  The model is told the reason, and never the note.
SELECT (pay('denied', 9000)).action, (pay('silent', 900)).action;
SELECT approve('denied', 'ann');
SELECT outcome($$SELECT gate_deny(held('denied'), 'bob', reason => repeat('x', 1001))$$);
SELECT violations FROM gate_deny(held('denied'), 'bob', 'looks like fraud', 'Use the travel budget.');
SELECT verdict(r), violations, gate_reply(r)::text ~ 'travel budget', gate_reply(r)::text ~ 'fraud' FROM pay('denied', 9000) AS r;
SELECT violations FROM gate_deny(held('silent'), 'bob', 'looks like fraud');

-- An amendment passes every gate.  One that is refused leaves the hold waiting, as a dry run foretells.
SELECT (pay('amended', 900)).action;
SET ROLE regress_reviewer;
CREATE TEMP VIEW amendments AS SELECT unnest(ARRAY['{', '{"supplier": 1}', '{"supplier": 2, "amount": 1}',
    '{"supplier": 3, "amount": 1}', '{"supplier": 1, "amount": -1}', '{"supplier": 1, "amount": 666}']) AS proposal;
SELECT d.code, d.id, r.action, r.code FROM amendments AS a, gate_dry_approve(held('amended'), a.proposal) AS d,
    gate_approve(held('amended'), 'ann', proposal => a.proposal) AS r;
SELECT action FROM unnest('{400, 900, 9000}'::int[]) AS n, gate_dry_approve(held('amended'), format('{"supplier": 1, "amount": %s}', n));
TABLE queue;
SELECT held('amended') AS amended \gset
SELECT approve('amended', 'ann', 700);
SELECT verdict(r), proposal FROM gate_dry_approve(:'amended') AS r;
SELECT key, action, code FROM gate_hold_history(:'amended');
RESET ROLE;
SELECT verdict(r), proposal FROM pay('amended', 900) AS r;

-- It counts as its reviewer's approval only, and both texts are kept, whatever "keep" says.
SELECT define('2', keep => 'none');
SELECT (pay('amended twice', 9000)).action, (pay('raised', 900)).action;
SELECT approve('amended twice', 'ann');
SELECT approve('amended twice', 'bob', 8000);
SELECT approve('amended twice', 'bob', 8000.0);
SELECT approve('raised', 'ann', 6000);
TABLE queue;
SELECT approve('amended twice', 'ann'), approve('raised', 'bob');
SELECT action, reviewer, raw FROM gate_receipts LEFT JOIN gate_evidence USING (id) WHERE key = 'amended twice' ORDER BY id;
SELECT proposal FROM pay('amended twice', 9000);

-- Nor does an amendment get past values that its reviewer did not see.
SELECT (pay('unseen', 900)).action;
UPDATE suppliers SET account = 'OLD' WHERE id = 1;
SELECT approve('unseen', 'ann', 400);
TABLE queue;
SELECT approve('unseen', 'ann');

-- A hold outlives its version, a pause and its table's key.
SELECT count(pay('v' || n, 900)) FROM generate_series(1, 6) AS n;
SELECT define('3', ARRAY[gate_rule('sane', 'business', 'p.amount < 1e9')]);
SELECT FROM gate_drop('pay', '2');
SELECT action, version FROM gate_approve(held('v1'), 'ann');
SELECT FROM gate_set_state('pay', '3', 'retired');
SELECT approve('v2', 'ann');
SELECT FROM gate_set_state('pay', '3', 'enforce');
ALTER TABLE suppliers DROP CONSTRAINT suppliers_pkey, ADD UNIQUE (id), ADD PRIMARY KEY (name);
SELECT approve('v2', 'ann');
SELECT code FROM gate_approve(held('v3'), 'ann', proposal => '{"supplier": 2, "amount": 1}');

-- A new rule, a new value or another default must be seen first.
SELECT define('4', ARRAY[gate_rule('tiny', 'policy', 'p.amount < 5')]);
SELECT approve('v3', 'ann');
SELECT define('5', ARRAY[gate_show('number', 's.id')]);
SELECT approve('v4', 'ann');
SELECT define('6', currency => 'USD');
SELECT approve('v5', 'ann');
SELECT approve('v5', 'ann');

-- So does a proposal that names its version.
SELECT FROM gate_define('named', '1', '{"type": "object", "properties": {"v": {"const": "1"}}}',
                        ARRAY[gate_rule('ask', 'policy', 'false')], version_field => 'v');
SELECT action FROM gate_admit('named', '{"v": "1"}', key => 'named');
SELECT FROM gate_define('named', '2', '{"type": "object", "properties": {"v": {"const": "2"}}}',
                        ARRAY[gate_rule('ask', 'policy', 'false')], version_field => 'v');
SELECT action, version FROM gate_approve(held('named'), 'ann');

-- An array is another default if it has other elements, or the same ones in another order.
CREATE FUNCTION approve_after(before jsonb, after jsonb, still_held boolean) RETURNS text LANGUAGE sql AS $$
    SELECT gate_define('copy', '1', format('{"type": "object", "properties": {"cc": {"default": %s}}}', before)::json,
                       ARRAY[gate_rule('ask', 'policy', 'false')], replace => true);
    SELECT gate_set_state('copy', '1', 'enforce');
    SELECT gate_admit('copy', '{}', key => concat(before, after, still_held));
    SELECT gate_define('copy', '2', format('{"type": "object", "properties": {"cc": {"default": %s}}}', after)::json,
                       ARRAY[gate_rule('ask', 'policy', (NOT still_held)::text)], replace => true);
    SELECT gate_set_state('copy', '2', 'enforce');
    SELECT action FROM gate_approve(held(concat(before, after, still_held)), 'ann') $$;
SELECT before, after, approve_after(before, after, true) AS same_rule, approve_after(before, after, false) AS laxer_rule
FROM (VALUES ('[]'::jsonb, '["eve"]'::jsonb), ('["ann"]', '["ann", "eve"]'), ('[1, 2]', '[2, 1]'), ('[1, 1]', '[1]'),
             ('[1, 2]', '[1.0, 2]'), ('[{"to": "ann"}]', '[{"to": "ann", "late": true}]')) AS defaults (before, after);

-- Each element is bound to its own row, and an amendment may leave some out.  The time is no row value.
SELECT FROM gate_define('batch', '1',
    '{"type": "object", "required": ["to"], "properties": {"to": {"type": "array", "items": {"type": "integer"}}}}',
    ARRAY[gate_each('n', 'p.to'), gate_lock('s', 'suppliers', 's.id = n', owner => 'true', mode => 'share'),
          gate_read('clock', 'SELECT gate.now AS at, count(*) AS n FROM orders'), gate_total('size', 'length(s.name)'),
          gate_rule('ask', 'policy', 'size.value < 0'), gate_show('who', 'upper(s.name)'),
          gate_effect('INSERT INTO payments VALUES (s.account, clock.n, clock.at::text) RETURNING account')]);
SELECT action FROM gate_admit('batch', '{"to": [1, 2]}', key => 'batch');
SELECT shown FROM gate_holds WHERE key = 'batch';
UPDATE suppliers SET account = CASE id WHEN 1 THEN 'BOLT' ELSE 'OLD' END;
SELECT action FROM gate_approve(held('batch'), 'ann');
SELECT action, result FROM gate_approve(held('batch'), 'ann', proposal => '{"to": [2]}');

-- The rows that an effect reads for itself bind it too, but not the time or the row that it updates.
ALTER TABLE suppliers ADD since date DEFAULT '2020-01-01', ADD paid numeric DEFAULT 0;
CREATE FUNCTION account_of(bigint) RETURNS text LANGUAGE sql STABLE RETURN (SELECT account FROM suppliers WHERE id = $1);
CREATE FUNCTION approvals(VARIADIC steps gate_step[]) RETURNS text LANGUAGE plpgsql SET client_min_messages = warning AS $$
DECLARE
    first gate_receipt;
    second gate_receipt;
    reads text;
BEGIN
    PERFORM gate_define('own', md5(steps::text), '{"type": "object", "properties": {"to": {"type": "integer"}}}',
                        steps || gate_rule('ask', 'policy', 'false'), require_key => false);
    first := gate_admit('own', '{"to": 1}');
    reads := (SELECT shown FROM gate_holds WHERE id = first.id);
    UPDATE suppliers SET account = account || '+' WHERE id = 1;
    first := gate_approve(first.id, 'ann');
    UPDATE suppliers SET paid = paid + 1;
    IF first.action = 'hold_for_review' THEN
        second := gate_approve(first.id, 'ann');
    END IF;
    UPDATE suppliers SET account = 'A' || id;
    RETURN concat_ws(' ', first.action, second.action, reads);
END $$;
UPDATE suppliers SET account = 'A' || id;
SELECT approvals(gate_effect(statement)) FROM unnest(ARRAY[
    'INSERT INTO payments SELECT account, (random() * 9)::int, now() - since FROM suppliers WHERE id = p.to',
    'INSERT INTO payments VALUES ((SELECT account FROM suppliers WHERE id = p.to), 1, gate.receipt_id)',
    'INSERT INTO payments VALUES (account_of(p.to), 1)',
    'WITH s AS (SELECT * FROM suppliers) INSERT INTO payments SELECT account, count(*) FROM s GROUP BY 1 ORDER BY min(id) LIMIT 1',
    'WITH t AS (SELECT now() AS at) INSERT INTO payments SELECT account, n, at FROM suppliers, t, abs(p.to) AS n WHERE id = n',
    'UPDATE suppliers AS t SET card = s.account, paid = t.paid + 1 FROM suppliers AS s WHERE s.id = p.to AND t.id = 2',
    'UPDATE suppliers SET paid = paid + 1 WHERE id = p.to']) AS statement;
SELECT approvals(gate_effect('INSERT INTO payments DEFAULT VALUES RETURNING amount', 'e'),
                 gate_effect('INSERT INTO payments SELECT account, e.amount FROM suppliers WHERE id = p.to'));
SELECT approvals(gate_read('s', 'SELECT now() - since AS age, since < now() AS known, account FROM suppliers WHERE id = p.to'),
                 gate_rule('old', 'policy', $$s.age > '30 days' AND s.known$$), gate_show('account', 's.account'));
SELECT approvals(gate_lock_all('s', 'suppliers', 's.id > 0', 'true'), gate_let('due', $$gate.now::text || s.account$$),
                 gate_effect('INSERT INTO payments VALUES (due.value)'));

-- An amendment stays on the value of gate_target.  In a task, the first wording then replays the amended commit.
SELECT FROM gate_define('mail', '1',
    '{"type": "object", "required": ["to"], "properties": {"to": {"type": "string"}, "text": {"type": "string"}}}',
    ARRAY[gate_target('p.to'), gate_rule('ask', 'policy', 'false'),
          gate_effect('INSERT INTO payments VALUES (p.to, 0, p.text) RETURNING currency AS text')]);
SELECT action FROM gate_admit('pay', '{"supplier": 1, "amount": 1}', task => 'ticket');
SELECT id AS mail FROM gate_admit('mail', '{"to": "a", "text": "rude"}', task => 'ticket') \gset
SELECT task, approvals_needed FROM gate_holds WHERE task = 'ticket';
SELECT code FROM gate_dry_approve(:'mail', '{"to": "b"}') UNION ALL SELECT code FROM gate_approve(:'mail', 'ann', proposal => '{"to": "b"}');
SELECT action, result FROM gate_approve(:'mail', 'ann', proposal => '{"to": "a", "text": "polite"}');
SELECT verdict(r), proposal FROM unnest('{rude, other}'::text[]) AS t, gate_admit('mail', format('{"to": "a", "text": "%s"}', t), task => 'ticket') AS r;
SELECT operation, action, code, targets FROM gate_hold_history(:'mail');

-- A reviewer sees only the part of the task that is theirs to review.
SELECT FROM gate_grant('mail', 'regress_reviewer', 'review');
SET ROLE regress_reviewer;
SELECT DISTINCT operation FROM gate_hold_history(:'mail');
RESET ROLE;

-- Only a policy rule takes approvals, and only a reviewer may try one.
SELECT outcome($$SELECT define('7', ARRAY[gate_rule('r', 'business', 'true', approvals => 2)])$$);
SELECT outcome($$SELECT define('7', ARRAY[gate_rule('r', 'policy', 'true', approvals => 0)])$$);
SELECT held('v6') AS waiting \gset
SELECT FROM gate_grant('pay', 'regress_reviewer', 'review', '{"actor": "rita"}');
SET ROLE regress_reviewer;
SELECT gate_reviewer(:'waiting');
RESET ROLE;
SELECT gate_reviewer(:'waiting') = current_user;
SELECT FROM gate_grant('pay', 'regress_reviewer', 'review', '{"tenant": "t2"}');
SET ROLE regress_reviewer;
SELECT outcome(format('SELECT %s(%L)', f, :'waiting')) FROM unnest('{gate_dry_approve, gate_hold_history, gate_reviewer}'::text[]) AS f;
RESET ROLE;

-- A model that loops on one key leaves evidence of its first few refusals only.
SELECT define('8');
SELECT count(pay('loop', n)) FROM generate_series(1, 50) AS n;
SELECT count(*), count(raw) FROM gate_receipts LEFT JOIN gate_evidence USING (id) WHERE key = 'loop';

DROP OWNED BY regress_reviewer;
DROP ROLE regress_reviewer;
