"""Reads a value: can it be what its field's name says?"""

import re

from crumbs_redaction._kinds import Kind
from crumbs_redaction._masks import MASK
from crumbs_redaction._vocabulary import words

_ALREADY_HIDDEN = re.compile(r"(?i)\*{3,}|\.{3}|…|[\[<(](?:redacted|filtered|secure|masked|hidden|not set)[\]>)]")
# Validation errors are keyed by the field that they are about: {"password": ["This field is required."]}.
_COMPLAINT = re.compile(
    r"(?i)^(?:required|invalid|missing|expired)$|^(?:[a-z']+ ){0,5}(?:"
    r"(?:is|are|field) (?:required|invalid|missing|incorrect|expired)|(?:must|should) (?:be|contain|have|match|not)"
    r"|too (?:short|long|weak|common)|already (?:been )?(?:taken|exists|in use|registered)|not (?:a )?valid"
    r"|(?:can't|cannot|may not) be|a valid|(?:do|does) not match|invalid (?:email|password|phone|format|token)"
    r"|has expired)\b[a-z ,.'-]*(?:\d{1,3} [a-z ,.'-]*)?$"
)
_SCHEMES = words("basic bearer digest oauth oauth2 none include omit same-origin")
_UUID = re.compile(r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_FILE = re.compile(r"\.[a-z]{2,4}$")
_RANDOM = re.compile(r"[\w+/=.~%!@#$^&*-]+")
_LETTER_BY_DIGIT = re.compile(r"[A-Za-z]\d|\d[A-Za-z]")
_CASE_CHANGE = re.compile(r"[a-z][A-Z]")
_NUMBER = re.compile(r"(?i)[\d\s()+./*•_-]+(?:(?:x|ext\.?) ?\d+)?")
_NOT_POSTAL = re.compile(r"(?i)[a-z]+://\S*|\S*[.:/@_]\S*|0x[0-9a-f]+|localhost|\('.*")
_NOT_A_NAME = re.compile(r"[/@]|^\S*[a-z]{2}\.\w\S*$|^\W*$")  # a path, an address or a dotted identifier
_NAME = re.compile(r"(?:[^\W\d_]|[ .,'’-]){1,80}")
_FULL_NAME = re.compile(r"[^\W\d_a-z](?:[^\W\d_A-Z]|['’.-])[\w'’.-]*(?: [^\W\d_a-z][\w'’.-]*){1,3}")


def is_hidden(value: str) -> bool:
    """Tell whether `value` is empty or a mask, ours or another tool's."""
    value = value.strip()
    return not value or bool(MASK.fullmatch(value) or _ALREADY_HIDDEN.fullmatch(value))


def looks_random(value: str, shortest: int = 16) -> bool:
    """Tell whether `value` looks generated, unlike a word, a path or a name such as `user_42`."""
    if len(value) < shortest or not _RANDOM.fullmatch(value) or value.startswith(("/", "./", "~/")):
        return False
    sample = value[:200]
    return len(_LETTER_BY_DIGIT.findall(sample)) >= 2 or len(_CASE_CHANGE.findall(sample)) * 4 >= len(sample)


def settle(kind: Kind, value: str) -> Kind | None:
    """Return the kind to mask `value` as when its field says `kind`, or None where it is something else.

    A kind that depends on a person must have been confirmed by the caller.
    """
    value = value.strip()
    if is_hidden(value) or (len(value) < 200 and _COMPLAINT.search(value)):
        return None
    digits = sum(map(str.isdigit, value[:100]))
    match kind:
        case Kind.PASSWORD:
            fits = True
        case Kind.TOKEN:
            fits = value.lower() not in _SCHEMES
        case Kind.OPAQUE:
            fits = looks_random(value, 12) and not _UUID.fullmatch(value) and not _FILE.search(value[-6:])
        case Kind.EMAIL:
            # Several addresses, or one with a display name, are left to the detector, which masks each.
            fits = not MASK.search(value) and value.count("@") < 2 and not ("@" in value and " " in value)
            fits = fits and len(value) < 255 and value.count(" ") < 5
        case Kind.PHONE:
            fits = (
                digits >= 6
                and len(value) < 60
                and value[:2] != "0x"
                and not MASK.search(value)
                and not _UUID.fullmatch(value)
            )
        case Kind.CARD:
            fits = digits >= 12 and len(value) < 60 and bool(_NUMBER.fullmatch(value))
        case Kind.IBAN | Kind.ACCOUNT | Kind.NATIONAL_ID:
            fits = digits >= 4 and not _UUID.fullmatch(value) and "_" not in value
        case Kind.BIRTH_DATE:
            fits = digits > 0
        case Kind.ADDRESS:
            fits = not _NOT_POSTAL.fullmatch(value[:200]) and not looks_random(value, 24)
        case Kind.NAME:
            fits = not _NOT_A_NAME.search(value) and not MASK.search(value)
        case Kind.NAME_IF_PERSON:
            return Kind.NAME if _NAME.fullmatch(value) and (" " in value or "." not in value) else None
        case Kind.ADDRESS_IF_PERSON:
            return Kind.ADDRESS
        case Kind.PERSON:
            return Kind.NAME if len(value) < 80 and not digits and _FULL_NAME.fullmatch(value) else None
        case _:
            fits = False
    return kind if fits else None
