"""What changed in behaviour, as `get_drift` finds it."""

from dataclasses import dataclass

from crumbs_mcp._queries.drift import Drift, get_drift
from crumbs_mcp._render.parts import Part, parts
from crumbs_mcp._source import Source


@dataclass
class DriftReport:
    drift: Drift
    notes: list[list[Part]]


def drift(
    source: Source,
    agent: str | None = None,
    service: str | None = None,
    environment: str | None = None,
    baseline: str | None = None,
    recent: str | None = None,
) -> DriftReport:
    found = get_drift(source, agent=agent, service=service, environment=environment, baseline=baseline, recent=recent)
    return DriftReport(found, [parts(note) for note in found.notes])
