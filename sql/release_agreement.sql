\i test/fixtures/fresh.sql
\i test/fixtures/shop.sql
-- On seeded random rows and proposals, a dry run, an observer, the admission and the replay of its
-- captured fixture reach one verdict.
CREATE TABLE stock (id integer PRIMARY KEY, tenant text, qty integer, price numeric(6,2), weight float8, until date,
                    status order_status, tags text[], extra jsonb);
CREATE TABLE sold (item integer, n integer);
SELECT FROM unnest('{1,2}'::text[]) AS v, gate_define('order', v, $${"type": "object", "required": ["lines"], "properties": {
        "lines": {"type": "array", "items": {"type": "object", "required": ["item", "n"], "properties": {
            "item": {"type": "integer"}, "n": {"type": "integer", "minimum": 0}}}},
        "budget": {"type": "number", "default": 60}, "on": {"type": "string", "format": "date"}, "tag": {"type": "string"}}}$$,
    ARRAY[gate_each('line', 'p.lines'), gate_mutex('buyer', 'ctx.tenant'),
          gate_lock('s', 'stock', 's.id = line.item', 's.tenant = ctx.tenant'),
          gate_read('past', 'SELECT sum(n) AS n FROM sold WHERE item = s.id HAVING count(*) > 0', only_if => 'line.n > 1'),
          gate_total('cost', 'line.n * s.price'),
          gate_rule('allowed', 'authorization', $$s.extra ->> 'ban' IS DISTINCT FROM ctx.actor AND buyer.value <> ''$$),
          gate_rule('tagged', 'semantic', 'p.tag = ANY (s.tags)', only_if => 'p.tag IS NOT NULL'),
          gate_rule('light', 'evidence', 's.weight / line.n < 0.97'),
          gate_rule('in_stock', 'business', 'line.n + coalesce(past.n, 0) <= s.qty'),
          gate_rule('on_offer', 'business', $$p.on <= s.until AND gate.now > '2000-01-01Z'$$),
          gate_rule('affordable', 'policy', 'cost.value <= p.budget'),
          gate_rule('open', 'state', $$s.status < 'closed'$$),
          gate_effect('INSERT INTO sold VALUES (s.id, line.n)')],
    state => CASE v WHEN '1' THEN 'enforce' ELSE 'observe' END, keep => 'all');

CREATE FUNCTION below(n integer) RETURNS integer LANGUAGE sql RETURN floor(random() * n);
CREATE FUNCTION random_proposal() RETURNS text LANGUAGE sql
RETURN left(jsonb_strip_nulls(jsonb_build_object(
    'lines', (SELECT jsonb_agg(jsonb_build_object('item', 1 + below(63), 'n', CASE WHEN below(30) > 0 THEN 1 + below(4) ELSE -below(2) END))
              FROM generate_series(0, below(3))),
    'on', date '2030-01-01' + below(12), 'tag', CASE below(8) WHEN 0 THEN 'red' END,
    'budget', CASE below(3) WHEN 0 THEN below(9000) / 100.0 END))::text, CASE below(30) WHEN 0 THEN 20 ELSE 1000 END);
CREATE TABLE verdicts (name text, id uuid, dry text, admitted text, gate text, violations_agree boolean);
DO $$
DECLARE
    proposal text;
    context jsonb;
    dry gate_receipt;
    admitted gate_receipt;
BEGIN
    PERFORM setseed(0.25);
    INSERT INTO stock
    SELECT i, CASE WHEN i % 20 = 0 THEN 't2' ELSE 't1' END, nullif(below(60), 0), below(2000) / 100.0, random(),
           date '2030-01-08' + below(30), (enum_range(NULL::order_status))[1 + below(11) / 5],
           CASE below(3) WHEN 0 THEN '{red,"a b"}'::text[] WHEN 1 THEN '{}' END, CASE below(6) WHEN 0 THEN '{"ban": "bob"}'::jsonb END
    FROM generate_series(1, 60) AS i;
    FOR i IN 1 .. 500 LOOP
        proposal := random_proposal();
        context := jsonb_build_object('tenant', 't1', 'actor', (ARRAY['ann', 'bob'])[1 + below(2)]);
        SELECT * INTO dry FROM gate_dry_run('order', proposal, context);
        SELECT * INTO admitted FROM gate_admit('order', proposal, context, i::text);
        PERFORM gate_capture(admitted.id, i::text);
        INSERT INTO verdicts VALUES (i, admitted.id, verdict(dry), verdict(admitted), admitted.gate, dry.violations = admitted.violations);
    END LOOP;
END $$;
TRUNCATE stock, sold;

SELECT count(*), count(*) FILTER (WHERE dry = admitted AND violations_agree) AS dry_run,
       count(*) FILTER (WHERE admitted = (o.action, o.gate, o.rule, o.code, false)::verdict::text) AS observer,
       count(*) FILTER (WHERE r.ok) AS replay
FROM verdicts AS v JOIN gate_receipts AS o ON o.observes = v.id JOIN gate_replay('order', '2') AS r USING (name);

-- The cases reach every gate that a replay runs.
SELECT string_agg(DISTINCT coalesce(gate, 'commit'), ' '), bool_or(admitted ~ 'rule_error'), bool_or(admitted ~ 'duplicate_reference') FROM verdicts;
