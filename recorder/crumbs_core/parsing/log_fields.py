"""The time, level and message of a structured log record, under the names that loggers and exports give them."""

import functools
import re
from typing import Any, NamedTuple

from crumbs_core.parsing.log_times import Moment, moment_of

# Names are compared in lower case and without punctuation. The earlier ones are preferred.
_TIMES = (
    *("tsns", "timestamp", "@timestamp", "time", "ts", "@t", "asctime", "datetime", "date", "dateandtime"),
    *("timecreated", "timegenerated", "realtimetimestamp", "datumunduhrzeit", "dateetheure", "fechayhora"),
)
_LEVELS = (
    *("level", "levelname", "severity", "severitytext", "loglevel", "lvl", "@l", "@level", "leveldisplayname"),
    *("entrytype", "detectedlevel", "status", "ebene", "niveau", "nivel"),
)
_MESSAGES = (
    *("message", "msg", "@message", "event", "@m", "@mt", "log", "textpayload", "shortmessage", "line", "content"),
    *("body", "raw", "description"),
)
_STACKS = (
    "stack",
    "stacktrace",
    "errorstacktrace",
    "errorstack",
    "errstack",
    "excinfo",
    "exception",
    "@x",
    "traceback",
)
_SOURCES = ("providername", "service", "servicename", "source", "logstreamname", "@logstream", "quelle")
_NESTED = ("log", "err", "error", "service", "jsonPayload", "attributes", "fields", "labels")
_PUNCTUATION = re.compile(r"[\s_.-]|[(\[].*")
_NAMED = {
    **dict.fromkeys(("trace", "debug", "dbg", "verbose"), "debug"),
    **dict.fromkeys(("info", "inf", "information", "informational", "notice", "informationen", "información"), "info"),
    **dict.fromkeys(("warn", "wrn", "warning", "warnung", "avertissement", "advertencia"), "warning"),
    **dict.fromkeys(("err", "error", "severe", "exception", "fehler", "erreur"), "error"),
    **dict.fromkeys(("crit", "critical", "fatal", "panic", "alert", "emerg", "emergency"), "critical"),
    **dict.fromkeys(("kritisch", "critique", "crítico"), "critical"),
}
SYSLOG_LEVELS = dict(zip("01234567", ["critical"] * 3 + ["error", "warning", "info", "info", "debug"], strict=True))
_WINDOWS_LEVELS = dict(zip("012345", ("info", "critical", "error", "warning", "info", "debug"), strict=True))
_PINO_LEVELS = {"10": "debug", "20": "debug", "30": "info", "40": "warning", "50": "error", "60": "critical"}


class Roles(NamedTuple):
    """The keys of a record, or the columns of a table, that may hold each thing."""

    times: list[str]
    levels: list[str]
    messages: list[str]
    stacks: list[str]
    sources: list[str]
    numbered_levels: dict[str, str]


class LogFields:
    """A record, read as far as it is asked for."""

    def __init__(self, record: dict[str, Any]) -> None:
        self.record = record
        self._flat = _flattened(record)
        self._roles = roles_of(tuple(self._flat))

    @property
    def level(self) -> str | None:
        for key in self._roles.levels:
            given = str(self._flat[key]).strip().lower()
            if level := _NAMED.get(given) or (key.lower() != "status" and self._roles.numbered_levels.get(given)):
                return level
        return None

    @property
    def times(self) -> list[Any]:
        """What stands where a time may. A date and a clock in columns of their own are joined."""
        given = [self._flat[key] for key in self._roles.times if self._flat[key]]
        return [*given, f"{given[1]} {given[0]}"] if len(given) == 2 else given

    def moment(self, day_first: bool | None = None) -> Moment | None:
        """The first time that has a zone, or else the first."""
        first = None
        for given in self.times:
            if (found := moment_of(given, day_first)) and found.zoned:
                return found
            first = first or found
        return first

    @property
    def message_key(self) -> str | None:
        return self._first_text(self._roles.messages)

    @property
    def message(self) -> str:
        return self._text(self.message_key)

    @property
    def stack(self) -> str:
        return self._text(self._first_text(self._roles.stacks))

    @property
    def source(self) -> str:
        return self._text(self._first_text(self._roles.sources))

    @property
    def others(self) -> dict[str, Any]:
        """The values that the level, the message and the stack do not tell."""
        told = {self.message_key, self._first_text(self._roles.stacks), *(self._roles.levels[:1] if self.level else ())}
        return {key: value for key, value in self._flat.items() if key not in told}

    def _first_text(self, keys: list[str]) -> str | None:
        return next((key for key in keys if isinstance(self._flat[key], str) and self._flat[key]), None)

    def _text(self, key: str | None) -> str:
        return "" if key is None else str(self._flat[key])


def is_level(word: str) -> bool:
    """Whether it is the name of a level, such as `WARN`."""
    return word.lower() in _NAMED


@functools.lru_cache(256)
def roles_of(keys: tuple[str, ...]) -> Roles:
    """A nested key, such as `log.level`, counts by its whole name, and after all others by its last part."""
    names = {_PUNCTUATION.sub("", key.lower()): key for key in reversed(keys)}
    inner = {_PUNCTUATION.sub("", key.rpartition(".")[2].lower()): key for key in reversed(keys) if "." in key}

    def having(wanted: tuple[str, ...]) -> list[str]:
        return list(dict.fromkeys(known[name] for known in (names, inner) for name in wanted if name in known))

    if "providername" in names:
        numbered = _WINDOWS_LEVELS
    elif "shortmessage" in names:  # GELF
        numbered = SYSLOG_LEVELS
    else:
        numbered = _PINO_LEVELS
    return Roles(having(_TIMES), having(_LEVELS), having(_MESSAGES), having(_STACKS), having(_SOURCES), numbered)


def _flattened(record: dict[str, Any]) -> dict[str, Any]:
    flat = record
    for key in filter(record.__contains__, _NESTED):
        if isinstance(record[key], dict):
            flat = {name: value for name, value in flat.items() if name != key}
            flat |= {f"{key}.{name}": value for name, value in record[key].items()}
    return flat
