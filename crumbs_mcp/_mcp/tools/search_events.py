from crumbs_core.storage.files.layout import Store
from crumbs_mcp._mcp.tools._arguments import Time
from crumbs_mcp._queries import search
from crumbs_mcp._render.budget import DEFAULT_TOKENS


def search_events(
    store: Store,
    query: str,
    tag: str = "",
    agent: str = "",
    project: str = "",
    since: Time = "",
    until: str = "",
    limit: int = search.DEFAULT_LIMIT,
    cursor: str = "",
    max_tokens: int = DEFAULT_TOKENS,
) -> str:
    """Find events in all bundles that have every word of query: an error, an order id, a path or a "quoted phrase"."""
    return search.search_events(
        store,
        query,
        tag=tag,
        agent=agent,
        project=project,
        since=since,
        until=until,
        limit=limit,
        cursor=cursor,
        max_tokens=max_tokens,
    ).text
