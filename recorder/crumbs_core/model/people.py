"""Whom a run was for, as far as its events show. The people who met a failure are counted by this."""

import re
from hashlib import blake2b
from typing import Any

from crumbs_core.model.event import Event, mapping_of
from crumbs_core.model.kinds import DbQuery, HttpServer

# The lowest rank decides. Two people can be told apart only by signs of the same rank.
DECLARED, IN_REQUEST, IN_ROW, SESSION, UNKNOWN = range(5)

_ATTRIBUTES = ("enduser.id", "user.id", "user.email")
_DECLARING = frozenset(("user", *_ATTRIBUTES))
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


def _signs(event: Event) -> list[tuple[int, Any]]:
    """Most events have no sign, so this first asks whether each of the places is there."""
    data = event.data
    signs: list[tuple[int, Any]] = []
    if "attributes" in data and not _DECLARING.isdisjoint(attributes := event.attributes):
        user = mapping_of(attributes.get("user"))
        signs += [(DECLARED, user.get(name)) for name in ("id", "email", "username")]
        signs += [(DECLARED, attributes.get(name)) for name in _ATTRIBUTES]
    if isinstance(event, HttpServer):
        if "request_headers" in data:
            signs += [(DECLARED, value) for name, value in event.request_headers.items() if name.endswith(_HEADERS)]
        if (query := event.url.partition("?")[2]) or "request_body" in data:
            fields = dict(pair.partition("=")[::2] for pair in query.split("&")[:_MAX_FIELDS])
            signs += _in_fields(IN_REQUEST, fields | mapping_of(event.request_body))
    elif "rows" in data and isinstance(event, DbQuery) and event.row_count == 1 and event.rows:
        signs += _in_fields(IN_ROW, event.rows[0])
    if "session" in event.record:
        signs.append((SESSION, event.session))
    return signs


def _in_fields(rank: int, fields: dict[str, Any]) -> list[tuple[int, Any]]:
    return [
        (rank, value)
        for name, value in list(fields.items())[:_MAX_FIELDS]
        if name.replace("_", "").lower() in _ID_FIELDS or (type(value) is str and _EMAIL_MASK.fullmatch(value))
    ]
