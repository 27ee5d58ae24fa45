"""A JavaScript or TypeScript file as its named parts. They are told apart by layout, so no file is refused."""

import functools
import re
from collections.abc import Iterator

from crumbs_mcp._debugging.commits.definitions import Definition

SCRIPT_SUFFIXES = (".js", ".ts", ".mjs", ".mts", ".cjs", ".cts", ".jsx", ".tsx")
DEFAULT_EXPORT = "default"

_LONGEST_LINE = 1000
_WORD = re.compile(r"[\w$]+")
_COMMENT = re.compile(r"\s*(?://|/?\*)")
_DECLARED = re.compile(
    r"(?:(?:export|default|declare|abstract|async) )*"
    r"(?:function\*?|class|const|let|var|enum|interface|type) \*?([\w$]+)"
    r"|(?:module\.)?exports\.([\w$]+)"
)
_CALL_WITH_TEXT = re.compile(r"""[\w$.]{1,60}\(\s*["'`][^"'`\n]{0,100}["'`]""")
_IMPORTED = re.compile(r"""(?:^(?:import|export)\b[^=;]*?\bfrom ?|\brequire\()["']([^"'\n]{1,200})["']""")


def is_script(path: str) -> bool:
    return path.endswith(SCRIPT_SUFFIXES)


@functools.lru_cache(maxsize=256)
def script_definitions(source: str) -> dict[str, Definition]:
    """Return the statements at the top of a file by name. One that declares nothing is named by its beginning."""
    grouped: dict[str, dict[int, str]] = {}
    for statement in _statements(source):
        grouped.setdefault(_name("\n".join(statement.values())), {}).update(statement)
    return {name: _definition(lines) for name, lines in grouped.items()}


def imported_file(definition: Definition) -> str | None:
    """Return the specifier, if a statement does no more than to take names from another file."""
    match = _IMPORTED.search(definition.syntax)
    return match[1] if match and not definition.is_function else None


def words(text: str) -> frozenset[str]:
    return frozenset(_WORD.findall(text))


def _statements(source: str) -> Iterator[dict[int, str]]:
    """A statement begins with a word in the first column, unless that is inside a template literal."""
    statement: dict[int, str] = {}
    backticks = 0
    for number, line in enumerate(source.split("\n"), 1):
        in_template = backticks % 2
        if not line.strip() or (_COMMENT.match(line) and not in_template):
            continue
        is_decorated = bool(statement) and line.startswith(("export", "class")) and _is_decorator(statement)
        if statement and not (in_template or is_decorated) and (_WORD.match(line) or line.startswith("@")):
            yield statement
            statement = {}
        statement[number] = line[:_LONGEST_LINE].rstrip()
        backticks += line.count("`") - line.count("\\`")
    if statement:
        yield statement


def _is_decorator(statement: dict[int, str]) -> bool:
    return [line[0] for line in statement.values() if line[0] == "@" or line[0].isalpha()] == ["@"]


def _name(text: str) -> str:
    head = next((line for line in text.split("\n") if _WORD.match(line)), text)
    if head.startswith(("export default", "module.exports =", "export =")):
        return DEFAULT_EXPORT
    if declared := _DECLARED.match(head):
        return declared[1] or declared[2]
    call = _CALL_WITH_TEXT.match(text)
    return "".join(call[0].split()) + ")" if call else head[:80]


def _definition(lines: dict[int, str]) -> Definition:
    text = "\n".join(line.strip() for line in lines.values())
    used = words(text)
    return Definition("=>" in text or not used.isdisjoint(("function", "class")), frozenset(lines), text, used)
