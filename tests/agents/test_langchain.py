"""The real LangChain and LangGraph, on the real clients. A process tries many cases: importing is slow."""

import sys
import textwrap
from pathlib import Path

from tests.support.agents import context, outline, runs
from tests.support.llm_server import Say, serve
from tests.support.processes import crumbs, recorded
from tests.support.stores import everything_on_disk, stored

START = '''
import asyncio, logging
from langchain.agents import create_agent
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command, interrupt

model = ChatOpenAI(model="m-1", max_retries=0, stream_usage=True)

@tool
def lookup(order: str):
    """Find an order."""
    if order == "none":
        raise LookupError("no such order")
    logging.getLogger("orders").warning("looked %s up", order)
    return {"order": order, "status": "shipped"}

def asking(text):
    return {"messages": [{"role": "user", "content": text}]}
'''
LOOKUP = [Say(calls=[("lookup", {"order": "A-17"})]), Say("It has shipped.")]
ONE_TURN = [
    ("message", "system", 0),
    ("message", "user", 0),
    ("llm.call", "m-1", 2),
    ("tool.call", "lookup", 3),
    ("log", "orders", 4),
    ("tool.result", "lookup", 4),
    ("llm.call", "m-1", 6),
    ("message", "assistant", 7),
]


def play(script, source):
    with serve(script) as server:
        return recorded(START + textwrap.dedent(source), env=server.env)


def test_every_way_to_run_an_agent_records_the_same_run_under_crumbs_run(store, library):
    source = """
        from langchain_anthropic import ChatAnthropic
        async def stream(agent):
            return [part async for part in agent.astream(asking("Where is A-17?"), stream_mode="messages")]
        for chosen in (model, ChatOpenAI(model="m-1", use_responses_api=True), ChatAnthropic(model="m-1")):
            agent = create_agent(chosen, [lookup], system_prompt="Be brief.", name="clerk")
            print(agent.invoke(asking("Where is A-17?"))["messages"][-1].text)
            list(agent.stream(asking("Where is A-17?"), stream_mode="messages"))
            asyncio.run(stream(agent))
    """
    Path("app.py").write_text(START + textwrap.dedent(source), encoding="utf-8")
    with serve(LOOKUP * 9) as server:
        result = crumbs("run", "--", sys.executable, "app.py", env=server.env)
    assert result.stdout == "It has shipped.\n" * 3 and "internal error" not in result.stderr
    assert [outline(run) for run in runs(store)] == [[("span", "clerk", None), *ONE_TURN]] * 9
    for run in runs(store):
        root, system, user, first, call, _, result, second, answer = run
        assert root["status"] == result["status"] == "ok"
        assert call["data"] == {"arguments": {"order": "A-17"}}
        assert result["data"]["output"] == {"order": "A-17", "status": "shipped"}
        assert answer["data"]["text"] == "It has shipped."
        assert list(first["data"]["tools"]) == ["lookup"]
        assert (second["data"]["input_tokens"], second["data"]["output_tokens"]) == (11, 7)
        assert context(run, second) == [system, user, call, result]
        assert library.summary(root["cid"]).findings == []
    assert not stored(store, "http.client")


def test_a_person_s_answer_to_an_interrupt_is_a_decision_in_the_same_run(store, library):
    source = """
        from langchain.agents.middleware import HumanInTheLoopMiddleware
        review = HumanInTheLoopMiddleware({"lookup": True})
        agent = create_agent(model, [lookup], middleware=[review], checkpointer=InMemorySaver())
        edit = {"type": "edit", "edited_action": {"name": "lookup", "args": {"order": "B-2"}}}
        for thread, decision in (("yes", {"type": "approve"}), ("no", {"type": "reject"}), ("other", edit)):
            config = {"configurable": {"thread_id": thread}}
            agent.invoke(asking("Where is A-17?"), config)
            agent.invoke(Command(resume={"decisions": [decision]}), config)
    """
    play(LOOKUP * 3, source)
    found = runs(store)
    assert [run[0]["session"] for run in found] == ["yes", "no", "other"]
    for run, outcome in zip(found, ("approved", "rejected", "edited"), strict=True):
        pause, answer = (event for event in run if event["kind"] == "decision")
        assert (pause["data"]["outcome"], answer["data"]["outcome"]) == ("paused", outcome)
        assert answer["parent"] == pause["id"]
        assert [known.seq for known in library.at(run[0]["cid"], pause["seq"]).decisions] == [pause["seq"]]
        causes = [cause.seq for cause in library.why(run[0]["cid"], run[-1]["seq"]).causes]
        assert answer["seq"] in causes
        steps = [step.kind for step in library.replay(run[0]["cid"]) if step.kind.startswith(("tool.", "decision"))]
        assert steps == ["tool.call", "decision", "decision", "tool.result"]


def test_chains_graphs_and_failures(store, library):
    source = """
        from typing import TypedDict
        from langchain_core.documents import Document
        from langchain_core.output_parsers import StrOutputParser
        from langchain_core.prompts import ChatPromptTemplate
        from langchain_core.retrievers import BaseRetriever
        from langchain_core.runnables import RunnablePassthrough
        from langgraph.graph import StateGraph

        class Policies(BaseRetriever):
            def _get_relevant_documents(self, query):
                return [Document("Returns take 30 days. Write to ann@example.com.", id="p1")]
        prompt = ChatPromptTemplate([("system", "Use {found}"), ("user", "{question}")])
        chain = {"found": Policies(), "question": RunnablePassthrough()} | prompt | model | StrOutputParser()
        chain.invoke("How long do returns take?")

        class Ticket(TypedDict):
            text: str
            queue: str
        graph = StateGraph(Ticket)
        graph.add_sequence([("route", lambda ticket: {"queue": model.invoke(ticket["text"]).text})])
        graph.set_entry_point("route").compile(name="triage").invoke({"text": "My card was charged twice"})

        for question in ("Where is it?", "Anyone there?"):
            try:
                create_agent(model, [lookup]).invoke(asking(question))
            except Exception as error:
                print(type(error).__name__)

        model.batch(["One", "Two"], {"max_concurrency": 1})
    """
    script = [Say("30 days."), Say("billing"), Say(calls=[("lookup", {"order": "none"})]), Say("Down", status=503)]
    printed = play([*script, Say("1"), Say("2")], source).stdout.split()
    assert printed[0] == "LookupError" and len(printed) == 2
    chain, graph, broken_tool, broken_model, one, two = runs(store)
    known = library.at(chain[0]["cid"], chain[-1]["seq"])
    assert known.documents[0].data["documents"][0]["text"].startswith("Returns take 30 days")
    assert "retrieval" in [cause.kind for cause in library.why(chain[0]["cid"], chain[-1]["seq"]).causes]
    assert b"ann@example.com" not in everything_on_disk(store)
    assert [(known.name, known.data) for known in library.at(graph[0]["cid"]).state] == [
        ("input", {"text": "My card was charged twice"}),
        ("route", {"queue": "billing"}),
    ]
    for run, cause in ((broken_tool, "LookupError: no such order"), (broken_model, "503 - Down")):
        assert run[0]["status"] == "error" and cause in library.summary(run[0]["cid"]).findings[0].title
    assert [run[-1]["data"]["text"] for run in (one, two)] == ["1", "2"]


def test_a_retry_or_fallback_that_answers_fails_no_run(store, library):
    source = """
        from langchain_anthropic import ChatAnthropic
        from langchain_core.prompts import ChatPromptTemplate
        def worded(template):
            return ChatPromptTemplate([("user", template)])
        other = ChatAnthropic(model="m-2", max_retries=0)
        model.with_retry(wait_exponential_jitter=False).invoke("with_retry")
        list(model.with_fallbacks([other]).stream("with_fallbacks"))
        (worded("Say {x}") | model).with_fallbacks([worded("Tell {x}") | other]).invoke({"x": "more"})
        ChatOpenAI(model="m-1", max_retries=1).invoke("the client's own")
        agent, kept = create_agent(model, [lookup]), create_agent(model, [lookup], checkpointer=InMemorySaver())
        config = {"configurable": {"thread_id": "t"}}
        def in_a_bundle():
            with crumbs.bundle("job"):
                twice(lambda: agent.invoke(asking("inside")))
        def twice(first, then=None):
            try:
                first()
            except Exception:
                (then or first)()
        twice(lambda: model.invoke("a model"))
        twice(lambda: agent.invoke(asking("an agent")))
        twice(lambda: kept.invoke(asking("resumed"), config), lambda: kept.invoke(None, config))
        in_a_bundle()
        list(ChatOpenAI(model="m-1", use_responses_api=True).stream("cut"))
    """
    play([Say("Overloaded", status=529), Say("It has shipped.")] * 8 + [Say("It", finish="max_output_tokens")], source)
    *retried, cut = runs(store)
    assert len(retried) == 8
    for run in retried:
        summary = library.summary(run[0]["cid"])
        assert [event["status"] for event in run if event["kind"] == "llm.call"] == ["error", "ok"]
        assert (summary.status, summary.findings) == ("ok", []), summary.text
        assert "Overloaded" in summary.text and "Answer: «It has shipped.»" in summary.text
    assert [found.title for found in library.summary(cut[0]["cid"]).findings] == [
        "A call to m-1 was cut off at its token limit"
    ]
