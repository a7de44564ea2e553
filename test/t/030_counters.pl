# The counters across connections, databases and restarts, and when there is no memory for them.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use Shop qw(start_node);
use Test::More;

# As files, the segments can be listed, and made impossible to create.
my $node = start_node('main', settings => 'dynamic_shared_memory_type = mmap');
my $segments = $node->data_dir . '/pg_dynshmem';
$node->safe_psql('template1', <<'SQL');
CREATE EXTENSION gatecheck;
SELECT gate_define('note', '1', '{"required": ["x"]}', require_key => false);
CREATE FUNCTION send(proposal text, model text = NULL) RETURNS text LANGUAGE sql
RETURN (SELECT action FROM gate_admit('note', proposal, meta => jsonb_build_object('model', model)));
SQL
$node->safe_psql('postgres', "CREATE DATABASE $_") for qw(one two three);
my $counts = 'SELECT action, sum(count) FROM gate_stats GROUP BY 1 ORDER BY 1';

$node->pgbench('-n -c 8 -j 2 -t 250 one', 0, [qr{2000/2000}], [qr/^$/], 'clients race to add series', {
		counting => <<'SQL' });
\set model random(1, 200)
SELECT send('{"x": 1}', 'm' || :model), send('{}', 'm' || :model);
BEGIN;
SELECT send('{"x": 1}');
ROLLBACK;
SQL
is($node->safe_psql('one', $counts), "commit|2000\nreject|2000\nrolled_back|2000", 'no count is lost');
is($node->safe_psql('one', 'SELECT count(DISTINCT model) <= 65 FROM gate_stats'), 't', 'and models stay bounded');
is($node->safe_psql('two', "SELECT FROM send('{}'); $counts"), 'reject|1', 'each database has its own');

my $open = $node->background_psql('two');
my $pid = $open->query_safe(q{BEGIN; SELECT FROM send('{"x": 1}'); SELECT FROM send('{}'); SELECT pg_backend_pid()});
is($node->safe_psql('two', $counts), 'reject|2', 'others see a refusal at once, and no commit before it is one');
my $offset = -s $node->logfile;
$node->safe_psql('two', "SELECT pg_terminate_backend($pid, 180000)");
$open->{run}->kill_kill;
is($node->safe_psql('two', $counts), "reject|2\nrolled_back|1", 'a terminated connection settles its counts');
ok($node->log_contains(qr/refusal was rolled back/, $offset), 'and logs its refusal');

$offset = -s $node->logfile;
$node->safe_psql('two', <<'SQL');
SELECT send('{}', 'kept');
BEGIN;
SELECT count(send('{}', E'a"\nLOG: forged')) FROM generate_series(1, 1003);
ROLLBACK;
SQL
my @lines = grep { !/statement:/ } split /\n/, slurp_file($node->logfile, $offset);
my $refusal = qr/LOG:  gatecheck refusal was rolled back: operation="note" version="1" action="reject" gate="schema"/;
is(scalar(grep { /$refusal.* model="a\\"\\nLOG: forged"$/ } @lines), 1000, 'each rolled-back refusal has one line');
like($lines[-1], qr/further gatecheck refusals were rolled back: 3$/, 'up to a limit');
is(scalar @lines, 1001, 'and a refusal that is kept has none');

sub segment_count { return scalar(() = glob "$segments/mmap.*") }
my $before = segment_count();
$node->safe_psql('postgres', 'DROP DATABASE two');
$node->safe_psql('three', q{SELECT send('{}')});
is(segment_count(), $before, 'a dropped database gives its memory back');

$node->restart;
is($node->safe_psql('one', 'SELECT (SELECT count(*) FROM gate_stats), count(*) FROM gate_receipts'),
	'0|4000', 'a restart clears the counters, and keeps the receipts');

chmod 0500, $segments;
like(($node->psql('one', q{SELECT send('{"x": 1}')}))[2], qr/ERROR: .*shared memory segment/,
	'an admission does not go on without the registry of turns');
chmod 0700, $segments;

my $starved = $node->background_psql('one');
$starved->query_safe(q{SELECT FROM gate_explain('note')});
$offset = -s $node->logfile;
chmod 0500, $segments;
is($starved->query_safe(q{SELECT send('{"x": 1}'), send('{}'), send('{"x": 1}')}),
	'commit|reject|commit', 'admissions need no memory for counters');
chmod 0700, $segments;
$starved->quit;
is(scalar(() = slurp_file($node->logfile, $offset) =~ /could not count a verdict/g), 1, 'its lack is logged once');
is($node->safe_psql('one', "SELECT FROM send('{}'); $counts"), 'reject|1', 'counting resumes');

done_testing();
