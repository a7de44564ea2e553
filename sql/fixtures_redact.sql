\i test/fixtures/fresh.sql
\i test/fixtures/shop.sql
CREATE TABLE people (id text PRIMARY KEY, tenant text, email text, card bigint, token uuid, born date, notes jsonb);
INSERT INTO people VALUES ('p1', 't1', 'Zoë.O''Hara@example.com', 4111111111119876, 'deadbeef-0000-4000-8000-00000000c0de', '1980-05-17',
    jsonb_build_object('Zoë.O''Hara@example.com', jsonb_build_array('write to ZOë.O''HARA@EXAMPLE.COM', '{"to": "Zo\u00eb.O''Hara@example.com"}',
                                                                    'email = ''Zoë.O''''Hara@example.com''')));
SELECT FROM gate_define('pay', '1', $${"type": "object", "required": ["id"], "properties": {
        "id": {"type": "string"}, "email": {"type": "string"}, "card": {"type": "string", "pattern": "^[0-9]{16}$"},
        "token": {"type": "string", "format": "uuid"}, "born": {"type": "string", "format": "date"},
        "at": {"type": "string", "format": "date-time"}, "reply": {"type": "string", "format": "email"},
        "amount": {"type": "number"}, "kind": {"enum": ["gift", "loan"]}, "urgent": {"type": "boolean"}, "note": {"type": "string"},
        "a/b": {"type": "object", "additionalProperties": true}}}$$,
    ARRAY[gate_lock('who', 'people', 'who.id = p.id', 'who.tenant = ctx.tenant'),
          gate_rule('email', 'semantic', 'p.email = who.email AND who.notes ? p.email', only_if => 'p.email IS NOT NULL'),
          gate_rule('card', 'semantic', 'p.card = who.card AND p.token = who.token AND p.born = who.born', only_if => 'p.card IS NOT NULL'),
          gate_rule('small', 'business', 'p.amount < 100',
                    detail => $$format('%s %L %s', upper(left(p.email, 8)), p.note, p.amount * 2)$$)]);
CREATE FUNCTION redacted(proposal text, redact text[], context jsonb = '{"tenant": "t1"}') RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    receipt uuid := (SELECT id FROM gate_admit('pay', proposal, context, gen_random_uuid()::text));
    result text := outcome(format('SELECT gate_capture(%L, %L, %L)', receipt, 'f', redact));
BEGIN
    IF result <> 'ok' THEN
        RETURN replace(split_part(result, E'\n', 1), receipt::text, '...');
    END IF;
    SELECT concat_ws(E'\n', f.proposal, f.context, f.facts, f.details -> 0 ->> 'detail', r.actual, r.ok) INTO STRICT result
    FROM gate_fixtures AS f JOIN gate_replay('pay') AS r USING (name);
    PERFORM gate_drop_fixture('pay', 'f');
    RETURN result;
END $$;

-- Escaped, quoted, nested, as a key, in another case, and in a detail that cuts it short.
SELECT redacted($${"id": "p1", "email": "\u005ao\u00eb.O'Hara@example.com", "amount": 500, "note": "from zoë.o'hara@example.com, again"}$$,
                '{/email}', $${"tenant": "t1", "actor": "Zoë.O'Hara@example.com"}$$);

-- Formats and patterns get a mask of their shape; a string is found in a column of another type.
SELECT redacted($${"id": "p1", "amount": 500, "card": "4111111111119876", "token": "DEADBEEF-0000-4000-8000-00000000C0DE",
"born": "1980-05-17", "at": "2026-03-04T05:06:07Z", "reply": "bob@example.org"}$$, '{/card,/token,/born,/at,/reply}');

-- Unequal values stay unequal.
SELECT redacted($${"id": "p1", "email": "a@example.com", "note": "Zoë.O'Hara@example.com"}$$, '{/email,/note}');

-- A number, however it is spelled; a short value only as a word; a boolean only in its place.
SELECT redacted('{"id": "none", "amount": 2.50e1, "urgent": true, "note": "25 or 125", "a/b": {"x": 25.000, "y": true}}', '{/amount,/urgent}');

-- A whole object, with the keys that the schema does not name. No mask is itself one of the values.
SELECT redacted('{"id": "none", "a/b": {"ann@example.com": [1, 2, "redacted"], "kind": "", "note": null}}', '{/a~1b}');
SELECT redacted('{"id": "none", "a/b": {"list": ["keep", "hide"]}, "note": "abcdef"}', '{/a~1b/list/1}');

-- Values that overlap leave nothing of either, and one that is a field's name leaves the field.
SELECT redacted('{"id": "none", "email": "abcdef", "a/b": {"x": "defghi", "y": "amount"}, "note": "abcdefghi amount", "amount": 1}',
                '{/email,/a~1b/x,/a~1b/y}');

-- What made the text bad stays.
SELECT redacted('{"id": "p1", "note": "first secret", "note": "second secret"}', '{/note}');
SELECT redacted('As for hush-hush: {"id": "p1", "note": "hush-hush"} (hush-hush)', '{/note}');
SELECT redacted(E'```json\n{"id": "none", "note": "hush-hush"}\n```', '{/note}');

-- A masked tenant is nobody's.
SELECT gate_capture(id, 'tenant', '{/note}') FROM gate_admit('pay', '{"id": "none", "note": "acme"}', '{"tenant": "acme"}', 'k');
SELECT f::text ~ 'acme', tenant FROM gatecheck.fixture AS f;
SELECT gate_drop_fixture('pay', 'tenant');

-- It raises where the verdict would change, be it only the reason that the schema gives.
SELECT redacted(proposal, redact::text[]) FROM (VALUES
    ('{"id": "p1", "amount": 500}', '{/amount}'),
    ('{"id": "p1", "amount": 500, "kind": "gift"}', '{/kind}'),
    ('{"id": 1, "kind": "gift"}', '{/kind}'),
    ('{"id": "p1", "note": "cut sh', '{/note}'),
    ('{"id": "none"}', '{/note}'),
    ('{"id": "none"}', '{id}'),
    ('{"id": "none"}', '{NULL}'),
    (json_build_object('id', 'none', 'a/b', json_build_object('x', ARRAY(SELECT generate_series(1, 1001))))::text, '{""}')
) AS t (proposal, redact);
SELECT count(*) FROM gate_fixtures;

-- A column spells a time in its own way.
CREATE TABLE visits (id text PRIMARY KEY, zoned timestamptz, plain timestamp, other timestamptz);
INSERT INTO visits VALUES ('v', '2026-03-04 05:06:07.5Z', '2026-03-04 05:06:07.5', '2026-03-04 05:06:08Z');
SET TimeZone = 'Asia/Tokyo';
SELECT FROM gate_define('pay', '2', '{"type": "object", "properties": {"at": {"type": "string", "format": "date-time"}}}',
    ARRAY[gate_lock('v', 'visits', $$v.id = 'v'$$, 'true'), gate_rule('never', 'semantic', 'false'),
          gate_rule('then', 'business', 'p.at IN (v.zoned, v.plain, v.other)')]);
RESET TimeZone;
SELECT redacted('{"at": "2026-03-04T06:06:07.500+01:00"}', '{/at}');

-- The verdict is the first failure. A later one may depend on the value.
SELECT FROM gate_define('pay', '3', '{"type": "object", "properties": {"amount": {"type": "number"}}}',
    ARRAY[gate_rule('never', 'business', 'false'), gate_rule('small', 'business', 'p.amount < 100')]);
SELECT redacted('{"amount": 500}', '{/amount}');
