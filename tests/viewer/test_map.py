"""The map in a real browser."""

import re

import pytest
from playwright.sync_api import expect

from crumbs_core.storage.files.store import FileStore
from tests.map.traces import calls, checkout, record, serves, trace
from tests.support.stores import T0
from tests.support.team import shared_team
from tests.viewer.scenes import opened

HOSTILE = ["<img src=x onerror=alert(1)>", "__proto__", "w" * 300]


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    store = FileStore(tmp_path_factory.mktemp("map") / ".crumbs")
    names = [*HOSTILE, *(f"service-{n}" for n in range(36))]
    many = [calls(name, calls(names[(7 * n) % 39]), host=name, container=name) for n, name in enumerate(names)]
    record(
        store,
        trace("wide", serves("gateway", *many), T0 - 9, "production"),
        trace("bad", checkout(failed=True)),
        trace("good", checkout(), T0 + 1),
    )
    with opened(store) as url:
        yield url


def test_the_keyboard_leads_from_a_node_over_a_call_to_its_failed_bundle(page, address):
    page.goto(f"{address}#map")
    expect(page.get_by_text("Counts cover all 2 bundles")).to_be_visible()
    expect(page.locator(".arrow.failed")).to_have_count(2)
    payments = page.get_by_role("button", name="payments, service: 2 bundles, failed in 1")
    expect(payments).to_contain_text("✕ 1v2")
    payments.press("Enter")
    page.keyboard.press("n")
    expect(page.locator(".node")).to_have_count(4)
    expect(page.get_by_label("Where it ran")).to_contain_text("node-2")
    page.get_by_label("Called by").get_by_role("button").press("Enter")
    expect(page.get_by_role("heading", name="checkout → payments")).to_be_visible()
    rows = page.locator(".on-map a")
    expect(rows).to_contain_text(["failed here", "ok"])
    rows.first.press("Enter")
    expect(page).to_have_url(re.compile(r"#bundle\?id=bad&e=\d+"))
    page.go_back()
    expect(page.get_by_role("heading", name="checkout → payments")).to_be_visible()


def test_forty_services_fit_without_overlap_and_their_names_stay_text(page, address):
    page.goto(f"{address}#map?environment=staging&until=2026-03-01T00:00:00Z")
    expect(page.get_by_text("Nothing to draw")).to_be_visible()
    page.get_by_role("button", name="Any time").click()
    expect(page.locator(".node")).to_have_count(6)
    page.get_by_label("environment").select_option("production")
    nodes = page.locator(".node")
    expect(nodes).to_have_count(40)
    expect(nodes.filter(has_text=HOSTILE[0])).to_be_visible()
    frame = page.get_by_role("group", name="Map").bounding_box()
    boxes = nodes.evaluate_all("nodes => nodes.map(node => node.getBoundingClientRect().toJSON())")
    for n, one in enumerate(boxes):
        assert frame["x"] <= one["left"] < one["right"] <= frame["x"] + frame["width"]
        assert frame["y"] <= one["top"] < one["bottom"] <= frame["y"] + frame["height"]
        assert all(one["left"] != other["left"] or one["top"] >= other["bottom"] for other in boxes[:n])

    page.get_by_role("button", name="Zoom in").click()
    zoomed = nodes.first.bounding_box()
    assert zoomed["height"] > boxes[0]["height"]
    page.mouse.move(500, 400)
    page.mouse.down()
    page.mouse.move(560, 400, steps=2)
    page.mouse.up()
    assert nodes.first.bounding_box()["x"] == pytest.approx(zoomed["x"] + 60, abs=1)
    expect(page.get_by_label("Hosts")).to_contain_text("39 hosts")


def test_the_library_shows_and_filters_environments(page, address):
    page.goto(address)
    expect(page.locator(".card .environment")).to_have_text(["staging", "staging", "production"])
    page.get_by_label("environment").select_option("production")
    expect(page.locator(".card .environment")).to_have_text(["production"])


def test_every_page_works_on_a_teams_server_with_a_read_token_and_names_no_folder(page):
    project = shared_team().project()
    page.goto(f"{shared_team().server.url}/#map")
    page.get_by_label("Read token").fill(project.read)
    page.keyboard.press("Enter")
    expect(page.locator(".empty")).to_contain_text("CRUMBS_WRITE_TOKEN")
    record(project.store, trace("bad", checkout(failed=True)), trace("good", checkout(), T0 + 1))
    expect(page.locator(".node")).to_have_count(6)
    pages = {
        "library": f"project {project.name}",
        "agents": "crumbs push",
        "drift?environment=staging": "Drift",
        "search?query=orders&environment=staging": "2 matches in 2 bundles",
        "bundle?id=bad&view=summary": "payments (failed)",
        "bundle?id=gone": "No bundle has the id",
    }
    for fragment, text in pages.items():
        page.goto(f"{shared_team().server.url}/#{fragment}")
        expect(page.locator("main")).to_contain_text(text)
        expect(page.locator(".waiting")).to_have_count(0)
        expect(page.locator("main")).not_to_contain_text(re.compile(r"--dir|CRUMBS_DIR|\.crumbs|/dev/null|/tmp/"))
