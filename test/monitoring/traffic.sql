-- Verdicts for every metric, with labels that need escaping.
CREATE EXTENSION gatecheck;
\i test/fixtures/shop.sql
\set ECHO none
SELECT gate_define('refund', '1', refund_schema(), refund_steps());
SELECT gate_define('refund', E'2 "next"\\', refund_schema(), state => 'observe');
SELECT action
FROM unnest(ARRAY['m', NULL, E'é"} 1\nup{\\']) AS model,
     unnest(ARRAY['{"orderId": "a", "amount": 1}', '{"orderId": "a", "amount": 500}', '{']) AS proposal,
     gate_admit('refund', proposal, :'t1', concat(model, proposal), meta => jsonb_build_object('model', model));
