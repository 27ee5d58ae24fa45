"""PyMongo, sync and async, and so Motor and the object mappers. It tells a listener of each command."""

from __future__ import annotations

from typing import Any

from crumbs_recorder._databases.mongodb.calls import Commands
from crumbs_recorder._databases.origin import follow_thread_pools
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._shared.muting import muted


def install(pymongo: Any) -> None:
    commands = Commands()

    class Listener(pymongo.monitoring.CommandListener):  # type: ignore[misc]
        @guarded
        def started(self, event: Any) -> None:
            if not muted.get():
                commands.start(
                    _request(event), event.connection_id, event.database_name, event.command_name, event.command
                )

        @guarded
        def succeeded(self, event: Any) -> None:
            commands.succeed(_request(event), event.connection_id, event.reply, event.duration_micros / 1e6)

        @guarded
        def failed(self, event: Any) -> None:
            commands.fail(_request(event), event.failure)

    follow_thread_pools()
    listener = Listener()
    pymongo.monitoring.register(listener)
    _join_earlier_clients(pymongo.monitoring._EventListeners, listener)


def _join_earlier_clients(listeners_class: Any, listener: Any) -> None:
    """A client copies the listeners when it is made, and asks before each command whether it has any."""
    original = listeners_class.enabled_for_commands

    def enabled_for_commands(listeners: Any) -> Any:
        held = vars(listeners).get("_EventListeners__command_listeners")
        if held is None:
            return original.fget(listeners)
        if listener not in held:
            vars(listeners)["_EventListeners__command_listeners"] = [*held, listener]
        return True

    listeners_class.enabled_for_commands = original.getter(enabled_for_commands)


def _request(event: Any) -> tuple[Any, int]:
    return event.connection_id, event.request_id
