"""What the page can ask.

Each function takes a `Source` and its arguments as text. The page's TypeScript types are generated from the return
types, so run `make javascript` after changing one.
"""

from collections.abc import Callable

from crumbs_mcp._viewer.answers import (
    bundle,
    calls,
    coding_runs,
    compare,
    drift,
    event,
    history,
    library,
    live,
    page_replay,
    replay,
    search,
    system_map,
)

ANSWERS: dict[str, Callable[..., object]] = {
    "revision": live.revision,
    "extent": live.extent,
    "facets": library.facets,
    "counts": library.counts,
    "list": library.listing,
    "repeats": library.repeats,
    "search": search.search,
    "coding_runs": coding_runs.coding_runs,
    "drift": drift.drift,
    "map": system_map.system_map,
    "map_bundles": system_map.bundles_on_map,
    "bundle": bundle.bundle,
    "replay": replay.replay,
    "recordings": page_replay.recordings,
    "page": page_replay.page,
    "screenshots": page_replay.screenshots,
    "event": event.event,
    "lineage": history.lineage,
    "state": history.state,
    "calls": calls.tree,
    "function": calls.function,
    "others": compare.others,
    "compare": compare.compare,
}
