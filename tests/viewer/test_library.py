import re
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.support.stores import event, write
from tests.viewer.scenes import CODING, opened, selected


def test_failures_are_grouped_and_open_to_their_repeats(page, url):
    page.goto(url)
    page.get_by_role("navigation", name="Status").get_by_text("failed").click()
    expect(page.locator(".card")).to_have_count(1)
    page.get_by_role("button", name="×3").click()
    expect(page.locator(".repeats .card code")).to_have_text(["failed-2", "failed-1", "failed-0"])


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


def test_the_link_to_the_open_page_shows_what_was_recorded_since(page, store):
    with opened(store) as url:
        page.goto(url + "#library")
        expect(page.locator(".empty")).to_contain_text("Nothing is recorded yet")
        write(store, "fresh", event("log", "app"))
        page.get_by_role("link", name="Library").click()
        expect(page.locator(".card code")).to_have_text(["fresh"])


def test_a_failed_request_can_be_tried_again_when_the_server_is_back(chromium, scenes):
    with chromium.new_context() as context:
        page = context.new_page()
        with opened(scenes) as url:
            page.goto(url + "#bundle?id=failed-0")
            page.locator(".frame").first.wait_for()
        page.keyboard.press("l")
        expect(page.get_by_role("alert")).to_contain_text("The server does not answer")
        with opened(scenes, "--port", str(urlsplit(url).port)):
            page.get_by_role("button", name="Try again").click()
            expect(page.locator(".chain [aria-current]")).to_contain_text("TypeError")


def test_typing_in_one_drift_window_is_not_disturbed_by_the_answer_for_the_other(page, url):
    page.goto(url + "#drift?service=cart")
    page.get_by_label("baseline").fill("then")
    page.keyboard.press("Tab")
    page.keyboard.type("1")
    expect(page.get_by_role("alert")).to_contain_text("baseline must be")
    page.keyboard.type("2h")
    expect(page.get_by_label("recent")).to_have_value("12h")


def test_coding_runs_lie_in_lanes_by_project_and_vendor(page, url):
    page.goto(url + "#agents")
    limiter = page.locator(".project", has_text="/srv/limiter")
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
        ("#bundle?id=nothing", "No bundle has the id"),
        ("#bundle?id=address&e=99&view=constructor", "This bundle has no event e99"),
        ("#library?since=soon", "since must be a time"),
        ("#search", "query needs a word"),
        ("#drift?baseline=then", "baseline must be START..END"),
        ("#bundle?id=address&view=compare", "No passing run of the same operation"),
    ],
)
def test_a_bad_address_says_why(page, url, place, message):
    page.goto(url + place)
    expect(page.get_by_role("alert")).to_contain_text(message)


def test_every_page_fits_a_narrow_window_and_follows_the_theme(page, url):
    def ground():
        return page.evaluate("getComputedStyle(document.body).backgroundColor")

    page.set_viewport_size({"width": 360, "height": 700})
    places = {"library": ".card", "agents": ".run", "drift?service=cart": ".chart", "search?query=orders": ".match"}
    places |= {"bundle?id=failed-0&view=compare": ".pair", f"bundle?id={CODING}&view=changes": ".code-line"}
    for place, part in places.items():
        page.goto(f"{url}#{place}")
        page.locator(part).first.wait_for()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, place
    light = ground()
    page.emulate_media(color_scheme="dark")
    assert ground() != light
    page.keyboard.press("t")
    page.reload()
    assert ground() == light


def test_an_empty_store_says_how_to_fill_it_and_a_token_is_asked_for(page, store):
    with opened(store, CRUMBS_READ_TOKEN="r-token") as url:
        page.goto(url)
        page.get_by_label("Read token").fill("r-token")
        page.keyboard.press("Enter")
        expect(page.locator(".empty")).to_contain_text("crumbs demo")
    assert not store.path.exists()
