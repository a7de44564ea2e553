-- The refund on two tables of 500 partitions: its time, and the locks that it holds.
\ir ../refund.sql
DROP TABLE orders, refunds;
CREATE TABLE orders (
    id text COLLATE "C", tenant text NOT NULL, currency text NOT NULL,
    total numeric(14,2) NOT NULL, refunded numeric(14,2) NOT NULL DEFAULT 0,
    revision bigint NOT NULL DEFAULT 0, manual_review boolean NOT NULL DEFAULT false, PRIMARY KEY (id)
) PARTITION BY HASH (id);
CREATE TABLE refunds (
    id bigserial, order_id text NOT NULL, amount numeric(14,2) NOT NULL, currency text NOT NULL, PRIMARY KEY (order_id, id)
) PARTITION BY HASH (order_id);
SELECT format('CREATE TABLE %1$s_%2$s PARTITION OF %1$s FOR VALUES WITH (MODULUS 500, REMAINDER %2$s)', name, n)
FROM unnest('{orders, refunds}'::text[]) name, generate_series(0, 499) n \gexec
INSERT INTO orders (id, tenant, currency, total) SELECT 'ord-' || i, 't1', 'EUR', 1e9 FROM generate_series(1, 100000) i;
VACUUM ANALYZE orders;
\ir ../refund-contract.sql

SELECT bench.compare('500 partitions', calls => 1000, rounds => 11, variants => ARRAY[
    bench.variant('by hand', expect => 'commit', statement => $$
        SELECT * FROM refund_by_hand(refund_proposal('ord-' || i + 1, 0), '{"tenant": "t1"}', 'key-' || i)$$),
    bench.variant('gate_admit', expect => 'commit', bar => 1.0, statement => $$
        SELECT action FROM gate_admit('refund', refund_proposal('ord-' || i + 1, 0), '{"tenant": "t1"}', 'key-' || i)$$)]) \gexec

CREATE VIEW locks AS
SELECT count(*) FROM pg_locks JOIN pg_class c ON c.oid = relation WHERE pid = pg_backend_pid() AND relname ~ '^(orders|refunds)';
BEGIN;
SELECT refund_by_hand(refund_proposal('ord-100000', 0), '{"tenant": "t1"}', 'last');
SELECT count AS by_hand FROM locks \gset
ROLLBACK;
BEGIN;
SELECT gate_admit('refund', refund_proposal('ord-100000', 0), '{"tenant": "t1"}', 'last');
SELECT count AS gated FROM locks \gset
ROLLBACK;
CALL bench.note('locks on those tables', 'by hand', :by_hand, 'locks');
CALL bench.note('locks on those tables', 'gate_admit', :gated, 'locks', '<= ' || :by_hand, :gated <= :by_hand);
