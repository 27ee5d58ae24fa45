"""Decides whether a process that has started is a deploy. Only the server sees all the hosts that run a service."""

import time
from collections.abc import Iterator
from typing import Any

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event, text_of
from crumbs_core.model.keys import deploy_key
from crumbs_core.model.kinds import Deploy, Work
from crumbs_core.model.origin import NO_ENVIRONMENT
from crumbs_core.model.repeats import version_of
from crumbs_core.storage.interface import Filter, KeyQuery, Reader, RedactedEvent
from crumbs_core.storage.remote.batches import IF_CHANGED, SentEvent
from crumbs_recorder._shared.ids import digest_id

_VERSION_FIELDS = ("commit", "dirty", "release")
_RUNS_READ = 10
_STILL_RUNNING_SECONDS = 300
_LATEST_TIME = 2**37
_CLOCK_TOLERANCE_SECONDS = 60


def is_proposed(sent: SentEvent) -> bool:
    return sent.event.fields["kind"] == "deploy" and IF_CHANGED in sent.event.fields["data"]


def decide(reader: Reader, proposed: RedactedEvent) -> SentEvent | None:
    """Return the deploy to store, if it is one. Servers that decide at the same moment give it the same ids."""
    fields, began = proposed.fields, proposed.ts
    if began is None or not 0 < began < _LATEST_TIME:
        return None
    began = began if began < _soon() else time.time()
    data = {name: value for name, value in fields["data"].items() if name != IF_CHANGED}
    version = version_of(Deploy({"seq": 1, "ts": "1970-01-01T00:00:00Z", "kind": "deploy", "data": data}))
    history = _History(reader, fields.get("service") or None, fields.get("environment") or None)
    latest_id, latest = history.latest_deploy()
    previous = latest or next(history.runs(until=began), None)
    if not version or not previous or version_of(previous) == version or (latest and latest.ts >= began):
        return None
    if latest and _is_replaced_version(latest, data) and history.has_run(version, after=latest.ts, before=began):
        return None
    data |= {f"previous_{name}": value for name in _VERSION_FIELDS if (value := text_of(previous.data.get(name)))}
    bundle = digest_id(repr([history.key, version, latest_id]))
    return SentEvent(bundle, RedactedEvent(bundle[:16], began, fields | {"data": data}, proposed.attachment))


def _soon() -> float:
    """A later time comes from a wrong clock. As that of the last deploy, it would keep all others out until then."""
    return time.time() + _CLOCK_TOLERANCE_SECONDS


def _is_replaced_version(latest: Event, data: dict[str, Any]) -> bool:
    return all(latest.data.get(f"previous_{name}") == data.get(name) for name in _VERSION_FIELDS)


class _History:
    """What a store has of one service in one environment."""

    def __init__(self, reader: Reader, service: str | None, environment: str | None) -> None:
        self._reader, self._service, self._environment = reader, service, environment
        self.key = deploy_key(service, environment)

    def latest_deploy(self) -> tuple[str, Event | None]:
        self._reader.catch_up()
        for found in self._reader.lookup([KeyQuery(self.key, before=_soon(), limit=1)])[0]:
            return found.bundle, next((event for event in self._events(found.bundle) if event.seq == found.seq), None)
        return "", None

    def has_run(self, version: list[str], *, after: float, before: float) -> bool:
        """Whether a version still serves beside the one that replaces it, as it does during a rolling deploy."""
        commit, _, release = version
        runs = self.runs(since=max(after, before - _STILL_RUNNING_SECONDS), until=before, release=release or commit)
        return any(version_of(run) == version for run in runs)

    def runs(self, *, until: float, since: float | None = None, release: str | None = None) -> Iterator[Event]:
        """Yield the service's latest operations that name their code, the newest first."""
        environment = self._environment or NO_ENVIRONMENT
        chosen = Filter(service=self._service, environment=environment, release=release, since=since, until=until)
        for entry in self._reader.entries(chosen, limit=_RUNS_READ):
            for event in reversed(self._events(entry.id)):
                is_own = (event.service, event.environment) == (self._service, self._environment)
                if is_own and isinstance(event, Work) and event.ts < until and version_of(event):
                    yield event

    def _events(self, bundle_id: str) -> list[Event]:
        bundle = self._reader.load([bundle_id]).get(bundle_id)
        return list(bundle.events) if isinstance(bundle, Bundle) else []
