# Gated tables and the ledger replicate logically, no effect runs twice, and the subscriber can take over.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use Shop qw(start_node create_roles create_shop contents check_shop);
use Test::More;

my $publisher = start_node('publisher', allows_streaming => 'logical');
my $subscriber = start_node('subscriber', settings => 'wal_retrieve_retry_interval = 50ms');
create_shop($publisher);

# A dropped role had a grant and two operations.  Nothing needs cleaning by hand.
$publisher->safe_psql('shop', <<'SQL');
CREATE ROLE gone SUPERUSER;
SELECT gate_grant('refund', 'gone');
SET ROLE gone;
SELECT gate_define('dropped', '1', '{"required": ["x"]}');
DROP OWNED BY gone;
SELECT gate_define('moved', '1', '{"required": ["x"]}');
RESET ROLE;
REASSIGN OWNED BY gone TO agent;
DROP ROLE gone;
SQL

# Roles travel by name; their OIDs differ here.
$subscriber->safe_psql('postgres', 'CREATE DATABASE shop; CREATE ROLE stranger');
create_roles($subscriber);
my ($schema) = run_command([ 'pg_dump', '--schema-only', $publisher->connstr('shop') ]);
$subscriber->safe_psql('shop', $schema);

my $source = $publisher->connstr . ' dbname=shop';
$publisher->safe_psql('shop', 'CREATE PUBLICATION everything FOR TABLES IN SCHEMA shop, gatecheck');
$subscriber->safe_psql('shop', "CREATE SUBSCRIPTION copy CONNECTION '$source' PUBLICATION everything");
$subscriber->wait_for_subscription_sync($publisher, 'copy', 'shop');
is(contents($subscriber, 'shop'), contents($publisher, 'shop'), 'the first copy is exact');
is( $subscriber->safe_psql('shop', q{SELECT role::text FROM gatecheck.privilege UNION SELECT owner::text FROM gatecheck.operation ORDER BY 1}),
	qq{"Shop Owner"\n-\nagent\nreviewer}, 'and names no stranger');
$subscriber->safe_psql('shop', 'ALTER SUBSCRIPTION copy DISABLE');
$subscriber->poll_query_until('shop', 'SELECT pid IS NULL FROM pg_stat_subscription') or BAIL_OUT('it goes on');
$subscriber->safe_psql('postgres', 'CREATE DATABASE taken_over TEMPLATE shop');
check_shop($subscriber, 'taken_over', 'the first copy works');
$subscriber->safe_psql('shop', 'ALTER SUBSCRIPTION copy ENABLE');

my $session = $subscriber->background_psql('shop');
my $version = q{SELECT version FROM gate_dry_run('refund', '{}')};
is($session->query_safe($version), '2', 'the subscriber has the contract');

# Admissions, repairs, approvals and attached rows; a savepoint; pruning's updates and deletes.
$publisher->safe_psql('shop', <<'SQL');
SELECT shop.send('paid', 3), shop.send('refused', 5, id) FROM gate_receipts WHERE key = 'refused';
SELECT gate_approve(id, 'ann') FROM gate_holds;
COPY shop.credits FROM STDIN (FORMAT csv);
10,a,1
11,b,1
\.
BEGIN;
SELECT shop.send('kept', 1);
SAVEPOINT s;
SELECT shop.send('undone', 1);
ROLLBACK TO s;
COMMIT;
SELECT gate_prune('0', '0', clock_timestamp() - decided_at) FROM gate_receipts WHERE key = 'paid' AND action = 'commit';
SELECT gate_set_state('refund', '1', 'enforce');
SELECT gate_define('later', '1', '{"required": ["x"]}'), gate_grant('later', 'agent'), gate_set_owner('later', 'reviewer');
SQL
$publisher->wait_for_catchup('copy');
is(contents($subscriber, 'shop'), contents($publisher, 'shop'), 'every change applies, once');
like(($subscriber->psql('shop', 'DROP ROLE agent'))[2], qr/privileges for function gatecheck_roles\.later/,
	'a grant that arrives holds its role');
is($session->query_safe(q{SELECT owner FROM gate_contracts WHERE operation = 'later'}), 'reviewer', 'a new owner arrives');
is($session->query_safe($version), '1', 'a change of state reaches an open connection');
is($session->query_safe('SELECT count(*) FROM gate_stats'), '0', 'nothing was judged on the subscriber');

$subscriber->safe_psql('shop', 'DROP SUBSCRIPTION copy');
is( $session->query_safe(q{SELECT shop.send('kept', 1), shop.send('held', 200), shop.send('undone', 1); SELECT shop.balanced()}),
	"commit replayed|commit replayed|commit\nt", 'after the switch, keys replay');
$session->quit;

done_testing();
