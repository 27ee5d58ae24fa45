"""Redacts lines together with those before them: a row of a table or the rest of a statement looks harmless alone."""

from bisect import bisect_left
from collections import deque

from crumbs_core.model.draft import Draft
from crumbs_redaction import Redactor

_CONTEXT_LINES = 60
_LAST_LINES_CHECKED = 3


class Passage:
    """The lines of one stream, which come in portions."""

    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self._before: list[str] = []

    def redact(self, lines: list[str], known: dict[str, str] | None = None) -> list[str]:
        """The next lines, masked."""
        texts = [*self._before, *lines]
        masked = self._together(texts, known)[len(self._before) :]
        self._before = self._context(texts, changed=masked[-_LAST_LINES_CHECKED:] != lines[-_LAST_LINES_CHECKED:])
        return masked

    def _context(self, texts: list[str], *, changed: bool) -> list[str]:
        """The last lines and, if those belong to a longer table or statement, its beginning."""
        recent = texts[-_CONTEXT_LINES:]
        if not changed or len(texts) == len(recent) or (end := self._masked_end(texts)) == self._masked_end(recent):
            return recent
        start = bisect_left(range(len(texts) - len(recent)), True, key=lambda at: self._masked_end(texts[at:]) != end)
        beginning = texts[max(0, start - 1) : len(texts) - len(recent)][:_CONTEXT_LINES]
        return beginning + recent

    def _masked_end(self, texts: list[str]) -> list[str]:
        return self._together(texts, None)[-_LAST_LINES_CHECKED:]

    def _together(self, texts: list[str], known: dict[str, str] | None) -> list[str]:
        masked = str(self._redactor.redact("\n".join(texts), known=known)).split("\n")
        if len(masked) == len(texts):
            return masked
        # One mask has taken the place of several lines. Those that are still there, in order, keep their numbers.
        kept, rest = [], deque(masked)
        for place, text in enumerate(texts):
            swallowed = len(rest) < len(texts) - place and (not rest or rest[0][:3] != text[:3])
            kept.append("<secret>" if swallowed else rest.popleft())
        return kept


def redact_messages(drafts: list[Draft], passage: Passage, known: dict[str, str]) -> None:
    """Mask the messages of a log's events in place. One message may have several lines."""
    entries = [draft["data"] for draft in drafts if draft["kind"] == "log"]
    if entries:
        masked = iter(passage.redact([line for entry in entries for line in entry["message"].split("\n")], known))
        for entry in entries:
            entry["message"] = "\n".join([next(masked) for _ in range(entry["message"].count("\n") + 1)])
