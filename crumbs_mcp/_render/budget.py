"""The hard limit on a reply."""

import bisect
from collections.abc import Callable

from crumbs_core.errors import CrumbsError
from crumbs_mcp._render.tokens import has_at_most

DEFAULT_TOKENS = 2000
MIN_TOKENS = 200
MAX_TOKENS = 15_000
_BYTES_PER_TOKEN = 5  # Codex cuts some models' tool output at 10,000 bytes
_MAX_BYTES = 50_000  # beyond this, Claude Code puts a result in a file


class Budget:
    """A number of tokens, and the bytes that go with it."""

    def __init__(self, tokens: int) -> None:
        self.tokens = tokens
        self.bytes = min(tokens * _BYTES_PER_TOKEN, _MAX_BYTES) - 1

    @classmethod
    def of(cls, max_tokens: int) -> "Budget":
        """Return the budget that a caller asked for, if it is within the limits."""
        if not isinstance(max_tokens, int) or not MIN_TOKENS <= max_tokens <= MAX_TOKENS:
            raise CrumbsError(f"max_tokens must be a whole number from {MIN_TOKENS} to {MAX_TOKENS}.")
        return cls(max_tokens)

    def share(self, part: float) -> "Budget":
        """Return a fraction of this budget."""
        return Budget(int(self.tokens * part))

    def holds(self, text: str) -> bool:
        """Whether the text fits. A token is at least a byte, so a short text needs no counting."""
        size = len(text) if len(text) > self.bytes else len(text.encode("utf-8", "replace"))
        return size <= self.bytes and (size <= self.tokens or has_at_most(text, self.tokens))

    def most(self, count: int, render: Callable[[int], str]) -> int:
        """Return the largest number up to `count` for which the rendered text fits, or 0."""
        if self.holds(render(count)):
            return count
        found = bisect.bisect_left(range(1, count), True, key=lambda number: not self.holds(render(number)))
        while found and not self.holds(render(found)):  # a longer text can have fewer tokens
            found -= 1
        return found

    def clip(self, text: str, ending: str = "") -> str:
        """Return as much of a text's start as fits, with any open quotation closed, and then all of `ending`."""

        def start(length: int) -> str:
            if length >= len(text):
                return text + ending
            kept = text[:length]
            return kept + ("…»" if kept.rfind("«") > kept.rfind("»") else "…") + ending

        return start(self.most(min(len(text), self.bytes), start))
