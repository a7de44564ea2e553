\i test/fixtures/fresh.sql
\i test/fixtures/shop.sql

-- A string takes the type of the enum, uuid or integer column that it meets.
CREATE DOMAIN small AS smallint CHECK (VALUE > 0);
CREATE TABLE tickets (id uuid PRIMARY KEY, tenant integer, status order_status, rank small, body jsonb);
INSERT INTO tickets VALUES ('aaaaaaaa-0000-0000-0000-000000000001', 7, 'open', 1, NULL);
SELECT FROM gate_define('route', '1', $${"type": "object", "properties": {
    "id": {"type": "string"}, "status": {"type": "string"}, "rank": {"type": "string"}, "was": {"type": "string"}}}$$,
    ARRAY[gate_lock('t', 'tickets', 't.id = p.id', 't.tenant = ctx.tenant'),
          gate_rule('was', 'state', 't.status IN (p.was)', only_if => $$p.was <> 'any'$$),
          gate_effect('UPDATE tickets SET status = coalesce(p.status, status), rank = p.rank, body = to_jsonb(upper(p.status))
                       WHERE id = p.id RETURNING status, rank, body')], require_key => false);
SELECT p - 'id', action, violations, result FROM (VALUES
    ('{"status": "closed", "rank": "2"}'), ('{"was": "closed"}'), ('{"was": "open"}'), ('{"was": "lost"}'),
    ('{"status": "lost"}'), ('{"rank": "99999"}'), ('{"rank": "1.5"}'), ('{"rank": "0"}'),
    ('{"id": "AAAAAAAA000000000000000000000001"}'), ('{"id": "aaaaaaaa"}')) AS v (change),
    LATERAL (SELECT '{"id": "aaaaaaaa-0000-0000-0000-000000000001", "was": "any"}' || change::jsonb AS p) AS q,
    gate_admit('route', p::text, '{"tenant": "7"}');
SELECT outcome($$SELECT gate_admit('route', '{}', '{"tenant": "seven"}')$$);

-- It does so in every form of comparison.
CREATE FUNCTION holds(condition text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    PERFORM gate_define('holds', md5(condition), '{"type": "object", "properties": {"s": {"type": "string"}}}',
                        ARRAY[gate_read('r', 'SELECT ' || condition || ' AS ok FROM orders LIMIT 1'), gate_rule('ok', 'business', 'r.ok')]);
    RETURN (SELECT string_agg(coalesce(gate, action), ' ' ORDER BY n)
            FROM unnest(ARRAY['paid', 'open', 'lost']) WITH ORDINALITY AS v (s, n), gate_dry_run('holds', json_build_object('s', s)::text));
EXCEPTION WHEN undefined_function OR datatype_mismatch THEN
    RETURN 'refused';
END $$;
SELECT condition, holds(condition) FROM unnest(ARRAY[
    $$p.s IN ('closed', status)$$, 'p.s IN (SELECT status FROM orders)', $$(p.s, 1) = ANY (SELECT status, revision FROM orders)$$,
    'CASE status WHEN p.s THEN true END', $$coalesce(p.s, status) = 'paid'$$, $$least(p.s, status) = 'paid'$$,
    $$CASE WHEN true THEN p.s ELSE status END = 'paid'$$, 'coalesce(p.s, 5) IS NULL', 'p.s IN (1, 2)']) AS condition;

-- Letter case matters only where it has to.
\set twins '{"type": "object", "properties": {"id": {"type": "integer"}, "Id": {"type": "integer"}, "In": {"type": "object", "properties": {"Deep": {"type": "integer"}}}}}'
SELECT outcome(format('SELECT gate_define(%L, %L, %L, ARRAY[gate_label(%L, %L)])', 'twins', '1', :'twins', 'l', 'p.Id'));
SELECT FROM gate_define('twins', '1', :'twins', ARRAY[gate_label('l', $$concat(p."id", p."Id", P.IN.deep)$$)]);
SELECT labels FROM gate_dry_run('twins', '{"id": 1, "Id": 2, "In": {"Deep": 3}}');

-- Values stay values.
SELECT FROM gate_define('refund', '1', refund_schema(), refund_steps());
SELECT verdict(r) FROM gate_admit('refund', $${"orderId": "a' OR true --", "amount": 1}$$, :'t1', $$'); DROP TABLE orders; --$$) AS r;
