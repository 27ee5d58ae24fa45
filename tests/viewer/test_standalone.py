from pathlib import Path

from playwright.sync_api import expect

from crumbs_mcp._viewer import standalone
from tests.support.processes import crumbs
from tests.viewer.scenes import CODING, saved, selected


def exported(store, *arguments):
    crumbs("export", *arguments, "-o", "bug.html", "--dir", store.path)
    return Path("bug.html").resolve().as_uri()


def test_an_export_shows_the_same_page_offline_and_loads_nothing(page, url, scenes):
    def texts(address):
        found = []
        for view, panel, part in [("waterfall", "event", ".frame"), ("steps", "lineage", ".chain")]:
            page.goto(f"{address}#bundle?id=failed-0&e=3&view={view}&panel={panel}")
            page.locator(part).first.wait_for()
            page.locator(".step" if view == "steps" else ".bar").first.wait_for()
            found += page.locator("h1, .findings, .stage, .inspector, .player").all_inner_texts()
        return found

    served, file, requests = texts(url), exported(scenes, "failed-0"), []
    page.context.set_offline(True)
    page.on("request", lambda request: requests.append(request.url))
    assert texts(file) == served
    page.locator(".findings").get_by_role("link", name="address:e3").click()
    expect(page.locator("h1")).to_contain_text("POST /address")
    page.context.set_offline(False)
    assert {address.partition("#")[0] for address in requests} <= {file}


def test_it_holds_only_what_was_chosen_or_cited(page, scenes):
    page.goto(saved(scenes, "failed-0") + "#bundle?id=paid-0")
    html = Path("page.html").read_text(encoding="utf-8")
    assert not any(other in html for other in ("paid-", "failed-1", str(scenes.path)))
    expect(page.get_by_role("alert")).to_have_text("Bundle paid-0 is not in this file.")


def test_several_bundles_open_on_a_list_and_can_be_compared(page, scenes):
    page.goto(saved(scenes, "failed-0", CODING, "paid-1"))
    expect(page.locator(".card")).to_have_count(3)
    page.get_by_role("link", name="TypeError").click()
    page.get_by_role("tab", name="Compare").click()
    expect(page.locator(".pair.heading code")).to_have_text(["failed-0", "paid-1"])


def test_an_unrelated_run_in_the_file_is_compared_only_if_it_is_chosen(page, scenes):
    page.goto(saved(scenes, "failed-0") + "#bundle?id=failed-0&view=compare")
    expect(page.locator(".stage .empty")).to_contain_text("This file holds no passing run of the same operation")
    page.get_by_label("The other run").select_option("address")
    expect(page.locator(".pair.heading code")).to_have_text(["failed-0", "address"])


def test_a_large_bundle_has_the_lineage_of_its_key_events_and_says_so_for_the_rest(page, scenes, monkeypatch):
    monkeypatch.setattr(standalone, "_EVENTS_WALKED", 1)
    page.goto(saved(scenes, CODING))
    selected(page).wait_for()
    page.keyboard.type("el")
    expect(page.locator(".chain").first).to_contain_text("Raise the limit")
    page.keyboard.press("End")
    expect(page.get_by_role("alert")).to_contain_text(".zip export")
