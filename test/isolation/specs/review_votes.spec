# Votes, denials, amendments, expiry and a new version give a hold one outcome, in each order.

setup
{
    CREATE EXTENSION gatecheck;
    CREATE TABLE suppliers (id integer PRIMARY KEY, account text);
    CREATE TABLE payments (account text, amount numeric);
    INSERT INTO suppliers VALUES (1, 'old');
    CREATE FUNCTION define(version text, approvals integer, hold_for interval = '1 day') RETURNS boolean LANGUAGE sql
    RETURN gate_define('pay', version,
        json_build_object('type', 'object', 'properties', json_build_object('amount', json_build_object('type', 'number'))),
        ARRAY[gate_lock('s', 'suppliers', 's.id = 1', 'true'),
              gate_rule('small', 'policy', 'p.amount <= 50', approvals => approvals),
              gate_effect('INSERT INTO payments VALUES (s.account, p.amount)')],
        hold_for => hold_for) IS NOT NULL;
    CREATE TABLE sent (key text, id uuid);
    CREATE FUNCTION sent(text) RETURNS uuid LANGUAGE sql RETURN (SELECT id FROM sent WHERE key = $1);
    CREATE FUNCTION said(r gate_receipt) RETURNS text LANGUAGE sql
    RETURN concat_ws(' ', r.action, r.code, 'v' || r.version, CASE WHEN r.id IN (SELECT id FROM sent) THEN 'same' END,
                     CASE WHEN r.replayed THEN 'replayed' END);
    CREATE FUNCTION approve(key text, reviewer text, amount numeric = NULL) RETURNS text LANGUAGE sql
    RETURN (SELECT said(r) FROM gate_approve(sent(key), reviewer, proposal => CASE WHEN amount IS NOT NULL THEN
                                             json_build_object('amount', amount)::text END) AS r);
    DO $$
    BEGIN
        PERFORM define('0', 2, '0');
        INSERT INTO sent SELECT 'late', id FROM gate_admit('pay', json_build_object('amount', 90)::text, key => 'late');
        PERFORM define('1', 2);
        INSERT INTO sent SELECT k, id FROM unnest(ARRAY['fresh', 'voted']) AS k,
            gate_admit('pay', json_build_object('amount', 90)::text, key => k);
        PERFORM approve('voted', 'zoe');
    END $$;
}

teardown
{
    DROP FUNCTION approve, said, sent, define;
    DROP TABLE suppliers, payments, sent;
    DROP EXTENSION gatecheck;
}

session s1
setup { BEGIN; }
step vote1 { SELECT approve('fresh', 'ann'); }
step approve1 { SELECT approve('voted', 'ann'); }
step amend1 { SELECT approve('voted', 'ann', 80); }
step lower1 { SELECT approve('voted', 'ann', 40); }
step deny1 { SELECT said(r) FROM gate_deny(sent('voted'), 'ann') AS r; }
step prune1 { SELECT gate_prune(NULL); }
step late1 { SELECT approve('late', 'ann', 40); }
step move1 { UPDATE suppliers SET account = 'new'; }
step lock1 { SELECT account FROM suppliers FOR UPDATE; }
step upgrade1 { SELECT define('2', 3); }
step commit1 { COMMIT; }
step rollback1 { ROLLBACK; }

session s2
step snapshot2 { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM payments; }
step vote2 { SELECT approve('fresh', 'ben'); }
step again2 { SELECT approve('fresh', 'Ann'); }
step approve2 { SELECT approve('voted', 'ben'); }
step lower2 { SELECT approve('voted', 'ben', 30); }
step deny2 { SELECT said(r) FROM gate_deny(sent('voted'), 'ben') AS r; }
step late2 { SELECT approve('late', 'ben', 30); }
step prune2 { SELECT gate_prune(NULL); }
step upgrade2 { SELECT define('2', 3); }
step end2 { COMMIT; }
step state
{
    SELECT (SELECT string_agg(account || ' ' || amount, ', ') FROM payments) AS paid,
           (SELECT string_agg(concat_ws(' ', key, proposal -> 'amount', approvals_needed, approved_by), ', ' ORDER BY key)
            FROM gate_holds) AS waiting,
           (SELECT count(*) FROM gate_receipts WHERE code = 'hold_expired') AS expired;
}

# Two votes add up, unless they are one reviewer's or the first is rolled back.
permutation vote1 vote2 commit1 state
permutation vote1 again2 commit1 state
permutation vote1 vote2 rollback1 state
permutation snapshot2 vote1 vote2 commit1 end2 state

# Two last votes; a last vote and a denial.
permutation approve1 approve2 commit1 state
permutation approve1 deny2 commit1 state
permutation deny1 approve2 commit1 state

# A vote for the old text does not count for an amended one.
permutation amend1 approve2 commit1 state
permutation approve1 lower2 commit1 state
permutation lower1 approve2 commit1 state
permutation lower1 lower2 commit1 state
permutation lower1 deny2 commit1 state
permutation deny1 lower2 commit1 state

# Nor does one for the old account.
permutation move1 approve2 commit1 state

# A hold expires once, whoever notices.
permutation prune1 late2 commit1 state
permutation late1 prune2 commit1 state

# The version that is enforced when the rows are locked decides how many votes it takes.
permutation lock1 approve2 upgrade1 commit1 state
permutation approve1 upgrade2 commit1 state
