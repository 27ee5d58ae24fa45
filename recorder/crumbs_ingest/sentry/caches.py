"""Uses of Redis and of other caches. The SDKs give keys, and seldom values, so only the keys are kept."""

from typing import Any

from crumbs_core.model.draft import Draft
from crumbs_core.parsing.loose_values import number, text
from crumbs_core.parsing.redis_commands import UNKNOWN, read_command
from crumbs_ingest.sentry.values import present
from crumbs_recorder._shared.endpoints import endpoint

_OPERATIONS = {"get": "get", "put": "set", "set": "set", "remove": "delete", "delete": "delete", "flush": "clear"}


def cache_data(op: str, description: str, attributes: dict[str, Any]) -> dict[str, Any]:
    """The data of a `cache` event, or nothing if the span or breadcrumb is of another kind."""
    system = text(attributes.get("db.system.name") or attributes.get("db.system"))
    if op.startswith("cache."):
        command, keys = op.removeprefix("cache."), attributes.get("cache.key")
        hit = attributes.get("cache.hit")
        data = {
            "command": command,
            "operation": _OPERATIONS.get(command.partition("_")[0], "other"),
            "key": text(keys[0] if isinstance(keys, list) and keys else keys) or description,
            "hit": hit if isinstance(hit, bool) else None,
            "size": number(attributes.get("cache.item_size")),
        }
    elif system == "redis" or op.endswith("redis"):
        command, key, *_ = [*description.split(maxsplit=2), "", ""]
        key = text(attributes.get("db.redis.key") or attributes.get("redis.key")) or key.strip("'")
        # The reader knows which commands have a key, and which have a password in its place.
        effect = read_command([command, key, "0", ""], UNKNOWN, 0)[0]
        data = {"system": "redis", "command": effect["command"], "operation": effect["operation"]}
        data["key"] = key if effect.get("key") == key else None
    else:
        return {}
    if host := text(attributes.get("network.peer.address") or attributes.get("server.address")):
        port = attributes.get("network.peer.port") or attributes.get("server.port")
        name = attributes.get("db.namespace") or attributes.get("db.name") or 0
        data["store"] = endpoint("redis", host, port, str(name)) if port else None
    return present(data)


def as_cache(draft: Draft, data: dict[str, Any]) -> Draft:
    """With a fingerprint, even an empty one, the pipeline masks the credentials in the key and names the event."""
    return draft | {"kind": "cache", "name": str(data.get("command", "")), "data": data, "fingerprint": ""}
