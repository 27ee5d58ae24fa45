"""What a field can hold."""

from enum import StrEnum


class Kind(StrEnum):
    """What a key or a detector says about a value. A personal kind's value is the label in its mask."""

    PASSWORD = "password"  # any text at all may be one
    TOKEN = "token"  # a secret too, but the word has other senses in code and prose
    TOKEN_OR_WORD = "token?"  # a variable named `token`: a secret unless it is short, or a plain word
    OPAQUE = "opaque"  # a secret only if it looks random: `signature`, `widget_key`

    CREDENTIAL_ID = "credential"  # as OPAQUE, but a UUID counts too, and gets a digest, since it may be a row's key

    EMAIL = "email"
    PHONE = "phone"
    CARD = "card"
    IBAN = "iban"
    ACCOUNT = "account"
    NATIONAL_ID = "national_id"
    NAME = "name"
    ADDRESS = "address"
    BIRTH_DATE = "birth_date"

    NAME_IF_PERSON = "name?"  # a bare `name`
    ADDRESS_IF_PERSON = "city?"
    PERSON = "person"  # `customer`, `users`: what it holds describes a person
    POSTAL = "postal"  # `ship_to`, `line1`: an address or a name, if the value looks like one
    UNNAMED = "unnamed"  # its column is not known: a secret if it looks like one
    UNNAMED_PRIVATE = "unnamed?"  # the same in a table of people or credentials: a secret unless it looks harmless
    ID = "id"  # digits here are no card number
    EXEMPT = "exempt"


SECRETS = frozenset({Kind.PASSWORD, Kind.TOKEN, Kind.TOKEN_OR_WORD, Kind.OPAQUE})
IF_PERSON = {Kind.NAME_IF_PERSON: Kind.NAME, Kind.ADDRESS_IF_PERSON: Kind.ADDRESS}
IF_RANDOM = frozenset({Kind.OPAQUE, Kind.CREDENTIAL_ID})
BY_SHAPE = frozenset({Kind.PERSON, Kind.POSTAL, Kind.UNNAMED, Kind.UNNAMED_PRIVATE})
SENSITIVE = frozenset(Kind) - {*IF_PERSON, *BY_SHAPE, Kind.ID, Kind.EXEMPT}
