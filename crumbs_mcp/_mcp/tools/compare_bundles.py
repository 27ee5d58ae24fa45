from crumbs_core.storage.files.layout import Store
from crumbs_mcp._mcp.tools._arguments import BundleId
from crumbs_mcp._queries import compare
from crumbs_mcp._render.budget import DEFAULT_TOKENS


def compare_bundles(store: Store, id: BundleId = "latest", other: str = "", max_tokens: int = DEFAULT_TOKENS) -> str:
    """Where two runs part, step by step. other defaults to the last passing run of the same operation."""
    return compare.compare_bundles(store, id, other, max_tokens=max_tokens).text
