"""Finds what ran a statement: a line of the application, or a library's own housekeeping."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import CodeType, FrameType
from typing import Any

from crumbs_recorder._core.frames import locate
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._patching.hooks import patch, when_imported
from crumbs_recorder._shared import real

HOUSEKEEPING = "<housekeeping>"

inherited_origin: ContextVar[str | None] = ContextVar("crumbs_origin", default=None)
"""For work that a library has moved to a thread or task of its own, the origin of the call that moved it."""

_STATEMENT_NAMES = frozenset(("sql", "statement", "stmt"))
_POOLS = ("concurrent/futures/thread.py", "asgiref/current_thread_executor.py")
_HOUSEKEEPING_BY_PACKAGE = {
    "sqlalchemy.": "initialize on_connect do_ping get_isolation_level set_isolation_level has_table has_multi_table"
    " has_sequence has_type has_index",
    "django.db.backends.": "get_new_connection init_connection_state ensure_timezone is_usable table_names"
    " last_executed_query supports_json_field mysql_server_data _mysql_storage_engine",
    "psycopg._typeinfo": "_fetch _fetch_async",
    "psycopg_pool.": "check_connection",
    "psycopg2.extras": "get_oids _from_db",
    "asyncpg.": "reset _introspect_type",
    "pymysql.connections": "connect",
    "mysql.connector.": "_post_connection info_query",
}
_HOUSEKEEPING_FUNCTIONS = {
    function: package for package, functions in _HOUSEKEEPING_BY_PACKAGE.items() for function in functions.split()
}
_NOTABLE = frozenset((*_HOUSEKEEPING_FUNCTIONS, "greenlet_spawn", "run", "_run"))
_MAX_FILES = 4096
_foreign_files: set[str] = set()
"""Files that are not the application's. Most frames above a statement are in those."""


def origin(own_frames: int = 1) -> str | None:
    """The application's innermost line as `path:line`, or `HOUSEKEEPING`. It skips so many frames, with its own."""
    return _search(real.getframe(own_frames)) or inherited_origin.get()


@contextmanager
def passing_on_origin() -> Iterator[None]:
    """Let the tasks and threads that get a copy of the context know the present origin."""
    before = inherited_origin.get()
    inherited_origin.set(guarded(origin)())
    try:
        yield
    finally:
        inherited_origin.set(before)


@functools.cache
def follow_thread_pools() -> None:
    """Have each job remember who submitted it, as it may be a library's method with no line of the application."""
    for name in ("concurrent.futures.thread", "asgiref.current_thread_executor"):
        when_imported(name, _patch_jobs)


def _patch_jobs(module: Any) -> None:
    @patch(module._WorkItem, "__init__")
    def remember(original: Any, job: Any, *args: Any, **kwargs: Any) -> None:
        original(job, *args, **kwargs)
        job._crumbs_origin = guarded(origin)()


def _is_wrapper(code: CodeType) -> bool:
    """Whether a function is handed the statement, and so says less than its caller.

    A cache would cost more than it saves, because a code object is hashed anew each time, with all its constants.
    """
    return not _STATEMENT_NAMES.isdisjoint(code.co_varnames[: min(3, code.co_argcount)])


def _search(frame: FrameType | None) -> str | None:
    while frame:
        code = frame.f_code
        if code.co_filename in _foreign_files and code.co_name not in _NOTABLE:
            frame = frame.f_back
            continue
        path, own = locate(code.co_filename)
        if own:
            return (_is_wrapper(code) and _search(frame.f_back)) or f"{path}:{frame.f_lineno}"
        if len(_foreign_files) < _MAX_FILES:
            _foreign_files.add(code.co_filename)
        function = code.co_name
        if function in _HOUSEKEEPING_FUNCTIONS and frame.f_globals.get("__name__", "").startswith(
            _HOUSEKEEPING_FUNCTIONS[function]
        ):
            return HOUSEKEEPING
        if function == "greenlet_spawn":  # SQLAlchemy awaits the driver here, on behalf of a greenlet that waits
            found = _search(getattr(frame.f_locals.get("context"), "gr_frame", None))
            if found:
                return found
        elif function == "run" and path.endswith(_POOLS):
            return getattr(frame.f_locals.get("self"), "_crumbs_origin", None)
        elif function == "_run" and path == "asyncio/events.py":  # beyond it is only the line that started the loop
            return None
        frame = frame.f_back
    return None
