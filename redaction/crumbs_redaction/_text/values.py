"""Reads a string or a container that follows a sensitive key in text."""

import json
import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from crumbs_redaction import _vocabulary as vocabulary
from crumbs_redaction._fields import FieldNames, last_word
from crumbs_redaction._kinds import IF_PERSON, IF_RANDOM, SECRETS, SENSITIVE, Kind
from crumbs_redaction._patterns import regex
from crumbs_redaction._shapes import is_certain, is_worth_remembering, settle
from crumbs_redaction._text import code
from crumbs_redaction._text.rule import MaskRange, text_of

OPENING_QUOTE = regex(rb"""(?:[bfruBFRUN@]{1,2})?(\"\"\"|'''|\\{0,63}["'`])""")
SCHEME = regex(rb"(?i)(?:bearer|basic|token|digest|negotiate|ntlm|apikey|bot|aws4-hmac-sha256) +")


class Key(NamedTuple):
    """A sensitive key in text, and how it is tied to its value."""

    name: str
    kind: Kind
    start: int
    operator: bytes = b"="  # with the spaces around it
    quote: bytes = b""


@cache
def _string_body(quote: bytes) -> re.Pattern[bytes]:
    if quote in (b'"""', b"'''"):
        return re.compile(rb"(?s)(?:(?!%s).)*+" % quote)
    if len(quote) == 1:
        return re.compile(rb"(?:[^\\\n%s]|\\.?|(?<=\w)''(?=\w))*+" % quote)
    # Inside another string, a quote of the value's own has more backslashes than the one that ends it.
    return re.compile(rb"(?:(?!%s)(?:\\++.?|[^\n%s]))*+" % (re.escape(quote), quote[-1:]))


def string_end(data: bytes, start: int, quote: bytes) -> int:
    """Return where the string that begins at `start` ends: at its quote or, if it was cut off, with its line."""
    return match_end(_string_body(quote), data, start)


def match_end(pattern: re.Pattern[bytes], data: bytes, start: int, limit: int | None = None) -> int:
    """Return where `pattern` stops matching from `start`."""
    match = pattern.match(data, start, len(data) if limit is None else start + limit)
    return match.end() if match else start


def unescape(value: str) -> str:
    """Undo JSON's escapes, where `value` has valid ones."""
    try:
        return str(json.loads(f'"{value}"')) if "\\" in value else value.replace("''", "'")
    except ValueError:
        return value.replace("\\'", "'")


def literal(data: bytes, start: int, end: int, kind: Kind, value: str | None = None) -> Iterator[MaskRange]:
    """Yield the span of a written-out value, if it fits what its key says."""
    if kind in SECRETS and (scheme := SCHEME.match(data, start, end)):
        start, value = scheme.end(), None
    if value is None:
        value = unescape(text_of(data[start:end]))
    if kind is Kind.EXEMPT:
        yield MaskRange(start, end, kind, value)
    elif not code.is_placeholder(value) and (settled := settle(kind, value)):
        if kind is Kind.TOKEN and re.fullmatch(r"\W*|#[0-9a-f]{6}", value):  # a lexer's token, or its colour
            return
        yield MaskRange(start, end, settled, value, is_certain(kind, settled, value))


def _is_template(string: bytes) -> bool:
    """Tell a string that is built from variables, such as `f"{user}:{password}"`, from a written-out one."""
    rest, variables = re.subn(rb"\$?\{[A-Za-z_][\w.]*(?:\([^{}]*\))?\}", b"", string)
    return variables > 0 and not re.search(rb"\d|[!@#$%^&]", rest)


def quoted(data: bytes, opening: re.Match[bytes], key: Key) -> Iterator[MaskRange]:
    """Yield the span of the string that `opening` begins."""
    start, quote = opening.end(), opening[1]
    end = string_end(data, start, quote)
    if not key.quote and re.match(rb"""[)\],;]|\s*[+%,.] |\s*$|\s*\+\w""", data[start : start + 8]):
        return  # the quote closes a string that ends with the key: print("password: " + password)
    if data[end + 1 : end + 3] == b"." + quote or (quote == b"`" and _is_markdown(data[start:end], key)):
        return  # a qualified name in SQL, or code in Markdown
    if data.startswith(b".join(", end + len(quote)) or _is_template(data[start : min(end, start + 300)]):
        return
    if key.kind is Kind.EMAIL and b"@" not in data[start:end] and not key.quote:
        return
    yield from literal(data, start, end, key.kind)
    while key.kind in SECRETS and (more := _NEXT_LINE.match(data, end - 2)):
        start, end = more.end(), string_end(data, more.end(), more[1])
        yield MaskRange(start, end, key.kind, unescape(text_of(data[start:end])))


_NEXT_LINE = regex(rb"""\\n["'`] \+\r?\n *(["'`])""")
"""Node prints a string of several lines as their sum."""


def _is_markdown(content: bytes, key: Key) -> bool:
    """Node puts a string in backticks only if it holds both kinds of quotes."""
    return b":" in key.operator and not key.quote and not (b"'" in content and b'"' in content)


_ITEM = regex(rb"""(?P<quote>\\{0,63}["'])|(?P<open>[\[{(])|(?P<close>[\]})])|(?P<word><[\w:]{1,30}>|[\w.+-]++)""")
DEPTH_CHANGE = {"open": 1, "close": -1}
_NAMES_NEXT = regex(rb" ?[:=]")


def items(data: bytes, start: int, limit: int) -> Iterator[tuple[str, int, int]]:
    """Yield the parts of the JSON or repr that begins at `start`: open, close, key, string, number and word."""
    depth, position = 0, start
    while match := _ITEM.search(data, position, start + limit):
        token_type, (begin, end) = match.lastgroup or "", match.span()
        position = end
        if token_type == "quote":
            token_type, begin, end = "string", end, string_end(data, end, match[0])
            position = end + len(match[0])
        elif token_type == "word" and re.fullmatch(rb"-?\d[\d.]*", match[0]):
            token_type = "number"
        depth += DEPTH_CHANGE.get(token_type, 0)
        yield (
            "key" if token_type in ("string", "word") and _NAMES_NEXT.match(data, position) else token_type,
            begin,
            end,
        )
        if depth == 0 and token_type == "close":
            return


def container(data: bytes, start: int, key: Key, fields: FieldNames) -> tuple[list[MaskRange], int]:
    """Return the spans of the leaves of a container under a sensitive key, and its end."""
    spans: list[MaskRange] = []
    kinds: list[Kind | None] = []
    kind: Kind | None = key.kind
    end = start
    for token_type, begin, end in items(data, start, 50_000):
        if token_type == "open":
            if data[begin : begin + 1] != b"{" and data[begin - 1 : begin].isalnum() and kinds:
                kind = None  # a call or a subscript: its strings name things
            kinds.append(kind)
        elif token_type == "close":
            kinds.pop()
            kind = kinds[-1] if kinds else None
        elif token_type == "key":
            kind = leaf_kind(text_of(data[begin:end]), kinds[-1], fields)
        elif token_type != "word" and kind and (token_type == "string" or (key.quote and kind not in IF_RANDOM)):
            quote = key.quote if token_type == "number" else b""
            spans += [
                span._replace(quote=quote, remember=span.remember and is_worth_remembering(span.value))
                for span in literal(data, begin, end, kind)
            ]
    return spans, end


def leaf_kind(name: str, inherited: Kind | None, fields: FieldNames) -> Kind | None:
    """Return the kind of the field `name` inside a container of the kind `inherited`."""
    own = fields.kind(name)
    if name == "$in" and inherited is not Kind.EMAIL:  # MongoDB's operator lists values of the field itself
        return inherited
    if own is Kind.EXEMPT or (own in SENSITIVE and own not in IF_RANDOM):
        return own
    if inherited in (None, Kind.EMAIL) or last_word(name) in vocabulary.EVIDENCE or name.lower() == "country_code":
        return None
    if inherited in SECRETS and name.lower() in ("id", "name"):
        return Kind.OPAQUE
    if own is Kind.ID:
        return None
    return IF_PERSON.get(own, inherited) if own and inherited not in SECRETS else inherited
