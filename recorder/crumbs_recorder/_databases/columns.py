"""Which table and column each value of a result came from, whatever label the statement gave it."""

from __future__ import annotations

import functools
from typing import NamedTuple

from crumbs_recorder._databases.syntax import Token, dotted, find, parse, split, unquote
from crumbs_recorder._shared.snapshot import plain_text

_LONGEST = 50_000
_COMPOUND = {"UNION", "INTERSECT", "EXCEPT"}
_AFTER_FROM = {"WHERE", "GROUP", "HAVING", "WINDOW", "ORDER", "LIMIT", "OFFSET", "FETCH", "FOR", *_COMPOUND}
_NO_ALIAS = {"ON", "USING", "LEFT", "RIGHT", "FULL", "INNER", "CROSS", "NATURAL", "INDEXED", "NOT", "TABLESAMPLE"}
_NO_COLUMN = {"NULL", "TRUE", "FALSE", "NOT", "CURRENT_DATE", "CURRENT_TIME", "CURRENT_TIMESTAMP", "CURRENT_USER"}


class _Item(NamedTuple):
    """An item of a select list. `table` is None for the main table, and `column` for what is computed."""

    label: str | None
    table: str | None
    column: str | None


class _Select(NamedTuple):
    """A table, or a query with its main table."""

    table: str | None
    schema: str | None
    items: list[_Item]


def main_table(statement: str) -> tuple[str | None, str | None]:
    """The first table that a SELECT reads, also through a subquery, and its schema."""
    return _read(statement)[:2] if len(statement) <= _LONGEST else (None, None)


def column_names(statement: str, labels: tuple[str, ...]) -> list[str]:
    """A distinct name for each label of a result: `column` for the main table's, `table.column` for another's."""
    return _names(statement if len(statement) <= _LONGEST else "", labels)


@functools.lru_cache(maxsize=512)
def _names(statement: str, labels: tuple[str, ...]) -> list[str]:
    items = _read(statement).items
    stars = [place for place, item in enumerate(items) if item.column == "*"]
    if stars:
        before, after = items[: stars[0]], items[stars[-1] + 1 :]
        starred = _Item(None, items[stars[0]].table if len(stars) == 1 else None, None)
        items = before + [starred] * (len(labels) - len(before) - len(after)) + after
    if len(items) != len(labels):
        items = [_Item(None, None, None)] * len(labels)
    names: dict[str, None] = {}
    for place, (item, label) in enumerate(zip(items, labels), 1):
        column = item.column if item.column and item.column.lower() != label.lower() else label
        choices = (f"{item.table}.{column}" if item.table else column, label, f"{label}_{place}")
        names[plain_text(next((name for name in choices if name not in names), f"{label} ({place})"))] = None
    return list(names)


@functools.lru_cache(maxsize=512)
def _read(statement: str) -> _Select:
    return _select(parse(statement))


def _select(tokens: list[Token]) -> _Select:
    start = find(tokens, ("SELECT", "INSERT", "UPDATE", "DELETE"))
    if start == len(tokens) or tokens[start].word != "SELECT":
        return _Select(None, None, [])
    middle = find(tokens, ("FROM",), start)
    sources = _sources(tokens[middle + 1 : find(tokens, _AFTER_FROM, middle)])
    main = next(iter(sources.values()), _Select(None, None, []))
    listed = tokens[start + 1 : middle]
    if listed and listed[0].word in ("DISTINCT", "ALL"):
        listed = listed[3:] if listed[1:] and listed[1].word == "ON" else listed[1:]
    if find(tokens, _COMPOUND) < len(tokens):
        listed = []
    return _Select(main.table, main.schema, [_item(item, sources, main) for item in split(listed)])


def _sources(tokens: list[Token]) -> dict[str, _Select]:
    """What a FROM clause reads, by alias."""
    sources: dict[str, _Select] = {}
    for part in split(tokens, (",", "JOIN")):
        path, rest = dotted(part[1:] if part[0].word in ("ONLY", "LATERAL") else part)
        names = [unquote(token.text) for token in path]
        if not rest or rest[0].text != "(":
            source = _Select(names[-1] if names else None, names[-2] if names[1:] else None, [])
        elif path or find(rest[0].inner, ("SELECT", "VALUES")) < len(rest[0].inner):
            source, rest = _select([] if path else rest[0].inner), rest[1:]
        else:  # joins in brackets
            sources.update(_sources(rest[0].inner))
            continue
        names += [unquote(token.text) for token in rest[:2] if token.word != "AS"][:1] if _has_alias(rest) else []
        sources[names[-1].lower() if names else ""] = source
    return sources


def _has_alias(rest: list[Token]) -> bool:
    return bool(rest) and rest[0].is_name and rest[0].word not in _NO_ALIAS


def _item(tokens: list[Token], sources: dict[str, _Select], main: _Select) -> _Item:
    path, rest = dotted(tokens)
    label = unquote(tokens[-1].text)
    if not path or path[0].word in _NO_COLUMN or [token.word for token in rest[:-1]] not in ([], ["AS"]):
        return _Item(label, None, None)
    if rest and not rest[-1].is_name:
        return _Item(None, None, None)
    column = unquote(path[-1].text)
    source = sources.get(unquote(path[-2].text).lower(), main) if path[1:] else main
    table = None if source is main else source.table
    for inner in source.items:
        if inner.label == column != "*":
            return _Item(label, inner.table or (table if inner.column else None), inner.column)
    return _Item(label, table, column)
