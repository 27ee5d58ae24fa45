from crumbs_core.storage.files.layout import Store
from crumbs_mcp._mcp.tools._arguments import BundleId
from crumbs_mcp._queries import summary
from crumbs_mcp._render.budget import DEFAULT_TOKENS


def get_summary(store: Store, id: BundleId = "latest", max_tokens: int = DEFAULT_TOKENS) -> str:
    """Start here for any bug: ranked findings on why a recorded run failed or misbehaved, each citing its events.
    The default is the newest failure. max_tokens: 200 to 15000."""
    return summary.get_summary(store, id, max_tokens=max_tokens).text
