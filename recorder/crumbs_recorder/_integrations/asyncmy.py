"""asyncmy, whose classes are compiled."""

from __future__ import annotations

from typing import Any

from crumbs_recorder._databases.mysql.drivers import Address, Driver, text
from crumbs_recorder._databases.mysql.methods import Methods
from crumbs_recorder._patching.builtin_types import patch_builtin


class _AsyncMy(Driver):
    def address(self, connection: Any, options: dict[str, Any]) -> Address:
        return Address(text(connection._unix_socket or connection._host), connection._port, text(connection._db))


def install(asyncmy: Any) -> None:
    methods = Methods(_AsyncMy(), patch_builtin)
    methods.patch_cursors(asyncmy.cursors.Cursor, asyncmy.cursors.SSCursor)
    methods.patch_connection(asyncmy.Connection)
