"""Tells a value that is written out from code that only refers to one."""

import re

from crumbs_redaction._fields import FieldNames
from crumbs_redaction._kinds import SENSITIVE
from crumbs_redaction._patterns import regex
from crumbs_redaction._vocabulary import words

_PLACEHOLDER = regex(
    r"""\$\{.*|\$\(.*|\$[A-Z_][A-Z0-9_]*|\$[a-z_][A-Za-z_.:]*|\$\d{1,3}(?:::\w+)?|%[A-Z_]+%|\#\{.*|\{\{.*|<%.*
    |\{[\w.!:\[\]'"()]*\}?|(?:%[srdv]|%\(\w+\)?s?|\?\d*)(?:::\w+)?
    |[:@][a-z_]+(?:_\d+)?|[:@]p?\d{1,3}|<[\w -]+>?|[xX]{4,}""",
    re.VERBOSE | re.DOTALL,
)
_EXPRESSION = regex(
    r"[&*!$@(]*[A-Za-z_]\w*(?:(?:\??\.|::|->)[A-Za-z_]\w*)*(?P<call>!?\(|\[|<[A-Za-z(&])?",
)
NOTHING = words("none null nil undefined true false nan yes no on off")
# Types, keywords and everyday variables.
_CODE = words("""
    str string int integer number bool boolean bytes any object optional text varchar char dict list map array void
    unknown never float date datetime new await async function lambda not self this typeof require import default
    value val data raw result input hashed hash arg args param params body row config env other user username item form
    pw pwd pass tok key mut match if else return yield raise inherit throw
""")
_PROSE = words("""
    a an the is are was be to for of in and or it its you your must should cannot can does did do has have will may
    required invalid missing expired incorrect wrong empty set unset ok error failed failure denied permission found
    provided valid enabled disabled changed updated reset too at please enter unexpected expected unable could bad
    malformed revoked rejected accepted success skipped ignored sent read write use using see all only
    flag option argument timeout
""")
# What else a message says of a password or a token. Most such words are told by their endings.
_SAID_OF_SECRETS = words("""
    absent blank weak strong short long secure unsafe correct right okay good fine same unique unknown hidden shown
    given taken known stale fresh ready present public private common simple complex random secret needed still also
    always never being already auth login prompt policy length field file hash manager grant check change entry
    store value string number digits plaintext cleartext default instead itself expiry refresh header bearer basic
    access cookie bucket stream input output support recovery strength mismatch match rules update request verify
    method scheme format prefix suffix source config option options secrets tokens passwords success timeout retry
    there here this that what which when where from with without again later first only once cache limit count usage
    name type identifier keyword operator literal comma newline whitespace comment symbol indent dedent integer
    chosen stolen broken forgotten written
""")
_ENDING = regex(r"(?:ed|ing|[ai]ble|ly|ive|ous|[ae]nt|ary|ory|al|ful|less|[st]ion|ity|ness|ance|ence|ure)s?$")


def is_placeholder(value: str) -> bool:
    """Tell whether `value` stands for a value: `${TOKEN}`, `{password}`, `%s`, `:name`, `<your key>`."""
    return bool(_PLACEHOLDER.fullmatch(value))


def is_common(word: str) -> bool:
    """Tell whether `word` is a type, a keyword or a word of prose."""
    return word.lower().rstrip(".:!?") in _CODE or is_prose(word)


def is_prose(word: str) -> bool:
    """Tell whether `word` is one that messages are made of."""
    return word.lower().rstrip(".:!?") in _PROSE


def could_be_secret(word: str) -> bool:
    """Tell whether a word of letters is none of those that a sentence about a secret is made of."""
    lower = word.lower()
    if len(word) < 5 or not word.isascii() or is_common(word) or lower in NOTHING or lower in _SAID_OF_SECRETS:
        return False
    return not _ENDING.search(lower) and not re.search("error|exception", lower) and not word.isupper()


def is_call(value: str) -> bool:
    """Tell whether `value` begins a call, a subscript or a generic type."""
    match = _EXPRESSION.match(value)
    return bool(match and match["call"] and not re.search(r"\d[A-Za-z]+\d|^[^.]*[a-z]\d+[(\[]\w+$", value[:60]))


def is_reference(value: str, fields: FieldNames) -> bool:
    """Tell whether `value` reads as a variable or an attribute."""
    value = value.rstrip("?!:")
    if re.fullmatch(r"[\w.]*[a-z\d](?:Key|Types)", value):  # Ed25519PrivateKey
        return True
    if not _EXPRESSION.fullmatch(value) or re.search(r"\d[A-Za-z]|\d{3}", re.sub(r"(?i)oauth2|b64|s3", "", value)):
        return False
    if re.search(r"\.|::|->|^[&*$@(]", value):
        return True
    if any(map(str.isdigit, value)):
        return False
    return (
        len(value) < 3 or is_common(value) or fields.kind(value) in SENSITIVE or bool(re.search("_|[a-z][A-Z]", value))
    )
