"""Turns a `Filter` into SQL. The tallies tell first which labels it means, and how many bundles have them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

from crumbs_core.model.overview import STATUSES
from crumbs_core.model.routes import matching_routes
from crumbs_core.storage.interface import Filter, microseconds
from crumbs_core.storage.postgres.encoding import label, label_range, value_of
from crumbs_core.storage.postgres.rows import NAMED
from crumbs_core.storage.postgres.schema import LONG
from crumbs_core.storage.postgres.tallies import ALL
from crumbs_recorder._shared.ids import is_id_prefix

if TYPE_CHECKING:
    from crumbs_core.storage.postgres.database import Database

FAR_FUTURE = 2**62

_FEW = 2000
"""So many bundles are fetched by their label and then sorted. Among more, the newest are soon met in order of time."""
_SHORTEST_COMMIT = 7
_TALLIES = """
SELECT label, status, sum(bundles)::bigint, min(oldest), max(newest)
FROM unnest(%b::bytea[], %b::bytea[]) asked(low, high),
LATERAL (SELECT * FROM crumbs.tallies WHERE label BETWEEN low AND high OFFSET 0) found
GROUP BY 1, 2 HAVING sum(bundles) > 0
"""


class _Tally(NamedTuple):
    label: bytes
    status: str
    bundles: int
    oldest: int
    newest: int


@dataclass
class Scope:
    """The chosen bundles are `{source} b WHERE {where}`."""

    values: dict[str, Any]
    source: str = "crumbs.bundles"
    conditions: list[str] = field(default_factory=lambda: ["b.project = %(project)s"])
    narrow: bool = False
    """Whether `source` has only a few rows."""
    share: float = 1.0
    size: int = FAR_FUTURE
    """At most this share of the project's bundles is chosen, and at most so many."""
    counts: dict[str, int] | None = None
    """How many are chosen with each status, if the tallies tell."""

    @property
    def parts(self) -> list[str]:
        """Conditions that each have an index in order of time, and that together choose each bundle once."""
        common = " AND ".join(self.conditions)
        if "since" not in self.values or self.narrow:
            return [common]
        short = f"b.ended - b.started <= {LONG} AND b.started >= %(since)s - {LONG}"
        return [f"{common} AND {short}", f"{common} AND b.ended - b.started > {LONG}"]

    @property
    def where(self) -> str:
        return f"({' OR '.join(self.parts)})"


def bounded(seconds: float) -> int:
    """Return a time as microseconds that fit a `bigint`."""
    return microseconds(max(-1e12, min(seconds, 1e12)))


def scope_of(database: "Database", project: int, chosen: Filter) -> Scope | None:
    """Return None if the filter is known to choose nothing."""
    if chosen.status and chosen.status not in STATUSES:
        return None
    scope = Scope({"project": project})
    given = {
        "status": ("b.status = %(status)s", chosen.status or None),
        "since": ("b.ended >= %(since)s", None if chosen.since is None else bounded(chosen.since)),
        "until": ("b.started <= %(until)s", None if chosen.until is None else bounded(chosen.until)),
    }
    for name, (condition, value) in given.items():
        if value is not None:
            scope.conditions.append(condition)
            scope.values[name] = value
    if chosen.ids is not None:
        scope.values["ids"] = sorted(set(filter(is_id_prefix, chosen.ids)))
        scope.source, scope.narrow = NAMED, True
    wanted = _wanted_labels(project, chosen)
    if not wanted and (scope.narrow or not chosen.status):
        return scope
    everything = label(project, ALL)
    ranges = [(everything, everything), *(bounds for all_bounds, _ in wanted for bounds in all_bounds)]
    tallies = list(map(_Tally._make, database.rows(_TALLIES, [list(ends) for ends in zip(*ranges, strict=True)])))
    stored = [tally for tally in tallies if tally.label == everything]
    groups = [_pick(tallies, *one) for one in wanted]
    for number, group in enumerate(groups or [stored]):
        if not _restrict(scope, f"labels{number}" if groups else None, group, chosen.status):
            return None
    scope.share = scope.size / max(1, sum(tally.bundles for tally in stored))
    counted = [tally for group in groups or [stored] for tally in group]
    is_timeless = replace(chosen, since=None, until=None, ids=None) == chosen
    if is_timeless and len(groups) <= 1 and len({tally.label for tally in counted}) == 1:
        scope.counts = {tally.status: tally.bundles for tally in counted if chosen.status in (None, "", tally.status)}
    return scope


_Bounds = list[tuple[bytes, bytes]]
_Choice = Callable[[list[str]], list[str]]


def _wanted_labels(project: int, chosen: Filter) -> list[tuple[_Bounds, _Choice]]:
    """Return for each field the bounds of the labels that it may mean, and a function that picks among their values."""

    def exactly(text: str) -> tuple[bytes, bytes]:
        return label(project, text), label(project, text)

    exact = ("tag", "service", "environment", "agent", "session")
    wanted: list[tuple[_Bounds, _Choice]] = [
        ([exactly(f"{name}|{value}")], list) for name in exact if (value := getattr(chosen, name))
    ]
    if release := chosen.release:
        last = f"{release}g" if len(release) >= _SHORTEST_COMMIT else release
        commits = label(project, f"commit|{release}"), label(project, f"commit|{last}")
        wanted.append(([exactly(f"release|{release}"), commits], list))
    if route := chosen.route:
        wanted.append(([label_range(project, "route|")], lambda routes: matching_routes(route, routes)))
    if chosen.project:
        part = f"/{chosen.project.strip('/')}/"
        wanted.append(([label_range(project, "project|")], lambda paths: [one for one in paths if part in f"/{one}/"]))
    return wanted


def _pick(tallies: list[_Tally], bounds: _Bounds, choose: _Choice) -> list[_Tally]:
    within = [tally for tally in tallies if any(low <= tally.label <= high for low, high in bounds)]
    values = set(choose([value_of(tally.label) for tally in within]))
    return [tally for tally in within if value_of(tally.label) in values]


def _restrict(scope: Scope, name: str | None, group: list[_Tally], status: str | None) -> bool:
    """Keep the bundles that have any of a group's labels. Return whether there are any."""
    if not (fitting := [tally for tally in group if status in (None, "", tally.status)]):
        return False
    scope.size = min(scope.size, sum(tally.bundles for tally in fitting))
    if name:
        oldest, newest = min(tally.oldest for tally in fitting), max(tally.newest for tally in fitting)
        scope.values[name] = sorted({tally.label for tally in group})
        scope.conditions += [f"b.labels && %({name})b::bytea[]", f"b.started BETWEEN {oldest} AND {newest}"]
        if not scope.narrow and sum(tally.bundles for tally in group) <= _FEW:
            scope.source = f"(SELECT * FROM crumbs.bundles WHERE labels && %({name})b::bytea[] OFFSET 0)"
            scope.narrow = True
    return True
