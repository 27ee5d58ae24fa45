"""Histories of runs, a minute apart."""

from crumbs_ingest.pipeline.pipeline import Pipeline
from tests.support.stores import T0, event


def record(store, runs, *, first=0, service="support"):
    """Store each list of drafts as the bundle `run-N`. The first draft is the parent of those that name none."""
    Pipeline(store).write(
        {"cid": f"run-{number:03}", "id": f"s{n}", "ts": T0 + 60 * number + n / 1000, "service": service}
        | ({"parent": "s1"} if n > 1 else {})
        | draft
        for number, drafts in enumerate(runs, first)
        for n, draft in enumerate(drafts, 1)
    )


def agent(*steps, name="bot", **fields):
    return [event("span", "ticket", {"agent": name}, status="ok", **fields), *steps]


def tool(name, output="fine", status="ok", **fields):
    call = event("tool.call", name, {"arguments": {}}, id=f"call-{name}", **fields)
    return call, event("tool.result", name, {"output": output}, parent=call["id"], status=status)


def reply(text):
    return event("message", "assistant", {"role": "assistant", "text": text})


def model(**data):
    return event("llm.call", "chat", {"model": "small-1"} | data)


def request(*steps, route="GET /cart", ms=20, status="ok", **data):
    return [event("http.server", route, data, duration_ms=ms, status=status), *steps]
