"""Retries, fallbacks and the ways in which an answer falls short, with the real clients against a local server."""

import json
import textwrap

import pytest

from tests.support.agents import ASK, CLIENTS, runs
from tests.support.llm_server import Say, serve
from tests.support.processes import recorded
from tests.support.stores import T0, event, everything_on_disk, stored, write

ANSWER, BUSY, HANGS_UP = Say("It has shipped."), Say("Overloaded", status=529), Say(status=0)
WAYS = """
def start(question, api=api, **more):
    return api.create(**{**request([{"role": "user", "content": question}]), **more})
def both(question, api=api, **more):
    start(question, api, **more)
    list(start(question + ", streamed", api, stream=True, **more))
"""


def play(api, script, source):
    with serve(script) as server:
        result = recorded(CLIENTS[api] + ASK + WAYS + textwrap.dedent(source), env=server.env)
    assert "Exception ignored" not in result.stderr
    assert len(server.requests) == len(script)
    return result


def told(store, library):
    """For each question, the run's status, the outcome of each model call, and the titles of its findings."""
    found = {}
    for run in runs(store):
        summary = library.summary(run[0]["cid"])
        question = next((e["data"]["text"] for e in run if e["data"].get("role") == "user"), None)
        calls = [e["data"].get("error", e["status"]) for e in run if e["kind"] == "llm.call"]
        assert question not in found
        found[question] = summary.status, calls, [finding.title for finding in summary.findings]
    return found


def text_of(store, library, question):
    return library.summary(next(e["cid"] for e in stored(store, "message") if e["data"]["text"] == question)).text


CUT = {"chat": "length", "responses": "max_output_tokens", "messages": "max_tokens"}
STOPPED = {
    "chat": ("content_filter", "was refused by a content filter (content_filter)"),
    "responses": ("content_filter", "was refused by a content filter (content_filter)"),
    "messages": ("model_context_window_exceeded", "was cut off (model_context_window_exceeded)"),
}


@pytest.mark.parametrize("api", CLIENTS)
def test_each_attempt_is_recorded_and_only_the_last_decides(api, store, library):
    source = """
        both("retried")
        asyncio.run(start("async", async_api))
        start("no reply")
        client.max_retries = 0
        for question in ("own loop",) * 3 + ("gave up",) * 2:
            try:
                start(question)
            except Exception:
                pass
        start("own fallback")
        start("own fallback", model="m-2")
        with crumbs.bundle("job"):
            try:
                start("in a bundle")
            except Exception:
                start("in a bundle")
        both("cut"), both("stopped"), both("refused")
    """
    refusal, cut, stopped = Say("No.", refusal=True), Say("It", finish=CUT[api]), Say("It", finish=STOPPED[api][0])
    script = [BUSY, ANSWER] * 3 + [HANGS_UP, ANSWER, BUSY, BUSY, ANSWER, BUSY, BUSY, refusal, ANSWER, BUSY, ANSWER]
    play(api, [*script, cut, cut, stopped, stopped, refusal, refusal], source)
    found, busy = told(store, library), "HTTP 529: Overloaded"
    status, (error, last), findings = found.pop("no reply")
    assert (status, last, findings) == ("ok", "ok", []) and "Error: " in error
    assert found == {
        **dict.fromkeys(("retried", "async", "in a bundle"), ("ok", [busy, "ok"], [])),
        "retried, streamed": ("ok", ["HTTP 529", "ok"], []),  # the client does not read that body
        "own loop": ("ok", [busy, busy, "ok"], []),
        "gave up": ("failed", [busy, busy], [f"A call to m-1 failed (2 times): «{busy}»"]),
        "own fallback": ("ok", ["ok", "ok"], []),
        **{
            question + way: ("ok", ["ok"], [f"A call to m-1 {how}"])
            for way in ("", ", streamed")
            for question, how in (
                ("cut", "was cut off at its token limit"),
                ("stopped", STOPPED[api][1]),
                ("refused", "was refused"),
            )
        },
    }
    text = text_of(store, library, "retried")
    assert f"An attempt with m-1 got «{busy}»; a later one with m-1 answered" in text
    assert "Answer: «It has shipped.»" in text and "FAILED" not in text
    assert not stored(store, "http.client")


def test_anthropics_middleware_and_hosted_tools(store, library):
    source = """
        def using(*middleware):
            return anthropic.Anthropic(middleware=middleware).beta.messages
        both("passed on", using(lambda request, call_next: call_next(request)))
        def tries_again(request, call_next):
            try:
                return call_next(request)
            except anthropic.APIConnectionError:
                return call_next(request)
        start("caught", using(tries_again))
        falls_back = anthropic.BetaRefusalFallbackMiddleware([{"model": "m-2"}])
        both("fallback", using(falls_back))
        async def streamed():
            api = anthropic.AsyncAnthropic(middleware=[falls_back]).beta.messages
            return [event async for event in await start("async fallback", api, stream=True)]
        asyncio.run(streamed())
        both("resumed", using(anthropic.BetaAutoResumeMiddleware(max_resumes=1)))
        start("all refuse", using(falls_back))
        both("search failed"), both("mcp failed"), both("searched")
    """
    search = {"type": "server_tool_use", "id": "s1", "name": "web_search", "input": {"query": "A-17"}}
    searched = {"type": "web_search_tool_result", "tool_use_id": "s1"}
    down = searched | {"content": {"type": "web_search_tool_result_error", "error_code": "unavailable"}}
    page = {"type": "web_search_result", "url": "https://shop.example", "encrypted_content": "EqgfCioIARgB"}
    remote = [
        {"type": "mcp_tool_use", "id": "s2", "name": "track", "server_name": "shop", "input": {}},
        {"type": "mcp_tool_result", "tool_use_id": "s2", "is_error": True, "content": "gateway down"},
    ]
    credit = {"type": "refusal", "fallback_credit_token": "t", "fallback_has_prefill_claim": True}
    refusal, broke_off = Say(refusal=True), Say("It has", refusal=True, more={"stop_details": credit})
    script = [BUSY, ANSWER, BUSY, ANSWER, HANGS_UP, ANSWER, refusal, ANSWER, broke_off, Say("shipped.")]
    cut = Say(
        "It has",
        finish="max_tokens",
        more={"stop_details": {"type": "max_tokens", "resumption": {"type": "available", "token": "t"}}},
    )
    script += [refusal, ANSWER, *[cut, Say("shipped.")] * 2, refusal, refusal]
    script += [Say("It has shipped.", hosted=hosted) for hosted in ([search, down], remote) for _ in range(2)]
    script += [Say("It left on 2026-03-04.", hosted=[search, searched | {"content": [page]}])] * 2
    play("messages", script, source)
    found = told(store, library)
    assert found.pop("all refuse")[2] == ["A call to m-1 was refused", "A call to m-2 was refused"]
    for way in ("", ", streamed"):
        for question, tool in (("search failed", "web_search"), ("mcp failed", "track")):
            assert found.pop(question + way)[2] == [f"{tool} failed, and the answer that followed does not say so"]
        assert found.pop("searched" + way) == ("ok", ["ok"], [])
    assert len(found) == 8
    for question, (status, calls, findings) in found.items():
        assert (status, len(calls), findings) == ("ok", 2, []), question
        assert "Answer: «It has shipped.»" in text_of(store, library, question)
    assert "An attempt with m-1 was refused; a later one with m-2 answered" in text_of(store, library, "fallback")
    assert b"EqgfCioIARgB" not in everything_on_disk(store)


def test_openais_hosted_tools_and_background_responses(store, library):
    source = """
        both("mcp"), both("mcp failed"), both("searched"), both("search failed"), both("no server")
        queued = start("background", background=True)
        for _ in range(3):
            api.retrieve(queued.id)
        with start("resumed", background=True, stream=True) as stream:
            next(stream)
        list(api.retrieve("resp_b", stream=True))
        api.retrieve(start("broke", background=True).id)
        with crumbs.bundle("submit"):
            start("handed over", background=True)
        with crumbs.bundle("collect"):
            api.retrieve("resp_d")
    """

    def later(letter, text="", **more):
        return Say(text, more={"id": f"resp_{letter}", "background": True, **more})

    mcp = {"type": "mcp_call", "id": "h1", "server_label": "shop", "name": "track", "arguments": "{}"}
    search = {"type": "web_search_call", "id": "h2", "action": {"type": "search", "query": "A-17"}}
    error = {"type": "http_error", "code": 502, "message": "gateway down"}
    hosted = [
        Say(
            "Parcel ZX-90412 costs $12.95.", hosted=[mcp | {"output": json.dumps({"parcel": "ZX-90412", "fee": 12.95})}]
        ),
        Say("It has shipped.", hosted=[mcp | {"error": error, "status": "failed"}]),
        Say("It left on 2026-03-04, see https://shop.example/ZX-90412", hosted=[search | {"status": "completed"}]),
        Say("It has shipped.", hosted=[search | {"status": "failed"}]),
        Say("It has shipped.", hosted=[{"type": "mcp_list_tools", "id": "h3", "tools": [], "error": "refused"}]),
    ]
    script = [say for say in hosted for _ in range(2)]
    script += [later("a", status="queued"), later("a", status="in_progress"), *[later("a", "It has shipped.")] * 2]
    script += [later("b", "It has shipped.")] * 2
    script += [later("c", status="queued"), later("c", status="failed", error={"message": "Server error"})]
    play("responses", [*script, later("d", status="queued"), later("d", "It has shipped.")], source)
    ignored = "failed, and the answer that followed does not say so"
    findings = {"mcp": [], "searched": [], "mcp failed": [f"track {ignored}"]}
    findings |= {"search failed": [f"web_search {ignored}"], "no server": [f"mcp_list_tools {ignored}"]}
    assert told(store, library) == {
        **{
            question + way: ("ok", ["ok"], titles)
            for question, titles in findings.items()
            for way in ("", ", streamed")
        },
        **dict.fromkeys(("background", "resumed", None), ("ok", ["ok"], [])),
        "broke": ("failed", ["Server error"], ["A call to m-1 failed: «Server error»"]),
        "handed over": ("ok", ["unknown"], []),
    }
    for question in ("background", "resumed"):
        assert "Answer: «It has shipped.»" in text_of(store, library, question)
    assert "Answer: «It has shipped.»" in library.summary(runs(store)[-1][0]["cid"]).text
    assert "gateway down" in text_of(store, library, "mcp failed")


def test_a_streamed_response_is_the_librarys_own_and_mocks_do_not_reach_the_recorder(store, library):
    source = """
        import copy, inspect, pickle, time
        from unittest import mock
        with start("open", stream=True) as stream:
            response = stream.response
            assert type(stream) is openai.Stream and not any(map(inspect.ismethod, vars(response).values()))
            assert inspect.iscoroutinefunction(response.aclose)
            assert "chunk_size" in str(inspect.signature(response.iter_bytes))
            assert pickle.loads(pickle.dumps(response)).status_code == copy.copy(response).status_code == 200
            assert b"shipped" in b"".join(response.iter_bytes(chunk_size=7))
        with mock.patch("uuid.uuid4", return_value="same"), mock.patch("time.time", return_value=5.0):
            both("one"), start("two")
    """
    play("chat", [ANSWER] * 4, source)
    assert told(store, library) == dict.fromkeys(("open", "one", "one, streamed", "two"), ("ok", ["ok"], []))
    assert all(e["ts"] > "2020" and e.get("duration_ms", 1) > 0 for e in stored(store))


def test_a_script_that_retries_a_plain_request_is_not_failed(store, library):
    source = """
        import json, os, urllib.request
        for _ in range(3):
            try:
                urllib.request.urlopen(os.environ["ANTHROPIC_BASE_URL"] + "/messages", b'{"model": "m-1"}').read()
            except OSError:
                pass
    """
    with serve([HANGS_UP, BUSY, ANSWER]) as server:
        recorded(textwrap.dedent(source), env=server.env)
    summary = library.summary()
    assert summary.status == "ok" and len(summary.findings) == 2
    assert all("succeeded when it was retried" in found.title for found in summary.findings)


def fetch(second, code, body=None):
    data = {"method": "GET", "url": "http://rates.example/today", "status_code": code, "request_body": body}
    return event("http.client", "GET http://rates.example/today", data, ts=T0 + second, duration_ms=5)


def test_a_request_that_succeeds_when_it_is_retried_is_no_failure(store, library):
    write(store, "retried", fetch(0, 503) | {"status": "error"}, fetch(1, 200) | {"status": "ok"})
    write(store, "another", fetch(0, 503) | {"status": "error"}, fetch(1, 200, {"day": 2}) | {"status": "ok"})
    retried, another = library.summary("retried"), library.summary("another")
    assert (retried.status, another.status) == ("ok", "failed")
    assert [found.title for found in retried.findings] == [
        "GET http://rates.example/today succeeded when it was retried, after 503"
    ]
    assert "-> 503" in another.findings[0].title


def attempt(second, code, body=None):
    """A call to a service that is recorded too, and that service's side of it."""
    state = {"status": "error" if code >= 500 else "ok"}
    call = fetch(second, code, body) | state | {"id": f"call{second * 10:.0f}", "parent": "page"}
    data = {"method": "GET", "url": "/today", "status_code": code, "request_body": body}
    data["attributes"] = {"network.peer.port": 50412, "region": "north"}
    served = event("http.server", "GET /today", data, ts=T0 + second + 0.001, duration_ms=2)
    return served | state | {"parent": call["id"], "service": "rates"}, call


@pytest.mark.parametrize(
    ("second", "status", "title"),
    [((200,), "ok", "GET /prices -> 200"), ((404,), "failed", "GET /today"), ((200, "x"), "failed", "GET /today")],
)
@pytest.mark.parametrize("caller_first", [True, False])
def test_a_retry_also_makes_good_the_other_service_s_side(store, library, second, status, title, caller_first):
    page = event("http.server", "GET /prices", {"status_code": 200}, ts=T0, duration_ms=300)
    events = [*attempt(0.1, 503), *attempt(0.2, *second)]
    events.insert(0 if caller_first else 4, page | {"id": "page", "status": "ok"})
    write(store, "trace", *events)
    summary = library.summary("trace")
    assert summary.text.startswith(f"{status.upper()}  {title}")
    assert all("when it was retried" in found.title for found in summary.findings) == (status == "ok")
    assert 'attributes «{region: "north"}»' in summary.text
