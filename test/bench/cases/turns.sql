-- What a turn costs when nobody else wants it, against a mutex in its place.
\ir ../budgets.sql

SELECT bench.compare('a budget', calls => 1000, rounds => 31, variants => array_agg(
    bench.variant(name, expect => 'commit', bar => bar, statement => format($$
        SELECT action FROM gate_admit(%L, '{"agent": ' || i || ', "amount": 1}', key => 'key-' || i)$$, operation))))
FROM (VALUES ('under a mutex', 'by_mutex', NULL), ('under a value''s turn', 'by_value', 1),
             ('under the table''s turn', 'by_table', NULL)) AS v (name, operation, bar) \gexec
