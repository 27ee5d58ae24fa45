"""HAR files, JUnit reports and Playwright traces."""

import base64

from tests.support.sample_files import JUNIT, entry, har, imported, playwright_members, summary_of, zipped
from tests.support.stores import everything_on_disk, stored


def test_a_har_summary_leads_with_what_failed_and_counts_the_files_of_the_page(store, library):
    images = [entry(f"https://cdn.test/{name}.png") for name in "abcde"]
    failed = entry("https://shop.test/pay", 422, '{"error": "no tax rate"}', "POST", postData={"text": '{"id": 7}'})
    refused = entry("https://bank.test/rates", 0)
    refused["response"]["_error"] = "net::ERR_CONNECTION_REFUSED"
    result = imported(store, har(*images, entry("https://shop.test/favicon.ico", 404), failed, refused, {}))
    summary = summary_of(library, result)
    assert len(stored(store, "http.client")) == 8 and "skipped 1 record" in result.remarks[0]
    assert stored(store)[0]["ts"] == "2026-03-02T10:15:04.000000Z"
    first, second = summary.findings
    assert "/pay -> 422" in first.title and "no tax rate" in first.details[0] and "REFUSED" in second.title
    assert "8 requests to cdn.test, shop.test, bank.test: 5 with 200" in summary.text and "b.png" not in summary.text


def test_a_har_file_is_redacted_in_every_place(store):
    headers = [{"name": "Cookie", "value": "sid=c00kie-value"}]
    form = {"mimeType": "multipart/form-data", "text": "f0rm-pw", "params": [{"name": "password", "value": "f0rm-pw"}]}
    request = entry("https://shop.test/?token=qu3ry-token", method="POST", headers=headers, postData=form)
    request["response"]["content"] |= {"encoding": "base64", "text": base64.b64encode(b'{"to": "a@b.org"}').decode()}
    imported(store, har(request))
    assert stored(store, "http.client")[0]["data"]["response_body"]["to"].startswith("<email:")
    assert not [value for value in (b"c00kie", b"f0rm", b"qu3ry", b"a@b.org") if value in everything_on_disk(store)]


def test_the_name_of_a_repository_is_not_masked_as_that_of_a_person(store):
    imported(store, har(entry("https://crumbling.test/", reply='{"name": "crumbling", "full_name": "org/crumbling"}')))
    assert stored(store, "http.client")[0]["name"] == "GET https://crumbling.test/"


def test_a_junit_report_has_a_test_per_case_and_names_its_failures(store, library):
    summary = summary_of(library, imported(store, JUNIT))
    assert [(test["name"], test["status"], test.get("duration_ms")) for test in stored(store, "test")] == [
        ("cart::adds", "ok", 250),
        ("cart::größe 合计", "error", None),
        ("inner::later", "unknown", None),
    ]
    (found,) = summary.findings
    assert "größe 合计" in found.title and found.title.endswith("at cart.py:7: «AssertionError: expected 3, got 2»")
    assert all(part in summary.text for part in ("cart.py:31", "two items loaded", "1 failed, 1 passed, 1 skipped"))


def test_a_report_with_colours_or_a_suite_that_broke_is_read(store, library):
    report = '<testsuite name="db"><error message="\x1b[31mno database\x1b[0m"/></testsuite>'
    assert summary_of(library, imported(store, report)).findings[0].title == "Test db failed: «no database»"


def test_xml_entities_are_refused(store):
    result = imported(store, '<!DOCTYPE x [<!ENTITY a "aa">]><testsuite><testcase name="&a;"/></testsuite>')
    assert "remove its <!DOCTYPE>" in result.problem and not result.bundles


def test_a_playwright_trace_tells_the_actions_the_network_the_console_and_the_failure(store, library):
    summary = summary_of(library, imported(store, zipped(playwright_members())))
    assert summary.findings[0].title.endswith("failed at pay.spec.ts:9: «Timeout 500ms exceeded»")
    assert [action["name"] for action in stored(store, "ui.action")] == ['Fill "<secret>" #password', "Click #pay"]
    for part in ("waiting for locator('#pay')", "/cart -> 500", "no cart", "cart is undefined"):
        assert part in summary.text
    assert "Before Hooks" not in summary.text and b"hunter2" not in everything_on_disk(store)


def test_a_later_version_of_a_trace_is_refused(store):
    assert "version 99" in imported(store, zipped(playwright_members(99))).problem
