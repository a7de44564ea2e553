-- Two support desks, each in a schema of its own. docs/support-desk.md describes them.
--
--   psql -c 'CREATE EXTENSION gatecheck' -f examples/support-desk/load.sql
--
-- The application signs the customer in, and passes the id with every call: {"customer": "ada"}.
\set ON_ERROR_STOP on

CREATE SCHEMA retail;
SET search_path = retail, public;
\ir retail/tables.sql
\ir retail/rows.sql
\ir retail/contracts.sql

CREATE SCHEMA airline;
SET search_path = airline, public;
\ir airline/tables.sql
\ir airline/rows.sql
\ir airline/contracts.sql

RESET search_path;
