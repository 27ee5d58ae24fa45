"""Reads the value that follows a sensitive key in text: quoted, bare, or a container of either."""

import json
import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple
from urllib.parse import unquote_plus

from crumbs_redaction import _vocabulary as vocabulary
from crumbs_redaction._fields import Fields, last_word
from crumbs_redaction._kinds import IF_PERSON, SECRETS, SENSITIVE, Kind
from crumbs_redaction._masks import MASK_BYTES
from crumbs_redaction._shapes import looks_random, settle
from crumbs_redaction._text import code
from crumbs_redaction._text.rule import Span, before, text_of

OPENING_QUOTE = re.compile(rb"""(?:[bfruBFRUN@]{1,2})?(\"\"\"|'''|\\{0,7}["'`])""")
_SCHEME = re.compile(rb"(?i)(?:bearer|basic|token|digest|negotiate|ntlm|apikey|bot|aws4-hmac-sha256) +")
_WORD = re.compile(
    rb"""(?:[^\s"'`\\<\x1b,;&]|[,;&<](?![\w.\[\]%-]{1,40}=|amp;|/|[a-z]+[ />])(?=[^\s"'])|\\[^\snrt"'\\])*+"""
)
_FORM_VALUE = re.compile(rb"""[^\s"'`\\<>&\x1b]*+""")
_LINE = re.compile(rb"""(?:[^\r\n"'\\\x1b]|(?<==)"[^"\r\n]{0,400}"|(?<=\w)'(?=\w))*+""")
_PHRASE = re.compile(rb"""(?:(?! [\w-]{1,30}[=:]| [-|#(] ?)[^\r\n\t"\\\x1b;<>)}\]&|]){0,120}""")
_DIGIT_GROUPS = re.compile(rb"[+(]{0,2}\d[\d ().-]{3,30}\d(?![\w:])")
_LINE_START = re.compile(rb"(?:^|\n|\\n)[ \t+>-]*(?:\d+(?:\t|\xe2\x86\x92) *)?(?:export |ENV |set )?$")
_LINE_END = re.compile(rb"[ \t]*(?:\Z|[\r\n#\x1b]|\\[nr])")
_SPACED_KINDS = (Kind.NAME, Kind.NAME_IF_PERSON, Kind.ADDRESS, Kind.ADDRESS_IF_PERSON, Kind.BIRTH_DATE)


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


def literal(data: bytes, start: int, end: int, kind: Kind, value: str | None = None) -> Iterator[Span]:
    """Yield the span of a written-out value, if it fits what its key says."""
    if kind in SECRETS and (scheme := _SCHEME.match(data, start, end)):
        start, value = scheme.end(), None
    if value is None:
        value = unescape(text_of(data[start:end]))
    if kind is Kind.EXEMPT:
        yield Span(start, end, kind, value)
    elif not code.is_placeholder(value) and (settled := settle(kind, value)):
        if kind is Kind.TOKEN and not any(map(str.isalnum, value)):
            return
        yield Span(start, end, settled, value, kind is not Kind.TOKEN or looks_random(value, 6))


def quoted(data: bytes, opening: re.Match[bytes], key: Key) -> Iterator[Span]:
    """Yield the span of the string that `opening` begins."""
    start, quote = opening.end(), opening[1]
    end = string_end(data, start, quote)
    if not key.quote and re.match(rb"""[)\],;]|\s*[+%,.] |\s*$|\s*\+\w""", data[start : start + 8]):
        return  # the quote closes a string that ends with the key: print("password: " + password)
    if data[end + 1 : end + 3] == b"." + quote or (quote == b"`" and b":" in key.operator and not key.quote):
        return  # a qualified name in SQL, or code in Markdown
    if key.kind is Kind.EMAIL and b"@" not in data[start:end] and not key.quote:
        return
    yield from literal(data, start, end, key.kind)


def bare(data: bytes, start: int, key: Key, fields: Fields) -> Iterator[Span]:
    """Yield the span of an unquoted value, unless it is code or prose."""
    if MASK_BYTES.match(data, start):
        return
    lead = before(data, key.start, 40)
    if key.kind is Kind.TOKEN and last_word(key.name) in ("cookie", "authorization"):
        scheme = _SCHEME.match(data, start)
        if scheme and scheme[0].lower() not in (b"digest ", b"aws4-hmac-sha256 "):
            end = match_end(_FORM_VALUE, data, scheme.end())
            if not code.is_common(text_of(data[scheme.end() : end])):
                yield from literal(data, scheme.end(), end, Kind.PASSWORD)
            return
        if scheme or re.match(rb"[\w.%-]{1,80}=[^=\s]", data[start : start + 90]):
            end = match_end(_HEADER if scheme else _LINE, data, start)
            yield from literal(data, start, end, key.kind)
            return
    end = match_end(_FORM_VALUE, data, start, 300)
    if key.operator == b"=" and (lead.endswith((b"?", b"&", b"&amp;")) or _FORM_GOES_ON.match(data, end)):
        end = match_end(_FORM_VALUE, data, start) if key.kind in SECRETS else end
        end = _without_closers(data, start, end)
        if (value := text_of(data[start:end])).lower() not in code.NOTHING:
            plus_is_space = key.kind is not Kind.EMAIL or "%" in value
            yield from literal(data, start, end, key.kind, unquote_plus(value) if plus_is_space else value)
        return
    end = _without_closers(data, start, match_end(_WORD, data, start, 300))
    word = text_of(data[start:end])
    if not word or word.lower().rstrip(".") in code.NOTHING or code.is_placeholder(word):
        return
    if key.kind in SECRETS:
        yield from _bare_secret(data, start, end, key, lead, fields)
    elif key.kind is Kind.EXEMPT:
        yield Span(start, end, key.kind, word)
    elif not code.is_call(word):
        yield from _bare_personal(data, start, end, key, fields)


_HEADER = re.compile(rb"[^\r\n']*+")
_FORM_GOES_ON = re.compile(rb"&[\w.%\[\]-]{1,60}=")


def _without_closers(data: bytes, start: int, end: int) -> int:
    """Give back the brackets and the full stop that belong to the text around a value."""
    head = data[start : min(end, start + 300)]
    closers = b".,:" + bytes(closing for opening, closing in (b"()", b"[]", b"{}", b"<>") if opening not in head)
    return start + len(data[start:end].rstrip(closers))


def _bare_secret(data: bytes, start: int, end: int, key: Key, lead: bytes, fields: Fields) -> Iterator[Span]:
    word = text_of(data[start:end])
    alone = bool(_LINE_START.search(lead) and _LINE_END.match(data, end))
    # In a shell, a log or a file of settings, a bare word is a value; in code it is a variable.
    setting = key.operator == b"=" and data[end : end + 1] not in (b",", b")") and not lead.endswith(b"(")
    setting = setting or (alone and key.name.isupper() and b":" in key.operator) or key.operator == b" "
    if code.is_call(word) or word.startswith("(") or (code.is_prose if setting else code.is_common)(word):
        yield from _literals_in_code(data, start, key, fields)
        return
    if not any(map(str.isalnum, word)) or re.match(r"(?:~|\.{0,2})/[\w.-]+/[a-z]|--[a-z]", word):
        return
    if not setting and code.is_reference(word, fields):
        if not (alone and b":" in key.operator and word.isalnum() and word.islower() and len(word) > 2):
            return
    elif setting and key.name.islower() and (word == key.name or ("." in word and code.is_reference(word, fields))):
        return
    head = re.match(r"([\w.]+)[)}\],;]", word)
    if head and ("." in key.name or lead.endswith((b"{", b",", b"("))) and code.is_reference(head[1], fields):
        return  # minified code
    shortest_number = 3 if key.kind is Kind.PASSWORD or last_word(key.name) == "pin" else 6
    if word.isdigit() and len(word) < shortest_number:
        return
    if word.replace("-", "").isalpha() and not setting and len(word) < 20:
        if key.kind is not Kind.PASSWORD:
            return
        if re.match(rb" [a-z]", data[end : end + 2]):  # a sentence, unless it is a line of configuration
            if not _LINE_START.search(lead) or key.name[0].isupper():
                return
            end = match_end(_LINE, data, start)
    if end - start >= 290:
        end = match_end(_WORD, data, start)
    elif key.operator == b"=" and key.name.isupper() and _LINE_START.search(lead) and data[end : end + 1] == b".":
        end += 1
    for span in literal(data, start, end, key.kind, text_of(data[start:end])):
        # Remembering a wrong guess would spread it through the whole recording.
        sure = span.remember and (looks_random(word, 6) or ((setting or alone) and not word.isalpha()))
        yield span._replace(remember=sure, quote=key.quote if word.isdigit() and b":" in key.operator else b"")


_CODE_LITERAL = re.compile(
    rb"""(?P<lead>, ?(?:default=)?|\bor |\|\| ?|\?\? ?)?b?(?P<q>["'])(?P<value>[^"'\n]*)(?P=q)"""
)
_STATEMENT = re.compile(rb"""(?:[^\n,;()\\]|\((?:[^()\n]|\([^()\n]*\))*\))*""")
_TAKES_SECRET = re.compile(rb"(?i)(?:secret\w*|some|from|string|hash\w*|make_password|byte)\($")


def _literals_in_code(data: bytes, start: int, key: Key, fields: Fields) -> Iterator[Span]:
    """Find the secret in `SecretStr("...")` or `getenv("KEY", "...")`."""
    expression = data[start : match_end(_STATEMENT, data, start, 200)]
    for match in _CODE_LITERAL.finditer(expression):
        value = text_of(match["value"])
        if " " in value or (fields.kind(value) in SENSITIVE and not match["lead"]):
            continue
        fallback = match["lead"] and re.search(rb"(?i)env", expression)
        if fallback or _TAKES_SECRET.search(expression, 0, match.start()) or looks_random(value, 8):
            yield from literal(data, start + match.start("value"), start + match.end("value"), key.kind)


def _bare_personal(data: bytes, start: int, end: int, key: Key, fields: Fields) -> Iterator[Span]:
    word = text_of(data[start:end])
    if key.kind is Kind.EMAIL:
        return  # the detector finds it, if it is one
    if key.kind in _SPACED_KINDS:
        if word[0].islower() and not (key.operator == b"=" and word.isalpha() and _LINE_END.match(data, end)):
            return
        if (
            code.is_common(word)
            or not word[0].isalnum()
            or re.search(r"[_<]|::|\w\.[a-z]|\d[.:]\d+[.:]\d+[.:]|^0x", word)
        ):
            return
        phrase = data[start : match_end(_PHRASE, data, start)]
        if key.kind not in (Kind.ADDRESS, Kind.BIRTH_DATE):
            phrase = re.split(rb",|\.(?<!\b\w\.)| (?!(?:van|von|de|der|da|la|bin) )(?=[a-z\d])", phrase)[0]
        end = start + len(phrase.rstrip(b" ,.'"))
        if key.kind is Kind.ADDRESS and last_word(key.name) in ("address", "addr") and b" " not in data[start:end]:
            return
    elif groups := _DIGIT_GROUPS.match(data, start):
        end = groups.end()
    elif code.is_reference(word, fields) or key.kind is Kind.IBAN:
        return
    for span in literal(data, start, end, key.kind):
        yield span._replace(quote=key.quote if word.isdigit() and b":" in key.operator else b"")


_ITEM = re.compile(rb"""(?P<quote>\\{0,7}["'])|(?P<open>[\[{(])|(?P<close>[\]})])|(?P<word><[\w:]{1,30}>|[\w.+-]++)""")
_NAMES_NEXT = re.compile(rb" ?[:=]")


def items(data: bytes, start: int, limit: int) -> Iterator[tuple[str, int, int]]:
    """Yield the parts of the JSON or repr that begins at `start`: open, close, key, string, number and word."""
    depth, position = 0, start
    while match := _ITEM.search(data, position, start + limit):
        sort, (begin, end) = match.lastgroup or "", match.span()
        position = end
        if sort == "quote":
            sort, begin, end = "string", end, string_end(data, end, match[0])
            position = end + len(match[0])
        elif sort == "word" and re.fullmatch(rb"-?\d[\d.]*", match[0]):
            sort = "number"
        depth += (sort == "open") - (sort == "close")
        yield "key" if sort in ("string", "word") and _NAMES_NEXT.match(data, position) else sort, begin, end
        if depth == 0 and sort == "close":
            return


def container(data: bytes, start: int, key: Key, fields: Fields) -> tuple[list[Span], int]:
    """Return the spans of the leaves of a container under a sensitive key, and its end."""
    spans: list[Span] = []
    kinds: list[Kind | None] = []
    kind: Kind | None = key.kind
    end = start
    for sort, begin, end in items(data, start, 50_000):
        if sort == "open":
            if data[begin : begin + 1] != b"{" and data[begin - 1 : begin].isalnum() and kinds:
                kind = None  # a call or a subscript: its strings name things
            kinds.append(kind)
        elif sort == "close":
            kinds.pop()
            kind = kinds[-1] if kinds else None
        elif sort == "key":
            kind = leaf_kind(text_of(data[begin:end]), kinds[-1], fields)
        elif sort != "word" and kind and (sort == "string" or (key.quote and kind is not Kind.OPAQUE)):
            quote = key.quote if sort == "number" else b""
            spans += [
                span._replace(quote=quote, remember=span.remember and looks_random(span.value, 6))
                for span in literal(data, begin, end, kind)
            ]
    return spans, end


def leaf_kind(name: str, inherited: Kind | None, fields: Fields) -> Kind | None:
    """Return the kind of the field `name` inside a container of the kind `inherited`."""
    own = fields.kind(name)
    if own is Kind.EXEMPT or (own in SENSITIVE and own is not Kind.OPAQUE):
        return own
    if inherited in (None, Kind.EMAIL) or last_word(name) in vocabulary.EVIDENCE or name.lower() == "country_code":
        return None
    if inherited in SECRETS:
        return Kind.OPAQUE if name.lower() in ("id", "name") else None if own is Kind.ID else inherited
    return None if own is Kind.ID else IF_PERSON.get(own, inherited) if own else inherited
