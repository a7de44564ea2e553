"""Adds a column to a guarded table, and fills it in for the rows that are there."""

from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def backfill(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    # This lasts until the migration commits, and leaves a receipt with the reason.
    editor.execute("SELECT gate_bypass('fill in the source of old refunds')")
    apps.get_model("billing", "Refund").objects.update(source="unknown")


class Migration(migrations.Migration):
    dependencies = [("billing", "0003_rename")]
    operations = [
        migrations.AddField("refund", "source", models.TextField(db_default="agent")),
        migrations.RunPython(backfill, migrations.RunPython.noop),
    ]
