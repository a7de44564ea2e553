\i test/fixtures/fresh.sql
\i test/fixtures/shop.sql
CREATE ROLE regress_migrator;
CREATE ROLE regress_acme;
CREATE ROLE regress_globex;
GRANT EXECUTE ON FUNCTION gate_define TO regress_migrator;
CREATE SCHEMA regress_acme AUTHORIZATION regress_migrator;
CREATE SCHEMA regress_globex AUTHORIZATION regress_migrator;
SET ROLE regress_migrator;
\set ECHO none
SET search_path = regress_acme, public;
\i examples/schema-per-tenant.sql
SET search_path = regress_globex, public;
\i examples/schema-per-tenant.sql
\set ECHO all

-- Each tenant's ticket lands in its own table, under the same key and whatever the search path.
SET ROLE regress_acme;
SELECT action, replayed FROM gate_admit(current_user || '_open_ticket', '{"title": "from acme"}', key => 'k');
SELECT outcome($$SELECT gate_admit('regress_globex_open_ticket', '{"title": "from acme"}', key => 'k')$$);
SET ROLE regress_globex;
SELECT action, replayed FROM gate_admit(current_user || '_open_ticket', '{"title": "from globex"}', key => 'k');
RESET ROLE;
TABLE regress_acme.tickets;
TABLE regress_globex.tickets;

DROP OWNED BY regress_migrator, regress_acme, regress_globex;
DROP ROLE regress_migrator, regress_acme, regress_globex;
