\i test/fixtures/fresh.sql
-- An effect's INSERT keeps its foreign keys, whether a short path checks them or the server's trigger.
\pset tuples_only on
\pset format unaligned
SET client_min_messages = warning;

CREATE TABLE parents (id bigint PRIMARY KEY, a varchar(5), b int, UNIQUE (a, b));
INSERT INTO parents VALUES (1, 'x', 1), (2, 'y', 2), (3, 'z', 3), (4, 'w', 4);
CREATE TABLE parts (id int PRIMARY KEY) PARTITION BY RANGE (id);
CREATE TABLE parts_1 PARTITION OF parts DEFAULT;
INSERT INTO parts VALUES (1);
CREATE TABLE heirs () INHERITS (parents);
INSERT INTO heirs VALUES (7, 'h', 7);
CREATE TABLE children (
    id int PRIMARY KEY, parent int REFERENCES parents, a text, b int, part int REFERENCES parts, sibling int REFERENCES children,
    late bigint REFERENCES parents INITIALLY DEFERRED,
    CONSTRAINT pair FOREIGN KEY (a, b) REFERENCES parents (a, b) MATCH FULL,
    CONSTRAINT reversed FOREIGN KEY (b, a) REFERENCES parents (b, a));
CREATE FUNCTION define(operation text, VARIADIC steps gate_step[]) RETURNS boolean RETURN gate_define(operation, '1',
    '{"type": "object", "properties": {"id": {"type": "integer"}, "parent": {"type": "integer"}, "a": {"type": "string"},
      "b": {"type": "integer"}, "part": {"type": "integer"}, "sibling": {"type": "integer"}, "late": {"type": "integer"}}}',
    steps, require_key => false) IS NOT NULL;
CREATE FUNCTION send(operation text, VARIADIC proposals text[]) RETURNS SETOF text LANGUAGE sql AS $$
    SELECT concat_ws(' ', proposal, action, substring(violations->0->>'detail' FROM '"(.*)"'))
    FROM unnest(proposals) AS given (proposal), LATERAL (SELECT action, violations FROM gate_admit(operation, proposal)) r $$;

SELECT define('add', gate_effect('INSERT INTO children VALUES (p.id, p.parent, p.a, p.b, p.part, p.sibling, p.late)'));
SELECT send('add', '{"id": 1, "parent": 1}', '{"id": 2, "parent": 9}', '{"id": 2, "parent": 7}', '{"id": 2}',
            '{"id": 3, "a": "x", "b": 2}', '{"id": 3, "a": "x"}', '{"id": 3, "a": "y", "b": 2}',
            '{"id": 4, "part": 2}', '{"id": 4, "part": 1}', '{"id": 5, "sibling": 6}', '{"id": 5, "sibling": 5}',
            '{"id": 6, "late": 9}', '{"id": 6, "late": 1, "sibling": 5}');

-- The row was there when it was locked, but an effect or a trigger has taken it away since.
SELECT define('gone', gate_lock('r', 'parents', 'r.id = p.parent', 'true'),
              gate_effect('DELETE FROM ONLY parents WHERE id = r.id'), gate_effect('INSERT INTO children VALUES (p.id, r.id)'));
SELECT define('moved', gate_effect('UPDATE ONLY parents SET id = 30 WHERE id = p.parent'),
              gate_effect('INSERT INTO children VALUES (p.id, p.parent)'));
SELECT define('later', gate_effect('INSERT INTO children (id, late) VALUES (p.id, p.late)'),
              gate_effect('DELETE FROM ONLY parents WHERE id = p.late'));
SELECT send('gone', '{"id": 10, "parent": 3}') UNION ALL SELECT send('moved', '{"id": 10, "parent": 3}')
UNION ALL SELECT send('later', '{"id": 10, "late": 3}');
CREATE FUNCTION take_away() RETURNS trigger LANGUAGE plpgsql AS
    'BEGIN DELETE FROM parents WHERE id = NEW.parent; RETURN NEW; END';
CREATE TRIGGER take_away BEFORE INSERT ON children FOR EACH ROW EXECUTE FUNCTION take_away();
SELECT send('add', '{"id": 10, "parent": 3}');
DROP TRIGGER take_away ON children;

-- The referenced table's index is rebuilt, and then the table is emptied.
REINDEX INDEX CONCURRENTLY parents_pkey;
INSERT INTO parents VALUES (5);
SELECT send('add', '{"id": 10, "parent": 5}');
TRUNCATE parents CASCADE;
SELECT send('add', '{"id": 10, "parent": 5}');
