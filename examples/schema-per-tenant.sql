-- One schema for each tenant.  Run this once for each, with its schema first on the search path.
-- A contract is bound to the tables that it was defined on, so each tenant gets an operation of its own,
-- such as acme_open_ticket.  The tenant's role, named as its schema is, may call only that one.
CREATE TABLE tickets (id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY, title text NOT NULL);

SELECT FROM gate_define(current_schema || '_open_ticket', '1',
    '{"type": "object", "required": ["title"], "properties": {"title": {"type": "string"}}}',
    ARRAY[gate_effect('INSERT INTO tickets (title) VALUES (p.title) RETURNING id')]);
SELECT gate_guard('tickets', ARRAY[current_schema || '_open_ticket']);
SELECT gate_grant(current_schema || '_open_ticket', quote_ident(current_schema)::regrole,
                  context => jsonb_build_object('tenant', current_schema));
