"""Reads an unquoted value that follows a sensitive key in text, where code and prose look much like data."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote_plus

from crumbs_redaction._fields import FieldNames, last_word
from crumbs_redaction._kinds import BY_SHAPE, IF_RANDOM, SECRETS, SENSITIVE, Kind
from crumbs_redaction._masks import MASK_BYTES
from crumbs_redaction._patterns import regex
from crumbs_redaction._shapes import is_worth_remembering, looks_random
from crumbs_redaction._text import code
from crumbs_redaction._text.rule import MaskRange, before, text_of
from crumbs_redaction._text.values import SCHEME, Key, literal, match_end
from crumbs_redaction._vocabulary import words

_SAMPLE = 300  # bytes that a verdict rests on; only a value that is masked is read to its end
_WORD = regex(
    rb"""(?:[^\s"'`\\<\x1b,;&]|[,;&<](?![\w.\[\]%-]{1,40}=|amp;|/|[a-z]+[ />])(?=[^\s"'])|\\[^\snrt"'\\])*+"""
)
_FORM_VALUE = regex(rb"""(?:[^\s"'`\\<>&\x1b]|'(?=[\w!(*%]))*+""")
_LINE = regex(rb"""(?:[^\r\n"'\\\x1b]|(?<==)"[^"\r\n]{0,400}"|(?<=\w)'(?=\w))*+""")
_PHRASE = regex(rb"""(?:(?! [\w-]{1,30}[=:]| [-|#(] ?)[^\r\n\t"\\\x1b;<>)}\]&|]){0,120}""")
_DIGIT_GROUPS = regex(rb"[+(]{0,2}\d[\d ().-]{3,30}\d(?![\w:])")
_LINE_START = regex(rb"(?:^|\n|\\n)[ \t+>-]*(?:\d+(?:\t|\xe2\x86\x92) *)?(?:export |ENV |set )?$")
_LINE_END = regex(rb"[ \t]*(?:\Z|[\r\n#\x1b]|\\[nr])")
_TYPE_OR_VARIABLE = regex(r"[.:]|^[a-z]+[A-Z]|(?:Str|String|Bytes|Type|Field|Key)$|^.{1,2}$")
_FAILED_TO = regex(rb"(?i)(?:error|fail(?:ed)?|cannot|could not|unable)(?: [a-z]+){1,4} \Z")
_DATE = regex(
    rb"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\d{8}|(?:\d\d?\.? (?:de )?[\w\x80-\xff]{3,18}(?: de)?|\w{3,9} \d\d?),? \d{4}"
    rb"|\d{4}(?:[\x80-\xff]{3} ?\d\d?){2}[\x80-\xff]{3}"
)
_STREET = regex(rb"^\d+\w?,? [A-Za-z]|[a-z.] \d+\w?(?:,|$)")
_STREET_FIRST = regex(r"(?:ul\.|ул\.|rue|rua|calle|via|avenue) ".encode())
_SPACED_KINDS = (Kind.NAME, Kind.NAME_IF_PERSON, Kind.ADDRESS, Kind.ADDRESS_IF_PERSON, *BY_SHAPE)
_HEADER = regex(rb"[^\r\n']*+")
_MORE_WORDS = regex(rb"""(?: [^\s"'`\\=:<>|&;,(\x1b#-][^\s"'`\\=:<>|;,\x1b]{0,40}+(?![=:])){1,11}""")
_CLAUSE_END = regex(rb"""[ \t]*(?:\Z|[\r\n#\x1b,;)"']|\\[nr]|\.(?!\S))| \w+=| (?:for|from|on|at) """)
_OF_A_PARSER = regex(rb"(?i)\b(?:unexpected|expected|unknown|illegal|unrecognized|next|current|last) \Z")
_COMMANDS = words("make npm npx yarn node python python3 pytest psql mysql docker bundle rails go cargo java sh bash")
_FORM_GOES_ON = regex(rb"&[\w.%\[\]-]{1,60}=")


def find(data: bytes, start: int, key: Key, fields: FieldNames) -> Iterator[MaskRange]:
    """Yield the span of an unquoted value, unless it is code or prose."""
    if MASK_BYTES.match(data, start):
        return
    lead = before(data, key.start, 40)
    if key.kind is Kind.TOKEN and last_word(key.name) in ("cookie", "authorization"):
        scheme = SCHEME.match(data, start)
        if scheme and scheme[0].lower() not in (b"digest ", b"aws4-hmac-sha256 "):
            end = match_end(_FORM_VALUE, data, scheme.end())
            if not code.is_common(text_of(data[scheme.end() : end])):
                yield from literal(data, scheme.end(), end, Kind.PASSWORD)
            return
        if scheme or re.match(rb"[\w.%-]{1,80}=[^=\s]", data[start : start + 90]):
            end = match_end(_HEADER if scheme else _LINE, data, start)
            yield from literal(data, start, end, key.kind)
            return
    end = match_end(_FORM_VALUE, data, start, _SAMPLE)
    if key.operator == b"=" and (lead.endswith((b"?", b"&", b"&amp;")) or _FORM_GOES_ON.match(data, end)):
        end = match_end(_FORM_VALUE, data, start) if key.kind in SECRETS else end
        end = _without_closers(data, start, end)
        if (value := text_of(data[start:end])).lower() not in code.NOTHING:
            plus_is_space = key.kind is not Kind.EMAIL or "%" in value
            yield from literal(data, start, end, key.kind, unquote_plus(value) if plus_is_space else value)
        return
    end = _without_closers(data, start, match_end(_WORD, data, start, _SAMPLE))
    word = text_of(data[start:end])
    if not word or word.lower().rstrip(".") in code.NOTHING or code.is_placeholder(word):
        return
    if key.kind in SECRETS:
        yield from _bare_secret(data, start, end, key, lead, fields)
    elif key.kind is Kind.EXEMPT:
        yield MaskRange(start, end, key.kind, word)
    elif not code.is_call(word):
        yield from _bare_personal(data, start, end, key, fields)


def _without_closers(data: bytes, start: int, end: int) -> int:
    """Give back the brackets and the full stop that belong to the text around a value."""
    head = data[start : min(end, start + _SAMPLE)]
    closers = b".,:" + bytes(closing for opening, closing in (b"()", b"[]", b"{}", b"<>") if opening not in head)
    return start + len(data[start:end].rstrip(closers))


class _Place(NamedTuple):
    """Where a bare word stands."""

    lead: bytes  # the text before its key
    starts_line: bool
    alone: bool  # the key and the word are a whole line
    setting: bool  # a shell, a log or a file of settings, where a bare word is a value and not a variable


def _place(data: bytes, end: int, key: Key, lead: bytes) -> _Place:
    starts_line = bool(_LINE_START.search(lead))
    alone = starts_line and bool(_LINE_END.match(data, end))
    if key.operator == b"=":
        setting = data[end : end + 1] not in (b",", b")") and not lead.endswith(b"(")
    else:
        variable_or_header = key.name.isupper() or "-" in key.name or key.name == "Authorization"
        setting = key.operator == b" " or (alone and b":" in key.operator and variable_or_header)
    return _Place(lead, starts_line, alone, setting)


def _is_expression(word: str, key: Key, place: _Place) -> bool:
    if word.startswith(("(", "*(")) or (code.is_prose if place.setting else code.is_common)(word):
        return True
    brackets_in_a_value = place.setting and key.name.isupper() and re.match(r"[^.(\[]*[(\[][^\"')]", word)
    return code.is_call(word) and not brackets_in_a_value


def _is_variable(word: str, key: Key, place: _Place, fields: FieldNames) -> bool:
    head = re.match(r"([\w.]+)[)}\],;]", word)
    if head and ("." in key.name or place.lead.endswith((b"{", b",", b"("))):  # minified code
        return code.is_reference(head[1], fields)
    if not code.is_reference(word, fields):
        return False
    if place.setting:
        last = word.rpartition(".")[2]
        named = word == key.name or ((word.isupper() or last != word) and fields.kind(last) is not None)
        return key.name.islower() and (named or word.startswith(("self.", "this.", "args.")))
    in_yaml = place.alone and b":" in key.operator and key.kind is Kind.PASSWORD
    return not in_yaml or bool(_TYPE_OR_VARIABLE.search(word))


def _is_no_secret(word: str, key: Key) -> bool:
    """Tell punctuation, a path, an option, a count or a cache key."""
    if not any(map(str.isalnum, word)) or re.match(r"(?:~|\.{0,2})/[\w.-]+/[a-z]|--[a-z]", word):
        return True
    if word.isdigit():
        return len(word) < (3 if key.kind is Kind.PASSWORD or last_word(key.name) == "pin" else 6)
    if key.operator == b":" and not key.quote:
        return ":" in word or (key.kind is Kind.TOKEN and not looks_random(word, 6))
    return False


def _bare_secret(data: bytes, start: int, end: int, key: Key, lead: bytes, fields: FieldNames) -> Iterator[MaskRange]:
    word = text_of(data[start:end])
    place = _place(data, end, key, lead)
    if _is_expression(word, key, place):
        yield from _literals_in_code(data, start, key, fields)
        return
    if _is_no_secret(word, key) or _is_variable(word, key, place, fields):
        return
    letters = word.replace("-", "").isalpha()
    phrase_end = _passphrase_end(data, end, key, place, letters)
    if (
        letters
        and not place.setting
        and len(word) < 20
        and not _is_secret_word(data, word, end, phrase_end, key, place)
    ):
        return
    if end - start >= _SAMPLE - 10:
        end = phrase_end = match_end(_WORD, data, start)
    # Remembering a wrong guess would spread it through the whole recording.
    if letters:
        sure = (place.setting or place.alone) and (phrase_end > end or code.could_be_secret(word))
    else:
        sure = place.setting or place.alone or is_worth_remembering(word)
    for span in literal(data, start, phrase_end, key.kind, text_of(data[start:phrase_end])):
        remember = span.remember and (sure or looks_random(word, 6))
        yield span._replace(remember=remember, quote=_json_quote(word, key))
        if phrase_end > end and not letters:  # the words after it may be no part of it
            yield span._replace(end=end, value=word, remember=remember)


def _passphrase_end(data: bytes, end: int, key: Key, place: _Place, letters: bool) -> int:
    """Return where a password ends that goes on after the word that ends at `end`."""
    if key.kind is not Kind.PASSWORD or key.operator == b" " or not (letters or place.starts_line):
        return end
    stop = match_end(_MORE_WORDS, data, end)
    more = text_of(data[end:stop]).split()
    if not more or not _CLAUSE_END.match(data, stop) or any(map(code.is_prose, more)):
        return end
    if key.name.isupper() and (len(more) < 2 or more[0] in _COMMANDS or not more[0].isalpha()):
        return end  # a variable that is set for one command
    if len(more) == 1 and not (letters and place.starts_line and code.could_be_secret(more[0])):
        return end
    return _without_closers(data, end, stop)


def _is_secret_word(data: bytes, word: str, end: int, phrase_end: int, key: Key, place: _Place) -> bool:
    """Tell a secret made of letters from the first word of a message."""
    if _FAILED_TO.search(place.lead) or (not word.isascii() and not place.alone):
        return False
    if key.kind is Kind.PASSWORD:
        if not re.match(rb" [a-z\x80-\xff]", data[end : end + 2]):
            return True
        if phrase_end > end:
            is_english = "password" in key.name.lower() and data.count(b" ", end, phrase_end) > 1
            return place.starts_line and (is_english or (key.name.isascii() and key.name.islower()))
    elif key.kind in IF_RANDOM or b":" not in key.operator or _OF_A_PARSER.search(place.lead) or not word.islower():
        return False
    return word.isalpha() and code.could_be_secret(word) and bool(_CLAUSE_END.match(data, end))


def _json_quote(word: str, key: Key) -> bytes:
    return key.quote if word.isdigit() and b":" in key.operator else b""


_CODE_LITERAL = regex(rb"""(?P<lead>, ?(?:default=)?|\bor |\|\| ?|\?\? ?)?b?(?P<q>["'])(?P<value>[^"'\n]*)(?P=q)""")
_STATEMENT = regex(rb"""(?:[^\n,;()\\]|\((?:[^()\n]|\([^()\n]*\))*\))*""")
_TAKES_SECRET = regex(rb"(?i)(?:secret\w*|some|from|string|hash\w*|make_password|byte)\($")


def _literals_in_code(data: bytes, start: int, key: Key, fields: FieldNames) -> Iterator[MaskRange]:
    """Find the secret in `SecretStr("...")` or `getenv("KEY", "...")`."""
    expression = data[start : match_end(_STATEMENT, data, start, 200)]
    for match in _CODE_LITERAL.finditer(expression):
        value = text_of(match["value"])
        if " " in value or (fields.kind(value) in SENSITIVE and not match["lead"]):
            continue
        fallback = match["lead"] and re.search(rb"(?i)env", expression)
        if fallback or _TAKES_SECRET.search(expression, 0, match.start()) or looks_random(value, 8):
            yield from literal(data, start + match.start("value"), start + match.end("value"), key.kind)


def _bare_personal(data: bytes, start: int, end: int, key: Key, fields: FieldNames) -> Iterator[MaskRange]:
    word = text_of(data[start:end])
    if key.kind is Kind.EMAIL:
        return  # the detector finds it, if it is one
    if key.kind is Kind.BIRTH_DATE:
        end = match_end(_DATE, data, start)
    elif key.kind in _SPACED_KINDS:
        logged = key.operator == b"=" and word.isalpha() and data[end : end + 1] not in (b",", b")")
        street = key.kind is Kind.ADDRESS and _STREET_FIRST.match(data, start)
        if word[0].islower() and not street and (not logged or code.is_reference(word, fields)):
            return
        if (
            code.is_common(word)
            or not word[0].isalnum()
            or re.search(r"[_<]|::|\w\.[a-z]|\d[.:]\d+[.:]\d+[.:]|^0x", word)
        ):
            return
        phrase = data[start : match_end(_PHRASE, data, start)]
        if key.kind not in (Kind.ADDRESS, Kind.POSTAL):
            phrase = re.split(rb",|\.(?<!\b\w\.)| (?!(?:van|von|de|der|da|la|bin) )(?=[a-z\d])", phrase)[0]
        end = start + len(phrase.rstrip(b" ,.'"))
        if key.kind is Kind.ADDRESS and last_word(key.name) in ("address", "addr") and not _STREET.search(phrase):
            return
    elif groups := _DIGIT_GROUPS.match(data, start):
        end = groups.end()
    elif code.is_reference(word, fields) or key.kind is Kind.IBAN:
        return
    for span in literal(data, start, end, key.kind):
        yield span._replace(quote=_json_quote(word, key))
