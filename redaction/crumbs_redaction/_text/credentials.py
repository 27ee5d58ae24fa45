"""Secrets that their own form, or the command around them, gives away."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from crumbs_redaction._fields import FieldNames
from crumbs_redaction._kinds import Kind
from crumbs_redaction._patterns import regex
from crumbs_redaction._shapes import is_hidden, looks_random
from crumbs_redaction._text.code import is_placeholder
from crumbs_redaction._text.rule import Hits, MaskRange, TextRule, before, text_of
from crumbs_redaction._text.values import match_end

# Lines of base64, which a size cap may have cut, and which a log, a diff or a string literal may have prefixed.
_PEM_BODY = regex(
    rb"""(?:(?:[\s"'+,>#*|-]|\\+[nr"]|\d{1,6}(?:\t|\xe2\x86\x92)){1,80}+
    (?:(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]{0,80}|[A-Za-z0-9+/=]{16,}+|[A-Za-z0-9+/=]++\Z))*+""",
    re.VERBOSE,
)
_PEM_END = regex(rb"-----(END|BEGIN) [A-Z0-9 ]{0,40}-----")


def _private_keys(data: bytes, hits: Hits, fields: FieldNames) -> Iterator[MaskRange]:
    done = 0
    for start, end in hits:
        if start < done:
            continue
        closing = _PEM_END.search(data, end, end + 20_000)
        if closing and closing[1] == b"END" and re.search(rb"[\w+/]{16}|\A\s+\S+\s+\Z", data[end : closing.start()]):
            done = closing.end()
        elif (body := _PEM_BODY.match(data, end)) and body.end() > end:
            done = body.end()
        else:
            continue
        yield MaskRange(start, done, Kind.TOKEN, "")


_USERINFO = regex(rb"""://(?P<user>[^\s/:?#"'<>\\]{0,200})(?::(?P<password>[^\s"'<>\\]{1,400}))?@(?=[\w\[$({%/])""")
_PORT = regex(rb"(?:\d{1,5}|\$?\{\w+\})[/?#,]")


def _userinfo(data: bytes, hits: Hits, fields: FieldNames) -> Iterator[MaskRange]:
    for start, _ in hits:
        if not (match := _USERINFO.match(data, start)):
            continue
        if (password := match["password"]) and not _PORT.match(password):
            # A password may hold a raw "@", and so may the path or the query after the host.
            password = re.split(rb"@[^@/?]*[/?]", password, maxsplit=1)[0]
            value = text_of(password)
            if not is_placeholder(value) and not is_hidden(value):
                at = match.start("password")
                yield MaskRange(at, at + len(password), Kind.PASSWORD, unquote(value), True)
        if looks_random(user := text_of(match["user"]), 20):
            yield MaskRange(*match.span("user"), Kind.TOKEN, user, True)


_WORD_BACKWARDS = regex(rb"[\w!#$%&*@^?+-]{0,40}+")
_WORD_ENDS = regex(rb"""\Z|[\s"',;)]|\.(?!\w)""")
_CELL_OR_MACRO = regex(rb"\w+!\$?[A-Z]{1,3}\$?\d+|!+\w+|.*%[0-9A-F]{2}.*")


def _strong_passwords(data: bytes, hits: Hits, fields: FieldNames) -> Iterator[MaskRange]:
    """Find a word with all that a password policy asks for: both cases, a digit and a symbol that no id has."""
    end = 0
    for _, hit in hits:
        if hit <= end:
            continue
        start = hit - match_end(_WORD_BACKWARDS, before(data, hit, 41)[::-1], 0)
        end = match_end(_WORD_BACKWARDS, data, hit)
        word = data[start:end]
        stands_alone = before(data, start, 1) in b" \t\n\"':" and _WORD_ENDS.match(data, end)
        is_exclamation = word.rstrip(b"!").isalnum() and len(word) < len(data)
        is_strong = 8 <= len(word) <= 40 and all(re.search(sort, word) for sort in (b"[a-z]", b"[A-Z]", rb"\d"))
        if stands_alone and is_strong and not is_exclamation and not _CELL_OR_MACRO.fullmatch(word):
            yield MaskRange(start, end, Kind.PASSWORD, word.decode(), True)


def _after(gate: str, lead: str, value: str, *, shortest_random: int = 0) -> TextRule:
    """Make a rule for a secret that matches `value` and follows `lead`, which starts where `gate` does."""
    pattern = regex(f"{lead}(?P<value>{value})".encode())

    def find(data: bytes, hits: Hits, fields: FieldNames) -> Iterator[MaskRange]:
        done = 0
        for start, _ in hits:
            if start >= done and (match := pattern.match(data, start)):
                begin, done = match.span("value")
                quoted = match["value"][0] in b"\"'"
                secret = text_of(data[begin + quoted : done - quoted])
                if is_placeholder(secret) or is_hidden(secret):
                    continue
                if not shortest_random or looks_random(secret, shortest_random) or _is_mixed(secret, shortest_random):
                    yield MaskRange(begin + quoted, done - quoted, Kind.PASSWORD, secret, True)

    return TextRule(gate, find)


def _is_mixed(value: str, shortest: int) -> bool:
    return len(value) >= shortest and bool(re.search(r"[A-Za-z]\d|\d[A-Za-z]", value))


_ARGUMENT = r"""'[^'\n]{1,200}'|"[^"\n]{1,200}"|[^\s"'\\;|&<-][^\s"'\\;|&]*+"""
_ON_THE_LINE = r"(?:[^\n|;&]|(?<=\\)\n){0,300}?"
_CODES = r"(?:verification|security|login|one-time|2fa|reset|confirmation|access) code"
_ONE_TIME_CODE = rf"(?i:(?:{_CODES}|\botp|\bpin)(?: is:?|:) |\botp )"
_SQL_PASSWORD = r"(?i:(?:identified (?:with \w{1,40} )?by|password) )"
_IDENTIFIED = r"(?i:user \S{1,60} identified by )"
_SQL_KEY = r"(?i:pragma (?:\w{1,40}\.)?(?:hex|text)?(?:re)?key ?[=(] ?)"

RULES = [
    TextRule(r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----", _private_keys),
    TextRule(r"://[^\s/@]*@|://[^\s/:]*:[^\s\d/:@][^\s:@]*@|://[^\s/:]*:\d+[^\s\d/:@][^\s:@]*@", _userinfo),
    TextRule(r"\w{4}!|!\w{4}", _strong_passwords),
    _after(r"(?i:bearer) [\w.~+/=-]{6}", r"(?i:bearer) ", r"[\w~+/=-]++(?:\.[\w~+/=-]++)*+", shortest_random=6),
    _after(r"Basic [A-Za-z0-9+/]{11}", "Basic ", r"[A-Za-z0-9+/]++=*+", shortest_random=12),
    _after(
        r"\s(?:-u|-U|--user|--proxy-user|--auth)[ =]?\\?[\"']?[\w.@+$-]*:",
        r"\s[-a-zU]{2,12}?[ =]?\\?[\"']?(?!\d+:\d|root:root\b|\w+://)[\w.@+$-]{0,100}:(?!/)",
        r"""(?:[^\s"'\\<]| (?=[^\s"'-]{1,40}["'](?:\s|$)))++""",
    ),
    _after(r"\b(?:requirepass|masterauth) ", r"\w+ ", _ARGUMENT, shortest_random=4),
    _after(r"jdbc:oracle:\w+:\w+/", r"[\w:]{1,80}/", r"[^\s@]{1,100}(?=@)"),
    _after(r":[^\s:@]+@(?:tcp|unix)\(", ":", r"[^\s:@]++"),
    _after(_ONE_TIME_CODE + r"\d{4}", _ONE_TIME_CODE, r"\d{4,8}\b"),
    _after(r" /(?i:password):", r" /\w+:", _ARGUMENT),
    _after(r"-pass(?:in|out)? pass:", r"\S+ pass:", _ARGUMENT),
    _after(r"\bcurl [^\n]*? -b ", rf"curl{_ON_THE_LINE} -b (?=\S*=)", _ARGUMENT),
    _after(r"\becho [^\n|]*\| ?(?:sudo -S|[^\n|]*--password-stdin)", "echo (?:-n )?", _ARGUMENT),
    _after(_IDENTIFIED + r"[\"\w]", _IDENTIFIED, r"""(?:"[^"\n]{1,200}"|[A-Za-z]++[\d$#_][\w$#]*+)"""),
    _after(_SQL_KEY + "[\"']", _SQL_KEY, _ARGUMENT),
    _after(_SQL_PASSWORD + "'", _SQL_PASSWORD + r"(?='[^\s',;)+][^\s']{0,200}'(?!\w))", r"'[^'\n]{1,200}'"),
    _after(r"\blogin \S+\s+password ", r"login \S{1,100}\s{1,20}password ", r"\S++", shortest_random=4),
    _after(
        r"\b(?i:auth) ?= ?\(|BasicAuth\(|\.login\(",
        r"""[^(]{1,10}\( ?(?:"[^"\n]{0,80}"|'[^'\n]{0,80}'|[\w.]{1,40}), ?""",
        r"""'[^'\n]{1,200}'|"[^"\n]{1,200}\"""",
    ),
]
