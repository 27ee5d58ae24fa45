"""A second kind of seeded OTLP file: traces through several services, as their instrumentation reports them.

It has what `spans` lacks: resources with many attributes, calls between services, UUIDs, span events and varied text.
"""

import json
import random
import uuid
from collections import defaultdict
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path
from typing import Any

from benchmarks.spans import START, attributes

_SPANS_PER_LINE = 500
_CALLS = {
    "gateway": ("tickets", "accounts", "search"),
    "tickets": ("seats", "prices"),
    "search": ("routes", "prices"),
    "accounts": ("billing",),
}
_STATIONS = ("north", "harbour", "airport", "central", "old-town", "fairground", "university")
_INTERNAL, _SERVER, _CLIENT, _PRODUCER = 1, 2, 3, 4

Span = tuple[str, dict[str, Any]]
"""A service, and a span of it."""


def _resource(service: str) -> dict[str, Any]:
    chance = random.Random(service)
    values = {
        "service.name": service,
        "service.version": f"2.{chance.randrange(30)}.0",
        "service.namespace": "rail",
        "service.instance.id": str(uuid.UUID(int=chance.getrandbits(128), version=4)),
        "deployment.environment.name": "production",
        "k8s.namespace.name": "rail",
        "k8s.deployment.name": service,
        "k8s.pod.name": f"{service}-{chance.getrandbits(40):010x}-{chance.getrandbits(20):05x}",
        "k8s.node.name": f"node-{chance.randrange(9)}",
        "cloud.region": "eu-west-1",
        "os.type": "linux",
        "process.pid": chance.randrange(1, 99),
        "process.runtime.name": "OpenJDK Runtime Environment",
        "telemetry.sdk.name": "opentelemetry",
        "telemetry.sdk.language": "java",
    }
    return {"attributes": attributes(values)}


class _Trace:
    def __init__(self, chance: random.Random, number: int) -> None:
        self._chance = chance
        self._id = f"{chance.getrandbits(128):032x}"
        self._booking = str(uuid.UUID(int=chance.getrandbits(128), version=4))
        self._now = START + number * 10**8
        self._fails = number % 200 == 99

    def spans(self) -> Iterator[Span]:
        start, end = self._chance.sample(_STATIONS, 2)
        request = {
            "http.method": "POST",
            "http.route": "/bookings/{id}",
            "http.target": f"/bookings/{self._booking}?from={start}&to={end}&seats={self._chance.randrange(1, 6)}",
            "http.status_code": 502 if self._fails else 200,
            "http.user_agent": f"rail-app/7.{self._chance.randrange(40)} (Android {self._chance.randrange(11, 16)})",
            "net.sock.peer.addr": f"10.4.{self._chance.randrange(8)}.{self._chance.randrange(250)}",
            "net.sock.peer.port": self._chance.randrange(32768, 61000),
        }
        root = self._span("POST /bookings/{id}", _SERVER, None, request)
        yield from self._work("gateway", root)
        sent = {"messaging.system": "kafka", "messaging.destination.name": "bookings", "messaging.message.id": self._id}
        yield "gateway", self._ended(self._span("bookings publish", _PRODUCER, root, sent))
        yield "gateway", self._ended(root)

    def _work(self, service: str, parent: dict[str, Any]) -> Iterator[Span]:
        for callee in _CALLS.get(service, ()):
            if self._chance.random() < 0.6:
                call = {"rpc.system": "grpc", "rpc.service": f"rail.{callee.title()}", "rpc.method": "Get"}
                call |= {"rpc.grpc.status_code": 0, "booking.id": self._booking}
                client = self._span(f"rail.{callee.title()}/Get", _CLIENT, parent, call | {"net.peer.name": callee})
                server = self._span(client["name"], _SERVER, client, call)
                yield from self._work(callee, server)
                yield from ((callee, self._ended(server)), (service, self._ended(client)))
        if service not in _CALLS:
            step = self._span(f"{service.title()}Repository.find", _INTERNAL, parent, {"code.function": "find"})
            statement = f"select id, state, updated_at from {service} where booking_id = ? order by updated_at desc"
            query = {"db.system": "mysql", "db.name": service, "db.statement": statement, "net.peer.name": "mysql"}
            yield service, self._ended(self._span(f"SELECT {service}", _CLIENT, step, query))
            said = f"found {self._chance.randrange(90)} {service} for {self._chance.choice(_STATIONS)}"
            step["events"] = [{"name": said, "timeUnixNano": str(self._now)}]
            yield service, self._ended(step)

    def _span(self, name: str, kind: int, parent: dict[str, Any] | None, values: dict[str, Any]) -> dict[str, Any]:
        worker = self._chance.randrange(1, 200)
        span = {"traceId": self._id, "spanId": f"{self._chance.getrandbits(64):016x}", "name": name, "kind": kind}
        span |= {"parentSpanId": parent["spanId"] if parent else "", "startTimeUnixNano": self._later()}
        return span | {"attributes": attributes(values | {"thread.id": worker, "thread.name": f"worker-{worker}"})}

    def _ended(self, span: dict[str, Any]) -> dict[str, Any]:
        return span | {"endTimeUnixNano": self._later(), "status": {}}

    def _later(self) -> str:
        self._now += self._chance.randrange(10**4, 10**6)
        return str(self._now)


def write_service_spans(path: Path, total: int) -> Path:
    """JSON Lines, as a Collector writes them. About twelve spans make a trace, and one trace in 200 fails."""
    chance = random.Random(total)
    spans = islice((span for number in count() for span in _Trace(chance, number).spans()), total)
    with path.open("w", encoding="utf-8") as file:
        while batch := list(islice(spans, _SPANS_PER_LINE)):
            by_service = defaultdict(list)
            for service, span in batch:
                by_service[service].append(span)
            sources = [{"resource": _resource(one), "scopeSpans": [{"spans": own}]} for one, own in by_service.items()]
            print(json.dumps({"resourceSpans": sources}), file=file)
    return path
