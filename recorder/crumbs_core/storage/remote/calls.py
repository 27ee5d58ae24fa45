"""The calls of a `Reader` as they travel: arguments and results are JSON of the types that the interface declares.

Neither side trusts the other. A server checks the shape and size of the arguments, and a client the shape of the
result and every id in it.
"""

import dataclasses
import json
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache
from itertools import chain
from typing import Annotated, Any, get_args, get_origin, get_type_hints

import orjson
from pydantic import AfterValidator, ConfigDict, Field, TypeAdapter

from crumbs_core.model.event import Event
from crumbs_core.model.kinds import parse_event
from crumbs_core.storage.interface import Hit
from crumbs_recorder._shared.ids import is_bundle_id

MAX_ITEMS = 5000
"""The most ids, queries or words in one call."""
MAX_ROWS = 10_000
"""The most rows of one list, search or key."""
_LONGEST_TEXT = 200_000

IDS_IN_RESULT: dict[str, Callable[[Any], Iterable[str]]] = {
    "best_hits": iter,
    "catch_up": lambda nothing: (),
    "code_paths": lambda paths: (path.first for path in paths.values()),
    "complete_ids": lambda found: chain(*found.values()),
    "count_hits": iter,
    "entries": lambda entries: (entry.id for entry in entries),
    "facets": lambda values: (),
    "first_events": iter,
    "latest": lambda latest: () if latest is None else [latest],
    "lookup": lambda answers: (reference.bundle for reference in chain(*answers)),
    "occurrences": lambda found: chain(*(one.bundles for one in found)),
    "overviews": iter,
    "problems": lambda messages: (),
    "received_commits": iter,
    "removed": iter,
    "repeats": lambda repeats: (),
    "search": lambda hits: (hit.bundle for hit in hits),
    "similar_ids": lambda found: chain(*found.values()),
    "sizes": iter,
    "totals": lambda totals: (),
}
"""The methods whose results travel as JSON. Those that return bundles or bytes are in `contents.py`."""

_EVENT = Annotated[dict[str, Any], AfterValidator(parse_event)]
_STAND_INS = {Event: _EVENT, Hit: Annotated[tuple[str, _EVENT], AfterValidator(Hit._make)]}
_LOCAL = {"reader", "return"}
_ARGUMENTS = ConfigDict(extra="forbid", str_max_length=_LONGEST_TEXT)


def write_arguments(arguments: Mapping[str, Any]) -> bytes:
    return json.dumps({name: _plain(value) for name, value in arguments.items()}, separators=(",", ":")).encode()


def read_arguments(method: Callable[..., Any], body: bytes) -> dict[str, Any]:
    """Raises `ValueError`, or `LookupError` for an argument that the method does not have."""
    given = json.loads(body or b"{}")
    if not isinstance(given, dict):
        raise ValueError("not an object")
    return {name: _argument_type(method, name).validate_python([value])[0] for name, value in given.items()}


def write_result(result: object, index_incomplete: bool = False) -> bytes:
    return orjson.dumps({"result": result, "index_incomplete": index_incomplete}, default=_for_json)


def read_result(method: Callable[..., Any], body: bytes) -> tuple[Any, bool]:
    """Return the result, and whether the index was incomplete. Raises `ValueError`."""
    match orjson.loads(body):
        case {"result": given, "index_incomplete": bool(incomplete)}:
            result = _result_type(method).validate_python(given)
            check_ids(IDS_IN_RESULT.get(method.__name__, lambda result: ())(result))
            return result, incomplete
    raise ValueError("not a result")


def check_ids(ids: Iterable[str]) -> None:
    """An id becomes a file's name in an export, and a word of a command."""
    if not all(map(is_bundle_id, ids)):
        raise ValueError("not an id")


@cache
def _argument_type(method: Callable[..., Any], name: str) -> TypeAdapter[Any]:
    """It is a tuple of one, because a dataclass by itself takes no configuration."""
    hints = get_type_hints(method)
    declared = {argument: hints[argument] for argument in hints.keys() - _LOCAL}[name]
    origin, parts = get_origin(declared), get_args(declared)
    if origin in (Collection, Sequence, list):
        declared = Annotated[list[parts[0]], Field(max_length=MAX_ITEMS)]  # type: ignore[valid-type]
    elif origin is Mapping:
        pairs = list[tuple[parts]]  # type: ignore[valid-type]
        declared = Annotated[pairs, Field(max_length=MAX_ITEMS), AfterValidator(dict)]
    return TypeAdapter(tuple[declared], config=_ARGUMENTS)  # type: ignore[valid-type]


@cache
def _result_type(method: Callable[..., Any]) -> TypeAdapter[Any]:
    declared = get_type_hints(method)["return"]
    if get_origin(declared) in (dict, list):
        declared = get_origin(declared)[tuple(_STAND_INS.get(part, part) for part in get_args(declared))]
    return TypeAdapter(declared)


def _plain(value: Any) -> Any:
    """A field that has its default is left out, so that a server which lacks it objects only when it is used."""
    if value is None or isinstance(value, str | int | float):
        return value
    if dataclasses.is_dataclass(value):
        fields = {field.name: (getattr(value, field.name), field.default) for field in dataclasses.fields(value)}
    elif hasattr(value, "_fields"):
        fields = {name: (one, value._field_defaults.get(name, ...)) for name, one in value._asdict().items()}
    else:
        return [_plain(item) for item in (value.items() if isinstance(value, Mapping) else value)]
    return {name: _plain(one) for name, (one, default) in fields.items() if one != default}


def _for_json(value: object) -> object:
    if isinstance(value, Event):
        return orjson.Fragment(orjson.dumps(value.record))
    if isinstance(value, tuple | set):
        return list(value)
    raise TypeError(type(value))
