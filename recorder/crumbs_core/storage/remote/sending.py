"""Where a recorder's events go: to the server in `$CRUMBS_URL` by way of a spool, or else to the local folder."""

import os
import stat
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from crumbs_core.errors import CrumbsError, StoreError
from crumbs_core.storage.files.store import FileStore
from crumbs_core.storage.interface import Store, Writer
from crumbs_core.storage.limits import parse_size
from crumbs_core.storage.opening import team_url
from crumbs_core.storage.project_tags import tag_in
from crumbs_core.storage.remote.outbox import Outbox
from crumbs_core.storage.remote.store import RemoteStore
from crumbs_recorder._shared.ids import digest_id

if TYPE_CHECKING:
    from crumbs_core.storage.remote.connection import Connection
    from crumbs_core.storage.remote.spool import Spool

REPORTED_VARIABLE = "CRUMBS_REPORTED"
"""`crumbs run` puts its `settings_digest` here. It reports on sending, so helpers with the same settings do not."""
DEFAULT_SPOOL_SIZE = 100_000_000
_SMALLEST_SPOOL = 20_000
_REPLY_SECONDS = 20.0
_NO_PROJECT = "untagged"


def open_for_recording(folder: str | os.PathLike[str] | None = None) -> tuple[Store, str]:
    """Return the store, and a warning if a setting is wrong. No wrong setting of the server's costs an event."""
    local = FileStore(folder)
    if not (url := team_url()) or only_reads():
        return local, ""
    try:
        store = SendingStore(url, folder)
    except StoreError as error:
        return local, f"{error} Events are stored in {local.path}, from where `crumbs push` can send them."
    return store, store.complaint


def only_reads() -> bool:
    """Whether this is a developer's machine, which reads a team's server and records for itself."""
    return bool(os.environ.get("CRUMBS_READ_TOKEN", "").strip() and not _write_token())


def settings_digest() -> str:
    return digest_id(f"{team_url()} {_write_token()}")[:8]


class SendingStore(RemoteStore):
    """Its writer returns when the events are in the spool. `outbox` knows whether the server has them."""

    def __init__(self, url: str, folder: str | os.PathLike[str] | None = None) -> None:
        local = FileStore(folder)
        super().__init__(url, local, read_token=os.environ.get("CRUMBS_READ_TOKEN"), write_token=_write_token())
        self._named = local
        self._key_in_memory = os.urandom(32).hex()
        self.complaint = ""
        try:
            size = parse_size(os.environ.get("CRUMBS_SPOOL_SIZE") or str(DEFAULT_SPOOL_SIZE), "CRUMBS_SPOOL_SIZE")
        except CrumbsError as error:
            size, self.complaint = DEFAULT_SPOOL_SIZE, str(error)
        self.spool_size = size if size is None else max(size, _SMALLEST_SPOOL)

    @cached_property
    def writing(self) -> "Connection":
        from crumbs_core.storage.remote.connection import Connection

        return Connection(self.place, self._write_token, "write", timeout=_REPLY_SECONDS)

    @cached_property
    def outbox(self) -> Outbox:
        from crumbs_core.storage.remote.delivery import Delivery

        own = self._spool(self._state.path / "spool" / self._spool_names()[-1])
        return Outbox(
            Delivery(self.writing), own, lambda: [*(one for one in self.spools() if one.folder != own.folder), own]
        )

    def key(self) -> str:
        return self._state.key() or self._key_in_memory

    def writer(self) -> Writer:
        from crumbs_core.storage.remote.writer import RemoteWriter

        return RemoteWriter(self.writing, self.outbox.add)

    def spools(self, *, of_any_service: bool = False) -> list["Spool"]:
        """Return the spools that this URL and token may deliver.

        A token without a tag is either a folder's server's, which has one project, or a wrong one. What was spooled
        under such a token goes to a team's project only from the same service, or when a person asks for it.
        A token with a tag is valid in one database only, so its events follow it to another URL.
        """
        names = self._spool_names()
        takes_untagged = of_any_service or len(names) == 1
        untagged = names[0].rpartition("-")[0]
        return [
            spool
            for spool in self._all_spools()
            if spool.folder.name in names
            or (takes_untagged and spool.folder.name.startswith(untagged))
            or (len(names) > 1 and spool.has_only_this_token())
        ]

    def foreign_spools(self) -> list["Spool"]:
        """Return the spools in which events wait for another server or project."""
        own = {spool.folder for spool in self.spools(of_any_service=True)}
        return [spool for spool in self._all_spools() if spool.folder not in own and spool.names()]

    def _all_spools(self) -> list["Spool"]:
        """Return the spools of this folder, whatever they are for. Those under a wrong token come first."""
        folders = [path for place in self._places() for path in place.glob("spool/*-*")]
        return [self._spool(path) for path in sorted(folders, key=lambda path: _NO_PROJECT not in path.name)]

    def _places(self, *, create: bool = False) -> Iterator[Path]:
        """Yield the folders that may hold the key and the spool. A container often cannot write to the first."""
        yield self._named.path
        for shared in dict.fromkeys([os.environ.get("TMPDIR") or "/tmp", "/tmp", "/var/tmp", "/dev/shm"]):
            private = Path(shared, f"crumbs-{os.geteuid()}")
            with suppress(OSError):
                if create:
                    private.mkdir(exist_ok=True, mode=0o700)
                status = private.lstat()
                if stat.S_ISDIR(status.st_mode) and status.st_uid == os.geteuid() and not status.st_mode & 0o077:
                    yield private / digest_id(str(self._named.path))

    @cached_property
    def _state(self) -> FileStore:
        for path in self._places(create=True):
            with suppress(StoreError, OSError):
                (folder := FileStore(path)).create(for_bundles=False)
                tempfile.TemporaryFile(dir=path, prefix=".new").close()
                return folder
        return self._named

    def _spool_names(self) -> list[str]:
        """The spool of this service under a token without a tag, and then that of the token's project if it has one."""
        server = digest_id(self.place)[:12]
        service = os.environ.get("CRUMBS_SERVICE") or os.environ.get("OTEL_SERVICE_NAME") or ""
        tag = tag_in(self._write_token or "")
        return [f"{server}-{_NO_PROJECT}-{digest_id(service)[:12]}", *([f"{server}-{tag}"] if tag else [])]

    def _spool(self, folder: Path) -> "Spool":
        from crumbs_core.storage.remote.spool import Spool

        token = self._write_token or ""
        return Spool(folder, self.place, self.spool_size, digest_id(token)[:12] if tag_in(token) else _NO_PROJECT)


def _write_token() -> str | None:
    return os.environ.get("CRUMBS_WRITE_TOKEN", "").strip() or None
