"""aiomysql."""

from __future__ import annotations

from typing import Any

from crumbs_recorder._databases.mysql.drivers import Driver
from crumbs_recorder._databases.mysql.methods import Methods


def install(aiomysql: Any) -> None:
    methods = Methods(Driver())
    methods.patch_cursors(aiomysql.Cursor, aiomysql.SSCursor)
    methods.patch_connection(aiomysql.Connection)
