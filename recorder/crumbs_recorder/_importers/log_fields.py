"""The time of a log's line and, for a line of JSON, its level and message under the names that loggers use."""

from typing import Any, NamedTuple

import orjson

from crumbs_recorder._format.times import parse_time
from crumbs_recorder._importers.log_signs import TIMESTAMP

_TIMES = ("timestamp", "@timestamp", "time", "ts", "@t", "asctime", "datetime", "Timestamp")
_LEVELS = ("level", "levelname", "severity", "log.level", "level_name", "lvl", "@l", "Level", "LogLevel")
_MESSAGES = ("message", "msg", "event", "@m", "@mt", "log", "textPayload", "MESSAGE", "Message")
_NAMED = {
    **dict.fromkeys(("trace", "debug", "verbose"), "debug"),
    **dict.fromkeys(("info", "information", "notice"), "info"),
    **dict.fromkeys(("warn", "warning"), "warning"),
    **dict.fromkeys(("err", "error", "severe", "exception"), "error"),
    **dict.fromkeys(("crit", "critical", "fatal", "panic", "alert", "emergency"), "critical"),
}
_NUMBERED = {10: "debug", 20: "debug", 30: "info", 40: "warning", 50: "error", 60: "critical"}  # pino and bunyan


class Fields(NamedTuple):
    ts: float | None = None
    zoned: bool = False
    """Whether the time is certain. One without a zone is taken as UTC."""
    level: str | None = None
    message: str | None = None

    @property
    def failed(self) -> bool:
        return self.level in ("error", "critical")


def fields_of(line: str) -> Fields:
    if not line.startswith("{"):
        return Fields(*_moment(line))
    try:
        record = orjson.loads(line)
    except orjson.JSONDecodeError:
        return Fields()
    level, message = _first(record, _LEVELS), _first(record, _MESSAGES)
    return Fields(
        *_moment(_first(record, _TIMES)),
        _NAMED.get(level.lower()) if isinstance(level, str) else _NUMBERED.get(level),
        message if isinstance(message, str) else None,
    )


def _first(record: dict[str, Any], keys: tuple[str, ...]) -> Any:
    return next((record[key] for key in keys if isinstance(record.get(key), str | int | float)), None)


def _moment(given: str | float | None) -> tuple[float | None, bool]:
    if isinstance(given, int | float):
        # Seconds, or thousandths and so on of them: the unit that puts it in this century.
        seconds = next((given / unit for unit in (1, 1e3, 1e6, 1e9) if 9e8 < given / unit < 4e9), None)
        return seconds, seconds is not None
    if given and (match := TIMESTAMP.match(given)):
        try:
            return parse_time(match[1] + (match[2] or "").strip()), bool(match[2])
        except ValueError:
            pass
    return None, False
