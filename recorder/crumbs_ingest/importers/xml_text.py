"""XML as programs write it, made fit for a strict parser."""

import re

import webencodings

from crumbs_ingest.importers.file import File

_DECLARATION = re.compile(rb"""\s*<\?xml[^>]*?\sencoding=["']([\w.:-]+)""")
# Programs copy output into XML as it is, though XML has no place for control characters, even as references.
_NOT_XML = re.compile(
    rb"(?:\x1b|&#0*27;|&#x0*1[bB];)\[[0-9;]*[A-Za-z]|[\x00-\x08\x0b\x0c\x0e-\x1f]|\xef\xbf[\xbe\xbf]"
    rb"|&#[0-9]{1,7};|&#x[0-9A-Fa-f]{1,6};"
)


def use_declared_encoding(file: File) -> None:
    """Have the file read as its declaration says. One that can be read as ASCII is not in UTF-16, whatever it says."""
    declared = _DECLARATION.match(file.first_bytes)
    encoding = webencodings.lookup(declared[1].decode()) if declared else None
    if encoding and not encoding.name.startswith("utf-"):
        file.reread_as(encoding.name)


def well_formed(content: bytes) -> bytes:
    """The content without terminal codes, and without the characters that XML forbids."""
    return _NOT_XML.sub(_if_allowed, content)


def _if_allowed(match: re.Match[bytes]) -> bytes:
    found = match[0]
    if not (found.startswith(b"&#") and found.endswith(b";")):
        return b""
    code = int(found[3:-1], 16) if found.startswith(b"&#x") else int(found[2:-1])
    allowed = code in (9, 10, 13) or 0x20 <= code < 0xD800 or 0xE000 <= code < 0xFFFE or 0x10000 <= code <= 0x10FFFF
    return found if allowed else b""
