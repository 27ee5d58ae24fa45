from crumbs_core.storage.files.layout import Store
from crumbs_mcp._mcp.tools._arguments import BundleId
from crumbs_mcp._queries import replay
from crumbs_mcp._render.budget import DEFAULT_TOKENS


def get_replay(
    store: Store, id: BundleId = "latest", session: str = "", cursor: str = "", max_tokens: int = DEFAULT_TOKENS
) -> str:
    """A bundle, or a whole session, in order: timed steps with dead time and repeats folded. For a coding agent's run
    also its plan, dead ends, and which edits survived."""
    return replay.get_replay(store, id, session=session, cursor=cursor, max_tokens=max_tokens).text
