"""The files in which Docker and Kubernetes keep what a container printed. Both split a long line into parts."""

import re
from collections.abc import Iterator
from typing import Any

from crumbs_core.parsing.log_times import ISO_TIME, moment_of
from crumbs_ingest.importers.formats.logs.entries import MAX_TEXT, LogEntry

CRI_LINE = re.compile(rf"({ISO_TIME}\S+) (stdout|stderr) ([PF])(?::\S*)? ?")
_DOCKER_KEYS = frozenset(("log", "stream", "time", "attrs"))
_DOCKER_PART = 16_000


def is_docker_record(record: dict[str, Any]) -> bool:
    """Whether Docker's `json-file` driver wrote it."""
    return isinstance(record.get("log"), str) and len(record) > 1 and record.keys() <= _DOCKER_KEYS


class ContainerLines:
    """Joins the parts of a line, between which the other stream's lines may come. A secret may span two parts."""

    def __init__(self) -> None:
        self._unfinished: dict[str, LogEntry] = {}

    def cri(self, line: int, match: re.Match[str]) -> LogEntry | None:
        """The entry that this line of a CRI log completes."""
        text = match.string[match.end() :].removesuffix("\n").removesuffix("\r")
        entry = LogEntry(line, text, moment_of(match[1]), attributes={"stream": match[2]})
        return self._joined(match[2], entry, finished=match[3] == "F")

    def docker(self, line: int, record: dict[str, Any], keeps_line_feeds: bool) -> LogEntry | None:
        """Docker ends each whole line with a line feed. Some shippers drop those, and then only the length tells."""
        text = record["log"]
        attributes: dict[str, Any] = {key: record[key] for key in ("stream", "attrs") if key in record}
        entry = LogEntry(line, text, moment_of(record.get("time")), attributes=attributes)
        finished = text.endswith("\n") or not (keeps_line_feeds or len(text) >= _DOCKER_PART)
        return self._joined(str(record.get("stream")), entry, finished)

    def unfinished(self) -> Iterator[LogEntry]:
        """The lines whose last part the file lacks."""
        yield from self._unfinished.values()

    def _joined(self, stream: str, entry: LogEntry, finished: bool) -> LogEntry | None:
        if start := self._unfinished.pop(stream, None):
            entry = start._replace(text=start.text + entry.text) if len(start.text) <= MAX_TEXT else start
        if finished:
            return entry
        self._unfinished[stream] = entry
        return None
