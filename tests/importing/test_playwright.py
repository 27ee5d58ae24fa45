"""Traces of the newest Playwright, and its HTML report."""

import base64
import json
import zipfile

import pytest
from playwright.sync_api import TimeoutError as PlaywrightTimeout

from crumbs_ingest.importers.driver import Importer
from tests.support.browser import chromium  # noqa: F401
from tests.support.sample_files import imported, json_lines, summary_of, zipped
from tests.support.stores import everything_on_disk, stored

PAGE = """<input id=pw type=password>
<button onclick="fetch('/cart', {method: 'POST', body: '[7]'}).then(r => r.json())
    .then(() => setTimeout(() => null.total))">"""


def test_a_trace_that_the_library_records_now_imports_whole(chromium, project, store, library):  # noqa: F811
    context = chromium.new_context()
    context.route("**/", lambda route: route.fulfill(content_type="text/html", body=PAGE))
    context.route("**/cart", lambda route: route.fulfill(status=500, json={"why": "no cart"}))
    context.tracing.start(snapshots=True, sources=True)
    page = context.new_page()
    page.goto("http://shop.test/")
    page.fill("#pw", "Qx4marmalade27")
    with page.expect_event("pageerror"):
        page.click("button")
    with pytest.raises(PlaywrightTimeout):
        page.click("#pay", timeout=100)
    context.tracing.stop(path=project / "trace.zip")
    context.close()

    (result,) = Importer(store).run(["trace.zip"])
    assert (result.format, result.problem, result.remarks) == ("playwright", None, [])
    posted = stored(store, "http.client")[-1]["data"]
    assert (posted["request_body"], posted["response_body"]) == ([7], {"why": "no cart"})
    failed = stored(store, "ui.action")[-1]
    assert failed["status"] == "error" and "test_playwright.py:" in failed["data"]["caller"]
    summary = summary_of(library, result)
    assert summary.status == "failed" and "(reading 'total')» was uncaught" in summary.text

    with zipfile.ZipFile("trace.zip") as packed:
        packed.extractall("unpacked")
    (unpacked,) = Importer(store).run(["unpacked"])
    assert unpacked.bundles.total() == result.bundles.total() and b"marmalade" not in everything_on_disk(store)


def test_the_runner_s_step_and_the_browser_s_call_are_joined_by_their_id(store, library):
    """Since version 10 there is no `stepId`. The test caught the error of its click, and passed."""
    clock = {"type": "context-options", "version": 10, "wallTime": 1772446504000, "monotonicTime": 1}
    before = {"type": "before", "callId": "ab@2", "startTime": 2}
    after = {"type": "after", "callId": "ab@2", "endTime": 3, "error": {"message": "Timeout"}}
    thrown = {"type": "event", "method": "pageError", "params": {"error": {"error": {"message": "no total"}}}}
    runner = json_lines(clock, before | {"title": "Click", "subtitle": "getByText('Pay')"}, after)
    browser = json_lines(clock, before | {"class": "Frame", "method": "click"}, after, thrown)
    summary = summary_of(library, imported(store, zipped({"test.trace": runner, "0-trace.trace": browser})))
    assert [action["name"] for action in stored(store, "ui.action")] == ["Click getByText('Pay')"]
    assert (summary.status, summary.findings[0].title) == ("ok", "«Error: no total» was uncaught in the page")


def test_an_html_report_gives_its_tests_without_their_source(store, library):
    error = {"message": "Error: no total\n  3 | await page.fill('#a', 'Qx4marmalade27')\n> 4 | check()\n    | ^"}
    test = {"title": "pays", "path": ["cart"], "location": {"file": "pay.spec.ts", "line": 2}, "outcome": "unexpected"}
    tests = [
        test | {"results": [{"errors": [error]}]},
        test | {"outcome": "flaky", "results": [{"errors": [error]}, {}]},
    ]
    data = base64.b64encode(zipped({"a1.json": json.dumps({"tests": tests}), "report.json": "{}"})).decode()
    page = (
        f"<!DOCTYPE html>\n<title>Playwright Test Report</title><template>data:application/zip;base64,{data}</template>"
    )
    (found,) = summary_of(library, imported(store, zipped({"playwright-report/index.html": page}))).findings
    assert found.title == "Test «pay.spec.ts › cart › pays» failed at pay.spec.ts:2: «Error: no total»"
    assert b"marmalade" not in everything_on_disk(store)
