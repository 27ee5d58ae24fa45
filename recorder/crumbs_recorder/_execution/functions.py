"""What is known of a function before it runs. A block is a stretch of it that runs or is skipped as a whole."""

from __future__ import annotations

from typing import NamedTuple

CALL = "@call"
"""The local variable that holds a call's probes. No source can name it, and pytest does not show it."""

PLACEHOLDER = "\0crumbs function "
"""With a function's number, the constant in its code that `loading` replaces by its `probes.Function`."""


class Block(NamedTuple):
    kind: str
    """`start`, `then`, `else`, `loop`, `except`, `case`, `operand` or `next`."""
    line: int
    """The line of the condition, loop or handler that leads to it."""
    lines: list[int]
    """The lines of its own statements. An `else` that is not written out has none."""
    condition: str
    operands: tuple[tuple[str, ...], ...]
    """The variables that its probe is given, each followed by the attributes that the condition reads from it."""
    operators: int = 0
    """How many operators, numbers and truth values its own statements hold."""


class FunctionInfo(NamedTuple):
    id: str
    """A checksum of its file, name and text. Runs are compared only where this agrees."""
    name: str
    line: int
    end_line: int
    parameters: tuple[str, ...]
    hides_values: bool
    """Whether it or its module sets `__traceback_hide__`."""
    blocks: list[Block]
