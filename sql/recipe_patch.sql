\i test/fixtures/fresh.sql
\set recipe patch
\i test/recipes/load.sql
\pset format unaligned
\pset tuples_only on

\pset null (null)
SELECT try('{"id": "ann", "revision": 1, "name": "Ann B."}');
SELECT * FROM contacts WHERE id = 'ann';
SELECT try('{"id": "ann", "revision": 2, "phone": null}');
SELECT * FROM contacts WHERE id = 'ann';

-- The last way to reach her can be swapped for another, but not cleared.
SELECT try('{"id": "ann", "revision": 3, "email": null}');
SELECT try('{"id": "ann", "revision": 3, "email": null, "phone": "+15550199"}');

SELECT try('{"id": "ann", "revision": 3, "name": "Stale"}');
SELECT try('{"id": "ann", "revision": 4}');
SELECT try('{"id": "ann", "revision": 4, "name": null}');
SELECT try('{"id": "ann", "revision": 4, "email": "null"}');
SELECT try('{"id": "ann", "revision": 4, "Phone": null}');
SELECT try('{"id": "ann", "revision": 4, "tenant": "t2"}');
SELECT try('{"id": "eve", "revision": 1, "name": "Mine"}');

SELECT * FROM contacts ORDER BY id;
