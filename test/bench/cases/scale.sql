-- Time and memory as proposals, line items, operations and transactions grow.
\ir ../by-hand.sql
\ir ../refund.sql
\ir ../refund-contract.sql

CREATE FUNCTION in_contexts() RETURNS numeric LANGUAGE sql
AS 'SELECT sum(used_bytes) FROM pg_backend_memory_contexts';

-- An admission holds the most just as it writes its receipt.
CREATE FUNCTION note_peak() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('bench.peak', public.in_contexts()::text, false);
    RETURN NULL;
END $$;
CREATE FUNCTION memory_of(operation text, proposal text) RETURNS numeric LANGUAGE plpgsql AS $$
DECLARE
    before numeric;
BEGIN
    CREATE TRIGGER peak AFTER INSERT ON gatecheck.receipt FOR EACH ROW EXECUTE FUNCTION note_peak();
    FOR warm IN 1 .. 2 LOOP
        before := in_contexts();
        PERFORM bench.verify('it commits', action = 'commit')
        FROM gate_admit(operation, proposal, '{"tenant": "t1", "actor": "ann"}', gen_random_uuid()::text);
    END LOOP;
    DROP TRIGGER peak ON gatecheck.receipt;
    RETURN current_setting('bench.peak')::numeric - before;
END $$;

-- "units" is how many of what grows are in one call.
CREATE TABLE sizes (position serial, series text, units int, title text, memory numeric);

-- Linear or better: a unit costs at most half as much again as at the size before.
CREATE PROCEDURE note_growth(of_series text, unit text) LANGUAGE plpgsql AS $$
DECLARE
    figure record;
BEGIN
    FOR figure IN
        SELECT s.title, f.*, 1.5 * lag(f.cost) OVER (PARTITION BY f.name ORDER BY s.position) AS allowed
        FROM sizes s JOIN bench.report r ON r.what = s.title AND r.variant = 'gate_admit',
             LATERAL (VALUES ('time', r.value / s.units, 'µs'), ('memory', s.memory / 1024 / s.units, 'kB')) AS f (name, cost, measure)
        WHERE s.series = of_series AND f.cost IS NOT NULL ORDER BY s.position, f.name DESC
    LOOP
        CALL bench.note(figure.title, figure.name, round(figure.cost, 2), figure.measure || ' ' || unit,
                        '< ' || round(figure.allowed, 2), figure.cost < figure.allowed);
    END LOOP;
END $$;

-- Proposals of 1 kB to 1 MB: an array of readings, 50 bytes each, of which only the number is stored.
CREATE TABLE uploads (readings int);
SELECT gate_define('upload', '1', $${
    "type": "object", "required": ["readings"], "properties": {"readings": {"type": "array", "items": {
        "type": "object", "required": ["sensor", "value"],
        "properties": {"sensor": {"type": "string"}, "value": {"type": "number", "minimum": 0}}}}}}$$,
    ARRAY[gate_effect('INSERT INTO uploads VALUES (jsonb_array_length(p.readings))')]);
CALL write_by_hand('upload', '{readings}', $$
    p @@ 'strict $.readings.type() == "array" && !exists($.readings[*] ? (
              !(@.sensor.type() == "string" && @.value >= 0) || (@.sensor == @.sensor && @.value >= 0) is unknown
              || exists(@.keyvalue() ? (@.key != "sensor" && @.key != "value"))))'$$,
    '', $$INSERT INTO uploads VALUES (jsonb_array_length(p->'readings'));$$);
CREATE FUNCTION readings(kilobytes int) RETURNS text IMMUTABLE RETURN (
    SELECT '{"readings": [' || string_agg(format('{"sensor": "north-hall-%s", "value": %s.25}', 100000 + n, 1000 + n % 9000), ', ') || ']}'
    FROM generate_series(1, 20 * kilobytes) n);

-- Memory is counted above an empty proposal's, most of which is the measuring trigger's own.
SELECT memory_of('upload', '{"readings": []}') AS empty \gset
INSERT INTO sizes (series, units, title, memory)
SELECT 'bytes', kb, format('proposal of %s kB', kb), memory_of('upload', readings(kb)) - :empty
FROM unnest('{1, 100, 1000}'::int[]) kb;
SELECT against_hand(title, 'upload', format('readings(%s)', units), least(250, 1000 / units), 1.0)
FROM sizes WHERE series = 'bytes' \gexec
CALL note_growth('bytes', 'a kB');

CREATE SCHEMA "order";
SET search_path = "order", public;
\i examples/recipes/order.sql
INSERT INTO articles SELECT 'sku-' || n, 't1', 2, 1e9 FROM generate_series(0, 29999) n;
VACUUM ANALYZE articles;
CREATE FUNCTION orders_of(lines int) RETURNS text[] IMMUTABLE RETURN ARRAY(
    SELECT json_build_object('total', 2 * lines, 'lines', json_agg(json_build_object('sku', sku, 'quantity', 1, 'price', 2)))
    FROM generate_series(0, 29999) n, concat('sku-', n) sku GROUP BY n % (30000 / lines));
CREATE TABLE carts AS
SELECT lines, n - 1 AS cart, proposal FROM unnest('{10, 100, 1000}'::int[]) lines, unnest(orders_of(lines)) WITH ORDINALITY AS o (proposal, n);
ALTER TABLE carts ADD PRIMARY KEY (lines, cart);

INSERT INTO sizes (series, units, title, memory)
SELECT 'lines', lines, format('order of %s lines', lines),
       CASE WHEN lines > 10 THEN memory_of('place_order', proposal) - :empty END -- less is lost in the noise
FROM carts WHERE cart = 0;
SELECT against_hand(title, 'place_order', calls => 1000 / units, bar => 1.0,
                    proposal => format('(SELECT proposal FROM carts WHERE lines = %s AND cart = i %% %s)', units, 30000 / units))
FROM sizes WHERE series = 'lines' \gexec
CALL note_growth('lines', 'a line');
RESET search_path;

-- From here on, call i refunds order i % 100000 + 1, whose revision counts the laps so far.
UPDATE bench.progress SET calls = 100000;
UPDATE orders SET revision = 1;
VACUUM FULL ANALYZE orders;
\set call 'refund_proposal(''ord-'' || i % 100000 + 1, i / 100000), ''{"tenant": "t1"}'', ''key-'' || i'

-- The hand-written gate has no place here: it runs out of advisory locks.
INSERT INTO sizes (series, units, title)
SELECT 'transaction', 1, format('%s admissions in one transaction', bench.scaled(n)) FROM unnest('{10000, 100000}'::int[]) n;
SELECT bench.compare(format('%s admissions in one transaction', bench.scaled(n)), n, rounds => rounds, commit_each => false,
    variants => ARRAY[bench.variant('gate_admit', format($$SELECT action FROM gate_admit('refund', %s)$$, :'call'), 'commit')])
FROM (VALUES (10000, 9), (100000, 3)) AS v (n, rounds) \gexec
CALL note_growth('transaction', 'a call');

-- Copies of the refund contract, called in turn. The hand-written gate stays one function, whose
-- plans stay in the processor's cache, so it gives a scale but no bar.
CREATE FUNCTION with_operations(count int) RETURNS SETOF text LANGUAGE plpgsql AS $with$
DECLARE
    title text := format('%s operations', count);
    warm text := format($$PERFORM FROM generate_series(0, %s) copy, gate_dry_run('refund-' || copy, '');$$, count - 1);
    definition text := current_setting('bench.contract');
BEGIN
    FOR n IN 0 .. count - 1 LOOP
        EXECUTE replace(definition, $$'refund', '1.0'$$, format($$'refund-%s', '1.0'$$, n));
    END LOOP;
    RETURN QUERY SELECT bench.compare(title, 1000, ARRAY[
        bench.variant('by hand', format('SELECT * FROM refund_by_hand(%s)', current_setting('bench.call')), 'commit'),
        bench.variant('gate_admit', expect => 'commit', before => warm, statement => format(
            $$SELECT action FROM gate_admit('refund-' || i %% %s, %s)$$, count, current_setting('bench.call')))]);
END $with$;
\set contract `cat test/bench/refund-contract.sql`
SET bench.contract = :'contract';
SET bench.call = :'call';
SELECT sum(total_bytes) AS before FROM pg_backend_memory_contexts \gset
SELECT with_operations(10) \gexec
SELECT with_operations(100) \gexec
SELECT bench.scaled(500) AS many \gset
SELECT with_operations(:many) \gexec
SELECT round((sum(total_bytes) - :before) / 1024 / 1024) AS grew FROM pg_backend_memory_contexts \gset
CALL bench.note(:many || ' operations', 'memory', :grew, 'MB', '< 48', :grew < 48);
