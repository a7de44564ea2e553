\i test/fixtures/fresh.sql

-- A model decides whether a parcel leaves the warehouse. The context says what it was asked about.
-- The seven cases are those of "How to Reject Schema-Valid AI Output Before State Changes".
CREATE TABLE parcels (id text PRIMARY KEY, tenant text NOT NULL, flags text[] NOT NULL, revision text NOT NULL);
CREATE TABLE shipments (parcel_id text NOT NULL REFERENCES parcels, quantity int NOT NULL);
INSERT INTO parcels VALUES
    ('par-1', 'north', '{}', 'r4'), ('par-2', 'north', '{}', 'r4'),
    ('par-3', 'north', '{manual_review}', 'r4'), ('par-4', 'north', '{}', 'r5');

SELECT gate_define('dispatch', '1.0', version_field => 'envelope_version',
    schema => $${"type": "object", "additionalProperties": false,
        "required": ["envelope_version", "case_id", "decision", "order_id", "policy_version",
                     "source_revision", "item_summary"],
        "properties": {
            "envelope_version": {"enum": ["1.0"]}, "decision": {"enum": ["ship", "hold", "cancel"]},
            "case_id": {"type": "string"}, "order_id": {"type": "string"},
            "policy_version": {"type": "string"}, "source_revision": {"type": "string"},
            "item_summary": {"type": "object", "required": ["requested_qty", "approved_qty"], "properties": {
                "requested_qty": {"type": "integer", "minimum": 0},
                "approved_qty": {"type": "integer", "minimum": 0}}}}}$$,
    context => $${"type": "object", "required": ["tenant", "case_id", "order_id", "requested_qty"],
        "properties": {"tenant": {"type": "string"}, "case_id": {"type": "string"},
                       "order_id": {"type": "string"}, "requested_qty": {"type": "integer"}}}$$,
    steps => ARRAY[
        gate_lock('parcel', 'parcels', 'parcel.id = p.order_id', owner => 'parcel.tenant = ctx.tenant'),
        gate_rule('identifier_ownership', 'semantic', 'p.case_id = ctx.case_id AND p.order_id = ctx.order_id'),
        gate_rule('quantity_consistency', 'semantic', 'p.item_summary.approved_qty = ctx.requested_qty',
                  only_if => $$p.decision = 'ship'$$),
        gate_rule('policy_allows_transition', 'policy', $$'manual_review' <> ALL (parcel.flags)$$,
                  only_if => $$p.decision = 'ship'$$),
        gate_rule('revision_matches_current_state', 'state', 'p.source_revision = parcel.revision'),
        gate_effect('INSERT INTO shipments VALUES (parcel.id, p.item_summary.approved_qty)',
                    only_if => $$p.decision = 'ship'$$),
        gate_label('policy_version', 'p.policy_version')]) IS NOT NULL AS defined;

CREATE FUNCTION answer(parcel text, approved int = 5) RETURNS jsonb RETURN jsonb_build_object(
    'envelope_version', '1.0', 'case_id', 'case-31', 'decision', 'ship', 'order_id', parcel,
    'policy_version', 'spring', 'source_revision', 'r4',
    'item_summary', jsonb_build_object('requested_qty', 5, 'approved_qty', approved));

CREATE TABLE fixtures (name text, asked_about text, proposal text);
INSERT INTO fixtures VALUES
    ('happy_path', 'par-1', answer('par-1')),
    ('wrong_owner', 'par-1', answer('par-2')),
    ('quantity_mismatch', 'par-2', answer('par-2', approved => 4)),
    ('policy_block', 'par-3', answer('par-3')),
    ('stale_state', 'par-4', answer('par-4')),
    ('parse_failure', 'par-2', left(answer('par-2')::text, 45)),
    ('schema_failure', 'par-2', answer('par-2') - 'policy_version');

SELECT f.name, r.action, r.gate, r.rule, r.code, r.retry
FROM fixtures f, gate_admit('dispatch', f.proposal, key => f.name, context => jsonb_build_object(
    'tenant', 'north', 'case_id', 'case-31', 'order_id', f.asked_about, 'requested_qty', 5)) r;

-- Only the first wrote.
SELECT * FROM shipments;
