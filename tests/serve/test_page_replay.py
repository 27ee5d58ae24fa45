"""The page's recording and its line of changes, from Chromium to the store and back into the player."""

import json
import re
import socket
import subprocess
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from crumbs_core.model.page_recordings import PAGE_MEDIA_TYPE, SCREENSHOTS_MEDIA_TYPE
from crumbs_ingest.pipeline.pipeline import Pipeline
from crumbs_mcp import Library
from crumbs_mcp._admin.export.forms import export
from crumbs_mcp._admin.export.subjects import Selection
from crumbs_mcp._admin.setup.page_checkup import page_limits
from tests.serve.pages import Visit, web_site
from tests.support.otlp import send
from tests.support.processes import CRUMBS
from tests.support.stores import everything_on_disk

expect.set_options(timeout=30_000)

# Nothing with `zq` in it may leave the page.
SHOP = f"""<title>zqtitle</title><meta name="csrf" content="zqmeta"><!-- zqcomment -->
<style>/* zqnote */ h1::after {{ content: "zqcontent" }} h1 {{ background: url(/zqsheet.png); --who: 'zqvariable' }}
    [type=password]:focus, [data-theme=dark] h1 {{ color: rgb(1, 2, 3) }}</style>
<main data-theme="dark" data-user="zqdata" aria-label="zqaria" title="zqtip" style="background: url('/zqstyle.png')">
<h1>zqheading</h1><a href="/zqlink?zqquery" onclick="'zqhandler'">zqanchor</a><noscript><img src="/zqno"></noscript>
<img src="data:image/svg+xml,<svg xmlns='http://www.w3.org/2000/svg' width='40' height='30' id='zqimage'/>"
    srcset="/zqset 9x" alt="zqalt"><svg><text>zqsvg</text><use href="/zqsprite#a"/></svg>
<input type="hidden" value="zqhidden"><input id="name" placeholder="zqhint" value="zqvalue"><textarea>zqarea</textarea>
<select><option value="zqoption">zqred<option>zqblue</select><input type="radio" value="zqradio">
<p data-crumbs-ignore>zqignored</p><p id="host"></p><iframe srcdoc="<p title=zqframe>zqinner"></iframe>
<section data-crumbs-unmask><p id="total">Total 3</p><p id="mail">Mail ann.lee@example.org</p>
    <table><thead><tr><th>Last name<tbody><tr><td>Whitaker</table>
    <b data-crumbs-mask>zqagain</b><input value="zqwithin"><p id="echo"></p></section>
<input id="city" data-crumbs-unmask><input name="ssn" data-crumbs-unmask value="078051120">
<input type="password" data-crumbs-unmask value="zqpassword">
{"<div>" * 300}<i id="deep">zqdeep</i>{"</div>" * 300}
<ul id="cart"><li>zqmug<li>zqcup<li>zqpot</ul><button id="idle">Help</button><button id="pay">Pay</button></main>
<script>
    host.attachShadow({{ mode: "open" }}).innerHTML = "<p title=zqshadow>zqshade";
    pay.onclick = async () => {{
        pay.disabled = true;
        await fetch("/pay?status=500");
        cart.replaceChildren();
        total.textContent = "Total 0";
        document.querySelector("main").insertAdjacentHTML("beforeend", "<p id=sorry role=alert lang=en>zqdeclined");
        Object.assign(sorry, {{ title: "zqlater" }}).style.background = "url(/zqchanged)";
        deep.firstChild.data = "zqedited";
        document.styleSheets[0].insertRule('p::before {{ content: "zqinserted" }}');
        document.styleSheets[0].cssRules[1].style.setProperty("content", '"zqdeclared"');
        const sheet = new CSSStyleSheet();
        sheet.replaceSync('a::after {{ content: "zqadopted" }}');
        document.adoptedStyleSheets = [sheet];
    }};
</script>"""


def wait_until_recorded(visit):
    """The button appears in the task that starts the recorder."""
    visit.page.get_by_text("Report a bug").wait_for()


@pytest.fixture(scope="module")
def shop(chromium, server):
    """A failed payment, a click that does nothing, and a report."""
    with web_site() as site, chromium.new_context() as context:
        visit, sent = Visit(context.new_page(), server, site, "replayed-shop"), []
        page = visit.page
        page.on("request", lambda request: "/v1/browser" in request.url and sent.append(request.post_data))
        visit.open(SHOP, "data-report")
        wait_until_recorded(visit)
        page.fill("#name", "zqtyped")
        page.evaluate("echo.textContent = 'Hello zqtyped'")
        page.fill("#city", "Lisbon")
        page.select_option("select", index=1)
        page.click("#idle")
        visit.events("ui.change")
        page.click("#pay")
        failed = visit.events("ui.recording")[0]
        visit.events("ui.change", 2)
        page.get_by_text("Report a bug").click()
        page.get_by_label("What went wrong?").fill("My basket vanished")
        page.keyboard.press("Enter")
        [report] = [event for event in visit.events("ui.recording", 2) if event["cid"] != failed["cid"]]
        changes = {event["cid"] == failed["cid"]: event["data"]["text"] for event in visit.events("ui.change")}
        thanks = page.get_by_text("Thank you").text_content()
        assert not visit.errors
    return SimpleNamespace(id=failed["cid"], report=report["cid"], changes=changes, sent="".join(sent), thanks=thanks)


def test_no_masked_text_or_attribute_leaves_the_page(shop):
    assert "/v1" not in shop.sent and '"texts":' in shop.sent
    assert [shop.sent[at : at + 20] for at in range(len(shop.sent)) if shop.sent.startswith("zq", at)] == []


def test_what_is_unmasked_passes_the_servers_redaction(shop, server):
    assert "ann.lee@example.org" in shop.sent and "078051120" in shop.sent
    texts = Library(server.store.path).attachment(shop.id).content["texts"]
    assert {"city": "Lisbon"} in texts and "Total 3" in texts and "Hello <typed>" in texts
    on_disk = everything_on_disk(server.store)
    assert not [value for value in (b"ann.lee", b"078051120", b"Whitaker") if value in on_disk]
    assert b"Mail <email:" in on_disk


def test_a_model_is_told_what_changed_after_each_action(shop, server):
    assert shop.changes[False] == "nothing changed"
    assert shop.changes[True] == (
        "an alert appeared (p#sorry); ul#cart went from 3 to 0 items; button#pay became disabled; "
        'the text of p#total changed to "Total 0"'
    )
    assert f'On the page after «click "Pay"»: «{shop.changes[True]}»' in server.ask("get_summary", id=shop.id)
    assert "ul#cart went from 3 to 0 items" in server.ask("get_events", id=shop.id)


def test_a_report_leads_its_summary_and_reaches_what_came_before_also_in_an_export(shop, server, tmp_path):
    list(export(server.store, Selection(shop.report), [tmp_path / "bug.zip"]))
    for place in (server.store.path, tmp_path / "bug.zip"):
        [finding] = Library(place).summary(shop.report).findings
        assert finding.title.startswith("A person reported") and finding.title.endswith("«My basket vanished»")
        paid, idle, opened = finding.details
        assert 'click "Pay"' in paid and "/pay?status=500» -> 500" in paid and "an alert appeared" in paid
        assert "nothing changed" in idle and "open /" in opened
    assert shop.report[:8] in shop.thanks and shop.report[:8] in server.ask("search_events", query="basket vanished")


def player_of(page, address):
    """Opens a bundle. Returns the recorded page, and a list that gets what is requested and what goes wrong."""
    log = []
    page.on("request", lambda request: request.url.startswith("data:") or log.append(request.url))
    page.on("pageerror", lambda error: log.append(error.stack))
    page.goto(address)
    return page.frame_locator(".page-screen iframe"), log


def test_the_page_and_the_events_move_each_other(shop, server, page):
    shown, log = player_of(page, f"{server.url}/#bundle?id={shop.id}&e=1")
    expect(shown.locator("#cart li")).to_have_text(["*****"] * 3)
    expect(shown.locator("#deep")).to_have_text("******")
    expect(shown.locator("h1")).to_have_css("color", "rgb(1, 2, 3)")
    expect(shown.locator("img")).to_have_js_property("naturalWidth", 40)
    expect(shown.locator("#city")).to_have_value("Lisbon")
    expect(shown.locator("select")).to_have_js_property("selectedIndex", 1)
    page.locator(".stage").get_by_text("an alert appeared").click()
    expect(shown.locator("#total")).to_have_text("Total 0")
    expect(shown.locator("#pay")).to_be_disabled()

    page.get_by_label("Time in the page").fill("0")
    expect(shown.locator("#total")).to_have_text("Total 3")
    expect(page.locator(".inspector")).to_contain_text('click "Pay"')
    page.get_by_label("Play the page").click()
    expect(page).to_have_url(re.compile("&e=[2-9]"))
    expect(shown.locator("#sorry")).to_be_visible()
    assert page.locator(".page-screen iframe").get_attribute("sandbox") == "allow-same-origin"
    assert {url.partition("/viewer/")[0] for url in log} == {
        server.url,
        f"{server.url}/",
        f"{server.url}/page-player.js",
    }


def test_an_exported_page_and_a_shared_link_play_it_and_load_nothing(shop, server, page, tmp_path):
    list(export(server.store, Selection(shop.id), [tmp_path / "bug.html"]))
    share = [CRUMBS, "share", shop.id, "--dir", server.store.path, "--url", server.url]
    link = subprocess.run(share, capture_output=True, text=True, check=True).stdout.strip()
    for address in ((tmp_path / "bug.html").as_uri(), link):
        shown, log = player_of(page, f"{address}#bundle?id={shop.id}&e=1")
        expect(shown.locator("#total")).to_have_text("Total 3")
        expect(shown.locator("h1")).to_have_css("color", "rgb(1, 2, 3)")
        assert log == [address]


def test_a_bundle_without_a_recording_does_not_pay_for_the_player(shop, server, page, tmp_path):
    opening = Library(server.store.path).search("open", service="replayed-shop").matches[-1].id
    list(export(server.store, Selection(opening), [tmp_path / "plain.html"]))
    assert "rrweb" not in (html := (tmp_path / "plain.html").read_text()) and "unsafe-inline" not in html
    _, log = player_of(page, f"{server.url}/#bundle?id={opening}")
    expect(page.locator(".inspector")).to_contain_text("open /")
    assert not [url for url in log if "player" in url or "recordings" in url]


def recording_of(*elements):
    """A page with these elements, each of which is a tag and its attributes. They are also added and changed later."""
    texts = []

    def index(text):
        texts.append(text)
        return str(len(texts) - 1)

    def node(number, tag, attributes, **more):
        pairs = [[index(name), index(value)] for name, value in attributes.items()]
        return {"type": 2, "id": number, "tagName": index(tag), "pairs": pairs, "isSVG": tag == "image", **more}

    nodes = [node(10 + at, *element) for at, element in enumerate(elements)]
    top = [{"type": 0, "id": 1, "children": 1}, node(2, "html", {}, children=2), node(3, "head", {})]
    adds = [{"parentId": 4, "nextId": None, "nodes": [one | {"id": one["id"] + 100}]} for one in nodes]
    events = [
        {"type": 4, "timestamp": 0, "data": {"width": 800, "height": 600}},
        {"type": 2, "timestamp": 0, "data": {"nodes": [*top, node(4, "body", {}, children=len(nodes)), *nodes]}},
        {
            "type": 3,
            "timestamp": 1,
            "data": {"source": 0, "adds": adds, "attributes": nodes, "texts": [], "removes": []},
        },
    ]
    return {"events": events, "texts": texts}


def write_recording(store, cid, content, media_type=PAGE_MEDIA_TYPE):
    event = {"cid": cid, "id": "r1", "kind": "ui.recording", "name": "page", "data": {"from_ms": -10, "until_ms": 0}}
    Pipeline(store).write([event | {"ts": 1.7e9, "attachment": {"media_type": media_type, "content": content}}])


def test_a_strangers_recording_runs_nothing_and_connects_nowhere(server, page, cid, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        code = "top.hacked = 1"
        content = recording_of(
            ("img", {"SRC": url, "srcset": url, "rr_dataURL": url, "onerror": code}),
            *(("link", {"rel": rel, "href": url}) for rel in ("stylesheet", "preconnect", "prefetch", "modulepreload")),
            ("meta", {"http-equiv": "refresh", "content": f"0; url={url}"}),
            ("iframe", {"src": url, "srcdoc": f"<link rel=preconnect href={url}><script>{code}</script>"}),
            *((tag, {"src": url, "data": url, "poster": url}) for tag in ("script", "object", "embed", "video")),
            ("image", {"href": url, "xlink:href": url}),
            ("style", {"_cssText": f"@import '{url}'; @font-face{{font-family:a;src:url({url})}} *{{font-family:a}}"}),
            ("details", {"open": "", "ontoggle": code, "style": f"background: url({url})", "class": "last"}),
        )
        write_recording(server.store, cid, content)
        list(export(server.store, Selection(cid), [tmp_path / "stranger.html"]))
        for address in (f"{server.url}/", (tmp_path / "stranger.html").as_uri()):
            shown, _ = player_of(page, f"{address}#bundle?id={cid}")
            expect(shown.locator(".last")).to_have_count(2)
            assert page.evaluate("window.hacked") is None
        listener.settimeout(0.5)
        with pytest.raises(TimeoutError):
            listener.accept()


def test_a_broken_recording_leaves_the_rest_of_the_viewer(server, page, cid):
    write_recording(server.store, cid, {"events": [{"type": 2, "data": {}}], "texts": []})
    page.goto(f"{server.url}/#bundle?id={cid}")
    expect(page.get_by_text("This recording cannot be played.")).to_be_visible()
    expect(page.locator(".inspector")).to_contain_text("ui.recording")


@pytest.mark.parametrize("media_type", [PAGE_MEDIA_TYPE, SCREENSHOTS_MEDIA_TYPE])
def test_a_media_type_alone_spares_nothing_from_redaction(store, cid, media_type):
    write_recording(store, cid, {"events": [{"text": "ann.lee@example.org"}], "texts": []}, media_type)
    write_recording(store, cid[::-1], [{"at_ms": 0, "jpeg": "/9j/ ann.lee@example.org"}], media_type)
    assert b"<email:" in everything_on_disk(store) and b"ann.lee" not in everything_on_disk(store)


def test_the_server_takes_only_a_recording_whose_text_is_in_its_table(server):
    for line in ("", "{", json.dumps({"events": [{"text": "plain"}], "texts": []})):
        body = f'{{"events": []}}\n{line}'.encode()
        assert send(f"{server.url}/v1/browser/recording", body, content_type="text/plain").status == 400


def test_a_page_that_grows_huge_runs_on_and_doctor_says_why_it_has_no_replay(visit):
    visit.open(
        """<button onclick="rows.innerHTML = '<p>row</p>'.repeat(12000); null.total">Go</button><div id=rows>""",
        "data-report",
    )
    wait_until_recorded(visit)
    visit.page.click("button")
    noted, failed = visit.events("ui.recording", 2)
    assert "attachment" not in failed and "12,0" in noted["data"]["not_recorded"] and len(visit.errors) == 1
    assert visit.events("ui.change")[0]["data"]["text"].endswith("(in the first 3,000 elements)")
    assert "The page has no replay: «the page has 12,0" in visit.server.ask("get_summary", id=failed["cid"])
    [sentence] = [text for text in page_limits(visit.server.store) if visit.site.url in text]
    assert "had no replay" in sentence and "more than 10,000 would slow it down" in sentence


def test_only_the_last_half_minute_is_kept_and_a_strict_policy_is_no_obstacle(visit):
    policy = f"default-src {visit.server.url}; require-trusted-types-for 'script'"
    visit.page.add_init_script("const now = Date.now; window.ahead = 0; Date.now = () => now() + ahead")
    head = f'<meta http-equiv="Content-Security-Policy" content="{policy}">'
    visit.open("<p id=note>minute 0</p>", 'data-report data-unmask="#note"', head)
    wait_until_recorded(visit)
    for minute in (1, 2, 3):
        visit.page.evaluate(f"ahead += 60000; note.textContent = 'minute {minute}'")
        visit.page.evaluate("new Promise((done) => requestIdleCallback(done, { timeout: 2500 }))")
    cid = visit.page.evaluate("crumbs.report('too slow')")
    [recording] = visit.events("ui.recording")
    texts = Library(visit.server.store.path).attachment(cid).content["texts"]
    assert recording["data"]["from_ms"] == -30_000 and "minute 3" in texts and "minute 1" not in texts
    thrown = "() => { try { new CSSStyleSheet().insertRule('}') } catch (error) { return error.name } }"
    assert visit.page.evaluate(thrown) == "SyntaxError" and not visit.errors


def test_the_replay_can_be_turned_off(visit):
    loaded = []
    visit.page.on("request", lambda request: loaded.append(request.url))
    visit.open("""<input id="todo" onkeydown="null.total">""", 'data-replay="off"')
    visit.page.press("#todo", "Enter")
    assert visit.events("exception")[0]["parent"] == visit.events("ui.action", 2)[1]["id"]
    assert visit.events("ui.action")[1]["name"] == "press Enter in input#todo"
    assert not [url for url in loaded if "crumbs-page" in url]


def test_a_failure_just_before_the_page_is_left_keeps_its_recording(visit):
    leave = "fetch('/cart?status=401').then(() => location.assign('/login'))"
    visit.open(f'<button onclick="{leave}">Go</button>', "data-report")
    wait_until_recorded(visit)
    visit.page.get_by_text("Go", exact=True).click()
    visit.page.wait_for_url("**/login")  # Chromium can hang if it is closed in the middle of a navigation
    [recording] = visit.events("ui.recording")
    assert "attachment" in recording and recording["cid"] == visit.events("http.client")[0]["cid"]


def test_a_form_post_has_a_recording_only_if_its_request_fails(visit):
    posts = {}
    for status in (200, 500):
        form = f'<form method="post" action="/pay?status={status}"><button name="pay">Pay</button></form>'
        visit.open(form, "data-report")
        wait_until_recorded(visit)
        with visit.page.expect_navigation():
            visit.page.get_by_text("Pay", exact=True).click()
        _, cid, parent, _ = visit.header("/pay", "cookie").partition("crumbs_traceparent=")[2].split("-")[:4]
        data = {"method": "POST", "path": "/pay", "status_code": status}
        request = {"cid": cid, "id": f"r{status}", "parent": parent, "kind": "http.server", "name": "POST /pay"}
        Pipeline(visit.server.store).write([{**request, "data": data, "status": "ok" if status == 200 else "error"}])
        posts[status] = cid
    [recording] = visit.events("ui.recording")
    assert recording["cid"] == posts[500] and "attachment" in recording
