-- Guarded and attached tables. Each variant has tables of its own, in a schema of its name.
\ir ../refund.sql
SELECT bench.scaled(100000) AS bulk \gset

-- Makes the schema, and puts it first in the search path.
CREATE PROCEDURE set_up(name text) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE SCHEMA %I', name);
    PERFORM set_config('search_path', name || ', public', false);
    CREATE TABLE orders (LIKE public.orders INCLUDING ALL);
    INSERT INTO orders TABLE public.orders;
    CREATE TABLE refunds (LIKE public.refunds INCLUDING ALL, revision bigint);
END $$;

CREATE PROCEDURE define_headline(operation text) LANGUAGE plpgsql AS $define$
BEGIN
    PERFORM gate_define(operation, '1.0', refund_schema(), ARRAY[
        gate_lock('o', 'orders', 'o.id = p.orderId', owner => 'o.tenant = ctx.tenant', rule => 'order_exists'),
        gate_rule('action_matches_eligibility', 'semantic', $$(p.action = 'refund') = p.refundEligible$$),
        gate_rule('currency_matches', 'business', 'p.currency = o.currency'),
        gate_rule('within_balance', 'business', 'p.refundAmount <= o.total - o.refunded'),
        gate_rule('not_flagged', 'policy', 'NOT o.manual_review'),
        gate_rule('revision_current', 'state', 'p.source_revision = o.revision'),
        gate_effect('INSERT INTO refunds (order_id, amount, currency) VALUES (o.id, p.refundAmount, p.currency)'),
        gate_effect('UPDATE orders SET refunded = refunded + p.refundAmount, revision = revision + 1 WHERE id = o.id')]);
END $define$;

CALL set_up('plain');
CALL define_headline('plain');

CALL set_up('guarded');
CALL define_headline('guarded');
SELECT gate_guard('refunds', '{guarded}'), gate_guard('orders', '{guarded}', '{refunded, revision}');

CALL set_up('attached');
CALL define_headline('attached');
SELECT gate_attach('refunds', 'attached', 'refund_proposal(NEW.order_id, NEW.revision, NEW.amount)', $$'{"tenant": "t1"}'$$);

-- The same rules over the row's own columns, as an attachment and as a trigger written by hand.
CALL set_up('columns');
SELECT gate_define('columns', '1.0', $${"type": "object", "required": ["order_id", "amount", "currency", "revision"], "properties": {
        "order_id": {"type": "string", "maxLength": 40}, "amount": {"type": "number", "minimum": 0.01, "maximum": 100000},
        "currency": {"enum": ["EUR", "USD", "GBP"]}, "revision": {"type": "integer", "minimum": 0}}}$$, ARRAY[
    gate_lock('o', 'orders', 'o.id = p.order_id', owner => 'o.tenant = ctx.tenant', rule => 'order_exists'),
    gate_rule('currency_matches', 'business', 'p.currency = o.currency'),
    gate_rule('within_balance', 'business', 'p.amount <= o.total - o.refunded'),
    gate_rule('not_flagged', 'policy', 'NOT o.manual_review'),
    gate_rule('revision_current', 'state', 'p.revision = o.revision'),
    gate_effect('INSERT INTO refunds (order_id, amount, currency) VALUES (o.id, p.amount, p.currency)'),
    gate_effect('UPDATE orders SET refunded = refunded + p.amount, revision = revision + 1 WHERE id = o.id')]);
SELECT gate_attach('refunds', 'columns', context => $$'{"tenant": "t1"}'$$);

-- It keeps the balance before the next row is checked, and a receipt. Unlike an attachment, it is
-- right only as long as nobody uses ON CONFLICT.
CALL set_up('by_hand');
CREATE TABLE receipts (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, at timestamptz NOT NULL DEFAULT now(),
    caller text NOT NULL DEFAULT current_user, tenant text COLLATE "C", refund bigint);
CREATE FUNCTION check_refund() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path = by_hand, pg_temp AS $$
DECLARE
    o record;
    failed text;
BEGIN
    IF (length(NEW.order_id) <= 40 AND NEW.amount BETWEEN 0.01 AND 100000
        AND NEW.currency IN ('EUR', 'USD', 'GBP') AND NEW.revision >= 0) IS NOT TRUE THEN
        RAISE 'schema_conformance';
    END IF;
    SELECT currency, total, refunded, revision, manual_review INTO o
    FROM orders WHERE id = NEW.order_id AND tenant = 't1' FOR NO KEY UPDATE;
    failed := CASE
        WHEN NOT FOUND THEN 'order_exists'
        WHEN NEW.currency <> o.currency THEN 'currency_matches'
        WHEN NEW.amount > o.total - o.refunded THEN 'within_balance'
        WHEN o.manual_review THEN 'not_flagged'
        WHEN NEW.revision <> o.revision THEN 'revision_current' END;
    IF failed IS NOT NULL THEN
        RAISE '%', failed;
    END IF;
    UPDATE orders SET refunded = refunded + NEW.amount, revision = revision + 1 WHERE id = NEW.order_id;
    INSERT INTO receipts (tenant, refund) VALUES ('t1', NEW.id);
    RETURN NEW;
END $$;
CREATE TRIGGER check_refund BEFORE INSERT ON refunds FOR EACH ROW EXECUTE FUNCTION check_refund();
RESET search_path;
VACUUM ANALYZE;
CHECKPOINT;

-- These comparisons make fewer calls in all than there are orders, so each finds revision 0.
CREATE FUNCTION admission(name text, title text) RETURNS bench.variant
RETURN bench.variant(title, expect => 'commit', statement => format($$
    SELECT action FROM gate_admit(%L, refund_proposal('ord-' || i + 1, 0), '{"tenant": "t1"}', 'key-' || i)$$, name));

CREATE FUNCTION insertion(name text, title text, bar numeric = NULL) RETURNS bench.variant
RETURN bench.variant(title, expect => NULL, bar => bar, statement => format($$
    INSERT INTO %I.refunds (order_id, amount, currency, revision) VALUES ('ord-' || i + 1, 19.99, 'EUR', 0)$$, name));

SELECT bench.compare('the refund contract on gated tables', calls => 1500, rounds => 11, variants => ARRAY[
    admission('plain', 'gate_admit'), admission('guarded', 'gate_admit, both tables guarded'),
    insertion('attached', 'attached INSERT', 1.0)]) \gexec

SELECT bench.compare('INSERT of one row', calls => 1500, rounds => 11, variants => ARRAY[
    insertion('by_hand', 'hand-written trigger'), insertion('columns', 'gate_attach', 1.5)]) \gexec

SELECT current_setting('data_directory') || '/refunds.copy' AS file \gset
CREATE FUNCTION loading(name text, title text, bar numeric = NULL) RETURNS bench.variant
RETURN bench.variant(title, format('COPY %I.refunds (order_id, amount, currency, revision) FROM %L', name, :'file'), NULL, bar,
                     format($$COPY (SELECT id, 19.99, currency, revision FROM %I.orders ORDER BY id LIMIT %s) TO %L;$$,
                            name, :bulk, :'file'));

SELECT bench.compare('COPY of ' || :bulk || ' rows', calls => 1, rounds => 3, variants => ARRAY[
    loading('by_hand', 'hand-written trigger'), loading('columns', 'gate_attach', 1.5)]) \gexec

-- Memory within one statement, in a new backend: the rows' source measures it as it goes.
\connect
CREATE FUNCTION in_contexts() RETURNS numeric LANGUAGE sql AS 'SELECT sum(total_bytes) FROM pg_backend_memory_contexts';
CREATE FUNCTION sampled(n bigint, rows int) RETURNS numeric LANGUAGE plpgsql AS $$
BEGIN
    IF n IN (100, 1000, rows) THEN
        PERFORM set_config('bench.at_' || n, in_contexts()::text, false);
    END IF;
    RETURN 19.99;
END $$;
INSERT INTO columns.refunds (order_id, amount, currency, revision)
SELECT id, sampled(row_number() OVER (), :bulk), currency, revision FROM (TABLE columns.orders LIMIT :bulk) AS o;
SELECT round((current_setting('bench.at_' || :bulk)::numeric - current_setting('bench.at_1000')::numeric) / 1024) AS growth \gset
CALL bench.note('attached INSERT of ' || :bulk || ' rows', 'memory contexts', :growth, 'kB more', '< 256', :growth < 256);

SELECT format($$SELECT bench.verify('each refund in %1$I is on its order',
                                    (SELECT sum(amount) FROM %1$I.refunds) = (SELECT sum(refunded) FROM %1$I.orders))$$, name)
FROM unnest('{plain, guarded, attached, columns, by_hand}'::text[]) AS name \gexec
SELECT bench.verify('each attached row has its receipt', count(*) = (SELECT count(*) FROM columns.refunds))
FROM gate_receipts WHERE operation = 'columns';
