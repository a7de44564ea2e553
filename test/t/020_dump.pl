# pg_dump and pg_restore bring everything back, in another cluster, and fire no effect again.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use Shop qw(start_node create_roles create_shop contents check_shop sqlstate);
use Test::More;

my $source = start_node('source');
create_shop($source);

# An operation was reassigned, and its row still names the role that has since been dropped.
my $gone = $source->safe_psql('shop', <<'SQL');
CREATE ROLE gone SUPERUSER;
SET ROLE gone;
SELECT FROM gate_define('moved', '1', '{"required": ["x"]}');
RESET ROLE;
SELECT 'gone'::regrole::oid;
REASSIGN OWNED BY gone TO reviewer;
DROP ROLE gone;
CREATE ROLE backup LOGIN IN ROLE pg_read_all_data;
SQL
my $expected = contents($source, 'shop');
like($expected, qr/^$_\(/m, "there is something in $_")
  for qw(operation version privilege receipt evidence hold fixture);

# Here a stranger has the dropped role's OID, and the other roles have new ones.
my $target = start_node('target');
$target->safe_psql('postgres', <<"SQL");
DO \$\$
BEGIN
    LOOP
        CREATE ROLE stranger;
        EXIT WHEN to_regrole('stranger')::oid >= $gone;
        DROP ROLE stranger;
    END LOOP;
END \$\$;
SQL
is($target->safe_psql('postgres', q{SELECT 'stranger'::regrole::oid}), $gone, 'the OID is reused');
create_roles($target);

my $folder = PostgreSQL::Test::Utils::tempdir;
my @dump = ('pg_dump', '-U', 'backup', '-d', $source->connstr('shop'));
system_or_bail(@dump, '-Fp', '-f', "$folder/plain");
system_or_bail(@dump, '--inserts', '-f', "$folder/inserts");
system_or_bail(@dump, '--schema=shop', '--extension=gatecheck', '-f', "$folder/selected");
system_or_bail(@dump, '-Fc', '-f', "$folder/custom");
system_or_bail(@dump, '-Fd', '-j', '2', '-f', "$folder/parallel");

my @psql = qw(psql -Xq -v ON_ERROR_STOP=1);
my @restore = qw(pg_restore --exit-on-error);
my %ways = (
	plain => [ [ @psql, '-f', "$folder/plain" ] ],
	inserts => [ [ @psql, '--single-transaction', '-f', "$folder/inserts" ] ],
	selected => [ [ @psql, '-f', "$folder/selected" ] ],
	custom => [ [ @restore, "$folder/custom" ] ],
	parallel => [ [ @restore, '-j', '4', "$folder/parallel" ] ],
	clean => [ [ @restore, "$folder/custom" ], [ @restore, '--clean', '--if-exists', "$folder/custom" ] ],
	sections => [ map { [ @restore, "--section=$_", "$folder/custom" ] } qw(pre-data data post-data) ],
	data_only => [
		[ @restore, '--schema-only', "$folder/custom" ],
		[ @restore, '--data-only', '--disable-triggers', "$folder/custom" ]
	]);

for my $way (sort keys %ways)
{
	$target->safe_psql('postgres', "CREATE DATABASE $way");
	for my $command (@{ $ways{$way} })
	{
		my ($program, @arguments) = @{$command};
		command_ok([ $program, '-d', $target->connstr($way), @arguments ], "$way: restores");
	}
	is(contents($target, $way), $expected, "$way: every row and trigger is back");
	check_shop($target, $way, "$way: it all works");
}

my $moved = q{SELECT gate_admit('moved', '{"x": 1}', key => 'k')};
is(sqlstate($target, 'plain', "SET ROLE stranger; $_"), '42501', "the stranger inherits nothing: $_")
  for q{SELECT shop.send('k', 1)}, $moved;
is(sqlstate($target, 'plain', "SET ROLE reviewer; $moved; SELECT gate_drop('moved')"), 'ok', 'the new owner has the operation');
isnt(sqlstate($target, 'selected', $moved), 'ok', 'where the dump lacks the owner, it does not run');
is(sqlstate($target, 'selected', "SELECT gate_set_owner('moved', 'agent'); $moved"), 'ok', 'until it is given one');
is( $target->safe_psql($_, q{SELECT string_agg(refobjid::regrole::text, ' ' ORDER BY refobjid) FROM pg_shdepend
	WHERE objid = 'gatecheck_roles.refund'::regproc AND dbid = (SELECT oid FROM pg_database WHERE datname = current_database())}),
	'"Shop Owner" agent reviewer', "$_: the server knows the owner and the grantees")
  for sort keys %ways;

$source->safe_psql('postgres', 'CREATE DATABASE copied TEMPLATE shop');
is($source->safe_psql('copied', 'SELECT count(*) FROM gate_stats'), '0', 'a copy has counters of its own');
check_shop($source, 'copied', 'and works');

done_testing();
