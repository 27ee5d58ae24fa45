"""Answers about many bundles."""

from typing import Any

from crumbs_core.model.overview import Overview
from crumbs_core.storage.interface import Filter
from crumbs_mcp._queries.arguments import text_argument, time_argument
from crumbs_mcp._queries.drift import Drift, get_drift
from crumbs_mcp._queries.listing import Listing, list_bundles
from crumbs_mcp._queries.search import Matches, search_events
from crumbs_mcp._render.budget import MAX_TOKENS
from crumbs_mcp._source import Source

_PAGE, _FACETS, _LANE_RUNS, _REPEATS = 50, 200, 1000, 200
_Text = str | None


def card(bundle_id: str, overview: Overview) -> dict[str, Any]:
    """What the page says of a bundle wherever it names one. Times are in epoch milliseconds."""
    labels = ("status", "title", "name", "events", "service", "agent", "session", "project", "tags")
    times = {"started": overview.started * 1000, "ended": overview.ended * 1000}
    return {"id": bundle_id} | times | {label: getattr(overview, label) for label in labels}


def facets(source: Source) -> dict[str, Any]:
    """The values that the filters can take."""
    known = source.reader.facets(("service", "agent", "project", "tag"), _FACETS)
    return {field: sorted(values) for field, values in known.items()} | {
        "statuses": source.reader.totals(Filter()).by_status,
        "store": source.place,
    }


def listing(
    source: Source,
    status: _Text = None,
    tag: _Text = None,
    service: _Text = None,
    agent: _Text = None,
    session: _Text = None,
    since: _Text = None,
    cursor: _Text = None,
) -> Listing:
    return list_bundles(
        source,
        status=status,
        tag=tag,
        service=service,
        agent=agent,
        session=session,
        since=since,
        cursor=cursor,
        limit=_PAGE,
        max_tokens=MAX_TOKENS,
    )


def repeats(source: Source, id: str) -> list[dict[str, Any]]:
    """The newest bundles that failed as this one did."""
    overview = source.bundle(id).overview
    failed = source.entries(Filter(status="failed", service=overview.service))
    return [card(e.id, e.overview) for e in failed if e.overview.signature == overview.signature][:_REPEATS]


def search(
    source: Source,
    query: str = "",
    tag: _Text = None,
    agent: _Text = None,
    project: _Text = None,
    since: _Text = None,
    cursor: _Text = None,
) -> Matches:
    return search_events(
        source,
        query,
        tag=tag,
        agent=agent,
        project=project,
        since=since,
        cursor=cursor,
        limit=_PAGE,
        max_tokens=MAX_TOKENS,
    )


def lanes(source: Source, agent: _Text = None, project: _Text = None, since: _Text = None) -> dict[str, Any]:
    """The newest runs that were imported from the transcripts of coding agents."""
    earliest = time_argument(since, "since")
    runs = []
    for name in [text_argument(agent, "agent")] if agent else source.known("agent", _FACETS):
        chosen = Filter(agent=name, project=text_argument(project, "project"), since=earliest)
        entries = source.entries(chosen, limit=_LANE_RUNS + 1)
        openings = source.reader.first_events([entry.id for entry in entries])
        for entry in entries:
            about = openings[entry.id].data if entry.id in openings else {}
            if "transcript" in about:
                runs.append(card(entry.id, entry.overview) | {"subagent": bool(about.get("subagent_of"))})
    runs.sort(key=lambda run: (run["started"], run["id"]))
    return {"runs": runs[-_LANE_RUNS:], "cut": len(runs) > _LANE_RUNS}


def drift(
    source: Source, agent: _Text = None, service: _Text = None, baseline: _Text = None, recent: _Text = None
) -> Drift:
    return get_drift(source, agent=agent, service=service, baseline=baseline, recent=recent)
