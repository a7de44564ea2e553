\i test/fixtures/fresh.sql
\i test/fixtures/shop.sql
CREATE TABLE people (name text PRIMARY KEY, tenant text, address text);
CREATE TABLE parcels (address text, weight integer);
INSERT INTO people SELECT who || '-name', tenant, who || '-address' FROM (VALUES ('erin', 't1'), ('kim', 't1'), ('olaf', 't2')) AS v (who, tenant);
CREATE ROLE regress_owner;
CREATE ROLE regress_other;
GRANT ALL ON people, parcels TO regress_owner;
GRANT EXECUTE ON FUNCTION gate_define TO regress_owner, regress_other;
SET ROLE regress_other;
SELECT FROM gate_define('other', '1', '{"type": "object"}');
SELECT action FROM gate_admit('other', '{}', '{"tenant": "t1", "actor": "bot"}', 'k');
SET ROLE regress_owner;
SELECT FROM unnest('{enforce, observe}'::text[]) AS state, gate_define('ship', state,
    '{"type": "object", "required": ["name", "weight"], "additionalProperties": false,
      "properties": {"name": {"type": "string"}, "weight": {"type": "integer"}}}',
    ARRAY[gate_lock('c', 'people', 'c.name = p.name', owner => 'c.tenant = ctx.tenant'),
          gate_rule('possible', 'business', 'p.weight < 1000', detail => 'c.address'),
          gate_rule('light', 'policy', 'p.weight < 10 OR c.address IS NULL', detail => 'c.address', approvals => 2),
          gate_show('to', 'c.address'), gate_label('who', 'c.name'),
          gate_effect('INSERT INTO parcels VALUES (c.address, p.weight) RETURNING address')],
    state => state, keep => 'all', require_key => false);
RESET ROLE;

CREATE FUNCTION ship(who text, key text, weight text) RETURNS gate_receipt LANGUAGE sql
RETURN (SELECT r FROM gate_admit('ship', format('{"name": "%s-name", "weight": %s}', who, weight),
    jsonb_build_object('tenant', (SELECT tenant FROM people WHERE name = who || '-name'), 'actor', who || '-login'),
    md5(who) || key, meta => jsonb_build_object('correlation_id', who || '-trace')) AS r);

-- Leaves a person's data everywhere that it can get to.
CREATE PROCEDURE live(who text) LANGUAGE plpgsql AS $$
DECLARE
    amendment constant text := format('{"name": "%s-name", "weight": 60}', who);
BEGIN
    PERFORM ship(who, 'paid', '1'), ship(who, 'paid', '2'), ship(who, NULL, '1'), ship(who, 'waiting', '50'),
            ship(who, 'unknown', format('1, "%s-field": 1', who)), ship(who, 'broken', who);
    PERFORM gate_capture((ship(who, 'heavy', '5000')).id, left(md5(who), 4));
    PERFORM gate_deny((ship(who, 'denied', '50')).id, 'ann', who || '-note', who || '-reason');
    PERFORM gate_approve(r.id, 'bob', who || '-note')
    FROM gate_approve((ship(who, 'amended', '50')).id, 'ann', who || '-note', amendment) AS r;
    PERFORM gate_approve((ship(who, NULL, '70')).id, 'ann', who || '-note', amendment);
END $$;

-- The private tables that have this text anywhere, even in bytes.
CREATE FUNCTION traces(word text) RETURNS text LANGUAGE sql
RETURN (SELECT coalesce(string_agg(relname, ' ' ORDER BY relname), 'none') FROM pg_class
        WHERE relnamespace = 'gatecheck'::regnamespace AND relkind = 'r' AND CASE WHEN relkind = 'r' THEN
              query_to_xml(format('SELECT t::text FROM %s AS t', oid::regclass), false, false, '')::text END
              ~ (word || '|' || encode(convert_to(word, 'UTF8'), 'hex')));
CALL live('erin');
CALL live('kim');
CALL live('olaf');
SELECT FROM gate_approve((ship('kim', 'reviewed', '50')).id, 'erin-login', 'erin-remark');
SELECT FROM gate_deny((ship('kim', 'refused', '50')).id, 'erin-login', 'erin-remark');
SELECT traces('erin'), (SELECT count(*) FROM parcels);

-- By actor, which also takes the name off what that person reviewed.
SET ROLE regress_owner;
SELECT gate_forget('t2', 'erin-login');
SELECT gate_forget(actor => 'erin-login');
RESET ROLE;
SELECT traces('erin'), traces('kim'), traces('olaf');
SELECT context ->> 'actor', count(*), sum(cardinality(approved_by)) FROM gate_holds GROUP BY 1 ORDER BY 1;

-- The keys give their verdicts again, and no effect.
SELECT key, verdict(r), result, violations, gate_reply(r) IS NOT NULL
FROM (VALUES ('paid', '1'), ('waiting', '50'), ('heavy', '5000'), ('amended', '50')) AS v (key, weight), ship('erin', key, weight) AS r;
SELECT count(*) FROM parcels;

-- By receipts: the first of each call is enough.
SELECT gate_forget(receipts => '{}');
SELECT gate_forget(receipts => ARRAY(SELECT id FROM gate_receipts JOIN gate_history USING (id)
                                     WHERE actor = 'kim-login' AND attempt = 1 AND reviewer IS NULL AND gate_receipts.code IS DISTINCT FROM 'denied'));
SELECT traces('kim'), traces('olaf');

-- By task.
SELECT action FROM gate_admit('ship', '{"name": "kim-name", "weight": 1}', '{"tenant": "t1"}', task => 'ticket');
SELECT gate_forget(task => 'ticket'), traces('kim');
SELECT verdict(r), result, earlier - 'id' FROM generate_series(1, 2) AS n,
    gate_admit('ship', format('{"name": "kim-name", "weight": %s}', n), '{"tenant": "t1"}', task => 'ticket') AS r;
SELECT count(*) FROM parcels;

-- By tenant, even after pruning has left only a fixture, holds and results.  Another owner's receipts stay.
SELECT gate_prune('0', '0') > 0, traces('olaf');
SELECT action FROM gate_admit('other', '{}', '{"tenant": "t2", "actor": "stays"}', 'k');
SET ROLE regress_owner;
SELECT gate_forget('t2');
RESET ROLE;
SELECT traces('olaf'), traces('stays');
SELECT outcome('SELECT gate_forget()');

-- gate_reset makes every key new, for its owner's operations only.
SET ROLE regress_other;
SELECT outcome($$SELECT gate_reset('ship')$$), outcome($$SELECT gate_reset('nothing')$$);
SET ROLE regress_owner;
SELECT FROM gate_reset();
RESET ROLE;
SELECT operation, count(*) FROM gatecheck.receipt GROUP BY 1;
SELECT (SELECT count(*) FROM gatecheck.hold), (SELECT count(*) FROM gatecheck.evidence), (SELECT count(*) FROM gate_fixtures);
SELECT verdict(ship('erin', 'paid', '1'));
SELECT FROM gate_reset('other');
SELECT operation, count(*) FROM gatecheck.receipt GROUP BY 1;

DROP OWNED BY regress_owner, regress_other;
DROP ROLE regress_owner, regress_other;
