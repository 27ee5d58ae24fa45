"""Street addresses in running text: a street with a number, and the unit, town and postcode that follow it."""

import re
from collections.abc import Iterator

from crumbs_redaction._fields import FieldNames
from crumbs_redaction._kinds import Kind
from crumbs_redaction._lexicon import Sense, senses
from crumbs_redaction._patterns import regex
from crumbs_redaction._text.prose import GATE_LETTER, GATE_UPPER, LETTER, UPPER, windows
from crumbs_redaction._text.rule import Hits, MaskRange, TextRule
from crumbs_redaction._vocabulary import words


def _any_of(text: str) -> str:
    return f"(?:{'|'.join(sorted(text.split(), key=len, reverse=True))})".replace(".", r"\.")


# The kinds of street, by where they stand. English has some that are also common words.
_ENGLISH = _any_of("street st road rd avenue ave boulevard blvd lane ln crescent terrace parkway pkwy highway hwy ct")
_ENGLISH_WORDS = _any_of("""
    Drive Dr Way Row Court Place Pl Square Sq Circle Cir Close Gardens Grove Hill Mews Walk Trail Plaza Alley Parade
    Quay Park Loop Pike Turnpike Ridge Heights Crossing Cove Creek Hollow Rise Green Broadway
""")
_BEFORE_NAME = _any_of("""
    rue avenue av. avda. boulevard bd chemin allée impasse quai place route via viale vicolo piazza corso largo strada
    calle carrer carrera avenida paseo plaza camino rua r. travessa praça alameda estrada rodovia ul. ulica al. aleja
    os. c/ rúa trg λεωφόρος οδός jalan jl. ул. улица вул. проспект
""")
_AFTER_NAME = _any_of("""
    straße strasse str. weg gasse allee platz damm ufer straat laan plein gracht kade singel dijk steeg dreef gatan gata
    vägen väg gränd veien vegen vei gade vej terrasse vænget stræde allé katu tie kuja polku vegur braut stræti utca út
    útja u. tér körút krt. rkp. ulice ulica cesta tänav tee maantee iela caddesi cad. sokak sokağı sk.
""")
_SLAVIC = ("ova", "ská", "cká", "ska", "skiego")  # these streets are adjectives, with no word for their kind
_GRAMMAR = words("a an and at by for from in is of on or per the this to with")
_NOT_STREETS = words("hard disk flash google shared network external state thumb test wheel header event first second")
_UNITS = _any_of("apartment apt suite ste unit flat floor")
_LEADS = (
    r"(?i:\baddress(?: is| to)?|\b(?:lives?|lived|living|resides?|located) (?:at|on)"
    r"|\b(?:ship|shipped|shipping|deliver|delivered|delivery|moved|(?:send|sent|mail|return)(?: it| this)?) to"
    r"|\b(?:meet (?:me|you|us)|pick ?up|drop.?off) at)"
)

_START = r"(?<![\w.:/=$#%+-])"
_NUMBER = r"\d{1,5}(?:[A-Za-z]|[-/]\d{1,4}[A-Za-z]?)?(?![\w%]|[.:,/-]\d)"
_WORD = rf"(?!(?i:{_UNITS})\.? #?\d){UPPER}(?:{LETTER}|['’-](?={LETTER})){{0,30}}+"
_PART = rf"(?:{_WORD}|(?:{UPPER}|St|Dr|Jr)\.|\d{{1,3}}(?:st|nd|rd|th))"
_LINK = _any_of("de del della dei degli di da das do dos du des la las le les los el van von den der am")
_STREET = rf"(?:{_LINK} ){{0,2}}(?:[dl]['’])?{_WORD}(?:\.? (?:{_LINK} ){{0,2}}(?:[dl]['’])?{_WORD}){{0,3}}"
_UNIT = rf"(?i:{_UNITS})\.? #?(?:\d{{1,5}}[A-Za-z]?|[A-Z]\d{{0,4}})\b"
_DIRECTION = r"(?: (?:[NS][EW]?|[EW]|North|South|East|West)\b)?"
_BREAK = r"(?:[ ,]{0,3}(?:\r?\n[ ,>]{0,4}){1,2}|,? )"
_POSTCODE = (
    r"(?:\d{5}-\d{3,4}|\d{4}-\d{3}|\d\d-\d{3}|\d{3} \d\d|\d{4} ?[A-Z]{2}|\d{4,6}|[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z][A-Z\d])"
)
_TOWN = rf"{_WORD}(?: (?:{_LINK} )?{_WORD}){{0,2}}"

_OPENING = rf"{_START}(?:{_UNIT},? )?"
_CERTAIN = regex(
    rf"{_OPENING}(?:{_NUMBER},? (?:{_PART} ){{1,4}}(?={UPPER})(?i:{_ENGLISH})\b{_DIRECTION}"
    rf"|(?i:p\.? ?o\.? box|post office box|postfach|postbus|postboks|postbox|apartado) \d{{1,6}}\b"
    rf"|(?:PSC|CMR|Unit) \d{{1,5}},? Box \d{{1,5}}\b|[ADF]PO,? A[AEP] \d{{5}}\b)"
)
_ENGLISH_FORM = regex(rf"{_OPENING}{_NUMBER},? (?P<name>(?:{_PART} ){{1,3}})(?P<kind>{_ENGLISH_WORDS})\b{_DIRECTION}")
_SMALL_FORM = regex(
    rf"{_OPENING}{_NUMBER} (?P<name>(?:[a-z]{{1,20}} |\d{{1,3}}[a-z]{{2}} ){{1,3}})"
    rf"(?!ln|ct){_ENGLISH}\b(?![.-]\w|[=(])"
)
_KIND_FIRST = regex(
    rf"{_START}(?:(?P<number>{_NUMBER})(?: bis)?,? )?(?P<kind>(?i:{_BEFORE_NAME})) (?P<name>{_STREET})"
    rf"(?(number)(?: \d{{1,3}}\b)?|,? (?:n[º°o]\.? ?|д\. ?)?{_NUMBER})"
)
_KIND_LAST = regex(
    rf"{_START}(?P<name>(?:{_WORD}[ -]){{0,2}}{LETTER}(?:{LETTER}|-){{1,30}}? ?)"
    r"(?!(?<! )(?:u\.|sk\.|cad\.|út|tee) )"  # these say nothing as the ending of a word
    rf"(?P<kind>(?i:{_AFTER_NAME})) (?:No[:.] ?)?{_NUMBER}"
)
_BARE = regex(
    rf"{_START}(?:{_NUMBER},? (?P<after>{_STREET})(?: {_NUMBER})?|(?P<name>{_STREET})\.? {_NUMBER})"
    r"(?! (?:times|[a-z]+s ago)\b)"
)
_LEAD = regex(_LEADS + r":?\s{1,4}$")
_UNIT_NEXT = regex(rf"\.?{_BREAK}{_UNIT}")
_TOWN_AND_POSTCODE = regex(
    rf"\.?(?:{_BREAK}{_TOWN}){{1,3}}{_BREAK}{_POSTCODE}(?![\w:/-]|\.\d)|\.?{_BREAK}{_POSTCODE} {_TOWN}(?![\w:=])"
)
_TOWN_ALONE = regex(rf"\.?, (?:{_TOWN},? [A-Z]{{2}}|(?>{_TOWN})(?! [a-z]{{3}}))(?![\w:=(])")
_LINE = regex(r"[^\s,>](?:[^\r\n]*[^\s,])?")  # each line gets its own mask, so that the lines stay as many


def _addresses(data: bytes, hits: Hits, fields: FieldNames) -> Iterator[MaskRange]:
    for window in windows(data, hits):
        streets = list(_streets(window.text))
        bare = [
            (a, b) for a, b in _bare_streets(window.text) if not any(a < end and start < b for start, end in streets)
        ]
        for start, end in streets + bare:
            if start <= window.last and (start > 0 or window.offset == 0):
                for line in _LINE.finditer(window.text, start, _end_of_address(window.text, end)):
                    yield window.span(*line.span(), Kind.ADDRESS)


def _streets(text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each street with its number."""
    for match in _CERTAIN.finditer(text):
        yield match.span()
    for match in _ENGLISH_FORM.finditer(text):
        if not _is_everyday(match["name"], match["kind"]) or _is_confirmed(text, *match.span()):
            yield match.span()
    for match in _SMALL_FORM.finditer(text):
        if not _GRAMMAR.intersection(match["name"].split()):
            yield match.span()
    for match in _KIND_FIRST.finditer(text):
        is_english = match["kind"].lower() in ("via", "place", "route", "r.", "al.", "os.")
        is_english = is_english and not match["name"].startswith(("del ", "della ", "dei ", "degli ", "de la "))
        if (
            not is_english
            or _is_confirmed(text, *match.span())
            or (match["kind"] != "via" and _is_foreign(match["name"]))
        ):
            yield match.span()
    for match in _KIND_LAST.finditer(text):
        if (start := _start_of_street(match)) is not None:
            yield start, match.end()


def _bare_streets(text: str) -> Iterator[tuple[int, int]]:
    """Yield the streets that have no word for their kind, where something else shows them to be an address."""
    for match in _BARE.finditer(text):
        name = match["name"] or match["after"]
        is_adjective = match["name"] and name.endswith(_SLAVIC) and Sense.WORD not in senses(name.split()[-1])
        if _is_foreign(name) and (is_adjective or _is_confirmed(text, *match.span())):
            yield match.span()


def _start_of_street(match: re.Match[str]) -> int | None:
    """Return where a street such as "Alte Poststraße" begins, after the English words that may lead up to it."""
    *leading, last = match["name"].split()
    whole = last if match["name"].endswith(" ") else last + match["kind"]
    if Sense.WORD in senses(whole) and not (whole == last and len(match["kind"]) > 4 and whole.istitle()):
        return None
    if not whole[0].isupper() and match["kind"].isascii() and (len(match["kind"]) < 5 or whole == last):
        return None
    start = match.start()
    for word in leading:
        if Sense.WORD in senses(word):
            start = match.string.index(word, start) + len(word) + 1
    return start


def _is_everyday(name: str, kind: str) -> bool:
    """Tell whether the words are more likely a thing than a street, as in "2 Hard Drive" and "1 Table Row"."""
    last = name.split()[-1]
    if last.isupper() or last.lower() in _NOT_STREETS:
        return True
    if kind in ("Drive", "Dr", "Court", "Place", "Pl", "Square", "Plaza") or last[0].isdigit():
        return False
    return Sense.SURNAME not in senses(last) and (Sense.FREQUENT in senses(last) or last.endswith(("ed", "ion", "ate")))


def _is_foreign(name: str) -> bool:
    """Tell whether a name has a word that is neither English nor an abbreviation nor an identifier."""
    return any(len(word) > 2 and word.istitle() and Sense.WORD not in senses(word) for word in name.split())


def _is_confirmed(text: str, start: int, end: int) -> bool:
    """Tell whether what comes before or after a doubtful street belongs to an address."""
    if _LEAD.search(text[max(0, start - 24) : start]) or _UNIT_NEXT.match(text, end):
        return True
    return text.startswith((",", "\n", "\r"), end) and bool(_TOWN_AND_POSTCODE.match(text, end))


def _end_of_address(text: str, end: int) -> int:
    for _ in range(2):
        if unit := _UNIT_NEXT.match(text, end):
            end = unit.end()
    rest = _TOWN_AND_POSTCODE.match(text, end) or _TOWN_ALONE.match(text, end)
    return rest.end() if rest else end


def _gate(pattern: str) -> str:
    """Return a pattern as the gates read it: a letter outside ASCII as its bytes or its escape, in either case."""
    return "".join(letter if letter.isascii() else _spellings(letter) for letter in pattern)


def _spellings(letter: str) -> str:
    cases = sorted({letter, letter.upper()[0]})
    return "(?:" + "|".join(rf"{case.encode().decode('latin-1')}|\\u{ord(case):04x}" for case in cases) + ")"


_GATE_WORD = rf"{GATE_UPPER}{GATE_LETTER}*"
RULES = [
    TextRule(
        rf"\d\w?,? (?:[\w\x80-\xff\\.'-]+ ){{1,4}}(?:(?i:{_ENGLISH})|{_ENGLISH_WORDS})\b"
        rf"|(?:^|\W|\\n)(?i:{_gate(_BEFORE_NAME)}) (?:{_LINK} |[dl]')*{GATE_UPPER}"
        rf"|(?i:{_gate(_AFTER_NAME)}) (?:No[:.] ?)?\d"
        rf"|{_GATE_WORD}{_gate(_any_of(' '.join(_SLAVIC)))} \d"
        rf"|(?i:\b(?:box|postbox|postfach|postbus|postboks|apartado|{_UNITS}\.?) #?\d)"
        rf"|{_LEADS}:?(?:\s|\\n)+(?:\d+\w?,? )?{GATE_UPPER}"
        rf"|[ADF]PO,? A[AEP] \d|{GATE_LETTER} \d+\w?, \d{{4,5}} {GATE_UPPER}|, {_GATE_WORD},? [A-Z]{{2}} \d{{5}}\b",
        _addresses,
    )
]
