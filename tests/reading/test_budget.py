"""Every reply fits its budget and keeps recorded text apart from our own, whatever was recorded."""

import gzip
import hashlib
import re
import unicodedata

import tiktoken_ext.openai_public as published
from hypothesis import given, settings
from hypothesis import strategies as st

from crumbs_core.model.kinds import KINDS
from crumbs_core.storage.files.store import FileStore
from crumbs_mcp import Library
from crumbs_mcp._render import tokens
from tests.support.stores import T0, event, write
from tests.support.strategies import hard_text, json_values

FIELDS = sorted({field for model in KINDS.values() for field in model.fields()})
frames = st.lists(
    st.fixed_dictionaries({"file": hard_text, "source": hard_text, "in_app": st.just(True), "locals": json_values}),
    max_size=2,
)
events = st.builds(
    event,
    st.sampled_from([*KINDS, "exception", "db.query", "http.server"]),
    hard_text,
    st.dictionaries(st.sampled_from(FIELDS), json_values | frames, max_size=6)
    | st.fixed_dictionaries({"message": hard_text, "frames": frames}),
    status=st.sampled_from([None, "ok", "error"]),
    parent=st.sampled_from([None, "s1", "s2"]),
    duration_ms=st.sampled_from([None, 3, 9000]),
    phase=st.sampled_from([None, None, None, "start"]),
)


@settings(max_examples=60)
@given(st.lists(events, min_size=1, max_size=8), hard_text, st.sampled_from([200, 201, 350, 2000]))
def test_every_reply_fits(tmp_path_factory, drafts, service, max_tokens):
    store = FileStore(tmp_path_factory.mktemp("store"))
    for number, cid in enumerate(("a" * 99 + "1", "a" * 99 + "2", "b")):
        write(
            store,
            cid,
            *drafts[number % 2 :],
            event("log", "needle", {"message": service}),
            service=service,
            at=T0 + number,
        )
    library, budget = Library(store.path), {"max_tokens": max_tokens}
    replies = [
        library.list(**budget),
        library.list(service=service[:900], **budget),
        library.search("needle", **budget),
    ]
    for cid in ("b", "a" * 99 + "1"):
        replies += [
            library.summary(cid, **budget),
            library.events(cid, **budget),
            library.events(cid, cursor="e1+0", **budget),
        ]
    for reply in replies:
        assert tokens.count_tokens(reply.text) <= max_tokens
        assert len(reply.text.encode()) < 10_000
        assert not any(unicodedata.category(c) in ("Cc", "Zl") or c == "\u202e" for c in reply.text.replace("\n", ""))
        assert not re.search(r"^\s*1\. FAILED \[e1\]", reply.text, re.MULTILINE)
    assert "Next: " in library.summary("b", **budget).text.rpartition("\n")[2]


def test_the_encoding_is_tiktokens_own(monkeypatch):
    asked = {}
    monkeypatch.setattr(published, "load_tiktoken_bpe", lambda url, expected_hash: asked.update(digest=expected_hash))
    assert published.o200k_base()["pat_str"] == tokens.SPLIT_PATTERN
    vocabulary = gzip.decompress(tokens.VOCABULARY.read_bytes())
    assert hashlib.sha256(vocabulary).hexdigest() == asked["digest"]
    assert tokens.count_tokens("hello world") == 2
