\i test/fixtures/fresh.sql
\i test/fixtures/values.sql
SET TimeZone = 'UTC';
CREATE DOMAIN birthday AS date CHECK (VALUE > '1900-01-01');
CREATE TABLE visits (id int PRIMARY KEY DEFAULT 1, day date, born birthday, at time, zoned timetz, starts timestamp, moment timestamptz(3),
                     days date[], legacy text);
INSERT INTO visits (day, legacy) VALUES ('2026-03-04', 'March 4, 2026');
CREATE FUNCTION next_day(day date) RETURNS date LANGUAGE sql RETURN day + 1;
\set string '{"type": "string"}'
\set moment '{"type": "string", "format": "date-time"}'

-- A string must be its type's ISO 8601 spelling, with an offset if and only if the type has a zone.
SELECT name, value, writes(:'string', format('UPDATE visits SET %1$s = p.v RETURNING %1$s', name), to_json(value)::text)
FROM (VALUES ('day', '2026-03-04'), ('day', 'yesterday'), ('day', 'infinity'), ('day', '04/05/1990'), ('day', '2026-02-30'),
             ('day', '0000-01-01'), ('day', '2026-03-04T00:00:00Z'), ('day', ''), ('born', '1990-05-04'), ('born', 'today'),
             ('at', '08:30:00'), ('at', '08:30'), ('at', '08:30:00.25'), ('at', '08:30:00Z'), ('at', '8:30 pm'), ('at', '23:59:60'),
             ('zoned', '08:30:00-06:00'), ('zoned', '08:30:00'),
             ('starts', '2026-03-04T19:30:00'), ('starts', '2026-03-04 19:30'), ('starts', '2026-03-04T19:30:00-06:00'),
             ('starts', '2026-03-04'), ('moment', '2026-03-04T19:30:00-06:00'), ('moment', '2026-03-04T19:30+0530'),
             ('moment', '2026-03-04 19:30:00+01'), ('moment', '2026-03-04T19:30:00'), ('moment', '2026-03-04T19:30:00+16:00'))
     AS v (name, value);

-- Wherever it meets the type.  Text that is computed from a field is checked when it is cast.
SELECT effect, writes(:'string', effect, '"2026-03-04"'), left(writes(:'string', effect, '"tomorrow"'), 45)
FROM unnest(ARRAY[
    'SELECT p.v::date', 'SELECT p.v::birthday', 'SELECT date(p.v)', 'SELECT next_day(p.v)', 'SELECT next_day(day => p.v)',
    'SELECT day = p.v FROM visits', 'SELECT p.v BETWEEN day AND day + 1 FROM visits', 'SELECT p.v = ANY (ARRAY[day]) FROM visits',
    $$SELECT coalesce(p.v, '2020-01-01')::date$$, 'SELECT ARRAY[p.v]::date[]',
    'INSERT INTO visits VALUES (1) ON CONFLICT (id) DO UPDATE SET day = p.v RETURNING day',
    'INSERT INTO visits (id, day) SELECT 2, p.v RETURNING day',
    $$SELECT day FROM jsonb_to_record(p) AS r (v date), LATERAL (SELECT v AS day) AS d$$,
    $$SELECT trim(p.v)::date$$, $$SELECT (gate.given ->> 'v')::date$$, $$SELECT (p.v || 'T08:30')::timestamp$$,
    'SELECT s::date FROM (SELECT p.v::varchar AS s) AS q',
    $$SELECT day FROM jsonb_populate_record(NULL::visits, jsonb_build_object('day', p.v))$$,
    'SELECT legacy::date FROM visits WHERE p.v IS NOT NULL']) AS effect;
SELECT writes(:'string', 'MERGE INTO visits USING (VALUES (1)) AS s ON true WHEN MATCHED THEN UPDATE SET day = p.v', '"today"');
SELECT writes(:'string', 'SELECT 1', '"today"', ARRAY[gate_rule('future', 'business', 'p.v > gate.now')]);
SELECT writes(:'string', 'SELECT r.s::date', '"today"', ARRAY[gate_read('r', 'SELECT p.v AS s')]);
SELECT effect, writes('{"type": "array", "items": {"type": "string"}}', effect, value, ARRAY[gate_each('e', 'p.v')])
FROM unnest(ARRAY['UPDATE visits SET days = p.v RETURNING days', 'SELECT e.value::date']) AS effect,
     unnest(ARRAY['["2026-03-04", "2026-03-05"]', '["2026-03-04", "today"]']) AS value;

-- The context is held to the same spelling.
SELECT FROM gate_define('since', '1', '{"type": "object"}', ARRAY[gate_rule('r', 'business', 'ctx.since::date < gate.now')],
                        context => '{"type": "object", "properties": {"since": {"type": "string"}}}');
SELECT action FROM gate_dry_run('since', '{}', '{"since": "2020-01-01"}');
SELECT action FROM gate_dry_run('since', '{}', '{"since": "yesterday"}');

-- A date-time loses its offset only through AT TIME ZONE.  The clock and the rows are not the proposal's.
SELECT effect, writes(:'moment', effect, '"2026-03-04T19:30:00-06:00"',
                      ARRAY[gate_read('r', $$SELECT p.v AS v, timestamptz '2026-01-01 00:00Z' AS fixed$$)])
FROM unnest(ARRAY[
    'UPDATE visits SET day = p.v', 'UPDATE visits SET starts = p.v', 'UPDATE visits SET at = p.v', 'UPDATE visits SET born = p.v',
    'SELECT p.v::date', $$UPDATE visits SET starts = coalesce(p.v, gate.now) + '1 hour'$$, 'UPDATE visits SET day = r.v',
    'INSERT INTO visits (id, day) SELECT 2, s FROM (SELECT p.v AS s) AS q', 'UPDATE visits SET day = (SELECT max(p.v))',
    'MERGE INTO visits USING (VALUES (p.v), (NULL)) AS s (m) ON true WHEN MATCHED THEN UPDATE SET day = m',
    'UPDATE visits SET days = ARRAY[p.v]', 'SELECT starts < p.v FROM visits', 'SELECT p.v = ANY (days) FROM visits',
    'SELECT v FROM jsonb_to_record(p) AS j (v date)',
    $$UPDATE visits SET day = p.v AT TIME ZONE 'America/Chicago' RETURNING day$$,
    $$UPDATE visits SET at = p.v AT TIME ZONE 'America/Chicago' RETURNING at$$, 'UPDATE visits SET moment = p.v RETURNING moment',
    'UPDATE visits SET day = r.fixed, starts = gate.now, at = moment WHERE p.v IS NOT NULL RETURNING day']) AS effect;
SELECT writes('{"type": "array", "items": {"type": "string", "format": "date-time"}}', 'UPDATE visits SET days = p.v', '[]');

-- The format "time" has an offset, and the hints show the way to a wall-clock time.
SELECT gate_define('opens', '1', '{"type": "object", "properties": {"at": {"type": "string", "format": "time"}}}',
                   ARRAY[gate_effect('UPDATE visits SET at = p.at')]);
SELECT gate_define('opens', '1', '{"type": "object", "properties": {"at": {"type": "string", "format": "time", "default": "09:00:00"}}}');
RESET SESSION AUTHORIZATION;
SET client_min_messages = warning;
DROP OWNED BY regress_values CASCADE;
DROP ROLE regress_values;
