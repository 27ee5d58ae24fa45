"""Small files in the formats that people attach to tickets."""

import io
import json
import zipfile
from pathlib import Path

from crumbs_ingest.importers.driver import Importer
from tests.support import otlp

MICROS = otlp.NANOS // 1000


def imported(store, content, name="attachment"):
    """The importer's result for a file with this content, whose name says nothing of its format."""
    Path(name).write_bytes(as_bytes(content))
    (result,) = Importer(store).run([name])
    return result


def summary_of(library, result):
    (bundle,) = result.bundles
    return library.summary(bundle)


def as_bytes(content):
    if isinstance(content, dict | list):
        content = json.dumps(content, indent=1, ensure_ascii=False)
    return content.encode() if isinstance(content, str) else content


def json_lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def jaeger(*spans):
    processes = {"p1": {"serviceName": "shop", "tags": []}, "p2": {"serviceName": "bank", "tags": []}}
    return {"data": [{"traceID": otlp.TRACE, "spans": list(spans), "processes": processes}]}


def jaeger_span(number, name, tags, parent=None, process="p1", **fields):
    references = [{"refType": "CHILD_OF", "traceID": otlp.TRACE, "spanID": f"{parent:x}"}] if parent else []
    return {
        "traceID": otlp.TRACE,
        "spanID": f"{number:x}",
        "operationName": name,
        "references": references,
        "startTime": MICROS + number * 1000,
        "duration": 5000,
        "tags": [{"key": key, "value": value} for key, value in tags.items()],
        "processID": process,
        **fields,
    }


def zipkin_span(number, name, tags, parent=None, service="shop", **fields):
    return {
        "traceId": otlp.TRACE,
        "id": f"{number:016x}",
        **({"parentId": f"{parent:016x}"} if parent else {}),
        "name": name,
        "timestamp": MICROS + number * 1000,
        "duration": 5000,
        "localEndpoint": {"serviceName": service},
        "tags": tags,
        **fields,
    }


def har(*entries):
    return {"log": {"version": "1.2", "creator": {"name": "Firefox"}, "entries": list(entries)}}


def entry(url, status=200, reply="", method="GET", **request):
    return {
        "startedDateTime": "2026-03-02T11:15:04.000+01:00",
        "time": 12.5,
        "request": {"method": method, "url": url, "headers": [], **request},
        "response": {"status": status, "headers": [], "content": {"mimeType": "application/json", "text": reply}},
    }


JUNIT = """<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="cart" timestamp="2026-03-02T10:15:04">
    <testcase classname="cart" name="adds" time="0.25"/>
    <testcase classname="cart" name="größe 合计" file="cart.py" line="7">
      <failure message="expected 3, got 2" type="AssertionError">in total() at cart.py:31</failure>
      <system-out>two items loaded</system-out>
    </testcase>
    <testsuite name="inner"><testcase name="later"><skipped/></testcase></testsuite>
  </testsuite>
</testsuites>
"""

CI_LOG = (
    "$ pip install .\n"
    + "".join(f"Downloading package{n}\n" for n in range(20))
    + 'The command "pip install ." exited with 0.\n$ make test\n'
    + "\x1b[31msrc/café.c:12:3: error: 'total' undeclared\x1b[0m\n"
    + 'make: *** [test] Error 1\nThe command "make test" exited with 2.\n'
)


def zipped(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def playwright_members(version=8):
    """A test that types a password and then waits in vain for a button, as the runner and the browser record it."""
    clock = {"type": "context-options", "version": version, "wallTime": MICROS // 1000, "monotonicTime": 1000}
    timeout = {"message": "Timeout 500ms exceeded"}

    def call(call_id, start, error=None, **before):
        return (
            {"type": "before", "callId": call_id, "startTime": start, **before},
            {"type": "after", "callId": call_id, "endTime": start + 5, "error": error},
        )

    runner = json_lines(
        clock,
        *call("hook@1", 1001, title="Before Hooks"),
        *call("pw@2", 1010, title='Fill "hunter2-pw"'),
        *call("pw@3", 1020, timeout, title="Click"),
        {"type": "error", **timeout, "stack": [{"file": "pay.spec.ts", "line": 9}]},
    )
    page = {"class": "Frame"}
    browser = json_lines(
        clock | {"title": "pay.spec.ts:3 pays", "browserName": "chromium"},
        *call("call@1", 1010, stepId="pw@2", params={"selector": "#password", "value": "hunter2-pw"}, **page),
        {"type": "console", "messageType": "error", "text": "cart is undefined", "time": 1018},
        *call("call@2", 1020, timeout, stepId="pw@3", params={"selector": "#pay"}, **page),
        {"type": "log", "callId": "call@2", "message": "waiting for locator('#pay')"},
    )
    request = entry("http://shop.test/cart", 500)
    request["response"]["content"] = {"mimeType": "application/json", "_sha1": "a1.json"}
    network = json_lines({"type": "resource-snapshot", "snapshot": request})
    return {"test.trace": runner, "0.trace": browser, "0.network": network, "resources/a1.json": '{"why": "no cart"}'}


_REQUEST = {"http.method": "POST", "http.route": "/pay", "http.status_code": "500"}
_QUERY = {"db.system": "postgresql", "db.statement": "SELECT total FROM orders"}
_OTLP = otlp.traces(
    otlp.span(1, "POST /pay", _REQUEST, kind=otlp.SERVER, status=otlp.FAILED),
    otlp.span(2, "SELECT", _QUERY, 1, kind=otlp.CLIENT, status=otlp.FAILED | {"message": "deadlock"}),
)
TRACES = {
    "otlp": _OTLP,
    "otlp lines": json_lines(_OTLP),
    "otlp protobuf": otlp.protobuf(_OTLP),
    "otlp framed": len(otlp.protobuf(_OTLP)).to_bytes(4) + otlp.protobuf(_OTLP),
    "jaeger": jaeger(
        jaeger_span(1, "POST /pay", _REQUEST | {"span.kind": "server", "error": True}),
        jaeger_span(2, "SELECT", _QUERY | {"error": True, "otel.status_description": "deadlock"}, 1),
    ),
    "zipkin": [
        zipkin_span(1, "POST /pay", _REQUEST | {"error": "true"}, kind="SERVER"),
        zipkin_span(2, "SELECT", _QUERY | {"error": "deadlock"}, 1, kind="CLIENT"),
    ],
}
"""One failed request with its query, in each format of traces."""

SAMPLES = {
    **TRACES,
    "har": har(entry("https://shop.test/größe", 500, '{"why": "no cart"}')),
    "junit": JUNIT,
    "playwright": zipped(playwright_members()),
    "chat": [{"role": "user", "content": "Grüß dich"}, {"role": "assistant", "content": "你好"}],
    "log": CI_LOG,
    "log json": json_lines({"level": "info", "msg": "up"}, {"level": "error", "msg": "disk full"}),
}
"""By the name of the format, with a word after it where one format has several forms."""
