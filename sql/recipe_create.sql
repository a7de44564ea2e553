\i test/fixtures/fresh.sql
\set recipe create
\i test/recipes/load.sql
\pset format unaligned
\pset tuples_only on

-- A name that is taken, however it is spelled; and one that only another tenant has.
SELECT try('{"name": "WEBSITE"}');
SELECT try('{"name": "Website "}');
SELECT try('{"name": "Launch"}');

-- The model chooses neither the tenant nor the creator.
SELECT try('{"name": "Mine", "tenant": "t2"}');
SELECT try('{"name": "Mine", "visibility": "public"}');
SELECT try('{"name": "Mine"}', tenant => NULL);

-- One task creates several, and each of them once.
SELECT action, code FROM unnest(ARRAY['{"name": "A"}', '{"name": "a", "visibility": "team"}', '{"name": "B"}', '{"name": "C"}']) AS p,
    gate_admit('create_project', p, '{"tenant": "t2", "actor": "eve"}', task => 'chat');

SELECT * FROM projects ORDER BY id;
SELECT turn FROM gate_explain('create_project');
