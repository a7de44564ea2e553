# Data stored under each released version survives ALTER EXTENSION UPDATE, which leaves the objects of
# a fresh install; and a library refuses to work with another version's script.
#
# A release keeps its install script as sql/gatecheck--VERSION.sql, and a dump as test/released/VERSION.sql.
# Only its own library can write that data.  test/update/run builds the last release and sets
# GATECHECK_RELEASED_SERVER; this test then updates in place too, and leaves a new dump among its logs.
use strict;
use warnings;

use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Shop qw(start_node create_roles create_shop check_shop sqlstate);
use Test::More;

my $more = slurp_file('test/released/more.sql');

sub dump_of
{
	my ($node, $database, @options) = @_;
	my $file = "$ENV{TESTDATADIR}/dump.sql";
	system_or_bail('pg_dump', '-f', $file, @options, $node->connstr($database));
	return slurp_file($file) =~ s/^\\(?:un)?restrict .*\n//mgr;
}

# Once the extension lets go of its objects, pg_dump spells them out.
sub objects
{
	my ($node, $database) = @_;
	$node->safe_psql('postgres', "CREATE DATABASE unpacked TEMPLATE $database");
	my $registered = $node->safe_psql('unpacked', <<'SQL');
SELECT t::regclass::text, condition FROM pg_extension, unnest(extconfig, extcondition) AS u (t, condition) ORDER BY 1;
SELECT pg_describe_object(classid, objid, 0) FROM pg_depend JOIN pg_extension AS e ON e.oid = refobjid
WHERE extname = 'gatecheck' AND deptype = 'e' ORDER BY 1;
DELETE FROM pg_depend USING pg_extension AS e WHERE extname = 'gatecheck' AND refobjid = e.oid AND deptype = 'e';
SQL
	my $schema = dump_of($node, 'unpacked', '--schema-only', map { "--exclude-schema=$_" } qw(shop more gatecheck_roles));
	$node->safe_psql('postgres', 'DROP DATABASE unpacked');

	$schema =~ s/^SET default_table.*\n\n//mg;

	# The order of objects, and of each one's grants, depends on their history.
	$schema =~ s{((?:^(?:GRANT|REVOKE) .*\n)+)}{join '', sort split /^/, $1}mge;
	return join "\n", $registered, sort split /\n--\n-- /, $schema;
}

# What a dump says of the privileges on the extension's public objects.
sub grants
{
	my ($node, $database) = @_;
	return join "\n", sort +dump_of($node, $database) =~ /^(?:GRANT|REVOKE) .* public\.gate_.*/mg;
}

# Fails with the lines that differ, since the texts are long.
sub same_lines
{
	my ($got, $expected, $title) = @_;
	my @files = map { "$ENV{TESTDATADIR}/$_" } qw(updated fresh);
	unlink @files;
	append_to_file($files[0], $got);
	append_to_file($files[1], $expected);
	return ok($got eq $expected, $title) || diag((run_command([ 'diff', @files ]))[0]);
}

my $node = start_node('main');
create_shop($node);
my $current = $node->safe_psql('shop', q{SELECT extversion FROM pg_extension WHERE extname = 'gatecheck'});

$node->safe_psql('postgres', 'CREATE DATABASE fresh');
$node->safe_psql('fresh',
	'CREATE EXTENSION gatecheck; GRANT EXECUTE ON FUNCTION gate_define TO "Shop Owner";' . $more =~ s/.*RESET ROLE;//sr);
my $fresh = objects($node, 'fresh');
like($fresh, qr/CREATE FUNCTION public\.gate_admit\(.*CREATE UNIQUE INDEX receipt_key/s, 'the comparison sees definitions');

sub check_update
{
	my ($server, $database, $title) = @_;
	my $as_owner = 'SET ROLE "Shop Owner"; SET search_path = more, public;';
	my $visit = q{SELECT gate_admit('visit', '{"at": "2030-01-01T12:00:00Z"}', key => 'new')};

	# An object that the update cannot point at the new definitions stops it, and is named.
	my (undef, undef, $error) = $server->psql($database, <<'SQL');
BEGIN;
CREATE TABLE more.blocker (step gate_step DEFAULT gate_rule('r', 'policy', 'true'));
ALTER EXTENSION gatecheck UPDATE;
SQL
	like($error, qr/cannot update.*table more\.blocker depends on function \S*gate_rule\(.*Drop what depends/s,
		"$title: what is in the way is named");

	(undef, undef, $error) = $server->psql($database, <<'SQL');
BEGIN;
CREATE FUNCTION more.tried() RETURNS SETOF gate_receipt BEGIN ATOMIC SELECT * FROM gate_dry_run('sell', '{}'); END;
ALTER EXTENSION gatecheck UPDATE;
SQL
	like($error, qr/cannot update.*function more\.tried\(\) depends on/, "$title: so is a function that would stop working");

	(my $status, undef, $error) = $server->psql($database, 'ALTER EXTENSION gatecheck UPDATE');
	is($status, 0, "$title: it updates") or diag($error);
	is(join(' ', $error =~ /WARNING: .*?operation "(\w+)"/g), 'orphan visit', "$title: it names the contracts that it refuses");
	same_lines(objects($server, $database), $fresh, "$title: the objects are those of a fresh install");
	same_lines(grants($server, $database), grants($node, 'fresh'), "$title: users' privileges are still dumped");

	is($server->safe_psql($database, <<"SQL"), '', "$title: every answer is as before");
$as_owner SELECT statement, answer, now FROM asked, answer(statement) AS now WHERE now IS DISTINCT FROM answer OR now IS NULL
SQL
	is( $server->safe_psql($database, qq{$as_owner SELECT action FROM gate_approve(receipt_of('waits'), 'ann')}),
		'commit', "$title: a hold is approved");
	isnt(sqlstate($server, $database, $visit), 'ok', "$title: a refused contract fails closed");
	is($server->safe_psql($database, 'SELECT count(*) FROM more.visits'), '1', "$title: and writes nothing");
	like(($server->psql($database, "DROP ROLE $_"))[2], qr/function gatecheck_roles\.refund/, "$title: $_ cannot be dropped")
	  for '"Shop Owner"', 'agent';
	is( sqlstate($server, $database, q{SELECT gate_set_owner('orphan', 'agent'); SELECT gate_admit('orphan', '{}', key => 'k')}),
		'ok', "$title: a dropped role's operation can be given to another");
	check_shop($server, $database, "$title: the shop works");
	return;
}

for my $file (glob 'test/released/[0-9]*.sql')
{
	my ($version) = $file =~ m{([^/]+)\.sql\z};
	$node->safe_psql('postgres', 'DROP DATABASE IF EXISTS updated; CREATE DATABASE updated');
	$node->safe_psql('updated', "CREATE EXTENSION gatecheck VERSION '$version'");
	$node->safe_psql('updated', slurp_file($file));

	# Until then, this library is called with the old script's arguments.
	my (undef, undef, $error) = $node->psql('updated', <<'SQL', on_error_stop => 0);
SELECT format('SELECT %s(%s)', oid::regproc, (
    SELECT string_agg(CASE WHEN typname = 'text' THEN quote_literal('refund') WHEN typtype = 'p' THEN '1' ELSE 'NULL' END,
                      ', ' ORDER BY n)
    FROM unnest(proargtypes::oid[]) WITH ORDINALITY AS a (type, n) JOIN pg_type AS t ON t.oid = type))
FROM pg_proc WHERE probin = '$libdir/gatecheck' \gexec
SQL
	unlike($error, qr/server closed|connection.*lost/, "a $version dump: its functions do no harm before the update");
	check_update($node, 'updated', "a $version dump");
}

# Wherever the extension was installed, and whichever superuser updates it.
$node->safe_psql('postgres', 'CREATE ROLE other_admin SUPERUSER');
for my $schema ('gatecheck', q{"It's $$ Odd"})
{
	$node->safe_psql('postgres', 'DROP DATABASE IF EXISTS elsewhere; CREATE DATABASE elsewhere');
	is( $node->safe_psql('elsewhere', <<"SQL"), "t\ncommit", "it updates in schema $schema");
CREATE SCHEMA $schema;
CREATE EXTENSION gatecheck VERSION '0.1.0' SCHEMA $schema;
GRANT EXECUTE ON FUNCTION $schema.gate_define TO agent;
SET ROLE other_admin;
ALTER EXTENSION gatecheck UPDATE;
SET search_path = $schema;
SELECT has_function_privilege('agent', 'gate_define'::regproc::oid, 'EXECUTE')
       AND NOT has_function_privilege('reviewer', 'gate_define'::regproc::oid, 'EXECUTE');
SELECT FROM gate_define('op', '1', '{"type": "object"}') WHERE gate_export() IS NOT NULL;
SELECT action FROM gate_admit('op', '{}', key => 'k');
SQL
}

if (my $server = $ENV{GATECHECK_RELEASED_SERVER})
{
	my $old = start_node('released', install_path => $server);
	create_roles($old);
	$old->safe_psql('postgres', 'CREATE DATABASE shop');
	$old->safe_psql('shop', $_) for slurp_file("$server/shop.sql"), $more;
	my $version = $old->safe_psql('shop', q{SELECT extversion FROM pg_extension WHERE extname = 'gatecheck'});
	append_to_file("$ENV{TESTLOGDIR}/$version.sql", dump_of($old, 'shop'));
	$old->stop;
	$old->backup_fs_cold('files');

	my $new = PostgreSQL::Test::Cluster->new('in_place');
	$new->init_from_backup($old, 'files');
	$new->start;
	check_update($new, 'shop', "$version in place");
}

# Another version's script, as far as the library can tell.  One connection has been at work before.
my $early = $node->background_psql('shop', on_error_stop => 0);
is($early->query_safe(q{SELECT shop.send('paid', 2)}), 'commit replayed', 'a connection has the library loaded');
$node->safe_psql('shop', <<'SQL');
UPDATE pg_extension SET extversion = '0.0.1' WHERE extname = 'gatecheck';
ALTER FUNCTION gate_admit COST 2;
SQL
$early->query(q{SELECT shop.send('late', 1)});
like($early->{stderr}, qr/ALTER EXTENSION gatecheck UPDATE/, 'it notices the change');
$early->quit;

for my $statement (
	q{SELECT shop.send('late', 1)},
	q{SELECT gate_dry_run('refund', '{}')},
	q{SELECT gate_admit_response('{refund}', 'mcp', '{}', key => 'k')},
	q{SELECT gate_define('new', '1', '{"required": ["x"]}')},
	q{SELECT gate_approve(gen_random_uuid(), 'ann')},
	q{SELECT gate_replay('refund')},
	q{SELECT gate_prune('0')},
	q{SELECT gate_metrics()},
	q{TABLE gate_receipts},
	q{INSERT INTO shop.credits VALUES (9, 'a', 1)})
{
	my (undef, undef, $error) = $node->psql('shop', $statement);
	like($error, qr/version \Q$current\E does not match installed version 0\.0\.1.*ALTER EXTENSION gatecheck UPDATE/s,
		"refused: $statement");
}

is($node->psql('shop', 'CREATE TABLE other (a int); ALTER TABLE other ADD b int; DROP TABLE other'),
	0, 'other work goes on meanwhile');
$node->command_ok([ 'pg_dump', '-f', "$ENV{TESTDATADIR}/mismatched.sql", 'shop' ], 'and so do backups');

done_testing();
