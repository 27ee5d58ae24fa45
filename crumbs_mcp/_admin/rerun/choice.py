"""Chooses the request or test that a bundle's rerun repeats."""

from contextlib import suppress

from crumbs_core.errors import CrumbsError
from crumbs_core.model.bundle import Bundle
from crumbs_core.model.kinds import Http, HttpServer, Process, Test
from crumbs_mcp._queries.arguments import event_argument
from crumbs_mcp._render import phrases
from crumbs_mcp._render.quoting import name, quote
from crumbs_mcp._runs.run import Run
from crumbs_mcp._source import Source, UnknownBundle

_MAX_TESTS_READ = 50


def chosen_run(source: Source, id: str, event: str | None = None) -> Run:
    """Return the run to repeat. For a rerun that is its original, and for a test command its one failed test."""
    bundle = source.bundle(id)
    if bundle.overview.rerun_of and not event:
        with suppress(UnknownBundle):
            bundle = source.bundle(bundle.overview.rerun_of)
    short = source.short(bundle.id)
    if bundle.received_in_part:
        raise CrumbsError(f"Bundle {short} is only an excerpt, which lacks its input. Rerun the ticket's own bundle.")
    chosen = event_argument(bundle, event, "--event") if event else bundle.head
    failed_inside = [one for one in bundle.of(HttpServer, Test) if one.failed]
    if not event and not isinstance(chosen, Http | Test) and len(failed_inside) == 1:  # as in a report of tests
        [chosen] = failed_inside
    if isinstance(chosen, Http | Test):
        if Http.method.of(chosen) == "WEBSOCKET" or "upgrade" in Http.request_headers.of(chosen):
            raise CrumbsError(f"Bundle {short} is a WebSocket, whose messages are not all recorded. Use your client.")
        return Run(bundle, chosen)
    if isinstance(chosen, Process) and (tests := _failed_tests(source, bundle)):
        if len(tests) == 1:
            return tests[0]
        listed = phrases.listed((f"{source.short(one.bundle.id)} ({name(one.operation.name)})" for one in tests), 8)
        raise CrumbsError(f"Bundle {short} is a command in which several tests failed. Rerun one of them: {listed}.")
    what = f"Event e{chosen.seq} of bundle {short}" if event and chosen else f"Bundle {short}"
    title = quote(chosen.name if event and chosen else bundle.overview.name, 80)
    if inside := sorted(bundle.of(HttpServer, Test), key=lambda one: not one.failed):
        step = f"Choose one inside it, such as {name(inside[0].name)} with --event e{inside[0].seq}."
    else:
        step = f"Run it yourself under `crumbs run`; `crumbs summary {short}` then says whether it has passed since."
    raise CrumbsError(f"{what}, {title}, is neither a request nor a test, so it cannot be rerun. {step}")


def _failed_tests(source: Source, command: Bundle) -> list[Run]:
    linked = [cid for event in command.events for cid, _ in event.links][:_MAX_TESTS_READ]
    bundles = source.others(linked).values()
    return [Run(one, one.head) for one in bundles if isinstance(one.head, Test) and one.head.failed]
