"""Keeps a store in step with coding agents' transcripts."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from types import ModuleType

from crumbs_core.model.draft import Draft
from crumbs_ingest.importers.cache import ImportCache
from crumbs_ingest.importers.driver import Importer
from crumbs_ingest.importers.file import File, NotForImport
from crumbs_ingest.importers.formats import transcripts
from crumbs_ingest.importers.formats.transcripts import vendors
from crumbs_ingest.importers.result import ImportResult
from crumbs_ingest.surroundings import this_origin


class AgentsImporter(Importer):
    """Takes files, not folders. It reads only transcripts, and only those that changed since they were imported."""

    _is_own = False
    """Whether the file at hand is in its agent's own folder."""

    @cached_property
    def _imported(self) -> ImportCache:
        return ImportCache(self._store)

    def run(self, paths: Iterable[str | os.PathLike[str]], *, named: bool = False) -> Iterator[ImportResult]:
        changed = {}
        for path in map(Path, paths):
            stamp = vendors.stamp(path)
            if bundles := self._imported.bundles(path, stamp):
                yield ImportResult(path, transcripts.NAME, Counter(dict.fromkeys(bundles, 0)))
            else:
                changed[path] = stamp
        for result in super().run(changed, named=named):
            if result.bundles and not result.problem:
                self._imported.note(result.path, changed[result.path], list(result.bundles))
            yield result
        self._imported.save()

    def _add_origin(self, draft: Draft) -> None:
        """A transcript in its agent's own folder was written on this host. It belongs to no environment."""
        if draft["kind"] == "span" and not draft.get("parent") and self._is_own:
            this_origin()._replace(environment=None).stamp([draft])

    def _format_of(self, file: File) -> ModuleType:
        if not (file.head.strip() and transcripts.recognise(file)):
            raise NotForImport("it is no transcript")
        path = file.path.absolute()
        self._is_own = any(path.is_relative_to(vendor.home()) for vendor in vendors.VENDORS.values())
        return transcripts
