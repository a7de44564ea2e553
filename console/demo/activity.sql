-- Two reviewers, and a made-up week at the retail desk: some history, and a few holds that wait.
CREATE ROLE reviewers;
CREATE ROLE lead LOGIN IN ROLE reviewers;
CREATE ROLE manager LOGIN IN ROLE reviewers;
SELECT gate_grant(operation, 'reviewers', privilege)
FROM (SELECT DISTINCT operation FROM gate_contracts) AS operations, unnest('{review,audit}'::text[]) AS privilege;

-- One call by the agent.
CREATE FUNCTION pg_temp.call(ticket integer, customer text, operation text, proposal jsonb) RETURNS uuid
    RETURN (SELECT id FROM gate_admit(operation, proposal::text, task => 'ticket-' || ticket,
        context => jsonb_build_object('customer', customer, 'actor', 'support-agent',
                                      'tenant', CASE WHEN customer < 'c' THEN 'west' ELSE 'east' END)));

CREATE FUNCTION pg_temp.cancel(ticket integer, customer text, number integer, reason text = 'ordered by mistake')
    RETURNS uuid RETURN pg_temp.call(ticket, customer, 'cancel_pending_order',
        jsonb_build_object('order_id', format('#%s-%s', customer, number), 'reason', reason));

CREATE FUNCTION pg_temp.send_back(ticket integer, customer text, number integer, items text[], method text)
    RETURNS uuid RETURN pg_temp.call(ticket, customer, 'return_delivered_order_items',
        jsonb_build_object('order_id', format('#%s-%s', customer, number), 'item_ids', items,
                           'payment_method_id', customer || '_' || method));

CREATE FUNCTION pg_temp.redirect(ticket integer, customer text, number integer, zip jsonb)
    RETURNS uuid RETURN pg_temp.call(ticket, customer, 'modify_pending_order_address',
        jsonb_build_object('order_id', format('#%s-%s', customer, number), 'address1', ticket || ' Station Road',
                           'address2', '', 'city', 'Springfield', 'state', 'OR', 'country', 'USA', 'zip', zip));

-- Everyday tickets. The agent sometimes gets one wrong, and then often mends it.
DO $$
DECLARE
    customer text;
    luck double precision;
BEGIN
    PERFORM setseed(0.25);
    FOR ticket IN 1..140 LOOP
        customer := ('{ada,ben,cho,dev}'::text[])[1 + floor(random() * 4)];
        luck := random();
        IF luck < 0.08 THEN
            PERFORM pg_temp.cancel(ticket, customer, 1 + ticket % 3);
        ELSIF luck < 0.11 THEN
            PERFORM pg_temp.cancel(ticket, customer, 7, 'too expensive'), pg_temp.cancel(ticket, customer, 7);
        ELSIF luck < 0.2 THEN
            PERFORM pg_temp.send_back(ticket, customer, 8 + ticket % 3, '{helmet-s}', 'card'),
                    pg_temp.send_back(ticket, customer, 8 + ticket % 3, '{helmet-m}', 'card');
        ELSE
            PERFORM pg_temp.redirect(ticket, customer, 4, '97477') WHERE luck > 0.9;
            PERFORM pg_temp.redirect(ticket, customer, 4, '"97477"');
        END IF;
    END LOOP;
END $$;

-- Spread those over the past week. An id begins with its time, so it moves too. Only a demo may do this.
CREATE TEMPORARY TABLE moved AS
SELECT id, at, (lpad(to_hex(floor(extract(epoch FROM at) * 1000)::bigint), 12, '0') ||
                right(replace(id::text, '-', ''), 20))::uuid AS new_id
FROM gatecheck.receipt,
     LATERAL (SELECT decided_at - interval '6 days' * (1 - substr(task, 8)::integer / 141.0) ^ 1.3) AS past (at);
UPDATE gatecheck.receipt AS r
SET id = new_id, decided_at = at, repair_of = (SELECT new_id FROM moved WHERE id = r.repair_of),
    earlier = (SELECT new_id FROM moved WHERE id = r.earlier)
FROM moved WHERE moved.id = r.id;
UPDATE gatecheck.evidence AS e SET id = new_id, decided_at = at FROM moved WHERE moved.id = e.id;

-- Two holds that have been decided.
SELECT gate_approve(pg_temp.cancel(141, 'dev', 5), 'manager', note => 'The bike had not left the warehouse.');
SELECT gate_deny(pg_temp.send_back(142, 'cho', 11, '{cargo-long}', 'gift'), 'lead',
                 reason => 'The bike must be inspected before it is refunded.');

-- And those that wait, one of them for its second approval.
SELECT pg_temp.redirect(143, 'ada', 4, '"97477"'), pg_temp.cancel(143, 'ada', 6);
SELECT gate_approve(id, 'manager') FROM gate_holds WHERE task = 'ticket-143';
SELECT pg_temp.send_back(144, 'ben', 12, '{cargo-long,cargo-long}', 'gift');
SELECT pg_temp.cancel(145, 'cho', 5, 'no longer needed');
SELECT pg_temp.cancel(146, 'dev', 6);
