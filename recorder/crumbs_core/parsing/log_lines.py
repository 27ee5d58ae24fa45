"""A log's line taken apart: what a collector put before it, and the text or JSON that the program wrote."""

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import orjson

from crumbs_core.parsing.log_exceptions import ExceptionFinder
from crumbs_core.parsing.log_fields import LogFields
from crumbs_core.parsing.log_signs import Sign, sign_of
from crumbs_core.parsing.log_times import ISO_TIME, SYSLOG_TIME, ZONE, Moment, moment_of

FAILED_LEVELS = ("error", "critical")
_BY_LEVEL = {"error": Sign.ERROR, "critical": Sign.ERROR, "warning": Sign.HINT, "debug": Sign.ROUTINE}
_NO_LEVEL = r"(?!(?i:err|fatal|crit|warn|fail))"
# Who wrote the line, as `gh run view --log`, `docker compose logs` and `kubectl logs --prefix` say it.
_ORIGIN = re.compile(
    r"[^\t]{1,100}+\t[^\t]{1,100}+\t\ufeff?(?=\d{4}-)"
    rf"|{_NO_LEVEL}(?P<container>[a-z][\w.-]{{0,100}}+)(?:(?<=\d) +| {{2,}})\|(?: |$)"
    r"|\[(?P<pod>pod/\S+)\] "
).match
# The time, in the forms of most programs and of journalctl's short outputs.
_TIME = re.compile(
    rf"\[?(?P<iso>{ISO_TIME}{ZONE}?)\]? ?"
    rf"|(?P<full>[A-Z][a-z]{{2}} {ISO_TIME} \S+) "
    rf"|(?P<short>{SYSLOG_TIME}|\d{{10}}\.\d{{6}}) "
    r"|\[ *\d+\.\d{6}[^\]]{0,20}\] "
)
_PROCESS = re.compile(rf"{_NO_LEVEL}[\w.-]++ (?P<process>[^\s\[]++\[\d+\]|kernel):(?: |$)").match
_SPELLED_CODES = re.compile(r"\^\[\[[0-9;]*[A-Za-z]")  # as `gh run view --log` prints them

Judged = tuple[str, Sign, tuple[int, str] | None]
"""A line, its sign, and what `ExceptionFinder.add` said to it."""


class LogLine(NamedTuple):
    prefix: str
    text: str
    """What follows the prefix."""
    source: str
    """The container or process that the prefix names."""
    time: str | None
    """The time in the prefix."""
    fields: LogFields | None
    """If the text is a JSON object."""

    @property
    def level(self) -> str | None:
        return self.fields.level if self.fields else None

    @property
    def moment(self) -> Moment | None:
        stamped = moment_of(self.time) if self.time else None
        return stamped if not self.fields or (stamped and stamped.zoned) else self.fields.moment() or stamped


def parse_line(line: str) -> LogLine:
    """Of a line that carriage returns redraw, only what a terminal would show last is read."""
    if "\n" not in line:
        line = line.rpartition("\r")[2]
    if "^[" in line:
        line = _SPELLED_CODES.sub("", line)
    start, source, time = 0, "", None
    if origin := _ORIGIN(line):
        start, source = origin.end(), origin["container"] or origin["pod"] or ""
    if stamp := _TIME.match(line, start):
        start, time = stamp.end(), stamp["iso"] or stamp["full"] or stamp["short"]
        if process := _PROCESS(line, start):
            start, source = process.end(), process["process"]
    text = line[start:]
    return LogLine(line[:start], text, source, time, _fields(text) if text.startswith("{") else None)


def judge(line: LogLine, data: Mapping[str, Any], finder: ExceptionFinder, place: int) -> list[Judged]:
    """Each line of an entry's message and stack trace, counted from `place`. `data` is that of the entry's event.

    A level overrules what the words say.
    """
    if not (line.fields or "attributes" in data or "level" in data or "\n" in line.text):  # the usual line of text
        sign = sign_of(line.text)
        return [(line.text, sign, finder.add(place, line.text, sign, line.source))]
    level = None if data.get("default_level") else line.level or data.get("level")
    trusts_words = not level or level in FAILED_LEVELS
    source = str(data.get("source") or line.source)
    judged = []
    for offset, text in enumerate(_texts(line, data.get("attributes"))):
        if level and not offset:
            sign = _BY_LEVEL.get(str(level), Sign.NONE)
        else:
            sign = sign_of(text) if trusts_words else Sign.NONE
        judged.append((text, sign, finder.add(place + offset, text, sign, source) if trusts_words else None))
    return judged


def _texts(line: LogLine, attributes: Any) -> list[str]:
    text = f"{line.fields.message or line.text}\n{line.fields.stack}".strip() if line.fields else line.text
    if isinstance(attributes, dict):
        around = LogFields(attributes)
        text = f"{text or as_pairs(around.others)}\n{around.stack}"
    if "\n" not in text:
        return [text]
    return [part.rpartition("\r")[2] for part in map(str.rstrip, text.split("\n")) if part] or [""]


def as_pairs(values: Mapping[str, Any]) -> str:
    """Fields as `name=value`, without the journal's many own ones, whose names start with an underscore."""
    shown = ((name, value) for name, value in values.items() if not name.startswith("_"))
    return " ".join(f"{name}={value if isinstance(value, str) else json.dumps(value)}" for name, value in shown)


def _fields(text: str) -> LogFields | None:
    try:
        return LogFields(orjson.loads(text))
    except orjson.JSONDecodeError:
        return None
