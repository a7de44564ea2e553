"""Orders and their refunds. The migrations guard the refunds and the refunded amount."""

from django.db import models


class Order(models.Model):
    tenant = models.TextField()
    total = models.DecimalField(max_digits=12, decimal_places=2)
    paid_back = models.DecimalField(max_digits=12, decimal_places=2, default=0)


class Refund(models.Model):
    order = models.ForeignKey(Order, on_delete=models.PROTECT)
    amount = models.DecimalField(max_digits=12, decimal_places=2)
    # The contract's INSERT leaves this out, so the default has to be the database's.
    source = models.TextField(db_default="agent")
