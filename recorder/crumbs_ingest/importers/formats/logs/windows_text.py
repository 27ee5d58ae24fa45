"""Windows events as text: copied from Event Viewer, or printed by wevtutil, Get-WinEvent or Get-EventLog."""

import re
from collections.abc import Iterator

from crumbs_ingest.importers.file import File
from crumbs_ingest.importers.formats.logs.entries import MAX_TEXT, LogEntry, RecordReader, numbered_lines

_LOOKED_AT = 8000
_LIST = re.compile(rb"(?m)^(?:TimeCreated|TimeGenerated) +: |\A\s*(?:.*\n){0,5} {0,2}Log Name: .*\n *Source: ")
_TABLE = re.compile(rb"(?m)^ *(?:TimeCreated|Index +Time) .*Message\s*\n *-+ ")
_FIELD = re.compile(r"(?: {2})?([A-Z][\w ]{0,30}?) *:(?: +|$)")
_EVENT_NUMBER = re.compile(r"Event\[\d+\]:?")
_PROVIDER = re.compile(r" {3}ProviderName: (.+)")
_RULER = re.compile(r" *-+(?: +-+)+")


def is_list(file: File) -> bool:
    return _LIST.search(file.head, 0, _LOOKED_AT) is not None


def is_table(file: File) -> bool:
    return _TABLE.search(file.head, 0, _LOOKED_AT) is not None


def list_entries(file: File) -> Iterator[LogEntry]:
    """A `Name: value` on each line. An event ends where a name comes again."""
    records = RecordReader(file)
    record: dict[str, str] = {}
    start, name, indent = 0, "", 0
    for number, line in numbered_lines(file):
        line = line.rstrip("\r\n")
        field = _FIELD.match(line)
        numbered = _EVENT_NUMBER.fullmatch(line.strip())
        # The description is free text, in which a line may look like a field.
        in_description = name in ("Description", "Event Xml")
        if in_description and field and field[1] not in ("Log Name", "Event Xml"):
            field = None
        continues = not (field or numbered) and (in_description or not line[:indent].strip())
        if record and continues:
            if len(record[name]) <= MAX_TEXT:
                record[name] += "\n" + (line if in_description else line[indent:])
            continue
        if record and (not field or field[1] in record):
            yield _list_entry(records, start, record)
            record, name = {}, ""
        if field:
            start = start if record else number
            name, indent, record[field[1]] = field[1], field.end(), line[field.end() :]
        elif line.strip() and not numbered:
            yield LogEntry(number, line)
    if record:
        yield _list_entry(records, start, record)


def table_entries(file: File) -> Iterator[LogEntry]:
    """PowerShell's table: headings, a ruler of dashes that shows where the columns are, and rows."""
    records = RecordReader(file)
    columns: dict[str, int] = {}
    provider = headings = ""
    record: dict[str, str] = {}
    start = 0
    for number, line in numbered_lines(file):
        line = line.rstrip()
        named = _PROVIDER.match(line)
        if record and not named and not line[: columns["Message"]].strip():
            if len(record["Message"]) <= MAX_TEXT:
                record["Message"] += "\n" + line[columns["Message"] :]
            continue
        if record:
            yield records.entry(start, {key: value.strip() for key, value in record.items()})
            record = {}
        if named:
            provider = named[1]
        elif line.endswith(" Message") and line.lstrip().startswith(("TimeCreated ", "Index ")):
            headings = line
        elif headings and _RULER.fullmatch(line):
            columns, headings = {word[0]: word.start() for word in re.finditer(r"\S+", headings)}, ""
        elif columns and line.lstrip()[:1].isdecimal():
            start, record = number, _cells(line, columns) | {"ProviderName": provider}
        elif line:
            yield LogEntry(number, line)
    if record:
        yield records.entry(start, {key: value.strip() for key, value in record.items()})


def _list_entry(records: RecordReader, start: int, record: dict[str, str]) -> LogEntry:
    """The XML at the end of a copied event says the same again."""
    fields = {key: value.strip() for key, value in record.items() if key != "Event Xml" and value.strip() != "N/A"}
    return records.entry(start, fields)


def _cells(line: str, columns: dict[str, int]) -> dict[str, str]:
    """A number is aligned to the right, and may begin before its heading does."""
    starts = [0, *(line.rfind(" ", 0, start) + 1 if start < len(line) else start for start in [*columns.values()][1:])]
    return {name: line[start:end] for name, start, end in zip(columns, starts, [*starts[1:], None], strict=True)}
