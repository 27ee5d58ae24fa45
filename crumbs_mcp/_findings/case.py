"""What a detector or a section is given."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, TypeVar, cast

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_core.storage.files.index.catalog import Catalog
from crumbs_mcp._findings.finding import Evidence
from crumbs_mcp._render.budget import Budget
from crumbs_mcp._source import Source

T = TypeVar("T")


class Case:
    """The bundle in question, and the store around it."""

    def __init__(
        self,
        source: Source,
        bundle: Bundle,
        budget: Budget,
        focus: Event | None = None,
        detectors: Sequence[Callable[["Case"], Iterable[Evidence]]] = (),
    ) -> None:
        self.source = source
        self.bundle = bundle
        self.budget = budget
        self.detectors = detectors
        self.focus = focus
        """For a case that is opened from another one, its operation. Such a case opens no further ones."""
        self.consulted: Catalog | None = None
        """The catalog, if the analysis has looked at other bundles."""
        self._derived: dict[Hashable, Any] = {}

    @property
    def catalog(self) -> Catalog:
        """The way to other bundles. While it is being rebuilt it knows only the newest, and the summary says so."""
        self.consulted = self.consulted or self.source.catalog(wait=False)
        return self.consulted

    def derived(self, derive: Callable[..., T], *arguments: Hashable) -> T:
        """The result of a function of this case, worked out once for all who need it."""
        if (derive, arguments) not in self._derived:
            self._derived[derive, arguments] = derive(self, *arguments)
        return cast(T, self._derived[derive, arguments])
