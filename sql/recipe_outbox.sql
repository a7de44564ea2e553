\i test/fixtures/fresh.sql
\set recipe outbox
\i test/recipes/load.sql
\pset format unaligned
\pset tuples_only on

-- What is rolled back is never sent.
BEGIN;
SELECT try('{"customer_id": "ann", "subject": "Never", "body": "Sent."}');
ROLLBACK;

-- A retry queues nothing more.
SELECT replayed FROM generate_series(1, 2) attempt, gate_admit('send_email',
    '{"customer_id": "ann", "subject": "Your order", "body": "It left today.\nThank you."}' || repeat(' ', attempt),
    '{"tenant": "t1"}', 'ticket-1');

SELECT try('{"customer_id": "bob", "subject": "Offer", "body": "Buy."}');
SELECT try('{"customer_id": "eve", "subject": "Offer", "body": "Buy."}');
SELECT try('{"customer_id": "ann", "subject": "Hi", "body": "Hi.", "recipient": "x@example.org"}');
SELECT try('{"customer_id": "ann", "subject": "Hi\r\nBcc: x@example.org", "body": "Hi."}');
SELECT try('{"customer_id": "ann", "subject": "Hi\n", "body": "Hi."}');
SELECT try('{"customer_id": "ann", "subject": "Hi\u2028Bcc: x@example.org", "body": "Hi."}');

-- A sender that dies leaves the message, under the same id, for the next.
BEGIN;
SELECT id AS first_id FROM take_from_outbox() \gset
ROLLBACK;
SELECT id = :'first_id', id IN (SELECT id FROM gate_receipts WHERE key = 'ticket-1'), recipient, subject, body
FROM take_from_outbox();
SELECT count(*) FROM take_from_outbox();
