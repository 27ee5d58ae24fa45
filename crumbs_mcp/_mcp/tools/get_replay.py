from crumbs_mcp._mcp.tools._arguments import BundleId
from crumbs_mcp._questions import replay
from crumbs_mcp._text.budget import DEFAULT_TOKENS
from crumbs_recorder._store.files import Store


def get_replay(
    store: Store, id: BundleId = "latest", session: str = "", cursor: str = "", max_tokens: int = DEFAULT_TOKENS
) -> str:
    """A bundle, or a whole session, in order: timed steps with dead time and repeats folded. For a coding agent's run
    also its plan, dead ends, and which edits survived."""
    return replay.get_replay(store, id, session=session, cursor=cursor, max_tokens=max_tokens).text
