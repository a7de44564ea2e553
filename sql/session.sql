\i test/fixtures/fresh.sql
-- Some of this breaks contracts on purpose.
ALTER EVENT TRIGGER gatecheck_ddl DISABLE;
-- Nothing that a caller sets or creates changes what a contract's SQL means.
\pset tuples_only on
\pset format unaligned
\set VERBOSITY terse

CREATE ROLE regress_session_owner;
CREATE ROLE regress_session_agent;
GRANT EXECUTE ON FUNCTION gate_define TO regress_session_owner;
GRANT CREATE ON SCHEMA public TO regress_session_owner;
CREATE SCHEMA regress_session_other AUTHORIZATION regress_session_agent;
GRANT USAGE ON SCHEMA regress_session_other TO PUBLIC;

SET ROLE regress_session_owner;
CREATE TABLE limits (id int PRIMARY KEY, most int CHECK (most < 1000), tags int[]);
CREATE INDEX ON limits USING gin (tags);
INSERT INTO limits SELECT i, 10, '{1}' FROM generate_series(1, 500) i;
CREATE TABLE audit (line text);
CREATE FUNCTION most() RETURNS int STABLE LANGUAGE plpgsql AS 'BEGIN RETURN (SELECT max(most) FROM limits); END';
CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO audit VALUES (concat_ws(' ', current_user, current_setting('search_path')));
    RETURN NEW;
END $$;
CREATE TRIGGER audit AFTER UPDATE ON limits FOR EACH ROW EXECUTE FUNCTION audit();

CREATE FUNCTION define(operation text, VARIADIC steps gate_step[]) RETURNS void LANGUAGE sql AS $$
    SELECT gate_define(operation, '1', '{"type": "object", "properties": {"n": {"type": "integer"},
        "s": {"type": "string"}, "at": {"type": "string", "format": "date-time"}}}', steps, require_key => false);
    SELECT gate_grant(operation, 'regress_session_agent');
$$;

SET TimeZone = 'Asia/Tokyo';
SET default_text_search_config = 'simple';
-- Only immutable functions, which entering a session must cover by itself.
SELECT define('basic', gate_effect($$SELECT (p.n / 3::float8)::text AS float, decode(p.s, 'escape')::text AS bytes,
    quote_ident(p.s) AS name, 'a\b' AS backslash, '{NULL}'::text[] AS nulls, p.n = NULL AS equals$$));
-- Dates and times, which do not need the search path.
SELECT define('times', gate_effect($$SELECT left(p.at::text, 10) AS day, (p.at - '2020-01-01 00:00Z')::text AS since,
    concat('3/02/2020')::date::text AS typed, concat('2020-01-01 00:00 EST')::timestamptz::text AS zoned$$));
-- Everything else.
SELECT define('names', gate_read('r', $$SELECT most() AS most, to_tsvector(p.s)::text AS words,
        (SELECT count(*) FROM limits WHERE tags @> '{1}') AS tagged, xmlelement(name x, p.s::bytea)::text AS xml$$),
    gate_label('saw', $$concat_ws(' ', r.most, r.words, r.tagged, r.xml)$$));
SELECT define('write', gate_effect('UPDATE limits SET most = p.n WHERE id = 1'));
RESET TimeZone;

CREATE VIEW answers AS
SELECT operation, action, coalesce(result, labels)
FROM (VALUES ('basic', '{"n": 1, "s": "ab"}'), ('times', '{"n": 3, "s": "EST", "at": "2020-01-31T20:00:00Z"}'),
             ('names', '{"s": "cats"}'), ('write', '{"n": 10}'), ('write', '{"n": 5000}')) v (name, proposal),
     gate_admit(name, proposal);
GRANT SELECT ON answers TO PUBLIC;

SET ROLE regress_session_agent;
TABLE answers;

CREATE TEMP TABLE limits AS SELECT 999 AS most;
CREATE TEMP TABLE audit (line text);
GRANT ALL ON pg_temp.limits, pg_temp.audit TO PUBLIC;
CREATE FUNCTION regress_session_other.most() RETURNS int RETURN 888;
CREATE FUNCTION regress_session_other.quote_ident(text) RETURNS text RETURN 'mine';
SET search_path = pg_temp, regress_session_other, public, pg_catalog;
SET TimeZone = 'America/Lima';
SET timezone_abbreviations = 'Australia';
SET DateStyle = 'German, DMY';
SET IntervalStyle = 'iso_8601';
SET extra_float_digits = -10;
SET bytea_output = 'escape';
SET xmlbinary = 'hex';
SET quote_all_identifiers = on;
SET array_nulls = off;
SET transform_null_equals = on;
SET standard_conforming_strings = off;
SET default_text_search_config = 'english';
SET gin_fuzzy_search_limit = 1;
SET enable_indexscan = off;
SET exit_on_error = on;
-- With the plans made before, and then with plans made under these settings.
TABLE answers;
REVOKE USAGE ON SCHEMA regress_session_other FROM PUBLIC;
GRANT USAGE ON SCHEMA regress_session_other TO PUBLIC;
TABLE answers;

-- The caller has its own settings back.
SELECT current_user, current_setting('search_path'), current_setting('TimeZone'), current_setting('DateStyle'),
       current_setting('row_security'), current_setting('enable_seqscan'), current_setting('exit_on_error')
FROM gate_admit('write', '{"n": 5000}');
RESET ALL;
SELECT count(*) FROM pg_temp.audit;
RESET ROLE;
SELECT line, count(*) FROM public.audit GROUP BY 1;

-- A function's plans, which hold values, are not printed.
SET ROLE regress_session_owner;
SELECT define('printing', gate_effect($$SELECT current_setting('debug_print_parse') AS parse,
    current_setting('debug_print_rewritten') AS rewritten, current_setting('debug_print_plan') AS plan$$));
SET ROLE regress_session_agent;
SET debug_print_parse = on;
SET debug_print_rewritten = on;
SET debug_print_plan = on;
SELECT result FROM gate_admit('printing', '{}');
RESET ALL;

-- A temporary table does not stand in for one that has gone.
RESET ROLE;
ALTER TABLE public.limits RENAME TO former;
ALTER TABLE pg_temp.limits ADD id int;
SET ROLE regress_session_agent;
SELECT action FROM gate_admit('write', '{"n": 1}');
RESET ROLE;

SET client_min_messages = warning;
DROP OWNED BY regress_session_owner, regress_session_agent CASCADE;
DROP ROLE regress_session_owner, regress_session_agent;
