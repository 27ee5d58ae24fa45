"""A server goes on through the recorder's faults, and does not grow."""

import sys

import pytest

from tests.support.processes import crumbs, recorded
from tests.support.stores import stored

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc and sets another process's limits")

SERVER = """
import os, resource, signal, sqlite3
database = sqlite3.connect(":memory:")
def app(environ, start_response):
    start_response("200 OK", [])
    yield database.execute("SELECT 'kettle'").fetchone()[0].encode()
def ask(path):
    reply = crumbs.wsgi(app)({"PATH_INFO": path}, lambda *arguments: None)
    assert list(reply) == [b"kettle"]
    reply.close()
ask("/before")
assert crumbs.flush(60)
helper = int(open("helper.pid").read())
"""


@pytest.fixture(autouse=True)
def helper_that_tells_its_pid(project, monkeypatch):
    launcher = project / "launcher"
    launcher.write_text(f'#!/bin/sh\necho $$ > helper.pid\nexec "{sys.executable}" "$@"\n', encoding="utf-8")
    launcher.chmod(0o700)
    monkeypatch.setenv("CRUMBS_PYTHON", str(launcher))


def urls(store):
    return [event["data"]["url"] for event in stored(store, "http.server")]


def test_requests_that_a_killed_helper_had_not_filed_are_stored_once(store):
    recorded(f"""{SERVER}
os.kill(helper, signal.SIGSTOP)
for number in range(50):
    ask(f"/{{number}}")
assert not crumbs.flush(0.1)
os.kill(helper, signal.SIGKILL)
""")
    assert urls(store) == ["/before", *(f"/{number}" for number in range(50))]
    crumbs("verify")


def test_a_disk_that_fills_in_the_middle_of_a_line_leaves_a_gap_and_a_sound_store(store):
    result = recorded(f"""{SERVER}
resource.prlimit(helper, resource.RLIMIT_FSIZE, (100, resource.RLIM_INFINITY))
ask("/during")
assert not crumbs.flush(60)
resource.prlimit(helper, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
ask("/after")
""")
    assert result.stderr.count("\n") == 1
    assert urls(store) == ["/before", "/after"]
    gaps = [gap for gap in stored(store, "gap") if gap["name"] == "events lost"]
    assert sum(gap["data"]["lost"] for gap in gaps) >= 2
    assert "lost" in crumbs("summary", gaps[0]["cid"]).stdout
    crumbs("verify")


def test_a_request_leaves_nothing_behind_in_the_application():
    result = recorded(f"""{SERVER}
import gc, sys
for _ in range(3):
    for number in range(1000):
        ask(f"/items/{{number}}")
    assert crumbs.flush(120)
    gc.collect()
    print(sys.getallocatedblocks())
""")
    _, warm, later = map(int, result.stdout.split())
    assert later - warm < 200
