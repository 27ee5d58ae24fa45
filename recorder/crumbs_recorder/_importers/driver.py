"""From paths to stored bundles, with a result for each file. No file's fault stops the others."""

import gzip
import os
import sys
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from types import ModuleType

import zstandard

from crumbs_recorder._errors import NewerFormat
from crumbs_recorder._format.draft import Draft
from crumbs_recorder._format.ids import bundle_id
from crumbs_recorder._importers import formats
from crumbs_recorder._importers.file import MAX_DOCUMENT, File, NotForImport, Refused, too_large
from crumbs_recorder._plugins import modules
from crumbs_recorder._store.files import Store
from crumbs_recorder._store.ledger import Ledger
from crumbs_recorder._store.writer import Writer

# So much is read before any of it is stored, so that only a very long broken file leaves anything behind.
_BATCH_EVENTS = 20_000
_BATCH_BYTES = 16 * 2**20
_REPORTED_EVERY = 1000
_NOT_ENTERED = (".git", ".crumbs", "node_modules", "__pycache__", "__MACOSX")
# The last row is what a format meets in a file whose fields are missing or of the wrong type.
_FAULTS = (
    *(Refused, NotForImport, OSError, EOFError, zlib.error, zstandard.ZstdError),
    *(ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError),
)


@dataclass
class Result:
    """What became of one file."""

    path: Path
    format: str | None = None
    bundles: Counter[str] = field(default_factory=Counter)
    """Each bundle that the file has events for, and how many of them were new."""
    removed: set[str] = field(default_factory=set)
    """Its bundles that were pruned or forgotten, and so stay out."""
    problem: str | None = None
    """Why it was not imported, or not to its end."""
    side_file: bool = False
    """It lay in a folder and is not for import, which is not worth a word."""
    remarks: list[str] = field(default_factory=list)
    subject: str | None = None
    """For an export, the bundle that it is about."""


class Importer:
    """Imports into one store. `progress` is called now and then with the file at hand and its events so far."""

    def __init__(self, store: Store, progress: Callable[[Path, int], None] = lambda path, events: None) -> None:
        self._store = store
        self._progress = progress
        self._formats = sorted(modules(formats), key=lambda module: module.ORDER)
        self._tombstones: set[str] = set()

    @cached_property
    def _writer(self) -> Writer:
        return Writer(self._store)

    def run(self, paths: Iterable[str | os.PathLike[str]], *, named: bool = True) -> Iterator[Result]:
        """Import files and folders; `-` is standard input. Without `named`, files count as found in a folder."""
        self._tombstones = Ledger(self._store).tombstones()
        for path in map(Path, paths):
            if os.path.isdir(path):
                yield from self._folder(path)
            else:
                yield self._file(path, named)

    def _folder(self, top: Path) -> Iterator[Result]:
        unreadable: list[OSError] = []
        empty = True
        for folder, folders, names in os.walk(top, onerror=unreadable.append):
            folders[:] = sorted(
                name
                for name in folders
                if name not in _NOT_ENTERED and Path(folder, name).absolute() != self._store.path
            )
            for path in (Path(folder, name) for name in sorted(names)):
                empty = False
                yield self._file(path, False) if path.is_file() else Result(path, problem="it is not a regular file")
        for error in unreadable:
            yield Result(Path(error.filename), problem=_reason(error, None))
        if empty and not unreadable:
            yield Result(top, problem="the folder holds no files")

    def _file(self, path: Path, named: bool) -> Result:
        result, events = Result(path), 0
        self._progress(path, events)
        try:
            for batch in self._batches(result, named):
                for start in range(0, len(batch), _REPORTED_EVERY):
                    result.bundles.update(self._writer.write(part := batch[start : start + _REPORTED_EVERY]))
                    self._progress(path, events := events + len(part))
            if result.problem and result.bundles:
                self._writer.write(_gap(cid, result.problem) for cid in result.bundles)
        except NewerFormat as error:
            result.problem = str(error)
        if not (result.bundles or result.removed or result.problem):
            result.problem = "it holds nothing to import"
        return result

    def _batches(self, result: Result, named: bool) -> Iterator[list[Draft]]:
        """The file's events. A fault ends them, drops the batch at hand, and is noted in the result."""
        seen: set[str] = set()
        batch: list[Draft] = []
        try:
            file = _open(result.path, named)
            file.store = self._store
            module = self._format_of(file)
            result.format = getattr(module, "NAME", module.__name__.rpartition(".")[2])
            if hasattr(module, "take"):
                receipt = module.take(file, lambda: self._writer)
                result.bundles, result.removed, result.remarks = receipt.added, receipt.removed, receipt.remarks
                result.subject = next(iter(receipt.added), None)
                return
            file.consumed = 0
            for draft in module.read(file):
                cid = draft["cid"]
                if self._tombstones and bundle_id(cid) in self._tombstones:
                    result.removed.add(bundle_id(cid))
                    continue
                first = cid not in seen and bundle_id(cid) not in result.bundles
                seen.add(cid)
                if first or (draft["kind"] == "span" and not draft.get("parent")):
                    draft["data"] = {**(draft.get("data") or {}), "imported": result.format}
                batch.append(draft)
                if len(batch) >= _BATCH_EVENTS or file.consumed >= _BATCH_BYTES:
                    yield batch
                    batch, seen, file.consumed = [], set(), 0
        except _FAULTS as error:
            result.problem = _reason(error, result.format)
            result.side_file = isinstance(error, NotForImport) and not named
        else:
            result.remarks = file.remarks + [
                f"skipped {count} record{'s' * (count != 1)}: {reason}" for reason, count in file.skipped.items()
            ]
            yield batch

    def _format_of(self, file: File) -> ModuleType:
        if not file.head.strip():
            raise Refused("it is empty")
        for module in self._formats:
            if module.recognise(file):
                return module
        raise Refused("it is of no known format")


def _open(path: Path, named: bool) -> File:
    """A pipe can be read only once, and is held in memory because nothing unredacted may reach a disk."""
    if str(path) == "-":
        path, content = Path("stdin"), sys.stdin.buffer.read(MAX_DOCUMENT + 1)
    elif path.is_fifo():
        with path.open("rb") as pipe:
            content = pipe.read(MAX_DOCUMENT + 1)
    elif path.exists() and not path.is_file():
        raise Refused("it is not a regular file")
    else:
        return File(path, named=named)
    if len(content) > MAX_DOCUMENT:
        raise too_large()
    return File(path, content=content)


def _reason(error: Exception, format_name: str | None) -> str:
    if isinstance(error, Refused | NotForImport):
        return str(error)
    if isinstance(error, EOFError | zlib.error | zstandard.ZstdError | gzip.BadGzipFile):
        return f"its compression is broken or cut short ({error})"
    if isinstance(error, OSError):
        return f"it cannot be read ({error.strerror or error})"
    if isinstance(error, RecursionError):
        return "it is nested too deeply"
    what = f"the field {error} is missing" if isinstance(error, KeyError) else "a field has an unexpected type or value"
    return f"it is broken: it opens as {format_name or 'a known format'}, but {what}"


def _gap(cid: str, problem: str) -> Draft:
    data = {"reason": f"the import stopped early: {problem}"}
    return {"cid": cid, "id": "import-stopped", "kind": "gap", "name": "import stopped", "data": data}
