"""Decides whether a read that contains the application's expressions is free of side effects."""

from __future__ import annotations

from crumbs_recorder._integrations.sqlite3.reader import ConnectionCallbacks, Instruction

OWN_FUNCTIONS = frozenset(("typeof", "length", "substr", "changes"))
"""The functions that the recorder's own reads call."""
_VOLATILE = frozenset(("random", "randomblob", "load_extension"))
_SHOWN_OF_COLLATION = 18  # EXPLAIN cuts the name of a collation to this length


def may_be_impure(sql: str, callbacks: ConnectionCallbacks) -> bool:
    """Return whether a read is worth compiling for `is_pure`."""
    return bool(callbacks.functions or callbacks.extensions or "random" in sql.lower())


def is_pure(program: list[Instruction], callbacks: ConnectionCallbacks) -> bool:
    """Return whether a compiled read runs no code of the application or an extension, and no volatile function.

    The program also shows what views, generated columns and indexes bring in.
    """
    return not any(_is_impure(instruction, callbacks) for instruction in program)


def _is_impure(instruction: Instruction, callbacks: ConnectionCallbacks) -> bool:
    operand = (
        instruction.p4.lower() if type(instruction.p4) is str and not instruction.opcode.startswith("String") else ""
    )
    if instruction.opcode.startswith(("Function", "PureFunc", "Agg")):
        name = operand.rpartition("(")[0]
        return name in _VOLATILE or name in callbacks.functions or (callbacks.extensions and name not in OWN_FUNCTIONS)
    if instruction.opcode == "VOpen":
        return callbacks.extensions
    return any(name[:_SHOWN_OF_COLLATION] in operand for name in callbacks.collations)
