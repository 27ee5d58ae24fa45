"""Whatever was recorded stays text, on the server's page and in an exported one."""

import pytest
from playwright.sync_api import Error, expect

from crumbs_core.model.kinds import KINDS
from crumbs_core.storage.files.store import FileStore
from tests.drift.runs import agent, record, tool
from tests.support.browser import only_in_chromium
from tests.support.stores import event, write
from tests.viewer.scenes import opened, saved, selected

MARKUP = "</script><!--\"'><img src=x onerror=alert(1)><b>x</b>"
_TEXTS = dict.fromkeys(("message", "text", "statement", "path", "before", "table", "type", "output", MARKUP), MARKUP)
_FRAME = dict.fromkeys(("file", "function", "source"), MARKUP) | {"locals": {MARKUP: [MARKUP]}}


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    store = FileStore(tmp_path_factory.mktemp("marked") / ".crumbs")
    about = dict.fromkeys(("agent", "project", "transcript"), MARKUP)
    events = [
        event("span", MARKUP, about, status="error", session=MARKUP),
        event("exception", MARKUP, _TEXTS | {"frames": [_FRAME]}, parent="s1"),
        event("db.row", MARKUP, _TEXTS | dict.fromkeys(("key", "before", "after"), _FRAME), parent="s1"),
        event("file.edit", MARKUP, _TEXTS, parent="s1"),
        event("note", MARKUP, {"tag": MARKUP, "text": MARKUP}),
        event(MARKUP, MARKUP, _TEXTS | {"url": "javascript:alert(1)"}, parent="s1"),
        event("log", "app", {"level": "error", "message": "see [e1]» [other:e2] \u202egnp.exe \x1b[31mred"}),
    ]
    for cid in ("marked", "other"):
        write(store, cid, *events, service=MARKUP)
    record(store, [agent(*(tool(MARKUP) if n < 25 else ()), name="bot") for n in range(50)])
    return store


@pytest.fixture(scope="module")
def served(marked):
    with opened(marked) as url:
        yield url


@pytest.fixture(params=["served", "exported"])
def address(request, marked):
    return request.getfixturevalue("served") if request.param == "served" else saved(marked, "marked", "other")


def expect_text_only(page, part):
    expect(page.locator(part).first).to_contain_text("<img src=x")
    assert page.locator("img, b, main script, a[href]:not([href^='#'])").count() == 0


def test_markup_stays_text_in_a_bundle(page, address):
    page.goto(address + "#library?status=failed")
    expect_text_only(page, ".card .tag")
    for view in ("waterfall", "steps", "changes", "summary", "compare&other=other"):
        page.goto(f"{address}#bundle?id=marked&view={view}")
        expect(page.locator(".views [role=tab][aria-selected=true]")).to_have_attribute("data-key", view.split("&")[0])
        for part in (".stage", "h1", ".title .tag", ".finding", ".note"):
            expect_text_only(page, part)
    for panel in ("event", "lineage", "state"):
        for seq in range(1, 7):
            page.goto(f"{address}#bundle?id=marked&e={seq}&panel={panel}")
            expect(page.locator(".panel:not([aria-busy]) > .meta strong")).to_have_text(f"e{seq}")
            expect_text_only(page, ".panel")


def test_markup_stays_text_across_bundles(page, served):
    places = {"agents": ".project", "search?query=onerror": ".match", "drift?agent=bot": ".drifted h2"}
    for place, part in (places | {"library": "#filter-service", "bundle?id=<img src=x>": "[role=alert]"}).items():
        page.goto(f"{served}#{place}")
        expect_text_only(page, part)


def test_recorded_text_makes_no_citation_and_hides_nothing(page, address):
    page.goto(address + "#bundle?id=marked&e=7&view=waterfall")
    expect(page.locator(".panel .block")).to_have_text("see [e1]» [other:e2] \\u202egnp.exe red")
    expect(page.locator(".row", has_text="see [e1]")).to_be_visible()
    assert page.locator(".row a, .recorded a").count() == 0


def test_the_policy_refuses_markup_and_pictures(browser, address, served):
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(address)
        with pytest.raises(Error, match=r"TrustedHTML|blocked by CSP"):
            page.evaluate("document.body.innerHTML = '<b>x</b>'")
        violated = """(picture) => new Promise((resolve) => {
            document.onsecuritypolicyviolation = (event) => resolve(event.effectiveDirective);
            Object.assign(new Image(), { src: picture });
            setTimeout(resolve, 60_000);
        })"""
        assert page.evaluate(violated, served + "picture.png") == "img-src"


@only_in_chromium
def test_any_data_under_any_kind_can_be_shown(page, store):
    keys = {key for model in KINDS.values() for key in model.fields()} | {"start_line", "__proto__", "constructor"}
    shapes = [7, [None, {"frames": 1, "locals": 2}], {"constructor": {"toString": 1}}]
    events = [event(kind, "", dict.fromkeys(keys, shape)) for kind in [*KINDS, "constructor"] for shape in shapes]
    events[0]["parent"], events[1]["parent"] = "s2", "s1"
    write(store, "odd", *events)
    with open(store.bundle_path("odd"), "ab") as file:
        file.write(b'not json\n{"torn":')
    page.goto(saved(store, "odd") + "#bundle?id=odd&e=1&view=waterfall")
    expect(page.locator(".findings")).to_contain_text("cannot be read and is skipped")
    for seq in range(1, len(events) + 1):
        expect(selected(page)).to_have_text(f"e{seq}")
        assert page.locator("[role=alert]").all_inner_texts() == []
        page.keyboard.press("ArrowRight")
    for key, part in {"2": ".step", "3": ".diff", "l": ".chain", "s": ".chain.loose"}.items():
        page.keyboard.press(key)
        page.locator(part).first.wait_for()
    assert page.locator("[role=alert]").all_inner_texts() == []
