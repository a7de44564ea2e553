"""Orders and their refunds. The migrations guard the refunds and the refunded amount."""

from __future__ import annotations

from decimal import Decimal

from django.db import models


class Order(models.Model):
    tenant: models.TextField[str, str] = models.TextField()
    total: models.DecimalField[Decimal, Decimal] = models.DecimalField(max_digits=12, decimal_places=2)
    paid_back: models.DecimalField[Decimal, Decimal] = models.DecimalField(
        max_digits=12, decimal_places=2, default=0
    )


class Refund(models.Model):
    order: models.ForeignKey[Order, Order] = models.ForeignKey(Order, on_delete=models.PROTECT)
    amount: models.DecimalField[Decimal, Decimal] = models.DecimalField(max_digits=12, decimal_places=2)
    # The contract's INSERT leaves this out, so the default has to be the database's.
    source: models.TextField[str, str] = models.TextField(db_default="agent")
