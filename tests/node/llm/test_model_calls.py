"""The real SDKs of OpenAI, Anthropic and Vercel against a local server, from CommonJS and from an ES module."""

import json
from collections import Counter
from pathlib import Path

import pytest

from tests.support.agents import outline
from tests.support.llm_server import Say, serve
from tests.support.node import run_node
from tests.support.npm import copy_project

APIS = ["chat", "responses", "messages", "vercelChat", "vercelResponses", "vercelMessages"]
ANSWER = Say("It has shipped.")
SCRIPTS = {
    "tool": [Say(calls=[("lookup", {"order": "A-17"})]), ANSWER],
    "failing tool": [Say(calls=[("lookup", {"order": "missing"})]), ANSWER],
    "retry": [Say("Overloaded", status=529), ANSWER],
    "hangup": [Say(status=0), ANSWER],
    "missing": [Say("No such model", status=404)],
    "drop": [Say("Half an answer", fault="drop")],
    "error": [Say("Half an answer", fault="error")],
    "stall": [Say("Half an answer", fault="stall")],
    "queued": [Say(more={"status": "queued", "background": True})],
}
TOOL_RUNS = [f"{api}:{mode}:tool" for api in APIS for mode in ("whole", "stream")]
RETRIES = ["chat:whole:retry", "messages:stream:retry", "vercelChat:whole:retry", "responses:whole:hangup"]
FAILURES = ["chat:whole:missing", "vercelMessages:whole:missing", "chat:stream:drop", "messages:stream:error"]
OTHERS = ["vercelChat:stream:failing tool", "firstWord:stream:stall", "background:whole:queued"]


class Played:
    """A run of the program, in which each conversation is named by its model."""

    def __init__(self, folder, program):
        asked = Counter()

        def reply(request):
            model = request["model"]
            asked[model] += 1
            if model == "m-1":  # a GET: the tool's own request, or that for a background response
                return Say("It has shipped.", more={"background": True})
            return SCRIPTS[model.rpartition(":")[2]][asked[model] - 1]

        copy_project(Path(__file__).with_name("programs"), folder)
        with serve(reply) as server:
            names = ("OPENAI_BASE_URL", "OPENAI_API_KEY", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY")
            env = {name: server.env[name] for name in names} | {"WAREHOUSE_URL": f"{server.url}/stock"}
            self.recording = run_node(folder, "node", program, *TOOL_RUNS, *RETRIES, *FAILURES, *OTHERS, env=env)
        self.answers = json.loads(self.recording.stdout.splitlines()[-1])
        self.bundles = self.recording.bundles().values()

    def events(self, model, *kinds):
        [found] = [one for one in self.bundles if any(model in event["data"].get("text", "") for event in one)]
        return [event for event in found if not kinds or event["kind"] in kinds]

    def summary(self, model):
        return self.recording.library.summary(self.events(model)[0]["cid"])


@pytest.fixture(scope="module", params=["agent.cjs", "agent.mjs"])
def played(request, tmp_path_factory):
    return Played(tmp_path_factory.mktemp("llm") / "app", request.param)


@pytest.mark.parametrize("model", TOOL_RUNS)
def test_a_turn_with_a_tool_has_the_same_events_as_in_python(played, model):
    run = played.events(model, "span", "message", "llm.call", "tool.call", "tool.result")
    assert played.answers[model] == "It has shipped."
    assert outline(run) == [
        ("span", "app", None),
        ("message", "system", 0),
        ("message", "user", 0),
        ("llm.call", model, 2),
        ("tool.call", "lookup", 3),
        ("tool.result", "lookup", 4),
        ("llm.call", model, 5),
        ("message", "assistant", 6),
    ]
    root, _, _, first, call, result, second, answer = run
    assert (root["data"]["agent"], root["status"]) == ("app", "ok")
    assert call["data"] == {"arguments": {"order": "A-17"}}
    assert result["data"]["output"] == "shipped"
    assert answer["data"] == {"role": "assistant", "text": "It has shipped."}
    assert list(first["data"]["tools"]) == ["lookup"]
    assert first["data"]["provider"] == ("anthropic" if "essages" in model else "openai")
    assert (second["data"]["input_tokens"], second["data"]["output_tokens"]) == (11, 7)
    assert played.summary(model).findings == []


def test_only_the_tools_own_request_is_an_http_event_and_it_joins_the_conversation(played):
    for model in TOOL_RUNS:
        assert [event["name"].rpartition("/")[2] for event in played.events(model, "http.client")] == ["stock"], model


@pytest.mark.parametrize("model", RETRIES)
def test_a_retry_names_the_failed_attempt_and_fails_no_run(played, model):
    turn, failed, answered = played.events(model, "span", "llm.call")
    assert (turn["status"], failed["status"], answered["status"]) == ("ok", "error", "ok")
    assert answered["data"]["retry_of"] == failed["id"]
    assert ("other side closed" if "hangup" in model else "Overloaded") in failed["data"]["error"]
    assert played.summary(model).findings == []


@pytest.mark.parametrize("model", FAILURES)
def test_a_failed_call_fails_its_turn_and_reaches_the_program(played, model):
    turn, call = played.events(model, "span", "llm.call")
    assert played.answers[model].startswith("failed with")
    assert (turn["status"], call["status"]) == ("error", "error")
    expected = {"missing": "No such model", "drop": "terminated", "error": "Overloaded"}[model.rpartition(":")[2]]
    assert expected in call["data"]["error"]
    assert expected in played.summary(model).text


def test_vercel_reports_a_tool_that_threw(played):
    model = "vercelChat:stream:failing tool"
    [result] = played.events(model, "tool.result")
    assert (result["status"], result["data"]["output"]) == ("error", "Error: no such order")
    assert "no such order" in played.summary(model).text


def test_a_stream_that_the_program_leaves_is_recorded_as_far_as_it_came(played):
    *_, call, answer = played.events("firstWord:stream:stall")
    assert played.answers["firstWord:stream:stall"] == "Half"
    assert (call["status"], answer["data"]["text"]) == ("unknown", "Half")


def test_a_background_response_is_one_call(played):
    [call] = played.events("background:whole:queued", "llm.call")
    assert call["status"] == "ok"
    assert played.events("background:whole:queued", "message")[-1]["data"]["text"] == "It has shipped."
