"""The text of a log's entries as it is stored: without terminal codes, and with private keys masked."""

import re

from crumbs_core.parsing.loose_values import without_codes

_RED = re.compile(r"\x1b\[(?:\d+;)*(?<!5;)(?:31|91|41)(?:;\d+)*m(?:\x1b\[[\d;]*m)*\s*[^\s\x1b]")
_KEY_EDGE = re.compile(r"(BEGIN|END) [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?----")
_KEY_TEXT = re.compile(r"[A-Za-z0-9+/]{32,}=*")
_KEY_END = re.compile(r"(?<![\w:.+/-])[A-Za-z0-9+/]+=*(?=(?:\\[rn])*(?:\".*|[\s'\\,+]*)$)")
_KEY_HEADER_LINES = 6


class Cleaner:
    """Takes a log's texts in order, because a private key spans several lines."""

    def __init__(self) -> None:
        self._key_lines_left = 0

    def clean(self, given: str) -> str:
        """A carriage return within a line stays."""
        text = without_codes(given).rstrip().lstrip("\r\ufeff").replace("\r\n", "\n")
        # The redactor sees one line at a time, and by itself a line of a key is only base64.
        if "PRIVATE KEY" in text and (edges := _KEY_EDGE.findall(text)):
            text = _KEY_TEXT.sub("<secret>", text) if self._key_lines_left else text
            self._key_lines_left = _KEY_HEADER_LINES if edges[-1] == "BEGIN" else 0
        elif self._key_lines_left:
            text, found = _KEY_TEXT.subn("<secret>", text)
            if not found and self._key_lines_left > _KEY_HEADER_LINES:
                text = _KEY_END.sub("<secret>", text, count=1)
            self._key_lines_left = _KEY_HEADER_LINES + 1 if found else self._key_lines_left - 1
        return text


def is_red(given: str) -> bool:
    """Whether a terminal would show some of it in red."""
    return "\x1b" in given and _RED.search(given) is not None
