-- The application of the suite.  :TYPE stands for the type of its tenants.

-- A shard that is made after a column was dropped numbers its columns differently.
CREATE TABLE orders (gone int, tenant :TYPE, id int, total numeric NOT NULL, PRIMARY KEY (tenant, id));
CREATE TABLE refunds (id bigserial, gone int, tenant :TYPE, order_id int, amount numeric NOT NULL, receipt uuid,
                      PRIMARY KEY (tenant, id), FOREIGN KEY (tenant, order_id) REFERENCES orders ON DELETE CASCADE);
CREATE INDEX ON refunds (tenant, order_id);
CREATE TABLE notes (gone int, tenant :TYPE, actor text, n int, PRIMARY KEY (tenant, actor));
CREATE TABLE limits (name text PRIMARY KEY, most numeric);
ALTER TABLE orders DROP gone;
ALTER TABLE refunds DROP gone;
INSERT INTO limits VALUES ('refund', 500), ('credits', 3);

CREATE FUNCTION define(name text, version text, VARIADIC steps gate_step[]) RETURNS void LANGUAGE sql AS $$
    SELECT gate_define(name, version, '{"type": "object", "required": ["order", "amount"],
        "properties": {"order": {"type": "integer"}, "amount": {"type": "number", "minimum": 1}}}', steps)
$$;

CREATE FUNCTION define_refund(version text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM define('refund', version,
        gate_lock('o', 'orders', 'o.id = p.order', owner => 'o.tenant = ctx.tenant:::TYPE'),
        gate_read('paid', 'SELECT coalesce(sum(amount), 0) AS sum FROM refunds WHERE tenant = o.tenant AND order_id = o.id'),
        gate_read('cap', $q$SELECT most FROM limits WHERE name = 'refund'$q$),
        gate_rule('balance', 'business', 'paid.sum + p.amount <= o.total'),
        gate_rule('small', 'policy', 'p.amount <= cap.most'),
        gate_effect('INSERT INTO refunds (tenant, order_id, amount, receipt) '
                    'VALUES (o.tenant, o.id, p.amount, gate.receipt_id) RETURNING amount'));
END
$$;

-- It locks no row, so only its turn keeps a tenant to three credits.
CREATE FUNCTION define_credit() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM define('credit', '1',
        gate_read('had', 'SELECT coalesce(sum(n), 0) AS n FROM notes WHERE tenant = ctx.tenant:::TYPE'),
        gate_rule('few', 'business', 'had.n < 3'),
        gate_effect('INSERT INTO notes (tenant, actor, n) VALUES (ctx.tenant:::TYPE, ctx.actor, 1) '
                    'ON CONFLICT (tenant, actor) DO UPDATE SET n = notes.n + excluded.n RETURNING n'));
END
$$;
