"""Finds the table and column that each value of a result came from, whatever label the statement gave it.

This reads the recorder's tokens and not sqlglot's tree. sqlglot takes about four times as long for each statement, and
gives nothing for one that it cannot parse, whose `password AS p` must be masked all the same.
"""

import functools
from itertools import dropwhile
from typing import NamedTuple

from crumbs_recorder._shared.snapshot import plain_text
from crumbs_recorder._shared.sql import MAX_PARSED, without_values
from crumbs_recorder._shared.sql_tokens import Token, dotted, find, parse, split, unquote

_COMPOUND = {"UNION", "INTERSECT", "EXCEPT"}
_AFTER_FROM = {"WHERE", "GROUP", "HAVING", "WINDOW", "ORDER", "LIMIT", "OFFSET", "FETCH", "FOR", *_COMPOUND}
_NO_ALIAS = {"ON", "USING", "LEFT", "RIGHT", "FULL", "INNER", "CROSS", "NATURAL", "INDEXED", "NOT", "TABLESAMPLE"}
_NO_ALIAS |= {"USE", "FORCE", "IGNORE", "PARTITION"}
_MODIFIERS = {"DISTINCT", "ALL", "DISTINCTROW", "HIGH_PRIORITY", "STRAIGHT_JOIN", "SQL_CALC_FOUND_ROWS", "SQL_NO_CACHE"}
_NO_COLUMN = {"NULL", "TRUE", "FALSE", "NOT", "CURRENT_DATE", "CURRENT_TIME", "CURRENT_TIMESTAMP", "CURRENT_USER"}


class _SelectItem(NamedTuple):
    """An item of a select list. `table` is None for the main table, and `column` is None for a computed value."""

    label: str | None = None
    table: str | None = None
    column: str | None = None


class _Relation(NamedTuple):
    """A table, or a query with its main table and its select list."""

    table: str | None = None
    items: tuple[_SelectItem, ...] = ()


def column_names(statement: str, labels: tuple[str, ...]) -> list[str]:
    """A distinct name for each label of a result: `column` for the main table's, `table.column` for another's."""
    return _column_names(statement[:MAX_PARSED], labels)


@functools.lru_cache(maxsize=512)
def _column_names(statement: str, labels: tuple[str, ...]) -> list[str]:
    items = _expand_stars(_select_list(without_values(statement)), len(labels))
    names: dict[str, None] = {}
    for place, (item, label) in enumerate(zip(items, labels, strict=True), 1):
        column = item.column if item.column and item.column.lower() != label.lower() else label
        choices = (f"{item.table}.{column}" if item.table else column, label, f"{label}_{place}")
        unused = next((name for name in choices if name not in names), f"{label} ({place})")
        names[unused] = None
    return [plain_text(name) for name in names]


def _expand_stars(items: tuple[_SelectItem, ...], count: int) -> tuple[_SelectItem, ...]:
    """Return one item for each of a result's columns. If the select list does not fit them, the items are unknown."""
    stars = [place for place, item in enumerate(items) if item.column == "*"]
    if stars:
        before, after = items[: stars[0]], items[stars[-1] + 1 :]
        starred = _SelectItem(table=items[stars[0]].table if len(stars) == 1 else None)
        items = before + (starred,) * (count - len(before) - len(after)) + after
    return items if len(items) == count else (_SelectItem(),) * count


@functools.lru_cache(maxsize=512)
def _select_list(statement: str) -> tuple[_SelectItem, ...]:
    try:
        return _read_query(parse(statement)).items
    except RecursionError:
        return ()


def _read_query(tokens: list[Token]) -> _Relation:
    start = find(tokens, ("SELECT", "INSERT", "UPDATE", "DELETE"))
    if start == len(tokens) or tokens[start].word != "SELECT":
        return _Relation()
    from_at = find(tokens, ("FROM",), start)
    sources = _read_sources(tokens[from_at + 1 : find(tokens, _AFTER_FROM, from_at)])
    main = next(iter(sources.values()), _Relation())
    if find(tokens, _COMPOUND) < len(tokens):
        return _Relation(main.table)
    listed = tokens[start + 1 : from_at]
    if [token.word for token in listed[:2]] == ["DISTINCT", "ON"]:
        listed = listed[3:]
    listed = list(dropwhile(lambda token: token.word in _MODIFIERS, listed))
    return _Relation(main.table, tuple(_read_item(item, sources, main) for item in split(listed)))


def _read_sources(tokens: list[Token]) -> dict[str, _Relation]:
    """What a FROM clause reads, by its alias or else its name, in lower case."""
    sources: dict[str, _Relation] = {}
    for part in split(tokens, (",", "JOIN", "STRAIGHT_JOIN")):
        path, rest = dotted(part[1:] if part[0].word in ("ONLY", "LATERAL") else part)
        name = unquote(path[-1].text) if path else None
        if not rest or rest[0].text != "(":
            source = _Relation(name)
        elif path:  # a function
            source, rest = _Relation(), rest[1:]
        elif find(rest[0].inner, ("SELECT", "VALUES")) < len(rest[0].inner):
            source, rest = _read_query(rest[0].inner), rest[1:]
        else:  # joins in brackets
            sources.update(_read_sources(rest[0].inner))
            continue
        sources[(_alias(rest) or name or "").lower()] = source
    return sources


def _alias(tokens: list[Token]) -> str | None:
    """The alias with which the tokens after a table begin, if any."""
    if not tokens or not tokens[0].is_name or tokens[0].word in _NO_ALIAS:
        return None
    return next((unquote(token.text) for token in tokens[:2] if token.word != "AS"), None)


def _read_item(tokens: list[Token], sources: dict[str, _Relation], main: _Relation) -> _SelectItem:
    path, rest = dotted(tokens)
    label = unquote(tokens[-1].text)
    if not path or path[0].word in _NO_COLUMN or [token.word for token in rest[:-1]] not in ([], ["AS"]):
        return _SelectItem(label)
    if rest and not rest[-1].is_name:
        return _SelectItem()
    column = unquote(path[-1].text)
    source = sources.get(unquote(path[-2].text).lower(), main) if len(path) > 1 else main
    table = None if source is main else source.table
    for inner in source.items:
        if column != "*" and inner.label == column:
            return _SelectItem(label, inner.table or table, inner.column) if inner.column else _SelectItem(label)
    return _SelectItem(label, table, column)
