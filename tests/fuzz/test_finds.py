"""Input that once got past a parser or a limit. benchmarks/limits.py tries the limits at their real size."""

import gzip

import pytest
import zstandard

from crumbs_core.parsing import bodies
from crumbs_core.parsing.llm.replies import read_reply
from crumbs_core.parsing.llm.streams import assemble
from crumbs_ingest.importers import compression, file
from crumbs_ingest.importers.formats import junit
from tests.support.sample_files import CI_LOG, JUNIT, SAMPLES, imported
from tests.support.stores import stored


@pytest.mark.parametrize("event", [b'{"type": "content_block_start"}', b'{"type": "message_delta"}', b"[" * 100_000])
def test_a_broken_event_does_not_cost_the_rest_of_a_stream(event):
    block = b'{"type": "content_block_start", "index": 1, "content_block": {"type": "text", "text": "Hi"}}'
    stream = b"data: %b\ndata: %b\n" % (event, block)
    assert read_reply(assemble(stream.decode()).body).items[-1].data["text"].endswith("Hi")


@pytest.mark.parametrize("content", ['{"log": {"entries": ' + "[" * 5000, "<testsuite>" * 5000 + "</testsuite>" * 5000])
def test_deep_nesting_is_called_that(content, store):
    assert "nested too deeply" in imported(store, content).problem


@pytest.mark.parametrize(
    ("module", "limit", "content", "reason"),
    [
        (file, "MAX_DOCUMENT", SAMPLES["har"], "the limit for what is read whole"),
        (compression, "ANY_RATIO_UP_TO", gzip.compress(b"ERROR" + b" " * 10**6), "500 times its size"),
        (compression, "ANY_RATIO_UP_TO", zstandard.compress(b"ERROR" + b" " * 10**6), "500 times its size"),
        (compression, "MAX_UNPACKED", CI_LOG, "import a part of it"),
        (file, "MAX_LINES", CI_LOG, "more than 5 lines"),
        (bodies, "MAX_VALUES", SAMPLES["zipkin"], "values in one piece"),
        (junit, "_MAX_TAGS", JUNIT, "more than 5 tags"),
    ],
    ids=lambda given: given if isinstance(given, str) and len(given) < 40 else "",
)
def test_a_file_past_a_limit_is_refused_and_leaves_nothing(module, limit, content, reason, store, monkeypatch):
    monkeypatch.setattr(module, limit, 5)
    assert reason in imported(store, content).problem and not stored(store)
