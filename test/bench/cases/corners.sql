-- Ordinary calls that could be far slower than their neighbours, each beside its neighbour.
\ir ../refund.sql
\ir ../refund-contract.sql
VACUUM ANALYZE orders;
\set call 'refund_proposal(''ord-'' || i % 100000 + 1, i / 100000), ''{"tenant": "t1"}'''

-- Django defers every foreign key. By hand, it is checked at COMMIT.
ALTER TABLE refunds ALTER order_id TYPE text COLLATE "C", ADD FOREIGN KEY (order_id) REFERENCES orders INITIALLY DEFERRED;
SELECT bench.compare('a deferred foreign key', calls => 1000, rounds => 15, variants => ARRAY[
    bench.variant('by hand', format($$SELECT * FROM refund_by_hand(%s, 'key-' || i)$$, :'call'), 'commit'),
    bench.variant('gate_admit', format($$SELECT action FROM gate_admit('refund', %s, 'key-' || i)$$, :'call'), 'commit', 1.5)]) \gexec

-- No index leads to an item without its tenant.
CREATE TABLE items AS SELECT 't' || n % 10 AS tenant, n / 10 AS id FROM generate_series(1, bench.scaled(1000000)) n;
ALTER TABLE items ADD PRIMARY KEY (tenant, id);
VACUUM ANALYZE items;
CREATE FUNCTION define(operation text, VARIADIC steps gate_step[]) RETURNS text RETURN gate_define(operation, '1',
    '{"type": "object", "properties": {"note": {"type": "string"}, "ids": {"type": "array", "items": {"type": "integer"}}}}',
    gate_each('line', 'p.ids') || steps);
CREATE FUNCTION lines(first int, count int, note int = 0) RETURNS text IMMUTABLE
RETURN json_build_object('note', repeat('x', note), 'ids', ARRAY(SELECT generate_series(first, first + count - 1)));
SELECT define('pick', gate_lock('item', 'items', 'item.id = line', owner => 'item.tenant = ctx.tenant'));
SELECT bench.compare('20 rows under the key (tenant, id)', calls => 100, variants => ARRAY[
    bench.variant('found', $$SELECT action FROM gate_admit('pick', lines(1, 20), '{"tenant": "t1"}', 'key-' || i)$$, 'commit'),
    bench.variant('missing', $$SELECT code FROM gate_admit('pick', lines(-20, 20), '{"tenant": "t1"}', 'key-' || i)$$, 'not_found', 0.5)]) \gexec

-- In a new connection, whose peak memory is this call's.
SELECT define('quote', gate_read('r', 'SELECT p.note FROM items WHERE tenant = ctx.tenant AND id = line'),
              gate_rule('quoted', 'evidence', 'octet_length(r.note) > 0'));
CREATE FUNCTION peak() RETURNS numeric RETURN substring(pg_read_file('/proc/self/status') FROM 'VmHWM:\s*(\d+)')::numeric / 1024;
\connect
SELECT gate_admit('quote', lines(1, 1, 1), '{"tenant": "t1"}', 'small');
SELECT peak() AS before, clock_timestamp() AS began \gset
SELECT bench.verify('it commits', action = 'commit') FROM gate_admit('quote', lines(1, 1000, 1000000), '{"tenant": "t1"}', 'large');
SELECT round(1000 * extract(epoch FROM clock_timestamp() - :'began')) AS took, round(peak() - :before) AS grew \gset
CALL bench.note('1,000 reads of a 1 MB field', 'time', :took, 'ms');
CALL bench.note('1,000 reads of a 1 MB field', 'memory', :grew, 'MB', '< 20', :grew < 20);
