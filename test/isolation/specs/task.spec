# Two calls of one task overlap. The second waits, and is then placed after the first, or fails with
# 40001. "pay" locks no row, so only the task keeps its calls apart.
# The empty DO block makes a transaction take its snapshot.

setup
{
    CREATE EXTENSION gatecheck;
    CREATE TABLE seats (id int PRIMARY KEY);
    CREATE TABLE effects (target int NOT NULL);
    INSERT INTO seats VALUES (1), (2), (3);

    CREATE FUNCTION pause() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        PERFORM pg_advisory_xact_lock_shared(1);
        RETURN NEW;
    END $$;
    CREATE TRIGGER pause BEFORE INSERT ON effects FOR EACH ROW EXECUTE FUNCTION pause();

    DO $define$ BEGIN PERFORM gate_define(name, '1',
        json_build_object('type', 'object', 'properties', json_build_object(
            'amount', json_build_object('type', 'integer'),
            'ids', json_build_object('type', 'array', 'items', json_build_object('type', 'integer')))),
        ARRAY[
            gate_each('e', 'p.ids'), target,
            gate_rule('covered', 'business', 'p.amount <= 1000'),
            gate_rule('small', 'policy', 'p.amount <= 100'),
            gate_effect('INSERT INTO effects VALUES (e.value)')])
        FROM (VALUES ('pay', gate_target('e.value')),
                     ('book', gate_lock('s', 'seats', 's.id = e.value', 'true'))) AS v (name, target);
    END $define$;

    -- One response, with a call of this amount for each list of targets.
    CREATE FUNCTION send(operation text, amount int, lists text, task text = 'task') RETURNS text LANGUAGE plpgsql AS $$
    BEGIN
        RETURN (SELECT string_agg(concat_ws(' ', coalesce((receipt).code, (receipt).action),
                                            CASE WHEN (receipt).replayed THEN 'replayed' END), ', ')
                FROM gate_admit_response(ARRAY[operation], 'anthropic', (
                    SELECT json_build_object('stop_reason', 'tool_use', 'content', json_agg(json_build_object(
                        'type', 'tool_use', 'name', operation, 'input', json_build_object('amount', amount, 'ids', ids::json))))::text
                    FROM string_to_table(lists, ' ') AS ids), task => task));
    EXCEPTION WHEN serialization_failure THEN
        RETURN SQLSTATE;
    END $$;
}

teardown
{
    DROP EXTENSION gatecheck;
    DROP TABLE effects, seats;
    DROP FUNCTION send, pause;
}

session a
step a_rc { BEGIN ISOLATION LEVEL READ COMMITTED; DO 'BEGIN END'; }
step a_rr { BEGIN ISOLATION LEVEL REPEATABLE READ; DO 'BEGIN END'; }
step a_ser { BEGIN ISOLATION LEVEL SERIALIZABLE; DO 'BEGIN END'; }
step a_pay { SELECT send('pay', 1, '[1,2]'); }
step a_held { SELECT send('pay', 500, '[1,2]'); }
step a_rejected { SELECT send('pay', 5000, '[1,2]'); }
step a_approve { SELECT action FROM gate_holds AS h, gate_approve(h.id, 'ann'); }
step a_book { SELECT send('book', 1, '[1] [2]'); }
step a_pause_b { DO 'BEGIN PERFORM pg_advisory_lock(1); END'; }
step a_resume_b { DO 'BEGIN PERFORM pg_advisory_unlock(1); END'; }
step a_commit { COMMIT; }
step a_rollback { ROLLBACK; }

session b
step b_rc { BEGIN ISOLATION LEVEL READ COMMITTED; DO 'BEGIN END'; }
step b_rr { BEGIN ISOLATION LEVEL REPEATABLE READ; DO 'BEGIN END'; }
step b_ser { BEGIN ISOLATION LEVEL SERIALIZABLE; DO 'BEGIN END'; }
step b_same { SELECT send('pay', 1, '[1,2]'); }
step b_held { SELECT send('pay', 500, '[1,2]'); }
step b_overlap { SELECT send('pay', 2, '[2,3]'); }
step b_apart { SELECT send('pay', 1, '[3]'); }
step b_book { SELECT send('book', 2, '[2] [1]'); }
step b_other_task { SELECT send('pay', 1, '[3]', 'another task'); }
step b_commit { COMMIT; }
step check { SELECT array_agg(target ORDER BY target) AS effects, count(*) = count(DISTINCT target) AS holds FROM effects; }

# b waits for a, and then finds that their targets overlap.
permutation a_rc b_rc a_pay b_overlap a_commit b_commit b_overlap check
permutation a_rr b_rr a_pay b_overlap a_commit b_commit b_overlap check
permutation a_ser b_ser a_pay b_overlap a_commit b_commit b_overlap check

# b need not wait, but a committed after b's snapshot was taken.
permutation a_rc b_rc a_pay a_commit b_same b_commit check
permutation a_rc b_rr a_pay a_commit b_same b_commit check
permutation a_rc b_ser a_pay a_commit b_same b_commit check

# What a rolled back is b's to have.
permutation a_rc b_rc a_pay b_overlap a_rollback b_commit check
permutation a_rc b_rr a_pay b_overlap a_rollback b_commit check
permutation a_rc b_ser a_pay b_overlap a_rollback b_commit check

# b finds the task empty, and is overtaken during its effect, which it must then undo.
permutation a_rc b_rc a_pause_b b_overlap a_pay a_resume_b a_commit b_commit check
permutation a_rc b_rr a_pause_b b_overlap a_pay a_resume_b a_commit b_commit check
permutation a_rc b_ser a_pause_b b_overlap a_pay a_resume_b a_commit b_commit check
permutation a_rc b_rc a_pause_b b_overlap a_held a_commit a_resume_b b_commit check
permutation a_rc b_rr a_pause_b b_overlap a_held a_commit a_resume_b b_commit check
permutation a_rc b_ser a_pause_b b_overlap a_held a_commit a_resume_b b_commit check
permutation a_rc b_rc a_pause_b b_overlap a_rejected a_commit a_resume_b b_commit check

# On another target it starts over, and has its effect once.
permutation a_rc b_rc a_pause_b b_apart a_pay a_resume_b a_commit b_commit check

# A call meets the approval of a hold on its target.
permutation a_held a_rc b_rc a_approve b_held a_commit b_commit b_overlap check
permutation a_held a_rc b_rr a_approve b_held a_commit b_commit b_overlap check
permutation a_held a_rc b_ser a_approve b_held a_commit b_commit b_overlap check

# Responses that name the same rows in opposite orders take turns.
permutation a_rc b_rc a_book b_book a_commit b_commit check
permutation a_rc b_rr a_book b_book a_commit b_commit check
permutation a_rc b_ser a_book b_book a_commit b_commit check

# Another task neither waits nor fails to serialize.
permutation a_ser b_ser a_pay b_other_task a_commit b_commit check
