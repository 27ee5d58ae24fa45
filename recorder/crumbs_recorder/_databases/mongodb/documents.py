"""The documents before and after a write, where its command and its reply tell them. The recorder reads none itself."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from crumbs_recorder._databases.mongodb.commands import decoded
from crumbs_recorder._databases.queries import MAX_IMAGES, NoImages
from crumbs_recorder._shared.snapshot import snapshot

KEY = ["_id"]
UNKNOWN = "…"
"""Stands for the earlier value of a field that an update overwrote."""
_NOT_GIVEN = "MongoDB does not return the documents that this command changed"

Document = dict[str, Any]


def changed_documents(
    name: str, command: Mapping[str, Any], reply: Mapping[str, Any]
) -> list[tuple[Document | None, Document | None]]:
    """Return the first documents that a write changed, each before and after. Raises `NoImages`."""
    if name == "insert":
        failed = {error["index"] for error in reply.get("writeErrors", ())}
        given = command["documents"][: MAX_IMAGES + len(failed)]
        kept = [document for place, document in enumerate(given) if place not in failed]
        return [(None, snapshot(decoded(document))) for document in kept[: min(reply["n"], MAX_IMAGES)]]
    if name == "delete" and (key := _only_key(command["deletes"])):
        return [(key, None)]
    if name == "update" and (key := _only_key(command["updates"])) and "upserted" not in reply:
        update = snapshot(decoded(command["updates"][0]["u"]))
        written = _own_fields(update, ("$set",))
        before = {**dict.fromkeys(_own_fields(update, ("$set", "$unset")), UNKNOWN), **key}
        if reply.get("nModified") and len(before) > len(key):
            return [(before, {**key, **written})]
    if name.lower() != "findandmodify" or command.get("fields"):
        raise NoImages(_NOT_GIVEN)
    found = snapshot(decoded(reply.get("value")))
    if found and command.get("remove"):
        return [(found, None)]
    if found and not command.get("new"):
        return [(found, _updated(found, snapshot(decoded(command["update"]))))]
    if found and "upserted" in reply["lastErrorObject"]:
        return [(None, found)]
    if found and (paths := _paths(snapshot(decoded(command["update"])))):
        written = dict.fromkeys((path.partition(".")[0] for path in paths), UNKNOWN)
        return [({**found, **written, "_id": found.get("_id")}, found)]
    raise NoImages("MongoDB returned the document only as it was afterwards" if found else _NOT_GIVEN)


def _only_key(writes: Any) -> Document | None:
    """Return the `_id` by which a command's one write chose its document."""
    chosen = snapshot(decoded(writes[0]["q"])).get("_id") if len(writes) == 1 else None
    return {"_id": chosen} if isinstance(chosen, (str, int)) else None


def _paths(update: Any) -> Document:
    """Return what an update's operators do to a document that exists, by the path of each field."""
    operators = [name for name in update if name.startswith("$")] if isinstance(update, dict) else []
    return {path: value for name in operators if name != "$setOnInsert" for path, value in update[name].items()}


def _own_fields(update: Any, operators: tuple[str, ...]) -> Document:
    given = {name: update[name] for name in operators if isinstance(update, dict) and name in update}
    return {path: value for path, value in _paths(given).items() if "." not in path and path != "<cut>"}


def _updated(before: Document, update: Any) -> Document:
    """Apply a replacement, or `$set`, `$unset` and `$inc` of whole numbers to a document's own fields."""
    unknown = NoImages("MongoDB returned the document only as it was before")
    if not isinstance(update, dict) or "<cut>" in before:
        raise unknown
    if not any(operator.startswith("$") for operator in update):
        return {"_id": before.get("_id"), **update}
    after = dict(before)
    for operator, fields in update.items():
        for field, value in fields.items():
            if "." in field:
                raise unknown
            if operator == "$set":
                after[field] = value
            elif operator == "$unset":
                after.pop(field, None)
            elif operator == "$inc" and type(value) is type(before.get(field, 0)) is int:
                after[field] = before.get(field, 0) + value
            elif operator != "$setOnInsert":
                raise unknown
    return after
