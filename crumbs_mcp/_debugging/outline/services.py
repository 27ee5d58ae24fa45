"""The way that a run took through its services."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.callees import Node
from crumbs_core.model.event import Event
from crumbs_core.model.topology import Call, calls_of, topology


class Stop(NamedTuple):
    node: Node
    failed: bool
    """It failed, and not because the next service did."""


def service_path(bundle: Bundle, blamed: Event | None) -> list[Stop]:
    """Follow the calls to a blamed event, then those that failed, then the slowest. It is empty for one service."""
    if len(bundle.overview.services) < 2:
        return []
    environment = bundle.overview.environment
    calls = list(_followed(bundle, list(calls_of(bundle, environment)), blamed))
    if not calls:
        return []
    first = calls[0].caller
    uses = topology(bundle, environment).instances
    stops = [Stop(first, any(use.failed for instance, use in uses.items() if instance.service == first.name))]
    for call in calls:
        if call.callee != stops[-1].node:
            stops.append(Stop(call.callee, call.failed))
        elif call.failed:
            stops[-1] = Stop(call.callee, True)
    if failed := [place for place, stop in enumerate(stops) if stop.failed]:
        second = [place for place, stop in enumerate(stops) if stop.node.kind == "service"][:2]
        last = failed[-1] + any(stop.node.kind != "service" for stop in stops[failed[-1] + 1 :][:1])
        stops = stops[: max([last, *second]) + 1]
    if len({stop.node for stop in stops if stop.node.kind == "service"}) < 2:
        return []
    passed_on = [after.failed and after.node.kind == "service" for _, after in pairwise(stops)]
    return [Stop(node, failed and not on) for (node, failed), on in zip(stops, [*passed_on, False], strict=True)]


def _followed(bundle: Bundle, calls: list[Call], blamed: Event | None) -> Iterator[Call]:
    within = _calls_within(bundle, calls)
    to_blamed = {blamed, *bundle.ancestors(blamed)} if blamed else set()
    has_failed = bundle.overview.status != "ok"

    def weight(call: Call) -> tuple[bool, bool, bool, bool, float]:
        goes_on = call.callee.kind == "service" or call in within
        # Of the calls that end here, the last is the nearest to a failure. Of the others, the slowest matters most.
        measure = call.event.duration_ms or 0 if goes_on or not has_failed else call.event.ts
        is_lasting = call.callee.kind != "cache"
        return call.event in to_blamed, call.failed == has_failed, goes_on, is_lasting, measure

    # The first call must leave the first service, or the path would name only that.
    choices = [call for call in within[None] if call.callee.kind == "service" or call in within]
    while choices:
        yield (call := max(choices, key=weight))
        choices = within.pop(call, [])


def _calls_within(bundle: Bundle, calls: list[Call]) -> dict[Call | None, list[Call]]:
    """Return the calls that were made directly within each call, and under None the outermost."""
    within: dict[Call | None, list[Call]] = defaultdict(list)
    around: dict[str, Call | None] = {call.event.id: call for call in calls}
    previous = None
    for call in calls:
        if previous and previous.event is call.event:
            within[previous].append(call)
        else:
            passed, parent = [], bundle.by_id.get(call.event.parent or "")
            while parent and parent.id not in around:
                passed.append(parent.id)
                around[parent.id] = None
                parent = bundle.by_id.get(parent.parent or "")
            outer = around[parent.id] if parent else None
            around |= dict.fromkeys(passed, outer)
            within[outer].append(call)
        previous = call
    return within
