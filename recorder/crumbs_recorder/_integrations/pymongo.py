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
    pymongo.monitoring.register(Listener())


def _request(event: Any) -> tuple[Any, int]:
    return event.connection_id, event.request_id
