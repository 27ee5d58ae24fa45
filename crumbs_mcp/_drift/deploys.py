"""Finds the deploys that may explain a change."""

from dataclasses import dataclass

from crumbs_core.model.kinds import Deploy
from crumbs_core.model.times import format_time
from crumbs_core.storage.interface import KeyQuery
from crumbs_mcp._drift.changes import DriftChange
from crumbs_mcp._drift.profile import Profile
from crumbs_mcp._source import Source

_MAX_DEPLOYS_PER_SERVICE = 50


@dataclass(frozen=True)
class DriftDeploy:
    """A deploy of one of the services, within the time that the windows span."""

    time: str
    service: str | None
    release: str | None
    commit: str | None
    id: str
    seq: int


def deploys_during(source: Source, runs: list[Profile]) -> list[DriftDeploy]:
    times = [run.started for run in runs if run.started is not None]
    if not times:
        return []
    keys = {key for run in runs for key in run.deploy_keys}
    queries = [KeyQuery(key, before=max(times) + 1, after=min(times), limit=_MAX_DEPLOYS_PER_SERVICE) for key in keys]
    references = [reference for answer in source.lookup(queries) for reference in answer]
    deploys = [
        DriftDeploy(
            format_time(event.ts), event.service, event.release or None, event.commit or None, bundle.id, event.seq
        )
        for bundle, event in source.referenced(references)
        if isinstance(event, Deploy)
    ]
    return sorted(deploys, key=lambda deploy: (deploy.time, deploy.id, deploy.seq))


def deploy_at_onset(change: DriftChange, deploys: list[DriftDeploy]) -> DriftDeploy | None:
    """Return the last deploy of a change's service within the time in which the change began."""
    if not change.onset_range:
        return None
    start, end = change.onset_range
    candidates = [deploy for deploy in deploys if deploy.service == change.service and start <= deploy.time <= end]
    return candidates[-1] if candidates else None
