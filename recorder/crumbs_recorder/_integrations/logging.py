"""Log records, at the levels that the application has enabled. No handler is added, so its output stays the same."""

from __future__ import annotations

import functools
import logging
from types import FunctionType
from typing import Any

from crumbs_recorder._core.frames import locate
from crumbs_recorder._core.spans import current, emit
from crumbs_recorder._execution.exceptions import record_exception, span_of
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._shared import real
from crumbs_recorder._shared.snapshot import plain_text, snapshot

_STANDARD_ATTRIBUTES = {
    *("name", "msg", "args", "message", "color_message", "levelname", "levelno", "exc_info", "exc_text", "stack_info"),
    *("pathname", "filename", "module", "lineno", "funcName", "created", "msecs", "relativeCreated", "asctime"),
    *("thread", "threadName", "process", "processName", "taskName"),
}
_LEVELS = {logging.CRITICAL: "critical", logging.ERROR: "error", logging.WARNING: "warning", logging.INFO: "info"}
_MAX_MESSAGE = 64_000


def install(module: Any) -> None:
    original, now, record_event = module.Logger.callHandlers, real.now, _record

    def call_handlers(self: logging.Logger, record: logging.LogRecord) -> None:
        moment = now()  # `record.created` comes from a clock that a test may have frozen
        try:
            original(self, record)
        finally:
            record_event(record, moment)

    # Handlers such as structlog's and Loguru's find the caller by skipping the frames of `logging`, so this is one.
    code = call_handlers.__code__.replace(co_filename=module.__file__, co_firstlineno=original.__code__.co_firstlineno)
    disguised = FunctionType(code, vars(module), closure=call_handlers.__closure__)
    module.Logger.callHandlers = functools.update_wrapper(disguised, original)


@guarded
def _record(record: logging.LogRecord, moment: float) -> None:
    error = record.exc_info[1] if isinstance(record.exc_info, tuple) else None
    # asyncio reports a task's exception when the task is collected, which may be in the midst of other work.
    reported = span_of(error) if error and record.name == "asyncio" else None
    span = reported or current() or (span_of(error) if error else None)
    data: dict[str, Any] = {
        "level": next((name for number, name in _LEVELS.items() if record.levelno >= number), "debug"),
        "message": plain_text(_message(record), _MAX_MESSAGE),
    }
    path, own = locate(record.pathname)
    if own:
        data["caller"] = f"{path}:{record.lineno}"
    extra = {name: value for name, value in vars(record).items() if name not in _STANDARD_ATTRIBUTES}
    if record.name == "rq.worker":  # a job's arguments, without the names by which a password is known
        extra.pop("arguments", None)
    if extra:
        data["attributes"] = snapshot(extra)
    if error is not None:
        data["exception"] = type(error).__name__
        if not reported:  # asyncio logs the exceptions of tasks and callbacks, which nothing has caught
            record_exception(error, handled=record.name != "asyncio", within=span)
    emit("log", str(record.name), data, span, ts=moment, status="error" if record.levelno >= logging.ERROR else None)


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
