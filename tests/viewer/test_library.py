import re

import pytest
from playwright.sync_api import expect

from crumbs_core.storage.files.store import FileStore
from tests.support.browser import only_in_chromium
from tests.support.stores import T0, event, write
from tests.viewer.scenes import CODING, opened, selected, served


def test_failures_are_grouped_and_open_to_their_repeats(page, url):
    page.goto(url)
    page.get_by_role("navigation", name="Status").get_by_text("failed").click()
    expect(page.locator(".card")).to_have_count(1)
    page.get_by_role("button", name="×3").click()
    expect(page.locator(".repeats .card code")).to_have_text(["failed-2", "failed-1", "failed-0"])


@only_in_chromium
def test_counts_and_repeats_are_those_under_the_filters(page, url, store):
    page.goto(url + "#library?service=shop")
    expect(page.locator(".segments a")).to_have_text(["all10", "failed3", "ok7", "incomplete0"])
    runs = [served("GET /cart", 500) | {"cid": f"r-{n}", "session": "ann" if n % 2 else "bob"} for n in range(420)]
    write(store, "", *runs, at=T0)
    with opened(store) as address:
        page.goto(address + "#library?session=ann")
        page.get_by_role("button", name="×210").click()
        for shown in (50, 100, 150, 200):
            expect(page.locator(".repeats .card")).to_have_count(shown)
            page.get_by_role("button", name="Show older repeats").press("Enter")
        expect(page.locator(".repeats .card")).to_have_count(210)
        assert page.locator(".repeats .card code").all_inner_texts() == [f"r-{n}" for n in range(419, 0, -2)]


def test_filters_tags_and_older_pages(page, url):
    page.goto(url)
    page.get_by_label("service").select_option("cart")
    expect(page.locator(".card").filter(has_not_text="cart")).to_have_count(0)
    page.get_by_role("button", name="Show older").click()
    expect(page.locator(".card")).to_have_count(71)
    page.locator(".toolbar .tag").click()
    page.get_by_role("link", name="Clear the filters").click()
    expect(page.get_by_label("service").locator(":checked")).to_have_text("Any service")
    page.locator(".toolbar .tag").click()
    expect(page.locator(".card code")).to_have_text(["failed-2"])


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    """An export fails for two people and passes after a commit. One reply of a menu hides an error."""
    store = FileStore(tmp_path_factory.mktemp("story") / ".crumbs")
    for number, (cid, code, commit) in enumerate([("ann", 500, "a"), ("bob", 500, "a"), ("after", 200, "b")]):
        request = served("GET /export", code)
        request["data"] |= {"commit": commit * 40, "attributes": {"user.id": "ann" if cid == "ann" else "bob"}}
        write(store, cid, request, at=T0 + number)
    for number in range(6):
        write(store, f"menu-{number}", served("GET /menu"), at=T0 + 10 + number)
    logged = event("log", "menu", {"level": "error", "message": "The café has\nno prices listed"}, parent="s1")
    write(store, "aa7325b3aa7325b3", served("GET /menu"), logged, at=T0 + 12.5)
    with opened(store) as url:
        yield url


def test_a_2xx_run_with_a_finding_stands_out_and_can_be_filtered_for(page, story):
    page.goto(story)
    expect(page.locator(".card [data-remark=finding]")).to_contain_text(["no prices listed"])
    page.get_by_role("link", name="With findings").click()
    expect(page.locator(".card code")).to_have_text(["aa7325b3", "bob"])
    page.get_by_role("button", name="×2").click()
    expect(page.locator(".repeats code")).to_have_text(["bob", "ann"])
    page.get_by_label("route").select_option("GET /menu")
    expect(page.locator(".card code")).to_have_text(["aa7325b3"])


def test_a_failure_says_where_it_stands_and_is_compared_with_the_run_after_the_fix(page, story):
    page.goto(story)
    page.get_by_role("link", name="since commit aaaaaaa for 2 people, seems fixed").click()
    expect(page.locator(".standing")).to_contain_text("Failed 2 times since commit aaaaaaa for 2 people.")
    page.keyboard.press("5")
    expect(page.locator(".pair.heading code")).to_have_text(["bob", "after"])
    expect(page.locator(".stage .notice")).to_have_text("B is the same input, run later. Outcome: A 500 vs B 200")
    page.locator(".standing").get_by_role("link", name="after:e1").click()
    expect(page.locator(".title code")).to_have_text("after")


def test_a_search_shows_each_runs_outcome_and_marks_the_words(page, story):
    def search(text):
        page.get_by_label("Search all events").fill(text)
        page.keyboard.press("Enter")

    page.goto(story)
    search("export")
    expect(page.locator(".answer > .meta")).to_contain_text("3 matches in 3 bundles")
    assert sorted(page.locator(".match .status").all_text_contents()) == ["failed", "failed", "ok"]
    expect(page.locator(".match .about").first).to_contain_text("shop")
    search("cafe")
    expect(page.locator(".snippet")).to_contain_text(["The café has no prices"])
    expect(page.locator("mark")).to_have_text(["café"])
    search("There is no price in the listing")
    expect(page.locator(".answer > .meta")).to_contain_text("No event has every word")
    expect(page.locator("mark")).to_have_text(["prices", "listed"])
    expect(page.locator(".match [data-remark=finding]")).to_have_count(1)
    search("***")
    expect(page.get_by_role("alert")).to_contain_text("A search needs a word or a number")
    search("aa7325b3:e2")
    expect(page.locator(".match code")).to_have_text(["aa7325b3:e2"])


def test_a_search_by_keyboard_leads_to_the_event(page, url):
    page.goto(url)
    page.keyboard.type("/typeerror\n")
    expect(page.locator(".match")).to_have_count(3)
    page.keyboard.type("jj\n")
    expect(selected(page)).to_have_text("e3")
    expect(page.locator(".title code")).to_have_text("failed-1")


def test_new_words_and_a_rows_tag_keep_the_other_filters(page, url):
    page.goto(url + "#search?query=orders&tag=outage")
    page.get_by_label("Search all events").fill("typeerror")
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile("query=typeerror&tag=outage$"))
    expect(page.locator(".match code")).to_have_text(["failed-2:e3"])
    page.goto(url + "#library?status=failed")
    page.locator(".card .tag").click()
    expect(page).to_have_url(re.compile("status=failed&tag=outage$"))
    page.keyboard.type("/orders\n")
    expect(page).to_have_url(re.compile("search.status=failed&tag=outage&query=orders$"))


def test_typing_in_one_drift_window_is_not_disturbed_by_the_answer_for_the_other(page, url):
    page.goto(url + "#drift?service=cart")
    page.get_by_label("baseline").press_sequentially("then")
    page.keyboard.press("Tab")
    page.keyboard.type("1")
    expect(page.get_by_role("alert")).to_contain_text("baseline must be")
    page.keyboard.type("2h")
    expect(page.get_by_label("recent")).to_have_value("12h")


def test_coding_runs_lie_in_lanes_by_project_and_vendor(page, url):
    page.goto(url + "#agents")
    limiter = page.locator(".project", has_text="limiter")
    expect(page.locator(".project")).to_have_count(2)
    assert sorted(limiter.locator(".kind").all_inner_texts()) == ["claude", "codex"]
    lead, subagent = limiter.locator(".lane", has_text="codex").locator(".run").all()
    expect(subagent).to_have_class("run subagent")
    assert subagent.bounding_box()["y"] > lead.bounding_box()["y"]
    limiter.get_by_role("link", name="Raise the limit").click()
    expect(page.locator(".title code")).to_have_attribute("title", CODING)


def test_drift_is_charted_with_its_onset_and_the_deploy(page, url):
    page.goto(url + "#drift?service=cart")
    chart = page.locator(".drifted").first
    expect(chart.locator(".shift")).to_contain_text("21 ms → 91 ms")
    expect(chart.locator(".deploy text")).to_have_text("deploy v2")
    deploy, onset = (float(chart.locator(f"{mark} line").get_attribute("x1")) for mark in (".deploy", ".onset"))
    assert 0 < onset - deploy < 20
    chart.locator(".deploy text").click()
    expect(page.locator(".title code")).to_have_text("deployed")


@pytest.mark.parametrize(
    ("place", "message"),
    [
        ("#bundle?id=nothing", "The library shows the ids"),
        ("#bundle?id=address&e=99&view=constructor", "This bundle has no event e99"),
        ("#library?since=soon", "since must be a time"),
        ("#search", "A search needs a word"),
        ("#drift?baseline=then", "baseline must be START..END"),
    ],
)
def test_a_bad_address_says_why(page, url, place, message):
    page.goto(url + place)
    expect(page.get_by_role("alert")).to_contain_text(message)


def test_a_token_is_asked_for(page, store):
    with opened(store, CRUMBS_READ_TOKEN="r-token") as url:
        page.goto(url)
        page.get_by_label("Read token").fill("r-token")
        page.keyboard.press("Enter")
        expect(page.locator(".empty")).to_contain_text("crumbs demo")
        write(store, "fresh", event("log", "app"))
        expect(page.locator(".card code")).to_have_text(["fresh"])
