import json

import pytest

from tests.support.agents import import_chat, outline, says, user, uses
from tests.support.processes import crumbs
from tests.support.stores import everything_on_disk, stored

OPENAI = [
    {"role": "system", "content": "Be brief."},
    user("Where is A-17?"),
    *uses("lookup", {"order": "A-17"}, {"status": "shipped"}),
    says("It has shipped."),
]
ANTHROPIC = {
    "system": [{"type": "text", "text": "Be brief."}],
    "messages": [
        {"role": "user", "content": [{"type": "text", "text": "Where is A-17?"}]},
        {
            "role": "assistant",
            "content": [{"type": "tool_use", "id": "t", "name": "lookup", "input": {"order": "A-17"}}],
        },
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "t", "content": '{"status": "shipped"}'}]},
        {"role": "assistant", "content": [{"type": "text", "text": "It has shipped."}]},
    ],
}


@pytest.mark.parametrize("conversation", [OPENAI, ANTHROPIC, "\n".join(map(json.dumps, OPENAI))])
def test_each_shape_gives_the_same_events(conversation, store):
    assert import_chat(store, conversation).format == "chat"
    events = stored(store)
    assert outline(events) == [
        ("span", "chat.json", None),
        ("message", "system", 0),
        ("message", "user", 0),
        ("tool.call", "lookup", 2),
        ("tool.result", "lookup", 3),
        ("message", "assistant", 4),
    ]
    assert events[3]["data"]["arguments"] == {"order": "A-17"}
    assert (events[4]["data"]["output"], events[4]["status"]) == ({"status": "shipped"}, "unknown")
    first = 0 if conversation is ANTHROPIC else 1
    assert [event["data"]["index"] for event in events[2:]] == list(range(first, first + 4))
    assert all(event["ts_inferred"] for event in events)


def test_the_same_conversation_in_another_layout_adds_nothing(store):
    import_chat(store, OPENAI)
    assert list(import_chat(store, json.dumps(OPENAI, indent=2), "again.json").bundles.values()) == [0]


def test_the_speaker_is_the_name_or_an_unusual_role_and_replies_to_the_one_before(store):
    import_chat(store, {"history": [user("Go."), says("Look.", "Lead"), {"role": "Scout", "content": ""}, 7]})
    assert outline(stored(store))[1:] == [("message", "user", 0), ("message", "Lead", 1), ("message", "Scout", 2)]


@pytest.mark.parametrize("join", [json.dumps, lambda records: "\n".join(map(json.dumps, records))])
def test_a_file_of_conversations_gives_a_bundle_each(join, store):
    result = import_chat(store, join([{"messages": [user("One")]}, {"messages": [user("Two")]}, {"other": 1}]))
    assert list(result.bundles.values()) == [2, 2]
    assert result.remarks == ["skipped 1 record: not a list of chat messages"]


def test_a_file_that_is_cut_short_is_refused(store):
    assert "cut short" in import_chat(store, json.dumps(OPENAI, indent=1)[:-30]).problem
    assert not stored(store)


def test_other_records_with_a_role_are_no_chat(store):
    assert import_chat(store, [{"name": "Ann", "role": "user"}]).format != "chat"


def test_the_command_redacts_and_the_summary_tells_the_run(store, project):
    conversation = [user("I am ann@example.com"), *uses("login", {"password": "hunter2x"}, "ok"), says("Welcome.")]
    (project / "run.json").write_text(json.dumps(conversation), encoding="utf-8")
    crumbs("import", "run.json")
    assert b"ann@example" not in everything_on_disk(store) and b"hunter2x" not in everything_on_disk(store)
    lines = crumbs("summary").stdout.splitlines()
    assert lines[1].startswith("Asked: «I am <email:")
    assert lines[2:4] == ['Tool login: «{password: "<secret>"}» -> «"ok"» [e3, e4]', "Answer: «Welcome.» [e5]"]
