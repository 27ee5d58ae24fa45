"""Patches classes that are written in C, which refuse `setattr`."""

from __future__ import annotations

import ctypes
import gc
from collections.abc import Callable
from typing import Any

from crumbs_recorder._patching.wrappers import wrap


def patch_builtin(owner: type, name: str, replacement: Callable[..., Any]) -> None:
    """Replace a method with a function that gets the original as its first argument."""
    method = wrap(getattr(owner, name), replacement)
    method.__module__ = owner.__module__  # where pickle looks for it
    set_builtin(owner, name, method)


def set_builtin(owner: type, name: str, value: object) -> None:
    (attributes,) = gc.get_referents(vars(owner))
    attributes[name] = value
    ctypes.PYFUNCTYPE(None, ctypes.py_object)(("PyType_Modified", ctypes.pythonapi))(owner)
