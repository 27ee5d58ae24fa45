"""The example in `examples/browser`, run as its README says: one id from a click in Chromium to the row."""

import os
import shutil
import socket
import subprocess
import sys
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import pytest
from playwright.sync_api import expect

from crumbs_mcp._render.phrases import duration
from tests.support.processes import CRUMBS, free_port, wait_for
from tests.support.serving import Served, serving
from tests.support.stores import everything_on_disk, stored

EXAMPLE = Path(__file__).parents[2] / "examples" / "browser"


class Cart(NamedTuple):
    url: str
    commit: str
    server: Served


def listening(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True


@pytest.fixture(scope="module")
def cart(tmp_path_factory):
    folder, venv = tmp_path_factory.mktemp("cart"), tmp_path_factory.mktemp("venv")
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder), "CRUMBS_DEBUG": "1"}

    def run(*command):
        return subprocess.run(command, cwd=folder, env=environment, capture_output=True, encoding="utf-8")

    uv = [sys.executable, "-m", "uv", "--quiet"]
    subprocess.run([*uv, "venv", "--python", sys.executable, venv], check=True)
    subprocess.run([*uv, "pip", "install", "--python", venv, f"flask=={version('flask')}"], check=True)
    assert "No module named" in run(venv / "bin/python", "-c", "import crumbs_recorder").stderr
    shutil.copytree(EXAMPLE, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".venv", ".crumbs"))
    with serving(folder) as server:
        html = folder / "static" / "index.html"
        html.write_text(html.read_text().replace("http://127.0.0.1:4318", server.url))
        for arguments in (["init"], ["add", "."], ["commit", "-m", "Share shipping between the items"]):
            run("git", "-c", "user.name=Dev", "-c", "user.email=dev@example.com", *arguments).check_returncode()
        port = free_port()
        command = [CRUMBS, "run", "--", venv / "bin/flask", "run", "--port", str(port)]
        with subprocess.Popen(command, cwd=folder, env=environment, stderr=subprocess.PIPE, encoding="utf-8") as app:
            try:
                wait_for(lambda: listening(port))
                yield Cart(f"http://127.0.0.1:{port}", run("git", "rev-parse", "HEAD").stdout.strip(), server)
            finally:
                app.terminate()
                errors = app.communicate(timeout=60)[1]
    assert "crumbs: internal error" not in errors


def bundle_of(store, request, status, actions):
    """The events around a served request, once the page's have arrived too."""

    def arrived():
        served = [event for event in stored(store, "http.server") if request in event["name"]]
        for event in served:
            if event["status"] == status and len(stored(store, "ui.action", event["cid"])) >= actions:
                return {each["kind"]: each for each in stored(store, cid=event["cid"])}
        return None

    return wait_for(arrived)


def test_one_summary_goes_from_the_click_to_the_row(cart, page):
    page.goto(cart.url)
    for shown in ("Mugs: 2", "Mugs: 1"):
        expect(page.get_by_role("status")).to_contain_text(shown, timeout=60_000)
        page.get_by_text("Remove one").click()
    expect(page.get_by_role("status")).to_have_text("Something went wrong.", timeout=60_000)
    events = bundle_of(cart.server.store, "/quantity", "error", actions=1)
    summary = cart.server.ask("get_summary")
    print(summary)
    source = (EXAMPLE / "app.py").read_text().split("\n")
    line = next(number for number, text in enumerate(source, 1) if '// cart["quantity"]' in text)
    told = {
        "click": 'click "Remove one"',
        "request": "POST /carts/<int:cart_id>/quantity",
        "status": "-> 500",
        "duration": duration(events["http.server"]["duration_ms"]),
        "query": "UPDATE carts SET quantity = quantity + ? WHERE id = ?",
        "row": "quantity: 1 -> 0",
        "error": "ZeroDivisionError",
        "place": f"app.py:{line}",
        "line": source[line - 1].strip(),
        "deploy": cart.commit[:7],
    }
    assert [fact for fact, text in told.items() if text not in summary] == [], summary


def test_a_plain_form_post_joins_its_click(cart, page):
    page.goto(cart.url)
    page.get_by_placeholder("Email").fill("ann@example.com")
    page.get_by_text("Save").click()
    events = bundle_of(cart.server.store, "/email", "ok", actions=3)
    actions = stored(cart.server.store, "ui.action", events["db.row"]["cid"])
    assert [action["name"] for action in actions] == ['click "Save"', "submit form", "open /"]
    assert b"ann@example" not in everything_on_disk(cart.server.store)
