"""The browser script, in Chromium."""

import json
from pathlib import Path

import pytest

from tests.serve.pages import web_site
from tests.support.otlp import send
from tests.support.processes import wait_for
from tests.support.stores import stored


@pytest.fixture
def other():
    with web_site() as site:
        yield site


XHR = """const xhr = (url, method = "GET") => new Promise((done) => {
    const request = new XMLHttpRequest();
    request.onloadend = () => done(request.status);
    request.open(method, url);
    request.send();
});"""


def test_a_click_and_the_requests_that_it_causes_share_one_id(visit):
    visit.open(
        f"""<button id="pay"><b>Pay</b> now</button><script>{XHR}
        pay.onclick = async () => {{
            await fetch("/first");
            await new Promise((done) => setTimeout(done, 50));
            await xhr("/second?status=500", "post");
        }};
    </script>""",
        'data-environment="staging"',
    )
    visit.page.click("b")
    first, second = visit.events("http.client", 2)
    opened, click = visit.events("ui.action", 2)
    assert (opened["name"], click["name"], click["data"]["target"]) == ("open /", 'click "Pay now"', "button#pay")
    assert click["environment"] == first["environment"] == "staging"
    assert opened["cid"] != click["cid"] and opened["session"] == click["session"]
    for path, request in (("/first", first), ("/second", second)):
        assert (request["cid"], request["parent"]) == (click["cid"], click["id"])
        assert visit.header(path) == f"00-{click['cid']}-{request['id']}-01"
    assert (second["name"], second["status"]) == (f"POST {visit.site.url}/second", "error")
    assert second["data"]["status_code"] == 500 and second["duration_ms"] > 0


def test_polling_is_not_blamed_on_a_click(visit):
    visit.open("""<button onclick="window.clicked = true">Go</button><script>
        const poll = setInterval(() => window.clicked && (clearInterval(poll), fetch("/poll")), 20);
    </script>""")
    visit.page.click("button")
    [poll] = visit.events("http.client")
    assert "parent" not in poll and poll["cid"] not in {action["cid"] for action in visit.events("ui.action", 2)}


def test_navigation_belongs_to_the_click_that_caused_it(visit):
    visit.open("""<button onclick="history.pushState(0, '', '/orders')">Orders</button><a href="/?page=2">Next</a>""")
    visit.page.click("button")
    visit.page.click("a")
    _, button, pushed, link, loaded = visit.events("ui.action", 5)
    assert (pushed["name"], pushed["parent"], loaded["parent"]) == ("open /orders", button["id"], link["id"])
    assert visit.header("/", "cookie") == f"crumbs_traceparent=00-{link['cid']}-{link['id']}-01"
    assert visit.page.evaluate("document.cookie") == "" and loaded["session"] == link["session"]


def test_typed_values_do_not_leave_the_page(visit):
    visit.open("""
        <form id="find"><input name="q"><input name="pin" type="password"><input name="note">
        <button>Find</button></form><div contenteditable></div><p id="echo"></p>
        <p data-crumbs-ignore>Diagnosis</p><script>
        find = document.forms.find;
        find.onsubmit = (event) => {
            event.preventDefault();
            echo.textContent = `Nothing on ${find.q.value}`;
            fetch(`/search/${find.q.value}?sort=price&` + new URLSearchParams(new FormData(find)));
            console.error("bad", { query: find.q.value });
            throw new Error(`No ${JSON.stringify(find.q.value)}`);
        };
    </script>""")
    sent = []
    visit.page.on("request", lambda request: "/v1/browser" in request.url and sent.append(request.post_data))
    visit.page.fill("[name=q]", 'wombat "für" zebras')
    visit.page.fill("[name=pin]", "j#7")
    visit.page.fill("div", "dear quokka")
    for target in ("[data-crumbs-ignore]", "[name=q]", "div", "button", "#echo"):
        visit.page.click(target)
    actions = visit.events("ui.action", 6)
    assert [action["name"] for action in actions[1:]] == [
        *("click input[name=q]", "click div", 'click "Find"', "submit form#find", 'click "Nothing on <typed>"')
    ]
    assert (actions[4]["data"]["filled"], actions[4]["data"]["empty"]) == (["q", "pin"], ["note"])
    assert actions[4]["parent"] == actions[3]["id"]
    assert "/search/<typed>?sort=price&q=<typed>&pin=" in visit.events("http.client")[0]["data"]["url"]
    assert visit.events("exception")[0]["data"]["message"] == 'No "<typed>"'
    assert visit.events("log")[0]["data"]["message"] == "bad {query: <typed>}"
    assert sent and not [word for word in ("wombat", "zebras", "j%237", "quokka", "Diagnosis") if word in str(sent)]


def test_errors_are_recorded_with_their_line_and_still_reach_the_page(visit):
    visit.open("""<img src="/logo?status=404"><button>Go</button><script>
        function total(cart) { return cart.items.length; }
        document.querySelector("button").onclick = () => {
            const loop = { get trap() { window.trapped = true; } };
            console.error("odd", Object.assign(loop, { loop }), Symbol("s"), 1n);
            Promise.reject({ code: 7 });
            total({});
        };
    </script>""")
    visit.page.click("button")
    uncaught, rejection = visit.events("exception", 2)
    assert uncaught["name"] == "TypeError" and uncaught["data"]["handled"] is False
    assert uncaught["data"]["frames"][-1] == {
        "file": "(page) /",
        "line": 3,
        "column": 50,
        "function": "total",
        "in_app": True,
    }
    assert (rejection["name"], rejection["data"]["message"]) == ("UnhandledRejection", "{code: 7}")
    assert uncaught["cid"] == rejection["cid"] == visit.events("ui.action", 2)[1]["cid"]
    missing, logged = (event["data"]["message"] for event in visit.events("log", 2))
    assert "/logo" in missing and logged.startswith("odd {trap: undefined, loop: {") and logged.endswith("Symbol(s) 1")
    assert len(visit.errors) == 2 and not visit.page.evaluate("window.trapped")
    summary = visit.server.ask("get_summary", id=uncaught["cid"])
    assert "FAILED" in summary and "Cannot read properties of undefined" in summary and 'click "Go"' in summary


def test_a_flag_fails_the_action_before_it(visit):
    visit.open("""<nav id="crumbs"></nav><button id="add" onclick="fetch('/add')">Add</button>
        <button id="report" onclick="window.flagged = crumbs.flag('the total is wrong')">Report</button>""")
    visit.page.click("#add")
    visit.page.click("#report")
    add = visit.events("ui.action", 4)[1]
    assert visit.page.evaluate("flagged") == add["cid"]
    summary = visit.server.ask("get_summary", id=add["cid"])
    assert "FAILED" in summary and "the total is wrong" in summary and 'click "Add"' in summary


def test_cors_is_as_it_would_be_without_the_script(visit, other):
    visit.open(f"<script>{XHR}</script>", 'data-skip="/files"')
    statuses = visit.page.evaluate(
        """async (other) => [
            (await fetch(`${other}/a`)).status,
            await xhr(`${other}/b`, "POST"),
            (await fetch(`${other}/c`, { mode: "no-cors" })).status,
            await xhr(`/files?status=303&to=${other}/e`, "POST"),
        ]""",
        other.url,
    )
    assert statuses == [200, 200, 0, 200]
    assert not [path for _, path, headers in other.seen if "traceparent" in headers]
    assert not [path for method, path, _ in other.seen if method == "OPTIONS"]
    assert len(visit.events("http.client", 4)) == 4


@pytest.mark.parametrize("call", ["fetch(url)", "fetch(url, {method: 'HEAD'})", "fetch(new Request(url))", "xhr(url)"])
def test_a_request_that_fails_is_sent_once_and_the_page_gets_the_error(visit, call):
    attempt = f"(url) => {call}.catch((error) => error.name)"
    visit.site.html = f'<link rel="icon" href="data:,"><script>{XHR}</script>'
    visit.page.goto(visit.site.url)
    bare = visit.page.evaluate(attempt, "/drop")
    visit.open(f"<script>{XHR}</script>")
    assert visit.page.evaluate(attempt, "/drop") == bare and bare in ("TypeError", 0)
    assert [bool(headers["traceparent"]) for _, path, headers in visit.site.seen if path == "/drop"] == [False, True]


def test_a_path_whose_redirect_refused_the_header_goes_without_it_from_then_on(visit, other):
    def download(number):
        url = f"/files/{number}?status=302&to={other.url}/a"
        return visit.page.evaluate("(url) => fetch(url).then((reply) => reply.status, (error) => error.name)", url)

    visit.open("")
    assert download(1) == "TypeError"
    assert "data-skip" in visit.events("http.client")[0]["data"]["error"]
    visit.open("")
    assert download(2) == 200
    second = visit.events("http.client", 2)[1]
    assert visit.header("/files/2", "cookie") == f"crumbs_request=00-{second['cid']}-{second['id']}-01"
    assert [path for _, path, _ in visit.site.seen if path != "/"] == ["/files/1", "/files/2"]
    visit.page.evaluate("fetch('/files/3').then(() => fetch('/files/4'))")
    assert (visit.header("/files/3"), bool(visit.header("/files/4"))) == (None, True)


def test_a_preloaded_reply_is_not_asked_for_again(visit):
    visit.open("""<link rel="preload" as="fetch" href="/cart" crossorigin>""")
    assert visit.page.evaluate("fetch('/cart').then((reply) => reply.status)") == 200
    assert [path for _, path, _ in visit.site.seen] == ["/", "/cart"]


def test_a_sandboxed_page_asks_for_no_preflight(visit):
    visit.open("")
    visit.page.evaluate("""() => new Promise((onload) => document.body.append(
        Object.assign(document.createElement("iframe"), { sandbox: "allow-scripts", src: "/", onload })))""")
    assert visit.page.frames[1].evaluate("fetch('/cart').then((reply) => reply.status)") == 200


def test_a_listed_origin_gets_the_header_and_the_pages_own_header_is_kept(visit, other):
    visit.open("", f'data-origins="nonsense {other.url}/"')
    own = f"00-{'ab' * 16}-{'cd' * 8}-01"
    visit.page.evaluate(f"fetch('{other.url}/api?allow=traceparent')")
    visit.page.evaluate(f"fetch('/own', {{headers: {{traceparent: '{own}'}}}})")
    listed, linked = visit.events("http.client", 2)
    assert listed["cid"] in other.seen[-1][2]["traceparent"]
    assert visit.header("/own") == own and linked["links"] == [{"cid": "ab" * 16, "id": "cd" * 8}]


def test_a_page_can_hold_the_write_token(visit, guarded):
    visit.server = guarded
    visit.open("", 'data-token="w-token"')
    assert visit.events()[0]["name"] == "open /"


EXERCISE = """async () => {
    const outcome = (promise) => promise.then((reply) => reply.text?.() ?? reply, (error) => error.name);
    const attempt = (work) => outcome(new Promise((done) => done(work())));
    const stop = new AbortController(), options = Object.freeze({ method: "POST", body: "a", headers: { x: "1" } });
    const stopped = outcome(fetch("/hang", { signal: stop.signal }));
    stop.abort();
    const blocking = (url) => { const r = new XMLHttpRequest(); r.open("GET", url, false); r.send(); return r.status; };
    return [
        await outcome(fetch("/echo", options)), options, await stopped,
        await outcome(fetch(new Request("/echo", { method: "POST", body: new Blob(["b"]) }))),
        await outcome(fetch(new URL("/echo", location), { method: "POST", body: new URLSearchParams("c=1") })),
        await outcome(fetch("/drop", { method: "POST" })), await outcome(fetch()), await outcome(fetch("http://[")),
        await outcome(fetch("data:,d")), await attempt(() => blocking("/echo")), await attempt(() => blocking("/drop")),
        await attempt(() => new XMLHttpRequest().send()), await attempt(() => history.pushState(0, "", "data:,")),
        await new Promise((done) => setTimeout(function (e) { done([this === window, e]); }, "1", "e")),
        [fetch.name, fetch.length, setTimeout.length, `${fetch}`.includes("[native code]")],
    ];
}"""


def test_the_page_behaves_the_same_with_the_script_also_when_crumbs_is_down(visit):
    visit.site.html = "<p>bare"
    visit.page.goto(visit.site.url)
    bare = visit.page.evaluate(EXERCISE)
    assert bare[:6] == [
        "a",
        {"method": "POST", "body": "a", "headers": {"x": "1"}},
        "AbortError",
        "b",
        "c=1",
        "TypeError",
    ]
    refused = []
    visit.page.route("**/v1/browser", lambda route: (refused.append(route), route.abort("connectionrefused")))
    visit.open("")
    assert visit.page.evaluate(EXERCISE) == bare
    wait_for(lambda: visit.page.wait_for_timeout(1) or refused)
    visit.page.unroute("**/v1/browser")
    outcomes = [(event["data"]["url"].rpartition("/")[2], event["status"]) for event in visit.events("http.client", 7)]
    assert outcomes == [
        ("hang", "unknown"),
        *[("echo", "ok")] * 3,
        ("drop", "error"),
        ("echo", "ok"),
        ("drop", "error"),
    ]
    assert not visit.errors


def test_a_flood_leaves_its_start_and_a_gap(visit):
    visit.open("""<button onclick="for (let n = 0; n < 5000; n++) console.error('row', n)">Go</button>""")
    visit.page.click("button")
    [gap] = visit.events("gap")
    click = visit.events("ui.action", 2)[1]
    logs = visit.events("log", 5000 - gap["data"]["lost"])
    assert gap["cid"] == click["cid"] and len(logs) <= 200 and logs[0]["data"]["message"] == "row 0"


def test_a_request_that_hangs_is_seen_while_it_does(visit):
    visit.open("""<button onclick="fetch('/hang')">Go</button>""")
    visit.page.click("button")
    click = visit.events("ui.action", 2)[1]
    path = visit.server.store.bundle_path(click["cid"])
    wait_for(lambda: '"phase":"start"' in Path(path).read_text())
    assert "INCOMPLETE" in visit.server.ask("get_summary", id=click["cid"])


def test_the_server_takes_only_what_the_script_could_have_sent(server, cid):
    click = {
        "cid": cid,
        "id": "1" * 16,
        "ts": 1.0,
        "kind": "ui.action",
        "name": "click \ud83d",
        "data": {"action": "click"},
    }
    bad = [click | {"kind": "deploy"}, click | {"cid": "../x"}, click | {"name": "x" * 301}, click | {"data": {}}, None]
    body = json.dumps({"events": [*bad, click | {"data": {"action": "click", "tag": "keep"}}]}).encode()
    assert send(f"{server.url}/v1/browser", body, content_type="text/plain").json() == {"rejected": 5}
    [event] = stored(server.store, cid=cid)
    assert (event["name"], event["data"], event["service"]) == ("click \ufffd", {"action": "click"}, "browser")
    for body, status in ((b"{", 400), (b"[]", 400), (b" " * (2**20 + 1), 413)):
        assert send(f"{server.url}/v1/browser", body, content_type="text/plain").status == status
