--
-- PostgreSQL database dump
--


-- Dumped from database version 15.20 (Debian 15.20-0+deb12u1)
-- Dumped by pg_dump version 15.20 (Debian 15.20-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: gatecheck; Type: EXTENSION; Schema: -; Owner: -
--

CREATE EXTENSION IF NOT EXISTS gatecheck WITH SCHEMA public;


--
-- Name: EXTENSION gatecheck; Type: COMMENT; Schema: -; Owner: 
--

COMMENT ON EXTENSION gatecheck IS 'admit writes proposed by a language model, checked against live rows';


--
-- Name: more; Type: SCHEMA; Schema: -; Owner: Shop Owner
--

CREATE SCHEMA more;


ALTER SCHEMA more OWNER TO "Shop Owner";

--
-- Name: shop; Type: SCHEMA; Schema: -; Owner: Shop Owner
--

CREATE SCHEMA shop;


ALTER SCHEMA shop OWNER TO "Shop Owner";

--
-- Name: answer(text); Type: FUNCTION; Schema: more; Owner: Shop Owner
--

CREATE FUNCTION more.answer(statement text) RETURNS text
    LANGUAGE plpgsql
    SET search_path TO 'more', 'public'
    AS $$
DECLARE
    answer text;
BEGIN
    EXECUTE statement INTO answer;
    RETURN answer;
END $$;


ALTER FUNCTION more.answer(statement text) OWNER TO "Shop Owner";

--
-- Name: calls(text[]); Type: FUNCTION; Schema: more; Owner: Shop Owner
--

CREATE FUNCTION more.calls(VARIADIC proposals text[]) RETURNS text
    LANGUAGE sql
    RETURN (SELECT json_build_object('stop_reason', 'tool_use', 'content', json_agg(json_build_object('type', 'tool_use', 'id', ('c'::text || u.n), 'name', 'sell', 'input', (u.p)::json))) AS json_build_object FROM unnest(calls.proposals) WITH ORDINALITY u(p, n));


ALTER FUNCTION more.calls(VARIADIC proposals text[]) OWNER TO "Shop Owner";

SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: stock; Type: TABLE; Schema: more; Owner: Shop Owner
--

CREATE TABLE more.stock (
    item text NOT NULL,
    price numeric NOT NULL,
    units integer NOT NULL
);


ALTER TABLE more.stock OWNER TO "Shop Owner";

--
-- Name: define(); Type: FUNCTION; Schema: more; Owner: Shop Owner
--

CREATE FUNCTION more.define() RETURNS text
    LANGUAGE sql
    RETURN public.gate_define('sell'::text, '1'::text, '{"type": "object", "required": ["lines"], "properties": {"lines": {"type": "array",
        "items": {"type": "object", "required": ["item", "units"],
                  "properties": {"item": {"type": "string"}, "units": {"type": "integer"}}}}}}'::json, ARRAY[public.gate_each('line'::text, 'p.lines'::text), public.gate_lock('s'::text, 'more.stock'::regclass, 's.item = line.item'::text, owner => 'true'::text), public.gate_mutex('till'::text, '1'::text), public.gate_read('sold'::text, 'SELECT count(*) AS sales FROM shop.orders'::text), public.gate_total('cost'::text, 's.price * line.units'::text), public.gate_rule('in_stock'::text, 'business'::text, 'line.units <= s.units'::text, repairable => true), public.gate_rule('cheap'::text, 'policy'::text, 'cost.value < 100'::text), public.gate_label('kind'::text, '''sale'''::text), public.gate_effect('INSERT INTO sales VALUES (s.item, line.units) RETURNING units'::text), public.gate_effect('UPDATE stock SET units = units - line.units WHERE item = s.item'::text)], keep => 'all'::text, hold_for => '1000 years'::interval);


ALTER FUNCTION more.define() OWNER TO "Shop Owner";

--
-- Name: receipt_of(text); Type: FUNCTION; Schema: more; Owner: Shop Owner
--

CREATE FUNCTION more.receipt_of(key text) RETURNS uuid
    LANGUAGE sql
    RETURN (SELECT r.id FROM public.gate_receipts r WHERE (r.key = receipt_of.key) ORDER BY r.decided_at LIMIT 1);


ALTER FUNCTION more.receipt_of(key text) OWNER TO "Shop Owner";

--
-- Name: said(public.gate_receipt); Type: FUNCTION; Schema: more; Owner: Shop Owner
--

CREATE FUNCTION more.said(r public.gate_receipt) RETURNS text
    LANGUAGE sql
    RETURN concat_ws(' '::text, (r).id, (r).action, (r).gate, (r).rule, (r).code, (r).retry, (r).result, (r).replayed, (r).labels);


ALTER FUNCTION more.said(r public.gate_receipt) OWNER TO "Shop Owner";

--
-- Name: sale(text, integer); Type: FUNCTION; Schema: more; Owner: Shop Owner
--

CREATE FUNCTION more.sale(item text, units integer) RETURNS text
    LANGUAGE sql
    RETURN json_build_object('lines', json_build_array(json_build_object('item', item, 'units', units)));


ALTER FUNCTION more.sale(item text, units integer) OWNER TO "Shop Owner";

--
-- Name: credits; Type: TABLE; Schema: shop; Owner: Shop Owner
--

CREATE TABLE shop.credits (
    id integer NOT NULL,
    order_id text NOT NULL,
    amount numeric NOT NULL
)
PARTITION BY RANGE (id);


ALTER TABLE shop.credits OWNER TO "Shop Owner";

--
-- Name: orders; Type: TABLE; Schema: shop; Owner: Shop Owner
--

CREATE TABLE shop.orders (
    id text NOT NULL,
    tenant text NOT NULL,
    total numeric NOT NULL,
    refunded numeric DEFAULT 0 NOT NULL,
    extras jsonb DEFAULT '{}'::jsonb NOT NULL,
    CONSTRAINT orders_extras_check CHECK (public.gate_matches('{"type": "object"}'::jsonb, extras))
);


ALTER TABLE shop.orders OWNER TO "Shop Owner";

--
-- Name: refunds; Type: TABLE; Schema: shop; Owner: Shop Owner
--

CREATE TABLE shop.refunds (
    receipt uuid NOT NULL,
    order_id text NOT NULL,
    amount numeric NOT NULL
);


ALTER TABLE shop.refunds OWNER TO "Shop Owner";

--
-- Name: balanced(); Type: FUNCTION; Schema: shop; Owner: Shop Owner
--

CREATE FUNCTION shop.balanced() RETURNS boolean
    LANGUAGE sql
    RETURN ((SELECT sum(orders.refunded) AS sum FROM shop.orders) = ((SELECT sum(refunds.amount) AS sum FROM shop.refunds) + (SELECT sum(credits.amount) AS sum FROM shop.credits)));


ALTER FUNCTION shop.balanced() OWNER TO "Shop Owner";

--
-- Name: send(text, numeric, uuid, text); Type: FUNCTION; Schema: shop; Owner: Shop Owner
--

CREATE FUNCTION shop.send(key text, amount numeric, repair_of uuid DEFAULT NULL::uuid, order_id text DEFAULT 'a'::text) RETURNS text
    LANGUAGE sql
    RETURN (SELECT concat_ws(' '::text, gate_admit.action, gate_admit.code, CASE WHEN gate_admit.replayed THEN 'replayed'::text ELSE NULL::text END) AS concat_ws FROM public.gate_admit('refund'::text, (json_build_object('order', send.order_id, 'amount', send.amount))::text, '{"actor": "bot", "tenant": "t1"}'::jsonb, send.key, send.repair_of) gate_admit(id, action, gate, rule, code, category, retry, violations, proposal, result, replayed, operation, version, labels, trace));


ALTER FUNCTION shop.send(key text, amount numeric, repair_of uuid, order_id text) OWNER TO "Shop Owner";

--
-- Name: asked; Type: TABLE; Schema: more; Owner: Shop Owner
--

CREATE TABLE more.asked (
    place integer NOT NULL,
    statement text,
    answer text
);


ALTER TABLE more.asked OWNER TO "Shop Owner";

--
-- Name: asked_place_seq; Type: SEQUENCE; Schema: more; Owner: Shop Owner
--

CREATE SEQUENCE more.asked_place_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


ALTER TABLE more.asked_place_seq OWNER TO "Shop Owner";

--
-- Name: asked_place_seq; Type: SEQUENCE OWNED BY; Schema: more; Owner: Shop Owner
--

ALTER SEQUENCE more.asked_place_seq OWNED BY more.asked.place;


--
-- Name: pen_sale; Type: VIEW; Schema: more; Owner: Shop Owner
--

CREATE VIEW more.pen_sale WITH (security_invoker='true') AS
 SELECT gate_admit.action,
    gate_admit.replayed
   FROM public.gate_admit('sell'::text, '{"lines": [{"item": "pen", "units": 1}]}'::text, key => 'viewed'::text) gate_admit(id, action, gate, rule, code, category, retry, violations, proposal, result, replayed, operation, version, labels, trace);


ALTER TABLE more.pen_sale OWNER TO "Shop Owner";

--
-- Name: refusals; Type: VIEW; Schema: more; Owner: Shop Owner
--

CREATE VIEW more.refusals AS
 SELECT gate_receipts.key,
    gate_receipts.code
   FROM public.gate_receipts
  WHERE (gate_receipts.action = 'reject'::text);


ALTER TABLE more.refusals OWNER TO "Shop Owner";

--
-- Name: sales; Type: TABLE; Schema: more; Owner: Shop Owner
--

CREATE TABLE more.sales (
    item text,
    units integer
);


ALTER TABLE more.sales OWNER TO "Shop Owner";

--
-- Name: saved; Type: TABLE; Schema: more; Owner: Shop Owner
--

CREATE TABLE more.saved (
    receipt public.gate_receipt
);


ALTER TABLE more.saved OWNER TO "Shop Owner";

--
-- Name: visits; Type: TABLE; Schema: more; Owner: Shop Owner
--

CREATE TABLE more.visits (
    day date
);


ALTER TABLE more.visits OWNER TO "Shop Owner";

--
-- Name: waiting; Type: MATERIALIZED VIEW; Schema: more; Owner: Shop Owner
--

CREATE MATERIALIZED VIEW more.waiting AS
 SELECT gate_holds.key,
    gate_holds.rules
   FROM public.gate_holds
  WITH NO DATA;


ALTER TABLE more.waiting OWNER TO "Shop Owner";

--
-- Name: credits_low; Type: TABLE; Schema: shop; Owner: Shop Owner
--

CREATE TABLE shop.credits_low (
    id integer NOT NULL,
    order_id text NOT NULL,
    amount numeric NOT NULL
);


ALTER TABLE shop.credits_low OWNER TO "Shop Owner";

--
-- Name: credits_low; Type: TABLE ATTACH; Schema: shop; Owner: Shop Owner
--

ALTER TABLE ONLY shop.credits ATTACH PARTITION shop.credits_low FOR VALUES FROM (0) TO (100);


--
-- Name: asked place; Type: DEFAULT; Schema: more; Owner: Shop Owner
--

ALTER TABLE ONLY more.asked ALTER COLUMN place SET DEFAULT nextval('more.asked_place_seq'::regclass);


--
-- Data for Name: attachment; Type: TABLE DATA; Schema: gatecheck; Owner: nobody
--

COPY gatecheck.attachment (relation, operation, proposal, context, observe, settings, renamed) FROM stdin;
shop.credits	credit	\N	\N	f	{"lc_time": "C.UTF-8", "TimeZone": "Etc/UTC", "lc_numeric": "C.UTF-8", "lc_monetary": "C.UTF-8", "search_path": "pg_catalog, shop, public, pg_temp", "timezone_abbreviations": "Default", "default_text_search_config": "pg_catalog.english"}	{}
\.


--
-- Data for Name: evidence; Type: TABLE DATA; Schema: gatecheck; Owner: nobody
--

COPY gatecheck.evidence (id, decided_at, tenant, operation, raw, context, details, facts) FROM stdin;
01a2d6d5-ce4a-76e5-9da8-fea14b9aff82	2027-01-02 14:37:45.930431+00	t1	refund	{"order" : "a", "amount" : 5000}	{"actor": "bot", "tenant": "t1"}	[{"code": "within_balance", "path": "/amount", "rule": "within_balance", "detail": null}]	{"o": {"total": 1000, "refunded": 3}}
01a2d6d5-ce4a-7dca-af25-59a7e022ab7a	2027-01-02 14:37:45.930862+00	t1	refund	{"order" : "a", "amount" : 200}	{"actor": "bot", "tenant": "t1"}	[{"code": "small", "path": "/amount", "rule": "small", "detail": null}]	{"o": {"total": 1000, "refunded": 3}}
01a2d6d5-ced4-7e41-80eb-de89449b69f9	2027-01-02 14:37:46.068891+00		sell	{"lines": [{"item": "pen", "units": 1}]}	{}	[]	{"s": [{"price": 2, "units": 1000}]}
01a2d6d5-cede-7e9f-a858-c4e51ccf376f	2027-01-02 14:37:46.078914+00	t7	sell	{"lines" : [{"item" : "pen", "units" : 1}]}	{"actor": "Zoë", "tenant": "t7"}	[]	{"s": [{"price": 2, "units": 999}]}
01a2d6d5-cedf-71ca-a35d-b622a6f421f3	2027-01-02 14:37:46.079112+00		sell	no JSON	{}	[{"code": "invalid_json", "path": "", "rule": "json_parse", "detail": "expected an object, an array, a string in double quotes, a number, true, false or null at line 1, column 1"}]	{}
01a2d6d5-cedf-7404-adc2-b96e197b6895	2027-01-02 14:37:46.079251+00		sell	{"lines" : [{"item" : "pen", "units" : 5000}]}	{}	[{"code": "in_stock", "path": "/lines/0", "rule": "in_stock", "detail": null}]	{"s": [{"price": 2, "units": 998}]}
01a2d6d5-cedf-7de3-b302-0ff018ebbef1	2027-01-02 14:37:46.079868+00		sell	{"lines" : [{"item" : "pen", "units" : 5}]}	{}	[]	{"s": [{"price": 2, "units": 998}]}
01a2d6d5-cee0-711a-819d-7f60075ed774	2027-01-02 14:37:46.080069+00		sell	{"lines" : [{"item" : "desk", "units" : 1}]}	{}	[{"code": "cheap", "path": "", "rule": "cheap", "detail": null}]	{"s": [{"price": 300, "units": 1000}]}
01a2d6d5-cee0-7706-8620-514fbf0cf210	2027-01-02 14:37:46.080439+00		sell	{"lines" : [{"item" : "desk", "units" : 2}]}	{}	[{"code": "cheap", "path": "", "rule": "cheap", "detail": null}]	{"s": [{"price": 300, "units": 1000}]}
01a2d6d5-cee0-79f3-a8e7-61b875f8274c	2027-01-02 14:37:46.080622+00		sell	{"lines" : [{"item" : "desk", "units" : 3}]}	{}	[{"code": "cheap", "path": "", "rule": "cheap", "detail": null}]	{"s": [{"price": 300, "units": 1000}]}
01a2d6d5-ceeb-787a-9e74-dc3323cc4e10	2027-01-02 14:37:46.09153+00		sell	{"lines" : [{"item" : "pen", "units" : 2}]}	{}	[]	{"s": [{"price": 2, "units": 993}]}
01a2d6d5-ceeb-7a00-aac6-4d2e3f63cbe1	2027-01-02 14:37:46.091625+00		sell	{"lines" : [{"item" : "pen", "units" : 3}]}	{}	[]	{"s": [{"price": 2, "units": 991}]}
01a2d6d5-ceeb-7b1a-ab8d-871fd61932fe	2027-01-02 14:37:46.091694+00		sell	{"lines" : [{"item" : "pen", "units" : 9000}]}	{}	[{"code": "in_stock", "path": "/lines/0", "rule": "in_stock", "detail": null}]	{"s": [{"price": 2, "units": 988}]}
01a2d6d5-ceec-7249-aa44-43692caa4e28	2027-01-02 14:37:46.092143+00		sell	{"lines" : [{"item" : "pen", "units" : 2}]}	{}	[]	{"s": [{"price": 2, "units": 988}]}
01a2d6d5-ceec-7389-9d46-87a0102c9d68	2027-01-02 14:37:46.092221+00		sell	{"lines" : [{"item" : "pen", "units" : 4}]}	{}	[]	{"s": [{"price": 2, "units": 986}]}
01a2d6d5-ceec-7641-bf95-afcc6d18ab6d	2027-01-02 14:37:46.092391+00		sell	{}	{}	[{"code": "not_a_proposal", "path": "", "rule": "response_complete", "detail": "expected a tool call or an answer in JSON"}]	{}
01a2d6d5-cef6-73e3-ba3a-c8efc251c9a1	2027-01-02 14:37:46.102243+00		sell	{"lines": [{"item": "desk", "units": 2}]}	{}	[]	{"s": [{"price": 300, "units": 1000}]}
\.


--
-- Data for Name: fixture; Type: TABLE DATA; Schema: gatecheck; Owner: nobody
--

COPY gatecheck.fixture (operation, name, tenant, proposal, context, facts, action, rule, details, receipt) FROM stdin;
refund	too much	t1	{"order" : "a", "amount" : 5000}	{"actor": "bot", "tenant": "t1"}	{"o": {"total": 1000, "refunded": 3}}	reject	within_balance	[{"code": "within_balance", "path": "/amount", "rule": "within_balance", "detail": null}]	01a2d6d5-ce4a-76e5-9da8-fea14b9aff82
sell	a pen	t7	{"lines" : [{"item" : "pen", "units" : 1}]}	{"actor": "Zoë", "tenant": "t7"}	{"s": [{"price": 2, "units": 999}]}	commit	\N	[]	01a2d6d5-cede-7e9f-a858-c4e51ccf376f
\.


--
-- Data for Name: hold; Type: TABLE DATA; Schema: gatecheck; Owner: nobody
--

COPY gatecheck.hold (id, expires_at, tenant, operation, proposer, caller, given, proposal, context, seen, outcome, note) FROM stdin;
01a2d6d5-ce4a-7dca-af25-59a7e022ab7a	3027-01-02 14:37:45.930906+00	t1	refund	bot	Shop Owner	{"order": "a", "amount": 200}	\N	{"actor": "bot", "tenant": "t1"}	{"2.0": {"path": "/amount", "rule": "small", "values": {}}}	\N	\N
01a2d6d5-cee0-79f3-a8e7-61b875f8274c	3027-01-02 14:37:46.080674+00		sell	nobody	Shop Owner	{"lines": [{"item": "desk", "units": 3}]}	\N	{}	{"6.0": {"path": "", "rule": "cheap", "values": {"cost.value": 900}}}	\N	\N
01a2d6d5-cee0-711a-819d-7f60075ed774	3027-01-02 14:37:46.080125+00		sell	nobody	Shop Owner	\N	\N	\N	\N	01a2d6d5-cef5-7a8b-b997-bfa69b273665	too dear
01a2d6d5-cee0-7706-8620-514fbf0cf210	3027-01-02 14:37:46.080494+00		sell	nobody	Shop Owner	\N	\N	\N	\N	01a2d6d5-cef6-73e3-ba3a-c8efc251c9a1	\N
\.


--
-- Data for Name: operation; Type: TABLE DATA; Schema: gatecheck; Owner: nobody
--

COPY gatecheck.operation (operation, owner) FROM stdin;
credit	"Shop Owner"
refund	"Shop Owner"
visit	"Shop Owner"
sell	"Shop Owner"
\.


--
-- Data for Name: privilege; Type: TABLE DATA; Schema: gatecheck; Owner: nobody
--

COPY gatecheck.privilege (operation, role, privilege, context) FROM stdin;
refund	agent	admit	{"tenant": "t1"}
refund	reviewer	review	\N
\.


--
-- Data for Name: receipt; Type: TABLE DATA; Schema: gatecheck; Owner: nobody
--

COPY gatecheck.receipt (id, decided_at, validate_us, lock_wait_us, effect_us, seq, call, attempt, repairable, caller_writes, tenant, key, operation, version, contract_hash, caller, action, fingerprint, gate, rule, code, category, retry, labels, model, correlation_id, repair_of, observes, reviewer, expires_at, actor, scope, violations, result, place, content) FROM stdin;
01a2d6d5-ce3a-780c-a831-174343c9b0e8	2027-01-02 14:37:45.914503+00	7	5	309	1	0	1	f	f	t1	pruned	refund	2	\\xc89e38bdb4111bb8121c197b446205c655fe0404c42bb5a35c6d69abf89608c3	\N	commit	\\x03af4cc6fbcb7e3fba9d32eae6ac31618618daf20f76c49050d399ed950205ac	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	bot	\N	\N	{"amount": 1}	\N	\N
01a2d6d5-ce4a-7249-aa9b-716a9996d965	2027-01-02 14:37:45.930143+00	5	5	83	1	0	1	f	f	t1	paid	refund	2	\\xc89e38bdb4111bb8121c197b446205c655fe0404c42bb5a35c6d69abf89608c3	Shop Owner	commit	\\x9995034428836e2090664202230b32195db7c199d85b72c797d977c58290e50b	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	bot	\N	\N	{"amount": 2}	\N	\N
01a2d6d5-ce4a-76e5-9da8-fea14b9aff82	2027-01-02 14:37:45.930431+00	3	26	0	1	0	1	t	f	t1	refused	refund	2	\\xc89e38bdb4111bb8121c197b446205c655fe0404c42bb5a35c6d69abf89608c3	Shop Owner	reject	\\x08297122468903003ac7b19914e8e988c3b0f4e8a90f7f91258bf0719ad1a7d1	business	within_balance	within_balance	invariant_error	inspect	\N	\N	\N	\N	\N	\N	\N	bot	\\xf5b4bbaf06feb6aa071bc01fcbc0f7d4	[{"code": "within_balance", "path": "/amount", "rule": "within_balance", "detail": null}]	\N	\N	\N
01a2d6d5-ce4a-7dca-af25-59a7e022ab7a	2027-01-02 14:37:45.930862+00	3	5	0	1	0	1	f	f	t1	held	refund	2	\\xc89e38bdb4111bb8121c197b446205c655fe0404c42bb5a35c6d69abf89608c3	Shop Owner	hold_for_review	\\x1372ec1f10c9b480a82968d50d4f89f0f475249cad2a993346956874720206d8	policy	small	small	needs_review	never	\N	\N	\N	\N	\N	\N	3027-01-02 14:37:45.930906+00	bot	\\xf5b4bbaf06feb6aa071bc01fcbc0f7d4	[{"code": "small", "path": "/amount", "rule": "small", "detail": null}]	\N	\N	\N
01a2d6d5-ce53-7347-9dad-8c86446e6643	2027-01-02 14:37:45.939205+00	3	4	32	\N	0	1	f	f		\N	credit	1	\\xa8f65e4e3167a88569b2893f1bc6267e9c2a95a49e951aef68f0238eea619baf	Shop Owner	commit	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N
01a2d6d5-ce53-76fd-90e5-bb7ef15e5261	2027-01-02 14:37:45.939437+00	3	1	6	\N	0	1	f	f		\N	credit	1	\\xa8f65e4e3167a88569b2893f1bc6267e9c2a95a49e951aef68f0238eea619baf	Shop Owner	commit	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N
01a2d6d5-ced4-7e41-80eb-de89449b69f9	2027-01-02 14:37:46.068891+00	8	8	147	1	0	1	f	f		viewed	sell	1	\\x9b66d3f21a16c2cf644a5dcd26486e341c01c24c02ae36d618f1e8ad87c8bc84	Shop Owner	commit	\\x5868158f3e8874fc98e1d7af9259b9e78f0cc9086f84ac9a337704c5166990df	\N	\N	\N	\N	\N	{"kind": "sale"}	\N	\N	\N	\N	\N	\N	\N	\N	\N	{"units": [1]}	\N	\N
01a2d6d5-cede-7e9f-a858-c4e51ccf376f	2027-01-02 14:37:46.078914+00	5	15	16	1	0	1	f	f	t7	one	sell	1	\\x9b66d3f21a16c2cf644a5dcd26486e341c01c24c02ae36d618f1e8ad87c8bc84	Shop Owner	commit	\\xef6d0647d1980e5513e7d58582fef94b76b8e492b39b8d03ae34bbbf19aa7f05	\N	\N	\N	\N	\N	{"kind": "sale"}	\N	\N	\N	\N	\N	\N	Zoë	\N	\N	{"units": [1]}	\N	\N
01a2d6d5-cedf-71ca-a35d-b622a6f421f3	2027-01-02 14:37:46.079112+00	2	0	0	1	0	1	f	f		garbled	sell	1	\\x9b66d3f21a16c2cf644a5dcd26486e341c01c24c02ae36d618f1e8ad87c8bc84	Shop Owner	reject	\\x996d80039e28dc3315e10dea9fcb652e45538e3634b8f227c0c57909fa734347	parser	json_parse	invalid_json	syntax_error	repair	\N	\N	\N	\N	\N	\N	\N	\N	\N	[{"code": "invalid_json", "path": "", "rule": "json_parse", "detail": "expected an object, an array, a string in double quotes, a number, true, false or null at line 1, column 1"}]	\N	\N	\N
01a2d6d5-cedf-7404-adc2-b96e197b6895	2027-01-02 14:37:46.079251+00	4	1	0	1	0	1	t	f		mended	sell	1	\\x9b66d3f21a16c2cf644a5dcd26486e341c01c24c02ae36d618f1e8ad87c8bc84	Shop Owner	reject	\\x9b7d8b57f0647df096db270016e33d48666b647cae085aee3369844e8c198b11	business	in_stock	in_stock	invariant_error	inspect	{"kind": "sale"}	\N	\N	\N	\N	\N	\N	\N	\\x792d2207bd03993ce42e340fc03be8dc	[{"code": "in_stock", "path": "/lines/0", "rule": "in_stock", "detail": null}]	\N	\N	\N
01a2d6d5-cedf-7de3-b302-0ff018ebbef1	2027-01-02 14:37:46.079868+00	5	1	12	2	0	2	f	f		mended	sell	1	\\x9b66d3f21a16c2cf644a5dcd26486e341c01c24c02ae36d618f1e8ad87c8bc84	Shop Owner	commit	\\x02c4c2d2d4875063a5cdae9b10c700f57da893e76b92c68d3cf7c285d7394ae7	\N	\N	\N	\N	\N	{"kind": "sale"}	\N	\N	01a2d6d5-cedf-7404-adc2-b96e197b6895	\N	\N	\N	\N	\\x792d2207bd03993ce42e340fc03be8dc	\N	{"units": [5]}	\N	\N
01a2d6d5-cee0-711a-819d-7f60075ed774	2027-01-02 14:37:46.080069+00	4	3	0	1	0	1	f	f		denied	sell	1	\\x9b66d3f21a16c2cf644a5dcd26486e341c01c24c02ae36d618f1e8ad87c8bc84	Shop Owner	hold_for_review	\\x9af3273027d39573507bd0bb7de18d60789e0eca8f3f43446714aac09b80912d	policy	cheap	cheap	needs_review	never	{"kind": "sale"}	\N	\N	\N	\N	\N	3027-01-02 14:37:46.080125+00	\N	\\x5942fbbedf6db499ed28551a89bc5187	[{"code": "cheap", "path": "", "rule": "cheap", "detail": null}]	\N	\N	\N
01a2d6d5-cee0-7706-8620-514fbf0cf210	2027-01-02 14:37:46.080439+00	4	4	0	1	0	1	f	f		approved	sell	1	\\x9b66d3f21a16c2cf644a5dcd26486e341c01c24c02ae36d618f1e8ad87c8bc84	Shop Owner	hold_for_review	\\xb52ca0c12ee7236212314d03e17b746de4ee0152ce195a5abe4af079cfdc6450	policy	cheap	cheap	needs_review	never	{"kind": "sale"}	\N	\N	\N	\N	\N	3027-01-02 14:37:46.080494+00	\N	\\x5942fbbedf6db499ed28551a89bc5187	[{"code": "cheap", "path": "", "rule": "cheap", "detail": null}]	\N	\N	\N
01a2d6d5-cee0-79f3-a8e7-61b875f8274c	2027-01-02 14:37:46.080622+00	4	3	0	1	0	1	f	f		waits	sell	1	\\x9b66d3f21a16c2cf644a5dcd26486e341c01c24c02ae36d618f1e8ad87c8bc84	Shop Owner	hold_for_review	\\x2c7921e8f2c7f771d5a19ced54401fee868ea297379840f41355b1784b025096	policy	cheap	cheap	needs_review	never	{"kind": "sale"}	\N	\N	\N	\N	\N	3027-01-02 14:37:46.080674+00	\N	\\x5942fbbedf6db499ed28551a89bc5187	[{"code": "cheap", "path": "", "rule": "cheap", "detail": null}]	\N	\N	\N
01a2d6d5-ceeb-787a-9e74-dc3323cc4e10	2027-01-02 14:37:46.09153+00	3	1	18	1	0	1	f	f		response	sell	1	\\x9b66d3f21a16c2cf644a5dcd26486e341c01c24c02ae36d618f1e8ad87c8bc84	Shop Owner	commit	\\x1f574fbc43b392558796261677c9c2b5182c033b0000c1c4a378038f57bf1898	\N	\N	\N	\N	\N	{"kind": "sale"}	\N	\N	\N	\N	\N	\N	\N	\N	\N	{"units": [2]}	1	\\x1f574fbc43b392558796261677c9c2b5182c033b0000c1c4a378038f57bf1898
01a2d6d5-ceeb-7a00-aac6-4d2e3f63cbe1	2027-01-02 14:37:46.091625+00	2	1	8	1	1	1	f	f		response	sell	1	\\x9b66d3f21a16c2cf644a5dcd26486e341c01c24c02ae36d618f1e8ad87c8bc84	Shop Owner	commit	\\xb9af5d7362c89cbe3bc8480267700cd793c1343c70a9519a6fe38cffa3a36130	\N	\N	\N	\N	\N	{"kind": "sale"}	\N	\N	\N	\N	\N	\N	\N	\N	\N	{"units": [3]}	2	\\xb9af5d7362c89cbe3bc8480267700cd793c1343c70a9519a6fe38cffa3a36130
01a2d6d5-ceeb-7b1a-ab8d-871fd61932fe	2027-01-02 14:37:46.091694+00	2	1	0	1	2	1	t	f		response	sell	1	\\x9b66d3f21a16c2cf644a5dcd26486e341c01c24c02ae36d618f1e8ad87c8bc84	Shop Owner	reject	\\x642afb75a19dbcf0cdf90af1da829dcea158c9401a171f93c868614120af569b	business	in_stock	in_stock	invariant_error	inspect	{"kind": "sale"}	\N	\N	\N	\N	\N	\N	\N	\\x792d2207bd03993ce42e340fc03be8dc	[{"code": "in_stock", "path": "/lines/0", "rule": "in_stock", "detail": null}]	\N	3	\\x642afb75a19dbcf0cdf90af1da829dcea158c9401a171f93c868614120af569b
01a2d6d5-ceec-7249-aa44-43692caa4e28	2027-01-02 14:37:46.092143+00	2	1	12	1	0	1	f	f		atomic	sell	1	\\x9b66d3f21a16c2cf644a5dcd26486e341c01c24c02ae36d618f1e8ad87c8bc84	Shop Owner	commit	\\x1f574fbc43b392558796261677c9c2b5182c033b0000c1c4a378038f57bf1898	\N	\N	\N	\N	\N	{"kind": "sale"}	\N	\N	\N	\N	\N	\N	\N	\N	\N	{"units": [2]}	1	\\x1f574fbc43b392558796261677c9c2b5182c033b0000c1c4a378038f57bf1898
01a2d6d5-ceec-7389-9d46-87a0102c9d68	2027-01-02 14:37:46.092221+00	10	1	8	1	1	1	f	f		atomic	sell	1	\\x9b66d3f21a16c2cf644a5dcd26486e341c01c24c02ae36d618f1e8ad87c8bc84	Shop Owner	commit	\\xc4468e7528f4cf77c44e9bc1f0ee19cddbae77afa1737c922d9eef3ee91aa947	\N	\N	\N	\N	\N	{"kind": "sale"}	\N	\N	\N	\N	\N	\N	\N	\N	\N	{"units": [4]}	2	\\xc4468e7528f4cf77c44e9bc1f0ee19cddbae77afa1737c922d9eef3ee91aa947
01a2d6d5-ceec-7641-bf95-afcc6d18ab6d	2027-01-02 14:37:46.092391+00	0	0	0	1	0	1	f	f		empty	sell	1	\\x9b66d3f21a16c2cf644a5dcd26486e341c01c24c02ae36d618f1e8ad87c8bc84	Shop Owner	reject	\\x61e947ec589eed599dd84f42223698bd02c75a1faba4dc2bd87158e499d5337e	response	response_complete	not_a_proposal	incomplete	repair	\N	\N	\N	\N	\N	\N	\N	\N	\N	[{"code": "not_a_proposal", "path": "", "rule": "response_complete", "detail": "expected a tool call or an answer in JSON"}]	\N	1	\\x61e947ec589eed599dd84f42223698bd02c75a1faba4dc2bd87158e499d5337e
01a2d6d5-ceec-7b26-ac81-49222e345b37	2027-01-02 14:37:46.092697+00	4	0	94	1	0	1	f	f		visited	visit	1	\\x564759767166b8f7309846c2bd1c8bc2c8b6a35e814fd05c5a8025e1b3fd9900	Shop Owner	commit	\\x8529c0f0f2bfe0f0903ad6a691045831f230859cc9bc42271a1b0691d898a0bc	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N
01a2d6d5-cef5-7a8b-b997-bfa69b273665	2027-01-02 14:37:46.101659+00	0	0	0	2	0	1	f	f		denied	sell	1	\\x9b66d3f21a16c2cf644a5dcd26486e341c01c24c02ae36d618f1e8ad87c8bc84	Shop Owner	reject	\\x9af3273027d39573507bd0bb7de18d60789e0eca8f3f43446714aac09b80912d	policy	cheap	denied	needs_review	never	{"kind": "sale"}	\N	\N	\N	\N	ann	\N	\N	\\x5942fbbedf6db499ed28551a89bc5187	[{"code": "denied", "path": "", "rule": "cheap", "detail": "A reviewer denied it."}]	\N	\N	\N
01a2d6d5-cef6-73e3-ba3a-c8efc251c9a1	2027-01-02 14:37:46.102243+00	5	3	10	2	0	1	f	f		approved	sell	1	\\x9b66d3f21a16c2cf644a5dcd26486e341c01c24c02ae36d618f1e8ad87c8bc84	Shop Owner	commit	\\xb52ca0c12ee7236212314d03e17b746de4ee0152ce195a5abe4af079cfdc6450	\N	\N	\N	\N	\N	{"kind": "sale"}	\N	\N	\N	\N	ann	\N	\N	\\x5942fbbedf6db499ed28551a89bc5187	\N	{"units": [2]}	\N	\N
\.


--
-- Data for Name: version; Type: TABLE DATA; Schema: gatecheck; Owner: nobody
--

COPY gatecheck.version (operation, version, id, hash, state, enforced_order, defined_at, schema, context, steps, version_field, require_key, max_attempts, keep, hold_for, settings) FROM stdin;
credit	1	01a2d6d5-ce1e-708b-a3c1-5027a004c6e5	\\xa8f65e4e3167a88569b2893f1bc6267e9c2a95a49e951aef68f0238eea619baf	enforce	1	2027-01-02 14:37:45.886109+00	{"type": "object", "required": ["id", "order_id", "amount"], "properties": {\n        "id": {"type": "integer"}, "order_id": {"type": "string"}, "amount": {"type": "number"}}}	{"type": "object", "properties": {"tenant": {"type": ["string", "null"]}, "actor": {"type": ["string", "null"]}}}	[{"kind": "lock", "mode": "update", "name": "o", "match": "o.id = p.order_id", "owner": "true", "relation": "shop.orders"}, {"expr": "p.amount <= o.total - o.refunded", "gate": "business", "kind": "rule", "name": "within_balance", "repairable": false}, {"kind": "effect", "statement": "INSERT INTO credits VALUES (p.id, o.id, p.amount)", "may_be_empty": false}, {"kind": "effect", "statement": "UPDATE orders SET refunded = refunded + p.amount WHERE id = o.id", "may_be_empty": false}]	\N	t	3	failures	7 days	{"lc_time": "C.UTF-8", "TimeZone": "Etc/UTC", "lc_numeric": "C.UTF-8", "lc_monetary": "C.UTF-8", "search_path": "pg_catalog, shop, public, pg_temp", "timezone_abbreviations": "Default", "default_text_search_config": "pg_catalog.english"}
refund	1	01a2d6d5-cdf2-7e00-8306-c8d69032f9f5	\\xc89e38bdb4111bb8121c197b446205c655fe0404c42bb5a35c6d69abf89608c3	retired	1	2027-01-02 14:37:45.842984+00	{"type": "object", "required": ["order", "amount"], "properties": {\n        "order": {"type": "string"}, "amount": {"type": "number", "exclusiveMinimum": 0}}}	{"type": "object", "properties": {"tenant": {"type": ["string", "null"]}, "actor": {"type": ["string", "null"]}}}	[{"kind": "lock", "mode": "update", "name": "o", "match": "o.id = p.order", "owner": "o.tenant = ctx.tenant", "relation": "shop.orders"}, {"expr": "p.amount <= o.total - o.refunded", "gate": "business", "kind": "rule", "name": "within_balance", "repairable": true}, {"expr": "p.amount <= 100", "gate": "policy", "kind": "rule", "name": "small", "repairable": false}, {"kind": "effect", "statement": "INSERT INTO refunds VALUES (gate.receipt_id, o.id, p.amount) RETURNING amount", "may_be_empty": false}, {"kind": "effect", "statement": "UPDATE orders SET refunded = refunded + p.amount WHERE id = o.id", "may_be_empty": false}]	\N	t	3	failures	1000 years	{"lc_time": "C.UTF-8", "TimeZone": "Etc/UTC", "lc_numeric": "C.UTF-8", "lc_monetary": "C.UTF-8", "search_path": "pg_catalog, shop, public, pg_temp", "timezone_abbreviations": "Default", "default_text_search_config": "pg_catalog.english"}
refund	2	01a2d6d5-ce06-74c4-83c7-5649137b476b	\\xc89e38bdb4111bb8121c197b446205c655fe0404c42bb5a35c6d69abf89608c3	enforce	2	2027-01-02 14:37:45.862391+00	{"type": "object", "required": ["order", "amount"], "properties": {\n        "order": {"type": "string"}, "amount": {"type": "number", "exclusiveMinimum": 0}}}	{"type": "object", "properties": {"tenant": {"type": ["string", "null"]}, "actor": {"type": ["string", "null"]}}}	[{"kind": "lock", "mode": "update", "name": "o", "match": "o.id = p.order", "owner": "o.tenant = ctx.tenant", "relation": "shop.orders"}, {"expr": "p.amount <= o.total - o.refunded", "gate": "business", "kind": "rule", "name": "within_balance", "repairable": true}, {"expr": "p.amount <= 100", "gate": "policy", "kind": "rule", "name": "small", "repairable": false}, {"kind": "effect", "statement": "INSERT INTO refunds VALUES (gate.receipt_id, o.id, p.amount) RETURNING amount", "may_be_empty": false}, {"kind": "effect", "statement": "UPDATE orders SET refunded = refunded + p.amount WHERE id = o.id", "may_be_empty": false}]	\N	t	3	failures	1000 years	{"lc_time": "C.UTF-8", "TimeZone": "Etc/UTC", "lc_numeric": "C.UTF-8", "lc_monetary": "C.UTF-8", "search_path": "pg_catalog, shop, public, pg_temp", "timezone_abbreviations": "Default", "default_text_search_config": "pg_catalog.english"}
orphan	1	01a2d6d5-ce90-74a3-b283-3312070a2830	\\xa0c456d852dc2e75aaa43753b13e232222185616263884562d36dc839a45633a	enforce	1	2027-01-02 14:37:46.000422+00	{"required": ["x"]}	{"type": "object", "properties": {"tenant": {"type": ["string", "null"]}, "actor": {"type": ["string", "null"]}}}	[]	\N	t	3	failures	7 days	{"lc_time": "C.UTF-8", "TimeZone": "Etc/UTC", "lc_numeric": "C.UTF-8", "lc_monetary": "C.UTF-8", "search_path": "pg_catalog, public, pg_temp", "timezone_abbreviations": "Default", "default_text_search_config": "pg_catalog.english"}
visit	1	01a2d6d5-cebf-79d7-8d77-b823e9a641ff	\\x564759767166b8f7309846c2bd1c8bc2c8b6a35e814fd05c5a8025e1b3fd9900	enforce	1	2027-01-02 14:37:46.047675+00	{"required": ["at"], "properties": {"at": {"type": "string", "format": "date-time"}}}	{"type": "object", "properties": {"tenant": {"type": ["string", "null"]}, "actor": {"type": ["string", "null"]}}}	[{"kind": "effect", "statement": "INSERT INTO visits VALUES (p.at)", "may_be_empty": false}]	\N	t	3	failures	7 days	{"lc_time": "C.UTF-8", "TimeZone": "Etc/UTC", "lc_numeric": "C.UTF-8", "lc_monetary": "C.UTF-8", "search_path": "pg_catalog, more, public, pg_temp", "timezone_abbreviations": "Default", "default_text_search_config": "pg_catalog.english"}
sell	1	01a2d6d5-ced1-7e10-9a8e-5db54ec74c60	\\x9b66d3f21a16c2cf644a5dcd26486e341c01c24c02ae36d618f1e8ad87c8bc84	enforce	1	2027-01-02 14:37:46.065949+00	{"type": "object", "required": ["lines"], "properties": {"lines": {"type": "array",\n        "items": {"type": "object", "required": ["item", "units"],\n                  "properties": {"item": {"type": "string"}, "units": {"type": "integer"}}}}}}	{"type": "object", "properties": {"tenant": {"type": ["string", "null"]}, "actor": {"type": ["string", "null"]}}}	[{"min": 1, "kind": "each", "name": "line", "items": "p.lines"}, {"kind": "lock", "mode": "update", "name": "s", "match": "s.item = line.item", "owner": "true", "relation": "more.stock"}, {"kind": "mutex", "name": "till", "value": "1"}, {"kind": "read", "name": "sold", "query": "SELECT count(*) AS sales FROM shop.orders"}, {"kind": "total", "name": "cost", "value": "s.price * line.units"}, {"expr": "line.units <= s.units", "gate": "business", "kind": "rule", "name": "in_stock", "repairable": true}, {"expr": "cost.value < 100", "gate": "policy", "kind": "rule", "name": "cheap", "repairable": false}, {"kind": "label", "name": "kind", "value": "'sale'"}, {"kind": "effect", "statement": "INSERT INTO sales VALUES (s.item, line.units) RETURNING units", "may_be_empty": false}, {"kind": "effect", "statement": "UPDATE stock SET units = units - line.units WHERE item = s.item", "may_be_empty": false}]	\N	t	3	all	1000 years	{"lc_time": "C.UTF-8", "TimeZone": "Etc/UTC", "lc_numeric": "C.UTF-8", "lc_monetary": "C.UTF-8", "search_path": "pg_catalog, more, public, pg_temp", "timezone_abbreviations": "Default", "default_text_search_config": "pg_catalog.english"}
\.


--
-- Data for Name: asked; Type: TABLE DATA; Schema: more; Owner: Shop Owner
--

COPY more.asked (place, statement, answer) FROM stdin;
1	SELECT define()	9b66d3f21a16c2cf644a5dcd26486e341c01c24c02ae36d618f1e8ad87c8bc84
2	SELECT concat_ws(' ', hash, state, defined_at AT TIME ZONE 'UTC', owner) FROM gate_contracts WHERE operation = 'sell'	9b66d3f21a16c2cf644a5dcd26486e341c01c24c02ae36d618f1e8ad87c8bc84 enforce 2027-01-02 14:37:46.065949 "Shop Owner"
3	SELECT action || replayed FROM pen_sale	committrue
4	SELECT said(r) FROM gate_admit('sell', sale('pen', 1), '{"tenant": "t7", "actor": "Zoë"}', 'one') AS r	01a2d6d5-cede-7e9f-a858-c4e51ccf376f commit {"units": [1]} t {"kind": "sale"}
5	SELECT said(r) FROM gate_admit('sell', 'no JSON', key => 'garbled') AS r	01a2d6d5-cedf-71ca-a35d-b622a6f421f3 reject parser json_parse invalid_json repair t {}
6	SELECT said(r) FROM gate_admit('sell', sale('pen', 5000), key => 'mended') AS r	01a2d6d5-cedf-7404-adc2-b96e197b6895 reject business in_stock in_stock inspect t {"kind": "sale"}
7	SELECT said(r) FROM gate_admit('sell', sale('pen', 5), key => 'mended', repair_of => receipt_of('mended')) AS r	01a2d6d5-cedf-7de3-b302-0ff018ebbef1 commit {"units": [5]} t {"kind": "sale"}
8	SELECT said(r) FROM gate_admit('sell', sale('desk', 1), key => 'denied') AS r	01a2d6d5-cef5-7a8b-b997-bfa69b273665 reject policy cheap denied never t {"kind": "sale"}
9	SELECT said(r) FROM gate_admit('sell', sale('desk', 2), key => 'approved') AS r	01a2d6d5-cef6-73e3-ba3a-c8efc251c9a1 commit {"units": [2]} t {"kind": "sale"}
10	SELECT said(r) FROM gate_admit('sell', sale('desk', 3), key => 'waits') AS r	01a2d6d5-cee0-79f3-a8e7-61b875f8274c hold_for_review policy cheap cheap never t {"kind": "sale"}
11	SELECT string_agg(call_id || said(receipt), ';') FROM gate_admit_response('{sell}', 'anthropic',\n           calls(sale('pen', 2), sale('pen', 3), sale('pen', 9000)), key => 'response')	c101a2d6d5-ceeb-787a-9e74-dc3323cc4e10 commit {"units": [2]} t {"kind": "sale"};c201a2d6d5-ceeb-7a00-aac6-4d2e3f63cbe1 commit {"units": [3]} t {"kind": "sale"};c301a2d6d5-ceeb-7b1a-ab8d-871fd61932fe reject business in_stock in_stock inspect t {"kind": "sale"}
12	SELECT string_agg(call_id || said(receipt), ';') FROM gate_admit_response('{sell}', 'anthropic',\n           calls(sale('pen', 2), sale('pen', 4)), key => 'atomic', atomic => true)	c101a2d6d5-ceec-7249-aa44-43692caa4e28 commit {"units": [2]} t {"kind": "sale"};c201a2d6d5-ceec-7389-9d46-87a0102c9d68 commit {"units": [4]} t {"kind": "sale"}
13	SELECT string_agg(said(receipt), ';') FROM gate_admit_response('{sell}', 'anthropic', '{}', key => 'empty')	01a2d6d5-ceec-7641-bf95-afcc6d18ab6d reject response response_complete not_a_proposal repair t {}
14	SELECT said(r) FROM gate_admit('visit', '{"at": "2030-01-01T12:00:00Z"}', key => 'visited') AS r	01a2d6d5-ceec-7b26-ac81-49222e345b37 commit t {}
15	SELECT string_agg(key || code, ' ' ORDER BY key, code) FROM refusals WHERE key IN ('garbled', 'denied')	denieddenied garbledinvalid_json
16	SELECT concat_ws(' ', id, proposal, context, rules) FROM gate_holds WHERE key = 'waits'	01a2d6d5-cee0-79f3-a8e7-61b875f8274c {"lines": [{"item": "desk", "units": 3}]} {} {cheap}
17	SELECT concat_ws(' ', raw, facts, note) FROM gate_evidence WHERE id = receipt_of('denied')	{"lines" : [{"item" : "desk", "units" : 1}]} {"s": [{"price": 300, "units": 1000}]} too dear
18	SELECT string_agg(name || ok, ' ') FROM gate_replay('sell')	a pentrue
19	SELECT string_agg((receipt).action, ' ') FROM saved	reject commit
20	SELECT string_agg(item || units, ' ' ORDER BY item) FROM stock	desk998 pen982
\.


--
-- Data for Name: sales; Type: TABLE DATA; Schema: more; Owner: Shop Owner
--

COPY more.sales (item, units) FROM stdin;
pen	1
pen	1
pen	5
pen	2
pen	3
pen	2
pen	4
desk	2
\.


--
-- Data for Name: saved; Type: TABLE DATA; Schema: more; Owner: Shop Owner
--

COPY more.saved (receipt) FROM stdin;
(01a2d6d5-cef5-7a8b-b997-bfa69b273665,reject,policy,cheap,denied,needs_review,never,"[{""code"": ""denied"", ""path"": """", ""rule"": ""cheap"", ""detail"": ""A reviewer denied it.""}]",,,f,sell,1,"{""kind"": ""sale""}",)
(01a2d6d5-cef6-73e3-ba3a-c8efc251c9a1,commit,,,,,,[],"{""lines"": [{""item"": ""desk"", ""units"": 2}]}","{""units"": [2]}",f,sell,1,"{""kind"": ""sale""}",)
\.


--
-- Data for Name: stock; Type: TABLE DATA; Schema: more; Owner: Shop Owner
--

COPY more.stock (item, price, units) FROM stdin;
pen	2	982
desk	300	998
\.


--
-- Data for Name: visits; Type: TABLE DATA; Schema: more; Owner: Shop Owner
--

COPY more.visits (day) FROM stdin;
2030-01-01
\.


--
-- Data for Name: credits_low; Type: TABLE DATA; Schema: shop; Owner: Shop Owner
--

COPY shop.credits_low (id, order_id, amount) FROM stdin;
1	a	4
2	b	8
\.


--
-- Data for Name: orders; Type: TABLE DATA; Schema: shop; Owner: Shop Owner
--

COPY shop.orders (id, tenant, total, refunded, extras) FROM stdin;
theirs	t2	1000	0	{}
a	t1	1000	7	{}
b	t1	1000	8	{}
\.


--
-- Data for Name: refunds; Type: TABLE DATA; Schema: shop; Owner: Shop Owner
--

COPY shop.refunds (receipt, order_id, amount) FROM stdin;
01a2d6d5-ce3a-780c-a831-174343c9b0e8	a	1
01a2d6d5-ce4a-7249-aa9b-716a9996d965	a	2
\.


--
-- Name: asked_place_seq; Type: SEQUENCE SET; Schema: more; Owner: Shop Owner
--

SELECT pg_catalog.setval('more.asked_place_seq', 20, true);


--
-- Name: asked asked_pkey; Type: CONSTRAINT; Schema: more; Owner: Shop Owner
--

ALTER TABLE ONLY more.asked
    ADD CONSTRAINT asked_pkey PRIMARY KEY (place);


--
-- Name: stock stock_pkey; Type: CONSTRAINT; Schema: more; Owner: Shop Owner
--

ALTER TABLE ONLY more.stock
    ADD CONSTRAINT stock_pkey PRIMARY KEY (item);


--
-- Name: orders orders_pkey; Type: CONSTRAINT; Schema: shop; Owner: Shop Owner
--

ALTER TABLE ONLY shop.orders
    ADD CONSTRAINT orders_pkey PRIMARY KEY (id);


--
-- Name: refunds refunds_pkey; Type: CONSTRAINT; Schema: shop; Owner: Shop Owner
--

ALTER TABLE ONLY shop.refunds
    ADD CONSTRAINT refunds_pkey PRIMARY KEY (receipt);


--
-- Name: credits gate_attach; Type: TRIGGER; Schema: shop; Owner: Shop Owner
--

CREATE TRIGGER gate_attach BEFORE INSERT ON shop.credits FOR EACH ROW EXECUTE FUNCTION gatecheck.judge_row('credit');


--
-- Name: credits gate_attach_delete; Type: TRIGGER; Schema: shop; Owner: Shop Owner
--

CREATE TRIGGER gate_attach_delete BEFORE DELETE ON shop.credits FOR EACH ROW EXECUTE FUNCTION gatecheck.keep_row('credit');


--
-- Name: credits gate_attach_settle; Type: TRIGGER; Schema: shop; Owner: Shop Owner
--

CREATE TRIGGER gate_attach_settle AFTER INSERT ON shop.credits FOR EACH ROW WHEN ((NOT gatecheck.settle_row())) EXECUTE FUNCTION gatecheck.keep_row('credit');


--
-- Name: credits gate_attach_truncate; Type: TRIGGER; Schema: shop; Owner: Shop Owner
--

CREATE TRIGGER gate_attach_truncate BEFORE TRUNCATE ON shop.credits FOR EACH STATEMENT EXECUTE FUNCTION gatecheck.keep_row('credit');


--
-- Name: credits_low gate_attach_truncate; Type: TRIGGER; Schema: shop; Owner: Shop Owner
--

CREATE TRIGGER gate_attach_truncate BEFORE TRUNCATE ON shop.credits_low FOR EACH STATEMENT EXECUTE FUNCTION gatecheck.keep_row('credit');


--
-- Name: credits gate_attach_update; Type: TRIGGER; Schema: shop; Owner: Shop Owner
--

CREATE TRIGGER gate_attach_update AFTER UPDATE ON shop.credits FOR EACH ROW EXECUTE FUNCTION gatecheck.keep_row('credit');


--
-- Name: refunds gate_guard; Type: TRIGGER; Schema: shop; Owner: Shop Owner
--

CREATE TRIGGER gate_guard BEFORE INSERT OR DELETE OR UPDATE ON shop.refunds FOR EACH ROW EXECUTE FUNCTION gatecheck.guard_table('refund');


--
-- Name: orders gate_guard_column_refunded; Type: TRIGGER; Schema: shop; Owner: Shop Owner
--

CREATE TRIGGER gate_guard_column_refunded AFTER UPDATE ON shop.orders FOR EACH ROW WHEN (gatecheck.ungated_change(old.refunded, new.refunded, ARRAY['refund'::text, 'credit'::text])) EXECUTE FUNCTION gatecheck.guard_column('refund', 'credit');


--
-- Name: refunds gate_guard_truncate; Type: TRIGGER; Schema: shop; Owner: Shop Owner
--

CREATE TRIGGER gate_guard_truncate BEFORE TRUNCATE ON shop.refunds FOR EACH STATEMENT EXECUTE FUNCTION gatecheck.guard_table('refund');


--
-- Name: credits gate_move; Type: TRIGGER; Schema: shop; Owner: Shop Owner
--

CREATE TRIGGER gate_move BEFORE DELETE OR UPDATE ON shop.credits FOR EACH ROW EXECUTE FUNCTION gatecheck.follow_row();


--
-- Name: credits gate_moved; Type: TRIGGER; Schema: shop; Owner: Shop Owner
--

CREATE TRIGGER gate_moved AFTER INSERT ON shop.credits FOR EACH ROW WHEN (gatecheck.check_move(new.*)) EXECUTE FUNCTION gatecheck.follow_row();


--
-- Name: refunds refunds_order_id_fkey; Type: FK CONSTRAINT; Schema: shop; Owner: Shop Owner
--

ALTER TABLE ONLY shop.refunds
    ADD CONSTRAINT refunds_order_id_fkey FOREIGN KEY (order_id) REFERENCES shop.orders(id);


--
-- Name: SCHEMA more; Type: ACL; Schema: -; Owner: Shop Owner
--

GRANT USAGE ON SCHEMA more TO PUBLIC;


--
-- Name: SCHEMA shop; Type: ACL; Schema: -; Owner: Shop Owner
--

GRANT USAGE ON SCHEMA shop TO PUBLIC;


--
-- Name: FUNCTION gate_define(operation text, version text, schema json, steps public.gate_step[], context json, version_field text, state text, alongside boolean, require_key boolean, max_attempts integer, keep text, hold_for interval); Type: ACL; Schema: public; Owner: nobody
--

GRANT ALL ON FUNCTION public.gate_define(operation text, version text, schema json, steps public.gate_step[], context json, version_field text, state text, alongside boolean, require_key boolean, max_attempts integer, keep text, hold_for interval) TO "Shop Owner";


--
-- Name: FUNCTION gate_admit_response(operations text[], provider text, response text, context jsonb, key text, repair_of uuid[], atomic boolean, meta jsonb); Type: ACL; Schema: public; Owner: nobody
--

REVOKE ALL ON FUNCTION public.gate_admit_response(operations text[], provider text, response text, context jsonb, key text, repair_of uuid[], atomic boolean, meta jsonb) FROM PUBLIC;
GRANT ALL ON FUNCTION public.gate_admit_response(operations text[], provider text, response text, context jsonb, key text, repair_of uuid[], atomic boolean, meta jsonb) TO "Shop Owner" WITH GRANT OPTION;


--
-- Name: TABLE gate_evidence; Type: ACL; Schema: public; Owner: nobody
--

REVOKE SELECT ON TABLE public.gate_evidence FROM PUBLIC;
GRANT SELECT ON TABLE public.gate_evidence TO "Shop Owner";


--
-- Name: COLUMN gate_evidence.id; Type: ACL; Schema: public; Owner: nobody
--

GRANT SELECT(id) ON TABLE public.gate_evidence TO reviewer;


--
-- PostgreSQL database dump complete
--


