\i test/fixtures/fresh.sql
\set recipe upsert
\i test/recipes/load.sql
\pset format unaligned
\pset tuples_only on

SELECT try('{"term": "Churn", "meaning": "Customers lost in a year."}');
SELECT try('{"term": "MARGIN", "meaning": "Whatever is left."}');
SELECT try('{"term": "", "meaning": "Nothing."}');
SELECT try('{"term": "margin", "meaning": "Whatever is left.", "frozen": false}');

-- Another tenant's frozen entry is neither in the way nor changed. "%" is only a term.
SELECT try('{"term": "lead", "meaning": "A metal."}');
SELECT try('{"term": "%", "meaning": "Per cent."}');

-- A task may correct itself, and its last word stands.
SELECT action, replayed, result FROM unnest('{One.,Two.,Two.,One.}'::text[]) AS meaning,
    gate_admit('define_term', json_build_object('term', 'unit', 'meaning', meaning)::text, '{"tenant": "t1"}', task => 'chat');

SELECT * FROM glossary ORDER BY tenant, term;
SELECT DISTINCT turn FROM gate_explain('define_term');
