"""Each token is counted once, under the model that used it."""

from collections import Counter

import pytest

from crumbs_mcp._queries.state import get_state_at
from tests.support.stores import stored
from tests.support.transcripts import Claude, Codex, imported


def totals(store, field="input_tokens"):
    counts = Counter()
    for call in stored(store, "llm.call"):
        counts[call["data"].get("model")] += call["data"].get(field, 0)
    return dict(+counts)


def iteration(kind, tokens, **fields):
    return {"type": kind, "input_tokens": tokens, "output_tokens": 1, **fields}


@pytest.mark.parametrize(
    ("iterations", "expected"),
    [
        ([], {"claude-x": 30}),
        (
            [
                iteration("message", 10),
                iteration("advisor_message", 500, model="claude-y", cache_read_input_tokens=7),
                iteration("advisor_message", 200, model="claude-y"),
                iteration("message", 20),
            ],
            {"claude-x": 30, "claude-y": 707},
        ),
        ([iteration("compaction", 900), iteration("message", 30)], {"claude-x": 930}),
        (
            [iteration("message", 28, model="claude-y"), iteration("fallback_message", 30, model="claude-x")],
            {"claude-x": 30, "claude-y": 28},
        ),
    ],
)
def test_every_iteration_of_a_reply_counts_once_however_many_lines_it_has(store, iterations, expected):
    run = Claude(1).prompt("Plan")
    for words in ("First", "Second"):
        run.say(words, reply="msg-1").records[-1]["message"]["usage"] = {"input_tokens": 30, "iterations": iterations}
        imported(store, run.save())

    assert totals(store) == expected
    assert get_state_at(store, run.id).model == "claude-x"


def test_a_forked_subagent_does_not_count_what_it_repeats_of_its_parent(store):
    parent = Claude(1).prompt("Look around").tool("Agent", {"prompt": "Look"}, details={"agentId": "a1"})
    child = Claude(1, at=parent.now)
    child.agent = "a1"
    child.add({**parent.records[1], "uuid": "copy", "isSidechain": True, "agentId": "a1"})
    child.prompt([*parent.records[2]["message"]["content"], {"type": "text", "text": "Look"}]).say("Seen.")
    imported(store, parent.save(), child.save())

    assert totals(store) == {"claude-x": 200}
    assert (len(stored(store, "tool.call")), len(stored(store, "tool.result"))) == (1, 1)
    assert "Look" in [event["data"]["text"] for event in stored(store, "message")]


@pytest.mark.parametrize("reports", ["r", "t", "rt", "tr", "rrtt", "rd", "dr"])
def test_codex_counts_a_response_once_in_whichever_forms_it_is_reported(store, reports):
    """`r` is a response's record, `t` the totals with the last usage, and `d` the totals alone."""
    run = Codex(1).prompt("Go")
    usage = {"input_tokens": 70, "cached_input_tokens": 50, "cache_write_input_tokens": 5, "output_tokens": 7}
    for number in (1, 2):
        run.shell("ls")
        total = {"total_token_usage": {field: count * number for field, count in usage.items()}}
        for report in reports:
            if report == "r":
                run.line("token_usage_record", thread_id=run.id, response_id=f"resp-{number}", usage=usage)
            else:
                run.line(
                    "event_msg", type="token_count", info=total | ({"last_token_usage": usage} if report == "t" else {})
                )
    imported(store, run.line("token_usage_record", thread_id="other", response_id="copied", usage=usage).save())

    fields = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")
    assert [totals(store, field)["gpt-x"] for field in fields] == [140, 14, 100, 10]
    assert len(stored(store, "llm.call")) == 2


def test_routine_records_of_new_versions_are_not_reported_as_unknown(store):
    claude, codex = Claude(1), Codex(2).prompt("Go")
    for kind in ("atis-latch", "file-history-delta", "cost-state", "bridge-session", "api-request"):
        claude.add({"type": kind, "sessionId": claude.id})
    codex.line("retained_context").line("inter_agent_communication_metadata").line("token_usage_record")
    codex.line("event_msg", type="thread_goal_updated").line("response_item", type="context_compaction")
    codex.line("response_item", type="agent_message", content=[{"type": "input_text", "text": "Found it"}])
    results = imported(store, claude.prompt("Go").save(), codex.save())

    assert [result.remarks for result in results] == [[], []]
    assert "Found it" in [event["data"]["text"] for event in stored(store, "message")]
