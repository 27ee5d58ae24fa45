"""The gates give the same places as RE2's public interface, whichever sets they are tried in."""

import re2

from crumbs_redaction._text import gates
from crumbs_redaction._text.rule import TextRule, byte_options

PATTERNS = [r"\bkey\d*", r"(?m:^ *a+$)", r"[\x80-\xff]+", "never"]
TEXTS = [b"", b"key", b"monkey key12 key", b"aa\n a\nab\na", "é key é".encode(), b"key " * 100]


def test_the_places_are_the_same_before_and_after_many_short_texts(monkeypatch):
    monkeypatch.setattr(gates, "_MANY_TEXTS", len(TEXTS))
    tried = gates.Gates([[TextRule(pattern, None)] for pattern in PATTERNS])
    for text in TEXTS * 3:
        places = {one: [hit.span() for hit in re2.finditer(one.encode(), text, byte_options())] for one in PATTERNS}
        found = {rule.gate: list(hits) for rule, hits in tried.opened(text)}
        assert found == {pattern: hits for pattern, hits in places.items() if hits}
