"""Requests and WebSockets whose client left before their end."""

from collections.abc import Iterator

from crumbs_core.model.naming import step_name
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Evidence
from crumbs_mcp._findings.groups import groups, times
from crumbs_mcp._render.labels import label


def detect(case: Case) -> Iterator[Evidence]:
    left = [event for event in case.bundle.of_kind("http.server") if event.data.get("disconnected") is True]
    for group in groups(left, lambda event: (event.service, step_name(event))):
        how = "without a proper close" if group[0].number("status_code") == 101 else "before the reply was complete"
        yield Evidence(f"The client of {label(group[0])} disconnected {how}{times(group)}", 56, group, apart=True)
