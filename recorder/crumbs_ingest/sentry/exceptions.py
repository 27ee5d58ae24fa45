"""The exceptions of a Sentry event, with their frames and locals."""

import ast
import re
import warnings
from typing import Any

from crumbs_core.parsing.loose_values import text
from crumbs_core.parsing.stacks import locate
from crumbs_ingest.sentry.values import mapping, objects, present
from crumbs_recorder._shared.snapshot import snapshot

_MAX_CHAIN = 8
_OUTER_FRAMES, _INNER_FRAMES = 15, 45
_MAX_LOCALS = 40
_PYTHON_LITERAL = re.compile(r"""'.*'|".*"|-?\d{1,18}(?:\.\d+)?|None|True|False""")


def exception_data(event: dict[str, Any]) -> dict[str, Any] | None:
    """The data of an `exception` event, or None for a message. Sentry lists the exception that was raised last."""
    given = event.get("exception")
    exceptions = objects(given) or ([given] if isinstance(given, dict) and given.get("type") else [])
    if not exceptions:
        return None
    raised = next((item for item in exceptions if _mechanism(item).get("exception_id") == 0), exceptions[-1])
    chain = [item for item in reversed(exceptions) if item is not raised][:_MAX_CHAIN]
    if not mapping(raised.get("stacktrace")).get("frames"):  # native and mobile SDKs give the stack with its thread
        crashed = (thread for thread in objects(event.get("threads")) if thread.get("crashed"))
        raised = raised | {"stacktrace": next(crashed, event).get("stacktrace")}
    handled = _mechanism(raised).get("handled")
    is_python = event.get("platform") == "python"
    return present(
        _thrown(raised, is_python)
        | {"handled": handled if isinstance(handled, bool) else None}
        | {"chain": [_thrown(item, is_python) | {"relation": _relation(item)} for item in chain]}
    )


def _mechanism(exception: dict[str, Any]) -> dict[str, Any]:
    return mapping(exception.get("mechanism"))


def _relation(exception: dict[str, Any]) -> str | None:
    """Older SDKs for Python do not say whether an exception caused the next, or only came before it."""
    source = text(_mechanism(exception).get("source"))
    if not source:
        return None
    if source == "__context__":
        return "context"
    return "member" if source.endswith("]") else "cause"


def _thrown(exception: dict[str, Any], is_python: bool) -> dict[str, Any]:
    frames = objects(mapping(exception.get("stacktrace")).get("frames"))
    cut = max(0, len(frames) - _OUTER_FRAMES - _INNER_FRAMES)
    del frames[_OUTER_FRAMES : _OUTER_FRAMES + cut]
    if any(frame.get("in_app") for frame in frames):  # some SDKs mark only the application's own
        frames = [{"in_app": False} | frame for frame in frames]
    return present(
        {
            "type": text(exception.get("type")) or "Error",
            "message": text(exception.get("value")),
            "frames": [_frame(frame, is_python) for frame in frames],
            "frames_cut": cut or None,
        }
    )


def _frame(frame: dict[str, Any], is_python: bool) -> dict[str, Any]:
    path, own = locate(text(frame.get("filename") or frame.get("abs_path") or frame.get("module")))
    line, column, in_app = frame.get("lineno"), frame.get("colno"), frame.get("in_app")
    if not isinstance(in_app, bool):
        in_app = own and locate(text(frame.get("abs_path")))[1]
    variables = list(mapping(frame.get("vars")).items())
    shown = [(name, value) for name, value in variables if not name.startswith("__")][:_MAX_LOCALS]
    return present(
        {
            "file": path,
            "line": line if isinstance(line, int) else None,
            "column": column if isinstance(column, int) else None,
            "function": text(frame.get("function"))
            .removesuffix("?")
            .removesuffix("."),  # `?` means that it has no name
            "source": text(frame.get("context_line"), 1000).strip(),
            "in_app": in_app,
            "locals": {name: snapshot(_from_repr(value) if is_python else value) for name, value in shown},
        }
    )


def _from_repr(value: Any) -> Any:
    """The Python SDK sends each plain value as its `repr`. Redaction must see a secret without the quotes."""
    if isinstance(value, dict):
        return {key: _from_repr(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_from_repr(item) for item in value]
    if not (isinstance(value, str) and _PYTHON_LITERAL.fullmatch(value)):
        return value
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(value)
    except (ValueError, SyntaxError, TypeError, MemoryError):
        return value
