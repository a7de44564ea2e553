"""Calling gatecheck through Django's connection."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from django.db import connection


class Receipt(NamedTuple):
    action: str
    rule: str | None
    replayed: bool


def admit(operation: str, proposal: str, tenant: str, key: str) -> Receipt:
    """Judges a model's proposal, and writes it if every gate passes."""
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT action, rule, replayed FROM gate_admit(%s, %s, %s::jsonb, %s)",
            [operation, proposal, json.dumps({"tenant": tenant}), key],
        )
        return Receipt(*cursor.fetchone())


@contextmanager
def bypass(reason: str) -> Iterator[None]:
    """Lets the tables' owner write past their guards within the block, as factories must."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT gate_bypass(%s, local => false)", [reason])
        try:
            yield
        finally:
            # A rollback ends it too, and a failed transaction takes no other statement.
            if not connection.needs_rollback:
                cursor.execute("RESET gatecheck.bypass")
