"""Log records at the error level or above."""

from collections.abc import Iterator

from crumbs_core.model.event import Event
from crumbs_core.model.naming import message_shape
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Evidence
from crumbs_mcp._findings.groups import groups, times
from crumbs_mcp._render.labels import at
from crumbs_mcp._render.quoting import quote, value


def detect(case: Case) -> Iterator[Evidence]:
    # The numbered lines of a text log are evidence only among their neighbours, so they are not taken one by one.
    errors = [event for event in case.bundle.of_kind("log") if event.failed and "line" not in event.data]
    for group in groups(errors, lambda event: (event.service, message_shape(_message(event)))):
        event = group[0]
        attributes = event.mapping("attributes")
        details = [f"With {value(attributes)}"] if attributes else []
        yield Evidence(f"Error logged{at(event)}: {quote(_message(event), 300)}{times(group)}", 62, group, details)


def _message(event: Event) -> str:
    return event.text("message") or event.text("text") or event.name
