"""Finds the texts that a function reads under a name like a secret's, such as `SECRET_KEY` or `self._password`.

The function may pass one on under any other name, or return it. The helper judges these names, masks the values
throughout the run, and stores neither. None of the application's code runs here.
"""

from __future__ import annotations

import functools
import re
from types import CodeType, FrameType, FunctionType

from crumbs_recorder._execution.calls import variables_of
from crumbs_recorder._execution.code_settings import members_of
from crumbs_recorder._execution.probes import Function
from crumbs_recorder._patching.guard import guarded

_MAY_BE_SECRET = re.compile(r"secret|passw|passphrase|pwd|token|credential|\wkey$|salt|pepper", re.IGNORECASE).search
_DEPTH = 2
_MAX_NAME, _MAX_TEXT = 60, 4000
_WITHOUT_MEMBERS = {id(kind) for kind in (str, bytes, int, float, bool, list, tuple, type(None), FunctionType)}


class NamedSecrets:
    """What the recorded calls of one run have read."""

    def __init__(self) -> None:
        self.found: dict[tuple[Function, str, str], None] = {}
        """Each with the function, the name and the value."""
        self._searched: set[tuple[Function, int]] = set()
        """A function searches an object once. The id is that of the object."""

    @guarded
    def note(self, function: Function, frame: FrameType) -> None:
        """Search the variables of a call that ends, and in them the attributes and keys that its code names."""
        names, secret_names = _names(frame.f_code)
        waiting = [(variables_of(frame), _DEPTH), (frame.f_globals, _DEPTH)] if secret_names else []
        while waiting:
            members, depth = waiting.pop(0)
            for name in names if depth else secret_names:
                value = members.get(name)
                if name in secret_names and (text := _text(value)):
                    self.found[function, name, text] = None
                elif depth and id(type(value)) not in _WITHOUT_MEMBERS:
                    waiting += [
                        (members_of(one), depth - 1) for one in (value, type(value)) if self._is_new(function, one)
                    ]

    def _is_new(self, function: Function, holder: object) -> bool:
        count = len(self._searched)
        self._searched.add((function, id(holder)))
        return len(self._searched) > count


@functools.lru_cache(maxsize=16384)
def _names(code: CodeType) -> tuple[frozenset[str], frozenset[str]]:
    """All names and keys in some code, and those among them that may be a secret's."""
    keys = [constant for constant in code.co_consts if type(constant) is str and len(constant) < _MAX_NAME]
    names = frozenset((*code.co_varnames, *code.co_cellvars, *code.co_freevars, *code.co_names, *keys))
    names = names.union(*(_names(inner)[0] for inner in code.co_consts if type(inner) is CodeType))  # comprehensions
    return names, frozenset(filter(_MAY_BE_SECRET, names))


def _text(value: object) -> str | None:
    if type(value) is bytes:
        value = str(value[:_MAX_TEXT], "utf-8", "replace")
    return value if type(value) is str and len(value) < _MAX_TEXT else None
