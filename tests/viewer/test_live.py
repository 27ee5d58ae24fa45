"""The page follows the store, and keeps the reader's place."""

import shlex
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from crumbs_core.storage.files.store import FileStore
from crumbs_mcp._source import Source
from crumbs_mcp._viewer.answers import live
from tests.support.stores import T0, event, write
from tests.viewer.scenes import opened, selected, served


def test_an_empty_store_advises_commands_for_itself_and_fills_by_itself(page, project):
    store = FileStore(project / "new store")
    with opened(store) as url:
        page.goto(url + "#agents")
        expect(page.locator(".empty code")).to_have_text(f"crumbs import --agents --dir '{store.path}'")
        page.get_by_role("link", name="Library").click()
        expect(page.locator(".empty")).to_contain_text("Nothing is recorded yet")
        assert [shlex.split(command) for command in page.locator(".empty code").all_inner_texts()] == [
            ["crumbs", "run", "--dir", str(store.path), "--", "COMMAND"],
            ["crumbs", "demo", "--dir", str(store.path)],
        ]
        assert not store.path.exists()
        write(store, "first", served("GET /cart"))
        expect(page.locator(".card code")).to_have_text(["first"])
        write(store, "second", served("GET /cart", 500), at=T0 + 1, service="cart")
        expect(page.locator(".card code")).to_have_text(["second", "first"])
        expect(page.locator(".segments a")).to_have_text(["all2", "failed1", "ok1", "incomplete0"])
        expect(page.locator("#filter-service option")).to_have_text(["Any service", "cart", "shop"])


def test_new_runs_are_announced_to_a_reader_and_move_nothing(page, store):
    for number in range(30):
        write(store, f"old-{number}", served("GET /cart", 200 if number else 500), at=T0 + number)
    with opened(store) as url:
        page.goto(url)
        row = page.locator(".card", has_text="old-0")
        row.hover()
        place = row.bounding_box()
        write(store, "new-0", served("GET /menu"), at=T0 + 60)
        expect(page.get_by_role("button", name="Show 1 new run")).to_be_in_viewport()
        assert (row.bounding_box(), page.locator(".card").count()) == (place, 30)
        page.get_by_role("button", name="Show 1 new run").click()
        expect(page.locator(".card", has_text="new-0")).to_be_in_viewport()

        row.click()
        expect(selected(page)).to_have_text("e1")
        write(store, "new-1", served("GET /cart"), at=T0 + 61)
        expect(page.get_by_role("link", name="1 new run")).to_be_visible()
        expect(page.locator(".main > .notice")).to_contain_text("The same operation has run again.")
        write(store, "old-0", event("log", "late", id="late"), at=T0 + 1)
        expect(page.locator(".main > .notice")).to_contain_text("This bundle has new events.")
        page.keyboard.press("l")
        page.get_by_role("button", name="Update").click()
        expect(page.get_by_role("listbox").get_by_role("option")).to_have_count(2)
        expect(page.get_by_role("tab", selected=True)).to_have_text(["Waterfall", "Lineage"])
        expect(page.locator(".main > .notice")).to_have_count(0)


def test_a_store_that_has_not_changed_is_not_read(store, monkeypatch):
    write(store, "one", served("GET /cart"))
    source = Source(store)
    first = live.revision(source)
    source.close()
    monkeypatch.setattr(source, "reader", None)
    assert (first.bundles, live.revision(source, first.revision).bundles) == (1, None)


@pytest.mark.parametrize(("place", "more"), [("library", "Show older"), ("search?query=cart", "Show more")])
def test_back_returns_to_the_same_rows_and_place(page, url, place, more):
    page.goto(f"{url}#{place}")
    page.get_by_role("button", name=more).click()
    row = page.locator(".card [data-item]").nth(60)
    row.hover()
    rows, box = page.locator(".card code").all_inner_texts(), row.bounding_box()
    row.click()
    selected(page).wait_for()
    page.keyboard.press("l")
    page.go_back()
    expect(row).to_be_focused()
    assert (page.locator(".card code").all_inner_texts(), row.bounding_box()) == (rows, box)
    page.go_forward()
    page.get_by_role("link", name="Library").click()
    expect(page.locator(".card")).to_have_count(50)
    expect(page.locator(".card").first).to_be_in_viewport()


def test_the_page_goes_on_when_the_server_is_back(page, scenes):
    with opened(scenes) as url:
        page.goto(url + "#bundle?id=failed-0")
        page.locator(".frame").first.wait_for()
    page.keyboard.press("l")
    expect(page.get_by_role("alert")).to_contain_text("The server does not answer")
    expect(page.get_by_role("banner")).to_contain_text("No connection")
    with opened(scenes, "--port", str(urlsplit(url).port)):
        expect(page.locator(".chain [aria-current]")).to_contain_text("TypeError")
        expect(page.get_by_role("banner")).not_to_contain_text("No connection")


def test_one_request_that_failed_can_be_tried_again(page, url):
    page.goto(url + "#agents")
    page.locator(".run").first.wait_for()
    page.evaluate("""() => {
        const real = fetch;
        window.fetch = (...given) => {
            if (!given[0].startsWith("viewer/list")) return real(...given);
            window.fetch = real;
            return Promise.reject(new TypeError());
        };
    }""")
    page.get_by_role("link", name="Library").click()
    page.get_by_role("button", name="Try again").click()
    expect(page.locator(".card")).to_have_count(50)
