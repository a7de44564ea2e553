"""Renames a column that the contract uses. Without the new version, this would fail to commit."""

from django.db import migrations

DEFINE = """
SELECT gate_define('refund', '2',
    (SELECT schema FROM gate_contracts WHERE operation = 'refund' AND version = '1'),
    ARRAY[gate_lock('o', 'billing_order', 'o.id = p.order', owner => 'o.tenant = ctx.tenant'),
          gate_rule('within_balance', 'business', 'p.amount <= o.total - o.paid_back'),
          gate_effect('INSERT INTO billing_refund (order_id, amount) VALUES (o.id, p.amount)'),
          gate_effect('UPDATE billing_order SET paid_back = paid_back + p.amount WHERE id = o.id')]);
"""
GO_BACK = "SELECT gate_set_state('refund', '1', 'enforce'), gate_drop('refund', '2')"


class Migration(migrations.Migration):
    dependencies = [("billing", "0002_contract")]
    operations = [
        # Backwards this runs last, when the column has its old name again.
        migrations.RunSQL(migrations.RunSQL.noop, reverse_sql=GO_BACK),
        migrations.RenameField("order", "refunded", "paid_back"),
        migrations.RunSQL(DEFINE, reverse_sql=migrations.RunSQL.noop),
    ]
