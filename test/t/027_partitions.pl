# Partitioned tables as lock and effect targets, with a row that moves between partitions.
use strict;
use warnings;

use Shop qw(start_node await_waiter);
use Test::More;

my $node = start_node('main');
sub sql { return $node->safe_psql('postgres', shift) }

# One partition has its columns in another order, and a dropped one.
sql(<<'SQL');
CREATE EXTENSION gatecheck;
CREATE TABLE cards (id int, state text, balance numeric, PRIMARY KEY (id, state)) PARTITION BY LIST (state);
CREATE TABLE cards_new PARTITION OF cards FOR VALUES IN ('new');
CREATE TABLE cards_used (balance numeric, junk int, state text NOT NULL, id int NOT NULL);
ALTER TABLE cards_used DROP junk;
ALTER TABLE cards ATTACH PARTITION cards_used FOR VALUES IN ('used');
CREATE TABLE spends (card int, amount numeric) PARTITION BY RANGE (amount);
CREATE TABLE spends_small PARTITION OF spends FOR VALUES FROM (0) TO (50);
CREATE TABLE spends_large PARTITION OF spends FOR VALUES FROM (50) TO (90);
INSERT INTO cards SELECT n, 'new', 100 FROM generate_series(1, 20) AS n;

SELECT gate_define('spend', '1', '{"properties": {"card": {"type": "integer"}, "amount": {"type": "number"}}}', ARRAY[
    gate_lock('c', 'cards', 'c.id = p.card', owner => 'true'),
    gate_rule('covered', 'business', 'p.amount <= c.balance', repairable => true),
    gate_effect('INSERT INTO spends VALUES (c.id, p.amount)'),
    gate_effect($$UPDATE cards SET balance = balance - p.amount, state = 'used' WHERE id = c.id RETURNING balance$$,
                max_rows => 1)],
    require_key => false);
SELECT gate_guard('spends', '{spend}'), gate_guard('cards', '{spend}', '{balance}');
CREATE FUNCTION spend(card int, amount numeric, key text = NULL, repair_of uuid = NULL) RETURNS text LANGUAGE sql
RETURN (SELECT concat_ws(' ', action, code, result ->> 'balance') FROM gate_admit(
    'spend', json_build_object('card', card, 'amount', amount)::text, key => key, repair_of => repair_of));
SQL

is(sql('SELECT spend(1, 60), spend(1, 60), spend(1, 30)'), 'commit 40|reject covered|commit 10',
	'an effect moves the locked row, and later calls find it');
is(sql('SELECT tableoid::regclass FROM cards WHERE id = 1; SELECT tableoid::regclass FROM spends ORDER BY amount'),
	"cards_used\nspends_small\nspends_large", 'rows are routed to their partitions');
is(sql('SELECT spend(2, 95); SELECT state, balance FROM cards WHERE id = 2'),
	"reject effect_failed\nnew|100", 'a row that has no partition fails the effect');
is(sql('SELECT spend(2, 95); CREATE TABLE spends_rest PARTITION OF spends DEFAULT; SELECT spend(2, 95)'),
	"reject effect_failed\ncommit 5", 'a new partition is used at once');
is(sql('SELECT spend(1, 1); ALTER TABLE cards DETACH PARTITION cards_used; SELECT spend(1, 1)'),
	"commit 9\nreject not_found", 'a detached one no longer is');
sql(q{ALTER TABLE cards ATTACH PARTITION cards_used FOR VALUES IN ('used')});

# The row moves while a second call waits for it.  That call must never judge the balance that it first saw.
my $card = 2;
for my $paths (qw(on off))
{
	for my $level ('READ COMMITTED', 'REPEATABLE READ', 'SERIALIZABLE')
	{
		my ($mover, $waiter) = map { $node->background_psql('postgres', on_error_stop => 0) } 1, 2;

		$card++;
		is($mover->query_safe("SET gatecheck.short_paths = $paths; BEGIN; SELECT spend($card, 80)"), 'commit 20', 'one call moves the row');
		$waiter->query_until(qr/sent/, <<"SQL");
SET gatecheck.short_paths = $paths;
SET default_transaction_isolation = '$level';
\\echo sent
SELECT spend($card, 80) AS answer \\gset
SQL
		await_waiter($node);
		$mover->query_safe('COMMIT');
		my ($answer) = $waiter->query("\\if :ERROR\n\\echo :SQLSTATE\n\\else\n\\echo :answer\n\\endif\n");
		is($answer, $level eq 'READ COMMITTED' ? 'reject covered' : '40001', "another waits for it: $level, short paths $paths");
		$_->quit for $mover, $waiter;
	}
}

# Cards move back and forth, and change in place, under calls that all go on at READ COMMITTED.
$node->pgbench('-n -c 6 -t 150', 0, [qr{processed: 900/900}], [qr/^$/], 'no call fails while rows keep moving', {
		moving => <<'SQL' });
\set card random(19, 20)
SELECT 1 / (spend(:card, 0.25) ~ '^(commit|reject covered)')::int;
DO $$ BEGIN UPDATE cards SET state = 'new' WHERE id = 20; EXCEPTION WHEN serialization_failure THEN END $$;
SQL

is(sql('SELECT min(balance) >= 0, sum(100 - balance) = (SELECT sum(amount) FROM spends) FROM cards'),
	't|t', 'no card is overdrawn, and every spend is accounted for');

done_testing();
