"""Reads a traced function's source from the reader's checkout.

A trace may come from a stranger. So it only names a source file and a function in it: the file must lie inside the
checkout, and the lines that are read are those of that definition, whatever lines the trace claims. JavaScript is not
parsed, so there the definition is the lines that have the function's checksum, and one that has changed is not found.
"""

import ast
import warnings
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from importlib.util import decode_source
from pathlib import Path

from crumbs_core.checkout import git
from crumbs_core.model.calls import TracedFunction
from crumbs_core.storage.interface import Store
from crumbs_recorder._shared.location import git_root, project_root

_MAX_FILE_SIZE = 2_000_000
_SCRIPT_SUFFIXES = (".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx")
_MAX_SEARCHED_LINES = 2_000_000
_MAX_FOLDERS = 50
_DEMO = Path(__file__).parents[2] / "_admin" / "demo"
"""The demo runs a temporary copy of its shop, which is in no checkout."""

_Function = ast.FunctionDef | ast.AsyncFunctionDef


@dataclass(frozen=True)
class SourceLine:
    text: str
    statement: int | None
    """The first line of the statement that it is part of, counted from 0 at the `def`."""


@dataclass(frozen=True)
class FunctionSource:
    line: int
    """Where the function begins today."""
    changed: bool
    lines: list[SourceLine]


def read_source(store: Store, function: TracedFunction) -> FunctionSource | None:
    """Return a function's redacted source from the working directory's project or the store's, if either has it."""
    roots = list(dict.fromkeys(filter(None, (project_root(), git_root(store.path)))))
    found = _source_in(store, roots, function)
    if not found or found.changed:
        # In a container, a monorepo's service has only its own folder, and names its files from there.
        folders = [folder for root in roots for folder in _folders_with(root, function.file)]
        below = _source_in(store, folders, function) if folders else None
        if below and (not below.changed or (not found and len(folders) == 1)):
            return below
    return found


def _folders_with(root: Path, file: str) -> list[Path]:
    tracked = git(root, "ls-files", "-z").split("\0")
    folders = [root / path.removesuffix(file) for path in tracked if path.endswith(f"/{file}")]
    return [folder for folder in folders[:_MAX_FOLDERS] if folder.resolve().is_relative_to(root.resolve())]


def _source_in(store: Store, roots: list[Path], function: TracedFunction) -> FunctionSource | None:
    if function.file.endswith(_SCRIPT_SUFFIXES):
        return next(filter(None, (_script_source(store, root, function) for root in roots)), None)
    found = [definition for root in roots for definition in _definitions(root, function)]
    found = found or [one for one in _definitions(_DEMO, function) if not _has_changed(function, one[1])]
    if not found:
        return None
    node, lines = min(found, key=lambda one: (_has_changed(function, one[1]), abs(one[0].lineno - function.line)))
    statements = _statements(node)
    masked = [SourceLine(text, statements.get(at)) for at, text in enumerate(_redacted(store, lines))]
    return FunctionSource(node.lineno, _has_changed(function, lines), masked)


def _read(root: Path, file: str, suffixes: tuple[str, ...]) -> bytes:
    """Return nothing for what is no source file inside the root."""
    path = (root / file).resolve()
    is_source = path.is_relative_to(root.resolve()) and path.suffix in suffixes and path.is_file()
    return path.read_bytes() if is_source and path.stat().st_size <= _MAX_FILE_SIZE else b""


def _script_source(store: Store, root: Path, function: TracedFunction) -> FunctionSource | None:
    try:
        text = _read(root, function.file, _SCRIPT_SUFFIXES).decode("utf-8-sig")
    except (OSError, ValueError, RuntimeError):
        return None
    lines, length = text.replace("\r\n", "\n").split("\n"), function.end_line - function.line + 1
    if not text or length < 1:
        return None
    starts = sorted(range(len(lines) - length + 1), key=lambda start: abs(start + 1 - function.line))
    for start in starts[: _MAX_SEARCHED_LINES // length]:
        if not _has_changed(function, own := lines[start : start + length]):
            statements = {line - function.line for block in function.blocks for line in block.lines}
            masked = [SourceLine(one, at if at in statements else None) for at, one in enumerate(_redacted(store, own))]
            return FunctionSource(start + 1, False, masked)
    return None


def _definitions(root: Path, function: TracedFunction) -> list[tuple[_Function, list[str]]]:
    try:
        text = decode_source(_read(root, function.file, (".py",)))
        with warnings.catch_warnings(action="ignore"):
            nodes = [node for name, node in _functions(ast.parse(text), "") if name == function.function]
    except (OSError, SyntaxError, ValueError, LookupError, RuntimeError):
        return []
    lines = text.split("\n")
    return [(node, lines[node.lineno - 1 : node.end_lineno]) for node in nodes]


def _functions(parent: ast.AST, prefix: str) -> Iterator[tuple[str, _Function]]:
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, _Function):
            yield prefix + node.name, node
            yield from _functions(node, f"{prefix}{node.name}.<locals>.")
        elif not isinstance(node, ast.expr):
            yield from _functions(node, f"{prefix}{node.name}." if isinstance(node, ast.ClassDef) else prefix)


def _has_changed(function: TracedFunction, lines: list[str]) -> bool:
    text = "\n".join([function.file, function.function, *lines])
    return f"{zlib.crc32(text.encode('utf-8', 'replace')):08x}" != function.id


def _statements(function: _Function) -> dict[int, int]:
    """Map each line to the first line of its statement. Of a compound statement, only the head counts."""
    found: dict[int, int] = {}
    for node in ast.walk(function):
        if isinstance(node, ast.stmt | ast.ExceptHandler):
            parts = [part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)]
            is_compound = hasattr(node, "body") or isinstance(node, ast.Match)
            last = max((part.end_lineno or 0 for part in parts), default=0) if is_compound else node.end_lineno
            first = node.lineno - function.lineno
            found |= dict.fromkeys(range(first, max(first, (last or 0) - function.lineno) + 1), first)
        elif isinstance(node, ast.match_case):
            found[node.pattern.lineno - function.lineno] = node.pattern.lineno - function.lineno
    return found


def _redacted(store: Store, lines: list[str]) -> list[str]:
    """Redact the text as a whole, since a secret can span lines. Those that a mask has replaced are left empty."""
    from crumbs_ingest.pipeline.masking import load_redactor  # its patterns take 0.1 s to compile

    masked = str(load_redactor(store).redact("\n".join(lines))).split("\n")
    if len(masked) == len(lines):
        return masked
    aligned: list[str] = []
    for _, start, end, masked_start, masked_end in SequenceMatcher(None, lines, masked).get_opcodes():
        aligned += (masked[masked_start:masked_end] + [""] * (end - start))[: end - start]
    return aligned
