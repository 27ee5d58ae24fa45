"""Finds out which rules a text needs, and where."""

from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from itertools import chain, count
from typing import Any

import re2

from crumbs_redaction._text.rule import Hits, TextRule, byte_options

_SHORT = 80
_MANY_TEXTS = 20_000


class Gates:
    """The gates of all rules. Those of one family are tried in one pass.

    RE2 builds its states as it meets them, which takes most of a short run. In one set for all, they would multiply.
    """

    def __init__(self, families: list[list[TextRule]]) -> None:
        self._families = [_Family(rules) for rules in families]
        # For a short text a call costs more than its bytes do, so after many of them larger sets repay their states.
        middle = len(families) // 2
        self._halves = [_Family([*chain(*half)]) for half in (families[:middle], families[middle:])]
        self._short_texts = count()

    def opened(self, data: bytes) -> list[tuple[TextRule, Hits]]:
        """Return the rules whose gates match, each with the places."""
        opened: list[tuple[TextRule, Hits]] = []
        for family in self._halves if len(data) <= _SHORT and next(self._short_texts) > _MANY_TEXTS else self._families:
            indexes = family.match(data) or range(len(family.rules) + 1)
            if len(indexes) > 1:
                for index in sorted(indexes)[:-1]:
                    rule = family.rules[index]
                    opened.append((rule, _hits(rule.gate, data)))
        return opened

    def opening_lines(self, data: bytes) -> set[int]:
        """Return the indexes of the lines for which `opened` returns anything, without a call for each line."""
        found = set()
        for family in self._families:
            position = line = 0
            while hit := family.in_lines.search(data, position):
                start = hit.start()
                line += data.count(b"\n", position, start)
                found.add(line)
                if not (position := data.find(b"\n", start) + 1):
                    break
                line += 1
        return found


class _Family:
    def __init__(self, rules: list[TextRule]) -> None:
        self.rules = rules

    @cached_property
    def match(self) -> Callable[[bytes], list[int] | None]:
        # RE2 reports its own failure as "no match", so the last gate is one that always matches.
        return compiled_set(*(rule.gate for rule in self.rules), "^").Match  # type: ignore[no-any-return]

    @cached_property
    def in_lines(self) -> Any:
        """A pattern for any of the gates, which treats each line as a text by itself."""
        options = byte_options()
        options.never_nl = True
        gates = "|".join(f"(?m:{rule.gate})" for rule in self.rules)
        return re2.compile(gates.encode("latin-1"), options)


@lru_cache(maxsize=16)
def compiled_set(*gates: str) -> Any:
    """Return a set that the redactors of a process share, with the states that it has built."""
    compiled = re2.Set.SearchSet(byte_options())
    for gate in gates:
        compiled.Add(gate.encode("latin-1"))
    compiled.Compile()
    return compiled


@lru_cache(maxsize=128)
def _compiled(gate: str) -> Any:
    return re2.compile(gate.encode("latin-1"), byte_options())


def _hits(gate: str, data: bytes) -> Iterator[tuple[int, int]]:
    for hit in _compiled(gate).finditer(data):
        yield hit.span()
