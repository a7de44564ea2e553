\i test/fixtures/fresh.sql

-- What "make demo" prints.
\i examples/demo.sql
