# gate_export recreates contracts, grants, guards and fixtures: beside a schema-only dump, and over themselves.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use Shop qw(start_node create_shop sqlstate);
use Test::More;

my $node = start_node('main');
create_shop($node);
my $as_owner = 'SET ROLE "Shop Owner";';

# Every option and every kind of step, with text that is hard to quote.
$node->safe_psql('shop', $as_owner . <<'SQL');
SET search_path = shop, public;
SET TimeZone = 'Asia/Tokyo';
CREATE TABLE "Odd; Table" (id int PRIMARY KEY, note text, was text);
CREATE TABLE gone (id int);
SELECT gate_define(E'it''s\n$$ \\', 'old', '{"required": ["id"]}', ARRAY[gate_effect('INSERT INTO gone VALUES (1)')]);
SELECT gate_define(E'it''s\n$$ \\', version, $j$ {"required": ["id", "list"], "description": "é \"$$\" :'x' \\",
        "properties": {"id": {"type": "integer"}, "v": {"type": "string"}, "note": {"type": "string"},
                       "list": {"type": "array", "items": {"type": "integer"}}}}$j$,
    ARRAY[gate_each('e', 'p.list', min => 0), gate_mutex('m', 'p.id'), gate_total('t', 'e'),
          gate_lock('o', 'orders', $$o.id = 'a'$$, owner => 'true', mode => 'share', rule => 'there'),
          gate_read('r', 'SELECT 1 AS one', only_if => 'true'),
          gate_rule('odd', 'policy', $q$p.note IS DISTINCT FROM '$$\$'$q$, detail => $$'x'$$, approvals => 2),
          gate_label('l', $$'a'$$), gate_show('s', 'o.total'), gate_let('twice', 'p.id * 2'), gate_target('p.id'),
          gate_lock_all('rest', 'refunds', 'rest.order_id = o.id', 'true', 'share', max => 5),
          gate_effect('INSERT INTO "Odd; Table" VALUES (p.id, p.note) RETURNING id', name => 'w', may_be_empty => true, max_rows => 1)],
    '{"type": "object"}', 'v', state, true, false, 7, 'all', '1 mon 2 days', 'Ends in $', true)
FROM unnest('{b, a, c, d}'::text[], '{enforce, enforce, observe, retired}'::text[]) AS v (version, state);
SELECT gate_set_state(E'it''s\n$$ \\', 'old', 'retired');
DROP TABLE gone;
SELECT gate_guard('"Odd; Table"', ARRAY[E'it''s\n$$ \\', 'refund'], '{note, was}', '{agent}');
SELECT gate_grant('credit', 'reviewer'), gate_revoke('credit', 'reviewer');
SELECT gate_grant('credit', 'agent', context_sql => $$jsonb_build_object('actor', current_user, 'fit', balanced())$$);
BEGIN;
ALTER TABLE credits RENAME amount TO sum;
SELECT gate_define('credit', '2', schema, ARRAY[
    gate_lock('o', 'orders', 'o.id = p.order_id', owner => 'true'),
    gate_rule('within_balance', 'business', 'p.amount <= o.total - o.refunded'),
    gate_effect('INSERT INTO credits VALUES (p.id, o.id, p.amount)'),
    gate_effect('UPDATE orders SET refunded = refunded + p.amount WHERE id = o.id')])
FROM gate_contracts WHERE operation = 'credit';
COMMIT;
SQL

sub state_of
{
	my ($database) = @_;
	return $node->safe_psql($database, <<'SQL');
SELECT to_jsonb(c) - 'defined_at' - 'owner', owner = (SELECT relowner FROM pg_class WHERE relname = 'orders')
FROM gate_contracts AS c WHERE version <> 'old' ORDER BY operation, version;
SELECT operation, version FROM gatecheck.version WHERE enforced_order IS NOT NULL AND version <> 'old' ORDER BY 1, enforced_order;
SELECT g::text FROM gate_guards AS g ORDER BY 1;
SELECT a::text FROM gatecheck.attachment AS a ORDER BY 1;
SELECT p::text FROM gatecheck.privilege AS p ORDER BY 1;
SELECT r::text FROM gatecheck.revocation AS r ORDER BY 1;
SELECT sql FROM gate_fixtures ORDER BY 1;
SQL
}

is($node->safe_psql('shop', <<'SQL'), '', 'the contract has every kind of step');
SELECT substr(proname, 6) FROM pg_proc WHERE prorettype = 'gate_step'::regtype
EXCEPT SELECT step ->> 'kind' FROM gate_contracts, jsonb_array_elements(steps) AS step
SQL

my $export = $node->safe_psql('shop', "$as_owner SELECT gate_export()");
my $expected = state_of('shop');
like($export, qr/^-- Left out: retired version "old" of "it's\\n/m, 'a retired version that no longer compiles is named');
is($node->safe_psql('shop', "SET search_path = ''; SET TimeZone = 'EST'; SET IntervalStyle = sql_standard; SELECT public.gate_export()"),
	$export, "the text does not depend on the caller's settings");

# As pg_dump writes it, and as Rails has it write.
my %options = (whole => [], bare => [qw(--no-owner --no-privileges)]);
for my $database (sort keys %options)
{
	my ($schema) = run_command([ 'pg_dump', '--schema-only', @{ $options{$database} }, $node->connstr('shop') ]);
	$node->safe_psql('postgres', "CREATE DATABASE $database");
	$node->safe_psql($database, $schema);
	isnt(sqlstate($node, $database, q{INSERT INTO shop.credits VALUES (1, 'a', 1)}), 'ok', "$database: the schema alone is closed");

	# Without owners the tables are the loader's, and so must the operations be.
	my $script = $database eq 'whole' ? $as_owner . $export : $export =~ s/^SELECT public\.gate_set_owner.*?;$//msgr;
	$node->safe_psql($database, $script);
	is(state_of($database), $expected, "$database: the export brings everything back");
	$node->safe_psql($database, $script);
	is(state_of($database), $expected, "$database: and can be run again");
}
is($node->safe_psql('whole', 'SELECT gate_export()'), $export =~ s/^-- Left out.*\n\n//mr, 'it exports the same text');
is( $node->safe_psql('whole', <<'SQL'), "commit\n12", 'the contracts work, on a renamed column too');
INSERT INTO shop.orders (id, tenant, total) VALUES ('a', 't1', 100);
INSERT INTO shop.credits VALUES (1, 'a', 5);
SET ROLE agent;
SELECT shop.send('k', 7);
RESET ROLE;
SELECT refunded FROM shop.orders;
SQL

my $one = $node->safe_psql('shop', q{SELECT gate_export('credit')});
like($one, qr/gate_attach\(relation => 'shop.credits'.*gate_guard\(relation => 'shop.orders'/s, 'one operation has its tables');
unlike($one, qr/operation => 'refund'|shop\.refunds/, 'and nothing of the others');
is($node->safe_psql('shop', 'SET ROLE reviewer; SELECT gate_export()'), '', 'a role that owns nothing gets nothing');
is(sqlstate($node, 'shop', q{SET ROLE reviewer; SELECT gate_export('refund')}), '42501', 'not by name either');
is(sqlstate($node, 'shop', q{SELECT gate_export('nonesuch')}), '42704', 'an unknown name is an error');

done_testing();
