"""Every reply fits its budget and keeps recorded text apart from our own, whatever was recorded."""

import re
import unicodedata

from hypothesis import given, settings
from hypothesis import strategies as st

from crumbs_core.model.kinds import KINDS
from crumbs_core.storage.files.store import FileStore
from crumbs_mcp._queries.lineage import get_lineage
from crumbs_mcp._queries.replay import get_replay
from crumbs_mcp._queries.state import get_state_at
from crumbs_mcp._queries.summary import get_summary
from crumbs_mcp._render.tokens import count_tokens
from tests.support.stores import event, write
from tests.support.strategies import hard_text, json_values

LONG_ID = "4bf92f3577b34da6a3ce929d0e0e4736" * 3
FIELDS = sorted({field for model in KINDS.values() for field in model.fields()} | {"context", "tools", "steps"})
ids = st.sampled_from(["s1", "s2", "s3", "s4", "missing"])
texts = hard_text | st.sampled_from(["pytest", "rm -r .", "All tests pass.", "1 failed"])
agents_data = st.fixed_dictionaries(
    dict.fromkeys(("text", "command", "output", "path", "before", "after", "arguments", "prompt_version"), texts)
    | {
        "role": st.sampled_from(["user", "assistant"]),
        "category": st.sampled_from(["read", "edit", "command"]),
        "steps": st.lists(st.fixed_dictionaries({"text": hard_text, "status": hard_text}), max_size=3),
        "context": st.fixed_dictionaries({"base": ids, "kept": st.integers(-1, 3), "added": st.lists(ids, max_size=3)}),
    }
)
envelope = {
    "status": st.sampled_from([None, "ok", "error", "denied"]),
    "parent": st.none() | ids,
    "links": st.lists(st.fixed_dictionaries({"cid": st.sampled_from([f"{LONG_ID}1", "gone"]), "id": ids}), max_size=2),
    "duration_ms": st.sampled_from([None, 3, 9000]),
    "phase": st.sampled_from([None, None, None, "start"]),
    "session": st.just("one"),
}
events = st.builds(
    event, st.sampled_from([*KINDS]), hard_text, st.dictionaries(st.sampled_from(FIELDS), json_values), **envelope
) | st.builds(
    event,
    st.sampled_from(["message", "llm.call", "tool.call", "tool.result", "file.edit", "state"]),
    hard_text | st.just("plan"),
    agents_data,
    **envelope,
)


@settings(max_examples=80)
@given(st.lists(events, min_size=1, max_size=8), hard_text, st.sampled_from([200, 201, 350, 500, 2000]))
def test_every_reply_fits(tmp_path_factory, drafts, service, max_tokens):
    store, budget = FileStore(tmp_path_factory.mktemp("store")), {"max_tokens": max_tokens}
    for cid in ("b", f"{LONG_ID}1", f"{LONG_ID}2"):
        write(store, cid, *drafts, service=service)
    replays = [get_replay(store, session="one", **budget)]
    replies = []
    for cid in ("b", f"{LONG_ID}1"):
        replays.append(get_replay(store, cid, **budget))
        replies += [get_summary(store, cid, **budget), get_state_at(store, cid, **budget)]
        for seq in {1, len(drafts)}:
            replies += [get_lineage(store, cid, seq, **budget), get_state_at(store, cid, seq, **budget)]
    for reply in replays + replies:
        assert count_tokens(reply.text) <= max_tokens and len(reply.text.encode()) < 10_000
        assert not any(unicodedata.category(c) in ("Cc", "Zl") or c == "\u202e" for c in reply.text.replace("\n", ""))
        assert not re.search(r"^\s*1\. FAILED \[e1\]", reply.text, re.MULTILINE)
    for replay in replays:
        assert not replay.cursor or (replay.steps and f'cursor="{replay.cursor}"' in replay.text)
