"""Turns a round trip to a cache into an event for each key. See `recorder/spec/redis.md`."""

import hashlib
import re
from typing import Any

import orjson

from crumbs_core.parsing.redis_commands import SCRIPTS, UNKNOWN, read_command
from crumbs_recorder._shared.snapshot import Limits, snapshot

_MAX_KEYS = 100
_CONTENT = {"value", "arguments", "result"}
_LIMITS = Limits(depth=8, items=100, text=2_000, total=12_000)
_BINARY = re.compile(r"[\x00-\x08\x0e-\x1a]|\np[01]\n|^gA[I-V][A-Za-z0-9+/]{6,}=*$")
"""Text that has control characters, or is a pickle in its oldest form or in base64. No rule could find its secrets."""
_HARMLESS_RESULT = re.compile(r"^(?:-?\d{0,5}(?:\.\d+)?|[A-Z_]{2,12}|<\d+ bytes>)\Z")
_QUOTED_COMMAND = re.compile(
    r"Command # (\d+) \(.*\) of pipeline caused error: |, with args beginning with.*", re.DOTALL
)
_EXPECTED_ERROR = re.compile(r"\b(?:NoScriptError|NOSCRIPT|WatchError|BUSYGROUP)\b")
"""A client answers these by loading its script, by trying again, or by using the group that exists."""


def split_round_trip(event: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the events of each key. The first has the round trip's id and duration."""
    shared = event["data"]
    if "redis" in event:
        shared = {"system": "redis", **shared}
        effects = _redis_effects(event.pop("redis"), shared.pop("error", ""), event.get("ts") or 0)
    else:
        effects = [_from_objects(entry) for entry in event.pop("entries")]
    folded = shared.pop("folded", 0) + len(effects[_MAX_KEYS:])
    events = []
    for place, effect in enumerate(effects[:_MAX_KEYS]):
        one = {**event, "status": effect.pop("status", "ok"), "fingerprint": effect.pop("sha1", "")}
        one["data"] = {**shared, **effect} | ({"batch": event["id"]} if len(effects) > 1 else {})
        if place:
            one |= {"id": hashlib.blake2b(f"{event['id']} {place}".encode(), digest_size=8).hexdigest()}
            one.pop("duration_ms", None)
        events.append(one)
    if folded and events:
        events[-1]["data"]["folded"] = folded
    return events


def _redis_effects(commands: list[dict[str, Any]], error: str, now: float) -> list[dict[str, Any]]:
    """An error of the whole round trip is that of the command which it names, or else of the first."""
    named = _QUOTED_COMMAND.search(error)
    blamed = min(int(named[1]), len(commands)) - 1 if named and named[1] else 0
    effects = []
    for place, command in enumerate(commands):
        own_error = command.get("error") or (error if place == blamed else "")
        for effect in read_command(command["args"], command.get("reply", UNKNOWN), now):
            if own_error and _EXPECTED_ERROR.search(own_error):
                effect |= {"applied": False, "error": _QUOTED_COMMAND.sub("", own_error)}
            elif own_error:
                effect |= {"status": "error", "error": _QUOTED_COMMAND.sub("", own_error)}
            elif error:
                effect["status"] = "unknown"
            effects.append(_from_bytes(effect))
    return effects


def _from_bytes(effect: dict[str, Any]) -> dict[str, Any]:
    if "key" in effect:
        key = effect["key"]
        effect["key"] = key["$sha1"] if _is_digest(key) else str(key)
    value = effect.get("value")
    if _is_digest(value):
        effect |= {"size": effect["value"]["$size"], "sha1": effect["value"]["$sha1"]}
    elif isinstance(value, dict):
        effect["sha1"] = _sha1(repr(sorted((field, str(held)) for field, held in value.items())).encode())
    elif value is not None:
        encoded = str(value).encode()
        effect |= {"size": len(encoded), "sha1": _sha1(encoded)}
    contents = {name: _decoded(effect[name]) for name in effect.keys() & _CONTENT}
    if effect["command"] in SCRIPTS and "result" in contents:
        contents["result"] = _without_nameless_texts(contents["result"])
    return effect | {name: snapshot(content, _LIMITS) for name, content in contents.items()}


def _without_nameless_texts(result: Any) -> Any:
    """A script may return the value of any key. Only numbers, a status such as `OK`, and named fields are kept."""
    if isinstance(result, list):
        return [_without_nameless_texts(item) for item in result]
    if not isinstance(result, str) or _HARMLESS_RESULT.match(result):
        return result
    return f"<{len(result.encode())} bytes>"


def _from_objects(entry: dict[str, Any]) -> dict[str, Any]:
    """An entry of a library's cache, whose recorder has copied the application's own value."""
    if entry.get("error"):
        entry["status"] = "error"
    value = entry.get("value")
    if isinstance(value, dict) and value.get("__type__") == "HttpResponse":
        entry["value"] = snapshot(value | {"content": _decoded(value.get("content"))}, _LIMITS)
    elif isinstance(value, str) or _is_digest(value):
        entry["value"] = snapshot(_decoded(value), _LIMITS)
    return entry


def _decoded(value: Any) -> Any:
    """Parse the JSON in a value, and leave only the size of what is binary."""
    if _is_digest(value):
        return f"<{value['$size']} bytes>"
    if isinstance(value, list):
        return [_decoded(item) for item in value]
    if isinstance(value, dict):
        return {field: _decoded(item) for field, item in value.items()}
    if not isinstance(value, str):
        return value
    if _BINARY.search(value):
        return f"<{len(value.encode())} bytes>"
    try:
        return orjson.loads(value) if value.startswith(("{", "[")) else value
    except orjson.JSONDecodeError:
        return value


def _is_digest(value: Any) -> bool:
    return isinstance(value, dict) and "$sha1" in value


def _sha1(content: bytes) -> str:
    return hashlib.sha1(content, usedforsecurity=False).hexdigest()
