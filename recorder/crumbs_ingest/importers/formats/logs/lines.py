"""Logs that are lines of text or JSON objects: one to a line, indented, or in an array."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from crumbs_core.parsing.bodies import too_many_values
from crumbs_core.parsing.log_fields import LogFields
from crumbs_ingest.importers.errors import Refused
from crumbs_ingest.importers.file import File, parse_json
from crumbs_ingest.importers.formats.logs.containers import CRI_LINE, ContainerLines, is_docker_record
from crumbs_ingest.importers.formats.logs.entries import MAX_TEXT, LogEntry, RecordReader, numbered_lines
from crumbs_ingest.importers.formats.logs.journal import is_journal_record, journal_entry

_RECORD_SEPARATOR = "\x1e"
# An array by itself, or in the reply of a log service's command or API.
_ARRAY = re.compile(r'\s*(?:\{[^\[]{0,2000}?"(?:events|logs|entries|records|hits|data)"\s*:\s*)?\[\s*(?=\{)')
_BETWEEN_ITEMS = re.compile(r"[\s,]*(?:\]\s*\[\s*)?")
_INDENTED = re.compile(r"\s*\{\s*\n")
_MAX_INDENTED_LINES = 100_000
_MAX_INDENTED_LINE = 2**20
_DECODER = json.JSONDecoder()

_Item = tuple[int, str | dict[str, Any]]


def opens_with_log_record(file: File) -> bool:
    """Whether it is an array or a row of indented objects, of which the first is a record of a log."""
    return _first_in_array(file) or _is_log_record(_object_at(_head(file), 0))


def line_entries(file: File) -> Iterator[LogEntry]:
    """A program's own lines stay as they stand, JSON too. What a collector wrapped around them is taken off."""
    containers, records = ContainerLines(), RecordReader(file)
    keeps_line_feeds = b'\\n"' in file.head
    may_be_cri = b" stdout " in file.head or b" stderr " in file.head
    is_json = file.opens_as_json
    entry: LogEntry | None
    for number, item in _items(file):
        record = item if isinstance(item, dict) else None
        if isinstance(item, str) and item.startswith("{"):
            record = _record_on(item)
        if record is None:
            if is_json and str(item).startswith('{"'):
                file.remark("some lines are no whole JSON objects, and were kept as text without a level or a time")
            cri = CRI_LINE.match(str(item)) if may_be_cri else None
            entry = containers.cri(number, cri) if cri else LogEntry(number, str(item))
        elif is_journal_record(record):
            entry = journal_entry(file, number, record)
        elif is_docker_record(record):
            entry = containers.docker(number, record, keeps_line_feeds)
        else:
            entry = _record_entry(records, number, item, record)
        if entry:
            yield entry
    yield from containers.unfinished()


def _record_entry(records: RecordReader, number: int, item: str | dict[str, Any], record: dict[str, Any]) -> LogEntry:
    if isinstance(record.get("_source"), dict):  # a hit of Elasticsearch
        return records.entry(number, record["_source"])
    line = item if isinstance(item, str) else _as_line(record)
    is_windows_event = "ProviderName" in record or "EntryType" in record
    if len(line) > MAX_TEXT or is_windows_event or (r"{\"" in line and '{"' in LogFields(record).message):
        return records.entry(number, record)
    return LogEntry(number, line)


def _items(file: File) -> Iterable[_Item]:
    if _first_in_array(file):
        return _array_items(file)
    lines: Iterator[tuple[int, str]] = numbered_lines(file)
    if _RECORD_SEPARATOR.encode() + b"{" in file.head:
        lines = ((number, line.removeprefix(_RECORD_SEPARATOR)) for number, line in lines)
    elif file.head.startswith(b"data: {") and b'"__CURSOR"' in file.head:  # journalctl's `json-sse`
        lines = ((number, line.removeprefix("data: ")) for number, line in lines if line.strip())
    return _indented_items(lines) if _INDENTED.match(_head(file)) else lines


def _array_items(file: File) -> Iterator[_Item]:
    content = file.read()
    if too_many_values(content):
        parse_json(content)  # which refuses it
    text = content.decode()
    opening = _ARRAY.match(text)
    place, counted, number = opening.end() if opening else 0, 0, 1
    while not text.startswith("]", place):
        try:
            value, end = _DECODER.raw_decode(text, place)
        except ValueError as error:
            raise Refused(f"its JSON is broken or cut short ({error})") from error
        number, counted = number + text.count("\n", counted, place), place
        file.consumed += end - place
        yield number, value if isinstance(value, dict) else str(value)
        between = _BETWEEN_ITEMS.match(text, end)
        place = between.end() if between else end
    if opening and _ARRAY.search(text, place):
        file.remark(f"only its first list of records was read, which ends after line {number}")


def _indented_items(lines: Iterator[tuple[int, str]]) -> Iterator[_Item]:
    """An object runs from a line `{` to a line `}` with which it parses. Any other line stays a line."""
    held: list[tuple[int, str]] = []
    for number, line in lines:
        if held and line.startswith("}"):
            text = "".join(part for _, part in held) + "}"
            if (record := _record_on(text)) is None:
                yield from held
                held = []
            else:
                yield held[0][0], record
                rest = line[1:].lstrip(", ")
                held = [(number, rest)] if rest.strip() == "{" else []
                if rest.strip() and not held:
                    yield number, rest
                continue
        if line.rstrip() == "{" or len(held) > _MAX_INDENTED_LINES or len(line) > _MAX_INDENTED_LINE:
            yield from held
            held = []
        if held or line.rstrip() == "{":
            held.append((number, line))
        elif line.strip():
            yield number, line
    yield from held


def _head(file: File) -> str:
    return file.head.decode("utf-8", "ignore").lstrip().removeprefix(_RECORD_SEPARATOR)


def _first_in_array(file: File) -> bool:
    """A line of a JSON log may have a list of its own, and is still a line."""
    array = _ARRAY.match(head := _head(file))
    if not array or (head.startswith("{") and _is_log_record(_object_at(head, 0))):
        return False
    return _is_log_record(_object_at(head, array.end()))


def _object_at(text: str, place: int) -> Any:
    try:
        return _DECODER.raw_decode(text, place)[0]
    except ValueError:
        return None


def _is_log_record(record: Any) -> bool:
    if not isinstance(record, dict):
        return False
    fields = LogFields(record["_source"] if isinstance(record.get("_source"), dict) else record)
    signs = [fields.level, fields.times, fields.message]
    return is_journal_record(record) or is_docker_record(record) or sum(map(bool, signs)) >= 2


def _record_on(line: str) -> dict[str, Any] | None:
    try:
        record: dict[str, Any] = parse_json(line.encode())
    except ValueError:
        return None
    return record


def _as_line(record: dict[str, Any]) -> str:
    return json.dumps(record, ensure_ascii=False, separators=(",", ":"))
