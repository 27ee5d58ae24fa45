"""Names for the databases of a connection, which are equal exactly when the database is the same."""

from __future__ import annotations

from contextlib import suppress
from urllib.parse import parse_qsl, unquote
from weakref import WeakValueDictionary

from crumbs_recorder._shared import real
from crumbs_recorder._shared.ids import new_event_id
from crumbs_recorder._shared.snapshot import plain_text


class Database:
    """A file, or a database that lives only as long as its connections."""

    def __init__(self, file: str | None = None, private: bool = False) -> None:
        self.private = private
        """No other connection can reach it."""
        self.autocommit_lock = real.RLock()
        """Lets this process's threads take turns at writes outside a transaction, so that each sees its own rows."""
        self._file = file
        self._token = new_event_id()[:10]

    @property
    def name(self) -> str:
        """The value of an event's `database`. After a fork, a database in memory is two."""
        return self._file or f":memory:{self._token}-{real.posix.getpid():x}"


_shared: WeakValueDictionary[str, Database] = WeakValueDictionary()


def identify(path: str, opened_as: str) -> Database:
    """Return the database for the path that SQLite reports, which is empty unless it is a file's."""
    name, _, query = opened_as.partition("#")[0].partition("?")
    options = dict(parse_qsl(query)) if name.startswith("file:") else {}
    name = unquote(name.removeprefix("file:"))
    if path and options.get("vfs") != "memdb":
        with suppress(OSError):  # the inode tells apart the files of one path in two containers
            path = f"{path}#{real.posix.stat(path).st_ino:x}"
        return _shared.setdefault(path, Database(plain_text(path)))
    if (name and options.get("cache") == "shared") or (options.get("vfs") == "memdb" and name.startswith("/")):
        return _shared.setdefault(f":memory:{name}", Database())
    return Database(private=True)
