\i test/fixtures/fresh.sql
-- gate.now is read again once the locks are held, so a turn that it names must be named again.
\pset tuples_only on
\pset format unaligned
SET client_min_messages = warning;

CREATE TABLE ticks (n int, at timestamptz);
CREATE FUNCTION turns(condition text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    PERFORM gate_define('tick', '1', '{"type": "integer"}', ARRAY[
        gate_read('r', 'SELECT count(*) FROM ticks WHERE ' || condition),
        gate_rule('first', 'business', 'r.count = 0'),
        gate_effect('INSERT INTO ticks VALUES (p, gate.now)')], require_key => false);
    ASSERT (SELECT action FROM gate_admit('tick', '1')) = 'commit';
    RETURN (SELECT string_agg(DISTINCT CASE objsubid WHEN 18243 THEN 'value' ELSE 'table' END, ' ')
            FROM pg_locks WHERE pid = pg_backend_pid() AND locktype = 'advisory' AND classid = 'ticks'::regclass);
END $$;

-- The clock is only stored.
BEGIN;
SELECT turns('n = p');
ROLLBACK;

-- The clock never gives the same value twice, so this one ends with the table's turn.
BEGIN;
SELECT turns('at = gate.now');
ROLLBACK;
