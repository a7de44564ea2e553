"""The tables."""

from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True
    operations = [
        migrations.CreateModel(
            "Order",
            [
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("tenant", models.TextField()),
                ("total", models.DecimalField(max_digits=12, decimal_places=2)),
                ("refunded", models.DecimalField(max_digits=12, decimal_places=2, default=0)),
            ],
        ),
        migrations.CreateModel(
            "Refund",
            [
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("order", models.ForeignKey("billing.Order", on_delete=models.PROTECT)),
                ("amount", models.DecimalField(max_digits=12, decimal_places=2)),
            ],
        ),
    ]
