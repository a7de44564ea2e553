# What guards, bypasses and the check of DDL do across connections, dumps and prepared transactions.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use Shop qw(start_node sqlstate);
use Test::More;

my $node = start_node('main');
$node->append_conf('postgresql.conf', 'max_prepared_transactions = 1');
$node->restart;
sub sql { return $node->safe_psql('postgres', shift) }

sql(<<'SQL');
CREATE EXTENSION gatecheck;
CREATE ROLE app;
CREATE TABLE notes (id int, body text);
CREATE TABLE requests (id int);
GRANT ALL ON notes, requests TO app;
SELECT gate_define('note', '1', '{"properties": {"id": {"type": "integer"}}}',
                   ARRAY[gate_effect('INSERT INTO notes (id) VALUES (10 / p.id)', 'divide')]);
SELECT gate_guard('notes', '{note}', roles => '{app}'), gate_attach('requests', 'note');
SELECT gate_grant('note', 'app'), gate_revoke('note', 'app');
ALTER ROLE app RENAME TO web;
SQL

my $dump = PostgreSQL::Test::Utils::tempdir . '/dump';
system_or_bail('pg_dump', '-Fc', '-f', $dump, '-d', $node->connstr('postgres'));
sql('CREATE DATABASE whole; CREATE DATABASE bare');
system_or_bail('pg_restore', '-e', '-d', $node->connstr('whole'), $dump);
system_or_bail('pg_restore', '-e', '--schema-only', '-d', $node->connstr('bare'), $dump);
is(sqlstate($node, 'whole', 'SET ROLE web; TRUNCATE notes'), 'QG004', 'a dump keeps the roles of a guard');
is($node->safe_psql('whole', 'INSERT INTO notes VALUES (1) RETURNING id'), '1', 'which leaves the others free');
is(sqlstate($node, 'whole', 'SET ROLE web; INSERT INTO requests VALUES (1)'), '42501', 'and it keeps a revocation');
is($node->safe_psql('bare', 'SELECT count(*) FROM gate_check()'), '2', 'gate_check lists gates without contracts');
is( $node->safe_psql(
		'bare', q{SELECT FROM gate_bypass('tests', false); INSERT INTO requests VALUES (1); UPDATE requests SET id = 2;
				  TABLE requests}),
	'2',
	'whose tables the owner can still write');

my $bypass = q{SELECT gate_bypass('tests', local => false);};
is(sqlstate($node, 'postgres', "$bypass DISCARD ALL; TRUNCATE requests"), 'QG004', 'DISCARD ALL ends a bypass');
my $parallel = q{SELECT set_config(name, 'on', false) FROM pg_settings
				 WHERE name IN ('force_parallel_mode', 'debug_parallel_query');};
like(sql("$bypass $parallel SELECT count(*) FROM notes"), qr/on\n0$/, 'a parallel worker starts under one');
my (undef, undef, $errors) = $node->psql('postgres',
	q{SET ROLE web; SET gatecheck.bypass = '10 forged'; RESET ROLE; TRUNCATE requests});
like($errors, qr/cannot write directly/, 'setting it before the library is loaded does nothing');

is(sqlstate($node, 'postgres', q{BEGIN; ALTER TABLE notes DROP id; PREPARE TRANSACTION 'migration'}),
	'2BP01', 'a transaction that breaks a contract cannot be prepared');

is(sqlstate($node, 'postgres', 'INSERT INTO requests VALUES (0)'), 'QG001', 'an effect of an attached row fails');
ok($node->poll_query_until('postgres', q{SELECT sum(count) = 1 FROM gate_stats WHERE rule = 'divide'}),
	'and is counted though its connection then ends');

done_testing();
