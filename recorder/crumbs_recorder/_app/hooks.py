"""Installs each integration when its library is imported, so that only what the application uses is loaded."""

from __future__ import annotations

import functools
import importlib
import os
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from crumbs_recorder._app.guard import guarded

_INTEGRATIONS = os.path.join(os.path.dirname(os.path.dirname(__file__)), "_integrations")
_waiting: dict[str, list[Callable[[Any], None]]] = {}


def integration_names() -> list[str]:
    """The top-level modules that have an integration: a file or folder of that name in `_integrations`."""
    return sorted(name.removesuffix(".py") for name in os.listdir(_INTEGRATIONS) if not name.startswith(("_", ".")))


@functools.cache
def install_integrations() -> None:
    """Once per process."""
    sys.meta_path.insert(0, _Finder())
    for name in integration_names():
        when_imported(name, functools.partial(_install, name))


def when_imported(name: str, callback: Callable[[Any], None]) -> None:
    """Call back with a module, inside the guard: now if it is imported, else as soon as it is."""
    if sys.modules.get(name):
        guarded(callback)(sys.modules[name])
    else:
        _waiting.setdefault(name, []).append(callback)


def patch(owner: Any, name: str) -> Callable[[Callable[..., Any]], None]:
    """Replace a function or method with the decorated one, which gets the original as its first argument."""

    def replace(replacement: Callable[..., Any]) -> None:
        original = getattr(owner, name)

        @functools.wraps(original)
        def patched(*args: Any, **kwargs: Any) -> Any:
            return replacement(original, *args, **kwargs)

        setattr(owner, name, patched)

    return replace


def _install(name: str, module: ModuleType) -> None:
    importlib.import_module(f"crumbs_recorder._integrations.{name}").install(module)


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
                    return spec
            return None
        finally:
            _waiting[name] = callbacks


class _Loader:
    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        name = module.__spec__.name
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        for callback in _waiting.pop(name, ()):
            guarded(callback)(module)
