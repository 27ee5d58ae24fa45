"""How masks are written and recognized."""

import hmac
import re

from crumbs_redaction._kinds import SECRETS, Kind

SECRET = "<secret>"
FAILED = "<dropped: redaction failed>"
CYCLE = "<dropped: cycle>"
TOO_DEEP = "<dropped: nested too deeply>"
UNSUPPORTED = "<dropped: unsupported type>"

MASK = re.compile(r"<(?:secret|[a-z_]{3,12}:[0-9a-f]{12}|dropped: [a-z ]{1,30})>")
MASK_BYTES = re.compile(MASK.pattern.encode())

_EXTENSION = re.compile(r"(?i)\(0\)|(?:x|ext\.?) ?\d{1,6}$")


def make_mask(key: bytes, kind: Kind, value: str) -> str:
    """Return the mask for `value`. Secrets get no digest: a weak one could be guessed from it."""
    if kind in SECRETS:
        return SECRET
    digest = hmac.digest(key, encode(f"{kind}:{_canonical(kind, value)}"), "sha256")
    return f"<{kind}:{digest[:6].hex()}>"


def _canonical(kind: Kind, value: str) -> str:
    if kind is Kind.PHONE:
        digits = "".join(filter(str.isdigit, _EXTENSION.sub("", value))).removeprefix("00")
        return digits.removeprefix("1") if len(digits) == 11 else digits
    if kind in (Kind.CARD, Kind.IBAN, Kind.ACCOUNT, Kind.NATIONAL_ID):
        return "".join(filter(str.isalnum, value)).upper()
    return " ".join(value.casefold().split())


def encode(text: str) -> bytes:
    """Return UTF-8 that `decode` turns back into `text`, lone surrogates included."""
    return text.encode("utf-8", "surrogatepass")


def decode(data: bytes) -> str:
    """Undo `encode`."""
    return data.decode("utf-8", "surrogatepass")
