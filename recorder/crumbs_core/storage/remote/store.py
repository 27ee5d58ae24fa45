"""A server's project as a `Store`."""

from collections.abc import Collection
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from crumbs_core.errors import CrumbsError
from crumbs_core.storage.interface import Store, Writer
from crumbs_core.storage.project_tags import tag_in
from crumbs_core.storage.remote.address import server_url

if TYPE_CHECKING:
    from crumbs_core.storage.remote.connection import Connection
    from crumbs_core.storage.remote.reader import RemoteReader


class RemoteStore:
    """Opening it makes no call. `local` is the folder on this machine, which holds the spool and local state."""

    read_only = False

    def __init__(
        self, url: str, local: Store, *, read_token: str | None = None, write_token: str | None = None
    ) -> None:
        self.place = server_url(url)
        self.local = local
        self._read_token, self._write_token = read_token, write_token
        self.has_read_token, self.has_write_token = (bool((one or "").strip()) for one in (read_token, write_token))

    @property
    def path(self) -> Path:
        return self.local.path

    @cached_property
    def reading(self) -> "Connection":
        from crumbs_core.storage.remote.connection import Connection

        return Connection(self.place, self._read_token, "read")

    @cached_property
    def writing(self) -> "Connection":
        from crumbs_core.storage.remote.connection import Connection

        return Connection(self.place, self._write_token, "write")

    def key(self) -> str | None:
        """The server never hands out its own."""
        return self.local.key()

    def masks(self, terms: list[str]) -> list[list[str]]:
        return self.reader().masks(terms)

    def revision(self) -> object:
        return self.reader().revision()

    def reader(self, *, cache: bool = False) -> "RemoteReader":
        from crumbs_core.storage.remote.reader import RemoteReader

        return RemoteReader(self.reading)

    def exists(self) -> bool:
        return True

    def writer(self) -> Writer:
        from crumbs_core.storage.remote.writer import RemoteWriter

        return RemoteWriter(self.writing)

    def check_appendable(self, ids: Collection[str]) -> None:
        """Raise if what is written would go to another project than is read. The server decides the rest."""
        if len({tag for token in (self._read_token, self._write_token) if (tag := tag_in(token or ""))}) > 1:
            raise CrumbsError("CRUMBS_READ_TOKEN and CRUMBS_WRITE_TOKEN are for different projects. Use those of one.")

    def local_folder(self, purpose: Literal["cache", "deploys"]) -> AbstractContextManager[Path]:
        return self.local.local_folder(purpose)
