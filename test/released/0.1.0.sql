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
-- Name: shop; Type: SCHEMA; Schema: -; Owner: Shop Owner
--

CREATE SCHEMA shop;


ALTER SCHEMA shop OWNER TO "Shop Owner";

SET default_tablespace = '';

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

SET default_table_access_method = heap;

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
-- Data for Name: attachment; Type: TABLE DATA; Schema: gatecheck; Owner: postgres
--

COPY gatecheck.attachment (relation, operation, proposal, context, observe, settings, renamed) FROM stdin;
shop.credits	credit	\N	\N	f	{"lc_time": "C", "TimeZone": "Etc/UTC", "lc_numeric": "C", "lc_monetary": "C", "search_path": "pg_catalog, shop, public, pg_temp", "timezone_abbreviations": "Default", "default_text_search_config": "pg_catalog.english"}	{}
\.


--
-- Data for Name: evidence; Type: TABLE DATA; Schema: gatecheck; Owner: postgres
--

COPY gatecheck.evidence (id, decided_at, tenant, operation, raw, context, details, facts) FROM stdin;
01a2d6be-5999-75df-ad8b-0613eae79a34	2027-01-02 14:12:08.729367+00	t1	refund	{"order" : "a", "amount" : 5000}	{"actor": "bot", "tenant": "t1"}	[{"code": "within_balance", "path": "/amount", "rule": "within_balance", "detail": null}]	{"o": {"total": 1000, "refunded": 3}}
01a2d6be-5999-7b43-9784-9dc87fec0ba7	2027-01-02 14:12:08.729704+00	t1	refund	{"order" : "a", "amount" : 200}	{"actor": "bot", "tenant": "t1"}	[{"code": "small", "path": "/amount", "rule": "small", "detail": null}]	{"o": {"total": 1000, "refunded": 3}}
\.


--
-- Data for Name: fixture; Type: TABLE DATA; Schema: gatecheck; Owner: postgres
--

COPY gatecheck.fixture (operation, name, tenant, proposal, context, facts, action, rule, details, receipt) FROM stdin;
refund	too much	t1	{"order" : "a", "amount" : 5000}	{"actor": "bot", "tenant": "t1"}	{"o": {"total": 1000, "refunded": 3}}	reject	within_balance	[{"code": "within_balance", "path": "/amount", "rule": "within_balance", "detail": null}]	01a2d6be-5999-75df-ad8b-0613eae79a34
\.


--
-- Data for Name: hold; Type: TABLE DATA; Schema: gatecheck; Owner: postgres
--

COPY gatecheck.hold (id, expires_at, tenant, operation, proposer, caller, given, proposal, context, seen, outcome, note) FROM stdin;
01a2d6be-5999-7b43-9784-9dc87fec0ba7	3027-01-02 14:12:08.729745+00	t1	refund	bot	Shop Owner	{"order": "a", "amount": 200}	\N	{"actor": "bot", "tenant": "t1"}	{"2.0": {"path": "/amount", "rule": "small", "values": {}}}	\N	\N
\.


--
-- Data for Name: operation; Type: TABLE DATA; Schema: gatecheck; Owner: postgres
--

COPY gatecheck.operation (operation, owner) FROM stdin;
credit	"Shop Owner"
refund	"Shop Owner"
\.


--
-- Data for Name: privilege; Type: TABLE DATA; Schema: gatecheck; Owner: postgres
--

COPY gatecheck.privilege (operation, role, privilege, context) FROM stdin;
refund	agent	admit	{"tenant": "t1"}
refund	reviewer	review	\N
\.


--
-- Data for Name: receipt; Type: TABLE DATA; Schema: gatecheck; Owner: postgres
--

COPY gatecheck.receipt (id, decided_at, validate_us, lock_wait_us, effect_us, seq, call, attempt, repairable, caller_writes, tenant, key, operation, version, contract_hash, caller, action, fingerprint, gate, rule, code, category, retry, labels, model, correlation_id, repair_of, observes, reviewer, expires_at, actor, scope, violations, result, place, content) FROM stdin;
01a2d6be-5996-723d-9c76-21837cdbf856	2027-01-02 14:12:08.72614+00	4	4	261	1	0	1	f	f	t1	pruned	refund	2	\\xc89e38bdb4111bb8121c197b446205c655fe0404c42bb5a35c6d69abf89608c3	\N	commit	\\x03af4cc6fbcb7e3fba9d32eae6ac31618618daf20f76c49050d399ed950205ac	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	bot	\N	\N	{"amount": 1}	\N	\N
01a2d6be-5999-72cc-8ba0-a8c9bb5f7981	2027-01-02 14:12:08.729175+00	3	3	62	1	0	1	f	f	t1	paid	refund	2	\\xc89e38bdb4111bb8121c197b446205c655fe0404c42bb5a35c6d69abf89608c3	Shop Owner	commit	\\x9995034428836e2090664202230b32195db7c199d85b72c797d977c58290e50b	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	bot	\N	\N	{"amount": 2}	\N	\N
01a2d6be-5999-75df-ad8b-0613eae79a34	2027-01-02 14:12:08.729367+00	2	21	0	1	0	1	t	f	t1	refused	refund	2	\\xc89e38bdb4111bb8121c197b446205c655fe0404c42bb5a35c6d69abf89608c3	Shop Owner	reject	\\x08297122468903003ac7b19914e8e988c3b0f4e8a90f7f91258bf0719ad1a7d1	business	within_balance	within_balance	invariant_error	inspect	\N	\N	\N	\N	\N	\N	\N	bot	\\xf5b4bbaf06feb6aa071bc01fcbc0f7d4	[{"code": "within_balance", "path": "/amount", "rule": "within_balance", "detail": null}]	\N	\N	\N
01a2d6be-5999-7b43-9784-9dc87fec0ba7	2027-01-02 14:12:08.729704+00	3	5	0	1	0	1	f	f	t1	held	refund	2	\\xc89e38bdb4111bb8121c197b446205c655fe0404c42bb5a35c6d69abf89608c3	Shop Owner	hold_for_review	\\x1372ec1f10c9b480a82968d50d4f89f0f475249cad2a993346956874720206d8	policy	small	small	needs_review	never	\N	\N	\N	\N	\N	\N	3027-01-02 14:12:08.729745+00	bot	\\xf5b4bbaf06feb6aa071bc01fcbc0f7d4	[{"code": "small", "path": "/amount", "rule": "small", "detail": null}]	\N	\N	\N
01a2d6be-599c-72c4-a494-2cbf62a61f8b	2027-01-02 14:12:08.732173+00	3	3	30	\N	0	1	f	f		\N	credit	1	\\xa8f65e4e3167a88569b2893f1bc6267e9c2a95a49e951aef68f0238eea619baf	Shop Owner	commit	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N
01a2d6be-599c-768b-a171-9c4dfa907440	2027-01-02 14:12:08.732409+00	3	1	5	\N	0	1	f	f		\N	credit	1	\\xa8f65e4e3167a88569b2893f1bc6267e9c2a95a49e951aef68f0238eea619baf	Shop Owner	commit	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N
\.


--
-- Data for Name: version; Type: TABLE DATA; Schema: gatecheck; Owner: postgres
--

COPY gatecheck.version (operation, version, id, hash, state, enforced_order, defined_at, schema, context, steps, version_field, require_key, max_attempts, keep, hold_for, settings) FROM stdin;
credit	1	01a2d6be-598f-7e97-ae3f-104a85b1c736	\\xa8f65e4e3167a88569b2893f1bc6267e9c2a95a49e951aef68f0238eea619baf	enforce	1	2027-01-02 14:12:08.719964+00	{"type": "object", "required": ["id", "order_id", "amount"], "properties": {\n        "id": {"type": "integer"}, "order_id": {"type": "string"}, "amount": {"type": "number"}}}	{"type": "object", "properties": {"tenant": {"type": ["string", "null"]}, "actor": {"type": ["string", "null"]}}}	[{"kind": "lock", "mode": "update", "name": "o", "match": "o.id = p.order_id", "owner": "true", "relation": "shop.orders"}, {"expr": "p.amount <= o.total - o.refunded", "gate": "business", "kind": "rule", "name": "within_balance", "repairable": false}, {"kind": "effect", "statement": "INSERT INTO credits VALUES (p.id, o.id, p.amount)", "may_be_empty": false}, {"kind": "effect", "statement": "UPDATE orders SET refunded = refunded + p.amount WHERE id = o.id", "may_be_empty": false}]	\N	t	3	failures	7 days	{"lc_time": "C", "TimeZone": "Etc/UTC", "lc_numeric": "C", "lc_monetary": "C", "search_path": "pg_catalog, shop, public, pg_temp", "timezone_abbreviations": "Default", "default_text_search_config": "pg_catalog.english"}
refund	1	01a2d6be-598b-7266-8e99-076af5fcfe99	\\xc89e38bdb4111bb8121c197b446205c655fe0404c42bb5a35c6d69abf89608c3	retired	1	2027-01-02 14:12:08.715243+00	{"type": "object", "required": ["order", "amount"], "properties": {\n        "order": {"type": "string"}, "amount": {"type": "number", "exclusiveMinimum": 0}}}	{"type": "object", "properties": {"tenant": {"type": ["string", "null"]}, "actor": {"type": ["string", "null"]}}}	[{"kind": "lock", "mode": "update", "name": "o", "match": "o.id = p.order", "owner": "o.tenant = ctx.tenant", "relation": "shop.orders"}, {"expr": "p.amount <= o.total - o.refunded", "gate": "business", "kind": "rule", "name": "within_balance", "repairable": true}, {"expr": "p.amount <= 100", "gate": "policy", "kind": "rule", "name": "small", "repairable": false}, {"kind": "effect", "statement": "INSERT INTO refunds VALUES (gate.receipt_id, o.id, p.amount) RETURNING amount", "may_be_empty": false}, {"kind": "effect", "statement": "UPDATE orders SET refunded = refunded + p.amount WHERE id = o.id", "may_be_empty": false}]	\N	t	3	failures	1000 years	{"lc_time": "C", "TimeZone": "Etc/UTC", "lc_numeric": "C", "lc_monetary": "C", "search_path": "pg_catalog, shop, public, pg_temp", "timezone_abbreviations": "Default", "default_text_search_config": "pg_catalog.english"}
refund	2	01a2d6be-598d-7a76-9488-5698fff24e33	\\xc89e38bdb4111bb8121c197b446205c655fe0404c42bb5a35c6d69abf89608c3	enforce	2	2027-01-02 14:12:08.717705+00	{"type": "object", "required": ["order", "amount"], "properties": {\n        "order": {"type": "string"}, "amount": {"type": "number", "exclusiveMinimum": 0}}}	{"type": "object", "properties": {"tenant": {"type": ["string", "null"]}, "actor": {"type": ["string", "null"]}}}	[{"kind": "lock", "mode": "update", "name": "o", "match": "o.id = p.order", "owner": "o.tenant = ctx.tenant", "relation": "shop.orders"}, {"expr": "p.amount <= o.total - o.refunded", "gate": "business", "kind": "rule", "name": "within_balance", "repairable": true}, {"expr": "p.amount <= 100", "gate": "policy", "kind": "rule", "name": "small", "repairable": false}, {"kind": "effect", "statement": "INSERT INTO refunds VALUES (gate.receipt_id, o.id, p.amount) RETURNING amount", "may_be_empty": false}, {"kind": "effect", "statement": "UPDATE orders SET refunded = refunded + p.amount WHERE id = o.id", "may_be_empty": false}]	\N	t	3	failures	1000 years	{"lc_time": "C", "TimeZone": "Etc/UTC", "lc_numeric": "C", "lc_monetary": "C", "search_path": "pg_catalog, shop, public, pg_temp", "timezone_abbreviations": "Default", "default_text_search_config": "pg_catalog.english"}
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
01a2d6be-5996-723d-9c76-21837cdbf856	a	1
01a2d6be-5999-72cc-8ba0-a8c9bb5f7981	a	2
\.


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
-- Name: SCHEMA shop; Type: ACL; Schema: -; Owner: Shop Owner
--

GRANT USAGE ON SCHEMA shop TO PUBLIC;


--
-- Name: FUNCTION gate_define(operation text, version text, schema json, steps public.gate_step[], context json, version_field text, state text, alongside boolean, require_key boolean, max_attempts integer, keep text, hold_for interval); Type: ACL; Schema: public; Owner: postgres
--

GRANT ALL ON FUNCTION public.gate_define(operation text, version text, schema json, steps public.gate_step[], context json, version_field text, state text, alongside boolean, require_key boolean, max_attempts integer, keep text, hold_for interval) TO "Shop Owner";


--
-- PostgreSQL database dump complete
--


