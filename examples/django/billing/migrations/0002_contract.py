"""The contract for refunds, and guards that keep every other writer out."""

from django.db import migrations

DEFINE = """
SELECT gate_define('refund', '1',
    '{"type": "object", "required": ["order", "amount"], "properties": {
        "order": {"type": "integer"}, "amount": {"type": "number", "exclusiveMinimum": 0}}}',
    ARRAY[gate_lock('o', 'billing_order', 'o.id = p.order', owner => 'o.tenant = ctx.tenant'),
          gate_rule('within_balance', 'business', 'p.amount <= o.total - o.refunded'),
          gate_effect('INSERT INTO billing_refund (order_id, amount) VALUES (o.id, p.amount)'),
          gate_effect('UPDATE billing_order SET refunded = refunded + p.amount WHERE id = o.id')]);
SELECT gate_guard('billing_refund', '{refund}');
SELECT gate_guard('billing_order', '{refund}', columns => '{refunded}');
"""
DROP = "SELECT gate_detach('billing_refund'), gate_detach('billing_order'), gate_drop('refund')"


class Migration(migrations.Migration):
    dependencies = [("billing", "0001_initial")]
    operations = [migrations.RunSQL(DEFINE, reverse_sql=DROP)]
