import json
from dataclasses import asdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crumbs_core.model.kinds import KINDS
from crumbs_core.model.times import format_time
from crumbs_core.storage.files.store import FileStore
from crumbs_mcp import CrumbsError
from crumbs_mcp._queries.lineage import get_lineage
from crumbs_mcp._queries.state import get_state_at
from tests.support.agents import ASK, CLIENTS
from tests.support.llm_server import Say, serve
from tests.support.processes import crumbs, recorded
from tests.support.stores import T0, event, stored, write


def at(store, seconds, cid="b", **arguments):
    return get_state_at(store, cid, format_time(T0 + seconds), **arguments)


def seqs(known):
    return [item.seq for item in known]


def everything(state):
    return json.dumps(asdict(state))


def test_it_gives_what_the_agent_had_and_no_result_of_an_open_call(store):
    model = {"model": "m-1", "prompt_version": "v3", "tools": {"refund": {}}}
    drafts = [
        event("message", "user", {"text": "Refund it"}),
        event("state", "cart", {"items": 1}),
        event("retrieval", "policies", {"query": "refunds", "documents": ["30 days"]}),
        event("llm.call", "m-1", model),
        event("state", "cart", {"items": 2}),
        event("decision", "approval", {"outcome": "approved", "by": "supervisor"}),
        event("tool.call", "refund", {"arguments": {"cents": 900}}),
        event("tool.result", "refund", {"output": "LATER"}, parent="s7", status="error"),
        event("llm.call", "LATER", {"prompt_version": "LATER"}),
        event("state", "cart", {"items": "LATER"}),
    ]
    write(store, "b", *(draft | {"ts": T0 + n} for n, draft in enumerate(drafts, 1)))
    state = at(store, 7.5)
    assert (state.model, state.prompt_version, state.tools) == ("m-1", "v3", ["refund"])
    assert [seqs(part) for part in (state.context, state.documents, state.state, state.decisions, state.open)] == [
        [1, 7],
        [3],
        [5],
        [6],
        [7],
    ]
    assert all(part in state.text for part in ("Refund it", "30 days", "items: 2", "supervisor", "cents: 900"))
    assert "LATER" not in everything(state)
    assert seqs(get_state_at(store, "b", "e7").open) == [7] and not at(store, 8).open
    [printed] = map(json.loads, crumbs("at", "b", format_time(T0 + 7.5), "--json").stdout.splitlines())
    assert printed == json.loads(everything(state))


@pytest.mark.parametrize("with_start", [True, False])
def test_a_finished_event_does_not_give_away_its_end(store, with_start):
    asked = {"method": "POST", "url": "/pay", "request_body": {"cents": 900}}
    start = [event("http.server", "POST /pay", asked, id="r", phase="start", ts=T0)] * with_start
    ended = asked | {"status_code": 500, "response_body": "LATER"}
    query = {"statement": "UPDATE orders SET paid = 1", "row_count": 1, "error": "LATER"}
    write(
        store,
        "b",
        *start,
        event("db.query", "UPDATE orders", query, id="q", parent="r", ts=T0 + 1, duration_ms=3000, status="error"),
        event("db.row", "orders", {"after": {"note": "LATER"}}, parent="q", ts=T0 + 1),
        event("http.server", "POST /pay", ended, id="r", ts=T0, duration_ms=9000, status="error"),
    )
    for state in (at(store, 2), get_state_at(store, "b", 1 + with_start)):
        assert [(item.kind, item.status) for item in state.open] == [("http.server", "open"), ("db.query", "open")]
        assert state.open[0].data == asked and not state.earlier
        assert "LATER" not in everything(state) and "FAILED" not in state.text and "-> 500" not in state.text
    assert [item.kind for item in at(store, 4).earlier] == ["db.query", "db.row"]
    assert "-> 500" in at(store, 9).text


@settings(max_examples=60)
@given(
    st.lists(
        st.tuples(st.sampled_from([*KINDS, "own"]), st.integers(0, 9), st.integers(0, 9), st.integers(0, 8)),
        min_size=1,
        max_size=8,
    ),
    st.integers(0, 12),
)
def test_no_outcome_from_after_the_moment_appears(tmp_path_factory, shapes, moment):
    store = FileStore(tmp_path_factory.mktemp("store"))
    outcomes = ("text", "output", "error", "rows", "documents", "response_body", "after", "outcome", "message", "own")
    drafts = [
        event(
            kind,
            "LATER" if start > moment else "step",
            dict.fromkeys(outcomes, "LATER" if start + length > moment else "known"),
            ts=T0 + start,
            duration_ms=length * 1000 or None,
            parent=f"s{parent}",
        )
        for kind, start, length, parent in shapes
    ]
    write(store, "b", event("log", "begin"), *drafts)
    assert "LATER" not in everything(at(store, moment))


def test_an_imported_run_does_not_give_away_its_title_or_its_end(store):
    write(
        store,
        "b",
        event("span", "LATER", {"agent": "bot", "error": "LATER"}, status="error", ts_inferred=True),
        *(event("message", "user", {"text": t}, parent="s1", ts_inferred=True, ts=T0) for t in ("one", "two", "LATER")),
    )
    state = get_state_at(store, "b", "e3")
    assert seqs(state.context) == [2, 3] and seqs(state.open) == [1] and "LATER" not in everything(state)
    with pytest.raises(CrumbsError, match=r"gives no times.*e1 to e4"):
        at(store, 1)


def test_a_call_that_was_never_answered_is_open_and_compaction_empties_the_context(store):
    write(
        store,
        "b",
        event("message", "user", {"text": "old"}),
        event("state", "compaction"),
        event("message", "compaction", {"text": "summary"}),
        event("tool.call", "refund", {"order": 7}),
    )
    state = get_state_at(store, "b")
    assert seqs(state.context) == [3, 4] and [item.data for item in state.open] == [{"order": 7}]


def test_an_agent_is_found_by_time(store):
    for number in (1, 2):
        run = event("span", "chat", {"agent": "bot"}, duration_ms=10_000)
        write(store, f"run{number}", run, event("message", "user", {"text": "hi"}), at=T0 + number * 100)
    assert [at(store, seconds, None, agent="bot").id for seconds in (105, 150, 205)] == ["run1", "run1", "run2"]
    assert "after the run's end" in crumbs("at", "--agent", "bot", format_time(T0 + 150)).stdout
    early = at(store, 0, None, agent="bot")
    assert not early.context and f"first run of bot began later, at {format_time(T0 + 100)}" in early.text
    assert "Recorded agents: bot" in crumbs("at", "--agent", "bob", "1h", status=2).stderr
    assert "An event, such as e7" in crumbs("at", "run1", "noon", status=2).stderr


def test_with_a_real_client_the_context_is_what_was_sent(store):
    script = [Say(calls=[("lookup", {"order": "A-17"})]), Say("It has shipped."), Say("Tomorrow.")]
    source = 'history = []\nask("Where is it?", history)\ndel history[0]\nask("When?", history)'
    with serve(script) as server:
        recorded(CLIENTS["chat"] + ASK + source, env=server.env)
    call, answer = stored(store, "llm.call")[-1], stored(store, "message")[-1]
    state = get_state_at(store, call["cid"], call["seq"])
    assert len(state.context) == len(server.requests[-1]["messages"]) and state.tools == ["lookup"]
    assert 'status: "shipped"' in state.text and call["seq"] in seqs(state.open)
    assert "Where is it?" not in state.text and "Tomorrow" not in everything(state)
    assert 'status: "shipped"' in get_lineage(store, call["cid"], answer["seq"]).text
