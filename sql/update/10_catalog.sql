ALTER TABLE gatecheck.version ADD description text, ADD repeatable boolean NOT NULL DEFAULT false;
