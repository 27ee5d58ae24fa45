"""One run, in the attributes that OpenTelemetry's and OpenInference's instrumentations write for it."""

import json

import pytest

from crumbs_ingest.receiver.background import receiving
from tests.support.agents import context
from tests.support.otlp import FAILED, TRACE, pairs, send, span, thrown, traces
from tests.support.stores import everything_on_disk, stored

ARGUMENTS, OUTPUT = '{"order": "A-17"}', '{"status": "shipped"}'
CHAT = {"gen_ai.operation.name": "chat", "gen_ai.request.model": "m-1", "gen_ai.usage.input_tokens": 11}
TOOL = {
    "gen_ai.operation.name": "execute_tool",
    "gen_ai.tool.name": "lookup",
    "gen_ai.tool.call.id": "c1",
    "gen_ai.tool.call.arguments": ARGUMENTS,
    "gen_ai.tool.call.result": OUTPUT,
}
AGENT = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "clerk", "gen_ai.conversation.id": "talk"}


def text(role, content):
    return {"role": role, "parts": [{"type": "text", "content": content}]}


def chat(given, produced):
    return {"attributes": CHAT | {"gen_ai.input.messages": json.dumps(given), "gen_ai.output.messages": [produced]}}


def numbered(prefix, messages, infix=""):
    return {f"{prefix}.{n}.{infix}{key}": held for n, fields in enumerate(messages) for key, held in fields.items()}


def old_chat(given, produced):
    return {"attributes": CHAT | numbered("gen_ai.prompt", given) | numbered("gen_ai.completion", [produced])}


def chat_events(given, produced):
    told = [(f"gen_ai.{fields['role']}.message", fields) for fields in given] + [("gen_ai.choice", produced)]
    return {"attributes": CHAT, "events": [{"name": name, "attributes": pairs(fields)} for name, fields in told]}


def inference(given, produced):
    attributes = {"openinference.span.kind": "LLM", "llm.model_name": "m-1", "llm.token_count.prompt": 11}
    attributes |= numbered("llm.input_messages", given, "message.") | {"input.value": json.dumps(given)}
    return {"attributes": attributes | numbered("llm.output_messages", [produced], "message.")}


def plain(call, result):
    return [
        {"role": "user", "content": "Where is A-17?"},
        {"role": "assistant", **call},
        {"role": "tool", "content": OUTPUT, **result},
        {"role": "assistant", "content": "It has shipped."},
    ]


CALL = {"id": "c1", "name": "lookup", "arguments": ARGUMENTS}
PARTS = [
    text("user", "Where is A-17?"),
    {"role": "assistant", "parts": [{"type": "tool_call", **CALL}]},
    {"role": "tool", "parts": [{"type": "tool_call_response", "id": "c1", "response": OUTPUT}]},
    text("assistant", "It has shipped."),
]
NESTED = {"id": "c1", "function.name": "lookup", "function.arguments": ARGUMENTS}
FAMILIES = {
    "gen_ai": (chat, PARTS, TOOL, AGENT),
    "numbered": (old_chat, plain(numbered("tool_calls", [CALL]), {"tool_call_id": "c1"}), TOOL, AGENT),
    "events": (chat_events, plain({"tool_calls": [json.dumps(CALL)]}, {"id": "c1"}), TOOL, AGENT),
    "openinference": (
        inference,
        plain(numbered("tool_calls", [NESTED], "tool_call."), {"tool_call_id": "c1"}),
        {"openinference.span.kind": "TOOL", "tool.name": "lookup", "input.value": ARGUMENTS, "output.value": OUTPUT},
        {"openinference.span.kind": "AGENT", "agent.name": "clerk", "session.id": "talk"},
    ),
}


def one_run(family):
    model, messages, tool, agent = FAMILIES[family]
    return [
        span(10, parent=1, **model(messages[:1], messages[1])),
        span(20, "tool", tool, parent=1),
        span(30, parent=1, **model(messages[:3], messages[3])),
        span(1, "run", agent, ms=50),
    ]


@pytest.fixture
def deliver(store, request):
    """Each test has a trace of its own, and each argument is one request."""
    trace = f"{abs(hash(request.node.name)):x}{TRACE}"[:32]
    with receiving(store) as url:

        def deliver(*batches):
            for batch in batches:
                assert send(f"{url}/v1/traces", traces(*(one | {"traceId": trace} for one in batch))).status == 200
            return stored(store)

        yield deliver


@pytest.mark.parametrize("family", FAMILIES)
def test_a_run_is_stored_once_with_its_causes(family, deliver, library):
    spans = one_run(family)
    events = deliver(*([one] for one in spans), spans[1:], spans)
    root, ask, first, call, work, result, second, answer = events
    kinds = ["span", "message", "llm.call", "tool.call", "span", "tool.result", "llm.call", "message"]
    assert [event["kind"] for event in events] == kinds
    causes = [root, ask, first, call, call, result, second]
    assert [event["parent"] for event in events[1:]] == [cause["id"] for cause in causes]
    assert (root["data"]["agent"], root["session"]) == ("clerk", "talk")
    assert (second["name"], second["data"]["input_tokens"], work["duration_ms"] > 0) == ("m-1", 11, True)
    assert (call["data"]["arguments"], result["data"]["output"]) == (json.loads(ARGUMENTS), json.loads(OUTPUT))
    assert context(events, second) == [ask, call, result] and second["data"]["context"]["kept"] == 1
    assert "attributes" not in second["data"] and answer["data"]["text"] == "It has shipped."
    assert library.summary(root["cid"]).findings == []


def test_a_tool_that_arrives_before_the_model_call_is_one_call(deliver):
    first, tool, second, root = one_run("gen_ai")
    kinds = [event["kind"] for event in deliver([tool, first, second, root])]
    assert (kinds.count("tool.call"), kinds.count("tool.result")) == (1, 1)


def test_spans_without_content_give_steps_and_only_their_failures_are_found(deliver, library):
    bare = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "lookup"}
    failed = span(9, "tool", bare | {"gen_ai.tool.name": "refund"}, parent=1, status=FAILED | {"message": "too late"})
    events = deliver(
        [span(1, "run", AGENT), span(2, "chat", CHAT, 1), *(span(n, "t", bare, 1) for n in (3, 4, 5)), failed]
    )
    assert [found.title for found in library.summary(events[0]["cid"]).findings] == ['refund failed: «"too late"»']


def test_a_lone_model_call_gets_a_run_and_a_retriever_its_documents(deliver):
    found = {"retrieval.documents.0.document.id": "d1", "retrieval.documents.0.document.content": "30 days"}
    retriever = {"openinference.span.kind": "RETRIEVER", "input.value": "returns", **found}
    root, *_, retrieval = deliver([span(1, **chat(PARTS[:1], PARTS[3])), span(20, "policies", retriever, parent=1)])
    assert (root["kind"], root["data"]["agent"], "parent" in root) == ("span", "shop", False)
    assert retrieval["data"] == {"query": "returns", "documents": [{"id": "d1", "text": "30 days"}]}


def test_a_long_conversation_with_a_changing_prompt_is_stored_once(deliver, store):
    history, spans = [], []
    for turn in range(40):
        history += [text("user", f"question {turn}!"), text("assistant", f"answer {turn}!")]
        spans.append(
            span(10 * turn + 2, parent=1, **chat([text("system", f"Turn {turn}"), *history[:-1]], history[-1]))
        )
    deliver(spans)
    assert everything_on_disk(store).count(b"question 3!") == everything_on_disk(store).count(b"answer 3!") == 1


@pytest.mark.parametrize(
    "odd", [7, "[", [1], {"a": [2]}, '[{"role": 1, "parts": 2, "tool_calls": 3}]', '{"messages": 5}']
)
def test_attributes_of_any_type_lose_no_span(odd, deliver):
    spans = []
    for model, messages, *others in FAMILIES.values():
        for attributes in (model(messages[:3], messages[1])["attributes"], *others):
            kept = {key: attributes[key] for key in attributes if key.endswith(("operation.name", "span.kind"))}
            spans.append(span(len(spans) + 1, "odd", dict.fromkeys(attributes, odd) | kept, parent=99))
    assert {one["spanId"] for one in spans} <= {event["id"] for event in deliver(spans)}


@pytest.mark.parametrize(
    "attributes",
    [
        CHAT | {"gen_ai.response.finish_reasons": ["content_filter"]},
        CHAT | {"gen_ai.response.finish_reasons": '["SAFETY"]'},
        CHAT | {"gen_ai.output.messages": [text("assistant", "It") | {"finish_reason": "content_filter"}]},
        {"openinference.span.kind": "LLM", "output.value": '{"choices": [{"finish_reason": "content_filter"}]}'},
        {"ai.operationId": "ai.streamText.doStream", "ai.response.finishReason": "content-filter"},
    ],
)
def test_a_content_filter_is_found(attributes, deliver, library):
    events = deliver([span(1, "run", AGENT, ms=50), span(2, "m-1", attributes, 1), span(20, "m-1", CHAT, 1)])
    (found,) = library.summary(events[0]["cid"]).findings
    assert found.title.startswith("A call to m-1 was refused by a content filter")


BUSY = {"status": FAILED | {"message": "Overloaded"}, "events": [thrown("APIError", "Overloaded")]}
ASKED = AGENT | {"gen_ai.input.messages": json.dumps(PARTS[:1])}
RETRIES = {
    "with messages": [span(2, "chat", chat(PARTS[:1], {})["attributes"], 1, ms=8, **BUSY)],
    "without": [span(2, "chat", CHAT, 1, ms=8, **BUSY), span(11, "chat", CHAT, 1)],
    "in a chain": [
        span(3, "chat", chat(PARTS[:1], {})["attributes"], 2, ms=7, **BUSY),
        span(2, "chain", {}, 1, 9, **BUSY),
    ],
    "of the whole agent": [span(2, "run", ASKED, 1, ms=8, **BUSY), span(19, "run", ASKED, 1, ms=10)],
}


@pytest.mark.parametrize("attempts", RETRIES)
def test_a_failure_that_a_retry_made_good_fails_nothing(attempts, deliver, library):
    answered = span(20, parent=1, **chat(PARTS[:1], PARTS[3]))
    events = deliver([*RETRIES[attempts], answered, span(1, "job", ms=50)])
    summary = library.summary(events[0]["cid"])
    assert (summary.status, summary.findings) == ("ok", [])


def test_a_retry_that_is_a_trace_of_its_own_clears_the_failed_one(store, library):
    asked = [text("user", "Is the shop open on a holiday?")]
    attempts = [span(2, "chat", chat(asked, {})["attributes"], ms=8, **BUSY), span(20, **chat(asked, PARTS[3]))]
    with receiving(store) as url:
        for letter, attempt in zip("ab", attempts, strict=True):
            assert send(f"{url}/v1/traces", traces(attempt | {"traceId": letter * 32})).status == 200
    summary = library.summary("a" * 32)
    assert (summary.status, summary.findings) == ("ok", [])
    assert "This attempt got «Overloaded»; bundle bbbbbbbb asked the same and answered" in summary.text


def test_a_failed_call_beside_one_that_answered_is_found(deliver, library):
    other = span(20, parent=1, **chat([text("user", "Where is B-2?")], PARTS[3]))
    events = deliver([*RETRIES["with messages"], other, span(1, "job", ms=50)])
    assert "Overloaded" in library.summary(events[0]["cid"]).findings[0].title


def vercel(operation, **attributes):
    named = {f"ai.{key.replace('_', '.')}": held for key, held in attributes.items()}
    encoded = {key: held if isinstance(held, str) else json.dumps(held) for key, held in named.items()}
    return {"ai.operationId": f"ai.{operation}", "ai.telemetry.functionId": "clerk", **encoded}


@pytest.mark.parametrize("tools_run_inside", [False, True])
@pytest.mark.parametrize(
    ("given", "returned"),
    [("args", {"result": json.loads(OUTPUT)}), ("input", {"output": {"type": "json", "value": json.loads(OUTPUT)}})],
    ids=["version 4", "version 5 and later"],
)
def test_vercels_spans_give_each_message_and_tool_once(given, returned, tools_run_inside, deliver, library, store):
    tool = {"toolCallId": "c1", "toolName": "lookup"}
    call = tool | {given: json.loads(ARGUMENTS)}
    messages = [
        {"role": "user", "content": [{"type": "text", "text": "Where is A-17?"}]},
        {"role": "assistant", "content": [{"type": "text", "text": "Looking."}, call | {"type": "tool-call"}]},
        {"role": "tool", "content": [tool | {"type": "tool-result"} | returned]},
    ]
    model = {
        "gen_ai.request.model": "m-1",
        "ai.prompt.tools": [json.dumps({"name": "lookup", "inputSchema": {"a": 1}})],
    }
    step = "streamText.doStream"
    asks = vercel(step, prompt_messages=messages[:1], response_text="Looking.", response_toolCalls=[call])
    runs = vercel("toolCall", toolCall_name="lookup", toolCall_id="c1", toolCall_args=ARGUMENTS, toolCall_result=OUTPUT)
    first = [span(2, "ai", asks | model, 1, ms=20 if tools_run_inside else 5), span(10, "ai", runs, 1)]
    second = span(30, "ai", vercel(step, prompt_messages=messages, response_text="It has shipped.") | model, 1)
    root = span(
        1, "ai", vercel("streamText", prompt={"prompt": "Where is A-17?"}, response_text="It has shipped."), ms=50
    )
    events = deliver([*(reversed(first) if tools_run_inside else first), second, root])
    assert [(e["kind"], e["name"]) for e in events if e["kind"] != "span"] == [
        ("message", "user"),
        ("llm.call", "m-1"),
        ("message", "assistant"),
        ("tool.call", "lookup"),
        ("tool.result", "lookup"),
        ("llm.call", "m-1"),
        ("message", "assistant"),
    ]
    assert [everything_on_disk(store).count(said) for said in (b"Where is A-17?", b"It has shipped.")] == [1, 1]
    assert stored(store, "llm.call")[0]["data"]["tools"] == {"lookup": {"a": 1}}
    summary = library.summary(events[0]["cid"])
    assert summary.findings == [] and "| clerk |" in summary.text
    assert 'Tool lookup: «{order: "A-17"}» -> «{status: "shipped"}»' in summary.text
