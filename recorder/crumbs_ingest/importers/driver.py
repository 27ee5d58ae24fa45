"""From paths to stored bundles, with a result for each file. No file's fault stops the others."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from types import ModuleType

from crumbs_core.errors import NewerFormat
from crumbs_core.model.draft import Draft
from crumbs_core.plugins import modules
from crumbs_core.storage.interface import Store
from crumbs_ingest.importers import formats
from crumbs_ingest.importers.encoding_faults import refuse_misread_text, remark_on_unreadable_bytes
from crumbs_ingest.importers.errors import NotForImport, Refused, UnknownFormat
from crumbs_ingest.importers.file import File
from crumbs_ingest.importers.formats import store as store_format
from crumbs_ingest.importers.members import Member, Tree, folder, parts_of_others, single_file
from crumbs_ingest.importers.result import ImportResult as ImportResult
from crumbs_ingest.importers.store_copy import StoreCopy
from crumbs_ingest.importers.store_files import StoreFiles
from crumbs_ingest.pipeline.passages import Passage, redact_messages
from crumbs_ingest.pipeline.pipeline import Pipeline
from crumbs_recorder._shared.ids import bundle_id

# So much is read before any of it is stored, so that only a very long broken file leaves anything behind.
_BATCH_EVENTS = 20_000
_BATCH_BYTES = 16 * 2**20
MAX_NESTING = 3
# The last row is what a format meets in a file whose fields are missing or of the wrong type.
_FAULTS = (
    *(Refused, NotForImport, NewerFormat, OSError),
    *(ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError),
)


class Importer:
    """Imports into one store. `progress` is called now and then with the file at hand and its events so far."""

    def __init__(self, store: Store, progress: Callable[[Path, int], None] = lambda path, events: None) -> None:
        self._store = store
        self._progress = progress
        self._formats = sorted(modules(formats), key=lambda module: module.ORDER)
        self._tombstones: set[str] = set()

    @cached_property
    def _pipeline(self) -> Pipeline:
        return Pipeline(self._store)

    def run(self, paths: Iterable[str | os.PathLike[str]], *, named: bool = True) -> Iterator[ImportResult]:
        """Import files and folders; `-` is standard input. Without `named`, files count as found in a folder."""
        with closing(self._store.reader()) as reader:
            self._tombstones = reader.removed()
        for path in map(Path, paths):
            tree = folder(path, self._store.path) if os.path.isdir(path) else single_file(path, named)
            if tree.paths:
                yield from self._tree(tree, 0)
            else:
                yield ImportResult(path, problem="the folder holds no files")

    def _tree(self, tree: Tree, depth: int) -> Iterator[ImportResult]:
        """`depth` is the number of archives around the tree's files."""
        store_files = StoreFiles(tree)
        copy = StoreCopy(store_files, ImportResult(tree.top, store_format.NAME), lambda: self._pipeline)
        left_out = store_files.paths | parts_of_others(tree.paths)
        for member in tree.members():
            if member.path not in left_out:
                yield from self._member(member, copy, depth)
        copy.finish()
        if copy.result.bundles or copy.result.removed or copy.result.remarks:
            yield copy.result
        elif left_out.issuperset(tree.paths):
            yield ImportResult(tree.top, problem="it holds no events; of a store, only the bundles are imported")

    def _member(self, member: Member, copy: StoreCopy, depth: int) -> Iterator[ImportResult]:
        result = ImportResult(member.path)
        self._progress(member.path, 0)
        with _faults_noted(result, True):
            file = member.open()
            file.store = self._store
            with _faults_noted(result, file.named):
                module = self._format_of(file)
                result.format = getattr(module, "NAME", module.__name__.rpartition(".")[2])
                if module is store_format:
                    copy.add(file)
                    return
                if hasattr(module, "tree"):
                    yield from self._archive(module.tree(file), depth + 1)
                    return
                self._file(file, module, result)
        if result.problem and result.bundles:
            with suppress(NewerFormat):
                self._pipeline.write(_gap(cid, result.problem) for cid in result.bundles)
        if not (result.bundles or result.removed or result.problem):
            result.problem = "it holds nothing to import"
        yield result

    def _archive(self, tree: Tree, depth: int) -> Iterator[ImportResult]:
        """An archive often holds pictures, scripts and the like, which get one line for all of them."""
        if depth > MAX_NESTING:
            raise Refused(f"it is an archive within {MAX_NESTING} others; unpack the outer one first")
        if not tree.paths:
            raise Refused("it is an archive without files")
        unknown = []
        for result in self._tree(tree, depth):
            if result.unknown_format and len(tree.paths) > 1:
                unknown.append(result.path.name)
            else:
                yield result
        if unknown:
            names = ", ".join(unknown[:3]) + (" and others" if len(unknown) > 3 else "")
            remark = f"left out {len(unknown)} of its files, which are empty or of no known format: {names}"
            yield ImportResult(tree.top, remarks=[remark])

    def _file(self, file: File, module: ModuleType, result: ImportResult) -> None:
        if hasattr(module, "take"):
            receipt = module.take(file, lambda: self._pipeline)
            result.bundles, result.removed, result.remarks = receipt.added, receipt.removed, receipt.remarks
            result.subject = next(iter(receipt.added), None)
            return
        events, passage = 0, None
        for batch in self._batches(file, module, result):
            if result.format == "log" and batch:
                passage = passage or Passage(self._pipeline.masker.redactor)
                redact_messages(batch, passage, self._pipeline.known_values.of(bundle_id(file.digest)))
            result.bundles.update(self._pipeline.write(batch))
            self._progress(result.path, events := events + len(batch))
        remark_on_unreadable_bytes(file)
        result.remarks = file.remarks + [
            f"skipped {count} {'record' if count == 1 else 'records'}: {reason}"
            for reason, count in file.skipped.items()
        ]

    def _batches(self, file: File, module: ModuleType, result: ImportResult) -> Iterator[list[Draft]]:
        """The file's events. A fault ends them, and drops the batch at hand."""
        seen: set[str] = set()
        batch: list[Draft] = []
        file.consumed = 0
        for draft in module.read(file):
            cid = draft["cid"]
            if self._tombstones and bundle_id(cid) in self._tombstones:
                result.removed.add(bundle_id(cid))
                continue
            first = cid not in seen and not (result.bundles and bundle_id(cid) in result.bundles)
            seen.add(cid)
            if first or (draft["kind"] == "span" and not draft.get("parent")):
                draft["data"] = {**(draft.get("data") or {}), "imported": result.format}
            self._add_origin(draft)
            batch.append(draft)
            if len(batch) >= _BATCH_EVENTS or file.consumed >= _BATCH_BYTES:
                yield batch
                batch, seen, file.consumed = [], set(), 0
        yield batch

    def _add_origin(self, draft: Draft) -> None:
        """A file may come from anywhere, so only what it says itself is known."""

    def _format_of(self, file: File) -> ModuleType:
        if not file.head.strip():
            raise UnknownFormat("it is empty")
        refuse_misread_text(file)
        for module in self._formats:
            if module.recognise(file):
                return module
        raise UnknownFormat("it is of no known format")


@contextmanager
def _faults_noted(result: ImportResult, named: bool) -> Iterator[None]:
    """A store that cannot be written is no fault of the file, and ends the import."""
    try:
        yield
    except _FAULTS as error:
        result.problem = _reason(error, result.format)
        result.side_file = isinstance(error, NotForImport) and not named
        result.unknown_format = isinstance(error, UnknownFormat)


def _reason(error: Exception, format_name: str | None) -> str:
    if isinstance(error, Refused | NotForImport | NewerFormat):
        return str(error)
    if isinstance(error, OSError):
        return f"it cannot be read ({error.strerror or error})"
    if isinstance(error, RecursionError):
        return "it is nested too deeply"
    what = f"the field {error} is missing" if isinstance(error, KeyError) else "a field has an unexpected type or value"
    return f"it is broken: it opens as {format_name or 'a known format'}, but {what}"


def _gap(cid: str, problem: str) -> Draft:
    data = {"reason": f"the import stopped early: {problem}"}
    return {"cid": cid, "id": "import-stopped", "kind": "gap", "name": "import stopped", "data": data}
