"""Runs the detectors over a string and writes the masks."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import re2

from crumbs_redaction._fields import Fields
from crumbs_redaction._kinds import SECRETS, Kind
from crumbs_redaction._masks import MASK_BYTES, decode, encode, make_mask
from crumbs_redaction._presidio import NameFinder
from crumbs_redaction._text import credentials, custom, escaped, keyed, personal, tabular
from crumbs_redaction._text.rule import Hits, Span, byte_options

_ENCODING_LAYERS = 2
_ROUNDS = 5


class Scanner:
    """Masks what is sensitive inside text. One pass of all gates at once clears most strings."""

    def __init__(self, key: bytes, fields: Fields, patterns: Sequence[str], names: NameFinder | None) -> None:
        self._key = key
        self._fields = fields
        self._patterns = [custom.compile_pattern(pattern) for pattern in patterns]
        self._names = names
        self._rules = [*credentials.RULES, *keyed.rules(fields), *tabular.RULES, *personal.RULES]
        self._gates = [gate.encode("latin-1") for gate in (*(rule.gate for rule in self._rules), escaped.GATE)]
        self._compiled: dict[int, Any] = {}

    @cached_property
    def _all_gates(self) -> Any:
        gates = re2.Set.SearchSet(byte_options())
        # RE2 reports its own failure as "no match", so the last gate is one that always matches.
        for gate in (*self._gates, b"^"):
            gates.Add(gate)
        gates.Compile()
        return gates

    def scan(self, text: str) -> tuple[str, Sequence[tuple[str, Kind, str]]]:
        """Return the masked text, and the value, kind and mask of whatever only its key gave away."""
        data = encode(text)
        spans = self._find(data)
        if not spans:
            return text, ()
        remembered = []
        # A mask changes its neighbours' context. Going on until nothing changes makes a second redaction a no-op.
        for _ in range(_ROUNDS):
            pieces, position = [], 0
            for span in _resolve(spans, data):
                mask = make_mask(self._key, span.kind, span.value)
                pieces += [data[position : span.start], span.quote, mask.encode(), span.quote]
                position = span.end
                if span.remember:
                    remembered.append((span.value, span.kind, mask))
            if not pieces:
                break
            data = b"".join([*pieces, data[position:]])
            spans = self._find(data)
        return decode(data), remembered

    def _find(self, data: bytes, layer: int = 0) -> list[Span]:
        spans: list[Span] = []
        opened = self._all_gates.Match(data) or range(len(self._gates))
        if len(opened) > 1:
            for index in sorted(opened):
                if index < len(self._rules):
                    spans += self._rules[index].find(data, self._hits(index, data), self._fields)
                elif index == len(self._rules) and layer < _ENCODING_LAYERS:
                    spans += escaped.find(data, self._hits(index, data), lambda plain: self._find(plain, layer + 1))
        for pattern in self._patterns:
            spans += custom.find_pattern(data, pattern)
        if self._names and not layer:
            spans += custom.find_names(data, self._names)
        return spans

    def _hits(self, index: int, data: bytes) -> Hits:
        if index not in self._compiled:
            self._compiled[index] = re2.compile(self._gates[index], byte_options())
        return (match.span() for match in self._compiled[index].finditer(data))


def _resolve(spans: list[Span], data: bytes) -> Iterator[Span]:
    """Yield the spans in order, joined where they overlap, less those in a mask or an exempt value."""
    kept = [match.span() for match in MASK_BYTES.finditer(data)] if spans else []
    kept = sorted(kept + [(span.start, span.end) for span in spans if span.kind is Kind.EXEMPT])
    current: Span | None = None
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
            continue
        if current:
            yield current
        current = span
    if current:
        yield current
