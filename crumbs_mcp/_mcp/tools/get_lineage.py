from crumbs_core.storage.files.layout import Store
from crumbs_mcp._mcp.tools._arguments import BundleId
from crumbs_mcp._queries import lineage
from crumbs_mcp._render.budget import DEFAULT_TOKENS


def get_lineage(store: Store, event: str, id: BundleId = "latest", max_tokens: int = DEFAULT_TOKENS) -> str:
    """Why an event (such as e7) happened: its causes back to the root, and its consequences, across bundles."""
    return lineage.get_lineage(store, id, event, max_tokens=max_tokens).text
