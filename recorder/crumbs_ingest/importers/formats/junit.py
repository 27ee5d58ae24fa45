"""JUnit XML: a bundle per report, with a `test` per test case."""

import re
from collections.abc import Iterator
from typing import Any, cast
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from crumbs_core.model.draft import Draft, Status
from crumbs_core.parsing.loose_values import moment, number, text, without_codes
from crumbs_ingest.importers.file import File, Refused
from crumbs_ingest.importers.xml_text import use_declared_encoding, well_formed

ORDER = 20

_OPENING = re.compile(
    rb"(?s)\s*+(?:(?:<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^\[>]*+(?:\[.*?\]\s*)?>)\s*)*+<(?:\w+:)?testsuites?[\s/>]"
)
_OUTCOMES: tuple[tuple[str, str, Status], ...] = (
    ("error", "error", "error"),
    ("failure", "failed", "error"),
    ("skipped", "skipped", "unknown"),
)
_RETRIES = ("flakyFailure", "flakyError", "rerunFailure", "rerunError")
_MAX_OUTPUT = 30_000
_MAX_TAGS = 4_000_000


class _NoDoctype(ElementTree.TreeBuilder):
    """Entities can be declared only in a document type, and a report has no use for one."""

    def doctype(self, name: str, public: str | None, system: str | None) -> None:
        raise Refused("it declares a document type or XML entities, which are not read; remove its <!DOCTYPE>")


def recognise(file: File) -> bool:
    return _OPENING.match(file.head) is not None


def read(file: File) -> Iterator[Draft]:
    top = _parse(file)
    drafts: list[Draft] = []
    for element, suite, started in _walk(top, top, None):
        draft = _test(element, suite) if element.tag == "testcase" else _suite_output(element, suite)
        if draft:
            place = {"cid": file.digest, "id": f"t{len(drafts) + 1}", "parent": "report0", "ts": started}
            drafts.append(cast(Draft, place | draft))
    tests = [draft for draft in drafts if draft["kind"] == "test"]
    if not tests:
        raise Refused("it is a JUnit report without test cases")
    failed = sum(test["status"] == "error" for test in tests)
    times = [ts for draft in drafts if (ts := draft["ts"])]
    yield {
        "cid": file.digest,
        "id": "report0",
        "kind": "span",
        "name": file.name,
        "data": {"error": f"{failed} of {len(tests)} tests failed"} if failed else {},
        "status": "error" if failed else "ok",
        "ts": min(times, default=None),
    }
    yield from drafts


def _parse(file: File) -> Element:
    use_declared_encoding(file)
    content = file.read().lstrip()
    if content.count(b"<") > _MAX_TAGS:
        raise Refused(f"its XML has more than {_MAX_TAGS:,} tags; write a report for each suite")
    try:
        top = ElementTree.fromstring(well_formed(content), ElementTree.XMLParser(target=_NoDoctype(), encoding="utf-8"))
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise Refused(f"its XML is broken or cut short ({error})") from error
    for element in top.iter():
        element.tag = element.tag.rpartition("}")[2]
    return top


def _walk(element: Element, suite: Element, started: float | None) -> Iterator[tuple[Element, Element, float | None]]:
    """Whatever lies directly in a suite, with that suite and the nearest time that is given."""
    started = moment(element.get("timestamp")) or started
    if element.tag in ("testsuites", "testsuite"):
        for child in element:
            yield from _walk(child, element, started)
    else:
        yield element, suite, started


def _test(case: Element, suite: Element) -> dict[str, Any]:
    group, name = case.get("classname") or suite.get("name") or "", case.get("name") or "unnamed"
    outcome, status = next(
        ((word, status) for tag, word, status in _OUTCOMES if case.find(tag) is not None), (None, "ok")
    )
    if outcome is None and case.get("status") in ("notrun", "disabled", "skipped"):
        outcome, status = "skipped", "unknown"
    reports = [*case.findall("failure"), *case.findall("error")] or case.findall("skipped")
    messages = [_message(report) for report in reports]
    data = {
        "outcome": outcome or "passed",
        "message": text("\n".join(dict.fromkeys(filter(None, messages)))),
        "stacktrace": _ends("\n".join(_content(report) for report in reports)),
        "output": _ends("\n".join(_content(part) for part in case if part.tag in ("system-out", "system-err"))),
        "caller": _caller(case, suite),
        "retries": [_message(retry) for retry in case if retry.tag in _RETRIES],
        "attributes": {item.get("name", ""): item.get("value") for item in case.iterfind("properties/property")},
    }
    seconds = _seconds(case.get("time", ""))
    return {
        "kind": "test",
        "name": name if name.startswith(group) else f"{group}::{name}",
        "data": {key: value for key, value in data.items() if value},
        "status": status,
        "duration_ms": None if seconds is None else seconds * 1000,
    }


def _caller(case: Element, suite: Element) -> str:
    """pytest counts lines from 0, and other runners from 1. A project may have renamed pytest's suite."""
    file, line = case.get("file", ""), case.get("line", "")
    if not (file and line.isdecimal()):
        return file
    from_pytest = suite.get("name") == "pytest" or (file.endswith(".py") and _is_pytest_suite(suite))
    return f"{file}:{int(line) + from_pytest}"


def _is_pytest_suite(suite: Element) -> bool:
    """unittest-xml-reporting names a suite's file, and pytest its host or, before version 5, its `skips`."""
    return "file" not in suite.attrib and ("hostname" in suite.attrib or "skips" in suite.attrib)


def _suite_output(element: Element, suite: Element) -> dict[str, Any] | None:
    if element.tag in ("error", "failure"):  # the suite broke outside any of its cases
        stand_in = Element("testcase", name=suite.get("name") or "suite")
        stand_in.append(element)
        return _test(stand_in, suite)
    if element.tag in ("system-out", "system-err") and (output := _ends(_content(element))):
        return {"kind": "log", "name": element.tag, "data": {"message": output, "suite": suite.get("name")}}
    return None


def _message(report: Element) -> str:
    message = (report.get("message") or "").strip() or _content(report).partition("\n")[0]
    kind = report.get("type", "") if report.tag != "skipped" else ""
    return text(message if kind.rpartition(".")[2] in message else f"{kind}: {message}".removesuffix(": "))


def _content(element: Element) -> str:
    return without_codes("".join(element.itertext())).strip()


def _ends(output: str) -> str:
    """Of a long output its first and last lines, since runners put the error at either end."""
    if len(output) <= _MAX_OUTPUT:
        return output.strip()
    start, end = text(output, _MAX_OUTPUT // 2), output[-_MAX_OUTPUT // 2 :].partition("\n")[2]
    return f"{start}\n{end}".strip()


def _seconds(given: str) -> float | None:
    """A comma is a decimal mark, or with a point beside it a mark of thousands."""
    return number(given.replace(",", "" if "." in given else "."))
