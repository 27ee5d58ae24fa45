"""Reads the names in a program's code. They say less than the fields of data do: a parser has tokens too."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain, pairwise
from typing import Any, NamedTuple

from crumbs_redaction import _vocabulary as vocabulary
from crumbs_redaction._columns import kind_named_by
from crumbs_redaction._fields import FieldNames, last_word, split_words
from crumbs_redaction._kinds import SECRETS, Kind
from crumbs_redaction._shapes import looks_like_password
from crumbs_redaction._vocabulary import words

_CRYPTOGRAPHY = words("""
    sign signer signing unsign hmac jwt jws jwe jwk cipher crypt crypto encrypt decrypt fernet pbkdf totp hotp
""")
_AUTHENTICATION = _CRYPTOGRAPHY | words("""
    auth authenticate authentication authorize authorization oauth login csrf xsrf bearer credential credentials
    security session sessions
""")
_CREDENTIAL_TOKENS = _AUTHENTICATION | words("""
    access refresh api id secret private personal user bot admin service client app reset invite verification
    confirmation activation device github gitlab slack
""")
_PARSING = ("pars", "lex", "tokeniz", "scann", "grammar", "syntax", "compil", "format", "render", "templat", "markdown")
_LOGS_IN = words("login signin authenticate")
_LOOKS_UP = words("get getitem getattr getlist getone getenv pop setdefault lookup env config setting header")
_MOST_SPACES = 6  # in a passphrase; a text with more is a message
_KEYS = words("key keys")
_VALUES = vocabulary.NAMED | words("default data content text")
_NEVER_THE_SECRET = (vocabulary.ABOUT | vocabulary.EVIDENCE | vocabulary.LABELS) - {"code"} | words("""
    self cls login encoding charset hasher template subject view prompt chars alphabet using key
""")


class VariableNames(FieldNames):
    """As `FieldNames`, except that under a name with a second sense in code the value must look the part."""

    def __init__(self, keys: Sequence[str], exempt_keys: Sequence[str], token: Kind) -> None:
        """`token` is the kind of a token that its name does not call a credential."""
        super().__init__(keys, exempt_keys)
        self._token = token

    def _classify(self, key: str) -> Kind | None:
        kind, parts = super()._classify(key), split_words(key)
        if kind is Kind.TOKEN and any(part.endswith(("token", "tokens")) for part in parts):
            return kind if _is_credential_token(parts) else self._token
        if kind is Kind.TOKEN and parts[-1] == "pass":
            return Kind.OPAQUE
        if kind is Kind.ADDRESS and parts[-1] in ("address", "addr", "addresses"):
            return Kind.POSTAL
        return Kind.PERSON if kind is Kind.NAME and parts == ["fullname"] else kind


def _is_credential_token(parts: list[str]) -> bool:
    return any(part.removesuffix("token") in _CREDENTIAL_TOKENS or part.startswith("csrf") for part in parts)


def tokens_of_a_parser(frame: dict[Any, Any]) -> list[str]:
    """Return the names of those `locals` of a stack frame that would be secrets anywhere but in a parser."""
    file, function, variables = frame.get("file"), frame.get("function"), frame.get("locals")
    if not (type(file) is str and type(function) is str and type(variables) is dict):
        return []
    purpose = purpose_of(file, function)
    if not purpose.parses or purpose.authenticates:
        return []
    named = ((name, split_words(name)) for name in variables if type(name) is str)
    return [name for name, parts in named if parts[-1:] == ["token"] and not _is_credential_token(parts)]


class Purpose(NamedTuple):
    """What the name and the file of a function say about the values that it handles."""

    takes_secret: bool = False  # `check_password(raw)`
    takes_key: bool = False  # `sign(key, message)`
    logs_in: bool = False  # `authenticate(who, given)`
    authenticates: bool = False  # here a token is a credential
    parses: bool = False  # and here it is a piece of text
    looks_up: bool = False  # `get("password")`


@lru_cache(maxsize=16_384)
def purpose_of(file: str, function: str) -> Purpose:
    """`function` is a qualified name."""
    own = split_words(function.rpartition(".")[2])
    if own[:1] == ["test"]:  # its name describes a case, and its arguments are fixtures
        own = []
    in_name, (nearest, is_parser) = split_words(function), _read_path(file)
    around = nearest.union(in_name)
    phrases = {*own, *map("".join, pairwise(own))}
    return Purpose(
        takes_secret="encrypt" in own or any(vocabulary.PHRASES.get(phrase) is Kind.PASSWORD for phrase in phrases),
        takes_key=not _CRYPTOGRAPHY.isdisjoint(around),
        logs_in=not _LOGS_IN.isdisjoint(phrases),
        authenticates=not _AUTHENTICATION.isdisjoint(around),
        parses=is_parser or any(map(_is_about_parsing, in_name)),
        looks_up=not _LOOKS_UP.isdisjoint(own),
    )


@lru_cache(maxsize=4096)
def _read_path(file: str) -> tuple[frozenset[str], bool]:
    """Return the words of a file's name and folder, and whether any part of its path is about parsing."""
    parts = [split_words(part) for part in file.split("/")]
    return frozenset(chain(*parts[-2:])), any(map(_is_about_parsing, chain(*parts)))


def _is_about_parsing(word: str) -> bool:
    return word.startswith(_PARSING) or word.endswith(("parse", "parser", "lexer"))


def implied_kinds(purpose: Purpose, values: dict[str, Any], fields: FieldNames) -> dict[str, Kind]:
    """Return the kinds of the variables that only their function, or the argument before them, gives away."""
    kinds = {name: Kind.PASSWORD for name, value in values.items() if _is_implied_secret(purpose, name, value, fields)}
    for (namer, field), (name, value) in pairwise(values.items()):
        if (kind := kind_named_by(field, fields)) and is_value_of(field, value):
            if last_word(name) in _VALUES or (last_word(namer) in vocabulary.NAMERS and _says_nothing(name, fields)):
                kinds[name] = kind
            kinds.pop(namer, None)
    return kinds


def field_looked_up(arguments: dict[str, Any], fields: FieldNames) -> str | None:
    """Return the argument that names a secret field, as in `headers.get("Authorization")`."""
    return next((value for value in arguments.values() if kind_named_by(value, fields) in SECRETS), None)


def is_value_of(field: str, value: Any) -> bool:
    """Tell a field's value from what else goes with its name, such as its label or its quoted form."""
    if not _is_text(value):
        return False
    return type(value) is list or looks_like_password(value) or last_word(field) not in value.lower()


def _is_implied_secret(purpose: Purpose, name: str, value: Any, fields: FieldNames) -> bool:
    if not _is_text(value) or fields.kind(name) is Kind.EXEMPT:
        return False
    if purpose.takes_key and name.rpartition(".")[2] in _KEYS:
        return True
    if purpose.takes_secret:
        return _says_nothing(name, fields) and not (type(value) is str and value.count(" ") > _MOST_SPACES)
    return purpose.logs_in and type(value) is str and _says_nothing(name, fields) and looks_like_password(value)


def _says_nothing(name: str, fields: FieldNames) -> bool:
    return fields.kind(name) is None and last_word(name) not in _NEVER_THE_SECRET


def _is_text(value: Any) -> bool:
    """Tell whether `value` is a string, or a list of them such as `*args`."""
    return type(value) is str or (type(value) is list and all(type(item) is str for item in value))
