"""The lines of a log as they are stored: without terminal codes, of bounded length, and with private keys masked."""

import re
from collections.abc import Iterator

from crumbs_recorder._app.snapshot import cut_text
from crumbs_recorder._importers.file import File
from crumbs_recorder._importers.values import without_codes

MAX_LINE = 2**16
_RED = re.compile(r"\x1b\[(?:\d+;)*(?<!5;)(?:31|91|41)(?:;\d+)*m(?:\x1b\[[\d;]*m)*\s*[^\s\x1b]")
_KEY_EDGE = re.compile(r"(BEGIN|END) [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?----")
_KEY_TEXT = re.compile(r"[A-Za-z0-9+/]{32,}=*")
_KEY_END = re.compile(r"(?<![\w:.+/-])[A-Za-z0-9+/]+=*(?=(?:\\[rn])*(?:\".*|[\s'\\,+]*)$)")
_KEY_HEADER_LINES = 6


def text_lines(file: File) -> Iterator[tuple[str, bool]]:
    """Each line, blank or not, and whether some of it was red. A carriage return within a line stays."""
    patience = 0
    for line in _decoded(file):
        red = "\x1b" in line and _RED.search(line) is not None
        text = without_codes(line).rstrip().lstrip("\r")
        # The redactor sees one line at a time, and by itself a line of a key is only base64.
        if "PRIVATE KEY" in text and (edges := _KEY_EDGE.findall(text)):
            text = _KEY_TEXT.sub("<secret>", text) if patience else text
            patience = _KEY_HEADER_LINES if edges[-1] == "BEGIN" else 0
        elif patience:
            text, found = _KEY_TEXT.subn("<secret>", text)
            if not found and patience > _KEY_HEADER_LINES:
                text = _KEY_END.sub("<secret>", text, count=1)
            patience = _KEY_HEADER_LINES + 1 if found else patience - 1
        yield text, red


def _decoded(file: File) -> Iterator[str]:
    with file.open() as stream:
        while raw := stream.readline(MAX_LINE):
            size, rest = len(raw), raw
            while not rest.endswith(b"\n") and (rest := stream.readline(MAX_LINE)):
                size += len(rest)
            file.consumed += len(raw)
            text = raw.decode("utf-8", "replace")
            if size > len(raw):
                file.remark(f"lines of more than {MAX_LINE >> 10} kB were cut")
                text = cut_text(text, f"{size} bytes")
            yield text
