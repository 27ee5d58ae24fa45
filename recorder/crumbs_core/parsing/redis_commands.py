"""Reads what a Redis command did to each of its keys, from its arguments and its reply."""

from collections.abc import Iterator
from typing import Any

UNKNOWN: Any = object()
"""Stands for a reply that was not recorded."""

Effect = dict[str, Any]
"""Fields of a `cache` event. Its key and values are still as the recorder sent them."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_READS = _words("""
    LRANGE LINDEX LLEN SMEMBERS SISMEMBER SMISMEMBER SCARD SRANDMEMBER ZRANGE ZREVRANGE ZRANGEBYSCORE ZREVRANGEBYSCORE
    ZSCORE ZRANK ZREVRANK ZCARD ZCOUNT HKEYS HVALS HLEN HEXISTS STRLEN GETRANGE GETBIT TTL PTTL TYPE XRANGE XREVRANGE
    XLEN PFCOUNT SSCAN HSCAN ZSCAN KEYS SINTER SUNION SDIFF WATCH PUBLISH SPUBLISH
""")
_CHANGES = _words("""
    INCR INCRBY INCRBYFLOAT DECR DECRBY APPEND SETRANGE SETBIT HINCRBY HINCRBYFLOAT HDEL LPUSH RPUSH LPUSHX RPUSHX LPOP
    RPOP BLPOP BRPOP LMOVE BLMOVE RPOPLPUSH BRPOPLPUSH LREM LSET LTRIM LINSERT SADD SREM SPOP SMOVE ZADD ZREM ZINCRBY
    ZPOPMIN ZPOPMAX BZPOPMIN BZPOPMAX ZREMRANGEBYSCORE ZREMRANGEBYRANK XADD XDEL XTRIM XACK PFADD GEOADD RENAME RENAMENX
    JSON.SET JSON.DEL JSON.MERGE
""")
SCRIPTS = _words("EVAL EVALSHA EVAL_RO EVALSHA_RO FCALL FCALL_RO")
_HOLD_CREDENTIALS = _words("AUTH HELLO ACL CONFIG MIGRATE SENTINEL SCRIPT FUNCTION CLIENT")
_POPS_OF_MANY = _words("BLPOP BRPOP BZPOPMIN BZPOPMAX")
_STREAM_OPTIONS = {"MAXLEN": True, "MINID": True, "LIMIT": True}
_STREAM_OPTIONS |= dict.fromkeys(("NOMKSTREAM", "KEEPREF", "DELREF", "ACKED"), False)
"""Whether each takes a value."""
_EXPIRIES = {"EXPIRE": "EX", "PEXPIRE": "PX", "EXPIREAT": "EXAT", "PEXPIREAT": "PXAT"}
_PER_SECOND = {"EX": 1, "PX": 1000, "EXAT": 1, "PXAT": 1000}


def read_command(args: list[Any], reply: Any, now: float) -> list[Effect]:
    """Return one effect for each key. A command that has no key, or is not well formed, has one without a key."""
    command, _, subcommand = str(args[0]).upper().partition(" ")
    rest = [subcommand, *args[1:]] if subcommand else args[1:]
    try:
        effects = list(_effects(command, rest, reply, now))
    except (IndexError, ValueError, TypeError):
        effects = []
    return [
        {"command": command, **{name: held for name, held in effect.items() if held is not UNKNOWN}}
        for effect in effects or [{"operation": "other"}]
    ]


def _effects(command: str, args: list[Any], reply: Any, now: float) -> Iterator[Effect]:
    match command:
        case "GET" | "GETEX" | "GETDEL" | "JSON.GET":
            is_part = command == "JSON.GET" and len(args) == 2 and reply not in (None, UNKNOWN)
            yield _get(args[0], _at_path(args[1], reply) if is_part else reply)
        case "MGET":
            yield from map(_get, args, reply if isinstance(reply, list) else [UNKNOWN] * len(args))
        case "HGET" | "HMGET" | "HGETALL":
            yield _get(args[0], _fields_read(command, args[1:], reply))
        case "SET" | "GETSET" | "SETNX":
            options = [str(option).upper() for option in args[2:]] + {"GETSET": ["GET"], "SETNX": ["NX"]}.get(
                command, []
            )
            yield _set(args[0], args[1], _ttl(options, now), _was_set(options, reply))
        case "SETEX" | "PSETEX":
            yield _set(args[0], args[2], _ttl(["EX" if command == "SETEX" else "PX", args[1]], now), True)
        case "MSET" | "MSETNX":
            for key, value in zip(args[::2], args[1::2], strict=False):
                yield _set(key, value, UNKNOWN, bool(reply))
        case "HSET" | "HMSET" | "HSETNX":
            yield _set(args[0], _mapping(args[1:]), UNKNOWN, command != "HSETNX" or bool(reply))
        case "DEL" | "UNLINK":
            yield from ({"operation": "delete", "key": key, "applied": UNKNOWN if reply else False} for key in args)
        case "FLUSHDB" | "FLUSHALL":
            yield {"operation": "clear"}
        case "EXISTS":
            yield from ({"operation": "other", "key": key, "result": reply} for key in args)
        case _:
            yield from _other_effects(command, args, reply, now)


def _other_effects(command: str, args: list[Any], reply: Any, now: float) -> Iterator[Effect]:
    if command in _HOLD_CREDENTIALS:
        return
    if command in _EXPIRIES:
        ttl = _ttl([_EXPIRIES[command], args[1]], now)
        yield {"operation": "other", "key": args[0], "ttl": ttl, "applied": UNKNOWN if reply else False}
    elif command in SCRIPTS:  # nothing says what its other arguments hold
        keys = args[2 : 2 + int(args[1])] or [UNKNOWN]
        yield from ({"operation": "other", "key": key, "result": reply} for key in keys)
    elif command in _POPS_OF_MANY and isinstance(reply, list) and reply:  # the reply says which key it was
        yield {"operation": "change", "key": reply[0], "result": reply[1] if len(reply) == 2 else reply[1:]}
    elif command in _CHANGES or command in _READS or command == "PERSIST":
        operation = "change" if command in _CHANGES else "other"
        given, result = _named_arguments(command, args[1:]) or UNKNOWN, _named_result(command, reply)
        yield {"operation": operation, "key": args[0], "arguments": given, "result": result}


def _named_arguments(command: str, given: list[Any]) -> Any:
    """Put each value under the name of its field, by which redaction knows it."""
    if command.startswith("HINCRBY"):
        return _mapping(given)
    if command == "XADD":
        rest = list(given)
        while (option := str(rest.pop(0)).upper()) in _STREAM_OPTIONS:  # the first other word is the entry's id
            if _STREAM_OPTIONS[option]:
                del rest[: 2 if rest[0] in ("=", "~") else 1]
        return _mapping(rest)
    if command in ("JSON.SET", "JSON.MERGE"):
        return _at_path(given[0], given[1])
    return given


def _named_result(command: str, reply: Any) -> Any:
    """As `_named_arguments`. `HVALS` gives no names, so only the number of its values is kept."""
    if not isinstance(reply, list):
        return reply
    if command == "HVALS":
        return f"<{len(reply)} values>"
    if command == "HSCAN":
        return [reply[0], _mapping(reply[1])]
    if command in ("XRANGE", "XREVRANGE"):
        return [[entry, _mapping(fields)] for entry, fields in reply]
    return reply


def _at_path(path: Any, value: Any) -> Any:
    field = str(path).lstrip("$.")
    return {field: value} if field else value


def _get(key: Any, value: Any) -> Effect:
    if value is UNKNOWN:
        return {"operation": "get", "key": key}
    return {"operation": "get", "key": key, "hit": value is not None, "value": UNKNOWN if value is None else value}


def _set(key: Any, value: Any, ttl: Any, applied: bool) -> Effect:
    return {"operation": "set", "key": key, "value": value, "ttl": ttl, "applied": UNKNOWN if applied else False}


def _was_set(options: list[str], reply: Any) -> bool:
    if "GET" not in options or reply is UNKNOWN:
        return bool(reply)
    return reply is None if "NX" in options else reply is not None or "XX" not in options


def _ttl(options: list[Any], now: float) -> Any:
    for option, amount in zip(options, options[1:], strict=False):  # noqa: RUF007
        if option in _PER_SECOND:
            seconds = round(float(amount) / _PER_SECOND[option] - (now if option.endswith("AT") else 0), 3)
            return int(seconds) if seconds.is_integer() else seconds
    return UNKNOWN


def _fields_read(command: str, fields: list[Any], reply: Any) -> Any:
    """The fields that a hash had, or None if it had none of those that were asked for."""
    if reply is UNKNOWN:
        return reply
    if command == "HGETALL":
        return _mapping(reply) or None
    values = [reply] if command == "HGET" else reply
    return {str(field): value for field, value in zip(fields, values, strict=False) if value is not None} or None


def _mapping(flat: list[Any] | dict[str, Any]) -> dict[str, Any]:
    return flat if isinstance(flat, dict) else dict(zip(map(str, flat[::2]), flat[1::2], strict=False))
