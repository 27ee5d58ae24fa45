"""The `index.html` of Playwright's HTML report: a bundle with a `test` per test. Its traces are files of their own."""

import base64
import re
from collections.abc import Iterator
from typing import Any

from crumbs_core.model.draft import Draft, Status
from crumbs_core.parsing.loose_values import moment, number, text
from crumbs_ingest.importers.errors import Refused
from crumbs_ingest.importers.file import MAX_DOCUMENT, File, parse_json
from crumbs_ingest.importers.zips import open_zip, read_member

NAME = "playwright report"
ORDER = 20

_ROOT = "report0"
_TITLE = re.compile(rb"(?s)\s*<!DOCTYPE html>.{0,1000}<title>Playwright Test Report</title>")
_DATA = re.compile(rb"data:application/zip;base64,([\w+/=]{40,})")
# The test's source and what it typed may hold a password, with no key by which redaction could know it.
_SOURCE_LINE = re.compile(r"(?m)^[> ] *\d* \|.*\n?")
_TYPED = re.compile(r'\b(fill|type)\(".*"\)')
_OUTCOMES: dict[str, tuple[str, Status]] = {"unexpected": ("failed", "error"), "skipped": ("skipped", "unknown")}


def recognise(file: File) -> bool:
    return _TITLE.match(file.head) is not None


def read(file: File) -> Iterator[Draft]:
    report, *test_files = _documents(file)
    given = [test for test_file in test_files for test in test_file["tests"]]
    tests = [_test(file.digest, f"t{place}", test) for place, test in enumerate(given, 1)]
    failed = sum(test["status"] == "error" for test in tests)
    errors = [f"{failed} of {len(tests)} tests failed"] if failed else []
    errors += map(_error_text, report.get("errors") or [])
    yield {
        "cid": file.digest,
        "id": _ROOT,
        "kind": "span",
        "name": "Playwright report",
        "data": {"error": "\n".join(errors)} if errors else {},
        "status": "error" if errors else "ok",
        "ts": (number(report.get("startTime")) or 0) / 1000 or None,
        "duration_ms": number(report.get("duration")),
    }
    yield from tests


def _documents(file: File) -> list[dict[str, Any]]:
    """The page carries a zip file with `report.json` and a document for each file of tests."""
    if not (data := _DATA.search(file.read())):
        raise Refused("it is a Playwright report that is cut short before its results")
    with open_zip(File(file.path, content=base64.b64decode(data[1]))) as zipped:
        items = sorted(zipped.infolist(), key=lambda item: item.filename != "report.json")
        if sum(item.file_size for item in items) > MAX_DOCUMENT:
            raise Refused(f"its results unpack to more than {MAX_DOCUMENT >> 20} MB, the limit for a report")
        return [parse_json(read_member(zipped, item, item.file_size + 1)) for item in items]


def _test(cid: str, event_id: str, test: dict[str, Any]) -> Draft:
    outcome, status = _OUTCOMES.get(test["outcome"], ("passed", "ok"))
    *earlier, last = test["results"] or [{}]
    place = test["location"]
    data = {
        "outcome": outcome,
        "message": "\n".join(map(_error_text, last.get("errors") or [])) if status == "error" else "",
        "caller": f"{place['file']}:{place['line']}",
        "retries": [_error_text(result["errors"][0]) for result in earlier if result["errors"]],
        "attributes": {"project": test["projectName"]} if test.get("projectName") else None,
    }
    return {
        "cid": cid,
        "id": event_id,
        "kind": "test",
        "name": " › ".join([place["file"], *test["path"], test["title"]]),
        "data": {key: value for key, value in data.items() if value},
        "parent": _ROOT,
        "status": status,
        "ts": moment(last.get("startTime")),
        "duration_ms": number(test.get("duration")),
    }


def _error_text(error: Any) -> str:
    message = text(error.get("message") if isinstance(error, dict) else error)
    return _TYPED.sub(r"\1(…)", _SOURCE_LINE.sub("", message)).strip()
