\i test/fixtures/fresh.sql
\set recipe budget
\i test/recipes/load.sql
\pset format unaligned
\pset tuples_only on

-- Yesterday's credits do not count.
INSERT INTO credits (tenant, actor, day, customer_id, amount)
VALUES ('t1', 'bot', (now() AT TIME ZONE 'UTC')::date - 1, 'ann', 200);

SELECT try('{"customer_id": "ann", "amount": 150}', 'bot');
SELECT try('{"customer_id": "bob", "amount": 50.01}', 'bot');
SELECT try('{"customer_id": "bob", "amount": 50}', 'bot');

-- Nothing that the model or the connection can choose wins the budget back.
SELECT try('{"customer_id": "bob", "amount": -100}', 'bot');
SELECT try('{"customer_id": "bob", "amount": 0.004}', 'bot');
SELECT try('{"customer_id": "bob", "amount": 1, "actor": "other-bot"}', 'bot');
SET TimeZone = 'Etc/GMT-14';
SELECT try('{"customer_id": "bob", "amount": 1}', 'bot');
SET TimeZone = 'Etc/GMT+12';
SELECT try('{"customer_id": "bob", "amount": 1}', 'bot');
\set VERBOSITY sqlstate
SELECT try('{"customer_id": "bob", "amount": 1}', actor => NULL);

-- Each actor of each tenant has a budget of its own, for that tenant's customers.
SELECT try('{"customer_id": "bob", "amount": 200}', 'other-bot');
SELECT try('{"customer_id": "ann", "amount": 200}', 'bot', 't2');
SELECT try('{"customer_id": "eve", "amount": 200}', 'bot', 't2');

SELECT tenant, actor, sum(amount) FROM credits GROUP BY tenant, actor, day ORDER BY tenant, actor, day;
