"""Text and JSON logs: a bundle per file, and an event per line, whose seq is its line number."""

import re
from collections.abc import Iterator
from typing import Any

from crumbs_recorder._format.draft import Draft, Status
from crumbs_recorder._importers.file import File, Refused
from crumbs_recorder._importers.formats.logs.text import text_lines
from crumbs_recorder._importers.log_fields import Fields, fields_of
from crumbs_recorder._importers.log_signs import Sign, sign_of, visible

ORDER = 99
NAME = "log"

_LOG_NAME = re.compile(r"(?i)\.(?:log|out|err)(?:[.-]\d+)*$")
_OTHER_NAME = re.compile(
    r"(?i)\.(?:md|rst|html?|css|[cm]?[jt]sx?|py|rb|go|rs|java|[ch]|cpp|sh|sql|[ct]sv|ya?ml|toml|ini|svg|lock|env|pem)$"
)
_LIKE_A_LOG = re.compile(
    rb"(?m)\x1b\[|^.{0,60}\d\d:\d\d:\d\d|^\W{0,3}(?:DEBUG|INFO|WARN|ERROR|FAIL|PASS|Traceback)|^\$ "
    rb"|\b[Ee]rror: |Error\b"
)
_CONTROLS = re.compile(rb"[\x00-\x06\x0e-\x1a\x1c-\x1f]")
_FAILURES = (Sign.ERROR, Sign.STEP_FAILED, Sign.JOB_FAILED)


def recognise(file: File) -> bool:
    """Any text that the user names; in a folder, only text that has the name or the looks of a log."""
    head = file.head
    if len(_CONTROLS.findall(head)) > len(head) // 100 or head.startswith(b"%PDF"):
        return False
    if head.lstrip().startswith(b"<?xml"):
        raise Refused("it is XML, but no JUnit report")
    if file.wraps_json and not _LOG_NAME.search(file.name):
        raise Refused("its JSON follows a code fence or a comment; remove that, or if it is a log, name it *.log")
    if file.opens_as_json:
        if file.first_record is not None:
            fields = fields_of(head.lstrip().partition(b"\n")[0].decode("utf-8", "replace"))
            if fields.level or fields.ts or fields.message or _LOG_NAME.search(file.name):
                return True
            if file.document is None and file.named:
                return True
            raise Refused("it is JSON, but of no known format")
        if not _LOG_NAME.search(file.name) or file.document is not None:
            file.whole_document()
            raise Refused("it is JSON, but of no known format")
    if file.named or _LOG_NAME.search(file.name):
        return True
    if _OTHER_NAME.search(file.name) or file.name.startswith(".") or not _LIKE_A_LOG.search(head):
        raise Refused("it is of no known format; if it is a log, name the file itself")
    return True


def read(file: File) -> Iterator[Draft]:
    cid, outcome = file.digest, _Outcome()
    opening = (fields_of(line) for line in file.head.decode("utf-8", "replace").split("\n")[:200])
    first = last = next((fields for fields in opening if fields.ts), Fields())
    number = 0
    for number, (text, red) in enumerate(text_lines(file), 1):
        fields = fields_of(text)
        last = fields if fields.ts else last
        outcome.add(text, fields)
        data: dict[str, Any] = {"line": number, "message": text}
        if fields.level:
            data["level"] = fields.level
        if red:
            data["red"] = True
        yield {
            "cid": cid,
            "id": f"l{number}",
            "kind": "log",
            "name": "line",
            "data": data,
            "ts": last.ts,
            "ts_inferred": not fields.zoned,
        }
    took = (last.ts - first.ts) * 1000 if first.ts and last.ts and first.zoned and last.ts > first.ts else None
    yield {
        "cid": cid,
        "id": "log0",
        "kind": "span",
        "name": file.name,
        "data": {"lines": number} | ({"error": outcome.error} if outcome.status == "error" else {}),
        "status": outcome.status,
        "ts": first.ts,
        "ts_inferred": not first.zoned,
        "duration_ms": took,
    }


class _Outcome:
    """A log failed if it has an error that no later verdict of success overrules."""

    def __init__(self) -> None:
        self.status: Status = "unknown"
        self.error = ""
        self._step_failed = False

    def add(self, line: str, fields: Fields) -> None:
        text = visible(line)
        sign = sign_of(text) if not fields.level else Sign.ERROR if fields.failed else Sign.NONE
        if sign in _FAILURES:
            self.status = "error"
            if not self._step_failed and (sign != Sign.JOB_FAILED or not self.error):
                self.error = (fields.message or text).strip()
            self._step_failed |= sign == Sign.STEP_FAILED
        elif sign == Sign.JOB_PASSED and not self._step_failed:
            self.status, self.error = "ok", ""
