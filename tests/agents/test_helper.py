"""The helper makes an agent's events from raw model calls, as recorder/spec/model-calls.md says."""

import textwrap

import pytest

from tests.support.agents import ASK, CLIENTS, context, outline, runs
from tests.support.llm_server import Say, serve
from tests.support.processes import FIND_HELPER, needs_proc, recorded
from tests.support.protocol import converse, golden
from tests.support.stores import everything_on_disk, stored

TURN = [
    ("span", "support", None),
    ("message", "user", 0),
    ("llm.call", "small-1", 1),
    ("tool.call", "lookup", 2),
    ("log", "orders", 3),
    ("tool.result", "lookup", 3),
    ("llm.call", "small-1", 5),
    ("message", "assistant", 6),
]


def send(events):
    """To a new helper."""
    assert converse(golden("hello"), {"type": "batch", "events": events}) == [golden("hello"), golden("ack")]


def golden_events():
    return golden("batch-model-call")["events"]


def test_the_golden_turn_is_parsed_and_redacted(store):
    send(golden_events())
    (run,) = runs(store)
    assert outline(run) == TURN
    assert run[5]["data"] == {"output": {"status": "shipped"}, "took_ms": 2.0}
    assert run[7]["data"] == {"role": "assistant", "text": "It has shipped."}
    assert run[6]["data"]["context"] == {"base": run[2]["id"], "kept": 1, "added": [run[3]["id"], run[5]["id"]]}
    assert b"ann@example.com" not in everything_on_disk(store) and b'"raw"' not in everything_on_disk(store)


@pytest.mark.parametrize("resent_from", [0, 5])
def test_a_new_helper_arrives_at_the_same_events(store, resent_from):
    events = golden_events()
    begun = events[5] | {"phase": "start", "raw": {"request": events[5]["raw"]["request"]}}
    send([*events[:5], begun])
    send(events[resent_from:])
    (run,) = runs(store)
    assert outline(run) == TURN
    assert context(run, run[6]) == [run[1], run[3], run[5]]


def test_a_secret_that_comes_with_a_call_is_masked_in_its_messages(store):
    events = golden_events()
    events[1]["secrets"] = ["heron-lantern"]
    events[1]["raw"]["request"]["messages"][0]["content"] = "It is heron-lantern"
    send(events[:2])
    assert stored(store, "message")[0]["data"]["text"] == "It is <secret>"
    assert b"heron-lantern" not in everything_on_disk(store)


def test_a_call_that_cannot_be_read_or_was_cut_leaves_a_gap(store):
    events = golden_events()
    events[1]["raw"]["request"] = ["no request"]
    events[5]["raw"]["response"]["cut"] = True
    send(events)
    assert sorted(gap["data"]["reason"] for gap in stored(store, "gap")) == [
        "the helper could not read it (AttributeError)",
        "the middle of a long reply was dropped",
    ]
    assert stored(store, "message")[-1]["data"]["text"] == "It has shipped."


def play(script, source):
    with serve(script) as server:
        recorded(FIND_HELPER + CLIENTS["chat"] + ASK + textwrap.dedent(source), env=server.env)


@needs_proc
def test_a_conversation_outlives_its_helpers(store, library):
    source = """
        def restart():
            assert crumbs.flush(60)
            os.kill(helper(), signal.SIGKILL)
        def lookup(order):
            restart()
            crumbs.log("log", "orders")
            return {"status": "shipped"}
        history = []
        ask("Hello", history)
        restart()
        ask("Where is A-17?", history)
        with api.stream(**request([*history, {"role": "user", "content": "Bye"}])) as stream:
            restart()
            stream.until_done()
    """
    play([Say("Hi."), Say(calls=[("lookup", {"order": "A-17"})]), Say("It has shipped."), Say("Goodbye.")], source)
    (run,) = runs(store)
    said = [event for event in run if event["kind"] in ("message", "tool.call", "tool.result")]
    assert [event["data"].get("text", event["kind"]) for event in said] == [
        *("Be brief.", "Hello", "Hi."),
        *("Where is A-17?", "tool.call", "tool.result", "It has shipped."),
        *("Bye", "Goodbye."),
    ]
    assert context(run, stored(store, "llm.call")[-1]) == said[:-1]
    assert stored(store, "log")[0]["parent"] == stored(store, "span")[1]["id"]
    assert library.summary(run[0]["cid"]).findings == []


def test_images_do_not_fill_the_queue_and_a_very_long_stream_keeps_its_ends(store):
    source = """
        from crumbs_recorder._llm import response
        from crumbs_recorder._transport import process, queue
        queue.MAX_BYTES, response.MAX_BYTES = 200_000, 20_000
        image = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * 300_000}}
        with process.event_queue()._send_lock:
            for question in ("One", "Two"):
                ask([{"type": "text", "text": question}, image])
        list(api.create(**request([{"role": "user", "content": "Go on"}]), stream=True))
        assert crumbs.flush(60)
    """
    play([Say("A cat."), Say("A dog."), Say("first " + "word " * 1000 + "last")], source)
    one, two, long = runs(store)
    assert [run[2]["data"]["text"] for run in (one, two)] == ["One\n<image_url>", "Two\n<image_url>"]
    text = stored(store, "message")[-1]["data"]["text"]
    assert text.startswith("first word") and text.endswith("word last") and len(text) < 2000
    assert long[0]["status"] == long[3]["status"] == "ok"
    assert [gap["cid"] for gap in stored(store, "gap")] == [long[0]["cid"]]
