from crumbs_core.storage.files.layout import Store
from crumbs_mcp._mcp.tools._arguments import BundleId
from crumbs_mcp._queries import events
from crumbs_mcp._render.budget import DEFAULT_TOKENS


def get_events(
    store: Store,
    id: BundleId = "latest",
    kind: str = "",
    around: int | str = "",
    query: str = "",
    limit: int = events.DEFAULT_LIMIT,
    cursor: str = "",
    max_tokens: int = DEFAULT_TOKENS,
) -> str:
    """Raw events of one bundle as JSON lines: as many as fit, up to limit (200 at most). Narrow by kind (such as
    db.query), around (an event, such as e7) or query (text in it). The reply gives the cursor for what was cut."""
    return events.get_events(
        store, id, kind=kind, around=around, query=query, limit=limit, cursor=cursor, max_tokens=max_tokens
    ).text
