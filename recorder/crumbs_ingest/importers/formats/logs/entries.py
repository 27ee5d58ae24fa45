"""An entry of a log: what the program wrote, and apart from it what a collector or an export says about it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

from crumbs_core.parsing.log_fields import LogFields
from crumbs_core.parsing.log_times import NUMERIC_DATE, Moment, is_ambiguous
from crumbs_core.parsing.loose_values import text
from crumbs_ingest.importers.compression import as_stream, chunks
from crumbs_ingest.importers.encoding_faults import remark_on_wide_line
from crumbs_ingest.importers.file import File, parse_json
from crumbs_recorder._shared.snapshot import cut_text

MAX_TEXT = 2**16
_MAX_RECORD = 2**24
_JSON_VALUE = re.compile(r'\s*(?:\{|\[\s*[{"])')


class LogEntry(NamedTuple):
    line: int
    """The line of the file on which it begins."""
    text: str
    moment: Moment | None = None
    level: str | None = None
    source: str = ""
    attributes: dict[str, Any] | None = None
    default_level: bool = False
    """The collector gives this level to whatever a program prints, so the words must be judged."""


def numbered_lines(file: File) -> Iterator[tuple[int, str]]:
    """Each line, blank or not, with its ending. A line that may be a record is kept whole for longer than others."""
    ends_lines_with_cr = b"\r" in file.head and b"\n" not in file.head
    with file.open() as opened:
        stream = (
            as_stream(piece.replace(b"\r", b"\n") for piece in chunks(opened.read)) if ends_lines_with_cr else opened
        )
        for number, raw in enumerate(iter(lambda: stream.readline(_MAX_RECORD), b""), 1):
            size, rest = len(raw), raw
            while not rest.endswith(b"\n") and (rest := stream.readline(_MAX_RECORD)):
                size += len(rest)
            file.consumed += len(raw)
            line = raw.decode("utf-8", "ignore")  # only a character that the limit split can be invalid
            if "\0" in line:
                remark_on_wide_line(file, number, line)
                line = line.replace("\0", "").removeprefix("\ufffd\ufffd")
            yield number, line if size == len(raw) else _shortened(file, line, f"{size} bytes")


def within_limit(file: File, entries: Iterator[LogEntry]) -> Iterator[LogEntry]:
    """A text that is too long is cut, and has a marker."""
    for entry in entries:
        size = len(entry.text)
        yield entry if size <= MAX_TEXT else entry._replace(text=_shortened(file, entry.text, f"{size} characters"))


def _shortened(file: File, given: str, size: str) -> str:
    file.remark(f"lines of more than {MAX_TEXT >> 10} kB were cut")
    return cut_text(given[: MAX_TEXT - 100], size)


class RecordReader:
    """Makes entries of a file's records, such as the rows of a table."""

    def __init__(self, file: File) -> None:
        self._file = file
        self._time_remarked = False

    def entry(self, line: int, record: dict[str, Any]) -> LogEntry:
        """Every field but the message keeps its name, by which redaction knows a secret."""
        parsed = {key: _parsed(value) for key, value in record.items()}
        key = LogFields(record).message_key
        fields = LogFields(parsed | {key: record[key]} if key in record and key else parsed)
        attributes = {name: value for name, value in parsed.items() if name != fields.message_key and value != ""}
        return LogEntry(line, fields.message, self._moment(line, fields), fields.level, fields.source, attributes)

    def _moment(self, line: int, fields: LogFields) -> Moment | None:
        if moment := fields.moment():
            return moment
        ambiguous = next(filter(is_ambiguous, fields.times), None)
        if ambiguous and self._day_first is not None:
            return fields.moment(self._day_first)
        if fields.times and not self._time_remarked:
            self._time_remarked = True
            date = NUMERIC_DATE.match(ambiguous or "")
            why = f"is ambiguous: in {date[0]} the day or the month may come first" if date else "is in no known form"
            self._file.remark(
                f"the time on line {line} {why}, so such lines are stored without their time; "
                "export times as 2026-03-02T10:15:04Z"
            )
        return None

    @cached_property
    def _day_first(self) -> bool | None:
        """What the file's other dates show, if some have a day past the 12th and all of those agree."""
        dates = (date for _, line in numbered_lines(self._file) for date in NUMERIC_DATE.finditer(line))
        orders = {int(date[1]) > 12 for date in dates if max(int(date[1]), int(date[2])) > 12}
        return orders.pop() if len(orders) == 1 else None


def _parsed(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if len(value) <= MAX_TEXT and _JSON_VALUE.match(value):
        with suppress(ValueError):
            return parse_json(value.encode("utf-8", "replace"))
    return text(value, MAX_TEXT)
