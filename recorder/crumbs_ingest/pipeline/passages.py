"""Redacts lines together with those before them: a row of a table or the rest of a statement looks harmless alone."""

from bisect import bisect_left
from collections import deque

from crumbs_core.model.draft import Draft
from crumbs_redaction import Redactor

_CONTEXT_LINES = 60
_LAST_LINES_CHECKED = 3
_SAME_START = 3  # characters by which a masked line is matched with its original


class Passage:
    """Redacts the lines of one stream, which come in portions, each portion together with the lines before it."""

    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self._before: list[str] = []

    def redact(self, lines: list[str], known: dict[str, str] | None = None) -> list[str]:
        """Return the next lines, masked."""
        texts = [*self._before, *lines]
        masked = self._redact_together(texts, known)[len(self._before) :]
        self._before = self._context(texts, changed=masked[-_LAST_LINES_CHECKED:] != lines[-_LAST_LINES_CHECKED:])
        return masked

    def _context(self, texts: list[str], *, changed: bool) -> list[str]:
        """Return the last lines and, if those belong to a longer table or statement, its beginning."""
        older, recent = texts[:-_CONTEXT_LINES], texts[-_CONTEXT_LINES:]
        if not (changed and older):
            return recent
        end = self._masked_end(texts)
        if end == self._masked_end(recent):
            return recent
        # The table begins at the last line without which the end would be masked differently.
        after = bisect_left(range(len(older)), True, key=lambda start: self._masked_end(texts[start:]) != end)
        return older[max(0, after - 1) :][:_CONTEXT_LINES] + recent

    def _masked_end(self, texts: list[str]) -> list[str]:
        return self._redact_together(texts, None)[-_LAST_LINES_CHECKED:]

    def _redact_together(self, texts: list[str], known: dict[str, str] | None) -> list[str]:
        masked = str(self._redactor.redact("\n".join(texts), known=known)).split("\n")
        if len(masked) == len(texts):
            return masked
        # One mask has replaced several lines. Fill their places, so that the remaining lines keep their numbers.
        kept, rest = [], deque(masked)
        for place, text in enumerate(texts):
            swallowed = len(rest) < len(texts) - place and (not rest or rest[0][:_SAME_START] != text[:_SAME_START])
            kept.append("<secret>" if swallowed else rest.popleft())
        return kept


def redact_messages(drafts: list[Draft], passage: Passage, known: dict[str, str]) -> None:
    """Mask the messages of a log's events in place. One message may have several lines."""
    entries = [draft["data"] for draft in drafts if draft["kind"] == "log"]
    if entries:
        masked = iter(passage.redact([line for entry in entries for line in entry["message"].split("\n")], known))
        for entry in entries:
            entry["message"] = "\n".join([next(masked) for _ in range(entry["message"].count("\n") + 1)])
