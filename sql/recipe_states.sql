\i test/fixtures/fresh.sql
\set recipe states
\i test/recipes/load.sql
\pset format unaligned
\pset tuples_only on

SELECT try('{"ticket_id": 1, "source": "open", "target": "closed"}');
SELECT try('{"ticket_id": 1, "source": "open", "target": "open"}');
SELECT try('{"ticket_id": 1, "source": "open", "target": "deleted"}');
SELECT try('{"ticket_id": 3, "source": "open", "target": "solved"}');

-- Claiming another state neither skips a step nor avoids the reviewer.
SELECT try('{"ticket_id": 1, "source": "solved", "target": "closed"}');
SELECT try('{"ticket_id": 2, "source": "solved", "target": "open"}');
SELECT try('{"ticket_id": 1, "source": "closed", "target": "open"}');
SELECT try('{"ticket_id": 2, "source": "closed", "target": "open"}');
SELECT action FROM gate_approve((SELECT id FROM gate_holds), 'rita');

-- One task takes a ticket there, back and there again. The model is told where it may go.
SELECT action, violations -> 0 ->> 'detail'
FROM (VALUES ('open', 'waiting'), ('waiting', 'closed'), ('waiting', 'open'), ('open', 'waiting')) AS move (source, target),
     gate_admit('move_ticket', (to_jsonb(move) || '{"ticket_id": 1}')::text, '{"tenant": "t1", "actor": "bob"}', task => 'chat');

SELECT ticket_id, source, target, actor FROM ticket_moves ORDER BY at;
SELECT * FROM tickets ORDER BY id;
