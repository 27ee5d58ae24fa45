"""Statements are recorded by their drivers. This keeps the calling line where SQLAlchemy ends a session in a task."""

from __future__ import annotations

import functools
from typing import Any

from crumbs_recorder._databases.origin import passing_on_origin
from crumbs_recorder._patching.hooks import when_imported


def install(sqlalchemy: Any) -> None:
    when_imported("sqlalchemy.ext.asyncio", _patch_exits)


def _patch_exits(module: Any) -> None:
    for owner in (module.AsyncConnection, module.AsyncSession, module.session._AsyncSessionContextManager):
        owner.__aexit__ = _keeping_origin(owner.__aexit__)


def _keeping_origin(original: Any) -> Any:
    @functools.wraps(original)
    async def leave(*args: Any) -> Any:
        with passing_on_origin():
            return await original(*args)

    return leave
