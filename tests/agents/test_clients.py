"""The real OpenAI and Anthropic clients, against a local server. A process tries many cases: importing is slow."""

import textwrap

import pytest

from tests.support.agents import ASK, CLIENTS, context, outline, runs
from tests.support.llm_server import Say, serve
from tests.support.processes import recorded
from tests.support.stores import stored

LOOKUP = [Say(calls=[("lookup", {"order": "A-17"})]), Say("It has shipped.")]
ONE_TURN = [
    ("span", "app", None),
    ("message", "system", 0),
    ("message", "user", 0),
    ("llm.call", "m-1", 2),
    ("tool.call", "lookup", 3),
    ("tool.result", "lookup", 4),
    ("llm.call", "m-1", 5),
    ("message", "assistant", 6),
]


def play(api, script, source):
    with serve(script) as server:
        result = recorded(CLIENTS[api] + ASK + textwrap.dedent(source), env=server.env)
    assert "Exception ignored" not in result.stderr
    return result


@pytest.mark.parametrize("api", CLIENTS)
def test_every_way_to_call_records_the_same_run(api, store, library):
    source = """
        def streamed(given):
            if FINAL == "get_final_completion":
                given["stream_options"] = {"include_usage": True}
            with api.stream(**given) as stream:
                return getattr(stream, FINAL)()
        def lazily(given):
            with api.with_streaming_response.create(**given) as response:
                return response.parse()
        for call in (lambda g: api.create(**g), streamed, lambda g: api.with_raw_response.create(**g).parse(), lazily):
            ask("Where is A-17?", call=call)

        async def stream_async(**given):
            if FINAL == "get_final_completion":
                given["stream_options"] = {"include_usage": True}
            async with async_api.stream(**given) as stream:
                return await getattr(stream, FINAL)()
        async def main():
            for call in (async_api.create, stream_async):
                history = [{"role": "user", "content": "Where is A-17?"}]
                while follow(history, await call(**request(history))):
                    pass
        asyncio.run(main())
    """
    play(api, LOOKUP * 6, source)
    assert [outline(run) for run in runs(store)] == [ONE_TURN] * 6
    for run in runs(store):
        root, _, _, first, call, result, second, answer = run
        assert (root["data"]["agent"], root["status"]) == ("app", "ok")
        assert call["data"] == {"arguments": {"order": "A-17"}}
        assert (result["data"], result["status"]) == ({"output": {"order": "A-17", "status": "shipped"}}, "unknown")
        assert answer["data"] == {"role": "assistant", "text": "It has shipped."}
        assert first["data"]["tools"] == {"lookup": {"type": "object", "properties": {"order": {"type": "string"}}}}
        assert "tools" not in second["data"]
        assert (second["data"]["input_tokens"], second["data"]["output_tokens"]) == (11, 7)
        assert second["data"]["finish_reason"] in ("stop", "completed", "end_turn")
        assert first["data"]["prompt_version"] == second["data"]["prompt_version"] == "cad8f72f"
        assert second["data"]["context"] == {"base": first["id"], "kept": 2, "added": [call["id"], result["id"]]}
        assert context(run, second) == [run[1], run[2], call, result]
        assert library.summary(root["cid"]).findings == []


@pytest.mark.parametrize("api", CLIENTS)
def test_errors_refusals_and_broken_streams(api, store):
    script = [Say("No such model", status=404), Say("I cannot.", refusal=True)]
    script += [Say("Half an answer", fault=fault) for fault in ("drop", "error", "end", *["stall"] * 4)]
    source = """
        import gc
        def start(question, api=api, **more):
            return api.create(**request([{"role": "user", "content": question}]), **more)
        try:
            start("missing")
        except Exception as error:
            print(type(error).__name__)
        start("refused")
        for question in ("drop", "error", "end"):
            try:
                list(start(question, stream=True))
            except Exception:
                print("raised", question)
        with start("closed", stream=True) as stream:
            print(type(stream).__name__)
            while "Half" not in repr(next(stream)):
                pass
        start("dropped", stream=True)
        gc.collect()
        async def cancelled():
            stream = await start("cancelled", async_api, stream=True)
            async for event in stream:
                if "Half" in repr(event):
                    asyncio.current_task().cancel()
        try:
            asyncio.run(cancelled())
        except asyncio.CancelledError:
            print("cancelled")
        left_open = start("left open", stream=True)
    """
    printed = play(api, script, source).stdout.splitlines()
    assert printed == ["NotFoundError", "raised drop", "raised error", "Stream", "cancelled"]
    by_question = {run[2]["data"]["text"]: run for run in runs(store)}
    seen = {
        question: (run[0]["status"], run[3]["status"], [event["data"]["text"] for event in run[4:]])
        for question, run in by_question.items()
    }
    assert seen == {
        "missing": ("error", "error", []),
        "refused": ("ok", "ok", ["I cannot."]),
        **dict.fromkeys(("drop", "error", "end"), ("error", "error", ["Half"])),
        **dict.fromkeys(("closed", "cancelled"), ("unknown", "unknown", ["Half"])),
        **dict.fromkeys(("dropped", "left open"), ("unknown", "unknown", [])),
    }
    calls = {question: run[3]["data"] for question, run in by_question.items()}
    assert calls["missing"]["status_code"] == 404 and "No such model" in calls["missing"]["error"]
    assert calls["refused"]["refusal"] is True
    assert calls["closed"]["finish_reason"] == "abandoned"


def test_calls_find_their_run_and_logged_events_join_it(store):
    source = """
        def lookup(order):
            crumbs.log("decision", "approval", {"outcome": "approved", "by": "supervisor"})
            return {}
        one, other = [], []
        ask("Hello", one)
        ask("Hello", other)
        ask("Where is A-17?", one)
        crumbs.log("log", "afterwards")
        ask("Bye", other)
        with crumbs.bundle("refund", id="named", agent="clerk"):
            ask("Where is A-17?")
    """
    play("chat", [Say("Hi."), Say("Good day."), *LOOKUP, Say("Goodbye."), *LOOKUP], source)
    one, other, named = runs(store)
    texts = [[event["data"]["text"] for event in run if event["kind"] == "message"] for run in (one, other)]
    assert texts == [
        ["Be brief.", "Hello", "Hi.", "Where is A-17?", "It has shipped."],
        ["Be brief.", "Hello", "Good day.", "Bye", "Goodbye."],
    ]
    assert [event["cid"] for event in stored(store, "decision")] == [one[0]["cid"], "named"]
    assert stored(store, "log")[0]["cid"] not in (one[0]["cid"], other[0]["cid"], "named")
    assert [event["name"] for event in named if event["kind"] == "span"] == ["refund"]


def test_a_conversation_that_the_vendor_keeps_is_followed(store):
    source = """
        reply = api.create(**request("Where is A-17?"))
        result = {"type": "function_call_output", "call_id": reply.output[0].call_id, "output": "shipped"}
        api.create(**request([result]), previous_response_id=reply.id)
    """
    play("responses", LOOKUP, source)
    (run,) = runs(store)
    assert outline(run) == ONE_TURN
    assert context(run, run[6]) == [run[1], run[2], run[4], run[5]]


def test_a_long_conversation_takes_linear_space_also_when_old_turns_are_dropped(store):
    source = """
        for window in (1000, 6):
            history = []
            for number in range(40):
                del history[:-window]
                ask(f"Question {number} of {window}: " + "and so on " * 50, history)
    """
    play("chat", lambda request: Say("An answer to " + request["messages"][-1]["content"]), source)
    whole, windowed = runs(store)
    for run, given in ((whole, 80), (windowed, 8)):
        calls = [event for event in run if event["kind"] == "llm.call"]
        assert len([event for event in run if event["kind"] == "message"]) == 81
        assert len(context(run, calls[-1])) == given
        assert max(len(call["data"]["context"]["added"]) for call in calls) < 8


def test_conversations_side_by_side_stay_apart(store):
    source = """
        async def converse(order):
            history = [{"role": "user", "content": order}]
            while follow(history, await async_api.create(**request(history))):
                pass
        async def main():
            await asyncio.gather(*(converse(f"A-{number}") for number in range(10)))
        asyncio.run(main())
    """

    def reply(request):
        _, question, *rest = request["messages"]
        return Say(question["content"]) if rest else Say(calls=[("lookup", {"order": question["content"]})])

    play("chat", reply, source)
    assert [outline(run) for run in runs(store)] == [ONE_TURN] * 10
    for run in runs(store):
        assert run[2]["data"]["text"] == run[5]["data"]["output"]["order"] == run[7]["data"]["text"]


@pytest.mark.parametrize("api", CLIENTS)
def test_a_conversation_is_known_by_its_reply_when_its_instructions_change(api, store):
    source = """
        def say(instructions, *texts):
            history = [{"role": role, "content": text} for role, text in zip(("user", "assistant") * 2, texts)]
            given = request(history)
            if FINAL == "get_final_completion":
                given["messages"][0]["content"] = instructions
            else:
                given["system" if "system" in given else "instructions"] = instructions
            list(api.create(**given, stream=True))
        say("It is 10:00.", "Hello")
        say("It is 10:00.", "Hello")
        say("It is 10:01.", "Hello", "Good day to you.", "Bye")
        say("You are a critic.", "Hello", "Something else.", "Judge that")
    """
    play(api, [Say("Good day to you."), Say("Good evening."), Say("Goodbye."), Say("Poor.")], source)
    answers = [[e["data"]["text"] for e in run if e["data"].get("role") == "assistant"] for run in runs(store)]
    assert answers == [["Good day to you.", "Goodbye."], ["Good evening."], ["Something else.", "Poor."]]
