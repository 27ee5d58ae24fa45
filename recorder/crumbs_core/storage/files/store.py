"""A folder of bundles as a `Store`."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from crumbs_core.errors import CrumbsError
from crumbs_core.storage.files.layout import StoreFolder
from crumbs_core.storage.files.ledger import Ledger
from crumbs_core.storage.interface import Reader, Writer
from crumbs_core.storage.words import masks_by_term


class FileStore(StoreFolder):
    """The reader and the writer are imported when they are asked for, because most processes need only one."""

    read_only = False

    @property
    def place(self) -> str:
        return str(self.path)

    def masks(self, terms: list[str]) -> list[list[str]]:
        return masks_by_term(terms, self.key())

    def revision(self) -> object:
        with self.reading():
            return Ledger(self).end()

    def reader(self, *, cache: bool = False) -> Reader:
        from crumbs_core.storage.files.reader import FileReader

        return FileReader(self, cache=cache)

    def exists(self) -> bool:
        return self.ledger.is_dir()

    def writer(self) -> Writer:
        from crumbs_core.storage.files.writer import FileWriter

        self.create()
        return FileWriter(self)

    def check_appendable(self, ids: Collection[str]) -> None:
        """A writer would start a second file for a bundle that someone has moved to another folder."""
        for bundle_id in ids:
            proper = self.bundle_path(bundle_id)
            if self.find(bundle_id) not in (proper, None):
                raise CrumbsError(f"Bundle {bundle_id} cannot be added to where it lies. Move it to {proper}.")

    @contextmanager
    def local_folder(self, purpose: Literal["cache", "deploys"]) -> Iterator[Path]:
        folder = self.index if purpose == "cache" else self.path / purpose
        if not self.exists():
            self.create()
        with self.writing():
            folder.mkdir(exist_ok=True, mode=0o700)
            yield folder
