-- What the limits are tried against.
CREATE TABLE inbox (proposal text, context jsonb);

SELECT gate_define('any', '1', '{"type": "object", "properties": {"v": true}}', repeatable => true);
SELECT gate_define('each', '1', '{"properties": {"v": {"items": {"type": "integer"}}}}', ARRAY[
    gate_each('e', 'p.v'), gate_rule('positive', 'business', 'e.value > 0')]);
SELECT gate_define('nested', '1', '{"properties": {"v": {"items": {"items": {"type": "integer"}}}}}', ARRAY[
    gate_each('g', 'p.v'), gate_each('e', 'g.value'), gate_rule('positive', 'business', 'e.value > 0')]);
SELECT gate_define('integers', '1', '{"additionalProperties": {"items": {"type": "integer"}}}');
SELECT gate_define('wordy', '1', '{"properties": {"v": {"type": "string"}}}', ARRAY[
    gate_label('v', 'p.v'), gate_rule('never', 'policy', 'false', detail => 'p.v')]);

-- About 1,000 steps for each element; and about n * n / 8 for n letters "a" that no "b" follows.
CREATE TABLE costly (operation text, schema jsonb);
INSERT INTO costly VALUES
    ('work', format('{"properties": {"v": {"items": {"allOf": %s}}}}', array_of(1000, '{"maximum": %s}'))::jsonb),
    ('pattern', '{"properties": {"v": {"pattern": "a+b"}}}');
SELECT gate_define(operation, '1', schema::json) FROM costly;

INSERT INTO document VALUES (2, repeat('x', 8192)), (3, repeat('x', 8193)), (4, repeat('x', 81920)),
                            (5, repeat('x', 1024 * 1024));
SELECT gate_define('cite', '1', '{"properties": {"v": {"items": {"type": "integer"}}}}', ARRAY[
    gate_each('e', 'p.v'), gate_lock('d', 'document', 'd.id = e.value', owner => 'true', mode => 'share'),
    gate_rule('cited', 'policy', $$starts_with(d.body, 'cited')$$)]);
