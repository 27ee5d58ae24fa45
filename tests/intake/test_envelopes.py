"""How envelopes become events, with no server."""

import json
from contextlib import suppress
from itertools import permutations

import pytest

from crumbs_ingest.pipeline.pipeline import Pipeline
from crumbs_ingest.sentry.envelope import NotSentry, envelope_items
from crumbs_ingest.sentry.items import envelope_drafts
from crumbs_ingest.sentry.sender import Dsn
from tests.intake.envelopes import HTTP, REQUEST, SAMPLED, TRACE, envelope, error, logs, span, transaction
from tests.support.mutations import ROUNDS, damaged
from tests.support.sample_files import imported
from tests.support.stores import everything_on_disk, stored


def drafts(*items, header=SAMPLED):
    return list(envelope_drafts(envelope(*items, header=header), Dsn()))


def test_any_order_and_any_repeat_give_the_same_events(store):
    pipeline = Pipeline(store)
    for number, order in enumerate(permutations(range(3))):
        trace = f"{number + 1:032x}"
        items = [("event", error(trace)), ("transaction", transaction(trace)), ("log", logs(trace))]
        for place in (*order, *order):
            pipeline.write(drafts(items[place]))
        events = stored(store, cid=trace)
        kinds = ["cache", "db.query", "exception", "http.client", "http.server", "log", "state"]
        assert sorted(event["kind"] for event in events) == kinds
        assert {event.get("parent") for event in events} == {None, REQUEST}


def test_an_sdk_that_does_not_say_whether_it_sampled_gives_one_request(store):
    Pipeline(store).write(drafts(("event", error()), ("transaction", transaction()), header={}))
    assert len(stored(store, "http.server")) == 1


def context(**fields):
    return {"contexts": {"trace": {"trace_id": TRACE, "span_id": REQUEST, **fields}}}


CALLED, FROM_PAGE = context(parent_span_id="e5" * 8), {"request": HTTP | {"headers": {"Sec-Fetch-Site": "none"}}}


@pytest.mark.parametrize(
    ("fields", "sampling", "joins"),
    [
        pytest.param(context(), {}, True, id="a request"),
        pytest.param(context(op="queue.process") | {"request": None}, {"sampled": "false"}, True, id="a task"),
        pytest.param(context() | {"request": None}, {}, False, id="a process"),
        pytest.param(
            context() | {"platform": "javascript", "request": {"url": "/"}}, {"sampled": "true"}, False, id="a page"
        ),
        pytest.param(CALLED, {"transaction": "GET /cart"}, True, id="called by a request"),
        pytest.param(CALLED, {}, False, id="called by a process"),
        pytest.param(CALLED | FROM_PAGE, {"transaction": "/", "sampled": "true"}, False, id="called by a page"),
    ],
)
def test_an_error_joins_only_a_trace_that_is_about_one_piece_of_work(fields, sampling, joins):
    found = drafts(("event", error(**fields)), header={"trace": sampling})
    assert {draft["cid"] for draft in found} == {TRACE if joins else "ab" * 16}
    assert (found[0]["status"], found[0]["parent"]) == ("error", None)


@pytest.mark.parametrize(
    ("given", "kind", "data"),
    [
        (
            span("cache.get", "x", {"cache.key": ["cart:7"], "cache.hit": False}),
            "cache",
            {"key": "cart:7", "hit": False},
        ),
        (span("db", "SET 'cart:7' 'marzipan'", {"db.system.name": "redis"}), "cache", {"operation": "set"}),
        (span("db.redis", "AUTH marzipan", {}), "cache", {"command": "AUTH"}),
        (span("db.sql.query", "DELETE FROM carts", {}), "db.query", {"operation": "DELETE", "table": "carts"}),
        (
            span("http.client", "GET http://a.test/b", {"http.query": "c=1"}),
            "http.client",
            {"url": "http://a.test/b?c=1"},
        ),
        (span("queue.process", "mail", {}, is_segment=True, parent_span_id=REQUEST), "span", {"task": "mail"}),
        (
            span("gen_ai.execute_tool", "x", {"gen_ai.tool.name": "find", "gen_ai.tool.input": '{"id": 7}'}),
            "tool.call",
            {"arguments": {"id": 7}},
        ),
    ],
)
def test_a_streamed_span_becomes_the_kind_that_a_recorder_writes(store, given, kind, data):
    Pipeline(store).write(drafts(("span", {"items": [given]})))
    (event,) = stored(store, kind)
    assert data.items() <= event["data"].items() and b"marzipan" not in everything_on_disk(store)


def test_items_end_at_their_length_or_at_the_line_s_end():
    content = b'{}\n{"type":"attachment","length":3}\na\nb\n{"type":"x"}\none\n\n'
    content += b'{"type":"y","length":0}\n\n{"type":"z"}\nlast'
    assert list(envelope_items(content)) == [("attachment", b"a\nb"), ("x", b"one"), ("y", b""), ("z", b"last")]


@pytest.mark.parametrize("name", [b"K", b"KeyErrorOfShop"])
def test_a_payload_that_was_edited_is_read_to_its_line_s_end(name):
    content = envelope(("event", error()), ("log", logs())).replace(b"KeyError", name)
    assert [json.loads(item.payload).keys() for item in envelope_items(content)] == [error().keys(), logs().keys()]


def test_what_cannot_be_read_costs_only_itself():
    loose = json.dumps(error(extra={"ratio": float("nan"), "cut": "\ud83d"})).encode()
    found = drafts(("replay_recording", b"\x78\x9c\n\xff"), ("event", b"{"), ("unheard_of", {}), ("event", loose))
    assert [draft["kind"] for draft in found] == ["log", "state", "exception"]


def test_an_envelope_in_a_file_is_imported(store):
    content = envelope(("attachment", b"\xff\xfe\n\x00"), ("event", error()), ("transaction", transaction()))
    assert dict(imported(store, content).bundles) == {TRACE: 7}
    assert not imported(store, transaction()).bundles.total()


def test_damaged_envelopes_are_stored_or_refused(store, library):
    model = {"gen_ai.request.messages": '["hello"]', "gen_ai.response.text": '{"role": "assistant", "content": "hi"}'}
    request = {"http.request.method": "GET", "http.request.body.data": "{}", "http.request.header.accept": ["*/*"]}
    spans = [span("gen_ai.chat", "chat", model), span("http.server", "/", request, span_id=REQUEST, is_segment=True)]
    items = {"event": error(), "transaction": transaction(), "log": logs(), "span": {"items": spans}}
    contents = list(damaged(envelope(*items.items()), "envelope", 10 * ROUNDS))
    for kind, item in items.items():
        for number, changed in enumerate(damaged(item, f"envelope {kind}", 10 * ROUNDS)):
            contents.append(envelope((kind, changed), header=SAMPLED if number % 2 else {}))
    found = []
    for number, content in enumerate(contents):
        with suppress(NotSentry):
            found += [draft | {"cid": f"fuzz-{number}"} for draft in envelope_drafts(content, Dsn("", "1"))]
    added = Pipeline(store).write(found)
    assert len(added) > len(contents) / 2
    assert all(library.summary(bundle).text for bundle in list(added)[::20])
