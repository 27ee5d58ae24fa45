import re

import pytest
from playwright.sync_api import expect

from tests.viewer.scenes import CODING, copied_link


@pytest.fixture
def run(page, url):
    """A coding run of six steps, with an hour of silence before the fourth, on a clock that the test moves."""
    page.clock.install(time=0)
    page.goto(f"{url}#bundle?id={CODING}")
    expect(step(page)).to_have_text("asked")
    page.clock.pause_at(3600)
    return page


def step(page):
    return page.locator(".row[aria-selected=true] .kind")


def test_a_run_plays_to_its_end_with_dead_time_folded(run):
    expect(run.locator(".pause")).to_have_text("60 min later")
    run.get_by_role("button", name="Play").click()
    seen = []
    for _ in range(24):
        seen.append((step(run).inner_text(), run.locator(".aside").inner_text()))
        run.clock.run_for(500)
    assert list(dict.fromkeys(act for act, _ in seen)) == ["asked", "failed", "edited", "checked", "said"]
    assert ("edited", "skipping 60 min") in seen
    expect(run.get_by_role("button", name="Play")).to_be_visible()


def test_speed_and_pause(run):
    run.keyboard.type("  ")
    run.clock.run_for(10_000)
    expect(step(run)).to_have_text("asked")
    run.get_by_label("Speed").select_option("16")
    run.get_by_role("button", name="Play").click()
    run.clock.run_for(600)
    expect(step(run)).to_have_text("said")


def test_stepping_scrubbing_and_jumping(run):
    keys = {"ArrowRight": "failed", "End": "said", "ArrowLeft": "checked", "f": "failed", "Home": "asked"}
    for key, act in (keys | {"e": "edited"}).items():
        run.keyboard.press(key)
        expect(step(run)).to_have_text(act)
    expect(run.locator(".panel .added")).to_contain_text("LIMIT = 50")
    run.get_by_label("Position").fill("4")
    expect(step(run)).to_have_text("checked")
    run.get_by_role("button", name="Next failure").click()
    expect(run.locator(".panel .block")).to_contain_text("1 failed")


def test_a_copied_link_opens_the_same_moment(run):
    run.keyboard.type("el")
    link = copied_link(run)
    run.clock.resume()
    expect(run).to_have_url(link)
    run.goto("about:blank")
    run.goto(link)
    expect(step(run)).to_have_text("edited")
    expect(run.locator(".chain [aria-current]")).to_have_text(re.compile("edit .*limits.py"))


def test_keys_go_on_working_after_a_menu_and_after_a_link_in_the_inspector(run):
    run.get_by_label("Speed").press("ArrowDown")
    expect(run.get_by_label("Speed")).to_have_value("2")
    run.keyboard.type("fl")
    expect(step(run)).to_have_text("failed")
    run.locator(".chain a").first.press("Enter")
    expect(step(run)).to_have_text("asked")
    expect(run.locator(".panel")).to_be_focused()
    run.keyboard.press("e")
    expect(step(run)).to_have_text("edited")


def test_a_step_has_one_time_in_the_list_the_player_and_the_inspector(run):
    for act in ("failed", "edited", "asked"):
        run.keyboard.press("ArrowRight")
        expect(step(run)).to_have_text(act)
        time = run.locator(".row[aria-selected=true] .seq").inner_text()
        expect(run.locator(".player output strong")).to_have_text(time)
        expect(run.locator(".panel .meta").first).to_contain_text(f"at {time}")
