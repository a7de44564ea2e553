\set ECHO none
DROP EXTENSION gatecheck CASCADE;
DROP SCHEMA retail, airline CASCADE;
DROP ROLE regress_desk_agent;
