"""Values that a key in the text gives away: assignments, pairs, markup, multipart forms and command-line options."""

import html
import re
from collections.abc import Iterator

from crumbs_redaction import _vocabulary as vocabulary
from crumbs_redaction._fields import Fields, is_person
from crumbs_redaction._kinds import IF_PERSON, SECRETS, SENSITIVE, Kind
from crumbs_redaction._shapes import looks_random
from crumbs_redaction._text import bare, values
from crumbs_redaction._text.rule import COLOUR, QUOTE, Hits, Rule, Span, before, text_of
from crumbs_redaction._text.values import OPENING_QUOTE, Key, literal, match_end

_KEY_REST = re.compile(rb"[\w.-]{0,120}")
_KEY_BACKWARDS = re.compile(rb"[\w.-]*")
_LABEL = re.compile(rb"\b[A-Za-z]+ (?:of )?$")
_ASSIGNS = re.compile(
    rf"(?P<quote>{QUOTE})?(?:\]|\*\*|{COLOUR}){{0,2}}(?P<late>{QUOTE})?"
    rf"(?:: ?[\w.\[\]|&<> ]{{1,30}}?(?= = [bfr]?[\"'])|: ?str(?==[\"']))?"  # a type annotation
    rf"(?P<operator>[ \t]{{0,40}}(?:[=!]==?|:=|=>|=|:(?![:/]))(?:\*\* |{COLOUR}|[ \t]){{0,40}})"
    rf"(?:\r?\n[ \t]{{0,40}}(?=[\"'][^\s:\"']{{1,200}}[\"'],?(?:\r?\n|\Z)))?".encode()
)
_AFTER_A_BARE_COLON = SENSITIVE - {Kind.OPAQUE, Kind.ADDRESS}
_BLOCK = re.compile(rb"[|>][+-]?\r?\n( +)(?P<value>[^\n]*+(?:\n\1[^\n]*+)*+)")
_PERSONAL_SIBLING = re.compile(rb"(?i)(?:e-?mail|phone|mobile|lname|birth\w*|\bdob|\bssn)\\*[\"']?\s?[:=>]")
_THING_SIBLING = re.compile(rb"(?i)\b(?:sku|price|quantity|version|kind)\\*[\"']?\s?[:=>]")
_PARENT = re.compile(rb"(\w{1,40})[\\\"':= \[]{0,8}$")


def _key_at(data: bytes, hit: int, fields: Fields) -> tuple[Key | None, int]:
    """Return the key around `hit` if it is sensitive, and where it ends."""
    end = match_end(_KEY_REST, data, hit)
    start = hit - match_end(_KEY_BACKWARDS, before(data, hit, 60)[::-1], 0)
    if data[start - 1 : start] == b"\\":
        start += 1
    elif data[start - 2 : start] == b"\x1b[" or data[start - 1 : start] == b";":
        start += match_end(re.compile(rb"\d{0,3}[mK](?<!;[mK])"), data[start - 1 : hit], 1) - 1
    name = data[start:end].decode()
    kind = fields.kind(name)
    if kind in (None, Kind.NAME_IF_PERSON) and (label := _LABEL.search(before(data, start, 24))):
        spaced = text_of(label[0]) + name  # "API key", "Date of birth"
        if (longer := fields.kind(spaced)) in SENSITIVE - {Kind.OPAQUE} and longer and name.isalpha():
            return Key(spaced, longer, start - len(label[0])), end
    if kind is None and name in ("key", "code", "sid", "session") and data[start - 1 : start] in (b"?", b"&"):
        kind = Kind.OPAQUE if looks_random(text_of(data[end + 1 : end + 21]), 20) else None
    if kind is Kind.OPAQUE and name.isupper() and name.endswith("_KEY"):  # an environment variable
        kind = Kind.TOKEN if re.match(rb"""=["']?[\w-]{0,40}\d""", data[end : end + 50]) else kind
    if kind is Kind.ID or kind is None or (kind in IF_PERSON and not _about_person(data, start, end)):
        return None, end
    return Key(name.lstrip("-"), kind, start), end


def _about_person(data: bytes, start: int, end: int) -> bool:
    """Tell from its siblings or its parent whether a bare `name` is a person's."""
    lead, rest = before(data, start, 200), data[end : end + 200]
    opening = max(lead.rfind(b"{"), lead.rfind(b"("))
    if opening >= 0 and (parent := _PARENT.search(lead[max(0, opening - 48) : opening])):
        if is_person(text_of(parent[1])):
            return True
    elif lead.endswith(b"<") and any(is_person(text_of(tag)) for tag in _open_tags(lead)[-1:]):
        return True
    elif lead.endswith(b"[") and (parent := _PARENT.search(lead[-48:])):  # user[name]=
        return is_person(text_of(parent[1]))
    siblings = lead[opening + 1 :] + b" " + rest.partition(b"}")[0].partition(b"{")[0]
    if lead.endswith(b" ") and re.search(rb"<\w+ [^<>]*$", lead) and re.match(rb"=\\?[\"'][a-z]", rest):
        return False  # the name of a form's field
    return bool(_PERSONAL_SIBLING.search(siblings)) and not _THING_SIBLING.search(siblings)


def _open_tags(markup: bytes) -> list[bytes]:
    return [tag for tag in re.findall(rb"<(\w+)[ >]", markup) if b"</" + tag not in markup.rpartition(b"<" + tag)[2]]


def _assignments(data: bytes, hits: Hits, fields: Fields) -> Iterator[Span]:
    done = container_end = 0
    for hit, _ in hits:
        if hit < done:
            continue
        key, end = _key_at(data, hit, fields)
        if not key or not (match := _ASSIGNS.match(data, end)):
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
        spans: list[Span] = []
        if opening:
            spans = list(values.quoted(data, opening, key))
            if comparison and key.kind is not Kind.PASSWORD:
                spans = [span for span in spans if span.remember and key.kind not in IF_PERSON]
        elif comparison:
            continue
        elif re.match(rb"""\[\s*\\*["'{\d]|\{\s*(?:\\*["']|\w+: )""", data[start : start + 60]):
            if start >= container_end and key.kind in SENSITIVE:
                leaves, container_end = values.container(data, start, key, fields)
                yield from leaves
        elif key.kind in SECRETS and (block := _BLOCK.match(data, start)):
            spans = list(literal(data, *block.span("value"), key.kind))
        elif key.kind is not Kind.PERSON:
            spans = list(bare.find(data, start, key, fields))
        yield from spans
        done = max([done, *(span.end for span in spans)])


_TO_VALUE = re.compile(
    rf"""{QUOTE}?,?(?:\s|\\n){{1,40}}+{QUOTE}?[vV]alue{QUOTE}?(?P<operator>\ ?[:=]\ ?)(?:\{{\s*"stringValue":\ ?)?
    |{QUOTE},{QUOTE}[vV]alue{QUOTE}:(?:\{{{QUOTE}stringValue{QUOTE}:)?
    |{QUOTE}(?:\s+[\w-]+(?:={QUOTE}[^"'<>]{{0,100}}{QUOTE})?){{0,6}}?\s+(?:value|content)=
    |(?P<pair>{QUOTE}\)\.(?:fill|type|send_keys)\(|{QUOTE},\ ?(?=b?{QUOTE}[^"'\n]{{1,2000}}{QUOTE}[)\]]))""".encode(),
    re.VERBOSE,
)
_OPENS_PAIR = re.compile(rb"""[(\[]b?\\*["']#?$""")
_CONTENT = re.compile(rb"""["'][^<>]{0,200}>([^<]*+)</(?:property|textarea|entry|string|param\w*|field|value)>""")
_VALUE_FIRST = re.compile(rb"""<input\s[^<>]*?\bvalue=(["'])([^"'<>]*)\1[^<>]*$""")


def _pairs(data: bytes, hits: Hits, fields: Fields) -> Iterator[Span]:
    """Find `{"name": "cookie", "value": ...}`, `("cookie", ...)` and `<input name="password" value=...>`."""
    done = 0
    for hit, _ in hits:
        key, end = _key_at(data, hit, fields) if hit >= done else (None, 0)
        if not key or key.kind not in SENSITIVE:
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
            if not match["pair"] or header or not plain:
                done = span.end
                yield span


_ELEMENT = re.compile(rb"(?:\s[^<>]{0,200})?>\s{0,40}(?:<!\[CDATA\[(.{0,2000}?)\]\]>|([^<]*+))\s{0,40}(?:</|\Z)")


def _elements(data: bytes, hits: Hits, fields: Fields) -> Iterator[Span]:
    for hit, _ in hits:
        key, end = _key_at(data, hit, fields)
        if not key or not re.search(rb"<(?:\w+:)?$", before(data, key.start, 20)):
            continue
        if (match := _ELEMENT.match(data, end)) and match.lastindex:
            closes = re.match(
                rb"(?:\w+:)?%s>" % re.escape(data[key.start : end]), data[match.end() : match.end() + 150]
            )
            cut_off = match.end() == len(data) and key.name != "secret" and len(match[0].split()) == 1
            if closes or (cut_off and key.kind is Kind.PASSWORD):
                start, body = match.start(match.lastindex), match[match.lastindex].rstrip()
                yield from literal(data, start, start + len(body), key.kind, html.unescape(text_of(body)))


_PART = re.compile(
    rb"""\\?"(?:\r?\n[\w-]{1,40}:[^\r\n]{0,100}){0,3}\r?\n\r?\n((?:(?!\r?\n--)[\s\S])*+)"""
    rb"""|\\?"\\r\\n\\r\\n((?:(?!\\r\\n--|").)*+)"""
)


def _form_parts(data: bytes, hits: Hits, fields: Fields) -> Iterator[Span]:
    done = 0
    for start, end in hits:
        kind = fields.kind(text_of(data[start:end].partition(b'"')[2]))
        if kind in IF_PERSON and re.search(rb'name=\\?"(?:email|phone)', data[max(0, start - 600) : end + 600]):
            kind = IF_PERSON[kind]
        if start >= done and kind and kind in SENSITIVE and (match := _PART.match(data, end)):
            done = match.end()
            yield from literal(data, *match.span(match.lastindex or 0), kind)


def _options(data: bytes, hits: Hits, fields: Fields) -> Iterator[Span]:
    """Find `--password pw`, `ENV API_KEY k`, `config set token t` and `setPassword("pw")`."""
    done = 0
    for hit, stop in hits:
        last = hit + len(data[hit:stop].rstrip(b" (\\\"'`")) - 1
        key, end = _key_at(data, last, fields) if hit >= done else (None, 0)
        if not key or key.kind not in SENSITIVE:
            continue
        opening = OPENING_QUOTE.match(data, end + 1)
        if data[end : end + 1] == b"(":
            if not opening or not re.search(r"(?:^|\.)(?:set|with|check|hash|make|verify)[_A-Z]", key.name):
                continue
        elif data[key.start : key.start + 2] != b"--" and not _SETS.search(before(data, key.start, 24)):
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


_SETS = re.compile(rb"(?:\bENV|\bsetenv|#define|config(?:ure)? set|config --global|\bconfig) $")


def rules(fields: Fields) -> list[Rule]:
    """Return the rules, with gates that know the user's keys."""
    # A key may break a phrase anywhere, so a gate looks for its last word.
    endings = r"""
        pass(?:word|wd|phrase|code|wort|port)? pwd? pswd contrasena secret mnemonic phrase key cv[vc] code otp psk
        verifier answer token auth(?:orization)? cred(?:ential)? cookie jwt bearer [cx]srf pin sid sess(?:ion)?id
        session sig(?:nature)? hmac salt pepper assertion samlresponse pat mail phone tel mobile cell fax msisdn
        whatsapp number num no card cc pan iban account ssn security (?:national|tax|payer|passport)_?id nino itin
        licen[sc]e aadhaar cpf pesel personnummer fiscale dni nif nric bsn name holder addr(?:ess|esses)?(?:_?line)?
        street zip dob birth(?:_?da(?:te|y))? born_?on header city town customer patient recipient
    """
    custom = f"|{fields.custom_pattern.encode().decode('latin-1')}" if fields.custom_pattern else ""
    same_value = "|".join(sorted(vocabulary.SAME_VALUE))
    key = (
        rf"(?i:(?:{'|'.join(endings.split())}{custom})s?(?:[_-]?(?:{same_value}|\d+))*"
        rf"|(?:password|secret|token|api_?key)[_-][\w-]*)"
    )
    option = rf"(?i:pass(?:word|wd|phrase)?|pwd|secret|token|key|auth|cookie|otp|pin|ssn|phone|name{custom})"
    return [
        Rule(rf"{key}(?:{QUOTE}|\]|\*\*|{COLOUR})*[ \t]*(?:[:=]|!=)", _assignments),
        Rule(
            rf"{key}(?:{QUOTE}, ?b?{QUOTE}|{QUOTE}?,?(?:\s|\\n)+{QUOTE}?[vV]alue|{QUOTE}(?:\s+[\w-]+=|/?>|\)\.))",
            _pairs,
        ),
        Rule(rf"{key}(?:>[^<]|><!| [\w:]+=[\"'])", _elements),
        Rule(r"""form-data; name=\\?"[\w.\[\]-]+""", _form_parts),
        Rule(rf"(?:--|(?:ENV|setenv|define|set|config|global) )[\w.:/-]*?{option} |{option}\({QUOTE}", _options),
    ]
