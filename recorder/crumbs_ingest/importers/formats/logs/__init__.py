"""Logs in any layout: a bundle per file, and an event per line or record."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, islice
from typing import Any

from crumbs_core.model.draft import Draft
from crumbs_core.parsing.log_lines import parse_line
from crumbs_ingest.importers.errors import Refused, UnknownFormat
from crumbs_ingest.importers.file import File
from crumbs_ingest.importers.formats.logs import journal, lines, tables, windows_text, windows_xml
from crumbs_ingest.importers.formats.logs.entries import LogEntry, within_limit
from crumbs_ingest.importers.formats.logs.outcome import LogOutcome
from crumbs_ingest.importers.formats.logs.text import Cleaner, is_red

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
_WIDE_RUN = re.compile(rb"(?:[\t\n\r -~]\0){4,}")
_HOLE = re.compile(rb"\0{16,}")
"""What logrotate's `copytruncate` or a power cut leaves in a log."""
_BINARY_LOGS = {
    b"ElfFile\0": "it is a binary Windows event log; export it with `wevtutil qe FILE /lf /f:RenderedXml`",
    b"LPKSHHRH": "it is a binary journal; export it with `journalctl --file FILE -o json --all`",
}
_OPENING_ENTRIES = 200


def recognise(file: File) -> bool:
    """Any text that the user names; in a folder, only text that has the name or the looks of a log."""
    for magic, advice in _BINARY_LOGS.items():
        if file.first_bytes.startswith(magic):
            raise Refused(advice)
    if journal.is_export(file) or windows_xml.is_event_xml(file) or lines.opens_with_log_record(file):
        return True
    head, has_log_name = file.head, _LOG_NAME.search(file.name) is not None
    if _is_binary(_HOLE.sub(b"", head) if has_log_name else head):
        return False
    if head.lstrip().startswith(b"<?xml"):
        raise UnknownFormat("it is XML, but neither a JUnit report nor Windows events")
    if file.wraps_json and not has_log_name:
        raise Refused("its JSON follows a code fence or a comment; remove that, or if it is a log, name it *.log")
    if file.opens_as_json:
        return _recognise_json(file, has_log_name)
    if file.named or has_log_name or ((header := tables.find_header(file)) and header.of_a_log):
        return True
    if _OTHER_NAME.search(file.name) or file.name.startswith(".") or not _LIKE_A_LOG.search(head):
        raise UnknownFormat("it is of no known format; if it is a log, name the file itself")
    return True


def read(file: File) -> Iterator[Draft]:
    cid, outcome, cleaner = file.digest, LogOutcome(), Cleaner()
    entries = within_limit(file, _layout(file)(file))
    opening = list(islice(entries, _OPENING_ENTRIES))
    moments = (entry.moment or parse_line(entry.text).moment for entry in opening)
    first = earliest = latest = last = next(filter(None, moments), None)
    number = 0
    for number, entry in enumerate(chain(opening, entries), 1):
        text = cleaner.clean(entry.text)
        line = parse_line(text)
        if moment := entry.moment or line.moment:
            last = moment
            if not latest or moment > latest:
                latest = moment
            if not earliest or moment < earliest:
                earliest = moment
        data = _data(entry, text, line.level)
        outcome.add(line, data)
        yield {
            "cid": cid,
            "id": f"l{number}",
            "kind": "log",
            "name": "line",
            "data": data,
            "ts": last.seconds if last else None,
            "ts_inferred": not (moment and moment.zoned),
        }
    if not number:
        raise Refused("it is a log without entries")
    took = (latest.seconds - earliest.seconds) * 1000 if earliest and latest and first and first.zoned else 0
    yield {
        "cid": cid,
        "id": "log0",
        "kind": "span",
        "name": file.name,
        "data": {"lines": number} | ({"error": outcome.error} if outcome.error else {}),
        "status": outcome.status,
        "ts": earliest.seconds if earliest else None,
        "ts_inferred": not (earliest and earliest.zoned),
        "duration_ms": took or None,
    }


def _is_binary(head: bytes) -> bool:
    """The zero bytes of ASCII in UTF-16, which PowerShell may have added to a log, do not count."""
    controls = len(_CONTROLS.findall(head)) - sum(len(run) // 2 for run in _WIDE_RUN.findall(head))
    return controls > len(head) // 100 or head.startswith(b"%PDF")


def _recognise_json(file: File, has_log_name: bool) -> bool:
    if file.first_record is not None:
        line = parse_line(file.head.lstrip().partition(b"\n")[0].decode("utf-8", "ignore"))
        if line.level or line.moment or (line.fields and line.fields.message_key not in (None, "description")):
            return True
        if has_log_name or (file.document is None and file.named):
            return True
    elif has_log_name and file.document is None:
        return True
    else:
        file.whole_document()
    raise UnknownFormat("it is JSON, but of no known format")


def _layout(file: File) -> Callable[[File], Iterator[LogEntry]]:
    """The function that reads the file's entries."""
    for is_in_layout, entries in (
        (journal.is_export, journal.export_entries),
        (journal.is_verbose, journal.verbose_entries),
        (windows_xml.is_event_xml, windows_xml.xml_entries),
        (windows_text.is_list, windows_text.list_entries),
        (windows_text.is_table, windows_text.table_entries),
    ):
        if is_in_layout(file):
            return entries
    if not file.opens_as_json and (header := tables.find_header(file)):
        return partial(tables.table_entries, header=header)
    return lines.line_entries


def _data(entry: LogEntry, text: str, own_level: str | None) -> dict[str, Any]:
    """The level in a program's own JSON overrules that of the collector around it."""
    data: dict[str, Any] = {"line": entry.line, "message": text}
    if level := own_level or entry.level:
        data["level"] = level
        if entry.default_level and not own_level:
            data["default_level"] = True
    if is_red(entry.text):
        data["red"] = True
    if entry.source:
        data["source"] = entry.source
    if entry.attributes:
        data["attributes"] = entry.attributes
    return data
