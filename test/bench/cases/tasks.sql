-- The headline's refund under a key, and under tasks of several lengths. A call in a task should
-- cost at most 15% more, which is 0.87 times as fast.
\ir ../refund.sql
\ir ../refund-contract.sql
VACUUM ANALYZE orders;
CHECKPOINT;

CREATE FUNCTION under(name text, argument text, bar numeric = NULL) RETURNS bench.variant
RETURN bench.variant(name, expect => 'commit', bar => bar, statement => format($$
    SELECT action FROM gate_admit('refund', refund_proposal('ord-' || i %% 100000 + 1, i / 100000),
                                  '{"tenant": "t1"}', %s)$$, argument));

SELECT bench.compare('a call under a task', calls => 1000, rounds => 31, variants => ARRAY[
    under('a key', $$key => 'key-' || i$$),
    under('a task of 1 call', $$task => 'one-' || i$$, 0.87),
    under('a task of 10 calls', $$task => 'ten-' || i / 10$$, 0.87),
    under('a task of 100 calls', $$task => 'hundred-' || i / 100$$, 0.87),
    under('a task of 1,000 calls', $$task => 'thousand-' || i / 1000$$, 0.87),
    under('a task of 14,000 calls', $$task => 'long-' || i / 100000$$, 0.87),
    under('50 tasks of 280 calls, in turn', $$task => 'shared-' || i / 100000 * 50 + i % 50$$, 0.87)]) \gexec

SELECT bench.verify('each call wrote one refund', calls = (SELECT count(*) FROM refunds)) FROM bench.progress;
