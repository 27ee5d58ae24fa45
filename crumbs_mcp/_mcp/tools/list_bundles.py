from crumbs_core.storage.files.layout import Store
from crumbs_mcp._mcp.tools._arguments import Time
from crumbs_mcp._queries import listing
from crumbs_mcp._render.budget import DEFAULT_TOKENS


def list_bundles(
    store: Store,
    status: str = "",
    tag: str = "",
    service: str = "",
    agent: str = "",
    session: str = "",
    since: Time = "",
    until: str = "",
    limit: int = listing.DEFAULT_LIMIT,
    cursor: str = "",
    max_tokens: int = DEFAULT_TOKENS,
) -> str:
    """Runs, newest first; repeats of one failure are one row with a count. status: failed, ok or incomplete."""
    return listing.list_bundles(
        store,
        status=status,
        tag=tag,
        service=service,
        agent=agent,
        session=session,
        since=since,
        until=until,
        limit=limit,
        cursor=cursor,
        max_tokens=max_tokens,
    ).text
