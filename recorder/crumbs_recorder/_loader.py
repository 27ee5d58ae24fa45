"""Loads the modules that run inside the application so that the application's tools do not see them.

Their code gets a file name in angle brackets, which coverage tools and debuggers take for no real file. The name also
holds the words by which `warnings` and `logging` know the import system's frames, so a `stacklevel` passes over our
wrappers and still names the application's line. Each module also gets its own copy of the built-in names, so a mocked
`open` or `__import__` does not reach it.
"""

from __future__ import annotations

import builtins
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import CodeType, ModuleType

FILE_PREFIX = "<crumbs_recorder"
"""How the file name of each frame of the recorder begins."""

_PACKAGE = "crumbs_recorder"
_BUILTINS = dict(vars(builtins))

_loaded: dict[str, ModuleType] = {name: sys.modules[name] for name in (_PACKAGE, __name__)}
"""Our modules, so that none runs a second time after a test has put `sys.modules` back to an earlier state."""


def _hide(code: CodeType, module: str) -> CodeType:
    constants = tuple(_hide(value, module) if isinstance(value, CodeType) else value for value in code.co_consts)
    return code.replace(co_filename=f"<{module}, skipped like importlib._bootstrap>", co_consts=constants)


class _Loader(SourceFileLoader):
    def create_module(self, spec: ModuleSpec) -> ModuleType | None:
        return _loaded.get(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        if self.name not in _loaded and (code := self.get_code(self.name)):
            vars(module)["__builtins__"] = _BUILTINS
            exec(_hide(code, self.name), vars(module))
            _loaded[self.name] = module


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name in _loaded:
            spec = _loaded[name].__spec__
        elif name.startswith(f"{_PACKAGE}."):
            spec = PathFinder.find_spec(name, path)
        else:
            return None
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path)
        return spec


for _function in (_hide, _Loader.create_module, _Loader.exec_module, _Finder.find_spec):
    _function.__code__ = _hide(_function.__code__, __name__)
sys.meta_path.insert(0, _Finder())
