"""The commands and pipelines of redis-py, with and without asyncio. The helper reads what they mean."""

from __future__ import annotations

import functools
from types import FrameType
from typing import Any

from crumbs_recorder._caches import round_trips
from crumbs_recorder._caches.values import MAX_ITEMS, wire_value
from crumbs_recorder._core.frames import locate
from crumbs_recorder._execution.exceptions import error_text
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._patching.hooks import patch, when_imported
from crumbs_recorder._shared import real
from crumbs_recorder._shared.snapshot import plain_text

_MAX_COMMANDS = 50
_HOLD_CREDENTIALS = ("AUTH", "HELLO", "ACL", "CONFIG", "MIGRATE")
_UPKEEP = ("PING", "CLIENT", "COMMAND", "CLUSTER", "SENTINEL", "SCRIPT", "UNWATCH", "ASKING", "READONLY")
_WAITS = ("BLPOP", "BRPOP", "BLMOVE", "BLMPOP", "BRPOPLPUSH", "BZPOPMIN", "BZPOPMAX", "BZMPOP", "XREAD", "XREADGROUP")
_READS = ("GET", "MGET", "HGET", "HMGET", "HGETALL", "EXISTS")
_BROKERS = ("rq/", "rq_scheduler/", "django_rq/", "kombu/", "celery/", "dramatiq/", "huey/", "arq/", "channels_redis/")
"""These keep their queues in Redis. Their commands say nothing about the application, and hold its jobs' arguments."""
_NO_REPLY: Any = object()


def install(redis: Any) -> None:
    for prefix, wrapper in (("redis", _call), ("redis.asyncio", _call_async)):
        when_imported(f"{prefix}.client", functools.partial(_patch_client, wrapper))
        when_imported(f"{prefix}.cluster", functools.partial(_patch_cluster, wrapper))


def _patch_client(wrapper: Any, module: Any) -> None:
    patch(module.Redis, "execute_command")(functools.partial(wrapper, None))
    patch(module.Pipeline, "immediate_execute_command")(functools.partial(wrapper, None))
    patch(module.Pipeline, "execute")(functools.partial(wrapper, _stacked))


def _patch_cluster(wrapper: Any, module: Any) -> None:
    patch(module.RedisCluster, "execute_command")(functools.partial(wrapper, None))
    patch(module.ClusterPipeline, "execute")(functools.partial(wrapper, _queued_in_cluster))


@guarded
def _stacked(pipeline: Any) -> list[Any]:
    return [args for args, _ in pipeline.command_stack]


@guarded
def _queued_in_cluster(pipeline: Any) -> list[Any]:
    held = vars(getattr(pipeline, "_execution_strategy", pipeline))
    return [command.args for command in held.get("_command_queue") or held.get("command_stack") or ()]


def _call(queued: Any, original: Any, client: Any, /, *args: Any, **kwargs: Any) -> Any:
    """`queued` lists a pipeline's commands, and is None for a single command."""
    commands, began = queued(client) if queued else [args], real.monotonic()
    try:
        reply = original(client, *args, **kwargs)
    except Exception as error:
        _record(client, began, commands, None, error)
        raise
    _record(client, began, commands, reply if queued else [reply], None)
    return reply


async def _call_async(queued: Any, original: Any, client: Any, /, *args: Any, **kwargs: Any) -> Any:
    commands, began = queued(client) if queued else [args], real.monotonic()
    try:
        reply = await original(client, *args, **kwargs)
    except Exception as error:
        _record(client, began, commands, None, error)
        raise
    _record(client, began, commands, reply if queued else [reply], None)
    return reply


@guarded
def _record(client: Any, began: float, commands: Any, replies: Any, error: Exception | None) -> None:
    if not commands or not commands[0]:
        return
    if type(replies) is not list or len(replies) != len(commands):
        replies = [_NO_REPLY] * len(commands)
    if outer := round_trips.beneath.get():
        outer.store = _store(client)
        outer.commands += zip(commands, replies)
        outer.error = error_text(error) if error is not None else outer.error
        return
    name = _name(commands[0])
    is_idle = len(commands) == 1 and (name in _UPKEEP or (name in _WAITS and not replies[0]))
    if (error is None and is_idle) or _is_from_broker(real.getframe(1)):
        return
    if error is None and not round_trips.admit(is_read=name in _READS):
        return
    data: dict[str, Any] = {"store": _store(client)}
    if error is not None:
        data["error"] = error_text(error)
    if len(commands) > _MAX_COMMANDS:
        data["folded"] = len(commands) - _MAX_COMMANDS
    round_trips.record(began, data, redis=list(map(_copy, commands[:_MAX_COMMANDS], replies)))


def _name(args: Any) -> str:
    return str(wire_value(args[0])).upper().partition(" ")[0]


def _copy(args: Any, reply: Any) -> dict[str, Any]:
    if _name(args) in _HOLD_CREDENTIALS:
        return {"args": [_name(args)]}
    command: dict[str, Any] = {"args": [wire_value(argument, 0) for argument in args[: MAX_ITEMS + 1]]}
    if issubclass(type(reply), BaseException):
        command["error"] = error_text(reply)
    elif reply is not _NO_REPLY:
        command["reply"] = wire_value(reply)
    return command


def _is_from_broker(frame: FrameType | None) -> bool:
    """Whether the nearest caller that is no other library is a queue's own code."""
    while frame:
        path, own = locate(frame.f_code.co_filename)
        if own or frame.f_code.co_name in ("_execute", "__protected_call__", "trace_task"):  # these run a job
            return False
        if path.startswith(_BROKERS):
            return True
        frame = frame.f_back
    return False


def _store(client: Any) -> str:
    pool = getattr(client, "connection_pool", None)
    if pool is None:
        cluster = getattr(client, "cluster_client", client)
        return plain_text(f"cluster {min(cluster.nodes_manager.startup_nodes, default='')}")
    options = getattr(pool, "connection_kwargs", {})
    host = options.get("host", "localhost")
    address = f"{'127.0.0.1' if host == 'localhost' else host}:{options.get('port', 6379)}"
    return plain_text(
        f"{getattr(pool, 'service_name', None) or options.get('path') or address}/{options.get('db') or 0}"
    )
