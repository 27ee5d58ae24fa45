"""The one write path. Drafts are source-mapped, enriched, redacted and appended, and are durable after `write`."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

from crumbs_core.errors import NewerFormat
from crumbs_core.model.draft import Draft
from crumbs_core.storage.interface import Store
from crumbs_ingest.pipeline.enrich import BundleDrafts, enrich
from crumbs_ingest.pipeline.known_values import KnownValues
from crumbs_ingest.pipeline.masking import Masker, load_redactor
from crumbs_ingest.pipeline.redact import RedactStep
from crumbs_ingest.source_maps.step import MapStep

_EVENTS_AT_ONCE = 20_000
"""A bundle's events among so many are redacted together, so that a secret is also masked before it is recognised."""
_EVENTS_PER_APPEND = 2000


class Pipeline:
    """One thread at a time may use it. Raises `CrumbsError` if the store cannot be written or a setting is wrong."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.known_values = KnownValues()
        self._map = MapStep()
        self._open()

    def write(self, drafts: Iterable[Draft]) -> Counter[str]:
        """Store a stream of drafts. Return, for every bundle that they name, how many of its events were new.

        A bundle in a newer format is left alone: `NewerFormat` is raised after the other bundles are written.
        """
        added: Counter[str] = Counter()
        refused: list[NewerFormat] = []
        stream = map(self._map, drafts)
        while batch := list(islice(stream, _EVENTS_AT_ONCE)):
            if not self.store.exists():  # someone deleted the store to start afresh
                self._open()
            for bundles in _portions(enrich(batch)):
                events, errors = self._redact(bundles)
                added.update(self.writer.append(events))
                refused += errors
        if refused:
            raise refused[0]
        return added

    def preview(self, drafts: Iterable[Draft]) -> None:
        """Learn the secrets of drafts that are written later, so that they are masked in those written before."""
        for bundle in enrich(map(self._map, drafts)):
            self.masker.mask(bundle.id, bundle.drafts)

    def _open(self) -> None:
        self.writer = self.store.writer()
        self.masker = Masker(load_redactor(self.store), self.known_values)
        self._redact = RedactStep(self.masker, self.writer)


def _portions(bundles: list[BundleDrafts]) -> Iterator[list[BundleDrafts]]:
    """Split a batch between bundles, so that no append keeps other writers waiting for long."""
    portion: list[BundleDrafts] = []
    events = 0
    for bundle in bundles:
        portion.append(bundle)
        events += len(bundle.drafts)
        if events >= _EVENTS_PER_APPEND:
            yield portion
            portion, events = [], 0
    if portion:
        yield portion
