"""The callers of the leading suspects. A call may be unusual only because its caller should not have made it."""

import math
from collections.abc import Iterator, Mapping

from crumbs_mcp._debugging.execution.contrast import Contrast
from crumbs_mcp._debugging.execution.facts import CalledSuspect, CallPlace, Evidence

_LEADING = 3
_CALLERS_SHARE = 0.3
"""The share of a suspect's odds that is added to those of its caller."""


def find(
    contrast: Contrast, log_odds: Mapping[str, float], suspect_calls: Mapping[str, CallPlace | None]
) -> Iterator[Evidence]:
    """Yield evidence whose strength is what a caller's log-odds gain. A caller gains from one suspect only."""
    named: set[str] = set()
    calls = {call.place: call for call in contrast.execution.calls}
    for id in sorted(log_odds, key=lambda id: -log_odds[id])[:_LEADING]:
        call = calls.get(place) if (place := suspect_calls[id]) else None
        if not call or call.record.raised:  # the stack names those callers
            continue
        if call.parent and (caller := call.parent.function).id in log_odds.keys() - {id, *named}:
            named.add(caller.id)
            gain = math.log1p(_CALLERS_SHARE * math.exp(log_odds[id] - log_odds[caller.id]))
            facts = CalledSuspect(call.function.function)
            yield Evidence(caller.id, call.record.line or caller.line, facts, gain, call.parent.place)
