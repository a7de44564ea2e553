-- The headline: a refund through the gate, through the same gate written by hand, and unchecked.
\ir ../refund.sql
\ir ../refund-contract.sql
VACUUM ANALYZE orders;
CHECKPOINT;

-- Call i goes to order i % 100000 + 1, whose revision counts the laps so far.
SELECT bench.compare('refund', calls => 1000, rounds => 61, variants => ARRAY[
    bench.variant('refund_by_hand', expect => 'commit', statement => $$
        SELECT * FROM refund_by_hand(refund_proposal('ord-' || i % 100000 + 1, i / 100000),
                                     '{"tenant": "t1"}', 'key-' || i)$$),
    bench.variant('gate_admit', expect => 'commit', bar => 2.0, statement => $$
        SELECT action FROM gate_admit('refund', refund_proposal('ord-' || i % 100000 + 1, i / 100000),
                                      '{"tenant": "t1"}', 'key-' || i)$$),
    bench.variant('refund_unchecked', expect => 'commit', statement => $$
        SELECT * FROM refund_unchecked('ord-' || i % 100000 + 1, 19.99)$$)]) \gexec

SELECT bench.verify('each call wrote one refund', calls = (SELECT count(*) FROM refunds)),
       bench.verify('each call updated its order', calls * 19.99 = (SELECT sum(refunded) FROM orders)),
       bench.verify('each admission left a receipt', calls = 3 * (SELECT count(*) FROM gate_receipts))
FROM bench.progress;
