# A database moves to a newer major version, by dump and by pg_upgrade.
# GATECHECK_NEWER_SERVER names that server's folder, as "test/bin/cluster stage" prints it.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use Shop qw(start_node create_roles create_shop contents check_shop);
use Test::More;

my $newer = $ENV{GATECHECK_NEWER_SERVER} or plan skip_all => 'GATECHECK_NEWER_SERVER is not set';

my @same_checksums = (extra => ['--data-checksums']);
my $old = start_node('old', @same_checksums);
create_shop($old);
my $expected = contents($old, 'shop');
my $folder = PostgreSQL::Test::Utils::tempdir;

my $restored = start_node('restored', install_path => $newer);
cmp_ok($restored->pg_version, '>', $old->pg_version, 'the second server is newer');
create_roles($restored);
$old->command_ok([ 'pg_dump', '-Fc', '-f', "$folder/dump", 'shop' ], 'it dumps');
$restored->command_ok([ "$newer/bin/pg_restore", '--exit-on-error', '--create', '-d', 'postgres', "$folder/dump" ], 'it restores');
is(contents($restored, 'shop'), $expected, 'the dump brings every row and trigger');
check_shop($restored, 'shop', 'after the restore');

# A minor release can add to the catalog what a higher major version of an earlier date does not know.
$old->safe_psql('postgres', 'CREATE TABLE probe (a int)');
$restored->command_ok([ "$newer/bin/pg_dump", '-f', "$folder/probe", $old->connstr('postgres') ], 'the newer pg_dump connects');
if ($restored->psql('postgres', slurp_file("$folder/probe")) != 0)
{
	Test::More->builder->skip('pg_upgrade cannot take even a plain table between these two releases');
	done_testing();
	exit;
}

my $upgraded = start_node('upgraded', install_path => $newer, @same_checksums);
my ($old_programs) = grep { -x "$_/postgres" } split /:/, $ENV{PATH};
$_->stop for $old, $restored, $upgraded;
$upgraded->command_ok(
	[
		"$newer/bin/pg_upgrade", '--no-sync', '-d', $old->data_dir, '-D', $upgraded->data_dir,
		'-b', $old_programs, '-B', "$newer/bin", '-s', $upgraded->host, '-p', $old->port, '-P', $upgraded->port
	],
	'pg_upgrade succeeds');
$upgraded->start;
is(contents($upgraded, 'shop'), $expected, 'pg_upgrade brings every row and trigger');

# The tables must still be registered for dumps.
$upgraded->safe_psql('postgres', 'CREATE DATABASE again');
$upgraded->command_ok([ "$newer/bin/pg_dump", '-f', "$folder/again", 'shop' ], 'the upgraded database dumps');
$upgraded->safe_psql('again', slurp_file("$folder/again"));
is(contents($upgraded, 'again'), $expected, 'whole');
check_shop($upgraded, 'shop', 'after pg_upgrade');

done_testing();
