"""A refund agent behind gatecheck: psycopg 3, Pydantic and Anthropic's SDK.

    python refund_agent.py define                       once, as the tables' owner
    python refund_agent.py TENANT TICKET ORDER MESSAGE  handles a ticket, and prints the replies

It works on the tables of ../shop.sql, in the database that the PG* variables name.
"""

import json
import logging
import os
import sys
from decimal import Decimal
from typing import Any, Literal

import psycopg
from anthropic import Anthropic
from psycopg.types.json import Json, Jsonb
from pydantic import BaseModel, Field

MAX_TURNS = 3
MAX_TRANSACTIONS = 10

Database = psycopg.Connection[tuple[Any, ...]]
Reply = dict[str, Any]


class Refund(BaseModel):
    """Refund part or all of an order."""

    order_id: str
    amount: Decimal = Field(gt=0, multiple_of=0.01)
    reason: Literal["damaged", "late", "not_received"]
    revision: int = Field(description="The revision of the order that you were shown.")


def define(db: Database) -> None:
    db.execute(
        """
        SELECT gate_define('refund', '1', %s,
            context => '{"type": "object", "required": ["tenant", "order_id"], "properties":
                         {"tenant": {"type": "string"}, "order_id": {"type": "string"}}}',
            steps => ARRAY[
                gate_lock('o', 'orders', 'o.id = p.order_id', owner => 'o.tenant = ctx.tenant'),
                gate_rule('order_of_ticket', 'authorization', 'o.id = ctx.order_id'),
                gate_rule('within_balance', 'business', 'p.amount <= o.total - o.refunded'),
                gate_rule('revision_current', 'state', 'p.revision = o.revision'),
                gate_effect('INSERT INTO refunds (order_id, amount, reason)
                             VALUES (o.id, p.amount, p.reason) RETURNING id AS refund_id'),
                gate_effect('UPDATE orders SET refunded = refunded + p.amount,
                                    revision = revision + 1 WHERE id = o.id')])
        """,
        [Json(Refund.model_json_schema())],
    )


def admit(db: Database, response: str, context: dict[str, str], ticket: str) -> list[Reply]:
    """One statement is one transaction. After 40001 nothing has happened: send the same again."""
    query = """SELECT gate_reply(receipt)
               FROM gate_admit_response('{refund}', 'anthropic', %s, %s, task => %s)"""
    # PostgreSQL's text cannot hold a zero byte. \x01 can be sent, and is no more JSON.
    arguments = [response.replace("\0", "\x01"), Jsonb(context), ticket]
    for _ in range(MAX_TRANSACTIONS):
        try:
            return [reply for [reply] in db.execute(query, arguments)]
        except psycopg.errors.SerializationFailure:
            logging.warning("retrying after SQLSTATE 40001")
    raise RuntimeError("the order keeps changing")


def handle(db: Database, tenant: str, ticket: str, order_id: str, message: str) -> list[Reply]:
    [[tools]] = db.execute("SELECT gate_tools('anthropic')")
    replies: list[Reply] = []
    for _ in range(MAX_TURNS):
        # Loaded for each turn, which is what a stale revision calls for.
        query = "SELECT to_json(o)::text FROM orders o WHERE id = %s AND tenant = %s"
        [[order]] = db.execute(query, [order_id, tenant])
        prompt = [f"Order: {order}", f"Customer: {message}"]
        prompt += [f"Your last call got: {json.dumps(reply)}" for reply in replies]
        # The gate reads the raw response. Parsing it here would hide duplicate keys.
        response = Anthropic().messages.with_raw_response.create(
            model=os.environ["MODEL"],
            max_tokens=1024,
            tools=tools,
            tool_choice={"type": "any"},
            messages=[{"role": "user", "content": "\n".join(prompt)}],
        )
        replies = admit(db, response.text(), {"tenant": tenant, "order_id": order_id}, ticket)
        if not any(reply.get("retry") in ("repair", "reload") for reply in replies):
            break
    return replies


if __name__ == "__main__":
    # With autocommit, no lock or snapshot is held while the model thinks.
    with psycopg.connect(autocommit=True) as connection:
        if sys.argv[1:] == ["define"]:
            define(connection)
        elif len(sys.argv) == 5:
            print(json.dumps(handle(connection, *sys.argv[1:])))
        else:
            sys.exit(__doc__)
