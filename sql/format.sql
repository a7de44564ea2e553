\i test/fixtures/fresh.sql
\pset format unaligned
\pset tuples_only on

-- How many texts there were, and those that were judged otherwise.
CREATE FUNCTION are(format text, valid boolean, VARIADIC texts text[]) RETURNS text LANGUAGE sql
    RETURN (SELECT concat_ws(' but not ', count(*) || ' texts', string_agg(quote_literal(t), ', ') FILTER (
                WHERE gate_matches(jsonb_build_object('format', format), to_jsonb(t), formats => true) <> valid))
            FROM unnest(texts) AS t);

SELECT are('date', true, '2026-01-31', '2024-02-29', '2000-02-29', '0000-01-01', '9999-12-31'),
       are('date', false, '', '2026-02-29', '1900-02-29', '2026-04-31', '2026-13-01', '2026-00-10', '2026-01-00', '2026-1-05',
           '26-01-05', '20260105', '2026/01/05', '2026-01-05 ', E'2026-01-05\n', '2026-01-05T00:00:00Z', '２026-01-05', 'today');
SELECT are('time', true, '00:00:00Z', '23:59:59.999999999z', '09:15:00+23:59', '23:59:60Z', '00:59:60+01:00', '18:59:60-05:00'),
       are('time', false, '', '09:15:00', '09:15Z', '24:00:00Z', '09:60:00Z', '09:15:60Z', '23:59:60+01:00', '09:15:00.Z',
           '09:15:00+24:00', '09:15:00+0100', '09:15:00+01', '9:15:00Z', '09:15:00,5Z');
SELECT are('date-time', true, '2026-03-01T09:15:00Z', '2026-03-01t09:15:00.25-00:00', '2016-12-31T23:59:60.5Z'),
       are('date-time', false, '2026-03-01', '2026-03-01T09:15:00', '2026-03-01 09:15:00Z', '2026-02-30T09:15:00Z',
           '2026-03-01T09:15:00Z ', '2026-03-01T09:15:00 CET', 'infinity');
SELECT are('duration', true, 'P3D', 'P5W', 'P2Y6M', 'P6M3DT4H', 'PT90M', 'PT4H0M9S'),
       are('duration', false, '', 'P', 'PT', 'P3DT', 'P3H', 'PT3D', 'P3D6M', 'P2Y3D', 'P5W3D', 'PT1.5S', '3D', 'p3d', '3 days');
SELECT are('uuid', true, '123e4567-e89b-02d3-f456-426614174000', '123E4567-E89B-12D3-A456-426614174000'),
       are('uuid', false, '', '123e4567e89b12d3a456426614174000', '{123e4567-e89b-12d3-a456-426614174000}',
           '123e4567-e89b-12d3-a456-42661417400g', '123e456-7e89b-12d3-a456-426614174000', '123e4567-e89b-12d3-a456-4266141740001');
SELECT are('hostname', true, 'a', '3com.example', 'a--b.EXAMPLE', repeat('a', 63), 'xn--bcher-kva.example', 'XN--MNCHEN-3YA',
           'xn--collegi-xma', repeat('abc.', 63) || 'a'),
       are('hostname', false, '', '.', 'a.', 'a..b', '-a', 'a-.b', 'a_b', 'a b', 'bücher.example', repeat('a', 64),
           repeat('abc.', 63) || 'ab', 'xn--', 'xn--9', 'xn--999999999999999a', 'xn--ls8h', 'xn--ab-0ea');
SELECT are('ipv4', true, '0.0.0.0', '192.0.2.255'),
       are('ipv4', false, '', '192.0.2', '192.0.2.1.1', '192.0.2.256', '192.0.02.1', '192.0.2.1/24', '192.0.2.', '1920.0.2.1');
SELECT are('ipv6', true, '::', '::2', 'a::', '2001:DB8::8', '1:2:3:4:5:6:7::', 'a:b:c:d:e:f:0:1', '::ffff:192.0.2.1', 'a:b:c:d:e:f:192.0.2.1'),
       are('ipv6', false, '', ':', ':::', ':a', 'a:', 'a::b::c', 'a:::b', 'a:b:c:d:e:f:0', 'a:b:c:d:e:f:0:1:2', 'a:b:c:d::e:f:0:1',
           'abcde::', 'g::', '192.0.2.1', '192.0.2.1::', 'fe80::1%lo', '[::2]');
SELECT are('email', true, 'a@b', 'first.last+tag@mail.example', $$o'hara@example.org$$, '"a \"b\" @"@example.org',
           'a@[192.0.2.1]', 'a@[IPv6:2001:db8::8]'),
       are('email', false, '', 'a', 'a@', '@b', 'a@b@c', '.a@b', 'a.@b', 'a..b@c', 'a b@c', '"a@b', '"a\', 'é@b', 'a@b_c', 'a@[',
           'a@[]', 'a@[2001:db8::8]', 'Ann <a@b>', 'a@b, c@d', E'a@b\nBcc: c@d', repeat('a', 65) || '@b');
SELECT are('uri', true, 'a:', 'https://u:p@example.org:8443/a%20b;c?d=/e?#f/?', 'urn:isbn:0', 'file:///tmp', 'x://[2001:db8::8]:', 'x://[v7.a:b]/'),
       are('uri', false, '', 'example.org', '/a', '//example.org', '1a:b', 'x://a b', 'x://a:b', 'x://a@b@c', 'x://[a]', 'x://[::2',
           'x:/é', 'x:%2', 'x:%zz', 'x:a#b#c', 'x:[a]');
SELECT are('uri-reference', true, '', 'a', '../a:b', '//example.org', '?a', '#', 'x:y'),
       are('uri-reference', false, ':a', '1a:b', 'a b', '\a', '#%', '//a:b');
SELECT are('json-pointer', true, '', '/', '//', '/a~0~1/0', '/é #'), are('json-pointer', false, 'a', '#/a', '/~', '/~2');
SELECT are('regex', true, '', '^[a-z\-]+\.\d{2,}$', '(?<y>\p{L})\k<y>', '(?<=a*)b'),
       are('regex', false, '(', '[', '*', 'a{', ']', '\_', '[\w-a]', '\e', '(?i)a', '\1');

-- In a contract, three formats have SQL types, whatever the session's settings.
CREATE TABLE seen (n serial, id uuid, day date, at timestamptz);
SELECT gate_define('see', '1', require_key => false, schema => '{"type": "object", "properties": {
        "id": {"type": "string", "format": "uuid"}, "day": {"type": "string", "format": "date"},
        "at": {"type": "string", "format": "date-time"}}}',
    steps => ARRAY[gate_effect('INSERT INTO seen (id, day, at) VALUES (p.id, p.day, p.at)')]) IS NOT NULL;
SET DateStyle = 'SQL, DMY';
SET TimeZone = 'Asia/Tokyo';
SELECT count(*) FILTER (WHERE action = 'commit') FROM unnest(ARRAY[
    '{"id": "123E4567-e89b-12d3-a456-426614174000", "day": "2026-03-04", "at": "2026-03-04T05:06:07.5-08:30"}',
    '{"day": "0004-02-29", "at": "0001-01-01T00:00:00+15:59"}', '{"day": "9999-12-31", "at": "9999-12-31T23:59:59.9999999Z"}',
    '{"at": "2016-12-31T23:59:60.25Z"}', '{"at": "2026-01-01T00:00:00.0000025Z"}', '{"at": "2026-01-01T00:00:00.00000251Z"}']) AS t,
    gate_admit('see', t);
SET DateStyle = 'ISO';
SET TimeZone = 'UTC';
SELECT id, day, at FROM seen ORDER BY n;
