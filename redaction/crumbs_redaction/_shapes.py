"""Reads a value: can it be what its field's name says?"""

import re

from crumbs_redaction._kinds import Kind
from crumbs_redaction._masks import MASK
from crumbs_redaction._patterns import regex
from crumbs_redaction._vocabulary import words

_ALREADY_HIDDEN = regex(r"(?i)\*{3,}|\.{3}|…|[\[<(](?:redacted|filtered|secure|masked|hidden|not set)[\]>)]")
# Validation errors are keyed by the field that they are about: {"password": ["This field is required."]}.
_COMPLAINT = regex(
    r"(?i)^(?:required|invalid|missing|expired)$|^(?:[a-z']+ ){0,5}(?:"
    r"(?:is|are|field) (?:required|invalid|missing|incorrect|expired)|(?:must|should) (?:be|contain|have|match|not)"
    r"|too (?:short|long|weak|common)|already (?:been )?(?:taken|exists|in use|registered)|not (?:a )?valid"
    r"|(?:can't|cannot|may not) be|a valid|(?:do|does) not match|invalid (?:email|password|phone|format|token)"
    r"|has expired)\b[a-z ,.'-]*(?:\d{1,3} [a-z ,.'-]*)?$"
)
_FOREIGN_COMPLAINT = regex(
    r"(?i)\b(?:obrigat[oó]ri|obligatori|obbligatori|obligatoire|requerid|requis\b|erforderlich|verplicht|zorunlu|wajib"
    r"|wymagan|inv[aá]lid[aoe]\b|incorre[ct]t?[aoe]\b|ungültig|обязательн|неверн)"
    r"|必填|不能为空|不正确|错误|必須|ください|필수|bắt buộc|مطلوب|आवश्यक"
)
_SCHEMES = words("basic bearer digest oauth oauth2 none include omit same-origin")
_UUID = regex(r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_FILE = regex(r"\.[a-z]{2,4}$")
_RANDOM = regex(r"[\w+/=.~%!@#$^&*-]+")
_LETTER_BY_DIGIT = regex(r"[A-Za-z]\d|\d[A-Za-z]")
_CASE_CHANGE = regex(r"[a-z][A-Z]")
_NUMBER = regex(r"(?i)[\d\s()+./*•_-]+(?:(?:x|ext\.?) ?\d+)?")
_NOT_POSTAL = regex(r"(?i)\S*[.:/@_]\S*|0x[0-9a-f]+|localhost|\('.*")
_NOT_A_NAME = regex(r"[/@]|^\S*[a-z]{2}\.\w\S*$|^\W*$")  # a path, an address or a dotted identifier
_MARKS = r"\u0300-\u036f\u064b-\u065f\u0900-\u0dff\u0e31-\u0e4e"  # the vowel signs that `\w` leaves out
_NAME = regex(rf"(?:[^\W\d_]|[ .,'’・·\u3000{_MARKS}-]){{1,80}}")
_PARTICLES = words("de del la las los da das do dos di du van von der den ter bin binti al el y e")
_UNSPACED_NAME = regex(r"[\u3400-\u9fff]{2,4}|[\uac00-\ud7af]{3}")
_HOUSE_NUMBER = regex(r"^\d{1,5}\w?,? (?:[^\W\d]\S* )+[^\W\d]|[^\W\d]\.?,? \d{1,4}\w?, \w|[市区區路街町]\w*\d")
# An email is left to its own detector.
_HARMLESS = regex(
    rf".{{0,3}}|{_UUID.pattern[4:]}|\d{{4}}-\d\d-\d\d[\dT :.Z+-]*|-?\d+\.\d+|[a-z]{{2,8}}_\d+|[\w.+-]+@[\w.-]+\.[a-z]+"
    r"|(?i:true|false|null|(?:in)?active|pending|enabled|disabled|user|member|free)"
)
_PASSWORD_SYMBOL = regex(r"[!#$%^&*?~+=@]")
_NOT_A_PASSWORD = regex(
    r"(?:[A-Za-z]+[_:-])+\w*\d\w*|[0-9a-f-]{7,}|v?\d[\d.:T+-]*[a-zA-Z]{0,3}|.*\.[A-Za-z]{2,5}|[a-z]+://.*|[/{\[<].*"
    r"|[A-Za-z]+[!?]+"
)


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


def looks_like_password(value: str) -> bool:
    """Tell whether a value that no name describes mixes its characters as passwords do, and ids and words do not."""
    if not 6 <= len(value) <= 200 or " " in value or not re.search("[a-z]", value) or _NOT_A_PASSWORD.fullmatch(value):
        return False
    return bool(_PASSWORD_SYMBOL.search(value) or _LETTER_BY_DIGIT.search(value))


def is_worth_remembering(token: str) -> bool:
    """Tell a credential from what else is called a token, such as a word of a lexer."""
    return len(token) >= 6 and not (token.isalpha() and token.isupper())


def is_lexeme(kind: Kind, value: str) -> bool:
    """Tell whether a value that was masked as a token is more likely a keyword than a credential or a PIN."""
    return kind is Kind.TOKEN and not is_worth_remembering(value) and not value.isdigit()


def is_form_secret(value: str) -> bool:
    """Tell whether the value of a parameter such as `code` or `key` is a credential."""
    return looks_random(value, 20) and not _UUID.match(value) and not _FILE.search(value[-6:])


def is_complaint(value: str) -> bool:
    """Tell whether `value` is a validation message."""
    if len(value) >= 200:
        return False
    is_sentence = " " in value or not value.isascii()
    return bool(_COMPLAINT.search(value) or (is_sentence and _FOREIGN_COMPLAINT.search(value)))


def _is_full_name(value: str) -> bool:
    if not _NAME.fullmatch(value):
        return False
    parts = [part for part in value.replace(",", " ").split() if part not in _PARTICLES]
    capitalized = not any(part[0].islower() for part in parts) and all(part[0].isalpha() for part in parts)
    return (2 <= len(parts) <= 5 and capitalized) or bool(_UNSPACED_NAME.fullmatch(value))


def _by_shape(kind: Kind, value: str) -> Kind | None:
    if _is_full_name(value):
        return Kind.NAME
    if len(value) > 300 or MASK.search(value) or re.search(r"[=<>{}_;]|://", value):
        return None
    numbered = (
        kind is Kind.POSTAL and " " in value and re.search(r"\d", value) and re.search(r"(?:^| )[A-ZÀ-ÞА-Я]", value)
    )
    return (
        Kind.ADDRESS
        if numbered or (_HOUSE_NUMBER.search(value) and (kind is Kind.POSTAL or not value.islower()))
        else None
    )


def _unnamed(kind: Kind, value: str) -> Kind | None:
    if MASK.search(value) or _HARMLESS.fullmatch(value):
        return None
    if looks_like_password(value):
        return Kind.PASSWORD
    if kind is Kind.UNNAMED:
        return Kind.ADDRESS if _by_shape(Kind.PERSON, value) is Kind.ADDRESS else None
    return _by_shape(Kind.PERSON, value) or Kind.PASSWORD


def is_certain(kind: Kind, settled: Kind, value: str) -> bool:
    """Tell whether a masked value should be masked wherever it recurs. A wrong guess would spread that way."""
    if kind is Kind.TOKEN:
        return is_worth_remembering(value)
    if kind in (Kind.UNNAMED, Kind.UNNAMED_PRIVATE) and settled is Kind.PASSWORD:
        return kind is Kind.UNNAMED_PRIVATE and looks_like_password(value)
    return True


def settle(kind: Kind, value: str) -> Kind | None:
    """Return the kind to mask `value` as when its field says `kind`, or None where it is something else.

    A kind that depends on a person must have been confirmed by the caller.
    """
    value = value.strip()
    if is_hidden(value) or is_complaint(value):
        return None
    digits = sum(map(str.isdigit, value[:100]))
    match kind:
        case Kind.PASSWORD:
            fits = True
        case Kind.TOKEN:
            fits = value.lower() not in _SCHEMES
        case Kind.TOKEN_OR_WORD:
            is_word = value.isalpha() and len(value) < 14 and (value[1:].islower() or value.isupper())
            fits = len(value) >= 8 and len(value.split()) == 1 and any(map(str.isalnum, value)) and not is_word
        case Kind.OPAQUE:
            fits = looks_random(value, 12) and not _UUID.fullmatch(value) and not _FILE.search(value[-6:])
        case Kind.CREDENTIAL_ID:
            return kind if _UUID.fullmatch(value) else settle(Kind.OPAQUE, value)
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
            fits = digits >= 4 and not _UUID.fullmatch(value) and not re.search("_|[a-z]{3}-", value)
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
        case Kind.UNNAMED | Kind.UNNAMED_PRIVATE:
            return _unnamed(kind, value)
        case Kind.PERSON | Kind.POSTAL:
            return _by_shape(kind, value)
        case _:
            fits = False
    return kind if fits else None
