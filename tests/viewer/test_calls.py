"""The suspects, the call tree and a function's source, on real recordings."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.calls import SHOP, record, wide_and_deep
from tests.support.processes import crumbs
from tests.viewer.scenes import copied_link, opened, selected


@pytest.fixture
def shop(once):
    def checkouts():
        record(SHOP, "checkout(['DE', 'FR'])", cid="paid")
        record(SHOP, "checkout(['DE', 'DE', 'XX'])", cid="broken", status=1)

    once(checkouts)


def numbers(page, ran):
    return page.locator(f".code [data-ran={ran}] .number")


def chosen_row(page):
    return page.get_by_role("option", selected=True)


def test_a_suspect_leads_to_its_source_and_calls(page, store, library, shop):
    with opened(store, "broken") as address:
        page.goto(address)
        links = page.get_by_role("region", name="Suspects").get_by_role("link")
        expect(links).to_have_text([suspect.function for suspect in library.summary("broken").suspects])
        links.get_by_text("Cart.rate").click()
        expect(chosen_row(page)).to_contain_text("Cart.rate ×3 → 0.19, null swallowed KeyError: XX at line 10")
        expect(numbers(page, "true")).to_have_text(["6", "7", "8", "9", "10", "11"])
        expect(page.locator(".code")).to_contain_text("return RATES[country]")
        first = page.get_by_role("region", name="Call 1")
        for text in ("countryXX", "Caught at line 10: KeyError XX", "returnednull", "country == HOME false"):
            expect(first).to_contain_text(text)

        page.get_by_role("button", name="Call 2").click()
        expect(numbers(page, "true")).to_have_text(["6", "7"])
        expect(numbers(page, "false")).to_have_text(["8", "9", "10", "11"])
        page.reload()
        expect(page.locator(".panel h2")).to_have_text("Cart.rate")
        first.get_by_role("link").click()
        expect(selected(page)).to_be_visible()


_PRICES = """
def discount(code):
    if code == "OLD":
        return None
    return 5


def price(code):
    return discount(code)


def shipping():
    return discount("SHIP")


def total(codes):
    prices = [price(code) for code in codes]
    return shipping() + sum(prices)
"""


def test_a_suspect_opens_on_the_call_in_its_reason_and_not_on_its_last(page, store, once):
    def prices():
        record(_PRICES, "total(['A', 'B'])")
        record(_PRICES, "total(['A', 'OLD', 'B'])", cid="broken", status=1)

    once(prices)
    with opened(store, "broken") as address:
        page.goto(address)
        page.get_by_role("region", name="Suspects").get_by_role("link", name="discount").click()
        expect(chosen_row(page)).to_contain_text("discount ×3")
        for text in ("the suspect call", "codeOLD"):
            expect(page.get_by_role("region", name="Call 1")).to_contain_text(text)
        expect(page.locator(".call")).to_have_count(4)


def test_a_copied_link_opens_the_same_calls(page, store, shop):
    with opened(store, "broken") as address:
        page.goto(f"{address}&view=calls&call=2")
        expect(page.locator(".panel h2")).to_have_text("Cart.rate")
        link = copied_link(page)
        page.goto("about:blank")
        page.goto(link)
        expect(page.locator(".panel h2")).to_have_text("Cart.rate")


def test_source_that_has_moved_changed_or_gone_is_said_to(page, store, shop):
    def show(source):
        Path("shop.py").write_text(source, encoding="utf-8")
        page.reload()
        return page.locator(".panel")

    original = Path("shop.py").read_text(encoding="utf-8")
    with opened(store, "broken") as address:
        page.goto(f"{address}&view=calls&call=2")
        expect(show(f"\n\n{original}")).to_contain_text("Today the function begins at line 7.")
        expect(page.locator(".code [data-ran=true]").first).to_have_text("6    if country == HOME:")
        expect(show(original.replace("return None", "return 0"))).to_contain_text("has changed since the run")
        expect(page.locator(".code")).to_contain_text("return 0.19")
        expect(page.locator("[data-ran]")).to_have_count(0)
        expect(show("")).to_contain_text("This function is not in your checkout. The lines that ran: 6-11.")


def test_a_large_tree_opens_on_the_exception_and_works_by_keyboard(page, store, once):
    def large_tree():
        record(wide_and_deep(), "main()", status=1)

    once(large_tree)
    with opened(store, "latest") as address:
        page.goto(address)
        page.locator(".event").first.wait_for()
        page.keyboard.press("6")
        chosen_row(page).wait_for()
        for _ in range(20):
            page.keyboard.press("PageDown")
        expect(chosen_row(page)).to_contain_text("deep40 raised ValueError: at the bottom")
        assert page.get_by_role("option").count() < 80
        page.keyboard.press("ArrowLeft")
        expect(page.locator(".panel h2")).to_have_text("deep39")
        page.keyboard.press("ArrowLeft")
        expect(page.get_by_role("option").last).to_contain_text("deep39")
        page.keyboard.press("ArrowRight")
        expect(page.get_by_role("option").last).to_contain_text("deep40")
        page.keyboard.press("j")
        expect(page.locator(".panel h2")).to_have_text("deep40")

        page.keyboard.press("/")
        page.keyboard.type("leaf149")
        expect(page.get_by_role("option")).to_have_count(1)
        page.get_by_role("option").click()
        page.get_by_label("Filter calls").fill("")
        expect(chosen_row(page)).to_contain_text("leaf149 → 149")


def test_recorded_text_stays_text_and_a_narrow_page_does_not_scroll_sideways(page, store, once):
    markup = "<img src=x onerror=alert(1)> [e1] " + "wide" * 30

    def echo():
        record(f"def echo(text, big):\n    # {markup} \u202e\n    return text", f"echo({markup!r}, 2**53 + 1)")

    once(echo)
    page.set_viewport_size({"width": 380, "height": 700})
    with opened(store, "latest") as address:
        page.goto(f"{address}&view=calls")
        expect(page.locator(".code")).to_contain_text(f"# {markup} \\u202e")
        expect(page.locator(".call")).to_contain_text(f"text{markup}big{2**53 + 1}")
        expect(page.locator("img, .call-row .line:not(strong) a")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_an_exported_page_has_the_calls_and_no_source(page, store, shop):
    Path("shop.py").write_text(SHOP.replace("return 0.19", "return 0.19  # not for outsiders"), encoding="utf-8")
    crumbs("export", "broken", "-o", "bug.html")
    assert "not for outsiders" not in Path("bug.html").read_text(encoding="utf-8")
    page.goto(Path("bug.html").resolve().as_uri())
    page.get_by_role("region", name="Suspects").get_by_role("link", name="Cart.rate").click()
    expect(page.locator(".panel")).to_contain_text("An exported page has no source files.")
    expect(page.get_by_role("region", name="Call 1")).to_contain_text("countryXX")


def test_a_bundle_without_calls_says_why(page, url):
    page.goto(f"{url}#bundle?id=failed-0&view=calls")
    expect(page.locator(".empty")).to_contain_text("Python 3.11 or later")
