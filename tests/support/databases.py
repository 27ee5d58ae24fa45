"""Reading what the database integrations recorded."""

import textwrap
from pathlib import Path

from tests.support import processes
from tests.support.stores import stored


def recorded(source, *arguments):
    """Run a program under the recorder, and wait for its events however busy the machine is."""
    return processes.recorded(textwrap.dedent(source) + "\nassert crumbs.flush(100)", *arguments)


def queries(store, *operations, cid=None):
    """The `data` of the statements, with `id` and `status`."""
    events = stored(store, "db.query", cid)
    found = [{**event["data"], "id": event["id"], "status": event["status"]} for event in events]
    return [query for query in found if not operations or query["operation"] in operations]


def images(store, query=None):
    """The rows before and after, of all writes or one."""
    rows = [row for row in stored(store, "db.row") if query is None or row["parent"] == query["id"]]
    return [(row["data"]["before"], row["data"]["after"]) for row in rows]


def line_of(text):
    """The one line of the program that holds a text, as `caller` names it."""
    lines = Path("app.py").read_text(encoding="utf-8").split("\n")
    (number,) = [number for number, line in enumerate(lines, 1) if text in line]
    return f"app.py:{number}"
