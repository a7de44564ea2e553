"""Sends calls that compete for a few seats and gift cards, eight at a time, and audits the tables."""

import json
import random
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

import tap
from libpq import Connection, Error

Call = tuple[str, str, dict[str, Any]]  # customer, operation, proposal

AGENTS, ROUNDS, PATIENCE = 8, 40, 120
CUSTOMERS = ["ada", "ben", "cho", "dev"]
DAYS = ["2030-06-10", "2030-06-11"]
ADMIT = """SELECT coalesce(rule, action)
           FROM gate_admit($1, $2, jsonb_build_object('customer', $3::text), task => gen_random_uuid()::text)"""
# Every call needs one of these rows, so all are under way before any ends.
BARRIER = """BEGIN; SELECT FROM airline.fares FOR UPDATE; SELECT FROM airline.payment_methods FOR UPDATE;
             SELECT FROM retail.payment_methods FOR UPDATE"""
WAITS = "SELECT cardinality(pg_blocking_pids($1)) > 0"
DEADLOCKS = "SELECT deadlocks FROM pg_stat_database WHERE datname = current_database()"
TRIPS = """SELECT customer_id, id FROM airline.reservations
           WHERE cabin = 'business' AND id ~ '^R' AND NOT cancelled ORDER BY id"""

SETUP = """
CREATE VIEW seats AS
SELECT flight_number, date, cabin, seats_left,
       seats_left + (SELECT count(*) FROM airline.legs l JOIN airline.passengers USING (reservation_id)
                     JOIN airline.reservations r ON r.id = reservation_id
                     WHERE (l.flight_number, l.date, r.cabin) = (f.flight_number, f.date, f.cabin) AND NOT cancelled) AS capacity
FROM airline.fares f;
UPDATE airline.payment_methods SET balance = 4000 WHERE kind = 'gift_card';
CREATE TABLE seats_before AS TABLE seats"""

# Each query lists what is wrong.
AUDITS = {
    "no seat is oversold or lost": """
        SELECT * FROM seats s JOIN seats_before b USING (flight_number, date, cabin)
        WHERE s.seats_left < 0 OR s.capacity <> b.capacity""",
    "no retail gift card is overdrawn, and each has what its payments leave": """
        SELECT * FROM retail.payment_methods m WHERE balance < 0
            OR balance <> 100 - (SELECT coalesce(sum(amount), 0) FROM retail.payments WHERE method_id = m.id)""",
    # The refunds of a cancelled trip, which are the second half of its payments, reach a card days later.
    "no airline gift card is overdrawn, and each has what its payments leave": """
        WITH settled AS (
            SELECT method_id, amount, NOT cancelled OR 2 * row_number() OVER (trip ORDER BY p.id) <= count(*) OVER trip AS counts
            FROM airline.payments p JOIN airline.reservations r ON r.id = reservation_id WINDOW trip AS (PARTITION BY r.id))
        SELECT * FROM airline.payment_methods m WHERE kind = 'gift_card' AND (balance < 0
            OR balance <> 4000 - (SELECT coalesce(sum(amount), 0) FROM settled WHERE method_id = m.id AND counts))""",
}


def overlap(db: Connection, agents: list[Connection], calls: list[Call]) -> list[str]:
    """Gives each call's verdict: its rule, "commit", or an error."""
    db.query(BARRIER)
    for agent, (customer, operation, proposal) in zip(agents, calls, strict=False):
        agent.send(ADMIT, operation, json.dumps(proposal), customer)
    verdicts: dict[Connection, str] = {}

    def until_each(is_ready: Callable[[Connection], bool]) -> None:
        deadline = time.monotonic() + PATIENCE
        for agent in agents[: len(calls)]:
            while agent not in verdicts and not is_ready(agent):
                try:
                    if rows := agent.poll():
                        verdicts[agent] = rows[0][0]
                except Error as error:
                    verdicts[agent] = f"ERROR {error}"
                if time.monotonic() > deadline:
                    raise TimeoutError(calls)
                time.sleep(0.001)

    until_each(lambda agent: db.query(WAITS, str(agent.pid)) == [["t"]])
    db.query("ROLLBACK")
    until_each(lambda _: False)
    return [verdicts[agent] for agent in agents[: len(calls)]]


def flights(number: str, day: str) -> list[dict[str, str]]:
    return [{"flight_number": number, "date": day}]


def booking(customer: str, number: str, day: str, method: str, size: int = 1) -> Call:
    people = [
        {"first_name": f"No. {n}", "last_name": customer, "dob": "1990-01-01"} for n in range(size)
    ]
    trip = {"origin": "PDX", "destination": "DEN", "flight_type": "one_way", "cabin": "business"}
    extras = {"total_baggages": 0, "nonfree_baggages": 0, "insurance": "no"}
    payments = [{"payment_id": f"{customer}_{method}", "amount": 600 * size}]
    booked = {"user_id": customer, "flights": flights(number, day), "passengers": people}
    return customer, "book_reservation", booked | trip | extras | {"payment_methods": payments}


def change(customer: str, trip: str, number: str, day: str) -> Call:
    wanted = {
        "cabin": "business",
        "flights": flights(number, day),
        "payment_id": f"{customer}_gift",
    }
    return customer, "update_reservation_flights", {"reservation_id": trip} | wanted


def airline_call(dice: random.Random, trips: list[list[str]]) -> Call:
    number, day = dice.choice(["GC1", "GC5"]), dice.choice(DAYS)
    if not trips or dice.random() < 0.5:
        method = dice.choice(["gift", "card"])
        return booking(dice.choice(CUSTOMERS), number, day, method, dice.randint(1, 2))
    customer, trip = dice.choice(trips)
    bags = {"total_baggages": 8, "nonfree_baggages": 2, "payment_id": f"{customer}_gift"}
    return dice.choice(
        [
            change(customer, trip, number, day),
            (customer, "cancel_reservation", {"reservation_id": trip}),
            (customer, "update_reservation_baggages", {"reservation_id": trip} | bags),
        ]
    )


def retail_call(dice: random.Random) -> Call:
    customer, n = dice.choice(CUSTOMERS), dice.randint(1, 3)
    pending, delivered = ({"order_id": f"#{customer}-{n + offset}"} for offset in (0, 6))
    gift = {"payment_method_id": f"{customer}_gift"}
    brighter = gift | {"item_ids": ["lamp-400"], "new_item_ids": ["lamp-900"]}
    return dice.choice(
        [
            (customer, "modify_pending_order_payment", pending | gift),
            (customer, "modify_pending_order_items", pending | brighter),
            (customer, "exchange_delivered_order_items", delivered | brighter),
            (customer, "cancel_pending_order", pending | {"reason": "no longer needed"}),
        ]
    )


def expect(title: str, verdicts: list[str], wanted: dict[str, int]) -> None:
    tap.check(title, [] if Counter(verdicts) == wanted else [verdicts])


def errands(customer: str, number: str, trip: str) -> list[Call]:
    """Calls that commit, on one customer's rows and one flight's seats."""
    gift = {"payment_method_id": f"{customer}_gift"}
    lamp = {"item_ids": ["lamp-400"]}
    brighter = gift | lamp | {"new_item_ids": ["lamp-900"]}
    return [
        booking(customer, number, DAYS[0], "card"),
        change(customer, trip, number, DAYS[1]),
        (customer, "cancel_reservation", {"reservation_id": trip}),
        (customer, "modify_pending_order_payment", {"order_id": f"#{customer}-1"} | gift),
        (customer, "modify_pending_order_items", {"order_id": f"#{customer}-2"} | brighter),
        (customer, "return_delivered_order_items", {"order_id": f"#{customer}-7"} | gift | lamp),
    ]


def test_apart(first: Connection, second: Connection) -> None:
    """A contract's first use may wait for open admissions, so each side first runs alone."""
    for limit in "0", "10s":
        verdicts = []
        for agent, calls in (
            (first, errands("ada", "GC1", "ADA2")),
            (second, errands("cho", "GC5", "CHO2")),
        ):
            agent.query(f"BEGIN; SET LOCAL lock_timeout = '{limit}'")
            for customer, operation, proposal in calls:
                verdicts += agent.query(ADMIT, operation, json.dumps(proposal), customer)[0]
            if limit == "0":
                agent.query("ROLLBACK")
    first.query("ROLLBACK")
    second.query("ROLLBACK")
    expect("customers on different flights do not wait for each other", verdicts, {"commit": 12})


def test_known_races(db: Connection, agents: list[Connection]) -> None:
    rush = [booking(customer, "GC1", DAYS[0], "card") for customer in CUSTOMERS * 2]
    expect("eight want three seats", overlap(db, agents, rush), {"commit": 3, "seats_left": 5})

    overlap(db, agents, [booking("ada", "GC1", DAYS[1], "card")])
    overlap(db, agents, [booking("ben", "GC5", DAYS[1], "card")])
    ada, ben = (trip for _, trip in db.query(TRIPS)[-2:])
    swap = [change("ada", ada, "GC5", DAYS[1]), change("ben", ben, "GC1", DAYS[1])]
    expect("two customers swap flights", overlap(db, agents, swap), {"commit": 2})

    brighter = {
        "item_ids": ["lamp-400"],
        "new_item_ids": ["lamp-900"],
        "payment_method_id": "ada_gift",
    }
    spree = [
        ("ada", "modify_pending_order_items", {"order_id": f"#ada-{n}"} | brighter)
        for n in (1, 2, 3)
    ]
    expect(
        "a gift card covers one of three",
        overlap(db, agents, spree),
        {"commit": 1, "gift_card_covers": 2},
    )


def test() -> None:
    db, *agents = (Connection("") for _ in range(1 + AGENTS))
    db.query(SETUP)
    test_apart(agents[0], agents[1])
    test_known_races(db, agents)

    dice, verdicts = random.Random(1), Counter[str]()
    for turn in range(ROUNDS):
        trips = db.query(TRIPS)
        calls = [airline_call(dice, trips) if turn % 4 else retail_call(dice) for _ in agents]
        verdicts.update(overlap(db, agents, calls))
    tap.note(", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common()))
    wanted = {"commit", "seats_left", "gift_card_covers"}
    tap.check("the crowd runs out of seats and money", sorted(wanted - set(verdicts)))
    tap.check("no call raises an error", [v for v in verdicts if v.startswith("ERROR")])
    for title, audit in AUDITS.items():
        tap.check(title, db.query(audit))

    # An admission starts over after a deadlock, so only the server's count would show one.
    for agent in agents:
        agent.query("SELECT pg_stat_force_next_flush()")
        agent.query("SELECT")
        agent.close()
    tap.check("nothing deadlocks", [row for row in db.query(DEADLOCKS) if row != ["0"]])
