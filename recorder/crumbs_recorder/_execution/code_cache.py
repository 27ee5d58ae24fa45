"""Compiles a module with its probes, and keeps the result on disk as the interpreter keeps its bytecode."""

from __future__ import annotations

import functools
import gc
import sys
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import MAGIC_NUMBER, cache_from_source, decode_source
from types import CodeType
from typing import Any

from crumbs_recorder._execution.functions import Block, FunctionInfo
from crumbs_recorder._shared import real

_INSTRUMENTER = ("code_cache.py", "conditions.py", "functions.py", "instrument.py", "nodes.py")
_IGNORE_ALL = ("ignore", None, Warning, None, 0)
_OWNER_ONLY = 0o600


def instrumented_code(source: bytes, file: str, recorded_path: str) -> tuple[CodeType, list[FunctionInfo]]:
    """A module's code, with a placeholder for each of its functions."""
    stamp = (_instrumenter_checksum(), file, recorded_path, sys.flags.optimize, len(source), zlib.crc32(source))
    path = cache_from_source(file, optimization="crumbs")  # not in the store, because code can hold secrets
    with suppress(OSError, EOFError, ValueError, TypeError):
        cached_stamp, code, rows = real.marshal.loads(read_file(path))
        if cached_stamp == stamp:
            return code, [FunctionInfo._make((*row, list(map(Block._make, blocks)))) for row, blocks in rows]
    with _collector_off():
        code, functions = _compile_with_probes(source, file, recorded_path)
    if not sys.dont_write_bytecode:
        rows = [(function[:-1], list(map(tuple, function.blocks))) for function in functions]
        _write_file(path, real.marshal.dumps((stamp, code, rows)))
    return code, functions


def _compile_with_probes(source: bytes, file: str, recorded_path: str) -> tuple[CodeType, list[FunctionInfo]]:
    import ast

    from crumbs_recorder._execution.instrument import instrument

    tree = compile_quietly(source, file, ast.PyCF_ONLY_AST)
    functions = instrument(tree, decode_source(source).split("\n"), recorded_path)
    return compile_quietly(tree, file), functions


def compile_quietly(source: Any, file: str, flags: int = 0) -> Any:
    """The interpreter has given this source's warnings already. `catch_warnings` would make it repeat all others."""
    filters: Any = warnings.filters
    filters.insert(0, _IGNORE_ALL)
    try:
        return compile(source, file, "exec", flags, dont_inherit=True)
    finally:
        filters.remove(_IGNORE_ALL)


@contextmanager
def _collector_off() -> Iterator[None]:
    """A syntax tree has no cycles, but its many nodes would set off one collection after another."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@functools.cache
def _instrumenter_checksum() -> int:
    folder = __file__.rpartition("/")[0]
    return zlib.crc32(b"".join([MAGIC_NUMBER, *(read_file(f"{folder}/{name}") for name in _INSTRUMENTER)]))


def read_file(path: str) -> bytes:
    descriptor = real.posix.open(path, real.posix.O_RDONLY)
    try:
        return real.posix.read(descriptor, real.posix.fstat(descriptor).st_size)
    finally:
        real.posix.close(descriptor)


def _write_file(path: str, content: bytes) -> None:
    """Where nothing can be written, the module is instrumented again at its next import."""
    partial = f"{path}.{real.posix.getpid()}"
    try:
        descriptor = real.posix.open(partial, real.posix.O_WRONLY | real.posix.O_CREAT | real.posix.O_EXCL, _OWNER_ONLY)
        try:
            real.posix.write(descriptor, content)
        finally:
            real.posix.close(descriptor)
        real.posix.replace(partial, path)
    except OSError:
        with suppress(OSError):
            real.posix.unlink(partial)
