\i test/fixtures/fresh.sql
\set recipe delete
\i test/recipes/load.sql
\pset format unaligned
\pset tuples_only on

-- A mistyped id, another tenant's folder, another person's, and a note that must stay.
SELECT try('{"folder_id": 3, "name": "Drafts"}');
SELECT try('{"folder_id": 5, "name": "Drafts"}');
SELECT try('{"folder_id": 1, "name": "Drafts"}', 'bob');
SELECT try('{"folder_id": 1, "name": "Drafts"}', actor => NULL);
SELECT try('{"folder_id": 2, "name": "Contracts"}');

SELECT try('{"folder_id": 4, "name": "Empty"}');
SELECT try('{"folder_id": 1, "name": "Drafts"}');
SELECT try('{"folder_id": 1, "name": "Drafts"}');

-- A reviewer approves the notes that were shown, not one that came later.
SELECT try('{"folder_id": 3, "name": "Archive"}');
SELECT shown -> 'notes' FROM gate_holds;
INSERT INTO notes VALUES (20, 3, 'Minutes 5');
SELECT action FROM gate_approve((SELECT id FROM gate_holds), 'rita');
SELECT action, result FROM gate_approve((SELECT id FROM gate_holds), 'rita');

SELECT f.id, title FROM folders f LEFT JOIN notes ON folder_id = f.id ORDER BY 1;
