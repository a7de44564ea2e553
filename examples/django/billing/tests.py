"""Both kinds of test case, on guarded tables."""

import json
from decimal import Decimal

from django.core.management import call_command
from django.db import DatabaseError, connection, transaction
from django.test import TestCase, TransactionTestCase

from billing.gate import Receipt, admit, bypass
from billing.models import Order, Refund


def refund(order: Order, amount: int, key: str) -> Receipt:
    return admit("refund", json.dumps({"order": order.pk, "amount": amount}), order.tenant, key)


def make_order(paid_back: int = 0) -> Order:
    """A factory. It writes what only the contract may, so it needs the bypass."""
    with bypass("test factory"):
        order: Order = Order.objects.create(
            tenant="t1", total=Decimal(100), paid_back=Decimal(paid_back)
        )
        if paid_back:
            Refund.objects.create(order=order, amount=Decimal(paid_back))
    return order


class RefundTests(TestCase):
    """Each test is rolled back, keys and all, so this kind needs nothing more."""

    def test_a_refund_is_paid_once(self) -> None:
        order = make_order()
        self.assertEqual(refund(order, 30, "k"), ("commit", None, False))
        self.assertEqual(refund(order, 30, "k"), ("commit", None, True))
        order.refresh_from_db()
        self.assertEqual(order.paid_back, 30)

    def test_the_balance_holds(self) -> None:
        self.assertEqual(refund(make_order(80), 30, "k"), ("reject", "within_balance", False))

    def test_the_guards_hold(self) -> None:
        order = make_order()
        order.total = Decimal(120)
        order.save()
        order.paid_back = Decimal(1)
        with self.assertRaises(DatabaseError), transaction.atomic():
            order.save()
        with self.assertRaises(DatabaseError), transaction.atomic():
            Refund.objects.create(order=order, amount=Decimal(1))


class GatedTransactionTestCase(TransactionTestCase):
    """Django empties the tables after each test. The guards must allow that, and the keys must go too."""

    def _fixture_teardown(self) -> None:
        with bypass("flush between tests"), connection.cursor() as cursor:
            super()._fixture_teardown()
            cursor.execute("SELECT gate_reset()")


class CommittedRefundTests(GatedTransactionTestCase):
    def test_a_key_is_new(self) -> None:
        self.assertEqual(refund(make_order(), 30, "k"), ("commit", None, False))
        self.assertEqual(Refund.objects.count(), 1)

    def test_a_key_is_new_in_the_next_test_too(self) -> None:
        self.test_a_key_is_new()

    def test_a_rename_alone_does_not_commit(self) -> None:
        order = make_order()
        with (
            self.assertRaisesMessage(DatabaseError, "within_balance"),
            connection.schema_editor() as editor,
        ):
            editor.execute("ALTER TABLE billing_order RENAME total TO price")
        self.assertEqual(refund(order, 30, "k").action, "commit")

    def test_migrations_keep_keys_and_fill_in_old_rows(self) -> None:
        order = make_order()
        call_command("migrate", "billing", "0002", verbosity=0)
        self.assertEqual(refund(order, 30, "old"), ("commit", None, False))
        call_command("migrate", verbosity=0)
        self.assertEqual(refund(order, 30, "old"), ("commit", None, True))
        self.assertEqual(refund(order, 30, "new"), ("commit", None, False))
        sources = Refund.objects.order_by("pk").values_list("source", flat=True)
        self.assertEqual(list(sources), ["unknown", "agent"])
