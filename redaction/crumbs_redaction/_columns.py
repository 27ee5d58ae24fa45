"""Reads the names of a table's columns together, whether they come from SQL, CSV or a list of rows."""

from collections.abc import Sequence

from crumbs_redaction import _vocabulary as vocabulary
from crumbs_redaction._fields import FieldNames, is_person, last_word, split_words
from crumbs_redaction._kinds import BY_SHAPE, IF_PERSON, SECRETS, SENSITIVE, Kind
from crumbs_redaction._patterns import regex

_HOLDERS = vocabulary.words("value val v data content valor valeur wert valore значение")
_CREDENTIAL_TABLES = vocabulary.words("""
    account login auth admin credential cred password secret token key session vault identity identities profile
""")
_LOGIN_WORDS = vocabulary.words("user users auth login web http public")
_FIELD_NAME = regex(r"[^\s=@]{1,120}|[^\W\d]{1,20}(?: [^\W\d]{1,20}){1,2}")


def column_kinds(names: Sequence[str], fields: FieldNames, table: str = "") -> list[Kind | None]:
    """Return what each column holds. A bare `name` or `city` counts where the table or its other columns say so."""
    kinds = [fields.kind(name) for name in names]
    about_people = is_person(table) or "address" in table.lower()
    if about_people or {Kind.EMAIL, Kind.PHONE, Kind.BIRTH_DATE, Kind.NATIONAL_ID}.intersection(kinds):
        kinds = [IF_PERSON.get(kind, kind) if kind else None for kind in kinds]
    if table and (held := credential_columns(table, fields)):
        kinds = [
            held.get(name.lower(), kind) if kind in (None, Kind.ID) else kind
            for name, kind in zip(names, kinds, strict=True)
        ]
    return [kind if kind in SENSITIVE or kind in BY_SHAPE or kind is Kind.EXEMPT else None for kind in kinds]


def credential_columns(table: str, fields: FieldNames) -> dict[str, Kind]:
    """Return the columns whose names say nothing but in a table of tokens, secrets or sessions."""
    kind = fields.kind(table)
    if kind not in SECRETS and last_word(table) not in ("session", "sessions"):
        return {}
    held = Kind.PASSWORD if kind is Kind.PASSWORD else Kind.CREDENTIAL_ID
    # The id of a login's session is the cookie. That of a chat's or a conference's session is only an id.
    words = split_words(table)
    ids = ("id", "_id") if kind not in SECRETS and _LOGIN_WORDS.issuperset(words[-2:-1]) else ()
    return dict.fromkeys(("key", "sid", *ids), Kind.CREDENTIAL_ID) | {"value": held, "code": held}


def is_key_column(name: str) -> bool:
    """Tell whether a column of a key-value table could be the one that names the value."""
    return last_word(name) in vocabulary.NAMERS


def is_value_column(name: str) -> bool:
    """Tell whether a column of a key-value table could be the one that holds the value."""
    parts = split_words(name)
    return bool(parts) and (parts[-1] in _HOLDERS or (parts[0] == "value" and parts[-1] not in vocabulary.ABOUT))


def key_value_columns(names: Sequence[str]) -> tuple[int, int] | None:
    """Return the positions of the key and the value, if these are the columns of a key-value table."""
    key = next((at for at, name in enumerate(names) if is_key_column(name)), None)
    value = next((at for at, name in enumerate(names) if is_value_column(name)), None)
    return None if key is None or value is None else (key, value)


def kind_named_by(key: object, fields: FieldNames) -> Kind | None:
    """Return the sensitive kind, if any, of the value that is stored under `key`."""
    if not isinstance(key, str) or not _FIELD_NAME.fullmatch(key):
        return None
    kind = fields.kind(key.rpartition("/")[2])
    return kind if kind in SENSITIVE else None


def unnamed_kind(table: str, position: int) -> Kind:
    """Return how far to trust a value in a table whose columns are not known. The first is taken for the key."""
    holds_credentials = is_person(table) or last_word(table).removesuffix("s") in _CREDENTIAL_TABLES
    return Kind.UNNAMED_PRIVATE if holds_credentials and position else Kind.UNNAMED
