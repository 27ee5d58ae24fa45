"""The documents before and after a write, where its command and its reply tell them. The recorder reads none itself."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from crumbs_recorder._databases.mongodb.commands import decoded
from crumbs_recorder._databases.queries import MAX_IMAGES, NoImages
from crumbs_recorder._shared.snapshot import snapshot

KEY = ["_id"]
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
    if name == "delete" and len(command["deletes"]) == 1:
        condition = snapshot(decoded(command["deletes"][0]["q"]))
        if isinstance(condition.get("_id"), (str, int)):
            return [({"_id": condition["_id"]}, None)]
    if name.lower() != "findandmodify" or command.get("fields"):
        raise NoImages(_NOT_GIVEN)
    found = snapshot(decoded(reply.get("value")))
    if found and command.get("remove"):
        return [(found, None)]
    if found and not command.get("new"):
        return [(found, _updated(found, snapshot(decoded(command["update"]))))]
    if found and "upserted" in reply["lastErrorObject"]:
        return [(None, found)]
    raise NoImages("MongoDB returned the document only as it was afterwards" if found else _NOT_GIVEN)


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
