\i test/fixtures/fresh.sql
\set recipe once
\i test/recipes/load.sql
\pset format unaligned
\pset tuples_only on

SELECT try('{"shipment_id": "late", "amount": 10}');

-- A new key, whether with the same proposal, another amount or another actor.
SELECT try('{"shipment_id": "late", "amount": 10}');
SELECT try('{"shipment_id": "late", "amount": 5}', 'bob');
SELECT violations FROM gate_dry_run('compensate', '{"shipment_id": "late", "amount": 5}', '{"tenant": "t1"}');

SELECT try('{"shipment_id": "late ", "amount": 10}');
SELECT try('{"shipment_id": "on-time", "amount": 10}');
SELECT try('{"shipment_id": "under-way", "amount": 10}');
SELECT try('{"shipment_id": "foreign", "amount": 10}');

SELECT * FROM vouchers;
