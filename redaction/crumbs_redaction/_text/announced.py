"""Secrets that a sentence announces: `the password is X`, `with password X`, `密码是X`."""

import re
from collections.abc import Iterator

from crumbs_redaction import _languages as languages
from crumbs_redaction._fields import FieldNames
from crumbs_redaction._kinds import Kind
from crumbs_redaction._patterns import regex
from crumbs_redaction._shapes import is_hidden, looks_like_password, looks_random
from crumbs_redaction._text import code
from crumbs_redaction._text.rule import Hits, MaskRange, TextRule, before, text_of

_ENGLISH = r"pass(?:word|phrase|code|wd)|pwd|api key|secret(?: key)?|token"
_ANNOUNCED = regex(
    rf"(?i)(?P<noun>{_ENGLISH})(?P<owner> (?:for|of) (?:(?:the|user) )?[\w@.-]{{1,60}})?"
    r"(?P<verb> (?:(?:is|was) )?(?:(?:set|changed|reset|updated) to|now)| is| was| to| provided|)(?P<colon>:?)"
    r"(?: ->? | [\[(]|(?<=:)\r?\n {0,8}| )"
    r"""(?:(?P<quote>["'`])(?P<quoted>[^"'`\n]{1,200})(?P=quote)|(?P<word>[^\s"'`,;<\\]{0,200}[^\s"'`,;<\\.:)\]]))""".encode()
)
_INTRODUCED = regex(rb"(?i)\b(?:with|using|and|tried|trying|entered|wrong|bad|invalid|temporary|user \w+)(?: the)? $")
_CLAUSE_END = regex(rb"""[ \t]*(?:\Z|[\r\n,;)"']|\\n|[.!](?!\S))| (?:for|from|on|at|and|failed)\b""")
_CODE_OR_PATH = regex(r"[=(\[]|^[~.]*/|/.*/|\.[a-z]{2,4}$|^(?:reset|hash|field|sha|md|utf|v|base|argon|pbkdf)-?\d")


def _in_english(data: bytes, hits: Hits, fields: FieldNames) -> Iterator[MaskRange]:
    for hit, _ in hits:
        if not (match := _ANNOUNCED.match(data, hit)) or (match["owner"] and not (match["verb"] or match["colon"])):
            continue
        group = "quoted" if match["quoted"] else "word"
        value = text_of(match[group])
        if code.is_placeholder(value) or is_hidden(value) or (group == "word" and _CODE_OR_PATH.search(value)):
            continue
        is_password = match["noun"].lower().startswith((b"pass", b"pwd"))
        stated = match["verb"].endswith((b" is", b" was", b"d to", b"t to", b" now"))
        if _is_mixed(value) or (value.isdigit() and len(value) >= 4 and is_password and stated):
            if (
                is_password
                or stated
                or match["noun"].lower() == b"api key"
                or (len(value) >= 16 and looks_random(value))
                or (looks_random(value, 8) and before(data, hit, 6).endswith((b"with ", b"using ")))
            ):
                yield MaskRange(*match.span(group), Kind.PASSWORD, value, True)
        elif stated or (is_password and _INTRODUCED.search(before(data, hit, 40))):
            one_word = value.isalpha() and code.could_be_secret(value) and _CLAUSE_END.match(data, match.end())
            if one_word or (is_password and group == "quoted" and value[0].isalnum() and not code.is_common(value)):
                yield MaskRange(*match.span(group), Kind.PASSWORD, value, group == "quoted")


_USER_AND_PASS = regex(rb"(?i)user(?:name)? [\w@.-]{1,60},? (?:and |with )?pass ([^\s\"'`,;<\\]{6,200})")


def _after_a_user(data: bytes, hits: Hits, fields: FieldNames) -> Iterator[MaskRange]:
    """Find `user ann pass X`. Anywhere else `pass` is a verb or a test's result."""
    for hit, _ in hits:
        if (match := _USER_AND_PASS.match(data, hit)) and _is_mixed(value := text_of(match[1])):
            yield MaskRange(*match.span(1), Kind.PASSWORD, value, True)


def _is_mixed(value: str) -> bool:
    if " " in value or len(value) < 6:
        return False
    return looks_like_password(value) or looks_random(value, 6) or bool(re.search(r"[A-Za-z]\d|\d[A-Za-z]", value))


_VERBS = languages.fold("es era e est ist lautet is adalah to la jest это هي هو 是 为 為 は が 는 은 가 错误").split()
_NOUNS = ("clave", "parola", *(word.replace("_", "") for word in languages.PASSWORDS))
_VISIBLE = bytes(range(ord("!"), ord("~") + 1))
_AFTER_A_NOUN = regex(rb"[!#-&*+./-9=?-Z^-z~-]{4,200}+")


def _in_other_languages(data: bytes, hits: Hits, fields: FieldNames) -> Iterator[MaskRange]:
    """Look back from each word that mixes letters with digits or symbols, for a noun that means password."""
    done = 0
    for start, end in hits:
        begin = start + len(data[start:end].rstrip(_VISIBLE))
        begin += len(data[begin:end]) - len(data[begin:end].lstrip(b"\"':"))
        if begin < done or not (match := _AFTER_A_NOUN.match(data, begin)):
            continue
        done = match.end()
        value = text_of(match[0]).rstrip(".")
        lead = languages.fold(text_of(before(data, begin, 60))).lower().rstrip(" :\"'「“«【(").replace(" ", "")
        is_stated = any(lead.removesuffix(verb).endswith(_NOUNS) for verb in _VERBS if lead.endswith(verb))
        is_secret = (is_stated and value.isdigit()) or ((is_stated or lead.endswith(_NOUNS)) and _is_mixed(value))
        if is_secret and not _CODE_OR_PATH.search(value) and not code.is_placeholder(value):
            yield MaskRange(begin, begin + len(value), Kind.PASSWORD, value, True)


_ASCII_NOUNS = "|".join(sorted(word.replace("_", " ") for word in languages.PASSWORDS if word.isascii()))
RULES = [
    TextRule(r"(?i:user(?:name)? [\w@.-]+,? (?:and |with )?pass )", _after_a_user),
    TextRule(rf"(?i:{_ENGLISH})(?: |:\r?\n)", _in_english),
    TextRule(
        rf"""(?:(?i:{_ASCII_NOUNS}|clave|parola) (?:[a-z]+ )?|[\x80-\xff](?:[a-z]* (?:[a-z]+ )?)?)"""
        r"""["']?[A-Za-z]*[\d!#$%&*@^]""",
        _in_other_languages,
    ),
]
