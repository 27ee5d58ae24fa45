"""The arguments that choose bundles, which listing and searching share."""

from typing import Annotated, TypedDict

from crumbs_core.errors import CrumbsError
from crumbs_core.model.overview import STATUSES
from crumbs_core.storage.interface import Filter
from crumbs_mcp._queries.arguments import text_argument, time_argument
from crumbs_mcp._queries.declaration import Argument
from crumbs_mcp._render import phrases
from crumbs_mcp._render.quoting import quote
from crumbs_mcp._source import Source


class Filters(TypedDict, total=False):
    """A `Filter` as a user writes it."""

    status: Annotated[str | None, Argument("Only bundles that are failed, ok or incomplete.")]
    route: Annotated[str | None, Argument("Only requests to this route or path, such as /orders or 'POST /orders/7'.")]
    tag: Annotated[str | None, Argument("Only bundles with this tag.")]
    service: Annotated[str | None, Argument("Only bundles in which this service took part.")]
    environment: Annotated[str | None, Argument("Only this environment's bundles, such as staging, or none.")]
    agent: Annotated[str | None, Argument("Only this agent's runs.")]
    session: Annotated[str | None, Argument("Only this session's bundles.")]
    project: Annotated[str | None, Argument("Only coding runs in this folder, given by its path or name.")]
    since: Annotated[
        str | None,
        Argument("RFC 3339, a date, or an age such as 2h.", metavar="TIME", tool_help="time, date or age (2h)"),
    ]
    until: Annotated[str | None, Argument("As --since.", metavar="TIME")]


def read_filters(filters: Filters) -> Filter:
    """Raises `CrumbsError` for a value that no bundle could match."""
    status = filters.get("status") or None
    if status == "error":  # what a failed event's status is called
        status = "failed"
    if status and status not in STATUSES:
        raise CrumbsError(f"status must be one of {', '.join(STATUSES)}; not {quote(status, 40)}.")
    return Filter(
        status=status,
        route=text_argument(filters.get("route"), "route"),
        tag=text_argument(filters.get("tag"), "tag"),
        service=text_argument(filters.get("service"), "service"),
        environment=text_argument(filters.get("environment"), "environment"),
        agent=text_argument(filters.get("agent"), "agent"),
        session=text_argument(filters.get("session"), "session"),
        project=text_argument(filters.get("project"), "project"),
        since=time_argument(filters.get("since"), "since"),
        until=time_argument(filters.get("until"), "until", end_of_day=True),
    )


def as_arguments(filters: Filters) -> dict[str, str | None]:
    """The filters in a fixed order, for the call that gets the next page."""
    return {name: text_argument(str(filters.get(name) or ""), name) for name in Filters.__annotations__}


def nothing_matches(source: Source, chosen: Filter, what: str = "bundle") -> str:
    """An empty answer, which names the store and the values that a filter could have had."""
    if not source.reader.latest():
        return source.nothing_recorded()
    text = f"No {what} in {source.place} matches."
    for label in ("route", "tag", "service", "environment", "agent", "session", "project"):
        if (wanted := getattr(chosen, label)) and not source.reader.entries(Filter(**{label: wanted}), limit=1):
            text += f" Recorded {label}s: {phrases.some_names(source.known(label, phrases.NAMES_SHOWN + 1))}."
    if given := [label for label, value in vars(chosen).items() if value is not None]:
        text += f" Change or leave out {' or '.join(given)}."
    return text
