"""What the page can ask. Each answer takes a `Source` and the text of its arguments, and gives JSON values."""

from collections.abc import Callable
from typing import Any

from crumbs_mcp._viewer import across, comparing, detail, history, within

ANSWERS: dict[str, Callable[..., Any]] = {
    "facets": across.facets,
    "list": across.listing,
    "repeats": across.repeats,
    "search": across.search,
    "lanes": across.lanes,
    "drift": across.drift,
    "bundle": within.bundle,
    "replay": within.replay,
    "lineage": history.lineage,
    "state": history.state,
    "others": comparing.others,
    "compare": comparing.compare,
    "event": detail.event,
}
