"""From two windows as a user writes them to the profiles of their runs."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field, replace
from typing import NamedTuple

from crumbs_core.errors import CrumbsError
from crumbs_core.model.bundle import Bundle
from crumbs_core.storage.interface import Entry, Filter
from crumbs_mcp._drift.agents import profile_agent
from crumbs_mcp._drift.profile import Profile
from crumbs_mcp._drift.services import NO_BEHAVIOUR, profile_services
from crumbs_mcp._render import phrases
from crumbs_mcp._render.quoting import quote
from crumbs_mcp._source import Source

RECENT_RUNS, BASELINE_RUNS = 50, 200
MOST_RUNS, MOST_EVENTS = 1000, 150_000
"""Of a larger window, a sample is read."""
_LOOKED_AT = 5000  # bundles, in the search for the runs of a default window
_MOST_POPULATIONS = 50


@dataclass(frozen=True)
class Selector:
    """A window: a tag, a release, or the runs that began between two times."""

    tag: str | None = None
    release: str | None = None
    since: float | None = None
    until: float | None = None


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


class Sampler:
    """Reads the runs that a filter chooses."""

    def __init__(self, source: Source, chosen: Filter) -> None:
        self._source = source
        self._chosen = chosen
        self.left_out: Counter[str] = Counter()
        """How many bundles could not be used, by reason."""
        self.unchecked = 0
        """How many agents and services there are beyond those that got windows."""
        self._profiles: dict[str, Profile | None] = {}

    def samples(self, baseline: Selector | None, recent: Selector | None) -> list[Population]:
        """No run is in two windows. A window that is not given lies next to the other."""
        if baseline and recent:
            old, new = _apart(self._entries(baseline), self._entries(recent))
        elif recent:
            new = self._entries(recent)
            first = min((entry.overview.started for entry in new), default=recent.since)
            old = self._beside(new, Selector(until=first))[:MOST_RUNS]
        elif baseline:
            old = self._entries(baseline)
            last = max((entry.overview.started for entry in old), default=baseline.until)
            new = self._beside(old, Selector(since=last), instead=bool(baseline.tag or baseline.release))
        else:
            return self._newest()
        return [Population(None, self._sample(old, baseline), self._sample(new, recent))]

    def _newest(self) -> list[Population]:
        """Give each agent and service its own windows, so that the traffic of one cannot push another's runs out."""
        members: dict[tuple[str | None, str | None, bool], list[Entry]] = defaultdict(list)
        for entry in self._source.entries(self._chosen, limit=_LOOKED_AT if self._chosen.agent else None):
            overview = entry.overview
            services: list[str | None] = [None] if overview.agent or self._chosen.service else [*overview.services]
            for service in services or [None]:  # an agent that has no name is kept apart from its service's other work
                group = members[overview.agent, service, overview.conversation or bool(overview.agent)]
                if len(group) < _LOOKED_AT:
                    group.append(entry)
        keys = sorted(members, key=lambda key: len(members[key]) < RECENT_RUNS)  # and then the last to be active
        self.unchecked = max(0, len(keys) - _MOST_POPULATIONS)
        populations = []
        for key in keys[:_MOST_POPULATIONS]:
            agent, service, _ = key
            runs = sorted(self._read(members[key], need_times=True, most=RECENT_RUNS + BASELINE_RUNS), key=_by_time)
            split = len(runs) - min(RECENT_RUNS, (len(runs) + 1) // 2)
            if runs:
                windows = Sample(runs[:split], split), Sample(runs[split:], len(runs) - split)
                populations.append(Population(agent or service or self._chosen.service, *windows, service))
        return populations

    def _beside(self, window: list[Entry], side: Selector, instead: bool = True) -> list[Entry]:
        """The runs on one side of a window or, `instead` of none, all others."""
        taken = {entry.id for entry in window}
        found = [entry for entry in self._entries(side) if entry.id not in taken]
        return found if found or not instead else [e for e in self._entries(Selector()) if e.id not in taken]

    def _entries(self, selector: Selector) -> list[Entry]:
        if selector.tag and not self._source.entries(Filter(tag=selector.tag), limit=1):
            raise unknown("tag", selector.tag, self._source.known("tag", phrases.NAMES_SHOWN + 1), self._source)
        chosen = replace(self._chosen, **asdict(selector))
        entries = self._source.entries(chosen)
        if selector.release:
            if not entries and not self._source.entries(Filter(release=selector.release), limit=1):
                releases = self._source.known("release", phrases.NAMES_SHOWN + 1)
                raise unknown("release", selector.release, releases, self._source)
            return entries
        return [entry for entry in entries if entry.overview.started >= (selector.since or 0) - 1e-6]

    def _sample(self, entries: list[Entry], selector: Selector | None) -> Sample:
        shuffled = iter(sorted(entries, key=lambda entry: zlib.crc32(entry.id.encode())))
        by_label = bool(selector and (selector.tag or selector.release))
        runs = sorted(self._read(shuffled, need_times=not by_label, most=MOST_RUNS), key=_by_time)
        sampled = next(shuffled, None) is not None
        return Sample(runs, len(entries) if sampled else len(runs), sampled)

    def _read(self, entries: Iterable[Entry], *, need_times: bool, most: int) -> Iterator[Profile]:
        runs = events = 0
        for entry in entries:
            if entry.id not in self._profiles:
                self._profiles[entry.id] = self._profile(entry, need_times)
            if profile := self._profiles[entry.id]:
                runs += 1
                yield profile
            events += entry.overview.events
            # However large the runs are, enough are read to compare.
            if runs == most or (events > MOST_EVENTS and runs >= 2 * RECENT_RUNS) or events > 4 * MOST_EVENTS:
                return

    def _profile(self, entry: Entry, need_times: bool) -> Profile | None:
        if entry.overview.status == "incomplete":  # the steps that it has yet to take would count as missing
            self.left_out["unfinished"] += 1
            return None
        [(_, bundle)] = self._source.scan([entry])
        if not bundle:
            self.left_out["unreadable"] += 1
            return None
        profile = profile_run(bundle)
        if profile and need_times and profile.started is None:
            self.left_out["without times of their own (compare those by tag)"] += 1
            return None
        return profile


def profile_run(bundle: Bundle) -> Profile | None:
    """None for a bundle that is no run, such as one of deploys."""
    events = [event for event in bundle.events if event.kind not in NO_BEHAVIOUR]
    if not events:
        return None
    profile = Profile(bundle.id, min((event.ts for event in events if event.timed), default=None))
    profile_agent(bundle, profile)
    profile_services(bundle, profile)
    return profile


def unknown(what: str, given: str, known: list[str], source: Source) -> CrumbsError:
    """The error for a name that no run has."""
    names = phrases.some_names(known)
    return CrumbsError(f"No run in {source.place} has the {what} {quote(given, 60)}. Recorded {what}s: {names}.")


def _apart(old: list[Entry], new: list[Entry]) -> tuple[list[Entry], list[Entry]]:
    """A run that is in both windows counts as recent, unless the baseline lies within the recent window."""
    old_ids, new_ids = {entry.id for entry in old}, {entry.id for entry in new}
    if old_ids and old_ids == new_ids:
        raise CrumbsError("baseline and recent hold the same runs. Give windows that differ, such as 7d and 1d.")
    if old_ids < new_ids:
        return old, [entry for entry in new if entry.id not in old_ids]
    return [entry for entry in old if entry.id not in new_ids], new


def _by_time(run: Profile) -> tuple[float, str]:
    return run.started or 0, run.id
