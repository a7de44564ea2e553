-- One shape of cases/partitions.sql. Orders and refunds get :n partitions by :method, each with
-- :below more by hash. With the method "month", refunds are partitioned by time, and orders are not.
SELECT :'method' = 'month' AS by_time, :below > 0 AS two_levels \gset
DROP TABLE orders, refunds;
\if :by_time
CREATE TABLE orders (LIKE all_orders, PRIMARY KEY (id));
CREATE TABLE refunds (
    id bigserial, at timestamptz DEFAULT now(), order_id text NOT NULL, amount numeric(14,2) NOT NULL,
    currency text NOT NULL, PRIMARY KEY (id, at)
) PARTITION BY RANGE (at);
SELECT format('CREATE TABLE refunds_%s PARTITION OF refunds FOR VALUES FROM (%L) TO (%L)', i, first, first + '1 month')
FROM generate_series(1, :n) i, LATERAL (SELECT date_trunc('month', now()) + (2 - i) * interval '1 month' AS first) AS month \gexec
\else
CREATE TABLE orders (LIKE all_orders, PRIMARY KEY (id)) PARTITION BY :method (id);
CREATE TABLE refunds (
    id bigserial, order_id text COLLATE "C", amount numeric(14,2) NOT NULL, currency text NOT NULL, PRIMARY KEY (order_id, id)
) PARTITION BY :method (order_id);
SELECT partitions_of(name, :'method', :n, CASE WHEN :below > 0 THEN format('PARTITION BY HASH (%s)', key) END)
FROM (VALUES ('orders', 'id'), ('refunds', 'order_id')) AS t (name, key) \gexec
\endif
\if :two_levels
SELECT partitions_of(name || '_' || i, 'hash', :below)
FROM unnest('{orders, refunds}'::text[]) name, generate_series(0, :n - 1) i \gexec
\endif
INSERT INTO orders TABLE all_orders;
VACUUM ANALYZE orders;
\ir refund-contract.sql

-- The calls go round the orders, each of which is then at the revision that the round says.
UPDATE bench.progress SET calls = 0;
SELECT format($$refund_proposal('ord-' || i * 997 %% %1$s + 1, i / %1$s), '{"tenant": "t1"}', $$, count(*)) AS call FROM orders \gset
SELECT bench.compare(:'title', calls => 1000, rounds => 11, variants => ARRAY[
    bench.variant('by hand', format('SELECT * FROM refund_by_hand(%s %L || i)', :'call', :'title'), 'commit'),
    bench.variant('gate_admit', format($$SELECT action FROM gate_admit('refund', %s %L || i)$$, :'call', :'title'), 'commit',
                  bar => 1.0)]) \gexec

SELECT refund_proposal(id, revision) AS proposal FROM orders WHERE id = 'ord-1' \gset
BEGIN;
SELECT refund_by_hand(:'proposal', '{"tenant": "t1"}', 'last');
SELECT count AS by_hand FROM locks \gset
ROLLBACK;
BEGIN;
SELECT gate_admit('refund', :'proposal', '{"tenant": "t1"}', 'last');
SELECT count AS gated FROM locks \gset
ROLLBACK;
CALL bench.note(:'title', 'locked by hand', :by_hand, 'relations');
-- Up to 16 partitions are all locked, on purpose.
SELECT :n * greatest(:below, 1) > 16 AS many \gset
CALL bench.note(:'title', 'locked by gate_admit', :gated, 'relations',
                CASE WHEN :'many' THEN '<= ' || :by_hand END, CASE WHEN :'many' THEN :gated <= :by_hand END);
SELECT gate_drop('refund');
