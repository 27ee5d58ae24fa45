"""What a Playwright trace says of the page: what was entered and seen, what changed, and its screenshots."""

import base64
import json
import zipfile
from pathlib import Path

import pytest
from playwright.sync_api import expect

from crumbs_core.storage.files.store import FileStore
from crumbs_ingest.importers.driver import Importer
from crumbs_ingest.importers.formats.playwright.locators import locator
from crumbs_mcp._admin.export.forms import export
from crumbs_mcp._admin.export.subjects import Selection
from tests.support.browser import chromium  # noqa: F401
from tests.support.processes import crumbs
from tests.support.sample_files import imported, json_lines, zipped
from tests.support.serving import serving
from tests.support.stores import everything_on_disk, stored

JPEG = b"/9j/"
PAGE = """<label>Product <input></label><label>Last name <input></label><input id=pw type=password>
<select><option>red<option>blue</select><ul id=cart><li>a<li>b<li>c</ul><p id=total>Total 3</p><h1>Help</h1>
<button id=clear onclick="cart.innerHTML = ''; total.textContent = 'Total 0'; this.disabled = true;
    document.body.insertAdjacentHTML('beforeend', '<p id=note role=alert>Ask ann.lee@example.org</p>')"
>Clear</button>"""


@pytest.fixture(scope="module")
def trace(chromium, tmp_path_factory):  # noqa: F811
    path = tmp_path_factory.mktemp("trace") / "trace.zip"
    with chromium.new_context(viewport={"width": 640, "height": 400}) as context:
        context.tracing.start(screenshots=True, snapshots=True)
        page = context.new_page()
        page.set_content(PAGE)
        page.get_by_label("Product").fill("Widget")
        page.get_by_label("Last name").fill("Whitaker")
        page.fill("#pw", "Qx4marmalade27")
        page.input_value("#pw")
        page.select_option("select", "blue")
        page.click("h1")
        page.get_by_role("button", name="Clear").click()
        page.text_content("#total")
        with pytest.raises(AssertionError):
            expect(page.locator("#total")).to_have_text("Total 9", timeout=1500)
        context.tracing.stop(path=path)
    return path


@pytest.fixture
def cid(trace, store):
    (result,) = Importer(store).run([trace])
    assert "cannot be redacted" in result.remarks[0]
    return next(iter(result.bundles))


def test_steps_say_what_was_entered_seen_and_changed(cid, store, library):
    text = library.summary(cid).text
    for line in (
        '«Fill getByLabel("Product")», entered «Widget»',
        '«Fill getByLabel("Last name")», entered «<name:',
        "«InputValue #pw», saw «<secret>»",
        "entered «blue»",
        "«TextContent #total», saw «Total 0»",
        "expected «Total 9», saw «Total 0» failed",
        "after «Click h1»: «nothing changed»",
        'after «Click getByRole("button", "Clear")»: «an alert appeared (p#note "Ask <email:',
        'ul#cart went from 3 to 0 items; button#clear became disabled; the text of p#total changed to "Total 0"',
    ):
        assert line in text
    assert not [word for word in (b"Whitaker", b"marmalade", b"ann.lee") if word in everything_on_disk(store)]


def exported(store, cid, name, **wanted):
    """The text of the command, and all that the file holds."""
    [written] = export(store, Selection(cid, **wanted), [Path(name)])
    if not name.endswith(".zip"):
        return written.text, Path(name).read_bytes()
    with zipfile.ZipFile(name) as packed:
        return written.text, b"".join(map(packed.read, packed.namelist()))


def test_pixels_leave_only_on_request_and_go_with_their_bundle(cid, store, tmp_path):
    for ending in ("zip", "html"):
        text, content = exported(store, cid, f"plain.{ending}")
        assert JPEG not in content and "screenshots were left out" in text
        text, content = exported(store, cid, f"whole.{ending}", screenshots=True)
        assert JPEG in content and "screenshots, in which nothing is redacted" in text
    for names in (["whole.zip", "plain.zip"], ["plain.zip", "whole.zip"]):
        other = FileStore(tmp_path / names[0].removesuffix(".zip"))
        assert [result.problem for result in Importer(other).run(names)] == [None, None]
        assert (JPEG in everything_on_disk(other)) == (names[0] == "whole.zip")

    crumbs("prune", "--dir", tmp_path / "whole", "--older-than", "0s", "--include", "imported")
    assert JPEG not in everything_on_disk(FileStore(tmp_path / "whole"))

    copies = everything_on_disk(store).count(JPEG)
    crumbs("share", cid)
    assert everything_on_disk(store).count(JPEG) == copies > 0
    crumbs("share", cid, "--screenshots")
    assert everything_on_disk(store).count(JPEG) == 2 * copies
    crumbs("forget", cid)
    assert JPEG not in everything_on_disk(store)


def test_a_project_can_keep_pixels_out_of_its_store(trace, store):
    Path("crumbs.toml").write_text("[import]\nscreenshots = false\n")
    (result,) = Importer(store).run([trace])
    assert result.bundles and not result.remarks and JPEG not in everything_on_disk(store)


def test_the_viewer_shows_each_step_s_screenshot_and_only_on_this_machine(chromium, cid, store, library):  # noqa: F811
    seqs = {event["name"]: event["seq"] for event in stored(store)}
    last = library.attachment(cid).content[-1]["jpeg"]
    assert base64.b64decode(last).endswith(b"\xff\xd9")
    with serving(store.path.parent) as server, chromium.new_context() as context:
        page = context.new_page()
        page.goto(f"{server.url}/#bundle?id={cid}")
        shown = page.get_by_alt_text("A screenshot of the page")
        expect(shown).to_have_attribute("src", f"data:image/jpeg;base64,{last}", timeout=60_000)
        page.get_by_label("Time in the page").fill("0")
        expect(shown).not_to_have_attribute("src", f"data:image/jpeg;base64,{last}")
        address = f"{server.url}/viewer/screenshots?id={cid}&e={seqs['screenshots']}"
        assert context.request.get(address).ok
        assert "only on the machine" in context.request.get(address, headers={"x-forwarded-for": "192.0.2.1"}).text()
        assert not context.request.get(address.replace("/screenshots", "/page")).ok


def test_snapshots_that_describe_an_endless_page_or_none_are_passed_over(store):
    def snapshot(call, html):
        return {"type": "frame-snapshot", "snapshot": {"callId": call, "isMainFrame": True, "html": html}}

    clock = {"type": "context-options", "version": 10, "wallTime": 1772446504000, "monotonicTime": 1}
    click = {"type": "before", "callId": "c", "startTime": 2, "class": "Frame", "method": "click"}
    doubling = [snapshot("b", ["P", {}, [[1, 0]], [[1, 0]]]) for _ in range(60)]
    around = [
        snapshot("c", ["BODY"]),
        snapshot("c", ["BODY", {}, [[2, 0]]]),
        snapshot("d", [[99, 0]]),
        snapshot("d", 7),
    ]
    missing = {"type": "screencast-frame", "sha1": "../gone.jpeg", "timestamp": 2}
    records = json_lines(clock, click, snapshot("b", ["P"]), *doubling, *around, missing)
    assert imported(store, zipped({"trace.trace": records})).problem is None
    assert [event["kind"] for event in stored(store)] == ["span", "ui.action"]


def test_a_websocket_s_messages_have_a_direction(store, library):
    messages = [{"type": "send", "data": "ping", "time": 1.7e9}, {"type": "receive", "data": "pong", "time": 1.7e9}]
    entry = {"request": {"method": "GET", "url": "ws://shop.test/"}, "_webSocketMessages": messages}
    result = imported(store, json.dumps({"log": {"version": "1.2", "entries": [entry]}}).encode())
    text = library.replay(next(iter(result.bundles))).text
    assert "websocket sent «ping»" in text and "websocket received «pong»" in text


@pytest.mark.parametrize(
    ("selector", "written"),
    [
        ('internal:role=row >> internal:testid=[data-testid="pay"s]', 'getByRole("row") >> getByTestId("pay")'),
        ('internal:attr=[placeholder="Find"i] >> nth=0', 'getByPlaceholder("Find") >> nth=0'),
        ('internal:role=heading[level=2][name="A"i]', 'internal:role=heading[level=2][name="A"i]'),
    ],
)
def test_a_selector_is_put_as_it_was_written(selector, written):
    assert locator(selector) == written
