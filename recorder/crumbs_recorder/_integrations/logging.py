"""Log records, at the levels that the application has enabled. No handler is added, so its output stays the same."""

from __future__ import annotations

import logging
from typing import Any

from crumbs_recorder._app.exceptions import origin, record_exception
from crumbs_recorder._app.frames import locate
from crumbs_recorder._app.guard import guarded
from crumbs_recorder._app.hooks import patch
from crumbs_recorder._app.snapshot import plain_text, snapshot
from crumbs_recorder._app.steps import current, emit

_STANDARD = {*vars(logging.LogRecord("", 0, "", 0, "", (), None)), "message", "asctime", "color_message"}
_LEVELS = ((50, "critical"), (40, "error"), (30, "warning"), (20, "info"))
_MAX_MESSAGE = 64_000


def install(module: Any) -> None:
    @patch(module.Logger, "callHandlers")
    def call_handlers(original: Any, logger: logging.Logger, record: logging.LogRecord) -> None:
        try:
            original(logger, record)
        finally:
            _record(record)


@guarded
def _record(record: logging.LogRecord) -> None:
    error = record.exc_info[1] if isinstance(record.exc_info, tuple) else None
    step = current() or (origin(error) if error else None)
    data: dict[str, Any] = {
        "level": next((name for number, name in _LEVELS if record.levelno >= number), "debug"),
        "message": plain_text(_message(record), _MAX_MESSAGE),
    }
    path, own = locate(record.pathname)
    if own:
        data["caller"] = f"{path}:{record.lineno}"
    extra = {name: value for name, value in vars(record).items() if name not in _STANDARD}
    if extra:
        data["attributes"] = snapshot(extra)
    if error is not None:
        data["exception"] = type(error).__name__
        record_exception(error, handled=True, within=step)
    emit("log", str(record.name), data, step, ts=record.created, status="error" if record.levelno >= 40 else None)


def _message(record: logging.LogRecord) -> str:
    """The text that a handler made. If none did, the arguments' own `__str__` has not run, and we do not run it."""
    if isinstance(getattr(record, "message", None), str):
        return str.__str__(record.message)
    template = str(snapshot(record.msg)) if type(record.msg) is not str else record.msg
    if not record.args:
        return template
    arguments = snapshot(record.args)
    try:
        return str(template % (tuple(arguments) if isinstance(arguments, list) else arguments))
    except (TypeError, ValueError, KeyError):
        return f"{template} {arguments}"
