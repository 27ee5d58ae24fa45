"""A busy process keeps fewer call traces of healthy runs. It keeps all else, since a wrong 200 looks healthy."""

import json
import os
import subprocess
import sys

import pytest

from crumbs_mcp import Library

APP = """
import crumbs_recorder
crumbs_recorder.init("shop")
import json, secrets, sqlite3
from flask import Flask, request
from crumbs_recorder._execution import budget
budget._IDLE_SECONDS = 1e9  # a loaded machine makes pauses
budget._TokenBucket.refill = lambda *arguments: None

db = sqlite3.connect(":memory:", isolation_level=None)
db.execute("CREATE TABLE prices (id INTEGER PRIMARY KEY, cents INT)")
db.executemany("INSERT INTO prices VALUES (?, ?)", [(n, 2000 + 10 * n) for n in range(20)])
app = Flask("shop")

@app.get("/price/<int:item>")
def price(item):
    [cents] = db.execute("SELECT cents FROM prices WHERE id = ?", (item,)).fetchone()
    if "gift" in request.args:
        cents += 100
    return {"total": cents * 2}

@app.put("/price/<int:item>")
def change(item):
    db.execute("UPDATE prices SET cents = ? WHERE id = ?", (request.json["cents"], item))
    return {}

def ask(method, path, body=None):
    bundle = secrets.token_hex(16)
    client.open(path, method=method, json=body, headers={"traceparent": f"00-{bundle}-{'1' * 16}-01"}).close()
    return bundle

client = app.test_client()
healthy = [ask("GET", f"/price/{n % 20}") for n in range(2000)]
ids = {"healthy": healthy[-25:], "writer": ask("PUT", "/price/7", {"cents": -2070})}
ids |= {"wrong": ask("GET", "/price/7"), "new": ask("GET", "/price/3?gift"), "failed": ask("GET", "/price/99")}
assert crumbs_recorder.flush(300)
print(json.dumps(ids))
"""


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("thinning")
    (folder / "app.py").write_text(APP, encoding="utf-8")
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), "CRUMBS_DEBUG": "1"}
    result = subprocess.run([sys.executable, "app.py"], cwd=folder, env=env, capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stderr
    assert "crumbs: internal error" not in result.stderr, result.stderr
    return Library(folder / ".crumbs"), json.loads(result.stdout)


def test_a_thinned_run_says_so_and_has_its_input_its_reads_and_its_reply(shop):
    library, ids = shop
    events = library.events(ids["healthy"][-1])
    request, query = (event["data"] for event in events)
    assert (request["url"], request["response_body"]) == ("/price/19", {"total": 4380})
    assert (query["params"], query["rows"]) == ([19], [{"cents": 2190}])
    assert '"thinned":"its function calls"' in events.text
    assert "Thinned: a busy process did not keep" in library.summary(ids["healthy"][-1]).text


def test_a_wrong_200_after_thousands_of_healthy_ones_has_its_cause(shop):
    library, ids = shop
    assert "thinned" in library.events(ids["wrong"]).events[0]["data"]
    text = library.summary(ids["wrong"]).text
    assert all(part in text for part in ("as read is -2070", "cents: 2070 -> -2070", ids["writer"][:8])), text


def test_a_failure_and_a_new_path_keep_their_calls(shop):
    library, ids = shop
    for story in ("new", "failed", "writer"):
        request = library.events(ids[story], kind="http.server").events[-1]
        assert ("thinned" in request["data"], "sha256" in request["attachment"]) == (False, True)


def test_thinned_peers_cause_no_finding(shop):
    library, ids = shop
    assert [library.summary(one).findings for one in ids["healthy"]] == [[]] * 25
    for story in ("new", "failed"):
        assert "thinned" not in library.summary(ids[story]).text.lower()
