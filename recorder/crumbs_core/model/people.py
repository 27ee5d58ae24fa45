"""Whom a run was for, as far as its events show. The people who met a failure are counted by this."""

import re
from collections.abc import Iterator
from hashlib import blake2b
from typing import Any

from crumbs_core.model.event import Event, mapping_of
from crumbs_core.model.kinds import DbQuery, HttpServer

# The lowest rank decides. Two people can be told apart only by signs of the same rank.
DECLARED, IN_REQUEST, IN_ROW, SESSION, UNKNOWN = range(5)

_ATTRIBUTES = ("enduser.id", "user.id", "user.email")
_HEADERS = ("user-id", "-user", "username")
_ID_FIELDS = ("userid", "customerid", "accountid", "username")
_EMAIL_MASK = re.compile(r"<email:[0-9a-f]{12}>")
_MAX_FIELDS = 40


def person_in(event: Event) -> tuple[int, str]:
    """Return the rank of an event's best sign of a person, and a digest of that sign."""
    for rank, sign in _signs(event):
        if sign and type(sign) in (str, int) and sign != "<secret>":
            return rank, blake2b(str(sign).encode("utf-8", "replace"), digest_size=6).hexdigest()
    return UNKNOWN, ""


def _signs(event: Event) -> Iterator[tuple[int, Any]]:
    if "attributes" in event.data:
        attributes, user = event.attributes, mapping_of(event.attributes.get("user"))
        yield from ((DECLARED, user.get(name)) for name in ("id", "email", "username"))
        yield from ((DECLARED, attributes.get(name)) for name in _ATTRIBUTES)
    if isinstance(event, HttpServer):
        yield from ((DECLARED, value) for name, value in event.request_headers.items() if name.endswith(_HEADERS))
        query = dict(pair.partition("=")[::2] for pair in event.url.partition("?")[2].split("&")[:_MAX_FIELDS])
        yield from ((IN_REQUEST, sign) for sign in _in_fields(query | mapping_of(event.request_body)))
    elif isinstance(event, DbQuery) and event.row_count == 1 and event.rows:
        yield from ((IN_ROW, sign) for sign in _in_fields(event.rows[0]))
    yield SESSION, event.session


def _in_fields(fields: dict[str, Any]) -> Iterator[Any]:
    for name, value in list(fields.items())[:_MAX_FIELDS]:
        if name.replace("_", "").lower() in _ID_FIELDS or (type(value) is str and _EMAIL_MASK.fullmatch(value)):
            yield value
