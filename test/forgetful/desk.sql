-- Four operations with four kinds of target. No rule or constraint stops a second effect, so only
-- the task does. Each effect notes its task and target in "effects".
CREATE EXTENSION IF NOT EXISTS gatecheck;
CREATE TABLE orders (id int PRIMARY KEY);
CREATE TABLE seats (id int PRIMARY KEY);
CREATE TABLE lamps (task text PRIMARY KEY, lit boolean);
CREATE TABLE effects (task text, operation text, target int);
INSERT INTO orders SELECT generate_series(1, 6);
INSERT INTO seats SELECT generate_series(1, 8);

SELECT gate_define(name, '1', context => '{"type": "object", "properties": {"actor": {"type": "string"}, "task": {"type": "string"}}}',
    schema => '{"type": "object", "required": ["id"], "properties": {
        "id": {"type": "integer"}, "more": {"type": "array", "items": {"type": "integer"}, "default": []},
        "why": {"type": "string", "default": "asked"}, "cents": {"type": "number", "default": 1}}}',
    steps => steps || gate_rule('whole_cents', 'business', 'p.cents = round(p.cents)', repairable => true),
    repeatable => name = 'lamp')
FROM (VALUES
    ('refund', ARRAY[gate_lock('o', 'orders', 'o.id = p.id', 'true'),
                     gate_effect($$INSERT INTO effects VALUES (ctx.task, 'refund', o.id)$$)]),
    ('book', ARRAY[gate_each('e', 'p.more'), gate_lock('s', 'seats', 's.id = e.value', 'true'),
                   gate_effect($$INSERT INTO effects VALUES (ctx.task, 'book', s.id)$$)]),
    ('mail', ARRAY[gate_lock('o', 'orders', 'o.id = p.id', 'true', mode => 'share'), gate_target('p.id'),
                   gate_effect($$INSERT INTO effects VALUES (ctx.task, 'mail', p.id)$$)]),
    ('lamp', ARRAY[gate_effect('INSERT INTO lamps VALUES (ctx.task, p.id = 1) ON CONFLICT (task) DO UPDATE SET lit = p.id = 1')])
) AS v (name, steps);

CREATE ROLE regress_forgetful;
SELECT gate_grant(operation, 'regress_forgetful') FROM gate_contracts;
GRANT SELECT ON effects, lamps TO regress_forgetful;
