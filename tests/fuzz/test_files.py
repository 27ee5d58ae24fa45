"""A damaged file is refused with a reason or imported, and then every question about it has an answer."""

import json

import pytest

from crumbs_core.storage.files.store import FileStore
from crumbs_mcp import Library
from crumbs_mcp._admin.audit.verify import verify
from tests.importing.test_log_layouts import LAYOUTS
from tests.importing.test_sentry import FROM_API, SHOWN
from tests.support import otlp
from tests.support.agents import says, user, uses
from tests.support.mutations import damaged
from tests.support.sample_files import SAMPLES, entry, har, imported, json_lines, playwright_members, zipped
from tests.support.transcripts import VENDORS, rename

CHAT = [
    user("Refund ORD-8842, due 2026-03-05, for $19.50"),
    says("Here is my plan:\n1. Look up the order\n2. Issue the refund"),
    *uses("lookup", {"order_id": "ORD-8842", "todos": [{"step": "x"}]}, {"items": [{"price": 19.5}]}),
    {"role": "assistant", "content": [{"type": "tool_use", "id": "t", "name": "refund", "input": {}}]},
    {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "t", "content": "no", "is_error": True}]},
    says("You get $21.00 on March 9th: https://shop.test/r/1.", "Clerk"),
]
MODEL = {"gen_ai.operation.name": "chat", "gen_ai.input.messages": CHAT[:1], "gen_ai.usage.input_tokens": 3}
MODEL["gen_ai.output.messages"] = [{"role": "assistant", "parts": [{"type": "tool_call", "id": "c", "name": "f"}]}]
SPANS = otlp.traces(
    otlp.span(1, "chat", MODEL, events=[otlp.thrown("E", "m", 'File "a.py", line 1')]),
    otlp.span(2, "f", {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "f"}, 1),
    otlp.span(3, "llm", {"openinference.span.kind": "LLM", "input.value": "{}", "llm.tools.0.tool.json_schema": "{}"}),
    otlp.span(4, "GET", {"url.full": "http://a.test/b?c=1", "http.request.method": "GET"}, 1, kind=otlp.CLIENT),
)
FORM = {"mimeType": "text/plain", "params": [{"name": "a", "value": "b"}]}
REQUEST = entry("https://a.test/b", 500, "{}", "POST", headers=[{"name": "a", "value": "b"}], postData=FORM)
REQUEST |= {"timings": {"wait": 1}, "_webSocketMessages": [{"type": "send", "time": 1772446504.5, "data": "x"}]}
MEMBERS = {name: list(map(json.loads, lines.splitlines())) for name, lines in playwright_members().items()}
FUZZED_LAYOUTS = ("array", "journal export", "cri", "spreadsheet", "wevtutil text", "get-winevent table", "clixml")


def lines(records):
    return json_lines(*records)


def trace(members):
    return zipped({name: lines(held) for name, held in members.items() if isinstance(held, list)})


SEEDS = {
    **{form: (sample, json.dumps if isinstance(sample, dict | list) else None) for form, sample in SAMPLES.items()},
    "agent spans": (SPANS, json.dumps),
    "otlp logs": (otlp.logs(otlp.record({"msg": "a"}, {"exception.type": "E"}, severityNumber=17)), json.dumps),
    "chat": (CHAT, json.dumps),
    "har": (har(REQUEST, *[entry("https://a.test/c.png") for _ in range(4)]), json.dumps),
    "log json": (
        [{"level": 50, "time": 1772446504, "msg": "a"}, {"level": "info", "ts": "2026-03-02 10:15:04"}],
        lines,
    ),
    "sentry": (SHOWN, json.dumps),
    "sentry api": (FROM_API, json.dumps),
    **{form: (LAYOUTS[form], None) for form in FUZZED_LAYOUTS},
    "playwright records": (MEMBERS, trace),
    **{name: (rename(vendor(1)).records, lines) for name, vendor in VENDORS.items() if name != "opencode"},
}


def import_and_ask(store, content):
    result = imported(store, content.encode("utf-8", "replace") if isinstance(content, str) else content)
    assert result.bundles or result.problem
    library = Library(store.path)
    for bundle in result.bundles:
        assert library.summary(bundle).tokens <= 2000
        last = library.replay(bundle).steps[-1].seqs[0]
        assert library.why(bundle, last).text and library.at(bundle, last).text and library.events(bundle).text
    if result.bundles:
        assert library.list().text and not verify(store).faults
    return result


@pytest.mark.parametrize("form", SEEDS)
def test_damaged_files(form, project):
    sample, encode = SEEDS[form]
    for number, content in enumerate(damaged(sample, form)):
        import_and_ask(FileStore(project / str(number)), encode(content) if encode else content)
