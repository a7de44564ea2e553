\i test/fixtures/fresh.sql
\set recipe children
\i test/recipes/load.sql
\pset format unaligned
\pset tuples_only on

-- A list that is empty or has a bad line leaves the old lines alone.
SELECT try('{"invoice_id": 1, "revision": 1, "lines": []}');
SELECT try('{"invoice_id": 1, "revision": 1, "lines": [{"label": "Design", "amount": 10}, {"label": "Rebate", "amount": -5}]}');
SELECT try('{"invoice_id": 1, "revision": 1, "lines": [{"label": "Design", "amount": 10, "invoice_id": 4}]}');
SELECT count(*) FROM invoice_lines;

-- Three lines become two; then a stale revision, an invoice without lines, a sent one, and another tenant's.
SELECT id, try(format('{"invoice_id": %s, "revision": 1, "lines": [{"label": "Design", "amount": 12.5}, {"label": "Build", "amount": 40}]}', id))
FROM unnest('{1,1,2,3,4}'::integer[]) AS id;

SELECT * FROM invoice_lines ORDER BY invoice_id, position;
SELECT DISTINCT turn FROM gate_explain('set_invoice_lines') WHERE relation = 'invoice_lines'::regclass;
