"""Seeded, redacted runs for the benchmarks of a team's store: a shop's requests of ten events each."""

import random
from collections.abc import Iterator
from itertools import islice
from typing import Any

from benchmarks.spans import RARE_WORD, START
from crumbs_core.storage.interface import RedactedEvent

EVENTS_PER_RUN = 10
_FAILS_ONE_IN = 200
_RARE_RUNS = (7, 107, 207, 307, 407)
_TABLES = ("orders", "carts", "reviews", "invoices", "returns")
_DATABASE = {"system": "postgresql", "database": "db:5432/shop"}

Batch = dict[str, list[RedactedEvent]]


def batches(first: int, stop: int, events_at_once: int) -> Iterator[Batch]:
    """The events from `first` up to `stop`. One run in 200 fails, and five have the rare word whatever the count."""
    chance = random.Random(first)
    runs = (_run(chance, number) for number in range(first // EVENTS_PER_RUN, stop // EVENTS_PER_RUN))
    while batch := dict(islice(runs, events_at_once // EVENTS_PER_RUN)):
        yield batch


def _run(chance: random.Random, number: int) -> tuple[str, list[RedactedEvent]]:
    fails = number % _FAILS_ONE_IN == _FAILS_ONE_IN - 1
    table, key, price = _TABLES[number // 7 % len(_TABLES)], chance.randrange(10**6), chance.randrange(100, 20_000)
    row = {"id": key, "customer_id": chance.randrange(10**5), "state": "open", "total_cents": price}
    request: dict[str, Any] = {"method": "POST", "route": f"/{table}/{{id}}", "url": f"/{table}/{key}"}
    request |= {"request_body": {"email": f"<email:{row['customer_id'] * 2654435761:012x}>"}, "release": "1.4.2"}
    call = {"method": "GET", "url": "https://tax.example.com/rates", "status_code": 200}
    message = f"priced for a {RARE_WORD}" if number in _RARE_RUNS else f"priced in {chance.randrange(90)} ms"
    change = {
        "table": table,
        "operation": "UPDATE",
        "key": {"id": key},
        "before": row,
        "after": row | {"state": "paid"},
    }
    thrown = {"type": "TypeError", "message": "no rate for this region", "handled": False}
    thrown["frames"] = [{"file": "shop/pricing.py", "line": 41, "function": "price", "in_app": True}]
    steps = [
        ("http.server", f"POST /{table}/{{id}}", request | {"status_code": 500 if fails else 200}),
        _query("SELECT", table, f"SELECT * FROM {table} WHERE id = $1", [key], rows=[row]),
        _query("SELECT", "customers", "SELECT plan FROM customers WHERE id = $1", [row["customer_id"]]),
        _query("SELECT", "products", "SELECT cents FROM products WHERE sku = $1", [f"SKU{key % 5000}"]),
        _query("SELECT", "coupons", "SELECT * FROM coupons WHERE customer_id = $1", [row["customer_id"]]),
        ("http.client", "GET tax.example.com", call),
        ("log", "shop.pricing", {"level": "info", "message": message}),
        _query("UPDATE", table, f"UPDATE {table} SET state = $1 WHERE id = $2", ["paid", key]),
        ("db.row", f"UPDATE {table}", change | {"database": _DATABASE["database"]}),
        ("exception", "TypeError", thrown) if fails else ("db.query", "COMMIT", _DATABASE | {"statement": "COMMIT"}),
    ]
    ids = [f"{chance.getrandbits(64):016x}" for _ in steps]
    events = []
    for place, (kind, name, data) in enumerate(steps):
        fields = {"kind": kind, "name": name, "data": data, "service": "shop", "environment": "production"}
        fields |= {"parent": ids[place - 1 if kind == "db.row" else 0]} if place else {}
        fields["status"] = "error" if fails and kind in ("http.server", "exception") else "ok"
        fields["duration_ms"] = round(chance.uniform(0.1, 1) if place else chance.uniform(12, 20), 3)
        events.append(RedactedEvent(ids[place], START / 1e9 + number / 10 + place / 1000, fields))
    return f"{chance.getrandbits(128):032x}", events


def _query(
    operation: str, table: str, statement: str, params: list[Any], **more: Any
) -> tuple[str, str, dict[str, Any]]:
    data = {"statement": statement, "operation": operation, "table": table, "params": params, "row_count": 1}
    return "db.query", f"{operation} {table}", _DATABASE | data | {"caller": f"shop/{table}.py:24", **more}
