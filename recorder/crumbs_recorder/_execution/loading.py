"""Gives the application's own modules instrumented code, as they are imported or afterwards."""

from __future__ import annotations

import gc
import sys
import warnings
import zlib
from collections.abc import Iterator
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from importlib.util import cache_from_source, decode_source
from types import CodeType, FunctionType, ModuleType
from typing import Any

from crumbs_recorder._core.frames import locate
from crumbs_recorder._execution.probes import PLACEHOLDER, Function
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._patching.hooks import patch
from crumbs_recorder._shared import real

_CACHE_VERSION = 1
_BYTECODE_READERS = (b"numba", b"taichi", b"torch.compile")
"""These compile a function's bytecode and would refuse the probes, so a module that names one is left alone."""

_main_size = 0
"""How many names `__main__` had when its functions were last instrumented."""


def install() -> None:
    """Instrument the modules that are imported already, and those that are imported from now on."""

    @patch(SourceFileLoader, "get_code")
    def get_code(original: Any, loader: Any, fullname: Any) -> Any:
        code = original(loader, fullname)
        is_import = type(loader) is SourceFileLoader and loader.name != "__main__"  # a subclass has rewritten the code
        if is_import and code is not None and locate(code.co_filename)[1]:
            return _instrumented(code.co_filename) or code
        return code

    files = [vars(module).get("__file__") for module in list(real.modules.values()) if type(module) is ModuleType]
    _replace_code({file for file in files if type(file) is str and file.endswith(".py") and locate(file)[1]})


def instrument_main() -> None:
    """The interpreter compiles a script by itself, so its functions get their probes once they are defined."""
    global _main_size
    names = vars(real.modules["__main__"])
    if len(names) != _main_size:
        _main_size = len(names)
        if type(file := names.get("__file__")) is str and locate(file)[1]:
            _replace_code({file})


def _replace_code(files: set[str]) -> None:
    replacements: dict[CodeType, CodeType] = {}
    for file in files:
        with guarded, suppress(OSError, SyntaxError, ValueError):
            replacements.update(_replacements(file))
    if not replacements:
        return
    for function in gc.get_objects():
        if type(function) is FunctionType and function.__code__.co_filename in files:
            function.__code__ = replacements.get(function.__code__, function.__code__)


def _replacements(file: str) -> Iterator[tuple[CodeType, CodeType]]:
    """Pair plain code with instrumented code. A function whose source has changed since equals no plain code."""
    if instrumented := _instrumented(file):
        by_place = {(code.co_qualname, code.co_firstlineno): code for code in _nested(instrumented)}
        for plain in _nested(_compile(_read(file), file)):
            code = by_place.get((plain.co_qualname, plain.co_firstlineno))
            if code and code.co_freevars == plain.co_freevars and not plain.co_name.startswith("<"):
                yield plain, code


def _nested(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if type(constant) is CodeType:
            yield constant
            yield from _nested(constant)


@guarded
def _instrumented(file: str) -> CodeType | None:
    try:
        source = _read(file)
    except OSError:
        return None
    if b"def " not in source or any(name in source for name in _BYTECODE_READERS):
        return None
    recorded_path = locate(file)[0]
    stamp = (_CACHE_VERSION, file, recorded_path, sys.flags.optimize, len(source), zlib.crc32(source))
    code, infos = _cached(file, stamp) or _rewrite(source, file, recorded_path, stamp)
    return _bind(code, [Function(recorded_path, *info) for info in infos])


def _rewrite(source: bytes, file: str, recorded_path: str, stamp: tuple[Any, ...]) -> tuple[CodeType, list[Any]]:
    import ast

    from crumbs_recorder._execution.instrument import instrument

    tree = _compile(source, file, ast.PyCF_ONLY_AST)
    functions = instrument(tree, decode_source(source).split("\n"), recorded_path)
    infos = [(*function[:-1], tuple(map(tuple, function.blocks))) for function in functions]
    code = _compile(tree, file)
    if not sys.dont_write_bytecode:
        with suppress(OSError):
            _write(_cache_path(file), real.marshal.dumps((stamp, code, infos)))
    return code, infos


def _compile(source: Any, file: str, flags: int = 0) -> Any:
    """The interpreter has given this source's warnings already."""
    ignore_all = ("ignore", None, Warning, None, 0)
    warnings.filters.insert(0, ignore_all)  # type: ignore[attr-defined]
    try:
        return compile(source, file, "exec", flags, dont_inherit=True)
    finally:
        warnings.filters.remove(ignore_all)  # type: ignore[attr-defined]


def _bind(code: CodeType, functions: list[Function]) -> CodeType:
    constants = list(code.co_consts)
    for place, constant in enumerate(constants):
        if type(constant) is CodeType:
            constants[place] = _bind(constant, functions)
        elif type(constant) is str and constant.startswith(PLACEHOLDER):
            constants[place] = functions[int(constant.removeprefix(PLACEHOLDER))]
    return code.replace(co_consts=tuple(constants))


def _cache_path(file: str) -> str:
    """Beside the interpreter's own cache, and not in the store, because code can hold secrets."""
    return cache_from_source(file, optimization="crumbs")


def _cached(file: str, stamp: tuple[Any, ...]) -> tuple[CodeType, list[Any]] | None:
    with suppress(OSError, EOFError, ValueError, TypeError):
        cached_stamp, code, infos = real.marshal.loads(_read(_cache_path(file)))
        if cached_stamp == stamp:
            return code, infos
    return None


def _read(path: str) -> bytes:
    descriptor = real.posix.open(path, real.posix.O_RDONLY)
    try:
        return real.posix.read(descriptor, real.posix.fstat(descriptor).st_size)
    finally:
        real.posix.close(descriptor)


def _write(path: str, content: bytes) -> None:
    partial = f"{path}.{real.posix.getpid()}"
    descriptor = real.posix.open(partial, real.posix.O_WRONLY | real.posix.O_CREAT | real.posix.O_EXCL, 0o600)
    try:
        real.posix.write(descriptor, content)
    finally:
        real.posix.close(descriptor)
    real.posix.replace(partial, path)
