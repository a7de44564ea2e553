\set agent random(1, 1000000000)
SELECT action FROM gate_admit(:operation, '{"agent": ' || :agent || ', "amount": 1}', key => gen_random_uuid()::text);
