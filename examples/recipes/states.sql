-- A state machine: a ticket moves only along the rows of "transitions".
--
-- The model says which state it saw. If the ticket has moved since, the answer is "reload".
CREATE TABLE transitions (
    source text,
    target text,
    needs_review boolean NOT NULL DEFAULT false,
    PRIMARY KEY (source, target)
);
INSERT INTO transitions VALUES ('open', 'waiting', false), ('waiting', 'open', false), ('open', 'solved', false),
                               ('solved', 'open', false), ('solved', 'closed', false), ('closed', 'open', true);
CREATE TABLE tickets (
    id integer PRIMARY KEY,
    tenant text NOT NULL,
    status text NOT NULL
);
CREATE TABLE ticket_moves (
    ticket_id integer NOT NULL REFERENCES tickets,
    source text NOT NULL,
    target text NOT NULL,
    actor text,
    at timestamptz NOT NULL
);

-- One task may move a ticket several times.
SELECT gate_define('move_ticket', '1', repeatable => true,
    schema => $${
        "type": "object", "required": ["ticket_id", "source", "target"],
        "properties": {
            "ticket_id": {"type": "integer"},
            "source": {"type": "string", "enum": ["open", "waiting", "solved", "closed"]},
            "target": {"type": "string", "enum": ["open", "waiting", "solved", "closed"]}}}$$,
    steps => ARRAY[
        gate_lock('t', 'tickets', 't.id = p.ticket_id', owner => 't.tenant = ctx.tenant', rule => 'ticket_exists'),
        gate_read('ways', 'SELECT array_agg(target ORDER BY target) AS targets,
                                  bool_or(needs_review AND target = p.target) AS needs_review
                           FROM transitions WHERE source = p.source'),
        gate_rule('move_allowed', 'business', 'p.target = ANY (ways.targets)', repairable => true,
                  detail => $$format('From %s, a ticket can go to: %s.', p.source, array_to_string(ways.targets, ', '))$$),
        -- A move from a state that the ticket has left is not worth a reviewer's time.
        gate_rule('routine_move', 'policy', 'NOT ways.needs_review', only_if => 'p.source = t.status'),
        gate_rule('status_current', 'state', 'p.source = t.status', detail => $$format('The ticket is %s.', t.status)$$),
        gate_effect('UPDATE tickets SET status = p.target WHERE id = t.id'),
        gate_effect('INSERT INTO ticket_moves VALUES (t.id, t.status, p.target, ctx.actor, gate.now)')]);

-- Rows to try it on.
INSERT INTO tickets VALUES (1, 't1', 'open'), (2, 't1', 'closed'), (3, 't2', 'open');
