"""Notes the settings that a run's code names, as `data.settings`: constants, configuration and the environment.

A flag that was flipped shows in no query or call, so only this lets a run be contrasted with those before it. The names
come from the code that a watched run ran. Only switches, numbers and short words are taken, since other text may be a
secret under a harmless name. None of the application's code runs here.
"""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Iterable, Iterator
from types import CodeType, ModuleType
from typing import Any

from crumbs_recorder._core.frames import locate
from crumbs_recorder._core.spans import Span
from crumbs_recorder._shared import real
from crumbs_recorder._shared.snapshot import stored_attributes

_MAX_SETTINGS = 24
_MAX_OPERATIONS = 1000
_DEPTH = 3
_CONSTANT = re.compile(r"[A-Z][A-Z0-9_]{2,}").fullmatch
_HOLDER = re.compile(r"_?(?:\w+_)?(?:settings?|config|conf|cfg|flags?|features?|options|app)").fullmatch
_WORD = re.compile(r"(?:(?:[A-Za-z][a-z]{0,15}|[A-Z]{2,5}|v?\d{1,6})(?:[ _./,:-]|$)){0,4}").fullmatch
_ABSENT: Any = object()
_ENVIRONMENT: Any = os.environ

_Place = tuple[str, Any, tuple[str, ...]]
"""A label, a namespace, and the names that lead from there to the value."""

_known: dict[str, list[_Place]] = {}


def learn(span: Span, ran: Iterable[CodeType]) -> None:
    """Remember the settings of an operation's code, also for those of its runs that are not watched."""
    if len(_known) >= _MAX_OPERATIONS:
        _known.clear()
    _known[span.event["name"]] = [place for code in ran for place in _places(code)][:_MAX_SETTINGS]


def note(span: Span) -> None:
    """Put the present values in the span's data."""
    for label, held, path in _known.get(span.event["name"], ()):
        for name in path:
            held = _variable(name) if held is _ENVIRONMENT else _members(held).get(name, _ABSENT)
        if _is_switch(held):
            span.data.setdefault("settings", {})[label] = held


def _variable(name: str) -> str | None:
    """An environment variable, read from behind `os.environ`, whose methods a test may have mocked."""
    value = _ENVIRONMENT._data.get(name.encode())
    return None if value is None else str(value, "utf-8", "replace")


@functools.lru_cache(maxsize=2048)
def _places(code: CodeType) -> list[_Place]:
    texts = [constant for constant in code.co_consts if type(constant) is str and len(constant) < 60]
    names, space = list(dict.fromkeys([*code.co_names, *texts])), _globals(code.co_filename)
    found: list[_Place] = []
    if "environ" in code.co_names or "getenv" in code.co_names:
        found += [(name, _ENVIRONMENT, (name,)) for name in _variables(code)]
    for name in code.co_names:
        held = space.get(name, _ABSENT)
        if _CONSTANT(name) and _is_switch(held):
            found.append((name, space, (name,)))
        elif _CONSTANT(name) or _HOLDER(name):
            found += [(".".join(path), space, path) for path in _inside(held, (name,), names)]
        elif type(held) is ModuleType and locate(str(vars(held).get("__file__") or "<none>"))[1]:
            found += [
                (f"{name}.{inner}", space, (name, inner)) for inner in filter(_CONSTANT, vars(held).keys() & names)
            ]
    return found


def _variables(code: CodeType) -> Iterator[str]:
    """The names that follow `environ` or `getenv`."""
    import dis

    words = [
        instruction.argval
        for instruction in dis.get_instructions(code)
        if type(instruction.argval) is str and instruction.argval != "get"
    ]
    return (name for lead, name in zip(words, words[1:]) if lead in ("environ", "getenv") and _CONSTANT(name))


def _inside(holder: Any, path: tuple[str, ...], names: list[str]) -> Iterator[tuple[str, ...]]:
    members = _members(holder)
    for name in names:
        if name in members and _is_switch(members[name]):
            yield (*path, name)
        elif name in members and len(path) < _DEPTH:
            yield from _inside(members[name], (*path, name), names)


def _members(holder: Any) -> dict[str, Any]:
    """A dictionary's entries, or the attributes that an object stores, as a plain dictionary."""
    kind = type(holder)
    if kind is dict:
        return holder  # type: ignore[no-any-return]
    if issubclass(kind, dict):
        return dict(dict.items(holder))
    stored = vars(holder) if kind is ModuleType else stored_attributes(holder)
    return _members(stored["_wrapped"]) if "_wrapped" in stored else stored  # Django's settings are lazy


def _is_switch(value: Any) -> bool:
    kind = type(value)
    if kind is str:
        return _WORD(value) is not None
    return value is None or kind is bool or ((kind is int or kind is float) and -1e12 < value < 1e12)


@functools.lru_cache(maxsize=1024)
def _globals(filename: str) -> dict[str, Any]:
    spaces = (vars(module) for module in list(real.modules.values()) if type(module) is ModuleType)
    return next((space for space in spaces if space.get("__file__") == filename), {})
