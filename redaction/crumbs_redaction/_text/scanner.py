"""Runs the detectors over a string and writes the masks."""

import copy
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import partial

from crumbs_redaction._fields import FieldNames
from crumbs_redaction._kinds import SECRETS, Kind
from crumbs_redaction._masks import MASK_BYTES, decode, encode, make_mask
from crumbs_redaction._text import (
    announced,
    commands,
    credentials,
    custom,
    encoded,
    escaped,
    jobs,
    keyed,
    links,
    personal,
    redis_errors,
    statements,
    tables,
    vendor_keys,
)
from crumbs_redaction._text.gates import Gates
from crumbs_redaction._text.rule import MaskRange, TextRule

_ROUNDS = 5
_LAYERS = 8  # of escapes and base64 around a value


# Hashes, UUIDs, timestamps and single words: most strings that are not in the cache, and nothing for the detectors.
_PLAIN = re.compile(
    r"[0-9]{0,40}[a-f][0-9a-f]{0,64}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
    r"|\d{4}-\d\d-\d\dT[\d:.]{8,18}Z?|[0-9]{1,11}|1[5-7][0-9]{11,17}"
)


# What these two find is decoded and searched again, which takes the scanner.
_ESCAPES = TextRule(escaped.GATE, lambda data, hits, fields: iter(()))
_BASE64 = TextRule(encoded.GATE, lambda data, hits, fields: iter(()))


class Scanner:
    """Masks what is sensitive inside text."""

    def __init__(self, key: bytes, fields: FieldNames, patterns: Sequence[str], extra: list[TextRule]) -> None:
        self._key = key
        self._fields = fields
        self._patterns = [custom.compile_pattern(pattern) for pattern in patterns]
        families = [
            [
                vendor_keys.RULE,
                *credentials.RULES,
                *statements.RULES,
                *commands.RULES,
                jobs.RULE,
                redis_errors.RULE,
                *links.RULES,
            ],
            [*tables.RULES, *announced.RULES, keyed.FOREIGN_RULE],
            keyed.rules(fields),
            [*encoded.RULES, _ESCAPES, _BASE64],
            personal.RULES,
            extra,
        ]
        self._gates = Gates(families)

    def with_fields(self, fields: FieldNames) -> "Scanner":
        """Return a scanner that reads keys with `fields`."""
        scanner = copy.copy(self)  # the gates are slow to compile, and so are shared
        scanner._fields = fields
        return scanner

    def scan(self, text: str) -> tuple[str, Sequence[tuple[MaskRange, str]]]:
        """Return the masked text, and what was masked in it, each with its mask."""
        if not self._patterns and _PLAIN.fullmatch(text):
            return text, ()
        data = encode(text)
        spans = self._find(data)
        if not spans:
            return text, ()
        masked = []
        # A mask changes its neighbours' context. Going on until nothing changes makes a second redaction a no-op.
        for _ in range(_ROUNDS):
            pieces, position = [], 0
            for span, inside in _resolve(spans, data):
                mask = make_mask(self._key, span.kind, span.value)
                pieces += [data[position : span.start], span.quote, mask.encode(), span.quote]
                position = span.end
                masked += [(span, mask), *((one, make_mask(self._key, one.kind, one.value)) for one in inside)]
            if not pieces:
                break
            data = b"".join([*pieces, data[position:]])
            spans = self._find(data)
        return decode(data), masked

    def surely_clean(self, lines: list[str]) -> list[str]:
        """Return those of many texts, each of one line, that no rule would look at."""
        if self._patterns or not lines:
            return []
        opening = self._gates.opening_lines(encode("\n".join(lines)))
        return [line for index, line in enumerate(lines) if index not in opening]

    def _find(self, data: bytes, layers: int = _LAYERS) -> list[MaskRange]:
        """Return the spans in `data`, also those behind as many `layers` of encoding."""
        spans: list[MaskRange] = []
        for rule, hits in self._gates.opened(data):
            if rule is _ESCAPES and layers > 0:
                spans += escaped.find(data, hits, partial(self._find_decoded, layers))
            elif rule is _BASE64 and layers > 1:
                spans += encoded.find(data, hits, self._fields, partial(self._find_decoded, layers))
            else:
                spans += rule.find(data, hits, self._fields)
        for pattern in self._patterns:
            spans += custom.find_pattern(data, pattern)
        return spans

    def _find_decoded(self, layers: int, plain: bytes, inflated: bool = False) -> list[MaskRange]:
        return self._find(plain, 1 if inflated else layers - 1)


def _resolve(spans: list[MaskRange], data: bytes) -> Iterator[tuple[MaskRange, list[MaskRange]]]:
    """Yield the spans in order, less those in a mask or an exempt value.

    Spans that overlap are joined. Each comes with those that it took in, if they have values of their own.
    """
    kept = [match.span() for match in MASK_BYTES.finditer(data)] if spans else []
    kept = sorted(kept + [(span.start, span.end) for span in spans if span.kind is Kind.EXEMPT])
    current: MaskRange | None = None
    inside: list[MaskRange] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.end, span.kind not in SECRETS)):
        index = bisect_right(kept, (span.start, len(data))) - 1
        if index >= 0 and span.start < kept[index][1] and (span.start > kept[index][0] or span.end <= kept[index][1]):
            span = span._replace(start=kept[index][1])
        index = bisect_right(kept, (span.end, 0)) - 1
        if index >= 0 and span.end < kept[index][1]:
            span = span._replace(end=kept[index][0])
        if span.start >= span.end:
            continue
        if current and span.start < current.end:
            current = current._replace(end=max(current.end, span.end))
            if span.kind in SECRETS and not (current.remember and span.value.isalpha() and span.value in current.value):
                inside.append(span)
            continue
        if current:
            yield current, inside
        current, inside = span, []
    if current:
        yield current, inside
