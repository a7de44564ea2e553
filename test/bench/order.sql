-- What "make order" profiles: the commonest kinds of admission, each in a connection of its own.
CREATE EXTENSION gatecheck;
\ir refund.sql
\ir refund-contract.sql
\ir budgets.sql
CREATE PROCEDURE repeat(call text) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE PROCEDURE pg_temp.run() LANGUAGE plpgsql AS %L',
        format('BEGIN FOR i IN 1 .. 500 LOOP PERFORM FROM %s; COMMIT; END LOOP; END', call));
    CALL pg_temp.run();
END $$;

\connect
CALL repeat($$gate_admit('refund', refund_proposal('ord-' || i, 0), '{"tenant": "t1"}', 'key-' || i)$$);
\connect
CALL repeat($$gate_admit('by_value', '{"agent": ' || i || ', "amount": 1}', key => 'key-' || i)$$);
\connect
CALL repeat($$gate_admit('refund', refund_proposal('ord-' || i, 1), '{"tenant": "t1"}', task => 'task-' || i / 20)$$);
\connect
CALL repeat($$gate_admit('refund', refund_proposal('ord-' || i, 0), '{"tenant": "t1"}', 'key-' || i)$$);
\connect
CALL repeat($$gate_admit('refund', refund_proposal('ord-' || i, 0), '{"tenant": "t1"}', 'stale-' || i)$$);
