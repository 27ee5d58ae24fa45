"""Calls back when a library is imported, and replaces its functions with ours."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib.machinery import ModuleSpec
from types import FunctionType, ModuleType
from typing import Any

from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._patching.wrappers import wrap
from crumbs_recorder._shared import real

_waiting: dict[str, list[Callable[[Any], None]]] = {}


def watch_imports() -> None:
    """Install the import hook that `when_imported` relies on."""
    sys.meta_path.insert(0, _Finder())


def when_imported(name: str, callback: Callable[[Any], None]) -> None:
    """Call back with a module, inside the guard: now if it is imported, else as soon as it is.

    For a namespace package that is imported later, the callback gets None.
    """
    if real.modules.get(name):
        guarded(callback)(real.modules[name])
    else:
        _waiting.setdefault(name, []).append(callback)


def patch(owner: Any, name: str) -> Callable[[Callable[..., Any]], None]:
    """Replace a function or method with the decorated one, which gets the original as its first argument.

    What takes its place has the same signature and kind (see `wrap`), and can be pickled. A static method stays one,
    and so does a class method, whose replacement is given the class after the original.
    """

    def replace(replacement: Callable[..., Any]) -> None:
        bases = owner.__mro__ if isinstance(owner, type) else ()
        stored = next((vars(base)[name] for base in bases if name in vars(base)), None)
        is_decorated = isinstance(stored, (staticmethod, classmethod))
        original = stored.__func__ if is_decorated else getattr(owner, name)  # type: ignore[union-attr]
        wrapper = wrap(original, replacement)
        if isinstance(owner, (type, ModuleType)):
            _name_for_pickle(wrapper, owner, name)
            if type(original) is FunctionType:
                when_imported("inspect", functools.partial(_copy_signature, original, wrapper))
        setattr(owner, name, type(stored)(wrapper) if is_decorated else wrapper)  # type: ignore[call-arg]

    return replace


def patch_hook(module: ModuleType, name: str) -> Callable[[Callable[..., Any]], None]:
    """As `patch`, for a hook whose default is kept as `__name__`. Programs compare the two to see if one is set."""

    def replace(replacement: Callable[..., Any]) -> None:
        is_default = getattr(module, name) is getattr(module, f"__{name}__", None)
        patch(module, name)(replacement)
        if is_default:
            setattr(module, f"__{name}__", getattr(module, name))

    return replace


def _name_for_pickle(wrapper: Any, owner: type | ModuleType, name: str) -> None:
    """Pickle finds a function by its names, which must lead to the wrapper and not to the original's home."""
    if isinstance(owner, ModuleType):
        wrapper.__module__, wrapper.__qualname__ = owner.__name__, name
    elif name not in vars(owner):
        wrapper.__module__, wrapper.__qualname__ = owner.__module__, f"{owner.__qualname__}.{name}"


def _copy_signature(original: Any, wrapper: Any, inspect: Any) -> None:
    """`inspect.getfullargspec` does not follow `__wrapped__`. Annotations that are evaluated late may not resolve."""
    with suppress(NameError, ValueError):
        wrapper.__signature__ = inspect.signature(original)


class _Finder:
    """Lets the other finders find a module that is waited for, and steps in once it has been executed."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        callbacks = _waiting.pop(name, None)  # taken out meanwhile: another hook may ask the finders in its turn
        if callbacks is None:
            return None
        try:
            for finder in list(sys.meta_path):
                spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
                if spec:
                    if hasattr(spec.loader, "exec_module"):
                        spec.loader = _Loader(spec.loader)  # type: ignore[assignment]
                    elif spec.loader is None:  # a namespace package has no code to wait for
                        for callback in callbacks:
                            guarded(callback)(None)
                        callbacks = []
                    return spec
            return None
        finally:
            _waiting[name] = callbacks


class _Loader:
    """Poses as the real loader until the module is executed, and then leaves that one in its place."""

    def __init__(self, loader: Any) -> None:
        vars(self)["_loader"] = loader

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._loader)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "exec_module":  # another import hook wraps ours, which calls the real loader's
            vars(self)[name] = value
        else:
            setattr(self._loader, name, value)

    def __eq__(self, other: object) -> bool:
        return bool(self._loader == other)

    def __hash__(self) -> int:
        return hash(self._loader)

    def __repr__(self) -> str:
        return repr(self._loader)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self._loader.__reduce_ex__(protocol)

    def exec_module(self, module: Any) -> None:
        spec = module.__spec__
        if spec.loader is self:
            spec.loader = self._loader
        if module.__loader__ is self:
            module.__loader__ = self._loader
        self._loader.exec_module(module)
        for callback in _waiting.pop(spec.name, ()):
            guarded(callback)(module)
