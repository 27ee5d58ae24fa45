"""The real helper keeps to recorder/spec/README.md."""

import json
import re
from pathlib import Path

import pytest

from crumbs_ingest.helper.frames import MAX_FRAME_BYTES
from crumbs_ingest.helper.validation import RecordedEvent
from tests.support.processes import crumbs, need
from tests.support.protocol import SPEC, converse, frame, golden, helper
from tests.support.stores import everything_on_disk, stored

HELLO, ACK, REQUEST = golden("hello"), golden("ack"), golden("batch-request")
README = (SPEC / "README.md").read_text(encoding="utf-8")


def note(name, **fields):
    return {"cid": "b", "id": name, "kind": "state", "name": name, **fields}


def batch(*events, **fields):
    return {"type": "batch", "events": list(events), **fields}


def test_the_golden_request_is_parsed_and_redacted(store):
    assert converse(HELLO, REQUEST) == [HELLO, ACK]
    request, query, state = stored(store, cid=REQUEST["events"][0]["cid"])
    assert request["data"]["request_body"]["password"] == "<secret>"
    assert (request["data"]["response_body"], request["data"]["release"]) == ("welcome", "2.4.0")
    assert query["data"]["rows"] == [{"id": 7, "password": "<secret>"}]
    assert state["data"] == {"tried": "<secret>", "hint": "<secret>", "ratio": "<nan>", "avatar": "<2 bytes>"}
    assert not re.search(rb'tr0ub4dor|c0rrect|heron|"(secrets|base64|result)":', everything_on_disk(store))


def test_every_golden_batch_is_stored_without_a_gap(store):
    batches = [golden(path.stem) for path in SPEC.glob("frames/batch-*.json")]
    assert converse(HELLO, *batches) == [HELLO] + [ACK] * len(batches)
    assert {event["cid"] for event in stored(store)} >= {event["cid"] for one in batches for event in one["events"]}
    assert stored(store, "gap") == []


def test_a_flush_is_acknowledged_once_the_events_before_it_are_stored(store):
    with helper() as (connection, replies):
        connection.sendall(frame(HELLO) + frame(batch(note("one"))) + frame(golden("batch-flush")))
        assert [next(replies) for _ in range(3)] == [HELLO, ACK, ACK]
        assert [event["name"] for event in stored(store)] == ["one"]


def test_a_batch_that_is_sent_again_to_another_helper_is_stored_once(store):
    resent = batch(note("work", phase="start"), note("work"), note("invalid", ts="now"))
    for _ in range(2):
        assert converse(HELLO, resent) == [HELLO, ACK]
    (path,) = store.path.rglob("b.jsonl")
    assert len(path.read_bytes().splitlines()) == 3


def test_a_batch_may_name_its_store(project, store):
    converse(HELLO, batch(note("one"), store=str(project / "other")))
    assert len(list(project.glob("other/**/b.jsonl"))) == 1
    assert not store.path.exists()


def test_after_a_hello_of_another_version_every_batch_is_refused(store):
    refused = golden("hello-refused")
    assert converse({**HELLO, "version": 2}, REQUEST) == [refused, {"type": "ack", "error": refused["error"]}]
    assert not store.path.exists()


@pytest.mark.parametrize("first", [{**HELLO, "encoding": "cbor"}, REQUEST, b"hello"])
def test_a_first_frame_that_is_no_usable_hello_is_refused(first):
    (reply,) = converse(first)
    assert (reply["type"], reply["encodings"]) == ("hello", ["json", "marshal"]) and reply["error"]


def test_a_bad_frame_costs_only_itself(store):
    bad = [{"type": "ping"}, b"", b'{"password": "tr0ub4dor', batch(note("\ud800")), batch(store=7)]
    _, *acks = converse(HELLO, batch(note("before")), *bad, batch(note("after"), unknown=1), then=frame(REQUEST)[:-1])
    assert ["error" in ack for ack in acks] == [False, *[True] * len(bad), False]
    assert acks[1] == golden("ack-error")
    assert "tr0ub4dor" not in str(acks)
    assert [event["name"] for event in stored(store)] == ["before", "after"]


def test_a_frame_over_the_limit_is_skipped(store):
    _, too_long, following = converse(HELLO, bytes(MAX_FRAME_BYTES + 1), batch(note("after")))
    assert "128 MiB" in too_long["error"] and following == ACK
    assert len(stored(store)) == 1


def test_a_bad_event_becomes_a_gap_and_its_secrets_still_count(store):
    events = [
        note("kept", data={"hint": "blue heron", "tried": "tr0ub4dor"}, recall=True),
        note("invalid", status="fine", data={"password": "tr0ub4dor"}, secrets=["blue heron"]),
        note("unreadable", kind="otel.span"),
    ]
    assert converse(HELLO, batch(*events)) == [HELLO, ACK]
    assert [event["data"] for event in stored(store)] == [
        {"hint": "<secret>", "tried": "<secret>"},
        {"reason": "the recorder sent an invalid `status` (literal_error)", "lost": 1},
        {"reason": "the helper could not read it (KeyError)", "lost": 1},
    ]


def test_the_specification_has_every_field_and_golden_frame():
    assert [name for name in RecordedEvent.model_fields if f"| `{name}` |" not in README] == []
    assert [path.name for path in SPEC.glob("frames/*") if all(path.name not in page for page in pages())] == []
    assert f"{frame(HELLO)[:4].hex(' ')}  {frame(HELLO)[4:].decode()}" in README


def pages():
    return [path.read_text(encoding="utf-8") for path in SPEC.glob("*.md")]


def test_a_recorder_in_node_gets_a_redacted_bundle(store, library):
    node = need("node", "install Node.js 20 or newer")
    result = crumbs("run", "--", node, Path(__file__).with_name("recorder.cjs"))
    assert list(map(json.loads, result.stdout.splitlines())) == [HELLO, ACK]
    request, query, thrown, last = stored(store, cid="from-node")
    assert request["data"]["request_body"]["email"].startswith("<email:")
    assert (query["name"], query["data"]["rows"]) == ("SELECT users", [{"id": 7, "api_key": "<secret>"}])
    assert (thrown["data"]["message"], last["data"]["message"]) == ("bad <secret>", "bye")
    assert not re.search(rb"tr0ub4dor|c0rrect|ann\.lee", everything_on_disk(store))
    assert "TypeError" in library.summary("from-node").text
