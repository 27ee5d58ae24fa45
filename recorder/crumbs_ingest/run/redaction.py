"""Redacts each stream of a command's output as running text, and a private key in it line by line."""

import re

from crumbs_ingest.pipeline.passages import Passage
from crumbs_ingest.run.output import PrintedLine
from crumbs_redaction import Redactor

_KEY_BEGINS = re.compile(r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----(?!.*-----END )")
_KEY_GOES_ON = re.compile(r"[A-Za-z0-9+/=]{16,}|^\W*[A-Za-z0-9+/=]*\W*$|(?:Proc-Type|DEK-Info|Version|Comment): ")
_KEY_LINE = re.compile(r"[A-Za-z0-9+/]{64,76}")


class OutputRedactor:
    """Remembers the last lines of each stream."""

    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self._streams: dict[str, Passage] = {}
        self._in_key: dict[str, bool] = {}
        self._next: dict[str, int] = {}

    def redact(self, lines: list[PrintedLine], known: dict[str, str]) -> list[PrintedLine]:
        """Return the same lines, masked. The masked values are added to `known`."""
        masked = {}
        for stream in {line.stream for line in lines}:
            texts = [self._without_key(line) for line in lines if line.stream == stream]
            masked[stream] = iter(self._streams.setdefault(stream, Passage(self._redactor)).redact(texts, known))
        return [line._replace(text=next(masked[line.stream])) for line in lines]

    def _without_key(self, line: PrintedLine) -> str:
        """A private key is masked line by line, since its end may not have been printed yet."""
        if self._next.get(line.stream, 1) != line.number:  # after lines were left out, a key may have begun among them
            self._in_key[line.stream] = bool(_KEY_LINE.fullmatch(line.text))
        self._next[line.stream] = line.number + 1
        if begins := _KEY_BEGINS.search(line.text):
            self._in_key[line.stream] = True
            return line.text[: begins.start()] + "<secret>"
        if self._in_key.get(line.stream):
            self._in_key[line.stream] = "-----END " not in line.text and bool(_KEY_GOES_ON.search(line.text))
            if self._in_key[line.stream] or "-----END " in line.text:
                return "<secret>"
        return line.text
