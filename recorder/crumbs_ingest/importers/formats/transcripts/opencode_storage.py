"""Reads OpenCode's sessions from its database, from its folders of JSON files, or from an export."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from crumbs_core.model.event import mapping_of, mappings_of, text_of
from crumbs_ingest.importers.file import File, Refused
from crumbs_ingest.importers.formats.transcripts.records import parse
from crumbs_ingest.importers.formats.transcripts.values import Record, integer_of
from crumbs_recorder._shared.ids import is_id_prefix

SQLITE = b"SQLite format 3\0"
_LOCK_WAIT = 2
_VERSION_2 = {"session_v2", "session_message"}


class OpenCodeMessage(NamedTuple):
    info: Record
    parts: list[Record]


Session = tuple[Record, list[OpenCodeMessage]]


def connect(path: Path) -> sqlite3.Connection:
    """Open a database read-only. SQLite would create a missing write-ahead log, unless the file is immutable."""
    with path.open("rb") as file:
        uses_log = file.read(20)[18:] == b"\2\2"  # the header's versions for writing and reading
    uri = f"{path.absolute().as_uri()}?mode=ro"
    if uses_log and not Path(f"{path}-wal").exists():
        uri += "&immutable=1"
    database = sqlite3.connect(uri, uri=True, timeout=_LOCK_WAIT)
    database.text_factory = lambda raw: raw.decode("utf-8", "replace")
    return database


def tables(path: Path) -> set[str]:
    try:
        with closing(connect(path)) as database:
            return {name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
    except sqlite3.Error as error:
        raise _unreadable(error) from error


def is_opencode(names: set[str]) -> bool:
    return {"session", "message", "part"} <= names or bool(names & _VERSION_2)


def companions(path: Path) -> list[Path]:
    """Return what changes in place of this file: a database's write-ahead log, or a session's latest message."""
    if path.name.startswith("ses_"):
        return sorted((path.parent.parent.parent / "message" / path.stem).glob("*.json"))[-1:]
    return [] if ".json" in path.suffix else [Path(f"{path}-wal")]


def has_session(path: Path, key: str) -> bool:
    """A database that cannot be read just now is taken to have it."""
    with suppress(OSError, sqlite3.Error), closing(connect(path)) as database:
        return bool(database.execute("SELECT 1 FROM session WHERE id = ?", (key,)).fetchone())
    return True


def sessions(file: File) -> Iterator[Session]:
    if file.head.startswith(SQLITE):
        try:
            yield from _from_database(file)
        except sqlite3.Error as error:
            raise _unreadable(error) from error
    elif not isinstance(document := parse(file.read()), dict):
        raise Refused("its JSON is broken or cut short")
    elif "info" in document:
        exported = mappings_of(document.get("messages"))
        yield (
            mapping_of(document["info"]),
            [OpenCodeMessage(mapping_of(m.get("info")), mappings_of(m.get("parts"))) for m in exported],
        )
    else:
        storage = file.path.absolute().parent.parent.parent
        infos = _objects(file, storage / "message", document)
        infos.sort(key=lambda info: integer_of(mapping_of(info.get("time")).get("created")) or 0)
        yield document, [OpenCodeMessage(info, _objects(file, storage / "part", info)) for info in infos]


def _objects(file: File, folder: Path, owner: Record) -> list[Record]:
    name = text_of(owner.get("id"))
    paths = sorted((folder / name).glob("*.json")) if is_id_prefix(name.lower()) else []
    return [found for path in paths if (found := _object(file, path.read_bytes()))]


def _object(file: File, raw: object) -> Record:
    if not (found := mapping_of(parse(raw) if isinstance(raw, str | bytes) else None)):
        file.skip("not a whole JSON object")
    return found


def _from_database(file: File) -> Iterator[Session]:
    """Other tables, which may hold sign-ins, are never read."""
    names = tables(file.path)
    with closing(connect(file.path)) as database:
        database.execute("BEGIN")
        newer = [name for name in sorted(names & _VERSION_2) if database.execute(f"SELECT 1 FROM {name}").fetchone()]
        if newer or "part" not in names:
            unsupported = "the sessions of OpenCode 2, whose format is unsupported"
            if "part" not in names or not database.execute("SELECT 1 FROM part").fetchone():
                raise Refused(f"it holds {unsupported}")
            file.remark(f"skipped {unsupported}")
        query = "SELECT id, parent_id, directory, title, version, time_created FROM session ORDER BY time_created, id"
        for key, parent, directory, title, version, created in database.execute(query).fetchall():
            parts = defaultdict(list)
            query = "SELECT id, message_id, data FROM part WHERE session_id = ? ORDER BY id"
            for part, message, data in database.execute(query, (key,)):
                if found := _object(file, data):
                    parts[message].append(found | {"id": part})
            query = "SELECT id, time_created, data FROM message WHERE session_id = ? ORDER BY time_created, id"
            messages = [
                OpenCodeMessage({"time": {"created": began}} | _object(file, data) | {"id": message}, parts[message])
                for message, began, data in database.execute(query, (key,))
            ]
            about = {"id": key, "parentID": parent, "directory": directory, "title": title, "version": version}
            yield about | {"time": {"created": created}}, messages


def _unreadable(error: sqlite3.Error) -> Refused:
    if "locked" in str(error):
        return Refused("the database is locked by another program; import it again in a moment")
    return Refused(f"the database is damaged, or its format is unsupported ({error})")
