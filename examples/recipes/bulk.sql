-- A capped bulk change: close every open ticket with a tag, but no more than 50.
--
-- Past the cap nothing is closed, rather than some fifty. The model says how many it expects, so a
-- filter that is wider than it thought changes nothing either.
CREATE TABLE tickets (
    id integer PRIMARY KEY,
    tenant text NOT NULL,
    tag text NOT NULL,
    closed boolean NOT NULL DEFAULT false,
    escalated boolean NOT NULL DEFAULT false
);
CREATE INDEX ON tickets (tenant, tag);

SELECT gate_define('close_tickets', '1',
    schema => $${
        "type": "object", "required": ["tag", "count"],
        "properties": {
            "tag": {"type": "string", "maxLength": 40},
            "count": {"type": "integer", "minimum": 1}}}$$,
    steps => ARRAY[
        gate_lock_all('t', 'tickets', 't.tag = p.tag AND NOT t.closed', owner => 't.tenant = ctx.tenant',
                      min => 1, max => 50, rule => 'one_to_fifty', repairable => true,
                      detail => $$'Choose a tag that 1 to 50 open tickets have.'$$),
        gate_total('found', 'count(t.id)'),
        gate_rule('not_escalated', 'policy', 'NOT t.escalated', detail => $$format('Ticket %s is escalated.', t.id)$$),
        gate_rule('count_current', 'state', 'p.count = found.value',
                  detail => $$format('%s open tickets have that tag.', found.value)$$),
        gate_effect('UPDATE tickets SET closed = true WHERE id = t.id RETURNING id AS closed')]);

-- Rows to try it on.
INSERT INTO tickets VALUES (1, 't1', 'spam', false, false), (2, 't1', 'spam', false, false), (3, 't1', 'spam', true, false),
                           (4, 't2', 'spam', false, false), (5, 't1', 'outage', false, true);
INSERT INTO tickets SELECT 100 + n, 't1', 'question' FROM generate_series(1, 51) AS n;
