"""The entries of systemd's journal, as journalctl writes them with `-o json`, `-o export` and `-o verbose`."""

import re
from collections.abc import Iterator
from typing import IO, Any

from crumbs_core.parsing.log_fields import SYSLOG_LEVELS
from crumbs_core.parsing.log_times import ISO_TIME, moment_of
from crumbs_core.parsing.loose_values import text
from crumbs_ingest.importers.errors import Refused
from crumbs_ingest.importers.file import MAX_DOCUMENT, File, too_large
from crumbs_ingest.importers.formats.logs.entries import MAX_TEXT, LogEntry, numbered_lines

_VERBOSE_HEADING = re.compile(rf"(?m)^(\w+ {ISO_TIME} \S+) \[s=[0-9a-f]+;")
_VERBOSE_FIELD = re.compile(r" {4}([A-Z0-9_]+)=(.*)")
_SOURCES = ("CONTAINER_NAME", "SYSLOG_IDENTIFIER", "_SYSTEMD_UNIT", "_COMM")


def is_journal_record(record: dict[str, Any]) -> bool:
    return "__REALTIME_TIMESTAMP" in record or "__CURSOR" in record or ("MESSAGE" in record and "PRIORITY" in record)


def is_export(file: File) -> bool:
    return file.head.lstrip().startswith((b"__CURSOR=", b"__REALTIME_TIMESTAMP="))


def is_verbose(file: File) -> bool:
    return _VERBOSE_HEADING.search(file.head[:500].decode("utf-8", "ignore")) is not None


def journal_entry(file: File, line: int, record: dict[str, Any]) -> LogEntry:
    """The entry for a record of any of the three forms."""
    if record.get("MESSAGE", "") is None:
        file.remark("journalctl left out messages of more than 4 kB; run it with --all to keep them")
    fields = {key: _as_text(value) for key, value in record.items()}
    moment = moment_of(fields.get("__REALTIME_TIMESTAMP"))
    message, level = fields.pop("MESSAGE", ""), SYSLOG_LEVELS.get(fields.pop("PRIORITY", ""))
    source = next((fields[key] for key in _SOURCES if fields.get(key)), "")
    # A service's output is all `info`, tracebacks included, and so is a crash that the kernel or systemd reports.
    chosen_by_program = fields.get("_TRANSPORT") in ("syslog", "journal") and source != "systemd"
    default = level in ("info", "warning") and not chosen_by_program
    if "CONTAINER_ID" in fields:  # Docker's driver calls all of a container's stderr an error
        level = None
    attributes = {key: text(value, MAX_TEXT) for key, value in fields.items() if not key.startswith("__")}
    return LogEntry(line, message, moment, level, source, attributes, default)


def export_entries(file: File) -> Iterator[LogEntry]:
    """A field is `NAME=text` on a line or, if it is no plain text, its name, its length and its bytes."""
    record: dict[str, Any] = {}
    start = number = 0
    # A copy that PowerShell or an editor saved has a byte order mark, and is text throughout.
    file.is_text = not file.first_bytes.lstrip().startswith(b"__")
    with file.open() if file.is_text else file.open_bytes() as stream:
        while line := stream.readline(MAX_DOCUMENT):
            number += 1
            file.consumed += len(line)
            if line.isspace():
                if record:
                    yield journal_entry(file, start, record)
                record = {}
                continue
            start = start if record else number
            name, equals, value = line.rstrip(b"\r\n").partition(b"=")
            if not equals:
                value = _binary_value(stream, number)
                number += value.count(b"\n") + 1
                file.consumed += len(value)
            record[name.decode("ascii", "replace")] = value
    if record:
        yield journal_entry(file, start, record)


def verbose_entries(file: File) -> Iterator[LogEntry]:
    """A heading with the time, and then an indented line for each field."""
    record: dict[str, Any] = {}
    start, name = 0, ""
    for number, line in numbered_lines(file):
        if heading := _VERBOSE_HEADING.match(line):
            if record:
                yield journal_entry(file, start, record)
            start, name, record = number, "", {"__REALTIME_TIMESTAMP": heading[1]}
        elif record and (field := _VERBOSE_FIELD.match(line.rstrip())):
            name, record[field[1]] = field[1], field[2]
        elif name and line.startswith(" ") and len(record[name]) <= MAX_TEXT:
            record[name] += "\n" + line[len(name) + 5 :].rstrip()
    if record:
        yield journal_entry(file, start, record)


def _binary_value(stream: IO[bytes], line: int) -> bytes:
    size = int.from_bytes(stream.read(8), "little")
    value = stream.read(min(size, MAX_DOCUMENT) + 1)
    if len(value) > MAX_DOCUMENT and size > MAX_DOCUMENT:
        raise too_large()
    if len(value) <= size:
        raise Refused(f"it is a journal export that is broken or cut short at line {line}")
    return value[:-1]


def _as_text(value: Any) -> str:
    """In JSON, a value with control characters is a list of bytes, and a repeated field is a list of its values."""
    if isinstance(value, list):
        if not all(isinstance(item, int) for item in value):
            return "\n".join(map(_as_text, value))
        value = bytes(value)
    if isinstance(value, bytes):
        return value.decode("utf-8", "replace")
    return "" if value is None else str(value)
