-- Row security with one role for every user, as Supabase and PostgREST have it.
-- Run this as the role that owns the tables.  It expects a role "authenticated", and a function
-- auth.uid() that gives the signed-in user's id, or null.
CREATE TABLE accounts (id uuid PRIMARY KEY, name text NOT NULL);

-- Users read their own row and write nothing directly.  The policy does not bind the table's owner,
-- as which the contract runs.  Under FORCE ROW LEVEL SECURITY, give that role BYPASSRLS.
ALTER TABLE accounts ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON accounts USING (id = auth.uid());
GRANT SELECT ON accounts TO authenticated;

SELECT FROM gate_define('rename', '1',
    '{"type": "object", "required": ["name"], "properties": {"name": {"type": "string", "maxLength": 80}}}',
    ARRAY[gate_lock('a', 'accounts', 'a.id = ctx.actor::uuid', owner => 'true'),
          gate_rule('not_staff', 'policy', $$p.name <> 'Support'$$),
          gate_effect('UPDATE accounts SET name = p.name WHERE id = a.id RETURNING id, name')]);

-- The actor is whoever is signed in.  So is the tenant, because keys and receipts belong to a tenant.
SELECT count(gate_grant('rename', 'authenticated', privilege,
                        context_sql => $$jsonb_build_object('tenant', auth.uid(), 'actor', auth.uid())$$))
FROM unnest('{admit, audit}'::text[]) AS privilege;
