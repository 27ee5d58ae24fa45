"""Gives the application's own modules instrumented code, as they are imported or afterwards."""

from __future__ import annotations

import functools
import gc
import sys
from collections.abc import Iterator
from importlib.machinery import SourceFileLoader
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

from crumbs_recorder._core.frames import locate
from crumbs_recorder._execution.code_cache import compile_quietly, instrumented_code, read_file
from crumbs_recorder._execution.functions import PLACEHOLDER
from crumbs_recorder._execution.probes import Function
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._shared import real

_BYTECODE_READERS = (b"import numba", b"from numba", b"import taichi", b"torch.compile", b"marshal.dump")
"""These would refuse a function that has probes, so a module that names one is left alone."""
_UNNAMED = ("<lambda>", "<genexpr>", "<listcomp>", "<setcomp>", "<dictcomp>", "__annotate__")
"""These have no probes, and several may begin on one line."""

_imported_files: set[str] = set()
"""The files that were instrumented as they were loaded."""
_main_size = 0
"""How many names `__main__` had when its functions were last instrumented."""


def install() -> None:
    """Instrument the modules that are imported already, and those that are imported from now on."""
    original = SourceFileLoader.get_code

    @functools.wraps(original)
    def get_code(self: SourceFileLoader, fullname: str) -> CodeType | None:
        try:
            code = original(self, fullname)
        except BaseException as error:  # with this frame among them, a traceback would show the import system's
            error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
            raise
        is_plain = type(self) is SourceFileLoader  # a subclass may have rewritten the code
        return (_imported(code) if code and is_plain else None) or code

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign,assignment]
    _instrument_running()
    files = [vars(module).get("__file__") for module in list(real.modules.values()) if type(module) is ModuleType]
    _replace_code({file for file in files if type(file) is str and file.endswith(".py") and locate(file)[1]})


def _instrument_running() -> None:
    """Reach the functions that the modules on the stack, or a script that has not begun, are yet to define."""
    frame: FrameType | None = real.getframe()
    while frame:
        if frame.f_code.co_name == "<module>":
            _instrument_definitions(frame.f_code)
        frame = frame.f_back
    script, names = "".join(sys.argv[:1]), _main_names()
    if "__file__" not in names and script[:1] not in ("", "-") and locate(script)[1] and sys.getprofile() is None:

        def await_script(frame: FrameType, event: str, argument: object) -> None:
            if frame.f_globals is names:
                sys.setprofile(None)
                if _instrument_definitions(frame.f_code):
                    _imported_files.add(frame.f_code.co_filename)

        sys.setprofile(await_script)


@guarded
def _instrument_definitions(module: CodeType) -> bool:
    """Replace the code of functions and classes among a running module's constants.

    The interpreter compiles a script by itself and has no hook for it, so this writes into the tuple.
    """
    pairs = _replacements(module.co_filename) if locate(module.co_filename)[1] else None
    if not pairs:
        return False
    try:
        import ctypes
    except ImportError:
        return False
    constants = module.co_consts
    items = (ctypes.c_void_p * len(constants)).from_address(id(constants) + tuple.__basicsize__)
    for place, constant in enumerate(constants):
        if type(constant) is CodeType and constant in pairs and items[place] == id(constant):
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(pairs[constant]))
            items[place] = id(pairs[constant])
    return True


def _main_names() -> dict[str, Any]:
    return getattr(real.modules.get("__main__"), "__dict__", {})


@guarded
def _imported(plain: CodeType) -> CodeType | None:
    if not locate(plain.co_filename)[1]:
        return None
    _imported_files.add(plain.co_filename)
    return _instrumented(plain.co_filename)


def instrument_main() -> None:
    """A tool such as `coverage run` compiles a script by itself, so its functions get probes once they are defined."""
    global _main_size
    names = _main_names()
    if len(names) != _main_size:
        _main_size = len(names)
        if type(file := names.get("__file__")) is str and locate(file)[1] and file not in _imported_files:
            _replace_code({file})


def _replace_code(files: set[str]) -> None:
    replacements = {file: pairs for file in files if (pairs := _replacements(file))}
    for function in gc.get_objects() if replacements else ():
        if type(function) is FunctionType:
            plain = function.__code__
            if (pairs := replacements.get(plain.co_filename)) and plain in pairs:
                function.__code__ = pairs[plain]


@functools.cache
@guarded
def _replacements(file: str) -> dict[CodeType, CodeType]:
    """Pair plain code with instrumented code. A function whose source has changed since equals no plain code."""
    instrumented = _instrumented(file)
    if instrumented is None:
        return {}
    by_place = {(code.co_qualname, code.co_firstlineno): code for code in _nested(instrumented)}
    pairs = {}
    for plain in _nested(compile_quietly(read_file(file), file)):
        code = by_place.get((plain.co_qualname, plain.co_firstlineno))
        if code and code.co_freevars == plain.co_freevars and plain.co_name not in _UNNAMED:
            pairs[plain] = code
    return pairs


def _nested(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if type(constant) is CodeType:
            yield constant
            yield from _nested(constant)


def _instrumented(file: str) -> CodeType | None:
    """Return None for a module that is left as it is. Probes can take one beyond the compiler's limits of nesting."""
    try:
        source = read_file(file)
        if b"def " not in source or any(name in source for name in _BYTECODE_READERS):
            return None
        recorded_path = locate(file)[0]
        code, functions = instrumented_code(source, file, recorded_path)
    except (OSError, SyntaxError, ValueError):
        return None
    return _bind(code, [Function(recorded_path, info) for info in functions])


def _bind(code: CodeType, functions: list[Function]) -> CodeType:
    constants = list(code.co_consts)
    for place, constant in enumerate(constants):
        if type(constant) is CodeType:
            constants[place] = _bind(constant, functions)
        elif type(constant) is str and constant.startswith(PLACEHOLDER):
            constants[place] = functions[int(constant.removeprefix(PLACEHOLDER))]
    return code.replace(co_consts=tuple(constants))
