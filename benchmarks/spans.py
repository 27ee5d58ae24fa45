"""Seeded OTLP files for the benchmarks of speed: a shop's requests, each with a query, and now and then a failure."""

import json
import random
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

START = 1_772_446_504 * 10**9
RARE_WORD = "quokka"
_SPANS_PER_LINE = 500
_TABLES = ("orders", "carts", "products", "reviews", "invoices")
_STACK = 'Traceback (most recent call last):\n  File "/app/shop/pricing.py", line 41, in price\n    return a * b\n'


def attributes(values: dict[str, Any]) -> list[dict[str, Any]]:
    return [
        {"key": key, "value": {"intValue": str(value)} if isinstance(value, int) else {"stringValue": value}}
        for key, value in values.items()
    ]


def _request(chance: random.Random, number: int, trace: str, fails: bool) -> Iterator[dict[str, Any]]:
    table, key, began = chance.choice(_TABLES), chance.randrange(10**6), START + number * 10**7
    own, query = (f"{chance.getrandbits(64):016x}" for _ in range(2))
    common = {"traceId": trace, "startTimeUnixNano": str(began)}
    values = {
        "http.request.method": "GET",
        "http.route": f"/{table}/{{id}}",
        "url.path": f"/{table}/{key}",
        "http.response.status_code": 500 if fails else 200,
        "user_agent.original": f"Mozilla/5.0 (X11; Linux x86_64) Chrome/{chance.randrange(120, 140)}.0",
        "order.id": f"ORD-{key}",
    }
    if number % 50 == 0:
        values["user.email"] = f"customer{key}@example.com"
    request = common | {"spanId": own, "name": f"GET /{table}/{{id}}", "kind": 2, "attributes": attributes(values)}
    request["endTimeUnixNano"] = str(began + chance.randrange(3 * 10**6, 9 * 10**6))
    if fails:
        thrown = {"type": "TypeError", "message": f"no rate for {RARE_WORD}", "stacktrace": _STACK}
        event = {"name": "exception", "timeUnixNano": str(began + 2 * 10**6)}
        event["attributes"] = attributes({f"exception.{name}": text for name, text in thrown.items()})
        request |= {"status": {"code": 2}, "events": [event]}
    yield request
    statement = {"db.system.name": "postgresql", "db.query.text": f"SELECT * FROM {table} WHERE id = {key}"}
    times = {"startTimeUnixNano": str(began + 10**5), "endTimeUnixNano": str(began + 10**6)}
    yield (
        common
        | times
        | {"spanId": query, "parentSpanId": own, "name": "SELECT", "kind": 3, "attributes": attributes(statement)}
    )


def write_spans(path: Path, count: int, *, one_trace: bool = False) -> Path:
    """JSON Lines, as a Collector writes them. Two spans make a trace, and five requests fail whatever the count."""
    chance, requests = random.Random(count), count // 2
    spans = (
        span
        for number in range(requests)
        for span in _request(
            chance, number, "f" * 32 if one_trace else f"{chance.getrandbits(128):032x}", number % (requests // 5) == 99
        )
    )
    resource = {"attributes": attributes({"service.name": "shop", "service.version": "1.4.2"})}
    with path.open("w", encoding="utf-8") as file:
        while batch := list(islice(spans, _SPANS_PER_LINE)):
            print(json.dumps({"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": batch}]}]}), file=file)
    return path
