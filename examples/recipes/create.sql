-- Create a row: a project, with a name of its own and within the tenant's quota.
--
-- There is no row to lock yet, and none is needed. Admissions of one tenant take turns, since each
-- adds to what the other counts.
CREATE TABLE projects (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    tenant text NOT NULL,
    name text NOT NULL,
    visibility text NOT NULL,
    created_by text NOT NULL
);
CREATE INDEX ON projects (tenant);

SELECT gate_define('create_project', '1',
    schema => $${
        "type": "object", "required": ["name"],
        "properties": {
            "name": {"type": "string", "maxLength": 60, "pattern": "^[A-Za-z0-9]+([ -][A-Za-z0-9]+)*$"},
            "visibility": {"type": "string", "enum": ["private", "team"], "default": "private"}}}$$,
    context => $${
        "type": "object", "required": ["tenant", "actor"],
        "properties": {"tenant": {"type": "string"}, "actor": {"type": "string"}}}$$,
    steps => ARRAY[
        -- A task may create several projects. Without a target it could create only one.
        gate_target('lower(p.name)'),
        gate_read('existing', 'SELECT count(*) AS projects, count(*) FILTER (WHERE lower(name) = lower(p.name)) AS namesakes
                               FROM projects WHERE tenant = ctx.tenant'),
        gate_rule('name_free', 'business', 'existing.namesakes = 0', repairable => true,
                  detail => $$format('There is a project called "%s". Use it, or choose another name.', p.name)$$),
        gate_rule('within_quota', 'business', 'existing.projects < 3', disclose => true,
                  detail => $$'The plan allows three projects.'$$),
        gate_effect('INSERT INTO projects (tenant, name, visibility, created_by)
                     VALUES (ctx.tenant, p.name, p.visibility, ctx.actor) RETURNING id AS project_id')]);

-- Rows to try it on.
INSERT INTO projects (tenant, name, visibility, created_by) VALUES ('t1', 'Website', 'team', 'ann'), ('t2', 'Launch', 'team', 'eve');
