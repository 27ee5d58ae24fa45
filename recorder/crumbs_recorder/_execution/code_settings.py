"""Notes the settings that a run's code names, as `data.settings`: constants, configuration and the environment.

A flag that was flipped shows in no query or call, so only this lets a run be compared with those before it. The names
come from the code that the run ran. Only booleans, numbers and short words are taken, since other text may be a
secret under a harmless name. None of the application's code runs here.
"""

from __future__ import annotations

import dis
import functools
import os
import re
import weakref
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from types import CodeType, ModuleType, SimpleNamespace
from typing import Any

from crumbs_recorder._core.frames import locate
from crumbs_recorder._core.spans import Span
from crumbs_recorder._execution.probes import Function
from crumbs_recorder._shared import real
from crumbs_recorder._shared.snapshot import stored_attributes

_MAX_SETTINGS = 24
_DEPTH = 3
_MAX_KEY = 60
_MAX_NUMBER = 1e12
_CONSTANT = re.compile(r"[A-Z][A-Z0-9_]{2,}").fullmatch
_CONFIG_NAME = re.compile(r"_?(?:\w+_)?(?:settings?|config|conf|cfg|flags?|features?|options|app)").fullmatch
_WORD = re.compile(r"(?:(?:[A-Za-z][a-z]{0,15}|[A-Z]{2,5}|v?\d{1,6})(?:[ _./,:-]|$)){0,4}").fullmatch
_ABSENT: Any = object()
_ENVIRONMENT: Any = os.environ

Setting = tuple[str, Any, tuple[str, ...]]
"""A label, the environment or a weak reference to a module, and the names that lead from there to the value."""


def named_by(ran: Iterable[Function]) -> list[Setting]:
    """The first settings that some code names."""
    return list(islice((setting for function in ran for setting in _settings_named_by(function)), _MAX_SETTINGS))


def note(span: Span, settings: list[Setting]) -> None:
    """Put the present values of some settings in the span's data."""
    for label, value, path in settings:
        value = value if value is _ENVIRONMENT else value()
        for name in path:
            value = _variable(name) if value is _ENVIRONMENT else members_of(value).get(name, _ABSENT)
        if _is_safe_value(value):
            span.data.setdefault("settings", {})[label] = value


def _variable(name: str) -> str | None:
    """An environment variable, read from behind `os.environ`, whose methods a test may have mocked."""
    value = _ENVIRONMENT._data.get(name.encode())
    return None if value is None else str(value, "utf-8", "replace")


@functools.lru_cache(maxsize=16384)
def _settings_named_by(function: Function) -> list[Setting]:
    code = function.code
    if code is None:
        return []
    texts = [constant for constant in code.co_consts if type(constant) is str and len(constant) < _MAX_KEY]
    names, module = list(dict.fromkeys([*code.co_names, *texts])), _module(code.co_filename)
    namespace = members_of(module())
    found: list[Setting] = []
    if "environ" in code.co_names or "getenv" in code.co_names:
        found += [(name, _ENVIRONMENT, (name,)) for name in _variables(code)]
    for name in _global_names(code):
        value = namespace.get(name, _ABSENT)
        if _CONSTANT(name) and _is_safe_value(value):
            found.append((name, module, (name,)))
        elif _CONSTANT(name) or _CONFIG_NAME(name):
            found += [(".".join(path), module, path) for path in _inside(value, (name,), names)]
        elif type(value) is ModuleType and locate(str(vars(value).get("__file__") or "<none>"))[1]:
            found += [
                (f"{name}.{inner}", module, (name, inner)) for inner in filter(_CONSTANT, vars(value).keys() & names)
            ]
    return [setting for setting in found if setting[2][-1] != "TYPE_CHECKING"]


def _global_names(code: CodeType) -> list[str]:
    """`co_names` also has the attributes that the code reads. `dis.get_instructions` would be much slower."""
    places, high, instructions = set(), 0, code.co_code
    for operation, argument in zip(instructions[::2], instructions[1::2]):
        if dis.opname[operation] == "LOAD_GLOBAL":
            places.add((high | argument) >> 1)
        high = (high | argument) << 8 if dis.opname[operation] == "EXTENDED_ARG" else 0
    return [code.co_names[place] for place in sorted(places)]


def _variables(code: CodeType) -> Iterator[str]:
    """The names that follow `environ` or `getenv`, unless that is a request's `environ`."""
    words = [one for one in dis.get_instructions(code) if type(one.argval) is str and one.argval != "get"]
    for owner, source, name in zip([None, *words], words, words[1:]):
        is_of_os = source.opname == "LOAD_GLOBAL" or (owner is not None and owner.argval == "os")
        if is_of_os and source.argval in ("environ", "getenv") and _CONSTANT(name.argval):
            yield name.argval


def _inside(container: Any, path: tuple[str, ...], names: list[str]) -> Iterator[tuple[str, ...]]:
    members = members_of(container)
    for name in names:
        if name in members and _is_safe_value(members[name]):
            yield (*path, name)
        elif name in members and len(path) < _DEPTH:
            yield from _inside(members[name], (*path, name), names)


def members_of(container: Any) -> dict[str, Any]:
    """A dictionary's entries, or the attributes that an object stores, as a plain dictionary."""
    kind = type(container)
    if kind is dict:
        return container  # type: ignore[no-any-return]
    if issubclass(kind, dict):
        return dict(dict.items(container))
    if kind is ModuleType or kind is SimpleNamespace:
        return vars(container)  # type: ignore[no-any-return]
    stored = stored_attributes(container)
    return members_of(stored["_wrapped"]) if "_wrapped" in stored else stored  # Django's settings are lazy


def _is_safe_value(value: Any) -> bool:
    kind = type(value)
    if kind is str:
        return _WORD(value) is not None
    return value is None or kind is bool or ((kind is int or kind is float) and abs(value) < _MAX_NUMBER)


@functools.lru_cache(maxsize=1024)
def _module(filename: str) -> Callable[[], ModuleType | None]:
    """Held weakly, or the finalizers of its variables would not run at the exit."""
    for module in list(real.modules.values()):
        if type(module) is ModuleType and vars(module).get("__file__") == filename:
            return weakref.ref(module)
    return lambda: None
