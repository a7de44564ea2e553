\i test/fixtures/fresh.sql
\set recipe transfer
\i test/recipes/load.sql
\pset format unaligned
\pset tuples_only on

SELECT try('{"source": "ann-1", "target": "bob-1", "amount": 60, "currency": "EUR"}');
SELECT try('{"source": "ann-1", "target": "bob-1", "amount": 40.01, "currency": "EUR"}');
SELECT try('{"source": "ann-1", "target": "bob-1", "amount": 40, "currency": "EUR"}');

-- Pulling money by a negative amount, making it from a fraction of a cent or by paying oneself.
SELECT try('{"source": "ann-1", "target": "bob-1", "amount": -50, "currency": "EUR"}');
SELECT try('{"source": "ann-2", "target": "ann-1", "amount": 0.005, "currency": "EUR"}');
SELECT try('{"source": "ann-2", "target": "ann-2", "amount": 1, "currency": "EUR"}');
SELECT try('{"source": "ann-2", "target": "ann-3", "amount": 1, "currency": "EUR"}');
SELECT try('{"source": "ann-2", "target": "bob-1", "amount": 1, "currency": "EUR", "amount": 900}');

-- Someone else's account gets one answer, whatever is in it.
SELECT try('{"source": "bob-1", "target": "ann-1", "amount": 1, "currency": "EUR"}');
SELECT try('{"source": "bob-1", "target": "ann-1", "amount": 1e9, "currency": "EUR"}');
SELECT try('{"source": "bob-1", "target": "ann-1", "amount": 1, "currency": "EUR"}', actor => NULL);
SELECT try('{"source": "ann-2", "target": "eve-1", "amount": 1, "currency": "EUR"}');
SELECT try($${"source": "x' OR true --", "target": "ann-1", "amount": 1, "currency": "EUR"}$$);

-- A large one waits for a person.
SELECT try('{"source": "ann-2", "target": "bob-1", "amount": 2000, "currency": "EUR"}');
SELECT a.action, a.result FROM gate_holds h, gate_approve(h.id, 'treasury') a;

SELECT id, balance FROM accounts ORDER BY id;
SELECT * FROM transfers ORDER BY id;
