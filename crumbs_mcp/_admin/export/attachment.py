"""An export that is read in place, as a store."""

import shutil
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from crumbs_core.errors import CrumbsError, StoreError
from crumbs_core.storage.archive import MAX_BYTES, Archive, BadArchive, unpack
from crumbs_core.storage.files.layout import Store
from crumbs_core.storage.files.ledger import Change, Ledger
from crumbs_ingest.pipeline.receiving import keep_receipt


class Attachment(Store):
    """Its `path` is the file's. Its folders are private and temporary, and go when it does."""

    def __init__(self, archive: Archive, path: Path) -> None:
        unpacked = Store(tempfile.mkdtemp(prefix="crumbs-export-"))
        weakref.finalize(self, shutil.rmtree, unpacked.path, ignore_errors=True)
        super().__init__(unpacked.path)
        self.path = path
        self.subject = archive.subjects[0]
        with unpacked.writing():
            whole = [item for item in archive.manifest.bundles if not item.excerpt]
            for item in whole:
                file = Path(self.bundle_path(item.id))
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(archive.contents[item.id])
            for item in archive.manifest.bundles:
                keep_receipt(unpacked, item, archive.contents)
            self.ledger.mkdir()
            Ledger(self).append(Change("append", item.id, item.events, item.head) for item in whole)

    @classmethod
    def read(cls, path: Path) -> "Attachment":
        """Raises `CrumbsError`."""
        try:
            if path.stat().st_size > MAX_BYTES:
                raise BadArchive(f"it is too large: an export has up to {MAX_BYTES >> 20} MB")
            return cls(unpack(path.read_bytes()), path)
        except (OSError, BadArchive) as error:
            raise CrumbsError(f"Cannot read {path}: {getattr(error, 'strerror', error)}.") from error

    @contextmanager
    def writing(self) -> Iterator[None]:
        raise StoreError(f"{self.path} is an export, which is only read. `crumbs import` takes it into a store.")
        yield
