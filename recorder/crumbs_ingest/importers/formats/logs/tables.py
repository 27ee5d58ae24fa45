"""Logs that a service or a spreadsheet exported as CSV, with commas, semicolons or tabs."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from crumbs_core.parsing.log_fields import is_level, roles_of
from crumbs_ingest.importers.errors import Refused
from crumbs_ingest.importers.file import File
from crumbs_ingest.importers.formats.logs.entries import LogEntry, RecordReader

_DELIMITERS = ",;\t|"
_TITLE_LINES = 10
_MAX_CELL = 2**24
_COLUMN_NAME = re.compile(r"(?![\d\[{-])[^=:{}]{0,100}")
_DIRECTIVES = ("sep=", "#TYPE ")  # of Excel and of PowerShell
_END = "\uffff end of file"


class Header(NamedTuple):
    line: int
    delimiter: str
    columns: list[str]
    of_a_log: bool
    """Whether two of a time, a level and a message are among the columns."""


def find_header(file: File) -> Header | None:
    """The row that names a table's columns. A file that is called a table may have none, and then its line is 0."""
    lines = list(islice(io.StringIO(file.head.decode("utf-8", "ignore"), newline=""), _TITLE_LINES + 100))
    is_named_so = file.name.lower().endswith((".csv", ".tsv"))
    found = []
    for place, line in enumerate(lines[:_TITLE_LINES]):
        for delimiter in (mark for mark in _DELIMITERS if mark in line):
            cells, *below = _rows(lines[place:], delimiter)
            columns = [cell.strip() for cell in cells]
            width = sum(map(bool, columns))
            roles = roles_of(tuple(columns))
            of_a_log = sum(map(bool, (roles.times, roles.levels, roles.messages))) >= 2
            widths = [len(row) for row in below if any(row)]
            if is_named_so:
                is_header = width > 1 and (of_a_log or _are_names(columns))
            elif of_a_log:  # a log may print a table too, after its first line
                is_header = (
                    bool(widths) and min(widths if place else widths[:1]) >= width and not (place and delimiter == "|")
                )
            else:
                is_header = (
                    not place and delimiter != "|" and width > 2 and set(widths) == {width} and _are_names(columns)
                )
            if is_header:
                found.append(((of_a_log, width, -place), Header(place + 1, delimiter, columns, of_a_log)))
    if found:
        return max(found)[1]
    return Header(0, max(_DELIMITERS, key="".join(lines).count), [], False) if is_named_so else None


def table_entries(file: File, header: Header) -> Iterator[LogEntry]:
    """Each row as a record. The lines above the header, rows of one cell, and rows without a header are text."""
    records, columns = RecordReader(file), _distinct(header.columns)
    with file.open() as stream:
        lines = _counted(file, io.TextIOWrapper(stream, "utf-8", newline=""))
        for number, line in enumerate(islice(lines, max(header.line - 1, 0)), 1):
            if line.strip(f'{header.delimiter}" \r\n') and not line.lstrip('"').startswith(_DIRECTIVES):
                yield LogEntry(number, line.rstrip(f"{header.delimiter}\r\n"))
        for number, row in _numbered_rows(lines, header):
            cells = [cell.strip() for cell in row]
            if not columns:
                yield LogEntry(number, " ".join(cells))
            elif len(row) == 1 and cells[0] and not row[0].startswith(_DIRECTIVES):
                yield LogEntry(number, row[0])
            elif (
                len(row) > 1 and any(cells) and [cell.lstrip('\ufeff"').rstrip('"') for cell in cells] != header.columns
            ):
                yield records.entry(number, _record(file, number, row, columns, header.delimiter))


def _rows(lines: list[str], delimiter: str) -> list[list[str]]:
    return list(islice(csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 5))


def _are_names(columns: list[str]) -> bool:
    return all(_COLUMN_NAME.fullmatch(name) and len(name.split()) <= 4 and not is_level(name) for name in columns)


def _counted(file: File, text: io.TextIOWrapper) -> Iterator[str]:
    while line := text.readline(_MAX_CELL):
        file.consumed += len(line)
        yield line.replace("\0", "")


def _numbered_rows(lines: Iterator[str], header: Header) -> Iterator[tuple[int, list[str]]]:
    """A last line of our own comes out as a row unless a quote was left open, which would hide all rows after it."""
    csv.field_size_limit(max(csv.field_size_limit(), _MAX_CELL))
    reader = csv.reader(chain(lines, [_END]), delimiter=header.delimiter, skipinitialspace=True)
    number = first = max(header.line, 1)
    try:
        for row in reader:
            if row == [_END]:
                return
            if row and row[-1].endswith(_END):
                raise Refused(f"its CSV is broken or cut short: a quote that opens on line {number} is never closed")
            yield number, row
            number = first + reader.line_num
    except csv.Error as error:
        raise Refused(f"its CSV is broken on line {number} ({error})") from error


def _distinct(columns: list[str]) -> list[str]:
    names: list[str] = []
    for place, column in enumerate(columns, 1):
        names.append(column if column and column not in names else f"{column or 'column'} {place}")
    return names


def _record(file: File, number: int, row: list[str], columns: list[str], delimiter: str) -> dict[str, str]:
    while len(row) > len(columns) and not row[-1].strip():
        row.pop()
    if (surplus := len(row) - len(columns)) > 0:
        # Event Viewer gives its last column, the message, no heading.
        messages = roles_of(tuple(columns)).messages
        columns, surplus = (columns, surplus) if messages else ([*columns, "message"], surplus - 1)
        place = columns.index(messages[0] if messages else "message")
        if place < len(columns) - 1:
            file.remark("some rows have more cells than the header; the surplus was read as part of the message")
        row[place : place + surplus + 1] = [delimiter.join(row[place : place + surplus + 1])]
    return {column: cell.strip() for column, cell in zip(columns, row, strict=False)}
