\i test/fixtures/fresh.sql

-- A slow statement is planned again once its tables have grown, without waiting for ANALYZE.
CREATE TABLE items (n integer) WITH (autovacuum_enabled = off);
CREATE FUNCTION planned() RETURNS integer IMMUTABLE LANGUAGE plpgsql AS $$BEGIN RAISE NOTICE 'planned'; RETURN 0; END$$;
SET client_min_messages = warning;
SELECT FROM gate_define('count', '1', '{"type": "object"}',
    ARRAY[gate_effect('SELECT pg_sleep(0.002), count(*) + planned() AS n FROM items')], require_key => false);
RESET client_min_messages;
PREPARE admit AS SELECT result FROM gate_admit('count', '{}');
EXECUTE admit;
INSERT INTO items VALUES (0);
EXECUTE admit;
EXECUTE admit;
INSERT INTO items SELECT generate_series(1, 20000);
EXECUTE admit;
EXECUTE admit;
EXECUTE admit;
