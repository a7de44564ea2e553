-- Replace a parent's child rows: all the lines of a draft invoice.
--
-- The lock on the invoice covers its lines. Effects run in the order written, so the old lines are
-- gone before the first new one is inserted.
CREATE TABLE invoices (
    id integer PRIMARY KEY,
    tenant text NOT NULL,
    sent boolean NOT NULL DEFAULT false,
    total numeric(14,2) NOT NULL DEFAULT 0,
    revision integer NOT NULL DEFAULT 1
);
CREATE TABLE invoice_lines (
    invoice_id integer REFERENCES invoices,
    position integer,
    label text NOT NULL,
    amount numeric(12,2) NOT NULL,
    PRIMARY KEY (invoice_id, position)
);

SELECT gate_define('set_invoice_lines', '1', repeatable => true,
    schema => $${
        "type": "object", "required": ["invoice_id", "revision", "lines"],
        "properties": {
            "invoice_id": {"type": "integer"},
            "revision": {"type": "integer"},
            "lines": {"type": "array", "maxItems": 100, "items": {
                "type": "object", "required": ["label", "amount"],
                "properties": {
                    "label": {"type": "string", "minLength": 1, "maxLength": 200},
                    "amount": {"type": "number", "exclusiveMinimum": 0, "maximum": 1000000, "multipleOf": 0.01}}}}}}$$,
    steps => ARRAY[
        -- An empty list is refused. With min => 0 it would clear the invoice.
        gate_each('line', 'p.lines'),
        gate_lock('i', 'invoices', 'i.id = p.invoice_id', owner => 'i.tenant = ctx.tenant', rule => 'invoice_exists'),
        gate_total('due', 'line.amount'),
        gate_rule('still_a_draft', 'business', 'NOT i.sent', disclose => true, detail => $$'The invoice has been sent.'$$),
        -- Without this, a list made from an old reading would drop the lines added since.
        gate_rule('revision_current', 'state', 'p.revision = i.revision'),
        gate_effect('DELETE FROM invoice_lines WHERE invoice_id = i.id', may_be_empty => true, max_rows => 100),
        gate_effect('INSERT INTO invoice_lines VALUES (i.id, line.index + 1, line.label, line.amount)'),
        gate_effect('UPDATE invoices SET total = due.value, revision = revision + 1 WHERE id = i.id RETURNING total, revision')]);

-- Rows to try it on.
INSERT INTO invoices VALUES (1, 't1', false, 60), (2, 't1', false, 0), (3, 't1', true, 0), (4, 't2', false, 0);
INSERT INTO invoice_lines VALUES (1, 1, 'Design', 10), (1, 2, 'Build', 20), (1, 3, 'Travel', 30);
