ALTER TABLE gatecheck.version ADD description text, ADD repeatable boolean NOT NULL DEFAULT false;
ALTER TABLE gatecheck.privilege ADD context_sql text, ADD settings jsonb;
