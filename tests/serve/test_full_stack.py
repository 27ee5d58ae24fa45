"""The example in `examples/full_stack`, run as its README says: a page, a Node API and a Python service."""

import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import httpx2
import pytest
from playwright.sync_api import expect

from crumbs_mcp._queries.summary import Summary
from tests.support.node import Recording, node_environment, wait_for_port
from tests.support.npm import copy_project
from tests.support.processes import CRUMBS, free_port, wait_for

EXAMPLE = Path(__file__).parents[2] / "examples" / "full_stack"
PATIENCE = 60_000


class Shop(NamedTuple):
    recording: Recording
    viewer: str
    first_failure: Summary
    later_failure: Summary


@pytest.fixture(scope="module")
def shop(tmp_path_factory, chromium):
    """One failure comes before the first pass, and one after enough passes for a baseline."""
    folder = copy_project(EXAMPLE, tmp_path_factory.mktemp("stack") / "shop")
    (folder / ".venv").symlink_to(sys.prefix)
    crumbs, api, orders = free_port(), free_port(), free_port()
    html = folder / "public" / "index.html"
    html.write_text(html.read_text().replace(":4318", f":{crumbs}"))
    command = [CRUMBS, "run", "--serve", "--port", str(crumbs), "--", "npm", "start"]
    environment = node_environment(folder, {"PORT": str(api), "ORDERS_PORT": str(orders)})
    recording, output = Recording(folder), folder / "output.txt"
    with output.open("wb") as file:
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=file, stderr=file, process_group=0)
    try:
        wait_for_port(api)
        wait_for_port(orders)
        failures = [fail(chromium, f"http://127.0.0.1:{api}", recording, passes) for passes in (0, 3)]
        yield Shop(recording, f"http://127.0.0.1:{crumbs}", *failures)
    finally:
        os.killpg(process.pid, signal.SIGTERM)
        process.wait(60)
    assert "crumbs: internal error" not in output.read_text()


def fail(chromium, url, recording, passes):
    """Applies a good coupon some times and then an expired one. Returns the summary of that click's bundle."""
    before = {event["cid"] for event in recording.events("ui.recording")}
    with chromium.new_context() as context:
        page = context.new_page()
        page.goto(url, wait_until="networkidle")
        for coupon in ["SPRING"] * passes + ["WINTER"]:
            expect(page.locator("#total")).to_contain_text("$", timeout=PATIENCE)
            page.get_by_label("Coupon").fill(coupon)
            page.get_by_text("Apply").click()
        [cid] = wait_for(lambda: {event["cid"] for event in recording.events("ui.recording")} - before)
        wait_for(lambda: len(recording.events("exception", cid)) == 3 and recording.events("ui.change", cid))
        wait_for(lambda: len(recording.events("http.server", cid)) == len(recording.events("http.client", cid)) == 2)
    return recording.library.summary(cid)


def source_line(path, part):
    """How a summary gives the line of a file that holds a text."""
    lines = (EXAMPLE / path).read_text().split("\n")
    number, line = next((number, line) for number, line in enumerate(lines, 1) if part in line)
    return f"{path}:{number} in ", f"«{line.strip()}»"


@pytest.mark.parametrize("which", ["first_failure", "later_failure"])
def test_one_summary_goes_from_the_click_to_the_row_with_a_source_line_in_all_three(shop, which):
    summary = getattr(shop, which)
    print(summary.text)
    crash, cause, *others = summary.findings
    told = "\n".join(crash.details)
    for path, part in [("orders/app.py", "100 - "), ("api/orders.ts", "throw"), ("web/main.ts", "replaceChildren")]:
        assert all(text in told for text in source_line(path, part))
    assert told.index("Then its caller threw «Error") < told.index("Then the page threw «TypeError")
    assert "discount_percent" in cause.title and "this run's own write" in cause.title
    assert "-> null», which was then rolled back" in cause.details[-1]
    odd_input = ['Input body.coupon is «"WINTER"», but «"SPRING"» in all 3 passing runs']
    assert [finding.title for finding in others] == (odd_input if which == "later_failure" else [])
    lines = [line for line in summary.text.split("\n") if not line.startswith("    ")]
    assert len(set(lines)) == len(lines) and "Called " not in summary.text and "Changed by" not in summary.text
    assert 'Path: «click "Apply"»' in summary.text and "button#apply became disabled" in summary.text


def test_the_bundle_has_all_three_services_and_the_page_was_minified(shop):
    exceptions = shop.recording.events("exception", shop.first_failure.id)
    assert {event["service"] for event in exceptions} == {"orders", "api", "browser"}
    assert "function show" not in (shop.recording.folder / "public" / "app.min.js").read_text()


def test_the_viewer_plays_the_page_beside_the_events(shop, page):
    page.goto(f"{shop.viewer}/#bundle?id={shop.later_failure.id}")
    shown = page.frame_locator(".page-screen iframe")
    expect(shown.locator("#total")).to_have_text("Working it out…", timeout=PATIENCE)
    expect(page.locator(".stage")).to_contain_text("discount_percent")
    page.get_by_label("Time in the page").fill("0")
    expect(shown.locator("#apply")).to_be_enabled()


def test_the_map_and_the_summary_follow_the_click_through_the_services(shop):
    found = httpx2.get(f"{shop.viewer}/viewer/map", trust_env=False).json()
    names = {node["id"]: node["system"] or node["name"] for node in found["nodes"]}
    calls = {(names[call["caller"]], names[call["callee"]], call["failed"]) for call in found["calls"]}
    assert calls == {("browser", "api", 2), ("api", "orders", 2), ("orders", "sqlite", 0)}
    assert "Across services: browser -> api -> orders (failed) -> sqlite\n" in shop.later_failure.text
