-- The checker. It calls nothing of gatecheck's: it compares the books, the ledger's table and what
-- the clients were told. Each view in schema "fault" must be empty.
SET work_mem = '64MB';

CREATE UNLOGGED TABLE entry AS
SELECT 'refunds' AS book, receipt, ref, target, amount, NULL::int AS source FROM refunds UNION ALL
SELECT 'rebates', receipt, ref, target, amount, NULL FROM rebates UNION ALL
SELECT 'credits', receipt, ref, target, amount, NULL FROM credits UNION ALL
SELECT 'payouts', receipt, ref, target, amount, NULL FROM payouts UNION ALL
SELECT 'transfers', receipt, ref, target, amount, source FROM transfers;

-- What one admission wrote, spelled as a client spells what it asked for.
CREATE UNLOGGED TABLE effect AS
SELECT receipt, ref, amount, concat_ws(' ', book, source, string_agg(target::text, ' ' ORDER BY target), amount) AS claim
FROM entry GROUP BY book, receipt, ref, amount, source;

CREATE UNLOGGED TABLE spent AS
SELECT CASE book WHEN 'payouts' THEN 'refunds' ELSE book END AS book, target, sum(amount) AS amount
FROM entry WHERE book <> 'transfers' GROUP BY 1, 2;

CREATE VIEW acknowledged AS SELECT * FROM told WHERE NOT rolled_back;
CREATE VIEW receipt AS SELECT * FROM gatecheck.receipt WHERE observes IS NULL;
CREATE VIEW movement AS
SELECT turn, source AS account, -amount AS amount FROM transfers UNION ALL SELECT turn, target, amount FROM transfers;
ANALYZE told, entry, effect, spent, gatecheck.receipt;

CREATE SCHEMA fault;

CREATE VIEW fault."no order, invoice or budget is overdrawn" AS
SELECT * FROM spent WHERE amount > 100;

CREATE VIEW fault."each sum that was read held every earlier entry" AS
SELECT * FROM (
    SELECT book, target, ref, seen,
           sum(amount) OVER (PARTITION BY book, target ORDER BY seen, ref) - amount AS earlier
    FROM (SELECT 'rebates' AS book, target, ref, amount, seen FROM rebates UNION ALL
          SELECT 'credits', target, ref, amount, seen FROM credits) AS entries) AS history
WHERE seen <> earlier;

CREATE VIEW fault."no account was overdrawn at any time" AS
SELECT * FROM (
    SELECT account, turn, opening + sum(amount) OVER (PARTITION BY account ORDER BY turn) AS balance
    FROM movement JOIN accounts ON id = account) AS history
WHERE balance < 0;

CREATE VIEW fault."money is conserved" AS
SELECT sum(opening) AS opening, sum(balance) AS balance FROM accounts HAVING sum(opening) <> sum(balance);

CREATE VIEW fault."each balance is the sum of its entries" AS
SELECT 'account' AS kind, id, balance FROM accounts
WHERE balance <> opening + (SELECT coalesce(sum(amount), 0) FROM movement WHERE account = id)
UNION ALL
SELECT 'order', id, refunded FROM orders LEFT JOIN spent ON book = 'refunds' AND target = id
WHERE refunded <> coalesce(amount, 0);

CREATE VIEW fault."no request has two effects" AS
SELECT ref, count(*) FROM effect GROUP BY ref HAVING count(*) > 1;

CREATE VIEW fault."each acknowledged commit has the effect that was asked for" AS
SELECT * FROM acknowledged AS a
WHERE action = 'commit' AND NOT EXISTS (
    SELECT FROM effect AS e
    WHERE (e.ref, e.claim) = (a.ref, a.claim) AND (e.receipt = a.receipt OR a.receipt IS NULL));

CREATE VIEW fault."each effect was acknowledged to a client" AS
SELECT * FROM effect AS e WHERE NOT EXISTS (SELECT FROM acknowledged WHERE ref = e.ref AND action = 'commit');

CREATE VIEW fault."each effect has its receipt, and no rejection wrote" AS
SELECT * FROM effect AS e WHERE NOT EXISTS (SELECT FROM receipt WHERE id = e.receipt AND action = 'commit');

CREATE VIEW fault."each commit's receipt has exactly one effect" AS
SELECT id, count(e.receipt) FROM receipt LEFT JOIN effect AS e ON e.receipt = id
WHERE action = 'commit' GROUP BY id HAVING count(e.receipt) <> 1;

-- Nobody waits for the transaction that stores an expiry, so one may be replayed before it is there.
CREATE VIEW fault."each acknowledged receipt is in the ledger, as it was told" AS
SELECT a.* FROM acknowledged AS a LEFT JOIN receipt AS r ON r.id = a.receipt
WHERE a.receipt IS NOT NULL AND (r.action, r.code) IS DISTINCT FROM (a.action, a.code)
  AND NOT (r.id IS NULL AND a.replayed AND a.code IS NOT DISTINCT FROM 'hold_expired');

CREATE VIEW fault."a receipt is new to one caller at most" AS
SELECT receipt, count(*) FROM acknowledged WHERE receipt IS NOT NULL AND NOT replayed
GROUP BY receipt HAVING count(*) > 1;

-- An expiry has the same receipt in whichever transaction ends the hold.
CREATE VIEW fault."a transaction that was rolled back left no receipt" AS
SELECT t.* FROM told AS t JOIN receipt AS r ON r.id = t.receipt
WHERE rolled_back AND NOT replayed AND t.code IS DISTINCT FROM 'hold_expired';

-- While an operation is paused, an approval is turned away and the hold goes on waiting.
CREATE VIEW fault."a hold has one outcome" AS
SELECT hold, array_agg(concat_ws(' ', operation, how, action, code, replayed) ORDER BY answer)
FROM acknowledged WHERE hold IS NOT NULL AND code IS DISTINCT FROM 'unsupported_version'
GROUP BY hold HAVING count(DISTINCT receipt) > 1;

CREATE VIEW fault."each large amount was approved" AS
SELECT * FROM effect AS e
WHERE amount > 25 AND NOT EXISTS (SELECT FROM acknowledged WHERE how = 'approve' AND receipt = e.receipt);

CREATE VIEW fault."a call is done already only if its task has a commit or a hold of its operation" AS
SELECT id FROM receipt AS r
WHERE code = 'already_done' AND task IS NOT NULL AND NOT EXISTS (
    SELECT FROM receipt WHERE (id, task, operation) = (r.earlier, r.task, r.operation) AND action IN ('commit', 'hold_for_review'));

CREATE VIEW fault."calls in tasks were replayed, and were found done already" AS
SELECT unnest('{commit,already_done}'::text[])
EXCEPT SELECT coalesce(code, action) FROM acknowledged WHERE how = 'task' AND (replayed OR code IS NOT NULL);

-- In a task, a call may replay what another run committed.
CREATE VIEW fault."an atomic response commits whole or not at all" AS
SELECT answer FROM acknowledged WHERE how IN ('atomic', 'atomic task') GROUP BY answer
HAVING bool_or(action = 'commit' AND (how = 'atomic' OR NOT replayed)) AND bool_or(action <> 'commit');

-- These balances only fall, so what did not fit then does not fit now.
CREATE VIEW fault."no amount was refused that would have fitted" AS
SELECT a.* FROM acknowledged AS a
LEFT JOIN spent AS s ON (s.book, s.target::text) = (split_part(claim, ' ', 1), split_part(claim, ' ', 2))
WHERE code = 'covered' AND how IN ('admit', 'repair', 'approve', 'task') AND operation IN ('refund', 'rebate', 'goodwill', 'credit')
  AND coalesce(s.amount, 0) + split_part(claim, ' ', 3)::numeric <= 100;

CREATE VIEW fault."each operation committed and ran dry in each fifth of the run" AS
SELECT operation, fifth
FROM (SELECT operation, action, code, ntile(5) OVER (ORDER BY answer) AS fifth FROM acknowledged) AS parts
WHERE operation <> 'goodwill'
GROUP BY operation, fifth HAVING NOT bool_or(action = 'commit') OR bool_or(code = 'covered') IS NOT TRUE;

CREATE VIEW fault."the operation that comes and goes was seen both ways" AS
SELECT unnest('{commit,unsupported_version}'::text[])
EXCEPT SELECT coalesce(code, action) FROM acknowledged WHERE operation = 'goodwill';

CREATE VIEW fault."every way in led to a commit" AS
SELECT unnest('{admit,repair,approve,response,atomic,insert,task,task response,atomic task}'::text[])
EXCEPT SELECT how FROM acknowledged WHERE action = 'commit' AND NOT replayed;
