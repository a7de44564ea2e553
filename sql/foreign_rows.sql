\i test/fixtures/fresh.sql
\i test/fixtures/shop.sql

-- A match that raises on a foreign row gives the answer of a missing one, however the owner is found.
SET client_min_messages = warning;
CREATE TABLE members (tenant text, actor text);
INSERT INTO members VALUES ('t1', 'bot'), ('t2', 'other');
CREATE INDEX ON orders (lower(id));
CREATE FUNCTION answers(match text, owner text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    operation text := md5(match || owner);
BEGIN
    PERFORM gate_define(operation, '1', refund_schema(), ARRAY[gate_lock('o', 'orders', match, owner)], require_key => false);
    RETURN (SELECT string_agg(format('%s %s: %s', v.id, amount, coalesce(code, action)), ', ' ORDER BY n)
            FROM (VALUES (1, 'theirs', 100), (2, 'theirs', 50), (3, 'none', 100), (4, 'a', 100), (5, 'a', 50)) AS v (n, id, amount),
                 gate_admit(operation, json_build_object('orderId', v.id, 'amount', amount)::text, '{"tenant": "t1", "actor": "bot"}'));
END $$;
SELECT answers(match, owner), count(*)
FROM unnest(ARRAY['o.id = p.orderId AND 1 / (o.total - p.amount) > 0',
                  'lower(o.id) = lower(p.orderId) AND (o.total > 0 AND 1 / (o.total - p.amount) > 0)',
                  'CASE WHEN o.id = p.orderId THEN 1 / (o.total - p.amount) > 0 END']) AS match,
     unnest(ARRAY['o.tenant = ctx.tenant',
                  $$o.tenant = ctx.tenant OR o.tenant IN ('x', 'y') OR lower(o.tenant) = ctx.actor OR upper(o.tenant) = ctx.actor$$,
                  'EXISTS (SELECT FROM members m WHERE m.tenant = o.tenant AND m.actor = ctx.actor)']) AS owner
GROUP BY 1 ORDER BY 1;

-- Nor does the look at whose it was, which is for auditors, cut the list of violations short.
SELECT FROM gate_define('many', '1', '{"type": "array", "items": {"type": "string"}}',
    ARRAY[gate_each('name', 'p'),
          gate_lock('o', 'orders', 'o.id = name.value AND 1 / (o.total - 100) > 0', 'o.tenant = ctx.tenant')],
    require_key => false);
SELECT jsonb_path_query_array(violations, '$.path') FROM gate_admit('many', '["theirs", "none"]', :'t1');
SELECT jsonb_path_query_array(violations, '$.path') FROM gate_admit('many', '["nothing", "none"]', :'t1');
