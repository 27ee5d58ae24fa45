"""Facts that an answer should hold, as patterns that do not depend on any tool's wording."""

import hashlib
import re
from dataclasses import dataclass


@dataclass(frozen=True)
class _Described:
    pattern: str
    description: str


Fact = str | re.Pattern[str] | _Described

NULL = re.compile(r"\b(?:null|none|nulled)\b")
NO_ROWS = re.compile(
    r"\b(?:0|no|zero) (?:matching )?rows?\b|\brow(?:s|_?count|s[_ ]affected)\W{1,4}0\b|\b(?:matched|changed) nothing"
)
ROLLBACK = re.compile(r"\broll(?:ed|s)?[ _-]?back")
SAME = re.compile(r"\b(?:identical|duplicate|twice|same (?:\w+ (?:and )?){0,2}(?:input|body|request|payload))")
DURATION = re.compile(r"\d ?m?s\b|\bduration\w*\W{1,4}\d")


def either(*facts: Fact) -> Fact:
    """Any one of the facts."""
    return _Described("|".join(map(_source, facts)), f"({' or '.join(map(describe, facts))})")


def near(one: Fact, other: Fact, within: int = 160) -> Fact:
    """Both facts, in either order, at most `within` characters apart."""
    first, second = _source(one), _source(other)
    gap = rf"[\s\S]{{0,{within}}}?"
    description = f"{describe(one)} within {within} characters of {describe(other)}"
    return _Described(f"{first}{gap}{second}|{second}{gap}{first}", description)


def route(request: str) -> Fact:
    """A method and path such as `PUT /depots/*`, where `*` is a segment's value or its placeholder."""
    method, path = request.split()
    segments = (r"[^/\s,]++" if segment == "*" else re.escape(segment) for segment in path.strip("/").split("/"))
    return _Described(rf"\b{method}\b.{{1,40}}?\b{'/'.join(segments)}(?!/?\w)", request)


def labelled(label: str) -> Fact:
    """A citation, by its trace id, of the request that was sent with this `label`."""
    prefix = trace_id_of(label)[:8]
    return _Described(prefix, f"request {prefix}")


def trace_id_of(label: str) -> str:
    return hashlib.sha256(label.encode()).hexdigest()[:32]


def holds(fact: Fact, text: str) -> bool:
    return re.search(_source(fact), text, re.IGNORECASE) is not None


def describe(fact: Fact) -> str:
    if isinstance(fact, _Described):
        return fact.description
    return repr(fact) if isinstance(fact, str) else f"/{fact.pattern}/"


def _source(fact: Fact) -> str:
    if not isinstance(fact, str):
        return f"(?:{fact.pattern})"
    if re.fullmatch(r"\d+(?:\.\d+)?", fact):
        # A number stands alone, so that it is not found in an id, a time or a longer number.
        whole, point, fraction = fact.partition(".")
        digits = f"{int(whole):,}".replace(",", ",?") + (rf"\.{fraction}0*" if point else r"(?:\.0+)?")
        return rf"(?:(?<![\da-f.])(?<!\d[:-]){digits}(?![\da-f]|[.:-]\d))"
    return f"(?:{re.escape(fact)})"
