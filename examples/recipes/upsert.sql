-- Create or update: an entry in a glossary, unless a person has frozen it.
--
-- gate_lock would reject a term that is new. gate_lock_all takes one row or none, and a rule on its
-- row runs only if there is one.
CREATE TABLE glossary (
    tenant text,
    term text,
    meaning text NOT NULL,
    frozen boolean NOT NULL DEFAULT false,
    revision integer NOT NULL DEFAULT 1,
    PRIMARY KEY (tenant, term)
);

-- Setting a value is safe to do again, so a task may correct itself.
SELECT gate_define('define_term', '1', repeatable => true,
    schema => $${
        "type": "object", "required": ["term", "meaning"],
        "properties": {
            "term": {"type": "string", "minLength": 1, "maxLength": 60},
            "meaning": {"type": "string", "minLength": 1, "maxLength": 500}}}$$,
    context => $${
        "type": "object", "required": ["tenant"],
        "properties": {"tenant": {"type": "string"}, "actor": {"type": "string"}}}$$,
    steps => ARRAY[
        gate_let('word', 'lower(p.term)'),
        gate_target('word.value'),
        gate_lock_all('entry', 'glossary', 'entry.term = word.value', owner => 'entry.tenant = ctx.tenant', max => 1),
        gate_rule('not_frozen', 'business', 'NOT entry.frozen', disclose => true,
                  detail => $$'A person has settled this term.'$$),
        -- The tenant is part of the key, so the conflict is never with another tenant's row.
        gate_effect('INSERT INTO glossary (tenant, term, meaning) VALUES (ctx.tenant, word.value, p.meaning)
                     ON CONFLICT (tenant, term) DO UPDATE SET meaning = excluded.meaning, revision = glossary.revision + 1
                     RETURNING revision')]);

-- Rows to try it on.
INSERT INTO glossary VALUES ('t1', 'churn', 'Customers lost in a month.', false), ('t1', 'margin', 'Price less cost.', true),
                            ('t2', 'lead', 'A possible customer.', true);
