"""Drafts of requests that pass through services."""

from itertools import count

from crumbs_ingest.pipeline.pipeline import Pipeline
from tests.support.stores import T0, event

_ids = count()


def step(kind, name, data, *inside, failed=False, **fields):
    """A draft and those below it, which are of its service unless they name their own."""
    own = event(kind, name, data, id=f"e{next(_ids)}", status="error" if failed else "ok", duration_ms=5) | fields
    inherited = {"parent": own["id"], **({"service": own["service"]} if "service" in own else {})}
    return [own, *(inherited | draft for drafts in inside for draft in drafts)]


def serves(service, *inside, failed=False, route="/", **fields):
    data = {"method": "GET", "route": route, "url": route, "status_code": 500 if failed else 200}
    return step(
        "http.server", f"GET {route}", data | fields.pop("data", {}), *inside, failed=failed, service=service, **fields
    )


def requests(url, *answer, failed=False):
    return step("http.client", f"GET {url}", {"method": "GET", "url": url}, *answer, failed=failed)


def calls(service, *inside, failed=False, **fields):
    return requests(f"http://{service}:8080/", serves(service, *inside, failed=failed, **fields), failed=failed)


def queries(database="db:5432/shop", system="postgresql", failed=False):
    data = {"system": system, "database": database, "operation": "SELECT", "table": "orders"}
    return step("db.query", "SELECT orders", data, failed=failed)


def trace(cid, drafts, at=T0, environment="staging"):
    return [{"cid": cid, "ts": at + n / 1000, "environment": environment} | draft for n, draft in enumerate(drafts)]


def record(store, *traces):
    Pipeline(store).write(draft for drafts in traces for draft in drafts)


def checkout(failed=False):
    """A request through three services, of which the last fails first."""
    place = {"host": "node-2", "container": "payments-1", "data": {"release": "v2"}}
    pay = calls("payments", requests("https://api.pay.example/charges"), queries(), failed=failed, **place)
    return serves("web", calls("catalog"), calls("checkout", pay, failed=failed), failed=failed, host="node-1")
