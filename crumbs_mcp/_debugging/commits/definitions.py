"""A Python file as its named parts, so that a change can be matched with the code that ran."""

import ast
import functools
import re
import warnings
from collections.abc import Iterator
from typing import NamedTuple

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_LONGEST_STRING = 200


class Definition(NamedTuple):
    """A function, a class without its methods, or what a module assigns or imports under a name."""

    is_function: bool
    lines: frozenset[int]
    syntax: str
    """Equal for two versions that differ only in comments, docstrings and layout."""
    uses: frozenset[str]
    """The names and the short strings in it."""


@functools.lru_cache(maxsize=256)
def definitions(source: str) -> dict[str, Definition] | None:
    """Return the definitions in a file by qualified name, or None if it is not valid Python."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
        grouped: dict[str, list[ast.AST]] = {}
        for name, node in _named(tree.body, ""):
            grouped.setdefault(name, []).append(node)
        return {name: _definition(nodes) for name, nodes in grouped.items()}
    except (SyntaxError, ValueError, RecursionError):
        return None


def changed(old: dict[str, Definition], new: dict[str, Definition]) -> list[str]:
    """Return the names that were added, removed or changed between two versions."""
    return [name for name in old | new if name not in old or name not in new or old[name].syntax != new[name].syntax]


def enclosing(found: dict[str, Definition], line: int) -> str | None:
    return next((name for name, definition in found.items() if line in definition.lines), None)


def _named(body: list[ast.stmt], owner: str) -> Iterator[tuple[str, ast.AST]]:
    for node in body:
        if isinstance(node, _FUNCTIONS):
            yield f"{owner}.{node.name}".lstrip("."), node
        elif isinstance(node, ast.ClassDef):
            name = f"{owner}.{node.name}".lstrip(".")
            yield from ((name, part) for part in (*node.bases, *node.keywords, *node.decorator_list))
            yield from _named(node.body, name)
        elif _is_docstring(node):
            continue
        elif owner:
            yield owner, node
        else:
            yield from _bound(node)


def _bound(node: ast.stmt) -> Iterator[tuple[str, ast.AST]]:
    """Yield the names that a module's statement defines or, like `rates.update(...)`, alters."""
    if isinstance(node, ast.Import | ast.ImportFrom):
        for alias in node.names:
            alone = ast.ImportFrom(
                getattr(node, "module", None), [alias], 0, lineno=alias.lineno, end_lineno=alias.lineno
            )
            yield (alias.asname or alias.name).partition(".")[0], alone
        return
    names = [part for part in ast.walk(node) if isinstance(part, ast.Name)]
    stored = [name.id for name in names if isinstance(name.ctx, ast.Store)]
    stored += [part.name for part in ast.walk(node) if isinstance(part, (*_FUNCTIONS, ast.ClassDef))]
    if stored:
        yield from ((name, node) for name in dict.fromkeys(stored))
    elif names:
        yield min(names, key=lambda name: (name.lineno, name.col_offset)).id, node


def _definition(nodes: list[ast.AST]) -> Definition:
    lines: set[int] = set()
    uses: set[str] = set()
    for part in (part for node in nodes for part in ast.walk(node)):
        if start := getattr(part, "lineno", 0):
            lines.update(range(start, (getattr(part, "end_lineno", None) or start) + 1))
        if isinstance(part, _FUNCTIONS):
            part.body = [statement for statement in part.body if not _is_docstring(statement)]
        elif isinstance(part, ast.Constant) and isinstance(part.value, str) and len(part.value) < _LONGEST_STRING:
            uses.update(re.split(r"[/\\]", part.value))
        elif name := getattr(part, "id", None) or getattr(part, "attr", None):
            uses.add(name)
        elif isinstance(part, ast.alias):
            uses.add(part.name)
    is_function = isinstance(nodes[0], _FUNCTIONS)
    return Definition(is_function, frozenset(lines), "".join(map(ast.dump, nodes)), frozenset(uses))


def _is_docstring(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
