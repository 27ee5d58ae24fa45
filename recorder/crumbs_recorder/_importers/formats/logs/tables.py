"""Logs that a service or a spreadsheet exported as CSV, with commas, semicolons or tabs."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from crumbs_recorder._importers.errors import Refused
from crumbs_recorder._importers.file import File
from crumbs_recorder._importers.formats.logs.entries import Entry, RecordReader
from crumbs_recorder._importers.log_fields import roles_of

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
    """The first row that names a log's columns or, in a file that is called a table, any columns."""
    lines = list(islice(io.StringIO(file.head.decode("utf-8", "ignore"), newline=""), _TITLE_LINES + 100))
    is_named_so = file.name.lower().endswith((".csv", ".tsv"))
    found = []
    for place, line in enumerate(lines[:_TITLE_LINES]):
        for delimiter in (mark for mark in _DELIMITERS if mark in line):
            cells, *below = _rows(lines[place:], delimiter)
            columns = [cell.strip() for cell in cells]
            named = [column for column in columns if column]
            if len(named) < 2 or not all(map(_COLUMN_NAME.fullmatch, named)):
                continue
            roles = roles_of(tuple(columns))
            known = sum(map(bool, (roles.times, roles.levels, roles.messages)))
            first = next((row for row in below if any(row)), [])
            fits = len(first) >= len(named)
            if is_named_so or (fits and (known >= 2 or (place == 0 and _is_table(columns, below)))):
                found.append(
                    ((known >= 2, fits, len(named), -place), Header(place + 1, delimiter, columns, known >= 2))
                )
    return max(found)[1] if found else None


def table_entries(file: File, header: Header) -> Iterator[Entry]:
    """Each row as a record. The lines above the header, and rows of one cell, are plain lines."""
    records, columns = RecordReader(file), _distinct(header.columns)
    with file.open() as stream:
        lines = _counted(file, io.TextIOWrapper(stream, "utf-8", newline=""))
        for number, line in enumerate(islice(lines, header.line - 1), 1):
            if line.strip(f'{header.delimiter}" \r\n') and not line.lstrip('"').startswith(_DIRECTIVES):
                yield Entry(number, line)
        for number, row in _numbered_rows(lines, header):
            cells = [cell.strip() for cell in row]
            if len(row) == 1 and cells[0] and not row[0].startswith(_DIRECTIVES):
                yield Entry(number, row[0])
            elif (
                len(row) > 1 and any(cells) and [cell.lstrip('\ufeff"').rstrip('"') for cell in cells] != header.columns
            ):
                yield records.entry(number, _record(file, number, row, columns, header.delimiter))


def _rows(lines: list[str], delimiter: str) -> list[list[str]]:
    return list(islice(csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 5))


def _is_table(columns: list[str], below: list[list[str]]) -> bool:
    """Under any name, short headings above rows of as many cells are a table."""
    rows = [row for row in below if row]
    short = all(0 < len(column.split()) <= 3 for column in columns)
    return short and len(columns) > 2 and all(len(row) == len(columns) for row in rows)


def _counted(file: File, text: io.TextIOWrapper) -> Iterator[str]:
    while line := text.readline(_MAX_CELL):
        file.consumed += len(line)
        yield line.replace("\0", "")


def _numbered_rows(lines: Iterator[str], header: Header) -> Iterator[tuple[int, list[str]]]:
    """A last line of our own comes out as a row unless a quote was left open, which would hide all rows after it."""
    csv.field_size_limit(max(csv.field_size_limit(), _MAX_CELL))
    reader = csv.reader(chain(lines, [_END]), delimiter=header.delimiter, skipinitialspace=True)
    number = header.line
    try:
        for row in reader:
            if row == [_END]:
                return
            if row and row[-1].endswith(_END):
                raise Refused(f"its CSV is broken or cut short: a quote that opens on line {number} is never closed")
            yield number, row
            number = header.line + reader.line_num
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
