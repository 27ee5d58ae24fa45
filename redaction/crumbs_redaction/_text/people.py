"""People's names in running text.

A run of capitalized words is a candidate. The word lists judge it, and the less they know, the more the words around it
must point to a person.
"""

import re
from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache

from crumbs_redaction._fields import FieldNames
from crumbs_redaction._kinds import Kind
from crumbs_redaction._lexicon import Sense, senses
from crumbs_redaction._patterns import regex
from crumbs_redaction._text.prose import GATE_LETTER, GATE_UPPER, LETTER, UPPER, windows
from crumbs_redaction._text.rule import Hits, MaskRange, TextRule
from crumbs_redaction._vocabulary import PEOPLE, words


class _Context(IntEnum):
    """How strongly the words around a candidate point to a person."""

    NONE = 0
    SENTENCE = 1  # "for ...", "... has"
    PERSON = 2  # "customer ...", "... wrote"
    ANNOUNCED = 3  # "Mrs. ...", "my name is ..."


_PARTICLES = words("al bin binti da das de del della den der di do dos du el ibn la le ten ter van von")
_TITLES = words("mr mrs ms mx dr prof herr frau mme mlle sra")
_ROLES = PEOPLE | words("""
    manager colleague friend wife husband son daughter mother father brother sister partner driver tenant caller doctor
    nurse client cardholder dear hi hello thanks regards sincerely cheers attn cc c/o ask tell refund contacted met
    kunde kundin cliente
""")
_PERSON_VERBS = words("said says wrote writes asked asks called replied complained lives lived wants who paid ordered")
# Other short words are in the English dictionary and in other languages too, as "die" and "con" are.
_SHORT_WORDS = words("to for by and or is am i'm of has had at add pay not did got can")
_BEFORE_THINGS = words("the a an in on via using use uses install installing installed running starting building")
_THING_PREFIXES = words("das san santa santo são saint st los las fort lake mount port rio new")
# Another capitalized word after a name makes it the name of a thing, unless it is one of these.
_LABELS = _ROLES | words("""
    order invoice account phone tel email date address sent subject signed added updated created approved senior junior
    engineer director president sales support mon tue wed thu fri sat sun please the
""")

_WORD = rf"{UPPER}(?:{LETTER}|['’](?!s\b)(?={LETTER})|-(?={LETTER})){{1,30}}+"
_INITIAL = rf"{UPPER}\b\.?"
_RUN = regex(
    rf"(?<![\w@$%&\\.-])(?:{_WORD}|{_INITIAL})(?:(?: |(?<=\.))(?:(?:{'|'.join(sorted(_PARTICLES))})[ -]){{0,2}}"
    rf"(?:{_WORD}|{_INITIAL})){{0,11}}"
)
_TOKEN = regex(r"[^ .]+\.?")
_NAME_CASE = regex(rf"(?:Ma?c|D[aeiu]|L[ae]|Van|[OD]['’]|[ae]l-)?{UPPER}(?:[^\W\dA-Z_]|['’]|-{LETTER})+")
_JOINED_TO_CODE = regex(r"[\w=\\]|\.\w*[a-z]|::|\((?! )|[-/]\w")
_MORE_CAPITALIZED = regex(r"(?: [A-Z][a-z]{2,20}\b(?!:)){1,3}")
_LAST_WORD = regex(r"""([\w'/]{1,20})[.:,=]?["']?[\s:=]{0,3}["'(]?$""")
_NEXT_WORD = regex(r",? ([a-z]+)\b")
_CONTACT = regex(r" ?[<(,] ?(?:[\w.+-]{1,64}@|<?(?:email|phone|address):)")
_INTRODUCTION = r"(?i:\b(?:my|his|her) (?:full |last |first |maiden )?name(?: is|'s))"
_ANNOUNCEMENT = regex(rf"(?:{_INTRODUCTION}:?|\b(?:{'|'.join(sorted(map(str.title, _TITLES)))})\.?|\b(?:mrs?|dr)\.) $")
_NAME_LABEL = regex(r"""(?i)\b(?:name|by)["']?:? ["']?$""")
# Programs print their authors' names in their banners and release notes. Those are published, and in many logs.
_CREDIT = regex(
    r"(?:(?i:copyright|\(c\)|©),? (?:\d{4}[-, ]{1,2}){0,6}(?:by )?"
    r"|(?<![\d.])\d{1,2}\.\d{1,2}\.\d{1,2}(?:-[a-z]+)? (?:\(\w+\) )?by "
    r"|(?i:pull\s+request)\s+#\d+\s+by\s+|(?m:^)Written by |maintained by )"
    rf"(?:{UPPER}[\w.-]*+,? |and )*+$"
)
_KOREAN_GIVEN_NAME = regex(r"(?i)(?=.*-)(?!.*-[io]n$)(?:[bcdghjkmnstwy]?[hy]?[aeiou]{1,2}(?:ng|[nmklh])?-?\b){2}")
_SURNAME_ENDING = regex(
    r"(?:[eo]v[aá]?|[sc]k[iaáý]|[iy][cć]h?z?|enko|[cz]h?[uy]k|sson|sen|dóttir|escu|(?<!io)nen|poulos|shvili|yan)$"
)
_SMALL_LEAD = (
    rf"(?:{_INTRODUCTION}|(?i:\b(?:mrs?|dr)\.?|\b(?:customer|patient|i am|i'm|dear|(?:up|spoke|speak|talk|talked)"
    r" (?:with|to))|\bname:)) "
)
_AFTER_SMALL_LEAD = regex(rf"{_SMALL_LEAD}(({LETTER}{{2,20}}) (?:[a-z]\.? )?({LETTER}{{2,20}}))\b")

_NAMES = Sense.GIVEN | Sense.SURNAME
_CERTAIN = 4  # a name's score and its context must add up to this


def _capitalized(data: bytes, hits: Hits, fields: FieldNames) -> Iterator[MaskRange]:
    for window in windows(data, (hit for hit in hits if _deserves_a_look(data[max(hit[0], hit[1] - 64) : hit[1]]))):
        text = window.text
        for run in _RUN.finditer(text, max(0, window.first - 80)):
            if run.start() > window.last:
                break
            if run.end() > window.first and (" " in run[0] or _is_announced(text, run.start())):
                for start, end in _names_in(text, list(_TOKEN.finditer(text, *run.span()))):
                    yield window.span(start, end, Kind.NAME)


@lru_cache(maxsize=8192)
def _deserves_a_look(pair: bytes) -> bool:
    """Tell whether the second of two capitalized words could belong to a name. In most pairs it cannot."""
    first, _, second = pair.decode("utf-8", "replace").rpartition(" ")
    if not (second.isascii() and second.isalpha()) or len(second) == 1 or _ANNOUNCEMENT.search(f"{first} "):
        return True
    if second.isupper() and len(second) < 3:
        return False
    if second.lower() in _TITLES or senses(second) & _NAMES:
        return True
    return bool(_NAME_CASE.fullmatch(second)) and Sense.WORD not in senses(second)


def _names_in(text: str, tokens: list[re.Match[str]]) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each name in a run, trying the longest first."""
    parts = [token[0] for token in tokens]
    first = 0
    while first < len(parts):
        stop = first
        while stop < min(len(parts), first + 6) and _may_be_part(parts[stop]):
            stop += 1
        for last in range(stop - 1, first - 1, -1):
            start, end = tokens[first].start(), tokens[last].end()
            if _is_name(parts[first : last + 1], text, start, end):
                yield start, end
                first = last
                break
        first += 1


@lru_cache(maxsize=8192)
def _may_be_part(part: str) -> bool:
    if part in _PARTICLES or _is_initial(part):
        return True
    if part.lower() in _TITLES or not (part.isupper() or _NAME_CASE.fullmatch(part)):
        return False
    sense = _sense(part)
    return bool(sense & _NAMES) or Sense.FREQUENT not in sense


def _is_initial(part: str) -> bool:
    return len(part.rstrip(".")) == 1 and part.isupper()


def _sense(part: str) -> Sense:
    """Return the senses of a word. A double name is judged by the half that is better known as a name."""
    sense = senses(part)
    if sense:
        return sense
    if "-" not in part:  # the dictionary lacks the forms that programmers coin, such as "linting"
        stem = part.removesuffix("ing").removesuffix("ed")
        return senses(stem) & Sense.WORD if len(stem) > 3 else sense
    if _KOREAN_GIVEN_NAME.fullmatch(part):
        return Sense.GIVEN
    halves = [senses(half) for half in part.split("-")]
    if any(Sense.WORD in half and not half & _NAMES for half in halves):
        return Sense.WORD | Sense.FREQUENT
    return max(halves, key=lambda half: (Sense.WORD not in half, bool(half & _NAMES)))


def _is_name(parts: list[str], text: str, start: int, end: int) -> bool:
    if parts[0] in _PARTICLES or len(parts[0]) == 1 or parts[-1] in _PARTICLES or _is_initial(parts[-1]):
        return False
    if "der" in parts and not {"van", "von", "Van"}.intersection(parts):  # German for "of the"
        return False
    needed = _context_needed(*parts)
    if needed is None or _JOINED_TO_CODE.match(text, end):
        return False
    context = _context(text, start, end)
    if context < needed or _CREDIT.search(text, max(0, start - 80), start):
        return False
    return context >= _Context.PERSON or not _names_a_thing(text, start, end)


@lru_cache(maxsize=4096)
def _context_needed(*parts: str) -> _Context | None:
    """Return the weakest context in which these words are a name, or None if they never are."""
    full = [part for part in parts if part not in _PARTICLES and not _is_initial(part)]
    found = [_sense(part) for part in full]
    first, last = found[0], found[-1]
    if len(parts) == 1:
        return None if Sense.FREQUENT in first or parts[0].isupper() else _Context.ANNOUNCED
    if any(Sense.WORD in sense and not sense & _NAMES for sense in found[:-1]):
        return None
    if len(full) == 1:  # J. Smith
        is_surname = parts[0].endswith(".") and not last & Sense.WORD and not full[0].isupper()
        if not is_surname:
            return None
        return _Context.SENTENCE if Sense.SURNAME in last else _Context.PERSON
    if any(part.isupper() for part in full):
        is_listed = Sense.GIVEN in first and Sense.SURNAME in last and not (first | last) & Sense.WORD
        is_long = min(map(len, full)) > 2 and len(full[-1]) > 3 and all(part.isupper() for part in full)
        return _Context.NONE if is_listed and is_long else None

    if Sense.SURNAME in first and _KOREAN_GIVEN_NAME.fullmatch(full[-1]):
        return _Context.NONE
    score = _first_score(full[0], first) + _last_score(full[-1], last)
    if any(_is_initial(part) and (part.endswith(".") or part not in "AI") for part in parts[1:]):
        score += 1
    return _Context(max(0, _CERTAIN - score)) if score > 0 else None


def _first_score(word: str, sense: Sense) -> int:
    """Score how likely a word begins a name."""
    if Sense.FREQUENT in sense:
        return 1 if Sense.GIVEN in sense else -3
    if Sense.WORD in sense:
        if Sense.POPULAR in sense:
            return 2
        return 1 if Sense.GIVEN in sense else 0
    if sense & _NAMES:
        return 3 if len(word) > 2 else 2
    return 1 if Sense.PROPER in sense else 2


def _last_score(word: str, sense: Sense) -> int:
    """Score how likely a word ends a name."""
    if Sense.WORD in sense:
        if not sense & _NAMES:
            return -2
        if Sense.FREQUENT in sense:
            return -1
        return 2 if Sense.POPULAR in sense else 1
    if Sense.SURNAME in sense:
        return 3 if len(word) > 2 else 2
    if Sense.GIVEN in sense or (not sense and _SURNAME_ENDING.search(word)):
        return 2
    return 1


def _is_announced(text: str, start: int) -> bool:
    return text[start - 1 : start].isspace() and bool(_ANNOUNCEMENT.search(text[max(0, start - 30) : start]))


def _context(text: str, start: int, end: int) -> _Context:
    if _is_announced(text, start):
        return _Context.ANNOUNCED
    lead = text[max(0, start - 30) : start]
    previous = match[1] if (match := _LAST_WORD.search(lead)) else ""
    following = match[1] if (match := _NEXT_WORD.match(text, end)) else ""
    if previous.lower() in _ROLES or following in _PERSON_VERBS or _CONTACT.match(text, end):
        return _Context.PERSON
    if _NAME_LABEL.search(lead) or text.startswith(("'s", "’s"), end):
        return _Context.SENTENCE
    neighbours = (previous.lower() if lead.rstrip("\"'").endswith(" ") else "", following)
    in_sentence = any(Sense.WORD in senses(word) and (len(word) > 3 or word in _SHORT_WORDS) for word in neighbours)
    return _Context.SENTENCE if in_sentence and previous.lower() not in _BEFORE_THINGS else _Context.NONE


def _names_a_thing(text: str, start: int, end: int) -> bool:
    """Tell whether the words are a place, or a part of the name of a product, a firm or a work."""
    previous = text[max(0, start - 8) : start].rpartition(" ")[0].rpartition(" ")[2]
    name = text[start:end]
    if Sense.PLACE in senses(name) or name.split()[0].lower() in _THING_PREFIXES:
        return True
    if Sense.PROPER in senses(name.replace(" ", "")):  # Shang Hai
        return True
    if previous.istitle() and previous.lower() in _THING_PREFIXES - {"new"}:
        return True
    more = _MORE_CAPITALIZED.match(text, end)
    following = more[0].lower().split() if more else []
    return bool(following) and Sense.WORD in senses(following[0]) and _LABELS.isdisjoint(following)


def _in_small_letters(data: bytes, hits: Hits, fields: FieldNames) -> Iterator[MaskRange]:
    """Find names as people type them in a chat, after words that announce a person."""
    for window in windows(data, hits):
        for match in _AFTER_SMALL_LEAD.finditer(window.text, window.first):
            given, surname = senses(match[2]), senses(match[3])
            if match.start() > window.last or not match[1].islower() or _JOINED_TO_CODE.match(window.text, match.end()):
                continue
            if Sense.GIVEN in given and Sense.WORD not in given:
                is_name = Sense.WORD not in surname or (Sense.SURNAME in surname and Sense.FREQUENT not in surname)
            else:
                is_name = not (given | surname) & Sense.WORD and (
                    Sense.SURNAME in surname or _is_announced(window.text, match.start(1))
                )
            if is_name:
                yield window.span(*match.span(1), Kind.NAME)


_GATE_WORD = rf"{GATE_UPPER}(?:[-']?{GATE_LETTER})*"
# The `Z` that ends a time is no initial. It stands before the level on every line of many logs.
_FIRST_GATE_WORD = rf"(?:{GATE_UPPER}(?:[-']?{GATE_LETTER})+|(?:^|\D|\\u\w{{4}}){GATE_UPPER})"
RULES = [
    TextRule(
        rf"{_FIRST_GATE_WORD}\.? (?:(?:{'|'.join(sorted(_PARTICLES))})[ -])*{_GATE_WORD}"
        rf"|(?:{_INTRODUCTION}:?|\b(?:mrs?|dr)\.) {_GATE_WORD}",
        _capitalized,
    ),
    TextRule(rf"{_SMALL_LEAD}[a-z\xc3-\xd1]{GATE_LETTER}*[\x80-\xff]* [a-z\xc3-\xd1]", _in_small_letters),
]
