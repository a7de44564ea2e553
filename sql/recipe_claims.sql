\i test/fixtures/fresh.sql
\set recipe claims
\i test/recipes/load.sql
\pset format unaligned
\pset tuples_only on

CREATE FUNCTION claim(value text, quote text, revision int = 1, document_id text = 'inv-1') RETURNS jsonb
RETURN jsonb_build_object('document_id', document_id, 'revision', revision, 'field', 'total', 'value', value, 'quote', quote);
CREATE FUNCTION claims(VARIADIC claims jsonb[]) RETURNS text RETURN jsonb_build_object('claims', claims)::text;

SELECT try(claims(claim('1000.00', 'Total 1000.00 EUR'), claim('2026-04-30', 'Due 2026-04-30') || '{"field": "due"}'));

-- An invented quote beside a true one; a value or a quote that is cut short.
SELECT try(claims(claim('1000.00', 'Total 1000.00 EUR'), claim('9.00', 'Total 9.00 EUR')));
SELECT try(claims(claim('100', 'Total 1000.00 EUR')));
SELECT try(claims(claim('100', 'Total 100')));
SELECT try(claims(claim('', '')));
SELECT try(claims(claim('%', '%')));
SELECT try('{"claims": []}');
SELECT try(claims(claim('1000.00', 'Total 1000.00 EUR'), claim('1000.00', 'Total 1000.00 EUR')));
SELECT try(claims(claim('5.00', 'Total 5.00 EUR', document_id => 'inv-2')));

-- Another revision skips the check of the quote, but never commits.
SELECT try(claims(claim('9.00', 'Total 9.00 EUR', revision => 7)));
UPDATE documents SET revision = 2, body = 'Total 900.00 EUR' WHERE id = 'inv-1';
SELECT try(claims(claim('1000.00', 'Total 1000.00 EUR')));

SELECT * FROM findings ORDER BY id;
