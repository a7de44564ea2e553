# An index that was built over a broken HOT chain cannot be used while an older transaction runs. No
# invalidation is sent when that one ends, yet the contract must then be planned again.

setup
{
    SET client_min_messages = warning;
    CREATE EXTENSION IF NOT EXISTS gatecheck;
    CREATE TABLE items (id int, n int) WITH (autovacuum_enabled = off);
    INSERT INTO items VALUES (1, 1);
    CREATE FUNCTION uses_index() RETURNS boolean LANGUAGE plpgsql AS $$
    DECLARE
        before bigint := pg_stat_get_xact_numscans('items_id_idx'::text::regclass);
    BEGIN
        PERFORM gate_admit('item', '1');
        RETURN pg_stat_get_xact_numscans('items_id_idx'::text::regclass) > before;
    END $$;
    DO $$
    BEGIN
        PERFORM gate_define('item', '1', json_build_object('type', 'integer'),
                            ARRAY[gate_effect('SELECT n FROM items WHERE id = p')], require_key => false);
    END $$;
}

teardown
{
    SET client_min_messages = warning;
    DROP EXTENSION gatecheck CASCADE;
    DROP FUNCTION uses_index;
    DROP TABLE items;
}

session older
step open { BEGIN; SELECT FROM pg_current_xact_id(); }
step end { COMMIT; }

session agent
step change { UPDATE items SET n = 2; }
step index { CREATE INDEX ON items (id); }
step admit { SELECT uses_index(); }

permutation open change index admit end admit
