\i test/fixtures/fresh.sql
\set recipe bulk
\i test/recipes/load.sql
\pset format unaligned
\pset tuples_only on

-- Too many, none, and another number than the model expected.
SELECT try('{"tag": "question", "count": 51}');
SELECT try('{"tag": "question", "count": 50}');
SELECT try('{"tag": "%", "count": 2}');
SELECT try('{"tag": "spam", "count": 1}');
SELECT try('{"tag": "outage", "count": 1}');
SELECT try('{"tag": "spam", "count": 2}', tenant => NULL);

-- Closed tickets and another tenant's do not count.
SELECT try('{"tag": "spam", "count": 2}');
DELETE FROM tickets WHERE id = 151;
SELECT left(try('{"tag": "question", "count": 50}'), 32);

SELECT tenant, tag, closed, count(*) FROM tickets GROUP BY 1, 2, 3 ORDER BY 1, 2, 3;
SELECT DISTINCT turn FROM gate_explain('close_tickets');
