"""Reads a frame's function and statement from its source. The built code cannot tell, since minifiers inline."""

import re
from functools import lru_cache

import tree_sitter_typescript
from tree_sitter import Language, Node, Parser, Tree

ANONYMOUS = "<anonymous>"
_MAX_PARSED = 2**20
_MAX_STATEMENT_LINES = 6
_MAX_SOURCE = 1000
_MAX_NAME = 100
_FUNCTIONS = frozenset(
    ("function_declaration", "function_expression", "arrow_function", "method_definition")
) | frozenset(("generator_function", "generator_function_declaration"))
_NAMED_BY = {
    "variable_declarator": "name",
    "public_field_definition": "name",
    "pair": "key",
    "assignment_expression": "left",
}
_WRAPPERS = frozenset(("parenthesized_expression", "as_expression", "satisfies_expression"))
_MARKUP = re.compile(r"(?:\A|</script>).*?(?:<script\b[^>]*>|\Z)", re.DOTALL)
_OPENS_BLOCK = re.compile(r"(?:\)|=>) ?\{$")


def statement_at(text: str, line: int) -> str | None:
    """A line, counted from 0, with those after it while its parentheses stay open."""
    statement = ""
    for part in text.split("\n", line + _MAX_STATEMENT_LINES)[line : line + _MAX_STATEMENT_LINES]:
        statement = f"{statement} {part.strip()}".strip()
        if _OPENS_BLOCK.search(statement[-4:]) or sum(map(statement.count, "([")) <= sum(map(statement.count, ")]")):
            break
    return statement if 0 < len(statement) <= _MAX_SOURCE else None


def function_at(file: str, text: str, line: int, column: int) -> str | None:
    """The function around a place, such as `Cart.total`. A callback in it is `Cart.total.<anonymous>`."""
    if len(text) > _MAX_PARSED:
        return None
    before = "".join(text.split("\n", line + 1)[line : line + 1]).encode("utf-16-le", "replace")[: 2 * column]
    point = (line, len(before.decode("utf-16-le", "ignore").encode()))
    node = _parse(file, text).root_node.descendant_for_point_range(point, (line, point[1] + 1))
    suffix = ""
    while node:
        if node.type in _FUNCTIONS and node.is_named:
            if name := _name(node):
                return name + suffix
            suffix = f".{ANONYMOUS}"
        node = node.parent
    return ANONYMOUS


@lru_cache(maxsize=16)
def _parse(file: str, text: str) -> Tree:
    if file.endswith((".vue", ".svelte")):
        text = _MARKUP.sub(lambda markup: "\n".join(" " * len(one) for one in markup[0].split("\n")), text)
    has_jsx = not file.endswith((".ts", ".mts", ".cts"))
    grammar = tree_sitter_typescript.language_tsx() if has_jsx else tree_sitter_typescript.language_typescript()
    return Parser(Language(grammar)).parse(text.encode(errors="replace"))


def _name(function: Node) -> str:
    holder, name = function, _field(function, "name")
    if not name:
        while holder.parent and holder.parent.type in _WRAPPERS:
            holder = holder.parent
        holder = holder.parent or holder
        name = _field(holder, _NAMED_BY[holder.type]) if holder.type in _NAMED_BY else ""
    body = holder.parent
    owner = _field(body.parent, "name") if body and body.type == "class_body" and body.parent else ""
    return f"{owner}.{name}" if owner and name else name


def _field(node: Node, field: str) -> str:
    child = node.child_by_field_name(field)
    text = (child.text or b"").decode(errors="replace") if child else ""
    return text.strip("'\"") if len(text) <= _MAX_NAME and "\n" not in text else ""
