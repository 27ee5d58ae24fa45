import re

import pytest
from playwright.sync_api import expect

from crumbs_mcp import Library
from tests.support.stores import event, write
from tests.support.transcripts import Claude, imported
from tests.viewer.scenes import CODING, opened, selected


def test_the_findings_are_the_tools_and_their_citations_jump(page, url, scenes):
    page.goto(url + "#bundle?id=failed-0")
    titles = [re.sub("[«»]", "", finding.title) for finding in Library(scenes.path).summary("failed-0").findings]
    expect(page.locator(".claim")).to_contain_text(titles)
    expect(selected(page)).to_have_text("e3")
    page.locator(".claim").get_by_role("link", name="e2").click()
    expect(page.get_by_role("option", selected=True).filter(has_text="SELECT")).to_contain_text("e2")
    page.locator(".findings").get_by_role("link", name="address:e3").click()
    expect(page.locator(".row-diff :is(.removed, .added)")).to_have_text(["0.08", "null"])
    page.go_back()
    expect(selected(page)).to_have_text("e2")


def test_a_finding_shows_its_role_and_its_place_in_the_code(page, url):
    page.goto(url + "#bundle?id=failed-0")
    expect(page.locator(".claim [data-role]")).to_have_text(["symptom", "likely cause"])
    location = page.locator(".claim").first.locator(".location")
    expect(location).to_have_text("pricing.py:8")
    expect(location).to_have_attribute("title", "pricing.py:8 in price")


def test_a_citation_keeps_the_open_tabs_and_back_returns_to_the_earlier_event(page, url):
    page.goto(url + "#bundle?id=failed-0&view=summary&panel=lineage")
    expect(selected(page)).to_have_text("e3")
    page.locator(".claim").get_by_role("link", name="e2").click()
    expect(selected(page)).to_have_text("e2")
    expect(page.get_by_role("tab", selected=True)).to_have_text(["Summary", "Lineage"])
    page.go_back()
    expect(selected(page)).to_have_text("e3")


def test_escape_clears_the_filter_of_the_waterfall(page, url):
    page.goto(url + "#bundle?id=failed-0")
    rows = page.get_by_role("listbox").get_by_role("option")
    expect(rows).to_have_count(3)
    page.keyboard.type("/select")
    expect(rows).to_have_count(1)
    page.keyboard.press("Escape")
    expect(rows).to_have_count(3)
    page.keyboard.press("k")
    expect(selected(page)).to_have_text("e2")


def test_a_bundle_that_was_named_by_a_prefix_is_loaded_once(page, url):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(url + "#bundle?id=addr")
    expect(selected(page)).to_have_text("e1")
    page.keyboard.press("j")
    expect(selected(page)).to_have_text("e2")
    expect(page).to_have_url(re.compile("id=address&e=2"))
    assert [address for address in requests if "viewer/bundle" in address] == [url + "viewer/bundle?id=addr"]


def test_the_innermost_frame_shows_its_source_and_exact_locals(page, url):
    page.goto(url + "#bundle?id=failed-0&e=3")
    frame = page.locator(".frame[open]")
    expect(frame.locator("summary")).to_have_text("pricing.py:8 in pricereturn cents * rate")
    expect(frame.locator("dd")).to_have_text(["null", str(2**60 + 1)])


def test_the_waterfall_nests_and_places_work_by_time(page, url):
    page.goto(url + "#bundle?id=failed-0")
    expect(page.locator(".bar")).to_have_count(3)
    request, query = (bar.bounding_box() for bar in page.locator(".bar").all()[:2])
    assert (query["x"] - request["x"], query["width"]) == pytest.approx([request["width"] / 10] * 2, abs=1)
    outer, inner = (kind.bounding_box()["x"] for kind in page.locator(".row .kind").all()[:2])
    assert inner > outer


def test_an_edit_is_a_numbered_diff(page, url):
    page.goto(f"{url}#bundle?id={CODING}&view=changes")
    expect(page.locator(".change figcaption")).to_have_text("limits.py+1 −1")
    expect(page.locator(".change :is(.removed, .added)")).to_have_text(["2-LIMIT = 5", "2+LIMIT = 50"])


@pytest.mark.parametrize(("bundle", "seq"), [("failed-0", 3), (CODING, 7)])
def test_lineage_and_state_are_those_of_the_tools(page, url, scenes, bundle, seq):
    def worded(*facts):
        return [f"e{fact.seq} " + re.sub("[«»]", "", fact.text) for fact in facts]

    def listed(heading):
        expect(page.locator(".panel h3").first).to_have_text(heading)
        return [text.replace("→", "->") for text in page.locator(".chain li").all_text_contents()]

    why, at = Library(scenes.path).why(bundle, seq), Library(scenes.path).at(bundle, seq)
    page.goto(f"{url}#bundle?id={bundle}&e={seq}&panel=lineage")
    assert listed(re.compile("causes")) == worded(*why.causes, why.event, *why.consequences, *why.nearby)
    page.keyboard.press("s")
    assert listed("Under way") == worded(*at.open, *at.context, *at.state, *at.decisions, *at.earlier)


def test_two_runs_stand_side_by_side(page, url):
    page.goto(url + "#bundle?id=failed-0&view=compare")
    expect(page.locator(".pair.heading code")).to_have_text(["failed-0", "paid-5"])
    expect(page.locator(".pair", has_text="They part here")).to_contain_text("tax_rate: null vs 0.08")
    expect(page.locator(".pair", has_text="not in this run")).to_contain_text("TypeError")
    page.get_by_label("The other run", exact=True).select_option("failed-1")
    expect(page.locator(".stage")).to_contain_text("They do not part")
    expect(page).to_have_url(re.compile("other=failed-1"))


def test_compare_says_so_if_no_run_has_passed(page, url):
    page.goto(url + "#bundle?id=address&view=compare")
    expect(page.locator(".stage .empty")).to_contain_text("No passing run of the same operation was found")
    page.get_by_label("The other run's id").press_sequentially("paid-0\n")
    expect(page.locator(".pair.heading code")).to_have_text(["address", "paid-0"])


def test_the_key_for_edits_selects_the_edit_and_shows_it(page, store, project, once):
    def long_run():
        run = Claude(1).prompt("Rename it")
        run.tool("TodoWrite", {"todos": [{"content": "Rename the limit", "status": "in_progress"}]})
        run.tool("Edit", {"file_path": "gone.py", "old_string": "a", "new_string": "b"}, "Not found", failed=True)
        for number in range(45):
            run.edit(f"file{number}.py", "OLD", "NEW").shell("pytest", "1 failed", code=1)
        imported(store, run.save(project / "run.jsonl"))

    once(long_run)
    with opened(store, CODING) as url:
        page.goto(url)
        expect(page.locator(".plan li")).to_contain_text("Rename the limit in progress")
        assert "«" not in page.locator(".plan").text_content()
        for number in (0, 1):
            page.keyboard.press("e")
            expect(page.locator(".panel figcaption")).to_contain_text(f"file{number}.py")
        page.keyboard.press("3")
        for keys, number in [("e", 2), ("EEE", 44), ("E" * 10, 34), ("e" * 11, 0)]:
            page.keyboard.type(keys)
            expect(page.locator(".change[aria-current=true] figcaption")).to_contain_text(f"file{number}.py")
            expect(page.locator(".change[aria-current=true] .added")).to_be_in_viewport()


def test_a_bundle_of_100000_events_scrolls_with_few_rows(page, store, once):
    def large():
        lines = (event("log", "job", {"message": f"item {n}"}, parent="s1") for n in range(2, 100_000))
        write(store, "large", event("span", "job", duration_ms=100_000), *lines, event("exception", "KeyError"))

    once(large)
    with opened(store, "large:e2") as url:
        page.goto(url)
        events = page.get_by_role("listbox", name="Events")
        events.hover()
        page.mouse.wheel(0, 28 * 50_000)
        expect(events.get_by_text("item 50010")).to_be_in_viewport()
        assert events.get_by_role("option").count() < 100
        page.keyboard.press("f")
        expect(events.get_by_text("e100000")).to_be_in_viewport()
        page.keyboard.type("/item 77777")
        expect(events.get_by_role("option")).to_have_count(1)
