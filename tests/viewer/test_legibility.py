"""What a person can read: on a phone, in the dark, and among many coding runs."""

import pytest
from playwright.sync_api import expect

from crumbs_core.storage.files.store import FileStore
from tests.support.stores import T0, event, write
from tests.viewer.scenes import CODING, opened, selected

PHONE = {"width": 360, "height": 700}
PLACES = {
    "library": ".card",
    "agents": ".run",
    "drift?service=cart": ".chart",
    "search?query=orders": ".match",
    "bundle?id=failed-0&view=compare": ".pair",
    "bundle?id=failed-0&view=summary&panel=lineage": ".chain",
    f"bundle?id={CODING}&view=steps": ".step",
    f"bundle?id={CODING}&view=changes": ".code-line",
}
_FAINT_TEXTS = """() => {
    const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
    const luminance = (layers) => {
        for (const [colour, alpha] of layers) {
            Object.assign(canvas, { fillStyle: colour, globalAlpha: alpha }).fillRect(0, 0, 1, 1);
        }
        const linear = [...canvas.getImageData(0, 0, 1, 1).data].map((value) => ((value / 255 + 0.055) / 1.055) ** 2.4);
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05;
    };
    return [...document.querySelectorAll(".kind, .status, .chip, .cite, .faint, .line")].flatMap((element) => {
        const layers = [];
        for (let one = element; one; one = one.parentElement) layers.unshift(getComputedStyle(one));
        let alpha = 1;
        const ground = layers.map((style) => [style.backgroundColor, (alpha *= style.opacity)]);
        const [back, text] = [luminance(ground), luminance([...ground, [layers.at(-1).color, alpha]])];
        const ratio = Math.max(back, text) / Math.min(back, text);
        const isShown = element.textContent.trim() && element.offsetWidth > 8;
        return isShown && ratio < 4.5 ? [`${element.className} ${element.textContent}: ${ratio.toFixed(2)}`] : [];
    });
}"""


def is_uncovered(locator):
    """Whether a tap on its top left corner would reach it."""
    return locator.evaluate("""(element) => {
        const { x, y } = element.getBoundingClientRect();
        return element.contains(document.elementFromPoint(x + 4, y + 4));
    }""")


def test_every_page_fits_a_phone_has_contrast_in_both_themes_and_shows_no_raw_quotes(page, url):
    page.set_viewport_size(PHONE)
    for place, part in PLACES.items():
        page.goto(f"{url}#{place}")
        page.locator(part).first.wait_for()
        expect(page.locator("[aria-busy=true], .waiting")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], place
        assert "«" not in page.locator("main").text_content(), place
        for _ in ("light", "dark"):
            assert page.evaluate(_FAINT_TEXTS) == [], place
            page.keyboard.press("t")


def test_the_theme_follows_the_system_until_it_is_chosen(page, url, browser):
    def ground():
        return page.evaluate("getComputedStyle(document.body).backgroundColor")

    page.goto(url)
    page.evaluate("localStorage.clear()")
    page.reload()
    if browser.browser_type.name == "chromium":  # Firefox cannot be told the system's theme
        light = ground()
        page.emulate_media(color_scheme="dark")
        assert ground() != light
    system = ground()
    page.keyboard.press("t")
    page.reload()
    assert ground() != system


def test_on_a_phone_a_failure_comes_into_sight_and_compared_steps_are_whole(page, url):
    page.set_viewport_size(PHONE)
    page.goto(url + "#bundle?id=failed-0&e=2")
    page.get_by_role("button", name="Next failure").click()
    expect(selected(page)).to_have_text("e3")
    assert is_uncovered(page.locator(".panel .thrown"))
    page.get_by_role("tab", name="Compare").click()
    expect(page.locator(".side .line", has_text="SELECT * FROM orders")).to_have_count(2)
    assert page.locator(".side .line").evaluate_all("(all) => all.every((one) => one.scrollWidth <= one.clientWidth)")


@pytest.fixture(scope="module")
def many_runs(tmp_path_factory):
    """180 coding runs within one minute, in projects of one name, and an agent that is no coding agent."""
    store = FileStore(tmp_path_factory.mktemp("runs") / ".crumbs")
    runs = []
    for number in range(180):
        about = {"agent": ["claude", "codex"][number % 2], "transcript": "run.jsonl"}
        about["project"] = f"/home/ci/job-{number % 15}/checkout/shop"
        outcome = {"status": "ok" if number else "error", "duration_ms": 100}
        runs.append(event("span", f"Task {number}", about, cid=f"run-{number}", ts=T0 + number / 4, **outcome))
    write(store, "support", *runs, event("span", "Answer", {"agent": "support", "project": "/srv/desk"}))
    with opened(store) as url:
        yield url + "#agents"


@pytest.mark.parametrize("width", [1400, 360])
def test_many_coding_runs_keep_their_names_and_times(page, many_runs, width):
    page.set_viewport_size({"width": width, "height": 700})
    page.goto(many_runs)
    expect(page.locator(".run .line")).to_have_count(180)
    assert sorted(page.locator(".project h2").all_inner_texts()) == sorted(f"job-{n}/…/shop" for n in range(15))
    ticks = page.locator(".scale .runs > span").all_inner_texts()
    assert len(set(ticks)) == len(ticks) > 1
    boxes = page.locator(".run .line").evaluate_all("(all) => all.map((one) => one.getBoundingClientRect().toJSON())")
    assert all(box["width"] > 30 and box["right"] <= width for box in boxes)


def test_a_coding_runs_colour_is_its_status_under_any_filter(page, many_runs):
    def colours(within):
        return {*page.locator(f"{within} i").evaluate_all("(all) => all.map((i) => getComputedStyle(i).background)")}

    page.goto(many_runs)
    expect(page.get_by_role("list", name="Legend")).to_have_text("ok failed incomplete subagent")
    expect(page.locator("#filter-agent option")).to_have_text(["Any agent", "claude", "codex"])
    expect(page.locator("#filter-project option")).to_have_count(16)
    passed, failed = colours(".run[data-status=ok]"), colours(".run[data-status=failed]")
    assert passed == colours(".legend [data-status=ok]") != failed == colours(".legend [data-status=failed]")
    page.locator("#filter-agent").select_option("codex")
    expect(page.locator(".run")).to_have_count(90)
    assert colours(".run") == passed
    page.locator("#filter-since").select_option("1h")
    expect(page.locator(".empty")).to_have_text("No run matchesClear the filters")
