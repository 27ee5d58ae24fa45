"""Generates the JSON Schema of a stored event from the views. `make schema` writes it to the docs."""

import json
from typing import get_args

from crumbs_core.model.draft import Status
from crumbs_core.model.fields import Field, Schema, View
from crumbs_core.model.kinds import KINDS, Chained, Frame
from crumbs_core.model.lines import FORMAT_VERSION

_STRING = {"type": "string"}
_LINK = {"type": "object", "properties": {"cid": _STRING, "id": _STRING}, "required": ["cid", "id"]}
_SHA256 = {"type": "string", "pattern": "^[0-9a-f]{64}$"}
_ATTACHMENT = {
    "type": "object",
    "properties": {"sha256": _SHA256, "size": {"type": "integer"}, "media_type": _STRING},
    "required": ["sha256", "size", "media_type"],
}
_REQUIRED: dict[str, Schema] = {
    "v": {"type": "integer", "minimum": 1, "maximum": FORMAT_VERSION},
    "cid": {"type": "string", "pattern": "^[a-z0-9][a-z0-9_-]{0,99}$"},
    "seq": {"type": "integer", "minimum": 1},
    "id": _STRING,
    "ts": {"type": "string", "format": "date-time"},
    "kind": {"type": "string", "examples": list(KINDS)},
    "name": _STRING,
    "data": {
        "type": "object",
        "description": "Crumbs fills it as `x-kinds` says for this kind. What a user logs is kept as given.",
    },
    "hash": _SHA256,
}
_OPTIONAL: dict[str, Schema] = {
    "parent": _STRING,
    "links": {"type": "array", "items": _LINK},
    "phase": {"enum": ["start"]},
    "session": _STRING,
    "service": _STRING,
    "environment": _STRING,
    "host": _STRING,
    "container": _STRING,
    "status": {"enum": list(get_args(Status))},
    "duration_ms": {"type": "number"},
    "alias": _STRING,
    "blocks": _STRING,
    "attachment": {"anyOf": [_ATTACHMENT, _STRING], "description": "A text says why the attachment was dropped."},
}


def event_schema() -> Schema:
    """Return the JSON Schema of a line, with the schema of each kind's `data` under `x-kinds`."""
    optional = {key: _or_null(schema) for key, schema in _OPTIONAL.items()}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Event",
        "description": "One line of a bundle.",
        "type": "object",
        "properties": {**_REQUIRED, "ts_inferred": {"type": "boolean", "default": False}, **optional},
        "required": list(_REQUIRED),
        "x-kinds": {kind: {"$ref": f"#/$defs/{view.__name__}"} for kind, view in KINDS.items()},
        "$defs": {view.__name__: _view_schema(view) for view in (*KINDS.values(), Chained, Frame)},
    }


def _view_schema(view: type[View]) -> Schema:
    properties = {key: _field_schema(field) for key, field in view.fields().items()}
    return {"description": view.__doc__, "type": "object", "properties": properties}


def _field_schema(field: Field[object]) -> Schema:
    schema = _or_null(field.schema)
    return {**schema, "description": field.description} if field.description else schema


def _or_null(schema: Schema) -> Schema:
    if "enum" in schema:
        return {**schema, "enum": [*schema["enum"], None]}
    if "type" in schema:
        return {**schema, "type": [schema["type"], "null"]}
    return schema


if __name__ == "__main__":
    print(json.dumps(event_schema(), indent=1))
