\i test/fixtures/fresh.sql
\set recipe seat
\i test/recipes/load.sql
\pset format unaligned
\pset tuples_only on

SELECT try('{"show_id": 1, "seat": "A1"}');
SELECT try('{"show_id": 1, "seat": "A1"}', 'bob');
SELECT try('{"show_id": 1, "seat": "A2"}');
SELECT try('{"show_id": 1, "seat": "A3"}');
SELECT try('{"show_id": 1, "seat": "A3"}', 'bob');

-- A show that has begun, another tenant's, and things that do not exist.
SELECT try('{"show_id": 2, "seat": "A1"}');
SELECT try('{"show_id": 3, "seat": "A1"}');
SELECT try('{"show_id": 1, "seat": "%"}');
SELECT try('{"show_id": 4294967297, "seat": "A4"}');
SELECT try('{"show_id": 1e30, "seat": "A4"}');

-- Without an actor the seat would stay free, yet be reported as booked.
SELECT try('{"show_id": 1, "seat": "A4"}', actor => NULL);

UPDATE shows SET cancelled = true WHERE id = 1;
SELECT try('{"show_id": 1, "seat": "A4"}', 'bob');

SELECT * FROM seats WHERE holder IS NOT NULL ORDER BY show_id, label;
