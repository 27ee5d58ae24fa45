"""Signs within a run that the application meant what looks like a fault."""

import re

from crumbs_core.model.event import Event
from crumbs_core.model.kinds import DbQuery, Http, HttpServer, Log
from crumbs_core.model.naming import is_write
from crumbs_mcp._runs.run import Run

_MISTAKE = re.compile(r"no such (?:table|column)|does not exist|syntax|lock|denied|time", re.IGNORECASE)


def is_refusal(run: Run, exception: Event) -> bool:
    """Whether an exception became a 4xx reply or a redirect, and the application did not log it as a problem."""
    if not isinstance(request := run.operation, HttpServer) or run.failed:
        return False
    records = _records_of(run, exception)
    if run.refused:
        return not any(record.failed for record in records)
    return (request.status_code or 0) >= 300 and not records


def is_minor(run: Run, exception: Event) -> bool:
    """Whether the application logged an exception only at the levels below a warning."""
    records = _records_of(run, exception)
    return bool(records) and all(record.level in ("debug", "info") for record in records)


def is_probe(run: Run, query: Event) -> bool:
    """Whether a query that failed was made to find out if it can succeed."""
    if not isinstance(query, DbQuery) or not query.has(Event.caller):
        return False
    if is_write(query):  # a form that comes back lets the database check its input
        return "Integrity" in query.error and _shows_page(run)
    if not query.caller:  # a library made it, and dealt with the outcome
        return True
    others_succeeded = any(other.caller == query.caller and not other.failed for other in run.queries)
    return not _MISTAKE.search(query.error) and (others_succeeded or not query.table)


def is_dry_run(run: Run, rollback: Event) -> bool:
    """Whether writes were undone although nothing had failed, as those are that a page only previews."""
    if DbQuery.reason.of(rollback) or any(event.failed for event in run.events):
        return False
    return _shows_page(run) or " TO " in DbQuery.statement.of(rollback).upper()


def _records_of(run: Run, exception: Event) -> list[Log]:
    return [record for record in run.of(Log) if record.exception == exception.name]


def _shows_page(run: Run) -> bool:
    """Whether the reply is a page. A form that has had its effect is answered with a redirect."""
    request = run.operation
    return Http.status_code.of(request) == 200 and "html" in str(Http.response_headers.of(request).get("content-type"))
