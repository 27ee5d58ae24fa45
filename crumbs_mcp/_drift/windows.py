"""Chooses the runs of the baseline and the recent window, and reads them as profiles."""

import zlib
from collections import Counter, defaultdict, deque
from dataclasses import asdict, dataclass, field, replace
from enum import Enum, auto
from typing import NamedTuple

from crumbs_core.errors import CrumbsError
from crumbs_core.model.bundle import Bundle
from crumbs_core.model.keys import deploy_key
from crumbs_core.model.times import format_time
from crumbs_core.storage.interface import Entry, Filter
from crumbs_mcp._drift.agent_features import add_agent_features
from crumbs_mcp._drift.profile import Profile
from crumbs_mcp._drift.service_features import BOOKKEEPING, add_service_features
from crumbs_mcp._source import Source

ENOUGH_RUNS = 20
"""With fewer in a window, a fall from 90% to 60% of runs is missed about as often as it is found."""
_RECENT_RUNS, _BASELINE_RUNS = 50, 200
_MAX_BUNDLES_PER_POPULATION = 5000
_MAX_POPULATIONS = 50

# Of a larger window a sample is read. It ends at the first limit on events, unless it has very few runs by then.
_MAX_RUNS = 1000
_EVENT_LIMIT, _HARD_EVENT_LIMIT = 150_000, 600_000
_MIN_RUNS_AT_EVENT_LIMIT = 100


class Unusable(Enum):
    """Why a bundle is left out."""

    UNFINISHED = auto()
    """The steps that it has yet to take would count as missing."""
    UNREADABLE = auto()
    NO_TIMES = auto()


@dataclass(frozen=True)
class Selector:
    """A window as the user gives it: a tag, a release, or the runs that began between two times."""

    tag: str | None = None
    release: str | None = None
    since: float | None = None
    until: float | None = None

    @property
    def is_label(self) -> bool:
        return bool(self.tag or self.release)


@dataclass
class Sample:
    """The runs that were read, the oldest first, and the number of bundles that they stand for."""

    runs: list[Profile] = field(default_factory=list)
    bundles: int = 0
    sampled: bool = False


class Population(NamedTuple):
    """Runs that are compared with each other. `owner` is their agent or service, where they were chosen by it."""

    owner: str | None
    baseline: Sample
    recent: Sample
    only_service: str | None = None
    """The one service whose part in these runs is compared. The others have windows of their own."""


@dataclass(frozen=True)
class Window:
    """The runs that were compared. If `sampled`, they were drawn from `bundles`."""

    runs: int
    bundles: int
    sampled: bool
    start: str | None
    end: str | None


def window_of(samples: list[Sample]) -> Window:
    runs = {run.id: run for sample in samples for run in sample.runs}.values()
    times = [format_time(run.started) for run in runs if run.started is not None]
    drawn_from = sum(sample.bundles for sample in samples if sample.sampled)
    return Window(
        len(runs), drawn_from or len(runs), drawn_from > 0, min(times, default=None), max(times, default=None)
    )


class _Owner(NamedTuple):
    agent: str | None
    service: str | None
    is_conversation: bool
    """This keeps an agent that has no name apart from its service's other work."""


class Sampler:
    """Reads the runs that a filter chooses."""

    def __init__(self, source: Source, chosen: Filter) -> None:
        self._source = source
        self._chosen = chosen
        self._profiles: dict[str, Profile | None] = {}
        self.left_out: Counter[Unusable] = Counter()
        self.unchecked = 0
        """How many agents and services there are beyond those that got windows."""

    def populations(self, baseline: Selector | None, recent: Selector | None) -> list[Population]:
        """No run is in both windows. A window that is not given lies next to the other, or else is all other runs."""
        if baseline and recent:
            old, new = _without_overlap(self._entries(baseline), self._entries(recent))
        elif recent:
            new = self._entries(recent)
            first = min((entry.overview.started for entry in new), default=recent.since)
            old = (self._others(new, Selector(until=first)) or self._others(new, Selector()))[:_MAX_RUNS]
        elif baseline:
            old = self._entries(baseline)
            last = max((entry.overview.started for entry in old), default=baseline.until)
            new = self._others(old, Selector(since=last))
            if not new and baseline.is_label:
                new = self._others(old, Selector())
        else:
            return self._default_populations()
        return [Population(None, self._sample(old, baseline), self._sample(new, recent))]

    def _default_populations(self) -> list[Population]:
        """Give each agent and service its own windows, so that the traffic of one cannot push another's runs out."""
        by_owner = self._entries_by_owner()
        # Those with a full window come first, and among them the last to be active.
        owners = sorted(by_owner, key=lambda owner: len(by_owner[owner]) < _RECENT_RUNS)
        self.unchecked = max(0, len(owners) - _MAX_POPULATIONS)
        populations = []
        for owner in owners[:_MAX_POPULATIONS]:
            runs = self._read(by_owner[owner], _RECENT_RUNS + _BASELINE_RUNS, need_times=True)
            if runs:
                split = max(len(runs) - _RECENT_RUNS, len(runs) // 2)
                baseline, recent = Sample(runs[:split], split), Sample(runs[split:], len(runs) - split)
                name = owner.agent or owner.service or self._chosen.service
                populations.append(Population(name, baseline, recent, owner.service))
        return populations

    def _entries_by_owner(self) -> dict[_Owner, deque[Entry]]:
        by_owner: dict[_Owner, deque[Entry]] = defaultdict(deque)
        limit = _MAX_BUNDLES_PER_POPULATION if self._chosen.agent else None
        for entry in self._source.entries(self._chosen, limit=limit):
            overview = entry.overview
            if overview.rerun_of:
                continue
            services: list[str | None] = [] if overview.agent or self._chosen.service else [*overview.services]
            for service in services or [None]:
                entries = by_owner[_Owner(overview.agent, service, overview.conversation or bool(overview.agent))]
                if len(entries) < _MAX_BUNDLES_PER_POPULATION:
                    entries.append(entry)
        return by_owner

    def _others(self, window: list[Entry], selector: Selector) -> list[Entry]:
        taken = {entry.id for entry in window}
        return [entry for entry in self._entries(selector) if entry.id not in taken]

    def _entries(self, selector: Selector) -> list[Entry]:
        entries = self._source.entries(replace(self._chosen, **asdict(selector)))
        # The filter also passes a bundle that began earlier and was still active.
        since = (selector.since or 0) - 1e-6
        return [entry for entry in entries if entry.overview.started >= since and not entry.overview.rerun_of]

    def _sample(self, entries: list[Entry], selector: Selector | None) -> Sample:
        unread = deque(sorted(entries, key=lambda entry: zlib.crc32(entry.id.encode())))  # a repeatable shuffle
        runs = self._read(unread, _MAX_RUNS, need_times=not (selector and selector.is_label))
        return Sample(runs, len(entries) if unread else len(runs), sampled=bool(unread))

    def _read(self, unread: deque[Entry], max_runs: int, *, need_times: bool) -> list[Profile]:
        """Take entries until there are enough usable runs, and return these, the oldest first."""
        runs: list[Profile] = []
        events = 0
        while unread and not _is_enough(len(runs), events, max_runs):
            batch: list[Entry] = []
            while unread and not _is_enough(len(runs) + len(batch), events, max_runs):
                batch.append(unread.popleft())
                events += batch[-1].overview.events
            self._load([entry for entry in batch if entry.id not in self._profiles], need_times)
            runs += [profile for entry in batch if (profile := self._profiles[entry.id])]
        return sorted(runs, key=lambda run: (run.started or 0, run.id))

    def _load(self, entries: list[Entry], need_times: bool) -> None:
        self._profiles |= dict.fromkeys(entry.id for entry in entries)
        finished = [entry for entry in entries if entry.overview.status != "incomplete"]
        if len(finished) < len(entries):
            self.left_out[Unusable.UNFINISHED] += len(entries) - len(finished)
        for bundle_id, bundle in self._source.scan(finished):
            profile = profile_of(bundle) if bundle else None
            if not bundle:
                self.left_out[Unusable.UNREADABLE] += 1
            elif profile and need_times and profile.started is None:
                self.left_out[Unusable.NO_TIMES] += 1
            else:
                self._profiles[bundle_id] = profile


def environments_by_runs(source: Source, chosen: Filter, windows: list[Selector]) -> list[str]:
    """Return the environments that have chosen runs, first the one whose smallest window is the largest.

    It is empty if the store has only one.
    """
    known = source.known("environment", _MAX_POPULATIONS)
    if len(known) < 2:
        return []
    sizes = {}
    for environment in known:
        filters = (replace(chosen, environment=environment, **asdict(one)) for one in windows or [Selector()])
        sizes[environment] = sorted(sum(source.reader.totals(one).by_status.values()) for one in filters)
    return sorted((one for one in known if any(sizes[one])), key=sizes.__getitem__, reverse=True)


def profile_of(bundle: Bundle) -> Profile | None:
    """Return None for a bundle that is not a run, such as one of deploys."""
    events = [event for event in bundle.events if not isinstance(event, BOOKKEEPING)]
    if not events:
        return None
    profile = Profile(bundle.id, min((event.ts for event in events if event.timed), default=None))
    add_agent_features(bundle, profile)
    add_service_features(bundle, profile)
    services = {scope.service for scope in profile.scopes}
    profile.deploy_keys = {deploy_key(one.service, one.environment) for one in events if one.service in services}
    return profile


def _is_enough(runs: int, events: int, max_runs: int) -> bool:
    event_limit = _EVENT_LIMIT if runs >= _MIN_RUNS_AT_EVENT_LIMIT else _HARD_EVENT_LIMIT
    return runs >= max_runs or events > event_limit


def _without_overlap(old: list[Entry], new: list[Entry]) -> tuple[list[Entry], list[Entry]]:
    """A run that is in both windows counts as recent, unless the baseline lies within the recent window."""
    old_ids, new_ids = {entry.id for entry in old}, {entry.id for entry in new}
    if old_ids and old_ids == new_ids:
        raise CrumbsError("baseline and recent hold the same runs. Give windows that differ, such as 7d and 1d.")
    if old_ids < new_ids:
        return old, [entry for entry in new if entry.id not in old_ids]
    return [entry for entry in old if entry.id not in new_ids], new
