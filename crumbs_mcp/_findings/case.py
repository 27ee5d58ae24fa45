"""What a detector is given."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar, cast

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_core.model.kinds import HttpServer, Test
from crumbs_core.model.naming import is_operation
from crumbs_mcp._findings.code import Hunk
from crumbs_mcp._findings.finding import Excuse, Finding
from crumbs_mcp._runs.run import Run
from crumbs_mcp._source import Source

T = TypeVar("T")
_RUNS_PER_BUNDLE = 3


@dataclass(frozen=True)
class Analysers:
    """What the products contribute to an analysis. They reach each other only through this."""

    detectors: Sequence[Callable[["Case"], Iterable[Finding]]]
    commit_authors: Callable[["Case", str, Sequence[Hunk]], Sequence[object]]
    """Given a commit's id and hunks, returns facts about the coding agents' runs that wrote them."""
    excuse: Callable[["Case", Finding], Excuse | None] = lambda case, finding: None
    """Says why a finding is not to be counted."""


_NO_ANALYSERS = Analysers((), lambda case, commit, hunks: ())


class Case:
    """The bundle under analysis, and the store around it."""

    def __init__(
        self, source: Source, bundle: Bundle, analysers: Analysers = _NO_ANALYSERS, focus: Event | None = None
    ) -> None:
        self.source = source
        self.bundle = bundle
        self.analysers = analysers
        self.focus = focus
        """The operation in question, if this case was opened from another one. Such a case opens no further ones."""
        self._derived: dict[Hashable, Any] = {}

    @cached_property
    def runs(self) -> list[Run]:
        """The run that titles the bundle, and the first few requests below it that ended the same way."""
        bundle, head = self.bundle, self.focus or self.bundle.head
        if not head or not is_operation(head) or bundle.overview.agent:
            return []
        if self.focus or isinstance(head, Test):
            return [Run(bundle, head)]
        # A trace may start in the browser or a gateway: the requests below it are what can be compared.
        requests = [e for e in bundle.of(HttpServer) if e is not head and e.failed == head.failed]
        return [Run(bundle, operation) for operation in [head, *requests][:_RUNS_PER_BUNDLE]]

    def derived(self, derive: Callable[..., T], *arguments: Hashable) -> T:
        """Return `derive(self, *arguments)`, which is computed once for all detectors and sections."""
        if (derive, arguments) not in self._derived:
            self._derived[derive, arguments] = derive(self, *arguments)
        return cast(T, self._derived[derive, arguments])
