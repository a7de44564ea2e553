-- One budget under each kind of turn. Each has tables of its own, so that none widens another's turn.
CREATE FUNCTION define_budget(operation text, reads text, condition text, first_steps gate_step[] = '{}')
RETURNS void LANGUAGE plpgsql SET client_min_messages = warning AS $$
BEGIN
    EXECUTE format('CREATE TABLE %I (agent bigint, amount numeric); CREATE INDEX ON %1$I (agent)', operation);
    PERFORM gate_define(operation, '1',
        '{"type": "object", "properties": {"agent": {"type": "integer"}, "amount": {"type": "number"}}}',
        first_steps || ARRAY[
            gate_read('spent', format('SELECT coalesce(sum(amount), 0) AS sum FROM %I WHERE %s', reads, condition)),
            gate_rule('within', 'business', 'spent.sum + p.amount <= 100'),
            gate_effect(format('INSERT INTO %I VALUES (p.agent, p.amount)', operation))]);
END $$;

-- No contract writes this table, so reading it takes no turn.
CREATE TABLE unwritten (agent bigint, amount numeric);
CREATE INDEX ON unwritten (agent);
INSERT INTO unwritten SELECT -n, 1 FROM generate_series(1, 50000) AS n;

SELECT define_budget('by_mutex', 'unwritten', 'agent = p.agent', ARRAY[gate_mutex('m', 'p.agent')]),
       define_budget('by_value', 'by_value', 'agent = p.agent'),
       define_budget('by_table', 'by_table', 'agent BETWEEN p.agent AND p.agent');
INSERT INTO by_mutex TABLE unwritten;
INSERT INTO by_value TABLE unwritten;
INSERT INTO by_table TABLE unwritten;
VACUUM ANALYZE unwritten, by_mutex, by_value, by_table;
