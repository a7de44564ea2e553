-- The refund on partitioned tables of several shapes: its time, and the locks that it holds.
\ir ../refund.sql
CREATE TABLE all_orders AS TABLE orders;

-- The statements that give a table n partitions, by a key that holds an order's id.
CREATE FUNCTION partitions_of(parent text, method text, n int, below text = '') RETURNS SETOF text LANGUAGE sql AS $$
    WITH share AS (
        SELECT part, min(id) AS first, string_agg(quote_literal(id), ',') AS ids
        FROM (SELECT id, ntile(n) OVER (ORDER BY id) - 1 AS part FROM all_orders) AS o GROUP BY part)
    SELECT format('CREATE TABLE %1$s_%2$s PARTITION OF %1$s FOR VALUES %3$s %4$s', parent, part, CASE method
        WHEN 'hash' THEN format('WITH (MODULUS %s, REMAINDER %s)', n, part)
        WHEN 'list' THEN format('IN (%s)', ids)
        ELSE format('FROM (%L) TO (%L)', first, lead(first, 1, 'z') OVER (ORDER BY part)) END, below)
    FROM share $$;

-- Each takes one entry in the lock table, however many modes it is locked in.
CREATE VIEW locks AS
SELECT count(DISTINCT relation) FROM pg_locks JOIN pg_class c ON c.oid = relation
WHERE pid = pg_backend_pid() AND relname ~ '^(orders|refunds)';

\set title '500 by hash' \set method hash \set n 500 \set below 0
\ir ../partitioned.sql
\set title '4 by hash' \set method hash \set n 4 \set below 0
\ir ../partitioned.sql
\set title '16 by range' \set method range \set n 16 \set below 0
\ir ../partitioned.sql
\set title '17 by range' \set method range \set n 17 \set below 0
\ir ../partitioned.sql
\set title '8 by range, each 8 by hash' \set method range \set n 8 \set below 8
\ir ../partitioned.sql
\set title '36 months of refunds' \set method month \set n 36 \set below 0
\ir ../partitioned.sql
DELETE FROM all_orders WHERE substr(id, 5)::int > 640;
\set title '64 by list' \set method list \set n 64 \set below 0
\ir ../partitioned.sql
