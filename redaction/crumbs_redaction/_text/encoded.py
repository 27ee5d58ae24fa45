"""Secrets in base64, and signed cookies."""

import re
from collections.abc import Callable, Iterator

from crumbs_redaction._base64 import COMPRESSED, decode_base64, inflate
from crumbs_redaction._fields import FieldNames
from crumbs_redaction._kinds import SECRETS, Kind
from crumbs_redaction._patterns import regex
from crumbs_redaction._shapes import looks_like_password, looks_random
from crumbs_redaction._text.rule import Hits, MaskRange, TextRule, before, text_of
from crumbs_redaction._text.values import match_end

# Looks for spans in decoded bytes. It is told whether they were inflated, after which nothing may grow again.
Search = Callable[[bytes, bool], list[MaskRange]]

# Three bytes of ASCII text give four digits of this form, which few words, paths or hashes repeat three times.
_TEXT_GROUP = r"[CDI-Za-f][AC-HQS-Xgi-nwy-z0-3][ABEFIJMNQRUVYZcdghklopstwx014589][A-Za-z0-9+/_-]"
_JSON_PICKLE_OR_MARSHAL = r"eyJ|W3si|gA[JNSW]|BAh7"
GATE = rf"(?:{_TEXT_GROUP}){{3}}|\b(?:{COMPRESSED}|{_JSON_PICKLE_OR_MARSHAL})[A-Za-z0-9+/_-]{{9}}"

_DIGITS = regex(rb"[\w+/-]*+")
_RUN = regex(rb"[\w+/-]*+(?:(?<=[\w+/]{60})(?:\r?\n|(?:\\r)?\\n) {0,12}(?=[\w+/]++=*+(?:[\r\n\\\"']|\Z))[\w+/]++)*+=*+")
_HEADER = regex(f"{COMPRESSED}|{_JSON_PICKLE_OR_MARSHAL}".encode())
_PICKLE_OR_MARSHAL = (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05", b"\x04\x08")
_LONGEST_PREFIX = 48  # bytes that a path before the base64 may decode to
_CONTROL = regex(rb"[\x00-\x08\x0e-\x1a]")
_LOGIN = regex(rb"\0?[a-z][\w.@+-]{0,63}([:\0])([!-9;-~]{6,200})")
_WORD = regex(rb"[A-Za-z_][\w-]{4,60}")


def find(data: bytes, hits: Hits, fields: FieldNames, search: Search) -> Iterator[MaskRange]:
    """Yield each run of base64 that holds something to mask. All of it is masked, since a part would not decode."""
    done = 0
    for hit, _ in hits:
        if hit < done:
            continue
        start = _start(data, hit, done)
        end = done = match_end(_RUN, data, hit)
        plain = decode_base64(data[start:end])
        if password := _password_of_login(plain):
            yield MaskRange(start, end, Kind.PASSWORD, password, True)
            continue
        inflated = inflate(plain)
        if inflated and inflated[1]:  # too much to read, so it may hold anything
            yield MaskRange(start, end, Kind.TOKEN, "")
            continue
        plain = inflated[0] if inflated else plain
        spans = [span for span in search(plain, bool(inflated)) if span.kind is not Kind.EXEMPT]
        serialized = plain.startswith(_PICKLE_OR_MARSHAL)
        if serialized and _names_a_secret(plain, fields):
            yield MaskRange(start, end, Kind.TOKEN, "")
        is_text = not _CONTROL.search(plain, _LONGEST_PREFIX)
        for span in spans:
            # In an image or an archive, only a secret that stands in readable text is more than chance.
            readable = not _CONTROL.search(plain, max(0, span.start - 8), span.end)
            if serialized or (readable and (is_text or span.kind in SECRETS)):
                yield span._replace(start=start, end=end, quote=b"")


def _password_of_login(plain: bytes) -> str:
    """Return the password of `user:password` or of SASL's PLAIN. Ids such as `Order:7f3k9x` begin with a capital."""
    if not (match := _LOGIN.fullmatch(plain)):
        return ""
    return match[2].decode() if match[1] != b":" or looks_like_password(match[2].decode()) else ""


def _start(data: bytes, hit: int, done: int) -> int:
    """Return where the base64 begins that has a group at `hit`. A path or a prefix may stand before it."""
    if _HEADER.match(data, hit) and not data[hit - 1 : hit].isalnum():
        return hit
    first = hit - match_end(_DIGITS, data[done:hit][::-1], 0)
    aligned = range(first + (hit - first) % 4, hit + 1, 4)
    return next((at for at in aligned if at == first or data[at - 1] in b"/_-"), aligned[0])


def _names_a_secret(serialized: bytes, fields: FieldNames) -> bool:
    """Tell whether a pickle or the like has a secret's key. Its value cannot be told from the bytes around it."""
    names = {name for word in _WORD.findall(serialized) for name in (word, word[:-1])}  # an opcode may follow
    return any(fields.kind(name.decode()) in SECRETS - {Kind.OPAQUE} for name in names)


_SIGNATURE = r"(?:[\w-]{27}|[\w-]{43}|[\w-]{86})(?![\w-])"
_SIGNED = regex(
    rf"""[.:][\w-]{{6}}[.:](?P<timed>{_SIGNATURE})  # Django's and itsdangerous' timestamp and signature
    |[.:](?P<plain>{_SIGNATURE})
    |--(?P<rails>[0-9a-f]{{40}}(?:[0-9a-f]{{24}})?\b|[\w+/]{{16}}--[\w+/]{{22}}==)
    |\|(?P<tornado>[0-9a-f]{{64}}\b)""".encode(),
    re.VERBOSE,
)
_PAYLOAD_BACKWARDS = regex(rb"(?:={0,2}[\w+/-]++\.?)?")
_JSON = regex(rb'(?s)\{.*\}|\[.*\]|"[ -~]*"')
_TORNADO_BACKWARDS = regex(rb"[\w+/=:|-]{1,4000}?01\|.:1\|2")


def _signed_values(data: bytes, hits: Hits, fields: FieldNames) -> Iterator[MaskRange]:
    """Find a payload with its signature. Whatever it holds, whoever has both is taken for the user."""
    done = 0
    for hit, _ in hits:
        if hit < done or not (match := _SIGNED.match(data, hit)):
            continue
        lead = data[max(done, hit - 20_000) : hit][::-1]
        start = hit - match_end(_TORNADO_BACKWARDS if match["tornado"] else _PAYLOAD_BACKWARDS, lead, 0)
        done = hit
        if match["tornado"] or match["rails"]:
            signed = hit - start >= 16 and (not match["rails"] or looks_random(text_of(data[start:hit][-200:])))
        else:
            start = _after_path(data, start, hit)
            signature = match["timed"] or match["plain"]
            is_distinct = start < hit and (match["timed"] or len(signature) > 27) and _is_signature(signature)
            signed = bool(is_distinct) or _is_serialized(decode_base64(data[start:hit]))
        if signed:
            done = match.end()
            yield MaskRange(start, done, Kind.TOKEN, text_of(data[start:done]))


def _after_path(data: bytes, start: int, end: int) -> int:
    path = re.match(rb"(?:\w*/(?=[a-z_-]*/))?(?:[a-z_-]*/)+", data[start : min(end, start + 200)])
    return start + path.end() if path else start


def _is_serialized(payload: bytes) -> bool:
    return bool(_JSON.fullmatch(payload) or inflate(payload))


def _is_signature(digits: bytes) -> bool:
    """Tell random base64 from a long name, which is made of words."""
    upper, lower = len(re.findall(rb"[A-Z]", digits)), len(re.findall(rb"[a-z]", digits))
    in_words = sum(map(len, re.findall(rb"[A-Z]?[a-z]{3,}|[A-Z]{3,}(?=_)", digits)))
    return min(upper, lower) * 9 >= len(digits) and in_words * 10 < len(digits) * 7


_EXPRESS = regex(rb"s(?::|%3A)[\w%-]{1,400}\.(?:[\w+/]|%2[BF]){43}(?![\w+/%])")


def _express_cookies(data: bytes, hits: Hits, fields: FieldNames) -> Iterator[MaskRange]:
    for start, _ in hits:
        if (match := _EXPRESS.match(data, start)) and not before(data, start, 1).isalnum():
            yield MaskRange(start, match.end(), Kind.TOKEN, text_of(match[0]))


RULES = [
    TextRule(
        r"[.:](?:[\w-]{6}[.:])?[\w-]{27}|--(?:[0-9a-f]{40}|[\w+/]{16}--)|\|[0-9a-f]{64}",
        _signed_values,
    ),
    TextRule(r"\bs(?::|%3A)[\w%-]+\.[\w+/%]{8}", _express_cookies),
]
