"""Django's `sensitive_variables` and `sensitive_post_parameters`. Unlike Django, we heed them with DEBUG on too."""

from __future__ import annotations

import functools
from contextlib import suppress
from types import FrameType, FunctionType
from typing import Any
from weakref import WeakKeyDictionary

from crumbs_recorder._core import sensitive
from crumbs_recorder._http.server import REQUEST_KEY
from crumbs_recorder._patching.guard import guarded

_VARIABLES, _PARAMETERS = "sensitive_variables_wrapper", "sensitive_post_parameters_wrapper"
_MAX_WRAPPERS = 200

_view_marks: WeakKeyDictionary[FunctionType, list[tuple[str, ...]]] = WeakKeyDictionary()


def follow_marks(decorators: Any) -> None:
    """Start once the module with the decorators is imported."""
    coroutines = getattr(decorators, "coroutine_functions_to_sensitive_variables", {})
    sensitive.read_marks_with(functools.partial(_read_frame, coroutines), (_VARIABLES, _PARAMETERS))


def scope_or_environ(request: Any) -> Any:
    """The ASGI scope or the WSGI environ of one of Django's requests."""
    return getattr(request, "scope", None) or request.META


def _read_frame(coroutines: dict[int, Any], frame: FrameType) -> tuple[str, ...] | None:
    code = frame.f_code
    if code.co_name == _VARIABLES:
        return tuple(frame.f_locals.get("variables", ()))
    if code.co_name == _PARAMETERS:
        mark_after_view(frame.f_locals.get("request"))
    elif coroutines and code.co_flags & sensitive.IS_COROUTINE:  # Django wraps no coroutine function, and keeps a table
        names = coroutines.get(hash(f"{code.co_filename}:{code.co_firstlineno}"))
        return () if names == "__ALL__" else names
    return None


@guarded
def mark_before_view(request: Any, view: Any) -> None:
    """Apply a view's marks in advance, since a CSRF check or a login check may keep its decorator from running."""
    if type(view) is FunctionType:
        if view not in _view_marks:
            _view_marks[view] = _find_marks(view)
        for names in _view_marks[view]:
            _mark(request, names)


@guarded
def mark_after_view(request: Any) -> None:
    """Apply the mark that a decorator has left on the request."""
    names = getattr(request, "__dict__", {}).get("sensitive_post_parameters")
    if names:
        _mark(request, () if names == "__ALL__" else names)


@guarded
def declare_parameters(request: Any) -> None:
    """Declare the marked values if Django has parsed them. Our copy of a long body may lack some."""
    recorded, posted = scope_or_environ(request).get(REQUEST_KEY), vars(request).get("_post")
    names = recorded and recorded.span.data.get("sensitive_parameters")
    if names is not None and isinstance(posted, dict):
        for name, values in dict.items(posted):
            if name in names or not names:
                sensitive.declare(values, recorded.span)
                sensitive.declare_fields([name], recorded.span)


def _mark(request: Any, names: tuple[str, ...]) -> None:
    if recorded := scope_or_environ(request).get(REQUEST_KEY):
        recorded.mark_parameters(names)
        declare_parameters(request)


def _find_marks(view: FunctionType) -> list[tuple[str, ...]]:
    """The arguments of each `sensitive_post_parameters` among the functions that a view and its methods close over."""
    pending: list[Any] = [view]
    for base in getattr(vars(view).get("view_class") or vars(view).get("cls"), "__mro__", ()):
        pending += [vars(base).get(method) for method in ("dispatch", "post")]
    marks = []
    seen: set[FunctionType] = set()
    while pending and len(seen) < _MAX_WRAPPERS:
        function = pending.pop()
        if type(function) is not FunctionType or function in seen:
            continue
        seen.add(function)
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
            with suppress(ValueError):  # an empty cell
                held = cell.cell_contents
                if name == "parameters" and function.__globals__.get("__name__") == "django.views.decorators.debug":
                    marks.append(held)
                pending += held[:_MAX_WRAPPERS] if type(held) in (list, tuple) else [held]
    return marks
