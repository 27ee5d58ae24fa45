"""Windows events as XML: saved by Event Viewer or wevtutil, or by PowerShell's Export-Clixml or ConvertTo-Xml."""

import re
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from crumbs_ingest.importers.errors import Refused
from crumbs_ingest.importers.file import File
from crumbs_ingest.importers.formats.logs.entries import LogEntry, RecordReader
from crumbs_ingest.importers.xml_text import use_declared_encoding, well_formed

_OPENING = re.compile(
    rb"\s*(?:<\?xml[^>]*>\s*)?"
    rb"(?:(?:<\w+>\s*)?<Event\s+xmlns=.http://schemas\.microsoft\.com/win/|<Obj[\s\S]*Diagnostics\.Event)"
)
_DECLARATION = re.compile(rb"<\?xml[^>]*>")
_ESCAPED = re.compile(r"_x([0-9A-F]{4})_")
_RECORDS = ("Event", "Obj", "Object")
_PIECE = 2**16
_MAX_RECORD_TAGS = 100_000


def is_event_xml(file: File) -> bool:
    return _OPENING.match(file.head) is not None


def xml_entries(file: File) -> Iterator[LogEntry]:
    """An entry for each outermost `Event` or object."""
    records = RecordReader(file)
    record: Element | None = None
    start = tags = 0
    for line, kind, element in _parse(file):
        element.tag = element.tag.rpartition("}")[2]
        if record is None and kind == "start" and element.tag in _RECORDS:
            record, start, tags = element, line, 0
        elif element is record:
            yield records.entry(start, _event(record) if record.tag == "Event" else _object(record))
            record.clear()
            record = None
        elif (tags := tags + 1) > 2 * _MAX_RECORD_TAGS:
            raise Refused(f"an event in it has more than {_MAX_RECORD_TAGS:,} tags")


def _parse(file: File) -> Iterator[tuple[int, str, Element]]:
    """wevtutil writes no root, so all is put into one. That also makes a document type, with its entities, an error."""
    use_declared_encoding(file)
    parser: ElementTree.XMLPullParser[Element] = ElementTree.XMLPullParser(("start", "end"))
    try:
        parser.feed(b"<root>")
        for number, line in file.lines():
            line = well_formed(_DECLARATION.sub(b"", line))
            for start in range(0, len(line), _PIECE):
                parser.feed(line[start : start + _PIECE])
                events: Any = parser.read_events()
                yield from ((number, kind, element) for kind, element in events)
        parser.feed(b"</root>")
        parser.close()
    except ElementTree.ParseError as error:
        raise Refused(f"its XML is broken or cut short ({error})") from error


def _event(event: Element) -> dict[str, Any]:
    """Without the rendered message, the values that have no name are the message."""
    named: dict[str, str] = {}
    unnamed: list[str] = []
    for item in (*event.iterfind("EventData/Data"), *event.iterfind("UserData/*/*")):
        if name := item.get("Name") or (item.tag != "Data" and item.tag):
            named[name] = item.text or ""
        elif item.text:
            unnamed.append(item.text)
    provider, time = event.find("System/Provider"), event.find("System/TimeCreated")
    return {
        "ProviderName": "" if provider is None else provider.get("Name", ""),
        "TimeCreated": "" if time is None else time.get("SystemTime", ""),
        **{tag: event.findtext(f"System/{tag}", "").strip() for tag in ("Level", "EventID", "Channel", "Computer")},
        "Message": event.findtext("RenderingInfo/Message") or ", ".join(unnamed),
        "EventData": named or "",
    }


def _object(given: Element) -> dict[str, Any]:
    properties = (*given.iterfind("Props/*"), *given.iterfind("MS/*"), *given.iterfind("Property"))
    return {
        item.get("N") or item.get("Name", ""): _ESCAPED.sub(
            lambda code: chr(int(code[1], 16)), item.findtext("ToString") or item.text or ""
        ).strip()
        for item in properties
    }
