-- A new row cannot choose a column that the contract reads and its INSERT leaves to a default.
\i test/fixtures/fresh.sql
\i test/fixtures/effect_tables.sql
CREATE TABLE refunds (id serial, order_id int, amount numeric, status text DEFAULT 'open', voided_by text,
                      made_at timestamptz DEFAULT now(), tenant text DEFAULT 't1', note text);
SELECT define_refund('INSERT INTO refunds (order_id, amount) VALUES (o.id, p.amount)', more => ARRAY[gate_read('today', $$
    SELECT sum(amount), max(id) FROM refunds
    WHERE order_id = o.id AND status <> 'cancelled' AND voided_by IS NULL AND made_at > gate.now - interval '1 day'$$)]);
SELECT gate_attach('refunds', 'refund', context => $$jsonb_build_object('tenant', NEW.tenant)$$);
CREATE ROLE regress_inserter;
GRANT INSERT ON refunds TO regress_inserter;
GRANT USAGE ON SEQUENCE refunds_id_seq TO regress_inserter;
CREATE FUNCTION add(name text, value text) RETURNS text LANGUAGE sql
RETURN try(format('INSERT INTO refunds (order_id, amount, %I) VALUES (1, 1, %s)', name, value));

SET ROLE regress_inserter;
SELECT name, value, add(name, value)
FROM (VALUES ('status', '''cancelled'''), ('voided_by', '''me'''), ('made_at', '''2020-01-01Z'''),
             ('status', '''open'''), ('status', 'NULL'), ('made_at', 'now()'), ('note', '''mine'''), ('id', '99')) AS v (name, value);
RESET ROLE;
SELECT status, count(*) FROM refunds GROUP BY status;

-- A trigger of the user's may be what fills them in, so they are then left alone.
CREATE FUNCTION mark() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.status := 'marked'; RETURN NEW; END $$;
CREATE TRIGGER a_mark BEFORE INSERT ON refunds FOR EACH ROW EXECUTE FUNCTION mark();
SELECT add('note', 'NULL');

-- An export leaves out the dropped roles of a guard, and a guard that has no other.
CREATE ROLE regress_gone;
SELECT gate_guard('orders', '{refund}', '{total}', '{regress_gone, regress_inserter}'),
       gate_guard('orders', '{refund}', '{tenant}', '{regress_gone}');
DROP ROLE regress_gone;
SELECT regexp_matches(gate_export(), 'gate_guard.*', 'gn');

DROP OWNED BY regress_inserter;
DROP ROLE regress_inserter;
