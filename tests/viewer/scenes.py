"""What the viewer's tests look at."""

import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect

from crumbs_ingest.pipeline.pipeline import Pipeline
from crumbs_mcp._viewer.standalone import standalone_page
from tests.drift.runs import record, request
from tests.support.processes import CRUMBS
from tests.support.stores import T0, event, write
from tests.support.transcripts import Claude, Codex, imported, run_id

CODING = run_id(1)


@contextmanager
def opened(store, *arguments, **variables):
    """The address that a real `crumbs open` prints."""
    command = [CRUMBS, "open", "--no-browser", "--dir", store.path, *arguments]
    environment = {"PATH": os.environ["PATH"], "HOME": str(store.path.parent), **variables}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(command, env=environment, **pipes) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.terminate()
            errors = process.communicate(timeout=60)[1]
    assert (process.returncode, errors) == (0, "")


def saved(store, *ids):
    """The address of a file with the page of some bundles."""
    Path("page.html").write_bytes(standalone_page(store, ids).encode())
    return Path("page.html").resolve().as_uri()


def selected(page):
    """The number of the event in the side panel."""
    return page.locator(".panel > .meta strong")


def served(name, code=200):
    """The draft of a request."""
    method, route = name.split()
    data = {"method": method, "route": route, "url": route, "status_code": code}
    return event("http.server", name, data, status="ok" if code < 500 else "error", duration_ms=5)


def copied_link(page):
    """Press `c`. Firefox lets no test read the clipboard, so the link is pasted into the search box."""
    page.keyboard.press("c")
    expect(page.get_by_text("link copied")).to_be_visible()
    box = page.get_by_label("Search all events")
    box.press("ControlOrMeta+v")
    expect(box).not_to_be_empty()
    return box.input_value()


def record_all(store, folder):
    for number in range(6):
        _checkout(store, f"paid-{number}", T0 + number, order=number, rate=0.08)
    _address(store)
    for number in range(3):
        _checkout(store, f"failed-{number}", T0 + 20 + number, order=42, rate=None)
    write(store, "failed-2", event("note", "tag", {"tag": "outage"}, id="tag"), at=T0 + 900)
    _coding_runs(store, folder)
    record(store, [request(ms=20 + n % 3 if n < 40 else 90 + n % 3) for n in range(70)], first=100, service="cart")
    deploy = event("deploy", "cart", {"release": "v2"}, cid="deployed", id="d", ts=T0 + 139.5 * 60, service="cart")
    Pipeline(store).write([deploy])


def _checkout(store, cid, at, order, rate):
    read = {"operation": "SELECT", "table": "orders", "primary_key": ["id"], "params": [order], "row_count": 1}
    read |= {"statement": "SELECT * FROM orders WHERE id = ?", "rows": [{"id": order, "tax_rate": rate}]}
    frame = {"file": "pricing.py", "line": 8, "function": "price", "source": "return cents * rate", "in_app": True}
    frames = [{"file": "web.py", "line": 3}, frame | {"locals": {"rate": None, "invoice": 2**60 + 1}}]
    thrown = event("exception", "TypeError", {"type": "TypeError", "message": "int * None", "frames": frames})
    outcome = {"status": "ok" if rate else "error", "duration_ms": 10}
    served = event("http.server", "POST /checkout", {"status_code": 200 if rate else 500}, **outcome)
    steps = [event("db.query", "SELECT orders", read, duration_ms=1), *([] if rate else [thrown])]
    write(store, cid, served, *(step | {"parent": "s1"} for step in steps), at=at)


def _address(store):
    row = {"table": "orders", "operation": "UPDATE", "key": {"id": 42}}
    row |= {"before": {"id": 42, "tax_rate": 0.08}, "after": {"id": 42, "tax_rate": None}}
    write(
        store,
        "address",
        event("http.server", "POST /address", {"status_code": 200}, status="ok", duration_ms=5),
        event("db.query", "UPDATE orders", {"operation": "UPDATE", "table": "orders"}, parent="s1"),
        event("db.row", "UPDATE orders", row, parent="s2"),
        at=T0 + 10,
    )


def _coding_runs(store, folder):
    run = Claude(1, "/srv/limiter").prompt("Raise the limit").shell("pytest", "1 failed", code=1)
    run.edit("limits.py", "LIMIT = 5", "LIMIT = 50", "import os\nLIMIT = 5\n")
    run.now += 3600
    run.prompt("Go on").shell("pytest", "1 passed").say("Done")
    spawned = {"subagent": {"thread_spawn": {"parent_thread_id": run_id(2)}}}
    others = [
        Codex(2, "/srv/limiter").prompt("Review it").say("Fine"),
        Codex(3, "/srv/limiter", source=spawned).prompt("Read the tests").say("Read"),
        Codex(4, "/srv/site").prompt("Change the logo").say("Changed"),
    ]
    imported(store, *(one.save(folder / f"rollout-{n}.jsonl") for n, one in enumerate([run, *others])))
