-- Run this once with psql, as a superuser.  After that, the role "billing" needs no help.
CREATE ROLE billing LOGIN CREATEDB;
CREATE DATABASE gatecheck_template IS_TEMPLATE true;
\connect gatecheck_template
CREATE EXTENSION gatecheck;
GRANT EXECUTE ON FUNCTION gate_define TO billing;
\connect postgres
CREATE DATABASE billing OWNER billing TEMPLATE gatecheck_template;
