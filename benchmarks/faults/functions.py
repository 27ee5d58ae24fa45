"""Naming a function as "file:qualified name", with no `<locals>` in it."""

import ast
from collections.abc import Iterator
from pathlib import Path

Definition = ast.FunctionDef | ast.AsyncFunctionDef


def label(file: str, qualified_name: str) -> str:
    return f"{file}:{qualified_name.replace('.<locals>', '')}"


def function_at(repository: Path, file: str, line: int) -> str | None:
    """The innermost function that holds a line."""
    holders = [name for name, node in _in_file(repository / file) if node.lineno <= line <= (node.end_lineno or 0)]
    return label(file, holders[-1]) if holders else None


def source_of(repository: Path, function: str) -> list[str]:
    """Each definition of a function, without its comments and layout. A property or an overload has several."""
    file, _, wanted = function.partition(":")
    return [ast.unparse(node) for name, node in _in_file(repository / file) if name == wanted]


def _in_file(path: Path) -> Iterator[tuple[str, Definition]]:
    if path.suffix == ".py" and path.is_file():
        yield from _definitions(ast.parse(path.read_bytes()), "")


def _definitions(parent: ast.AST, prefix: str) -> Iterator[tuple[str, Definition]]:
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, Definition):
            yield prefix + node.name, node
        is_scope = isinstance(node, Definition | ast.ClassDef)
        yield from _definitions(node, f"{prefix}{node.name}." if is_scope else prefix)
