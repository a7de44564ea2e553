\i test/fixtures/fresh.sql
-- Splitting a request into several elements gets nothing past a rule that judges each alone.
SET client_min_messages = warning;
\pset format unaligned
\pset tuples_only on
CREATE TABLE bought (id int PRIMARY KEY, sku text, qty int);
CREATE TABLE returns (bought int, sku text, qty int);
CREATE TABLE requests (sku text, qty int);
INSERT INTO bought VALUES (1, 'tv', 1), (2, 'radio', 1);
CREATE FUNCTION returned(what text) RETURNS bigint STABLE LANGUAGE plpgsql
AS 'BEGIN RETURN (SELECT coalesce(sum(qty), 0) FROM returns WHERE sku = what); END';
CREATE FUNCTION fulfil() RETURNS trigger LANGUAGE plpgsql
AS 'BEGIN INSERT INTO returns VALUES (NULL, NEW.sku, NEW.qty); RETURN NULL; END';
CREATE TRIGGER fulfil AFTER INSERT ON requests FOR EACH ROW EXECUTE FUNCTION fulfil();

-- The verdicts on one line twice, and on two different lines; and how many rows each left.
CREATE FUNCTION try(query text, rule text = 'back.qty + line.qty <= 1', target text = 'returns') RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    other text;
    verdicts text[];
BEGIN
    PERFORM gate_define('return', '1', '{"type": "array", "items": {"type": "object", "properties": {
        "sku": {"type": "string"}, "qty": {"type": "integer"}}}}', ARRAY[
        gate_each('line', 'p'), gate_read('back', query), gate_total('asked', 'line.qty'),
        gate_rule('within', 'business', rule),
        gate_effect(format('INSERT INTO %I (sku, qty) VALUES (line.sku, line.qty)', target))],
        require_key => false, replace => true);
    FOREACH other IN ARRAY ARRAY['tv', 'radio'] LOOP
        DELETE FROM returns;
        verdicts := verdicts || (SELECT concat_ws(' ', action, code, violations #>> '{0,path}')
            FROM gate_admit('return', format('[{"sku": "tv", "qty": 1}, {"sku": "%s", "qty": 1}]', other)));
        verdicts := verdicts || (SELECT count(*)::text FROM returns);
    END LOOP;
    RETURN array_to_string(verdicts, ', ');
END $$;

SELECT try('SELECT count(*) AS qty FROM returns WHERE sku = line.sku');
SELECT try('SELECT count(*) AS qty FROM returns WHERE lower(sku) = lower(line.sku)');
SELECT try('SELECT count(*) AS qty FROM returns JOIN bought ON id = bought WHERE bought.sku = line.sku');
SELECT try('SELECT returned(line.sku) AS qty');
SELECT try('SELECT count(*) AS qty FROM returns WHERE sku = line.sku', target => 'requests');

SELECT try('SELECT returned(line.sku) + line.qty - 1 AS qty');

-- A join tells lines apart only by a unique key.  Here two products may share their returns.
SELECT try('SELECT count(*) AS qty FROM returns AS r JOIN bought AS b ON b.qty = r.qty WHERE b.sku = line.sku');
SELECT try('SELECT count(*) AS qty FROM returns WHERE qty IN (SELECT qty FROM bought WHERE sku = line.sku)');
SELECT try('SELECT count(*) AS qty FROM returns WHERE bought IN (SELECT id FROM bought WHERE sku = line.sku)');
SELECT try('SELECT count(*) AS qty FROM returns WHERE bought = (SELECT id FROM bought WHERE sku = line.sku)');
SELECT try('SELECT count(*) AS qty FROM returns WHERE EXISTS (SELECT FROM bought WHERE id = bought AND sku = line.sku)');
SELECT try('SELECT (SELECT count(*) FROM returns WHERE bought = id) AS qty FROM bought WHERE sku = line.sku');
CREATE TABLE parcels (shop int, bought int, label text, PRIMARY KEY (shop, bought));
SELECT try('SELECT count(*) AS qty FROM returns JOIN parcels USING (bought) WHERE label = line.sku');
SELECT try('SELECT count(*) AS qty FROM returns JOIN parcels USING (bought) WHERE label = line.sku AND shop = qty');
SELECT try('SELECT count(*) AS qty FROM returns JOIN parcels USING (bought) WHERE label = line.sku AND shop = 1 AND qty = 1');

-- Every line reads the same returns here, whatever else it reads.
SELECT try('SELECT (SELECT count(*) FROM returns) * qty AS qty FROM bought WHERE sku = line.sku');
SELECT try($$SELECT returned('tv') + length(line.sku) * 0 AS qty$$);

-- A total in one part of a rule does not speak for another.
SELECT try('SELECT count(*) AS qty FROM returns WHERE sku = line.sku', 'back.qty + line.qty <= 1 AND asked.value <= 9');

-- Ranges cannot be told apart, so any two lines may overlap.
SELECT try('SELECT count(*) AS qty FROM returns WHERE sku >= line.sku');

-- A rule on a total does not judge each alone, and a table that is not written does not change.
SELECT try('SELECT count(*) AS qty FROM returns WHERE sku = line.sku', 'back.qty + asked.value <= 2');
SELECT try('SELECT 1 - qty AS qty FROM bought WHERE sku = line.sku');

-- A limit that is found once is the same for every line, and each line spends it.
SELECT try('SELECT count(*) AS qty FROM returns');
SELECT try('SELECT count(*) AS qty FROM returns', 'back.qty + line.qty <= 1 AND back.qty + asked.value <= 2');
SELECT try('SELECT count(*) AS qty FROM returns', 'back.qty + line.index < 2');
SELECT try('SELECT count(*) AS qty FROM returns', 'back.qty <> line.qty');
SELECT try('SELECT min(qty) - 1 AS qty FROM bought');
CREATE TABLE cards (id int PRIMARY KEY, balance int, most int);
INSERT INTO cards VALUES (1, 100, 90);
CREATE FUNCTION pay(rule text, amounts text) RETURNS text LANGUAGE sql AS $$
    SELECT gate_define('pay', '1', '{"type": "array", "items": {"type": "integer"}}', ARRAY[
        gate_each('line', 'p'), gate_lock('c', 'cards', 'c.id = 1', 'true'), gate_rule('within', 'business', rule),
        gate_effect('UPDATE cards SET balance = balance - line.value WHERE id = c.id')], require_key => false, replace => true);
    SELECT concat_ws(' ', action, code, violations #>> '{0,path}') FROM gate_admit('pay', amounts) $$;
SELECT pay('line.value <= c.balance', '[80, 70]'), pay('line.value <= c.balance', '[80]'), pay('line.value <= c.most', '[5, 5]');

-- The refusal can be kept as a fixture, also where a locked row gives the value that is read by.
SELECT FROM gate_define('by_id', '1', '{"type": "array", "items": {"type": "integer"}}', ARRAY[
    gate_each('line', 'p'), gate_lock('b', 'bought', 'b.id = line.value', 'true'),
    gate_read('back', 'SELECT count(*) AS qty FROM returns WHERE qty = b.qty'),
    gate_rule('once', 'business', 'back.qty < 9'),
    gate_effect('INSERT INTO returns VALUES (b.id, b.sku, b.qty)')], require_key => false);
SELECT id, code FROM gate_admit('by_id', '[1, 2]') \gset
SELECT :'code' FROM gate_capture(:'id', 'same_rows');
SELECT * FROM gate_replay('by_id');

-- An operation that its own effect calls would not see what the outer call has yet to write.
CREATE FUNCTION again(sku text) RETURNS text LANGUAGE sql
RETURN (SELECT concat_ws(' ', action, code) FROM gate_admit('nested', json_build_object('sku', sku)::text));
SELECT FROM gate_define('nested', '1', '{"properties": {"sku": {"type": "string"}, "then": {"type": "string"}}}', ARRAY[
    gate_read('back', 'SELECT count(*) AS qty FROM returns WHERE sku = p.sku'),
    gate_rule('once', 'business', 'back.qty = 0'),
    gate_effect('SELECT again(p."then")', only_if => 'p."then" IS NOT NULL'),
    gate_effect('INSERT INTO returns (sku) VALUES (p.sku)')], require_key => false);
SELECT result FROM gate_admit('nested', '{"sku": "lamp", "then": "lamp"}');
SELECT result FROM gate_admit('nested', '{"sku": "sofa", "then": "desk"}');

-- The rows of one statement are all judged before an AFTER trigger writes for any of them.
CREATE TABLE wallets (id int PRIMARY KEY, balance int, touched int);
CREATE TABLE spends (wallet int, amount int);
INSERT INTO wallets VALUES (1, 100, 0);
SELECT FROM gate_define('spend', '1', '{"properties": {"wallet": {"type": "integer"}, "amount": {"type": "integer"}}}', ARRAY[
    gate_lock('w', 'wallets', 'w.id = p.wallet', 'true'), gate_rule('covered', 'business', 'p.amount <= w.balance'),
    gate_effect('INSERT INTO spends VALUES (w.id, p.amount)')]);
SELECT FROM gate_attach('spends', 'spend');
CREATE FUNCTION keep_wallet() RETURNS trigger LANGUAGE plpgsql
AS 'BEGIN UPDATE wallets SET touched = touched + 1 WHERE id = NEW.wallet; RETURN NULL; END';
CREATE TRIGGER keep_wallet AFTER INSERT ON spends FOR EACH ROW EXECUTE FUNCTION keep_wallet();
INSERT INTO spends VALUES (1, 1), (1, 2);
CREATE OR REPLACE FUNCTION keep_wallet() RETURNS trigger LANGUAGE plpgsql
AS 'BEGIN UPDATE wallets SET balance = balance - NEW.amount WHERE id = NEW.wallet; RETURN NULL; END';
\set SHOW_CONTEXT never
INSERT INTO spends VALUES (1, 80), (1, 80);
INSERT INTO spends VALUES (1, 80);
TABLE wallets;
