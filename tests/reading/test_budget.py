"""Every reply fits its budget and keeps recorded text apart from our own, whatever was recorded."""

import gzip
import hashlib
import re
import unicodedata

import tiktoken_ext.openai_public as published
from hypothesis import given, settings
from hypothesis import strategies as st

from crumbs_core.model.calls import MEDIA_TYPE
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


def assert_fits(reply, max_tokens):
    assert tokens.count_tokens(reply.text) <= max_tokens
    assert len(reply.text.encode()) < 10_000
    assert not any(unicodedata.category(c) in ("Cc", "Zl") or c == "\u202e" for c in reply.text.replace("\n", ""))
    assert not re.search(r"^\s*1\. FAILED \[e1\]", reply.text, re.MULTILINE)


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
        assert_fits(reply, max_tokens)
    assert "Next: " in library.summary("b", **budget).text.rpartition("\n")[2]


@st.composite
def traces(draw):
    def places(count):
        return st.integers(0, count - 1)

    def some(fields, **size):
        return draw(st.lists(st.fixed_dictionaries(fields), **size))

    line, values = st.integers(1, 9), st.dictionaries(hard_text, json_values, max_size=2)
    kinds = st.sampled_from(["then", "else", "loop", "except", "unheard of"])
    blocks = some(
        {"kind": kinds, "line": line, "lines": st.lists(line), "condition": hard_text}, min_size=2, max_size=2
    )
    texts = dict.fromkeys(("id", "file", "function"), hard_text)
    functions = some(texts | {"line": line, "end_line": line, "count": line}, min_size=1, max_size=3)
    functions[0]["function"] = "wanted"
    at = {"function": places(len(functions)), "line": line, "at": line}
    raised = st.none() | st.fixed_dictionaries({"type": hard_text, "line": line})
    call = {"start": line, "arguments": values, "result": values, "blocks": st.lists(places(2)), "raised": raised}
    calls = some(at | call, min_size=1, max_size=8)
    for number, one in enumerate(calls[1:], 1):
        one["parent"] = draw(places(number))
    at["call"] = st.none() | places(len(calls))
    handlers = st.just(some(at | {"count": line}, max_size=2))
    origin = st.fixed_dictionaries(texts | {"line": line})
    return {
        "functions": [function | {"blocks": blocks} for function in functions],
        "calls": calls,
        "branches": some(at | {"block": places(2), "values": values}, max_size=3),
        "exceptions": some(
            at | {"type": hard_text, "args": json_values, "origin": origin, "handlers": handlers}, max_size=2
        ),
    }


@settings(max_examples=40)
@given(traces(), hard_text, st.sampled_from([200, 201, 350, 2000]))
def test_every_page_of_calls_fits(tmp_path_factory, trace, name, max_tokens):
    store, attachment = FileStore(tmp_path_factory.mktemp("store")), {"media_type": MEDIA_TYPE, "content": trace}
    for cid in ("a" * 99 + "1", "a" * 99 + "2"):
        write(store, cid, event("span", name, attachment=attachment, status="error"))
    library = Library(store.path)
    assert library.calls(cid).tree
    for function in (None, "wanted"):
        cursor = ""
        while cursor is not None:
            page = library.calls(cid, function, cursor=cursor, max_tokens=max_tokens)
            assert_fits(page, max_tokens)
            cursor = page.cursor
            assert cursor is None or f'cursor="{cursor}"' in page.text


def test_the_encoding_is_tiktokens_own(monkeypatch):
    asked = {}
    monkeypatch.setattr(published, "load_tiktoken_bpe", lambda url, expected_hash: asked.update(digest=expected_hash))
    assert published.o200k_base()["pat_str"] == tokens.SPLIT_PATTERN
    vocabulary = gzip.decompress(tokens.VOCABULARY.read_bytes())
    assert hashlib.sha256(vocabulary).hexdigest() == asked["digest"]
    assert tokens.count_tokens("hello world") == 2


@given(hard_text | st.text())
def test_a_count_with_the_commonest_tokens_is_never_too_low(text):
    assert len(tokens._small_encoding().encode_ordinary(text)) >= tokens.count_tokens(text)
