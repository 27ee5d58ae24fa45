"""Emails, phones, cards, IBANs and national ids: a gate finds a candidate, and Presidio or a list judges it."""

import re
from collections.abc import Iterator

from crumbs_redaction._domains import is_domain
from crumbs_redaction._fields import FieldNames
from crumbs_redaction._kinds import Kind
from crumbs_redaction._patterns import regex
from crumbs_redaction._phones import AMERICAN, NATIONAL, has_phone
from crumbs_redaction._presidio import recognizes, validates
from crumbs_redaction._text.rule import Hits, MaskRange, TextRule, before, text_of

_ESCAPE = regex(r"(?:\\[nrt]|(?:\x1b|\\u001b|\\x1b|\\033)\[[\d;]*[mK])")
_ESCAPE_AT_END = regex(_ESCAPE.pattern.encode() + rb"\Z")
# Scripts that are written without spaces are left out, or a whole sentence would be the local part.
_LETTER = r"A-Za-z0-9\u00c0-\u024f\u0370-\u052f"
_LOCAL_BACKWARDS = regex(rf"(?:[{_LETTER}_.+-]|(?<=[a-z])'(?=[a-zA-Z]\b))+")
_DOMAIN = regex(rf"(?:[{_LETTER}-]{{1,63}}\.){{1,8}}[{_LETTER}-]*[{_LETTER}]")
_NOT_A_MAILBOX = regex(r"(?:://(?:[^\s/@:]*:(?!\d+[/?]|[/?])[^\s@]*)?|\b(?:ssh|scp|sftp|rsync) (?:-\w+ (?:\S+ )?)*)\Z")
_NOT_A_DOMAIN = regex(r"^(?:\d+x\.|\d+\.\d|\d\.).*|.*\.(?:zip|java|target)")
# Some endings of file names are also countries' domains, which a label such as "com" before them gives away.
_MAYBE_A_FILE = regex(r"^(?!.*\.(?:com?|org|net|edu|gov|ac)\.\w+$).*\.(?:py|rs|md|sh|so)")


def _emails(data: bytes, hits: Hits, fields: FieldNames) -> Iterator[MaskRange]:
    for hit, _ in hits:
        lead = _ESCAPE.sub(" ", text_of(before(data, hit + 1, 130)))
        local = _LOCAL_BACKWARDS.match(lead[::-1])
        rest = text_of(data[hit + 2 : hit + 260])
        if not local or not (domain := _DOMAIN.match(rest)):
            continue
        mailbox, host = local[0][::-1].lstrip(".+-"), domain[0]
        if mailbox in ("", "git") or _NOT_A_DOMAIN.fullmatch(host) or rest.startswith(("(", ":/", ":~"), len(host)):
            continue
        if _NOT_A_MAILBOX.search(lead[: -len(mailbox)]) or _is_place_in_code(mailbox, host, rest[len(host) :]):
            continue
        while "." in host and not is_domain(host.lower()):  # ann@example.com.Please
            host = host.rpartition(".")[0]
        if "." in host:
            start, end = hit + 1 - len(mailbox.encode()), hit + 2 + len(host.encode())
            yield MaskRange(start, end, Kind.EMAIL, f"{mailbox}@{host}")


def _is_place_in_code(mailbox: str, host: str, rest: str) -> bool:
    """Tell `render@views.py:12` from `ana.ilic@example.rs`. Of these domains, only .rs and .md have many mailboxes."""
    if not _MAYBE_A_FILE.fullmatch(host):
        return False
    if re.match(r":\d", rest) or "_" in mailbox or not host.islower():
        return True
    return "." not in mailbox and not host.endswith((".rs", ".md"))


def _stands_alone(data: bytes, start: int, end: int) -> bool:
    """Tell whether a number is whole, and not a part of an id, a decimal or a version."""
    lead = before(data, start, 16)
    if re.search(rb"(?:\w|\w[.-])\Z", lead) and not _ESCAPE_AT_END.search(lead):
        return False
    return not re.match(rb"\w|[.:]\d|-(?![A-Z][a-z]+\b)\w", data[end : end + 12])


_CARD_WORDS = regex(rb"(?i)card|\b(?:cc|visa|amex|maestro|pan|credit|debit|discover|jcb)\b")
_ID_LABEL = regex(
    rb"(?i)(?:(?:\b|_)(?:id|order|invoice|trace|span|ref|tracking|job|run|build|txn|seq|ts|time|timestamp|ns|size"
    rb"|bytes|offset|seed|imei|sku|inode|amount|total|duration|version)s?|(?-i:[a-z]Id))(?: (?:no|number))?"
    rb"[^\w\n]{1,6}\Z"
)
_CARD_BRANDS = regex(r"(?:4\d|5[1-5]|2[2-7]|35|6[0245])\d{14}|3[47]\d{13}|3[068]\d{12}")
_CARD_FORMS = [
    regex(form)
    for form in (
        rb"\d{4}([ .-])\d{4}\1\d{4}\1\d{4}\1\d{3}(?!\d)",
        rb"\d{4}([ .-])\d{4}\1\d{4}\1\d{1,4}(?!\d)",
        rb"\d{4}([ -])\d{6}\1\d{4,5}(?!\d)",
        rb"\d{12,19}(?!\d)",
    )
]


def _cards(data: bytes, hits: Hits, fields: FieldNames) -> Iterator[MaskRange]:
    for start, _ in hits:
        start += not data[start : start + 1].isdigit()
        for form in _CARD_FORMS:
            if (match := form.match(data, start)) and _stands_alone(data, start, match.end()):
                digits = re.sub(r"\D", "", match[0].decode())
                if _is_card(digits, before(data, start, 40), grouped=bool(match.lastindex)):
                    yield MaskRange(start, match.end(), Kind.CARD, digits)
                    break


def _is_card(digits: str, lead: bytes, grouped: bool) -> bool:
    if _ID_LABEL.search(lead[-24:]):
        return False
    if _CARD_WORDS.search(lead):
        return (grouped and len(digits) == 16) or _has_checksum(digits)
    return bool(_CARD_BRANDS.fullmatch(digits)) and _has_checksum(digits)


def _has_checksum(digits: str) -> bool:
    """Luhn's sum comes first, to spare Presidio's import for nine in ten of the long numbers that are no cards."""
    total = sum(sum(divmod(int(digit) * (1 + place % 2), 10)) for place, digit in enumerate(reversed(digits)))
    return total % 10 == 0 and validates("card", digits)


# Of the countries whose codes are hexadecimal, only Andorra has letters in its account numbers.
_HASH = regex(r"(?!AD.{22}$)[A-F]{2}\d+[A-F][0-9A-F]*")


def _ibans(data: bytes, hits: Hits, fields: FieldNames) -> Iterator[MaskRange]:
    for start, end in hits:
        groups = re.split("[ -]", data[start:end].decode())
        while len(number := "".join(groups).upper()) >= 15:  # a short word after it looks like one more group
            if not _HASH.fullmatch(number) and _passes_mod_97(number) and validates("iban", number):
                yield MaskRange(start, start + len(number) + len(groups) - 1, Kind.IBAN, number)
                break
            groups.pop()


def _passes_mod_97(number: str) -> bool:
    """Spare Presidio's import for the ids and hashes that begin like an IBAN."""
    return int("".join(str(int(character, 36)) for character in number[4:] + number[:4])) % 97 == 1


_PHONE = regex(rb"(?:\+ ?)?(?:\(\+?\d{1,4}\)[ .-]?|\d{1,15}(?:[ .-](?=[\d(]))?){1,8}+(?: ?(?:x|ext\.? ?)\d{1,6})?")
_NORTH_AMERICAN = regex(
    r"(?:(?:00)?1[ .-])?(?:\([2-9]\d\d\) ?\d{3}[ .-]|[2-9]\d\d([.-])\d{3}\1)\d{4}(?: ?(?:x|ext\.? ?)\d+)?"
)
_NATIONAL = regex(r"\(0?[1-9]\d{0,3}\) ?\d{3,5}[ -]\d{3,4}|0[1-9]\d{0,3}([ .-])\d{2,8}(?:\1\d{2,4}){0,3}")
_NOT_A_PHONE = regex(
    r"(?:19|20)\d\d([-. ])[01]?\d\1[0-3]?\d(?!\d).*|[0-3]?\d([-. ])[0-3]?\d\2(?:19|20)\d\d(?!\d).*"
    r"|\d{1,3}(?:\.\d{1,3}){3}|\+?\d+\.\d+|1[5-9]\d{8}(?:\d{3})?"
)
_PHONE_WORDS = (
    r"(?i:(?:phone|\btel|mobile|\bcell|\bfax|whatsapp|\bsms|\bdial|\bdesk)(?: (?:number|no))?(?: is| to| at| on)?"
    r"|\b(?:call(?:ed|ing)?|reach(?:ed)?|text|contact|ring|answer(?:ing)?|messages?)(?: (?:me|us|him|her|them))?"
    r"(?: back)? (?:at|on|to)|\b(?:call|text) (?:me|us)|\b(?:my|your|his|her) number is)[.:#]?\s{0,3}"
)


def _phone_at(data: bytes, start: int) -> tuple[str, int] | None:
    if not (match := _PHONE.match(data, start)):
        return None
    number = match[0].decode().rstrip(" .-")
    if _NOT_A_PHONE.fullmatch(number) or not 7 <= sum(map(str.isdigit, re.split("[ex]", number)[0])) <= 15:
        return None
    return number, start + len(number)


def _phones(data: bytes, hits: Hits, fields: FieldNames) -> Iterator[MaskRange]:
    """Find numbers that are written as only phone numbers are."""
    for start, _ in hits:
        lead = before(data, start, 24)
        if american := _NORTH_AMERICAN.match(data[start : start + 40].decode("latin-1")):
            number, end = american[0], start + american.end()
        elif found := _phone_at(data, start):
            number, end = found
        else:
            continue
        if not _stands_alone(data, start, end) or _ID_LABEL.search(lead):
            continue
        if american or number.startswith("+"):
            # A diff's added line and a signed quantity begin with a plus too.
            quantity = re.match(rb" ?(?:bytes|[nm]?s)\b", data[end : end + 7])
            is_phone = len(number) > 10 and not quantity and has_phone(number.removeprefix("00"), AMERICAN, valid=False)
        else:
            in_table = re.search(rb"(?:\d[ :,]|[+-])\Z", lead) or re.match(rb" \d", data[end : end + 2])
            regions = NATIONAL if _NATIONAL.fullmatch(number) else AMERICAN
            is_phone = len(number) > 10 and not in_table and has_phone(number, regions)
        if is_phone:
            yield MaskRange(start, end, Kind.PHONE, number)


def _announced_phones(data: bytes, hits: Hits, fields: FieldNames) -> Iterator[MaskRange]:
    for _, end in hits:
        if (found := _phone_at(data, end - 1)) and _stands_alone(data, end - 1, found[1]):
            yield MaskRange(end - 1, found[1], Kind.PHONE, found[0])


_NATIONAL_IDS = {
    "us ssn": r"\d{3}-\d\d-\d{4}",
    "uk nino": r"[A-Z]{2} \d\d \d\d \d\d [A-D]|[A-Z]{2}\d{6}[A-D]",
    "es nif": r"\d{8}[A-Z]",
    "es nie": r"[XYZ]\d{7}[A-Z]",
    "it fiscal code": r"[A-Z]{6}\d\d[A-Z]\d\d[A-Z]\d{3}[A-Z]",
    "fi identity code": r"[0-3]\d[01]\d{3}[A-]\d{3}[0-9A-Y]",
}
_ID_WORDS = (
    r"(?i:\b(?:ssn|social security|social insurance|national insurance|national id|passport|driver'?s? licen[sc]e"
    r"|tax id|nhs|aadhaar|pesel|cpf)(?: (?:number|no))?(?: is)?[.:#]? {1,2})"
)


def _national_ids(data: bytes, hits: Hits, fields: FieldNames) -> Iterator[MaskRange]:
    for start, end in hits:
        if _stands_alone(data, start, end) and not _ID_LABEL.search(before(data, start, 24)):
            number = data[start:end].decode()
            name = next(name for name, form in _NATIONAL_IDS.items() if re.fullmatch(form, number))
            # Presidio lets the numbers of published examples pass, but whoever tries Crumbs expects a mask.
            if number == "123-45-6789" or recognizes(name, number):
                yield MaskRange(start, end, Kind.NATIONAL_ID, number)


def _announced_ids(data: bytes, hits: Hits, fields: FieldNames) -> Iterator[MaskRange]:
    for start, end in hits:
        number = re.search(rb"\b[A-Z]{0,2}\d[\d .-]*[\dA-Z]$", data[start:end])
        if number and len(number[0]) >= 7 and not _NOT_A_PHONE.fullmatch(number[0].decode()):
            yield MaskRange(start + number.start(), end, Kind.NATIONAL_ID, number[0].decode())


_IBAN_COUNTRIES = """
    AD AE AL AT AZ BA BE BG BH BR BY CH CR CY CZ DE DK DO EE EG ES FI FO FR GB GE GI GL GR GT HR HU IE IL IQ IS IT JO KW
    KZ LB LC LI LT LU LV MC MD ME MK MR MT MU NL NO PK PL PS PT QA RO RS SA SC SE SI SK SM TL TN TR UA VA VG XK
"""

RULES = [
    TextRule(r"[\w\x80-\xff+-]@[\w\x80-\xff-]+\.[\w\x80-\xff]", _emails),
    # Epoch times begin with 1 and are everywhere, so the few cards that do are looked at only after a blank.
    TextRule(r"[2-6]\d{3}(?:\d{8,}|[ .-]\d{4}[ .-]\d{4}[ .-]\d|[ -]\d{6}[ -]\d{4})\d*| (?:1800|0604)\d{8,}", _cards),
    TextRule(
        rf"(?i:\b(?:{'|'.join(_IBAN_COUNTRIES.split())})\d\d"
        r"(?:[a-z0-9]{11,30}|(?:[ -][a-z0-9]{4}){2,7}(?:[ -][a-z0-9]{1,3})?)\b)",
        _ibans,
    ),
    TextRule(
        r"\+[1-9](?:[ ().-]{0,2}\d){8}|\(\d{2,5}\) ?\d{3,5}[ .-]\d{3}|(?:(?:00)?1[ .-])?[2-9]\d\d[ .-]\d{3}[ .-]\d{4}"
        r"|\b0[1-9](?:\d{0,3} \d{2,4} \d\d|\d{1,3}[ -]\d{6}|(?:[.-]\d\d){4}|\d{0,2}-\d{3,4}-\d{4})",
        _phones,
    ),
    TextRule(_PHONE_WORDS + r"[+(\d]", _announced_phones),
    TextRule(rf"(?:{'|'.join(_NATIONAL_IDS.values())})\b", _national_ids),
    TextRule(_ID_WORDS + r"[A-Z]{0,2}\d(?:[ .-]?\d){5,16}[A-Z]?\b", _announced_ids),
]
