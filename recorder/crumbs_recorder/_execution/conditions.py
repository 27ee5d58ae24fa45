"""The text of a condition, and the variables that a probe may read again after it."""

from __future__ import annotations

import ast
import re
from collections.abc import Container, Iterator

SCOPES = (ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
"""Expressions with variables of their own."""

Operand = tuple[str, ...]
"""A variable, followed by the attributes that the condition reads from it."""

_MAX_TEXT = 160
_MAX_OPERANDS = 6
_TEXT_OR_OPERATOR = re.compile(
    r"""("{3}|'{3})[\s\S]*?\1|"[^"\n]*"|'[^'\n]*'|#.*"""
    r"|([=!]=|[-+*/%&|^<>~]+=?|\b(?:and|or|not|in|is|True|False|break|continue|\d[\w.]*)\b)"
)


def count_operators(source: str) -> int:
    """The operators, numbers and truth values in some code. Reading its text is much faster than walking its tree."""
    return len([found for found in _TEXT_OR_OPERATOR.findall(source) if found[1]])


def text_of(node: ast.expr, source_lines: list[str]) -> str:
    """An expression's source on one line."""
    lines = [line.encode() for line in source_lines[node.lineno - 1 : node.end_lineno]]  # columns count bytes
    lines[-1] = lines[-1][: node.end_col_offset]
    lines[0] = lines[0][node.col_offset :]
    text = b" ".join(map(bytes.strip, lines)).decode("utf-8", "replace")
    return text if len(text) <= _MAX_TEXT else text[:_MAX_TEXT].rpartition(" ")[0] + " …"


def operands_of(condition: ast.expr, outcome: bool, bound: Container[str]) -> tuple[Operand, ...]:
    """What is sure to have a value once a condition has had this outcome. The `bound` variables always have one."""
    ran_whole = isinstance(condition, ast.BoolOp) and isinstance(condition.op, ast.And) == outcome
    parts = condition.values if isinstance(condition, ast.BoolOp) and ran_whole else [condition]
    return tuple({operand: None for part in parts for operand in _operands(part, True, bound)})[:_MAX_OPERANDS]


def _operands(node: ast.expr, was_evaluated: bool, bound: Container[str]) -> Iterator[Operand]:
    attributes: Operand = ()
    while isinstance(node, ast.Attribute):
        attributes, node = (node.attr, *attributes), node.value
    if isinstance(node, ast.Name):
        if was_evaluated or node.id in bound:
            yield (node.id, *attributes)
        return
    parts, always_evaluated = _parts(node)
    for index, part in enumerate(parts):
        yield from _operands(part, was_evaluated and index < always_evaluated, bound)


def _parts(node: ast.expr) -> tuple[list[ast.expr], int]:
    """The parts of an expression that may hold operands, and how many of them are never skipped."""
    if isinstance(node, ast.Compare):
        return [node.left, *node.comparators], 2
    if isinstance(node, ast.BoolOp):
        return node.values, 1
    if isinstance(node, ast.IfExp):
        return [node.test, node.body, node.orelse], 1
    if isinstance(node, (ast.Constant, *SCOPES)):
        return [], 0
    if isinstance(node, ast.Call):
        parts = [node.func.value, *node.args] if isinstance(node.func, ast.Attribute) else node.args
    else:
        parts = [child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]
    return parts, len(parts)
