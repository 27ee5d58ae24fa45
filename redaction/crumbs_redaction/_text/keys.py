"""Finds the sensitive keys in text, in English and in other languages."""

import re
from collections.abc import Iterator

from crumbs_redaction import _languages as languages
from crumbs_redaction import _vocabulary as vocabulary
from crumbs_redaction._fields import FieldNames, is_person
from crumbs_redaction._kinds import IF_PERSON, IF_RANDOM, SENSITIVE, Kind
from crumbs_redaction._patterns import regex
from crumbs_redaction._shapes import is_form_secret
from crumbs_redaction._text.rule import Hits, before, text_of
from crumbs_redaction._text.values import Key, match_end

Keys = Iterator[tuple[Key, int]]  # each with the position where it ends

# A key may break a phrase anywhere, so a gate looks for its last word.
_LAST_WORDS = r"""
    pass(?:word|wd?|phrase|code|port)? pw(?:or)?d? psw(?:r?d)? secret mnemonic phrase key cv[vc] code otp psk seed
    verifier answer token auth(?:orization)? cred(?:ential)? cookie jwt bearer [cx]srf pin sid sess(?:ion)?id
    session ticket sig(?:nature)? hmac salt pepper assertion samlresponse pat mail phone tel mobile cell fax msisdn
    whatsapp number num no card cc pan iban account ssn security (?:national|tax|payer|passport)[_-]?id nino itin
    licen[sc]e aadhaar cpf pesel personnummer fiscale dni nif nric bsn name holder addr(?:ess|esses)?(?:[_-]?line)?
    street zip dob birth(?:[_-]?da(?:te|y))? born[_-]?on header city town customer patient recipient user[_-]?hash
    (?:ship|bill|deliver|sold)(?:p?ed)?[_-]?to line_?[123] addressee consignee passenger buyer guest payer payee
"""
_UNDECIDED = (None, Kind.NAME_IF_PERSON)
_CERTAIN = SENSITIVE - IF_RANDOM
_ASCII_KEY = regex(rb"[\w.-]{0,120}")
_KEY = regex(rb"[\w.\x80-\xff-]{0,120}")
_SUBSCRIPTS = regex(rb"\]?(?:\[\w{0,40}\]){0,4}(?==)")
_SUBSCRIPTED_BACKWARDS = regex(rb"[\w.\[\]-]*")
_COLOUR_END = regex(rb"\d{0,3}[mK](?<!;[mK])")
_LABEL = regex(rb"\b[A-Za-z]+ (?:of )?$")
_PHRASE = regex(rb"(?:[\w. \x80-\xff-]|'(?=[a-z])){0,150}")
_LETTER = r"[\w.\u0300-\u036f\u064b-\u065f\u0900-\u0dff\u0e31-\u0e4e-]"
_WORDS_BACKWARDS = regex(rf"{_LETTER}+(?:[ '’]{_LETTER}+){{0,4}}")
# A search is much quicker if each alternative begins with a letter, in one case.
_PERSONAL_SIBLING = regex(
    rb"(?:e-?mail|phone|mobile|lname|birth\w*|dob(?<!\w...)|ssn(?<!\w...)|telefon\w*|apellidos?|prenom|cognome"
    rb"|cpf(?<!\w...))"
    rb"\\*[\"']?\s?[:=>]"
)
_THING_SIBLING = regex(rb"\b(?:sku|price|quantity|version|kind)\\*[\"']?\s?[:=>]")
_PARENT_BACKWARDS = regex(rb"\n?[\\\"':= \[]{0,8}+(\w{1,40})")
_IN_A_FORM = regex(rb"=([^\s&]*+)(&[\w.%\[\]-]{1,60}=)?")


def english_gate(fields: FieldNames) -> str:
    """Return a pattern for the end of every English key, and of the user's own."""
    same_value = "|".join(sorted(vocabulary.SAME_VALUE))
    return (
        rf"(?i:(?:{'|'.join(_LAST_WORDS.split())}{custom_gate(fields)})s?(?:[_-]?(?:{same_value}|\d+))*"
        rf"|(?:password|secret|token|api_?key|cpf|dni|mail)[_-][\w-]*)"
    )


def custom_gate(fields: FieldNames) -> str:
    """Return the user's keys as further alternatives of a gate."""
    return f"|{fields.custom_pattern.encode().decode('latin-1')}" if fields.custom_pattern else ""


def foreign_gate() -> str:
    """Return a pattern for keys in other languages: the known ones without accents, and all that are not ASCII."""
    spellings = sorted(word for word in languages.SPELLINGS | languages.PEOPLE if word.isascii())
    long = "|".join(word.replace("_", "[_ '-]?") for word in spellings if len(word) > 4)
    short = [word for word in spellings if len(word) <= 4]
    whole_word = rf"(?:(?:\b|_)(?i:{'|'.join(short)})|{'|'.join(map(str.title, short))})(?:[_A-Z\d-][\w-]*)?"
    return rf"(?:(?:(?i:{long})|[\x80-\xff])[\w-]*|{whole_word})(?: (?:d[eiou]l?|da|van) \w+){{0,2}}"


def english_keys(data: bytes, hits: Hits, fields: FieldNames) -> Keys:
    """Yield the sensitive keys in which the hits begin."""
    for hit, _ in hits:
        if found := key_at(data, hit, fields):
            yield found


def key_at(data: bytes, hit: int, fields: FieldNames) -> tuple[Key, int] | None:
    """Return the ASCII key around `hit` if it is sensitive, and where it ends."""
    end = match_end(_ASCII_KEY, data, hit)
    start = hit - match_end(_ASCII_KEY, before(data, hit, 60)[::-1], 0)
    if data[start - 1 : start] == b"\\":
        start += 1
    elif data[start - 2 : start] == b"\x1b[" or data[start - 1 : start] == b";":
        start += match_end(_COLOUR_END, data[start - 1 : hit], 1) - 1
    name = data[start:end].decode()
    if (subscripts := _SUBSCRIPTS.match(data, end)) and subscripts[0]:  # a form's field, such as card[number]
        first = start - match_end(_SUBSCRIPTED_BACKWARDS, before(data, start, 60)[::-1], 0)
        whole = data[first : subscripts.end()].decode()
        if (kind := fields.kind(whole)) in SENSITIVE and kind:
            return Key(whole, kind, first), subscripts.end()
    kind = fields.kind(name)
    may_end_label = kind in _UNDECIDED and data[start - 1 : start].isspace() and name.isalpha()
    if may_end_label and (label := _LABEL.search(before(data, start, 24))):
        spaced = text_of(label[0]) + name  # "API key", "Date of birth"
        if (longer := fields.kind(spaced)) in _CERTAIN and longer:
            return Key(spaced, longer, start - len(label[0])), end
    if name in vocabulary.FORM_SECRETS and (field := _IN_A_FORM.match(data, end, end + 4000)):
        in_form = field[2] or data[start - 1 : start] in (b"?", b"&")
        kind = Kind.TOKEN if in_form and is_form_secret(text_of(field[1][:40].rstrip(b"\"'\\),"))) else kind
    if name.endswith("_KEY") and kind is Kind.OPAQUE and name.isupper():  # an environment variable
        kind = Kind.TOKEN if re.match(rb"""=["']?[\w-]{0,40}\d""", data[end : end + 50]) else kind
    return _confirmed(data, name.lstrip("-"), kind, start, end)


def foreign_keys(data: bytes, hits: Hits, fields: FieldNames) -> Keys:
    """Yield the sensitive keys that end in the hits. Such a key may be several words in any script."""
    for hit, stop in hits:
        last = hit + len(data[hit : match_end(_PHRASE, data, hit, stop - hit)].rstrip())
        for end in sorted({match_end(_KEY, data, hit), last}):
            lead = re.sub(r"\\[nrt]|\x1b\[[\d;]*m", "\n", text_of(before(data, end, 120)))
            if not (phrase := _WORDS_BACKWARDS.match(lead[::-1])):
                continue
            endings = _endings(phrase[0][::-1])
            name = next((name for name in endings if fields.kind(name) in SENSITIVE), endings[-1])
            if found := _confirmed(data, name.lstrip("-"), fields.kind(name), end - len(name.encode()), end):
                yield found


def _endings(phrase: str) -> list[str]:
    """Return the last words of a phrase, the last two and so on, the longest first."""
    return [phrase[word.start() :] for word in re.finditer("[^ '’]+", phrase)]


def _confirmed(data: bytes, name: str, kind: Kind | None, start: int, end: int) -> tuple[Key, int] | None:
    if kind is None or kind is Kind.ID or (kind in IF_PERSON and not _about_person(data, start, end)):
        return None
    return Key(name, kind, start), end


def _about_person(data: bytes, start: int, end: int) -> bool:
    """Tell from its siblings or its parent whether a bare `name` is a person's."""
    lead, rest = before(data, start, 200), data[end : end + 200]
    opening = max(lead.rfind(b"{"), lead.rfind(b"("))
    if opening >= 0 and (parent := _last_name(before(lead, opening, 48))):
        if is_person(parent):
            return True
    elif lead.endswith(b"<") and (tags := _open_tags(lead)) and is_person(text_of(tags[-1])):
        return True
    elif lead.endswith(b"[") and (parent := _last_name(lead[-48:])):  # user[name]=
        return is_person(parent)
    siblings = lead[opening + 1 :] + b" " + rest.partition(b"}")[0].partition(b"{")[0]
    if lead.endswith(b" ") and re.search(rb"<\w+ [^<>]*$", lead) and re.match(rb"=\\?[\"'][a-z]", rest):
        return False  # the name of a form's field
    siblings = siblings.lower()
    return bool(_PERSONAL_SIBLING.search(siblings)) and not _THING_SIBLING.search(siblings)


def _last_name(lead: bytes) -> str:
    """Return the name of a key or a call whose value begins after `lead`, if there is one."""
    return match[1][::-1].decode() if (match := _PARENT_BACKWARDS.match(lead[::-1])) else ""


def _open_tags(markup: bytes) -> list[bytes]:
    return [tag for tag in re.findall(rb"<(\w+)[ >]", markup) if b"</" + tag not in markup.rpartition(b"<" + tag)[2]]
