"""Says what is wrong with a text's encoding. Nothing here changes how a file is decoded, which is never guessed."""

import codecs
import re

from crumbs_ingest.importers.compression import chunks
from crumbs_ingest.importers.errors import Refused
from crumbs_ingest.importers.file import File

_WIDE_TEXT = re.compile(rb"\0?(?:[\t\n\r -~]\0){8}")
# Bytes that UTF-16 does not give: a line's end without a zero byte, or a sentence without one.
_NARROW_TEXT = re.compile(rb"[ -~]{2}\r\n(?!\0)|[ -~]{4}\n\Z|(?:[!-~]{2}[0-9A-Za-z:,\]] [!-~]{0,20}?){2}[0-9A-Za-z]{3}")


def refuse_misread_text(file: File) -> None:
    """Raise `Refused` for text that would be stored as noise, in which redaction could find nothing."""
    if file.first_bytes.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        with file.open_bytes() as stream:
            if any(map(_NARROW_TEXT.search, chunks(stream.read))):
                raise Refused(
                    "it mixes two encodings: it begins in UTF-16, as PowerShell's > writes, and another program "
                    "added text that is not UTF-16; write all of it in one encoding, or import the parts separately"
                )
    elif _WIDE_TEXT.match(file.first_bytes):
        order = "BE" if file.first_bytes.startswith(b"\0") else "LE"
        raise Refused(
            "its encoding seems to be UTF-16 without a byte order mark; "
            f"convert it, as with `iconv -f UTF-16{order} -t UTF-8`"
        )


def remark_on_unreadable_bytes(file: File) -> None:
    """Tell the user of bytes that were replaced in a file that has been read."""
    if file.is_text and file.unreadable_line:
        file.remark(
            f"from line {file.unreadable_line} on, some characters could not be read and are stored as \ufffd; if the "
            "encoding is not UTF-8, convert the file, as with `iconv -f WINDOWS-1252 -t UTF-8`, and import that"
        )


def remark_on_wide_line(file: File, number: int, line: str) -> None:
    """Tell the user of a line in UTF-16 in a UTF-8 log. Its zero bytes are dropped, which leaves ASCII readable."""
    if _WIDE_TEXT.search(line[:200].encode()) and not any("UTF-16" in remark for remark in file.remarks):
        file.remark(
            f"it mixes two encodings: line {number} is in UTF-16, as PowerShell's >> writes; "
            "in such lines only ASCII characters are right"
        )
