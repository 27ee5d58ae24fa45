"""Values that a key in the text gives away: assignments, pairs, markup, multipart forms and command-line options."""

import html
import re
from collections.abc import Callable, Iterator

from crumbs_redaction._fields import FieldNames
from crumbs_redaction._kinds import BY_SHAPE, IF_PERSON, IF_RANDOM, SECRETS, SENSITIVE, Kind
from crumbs_redaction._lists import is_value_among_many
from crumbs_redaction._patterns import regex
from crumbs_redaction._text import bare, code, keys, values
from crumbs_redaction._text.keys import Keys
from crumbs_redaction._text.rule import COLOUR, QUOTE, Find, Hits, MaskRange, TextRule, before, text_of
from crumbs_redaction._text.values import OPENING_QUOTE, literal

_ASSIGNS = regex(
    rf"(?P<quote>{QUOTE})?(?:\]|\*\*|{COLOUR}){{0,2}}(?P<late>{QUOTE})?"
    rf"(?:: ?[\w.\[\]|&<> ]{{1,30}}?(?= = [bfr]?[\"'])|: ?str(?==[\"']))?"  # a type annotation
    rf"(?P<operator>[ \t]{{0,40}}(?:[=!]==?|:=|=>|=|:(?![:/]))(?:\*\* |{COLOUR}|[ \t]){{0,40}})"
    rf"(?:\r?\n[ \t]{{0,40}}(?=[\"'][^\s:\"']{{1,200}}[\"'],?(?:\r?\n|\Z)))?".encode()
)
_AFTER_A_BARE_COLON = SENSITIVE - {*IF_RANDOM, Kind.ADDRESS}
_BLOCK = regex(rb"[|>][+-]?\r?\n( +)(?P<value>[^\n]*+(?:\n\1[^\n]*+)*+)")


def _assignments(data: bytes, found: Keys, fields: FieldNames) -> Iterator[MaskRange]:
    done = container_end = 0
    for key, end in found:
        if end <= done or not (match := _ASSIGNS.match(data, end)):
            continue
        key = key._replace(operator=match["operator"], quote=match["quote"] or match["late"] or b"")
        start, previous = match.end(), data[key.start - 1 : key.start]
        opening = OPENING_QUOTE.match(data, start)
        joined = key.operator == b":" and not key.quote
        plain_name = key.kind in _AFTER_A_BARE_COLON and not re.search(r"[.\d]", key.name)
        if joined and (previous in (b"/", b":", b"<") or not (opening or plain_name)):
            continue  # a path, a host and its port, a package, a selector, a cache key or a mask
        if opening and not key.quote and previous == opening[1]:
            continue  # the quote closes a string that holds only the key
        comparison = key.operator.strip() in (b"==", b"===", b"!=", b"!==")
        spans: list[MaskRange] = []
        if opening:
            spans = list(values.quoted(data, opening, key))
            if comparison and key.kind is not Kind.PASSWORD:
                spans = [span for span in spans if span.remember and key.kind not in IF_PERSON]
        elif comparison:
            continue
        elif re.match(rb"""\[\s*b?\\*["'{\d]|\(b?\\*["'][^\n]*,|\{\s*(?:\\*["']|\w+: )""", data[start : start + 60]):
            if start >= container_end and key.kind in SENSITIVE:
                leaves, container_end = values.container(data, start, key, fields)
                is_login = data[start : start + 1] == b"(" and re.search("(?i)auth|cred", key.name)
                yield from (leaf for leaf in leaves if not is_login or leaf.start > start + 3)  # the user's name stays
        elif key.kind in SECRETS and (block := _BLOCK.match(data, start)):
            spans = list(literal(data, *block.span("value"), key.kind))
        else:
            spans = list(bare.find(data, start, key, fields))
        yield from spans
        done = max([done, *(span.end for span in spans)])


_TO_VALUE = regex(
    rf"""{QUOTE}?,?(?:\s|\\n){{1,40}}+{QUOTE}?[vV]alue{QUOTE}?(?P<operator>\ ?[:=]\ ?)(?:\{{\s*"stringValue":\ ?)?
    |{QUOTE},{QUOTE}[vV]alue{QUOTE}:(?:\{{{QUOTE}stringValue{QUOTE}:)?
    |{QUOTE}(?:\s+[\w-]+(?:={QUOTE}[^"'<>]{{0,100}}{QUOTE})?){{0,6}}?\s+(?:value|content)=
    |{QUOTE};s:\d{{1,6}}:  # PHP's serialize
    |(?P<pair>{QUOTE}\)\.(?:fill|type|send_keys)\(|{QUOTE},\ ?(?=b?{QUOTE}[^"'\n]{{1,2000}}{QUOTE}[)\]]))""".encode(),
    re.VERBOSE,
)
_OPENS_PAIR = regex(rb"""[(\[]b?\\*["']#?$""")
_CONTENT = regex(rb"""["'][^<>]{0,200}>([^<]*+)</(?:property|textarea|entry|string|param\w*|field|value)>""")
_NEXT_ELEMENT = regex(rb"</(?:name|key)>(?:(?:\s|\\n){0,40}<(?:value|string)>){1,2}+([^<]++)</")
_VALUE_FIRST = regex(rb"""<input\s[^<>]*?\bvalue=(["'])([^"'<>]*)\1[^<>]*$""")


def _pairs(data: bytes, found: Keys, fields: FieldNames) -> Iterator[MaskRange]:
    """Find `{"name": "cookie", "value": ...}`, `("cookie", ...)` and `<input name="password" value=...>`."""
    done = 0
    for key, end in found:
        if end <= done or key.kind not in SENSITIVE:
            continue
        if element := _NEXT_ELEMENT.match(data, end):
            yield from literal(data, *element.span(1), key.kind, html.unescape(text_of(element[1])))
            continue
        lead = before(data, key.start, 300)
        if not (match := _TO_VALUE.match(data, end)):
            if re.search(rb"(?:name|key)=.$", lead) and (content := _CONTENT.match(data, end)):
                yield from literal(data, *content.span(1), key.kind)
            elif earlier := _VALUE_FIRST.search(lead):
                offset = key.start - len(lead)
                yield from literal(data, offset + earlier.start(2), offset + earlier.end(2), key.kind)
            continue
        if match["pair"] and not _OPENS_PAIR.search(lead[-12:]):
            continue
        if opening := OPENING_QUOTE.match(data, match.end()):
            spans = values.quoted(data, opening, key._replace(quote=b'"'))
        else:
            spans = bare.find(data, match.end(), key._replace(operator=b"="), fields)
        for span in spans:
            # Two plain words in brackets are more often a list of columns, or a field and its label.
            plain = re.fullmatch(r"[A-Za-z_ :]+", span.value) and b")" not in (match["pair"] or b"")
            header = re.search("(?i)-|authorization$", key.name) or (key.name.isupper() and not span.value.isupper())
            in_a_list = re.search(rb"(?:\(\[|\), )\(.$", lead) and span.value.isalpha() and span.value.islower()
            if in_a_list and code.could_be_secret(span.value) and not fields.kind(span.value):
                plain = False  # the repr of a form, as a list of pairs
            if not match["pair"] or header or not plain:
                done = span.end
                yield span


_NEXT_ITEM = regex(rb"""',\s{1,40}+'((?:[^'\\\n]|\\.){1,4000}+)'(\s{1,40}+\])?""")


def _printed_items(data: bytes, found: Keys, fields: FieldNames) -> Iterator[MaskRange]:
    """Find the item after a name in a list that Node has printed, such as `rawHeaders` or an object's entries."""
    done = 0
    for key, end in found:
        if end > done and before(data, key.start, 1) == b"'" and (item := _NEXT_ITEM.match(data, end)):
            is_pair = item[2] and re.search(rb"\[\s+'$", before(data, key.start, 40))
            value = text_of(item[1])
            if is_value_among_many(key.name, key.kind, value, fields) or (
                is_pair and key.kind in SENSITIVE and not re.fullmatch(r"[A-Za-z_ :-]+", value)
            ):
                done = item.end(1)
                yield from literal(data, *item.span(1), key.kind)


_ELEMENT = regex(rb"(?:\s[^<>]{0,200})?>\s{0,40}(?:<!\[CDATA\[(.{0,2000}?)\]\]>|([^<]*+))\s{0,40}(?:</|\Z)")


def _elements(data: bytes, found: Keys, fields: FieldNames) -> Iterator[MaskRange]:
    for key, end in found:
        if not re.search(rb"<(?:\w+:)?$", before(data, key.start, 20)):
            continue
        if (match := _ELEMENT.match(data, end)) and match.lastindex:
            closes = re.match(
                rb"(?:\w+:)?%s>" % re.escape(data[key.start : end]), data[match.end() : match.end() + 150]
            )
            if key.kind in IF_PERSON and re.match(rb"name>\s*<value>", data[match.end() : match.end() + 60]):
                continue  # it names the value that follows
            cut_off = match.end() == len(data) and key.name != "secret" and len(match[0].split()) == 1
            if closes or (cut_off and key.kind is Kind.PASSWORD):
                start, body = match.start(match.lastindex), match[match.lastindex].rstrip()
                yield from literal(data, start, start + len(body), key.kind, html.unescape(text_of(body)))


_PART = regex(
    rb"""\\?"(?:\r?\n[\w-]{1,40}:[^\r\n]{0,100}){0,3}\r?\n\r?\n((?:(?!\r?\n--)[\s\S])*+)"""
    rb"""|\\?"\\r\\n\\r\\n((?:(?!\\r\\n--|").)*+)"""
)


def _form_parts(data: bytes, hits: Hits, fields: FieldNames) -> Iterator[MaskRange]:
    done = 0
    for start, end in hits:
        kind = fields.kind(text_of(data[start:end].partition(b'"')[2]))
        if kind in IF_PERSON and re.search(rb'name=\\?"(?:email|phone)', data[max(0, start - 600) : end + 600]):
            kind = IF_PERSON[kind]
        if start >= done and kind and kind in SENSITIVE | BY_SHAPE and (match := _PART.match(data, end)):
            done = match.end()
            yield from literal(data, *match.span(match.lastindex or 0), kind)


def _options(data: bytes, hits: Hits, fields: FieldNames) -> Iterator[MaskRange]:
    """Find `--password pw`, `ENV API_KEY k`, `config set token t` and `setPassword("pw")`."""
    done = 0
    for hit, stop in hits:
        last = hit + len(data[hit:stop].rstrip(b" (\\\"'`")) - 1
        found = keys.key_at(data, last, fields) if hit >= done else None
        if not found or found[0].kind not in SENSITIVE:
            continue
        key, end = found
        opening = OPENING_QUOTE.match(data, end + 1)
        if data[end : end + 1] == b"(":
            if not opening or not re.search(r"(?:^|\.)(?:set|with|check|hash|make|verify)[_A-Z]", key.name):
                continue
        elif not _LONG_OPTION.match(data, key.start) and not _SETS.search(before(data, key.start, 24)):
            continue
        key = key._replace(operator=b" ")
        if opening:
            spans = values.quoted(data, opening, key)
        elif re.match(rb"-|[A-Z_]+(?:[\s\]]|$)|[\[<{]", data[end + 1 : end + 40]):  # a flag, or a usage message
            continue
        else:
            spans = bare.find(data, end + 1, key, fields)
        for span in spans:
            done = span.end
            yield span


_LONG_OPTION = regex(rb"--|(?<= )-(?:password|storepass|keypass) ")
_SETS = regex(rb"(?:\bENV|\bsetenv|#define|config(?:ure)? set|config --global|\bconfig) $")


_OPTION_ENDINGS = r"pass(?:word|wd|phrase)?|pwd?|secret|token|key|auth|cookie|otp|pin|ssn|phone|name|senha|passwort"
_BEFORE_ASSIGNMENT = rf"(?:{QUOTE}|\]|\[\w*\]|\*\*|{COLOUR})*[ \t]*(?:[:=]|!=)"
_BEFORE_PAIR = (
    rf"(?:{QUOTE}, ?b?{QUOTE}|{QUOTE}?,?(?:\s|\\n)+{QUOTE}?[vV]alue|{QUOTE}(?:\s+[\w-]+=|/?>|\)\.|;s:)|</(?:name|key)>)"
)
_BEFORE_CONTENT = r"""(?:>[^<]|><!| [\w:]+=["'])"""


def _in_english(find: Callable[[bytes, Keys, FieldNames], Iterator[MaskRange]]) -> Find:
    return lambda data, hits, fields: find(data, keys.english_keys(data, hits, fields), fields)


def _in_other_languages(data: bytes, hits: Hits, fields: FieldNames) -> Iterator[MaskRange]:
    found = list(keys.foreign_keys(data, hits, fields))
    for find in (_assignments, _pairs, _elements):
        yield from find(data, iter(found), fields)


def rules(fields: FieldNames) -> list[TextRule]:
    """Return the rules for English keys, with gates that know the user's keys."""
    key = keys.english_gate(fields)
    option = rf"(?i:{_OPTION_ENDINGS}{keys.custom_gate(fields)})"
    return [
        TextRule(key + _BEFORE_ASSIGNMENT, _in_english(_assignments)),
        TextRule(key + _BEFORE_PAIR, _in_english(_pairs)),
        TextRule(key + r"',\s+'", _in_english(_printed_items)),
        TextRule(key + _BEFORE_CONTENT, _in_english(_elements)),
        TextRule(r"""form-data; name=\\?"[\w.\[\]\x80-\xff-]+""", _form_parts),
        TextRule(rf"(?:--| -|(?:ENV|setenv|define|set|config|global) )[\w.:/-]*?{option} |{option}\({QUOTE}", _options),
    ]


FOREIGN_RULE = TextRule(
    rf"{keys.foreign_gate()}(?:{_BEFORE_ASSIGNMENT}|{_BEFORE_PAIR}|{_BEFORE_CONTENT})", _in_other_languages
)
