from crumbs_core.storage.files.layout import Store
from crumbs_mcp._mcp.tools._arguments import BundleId
from crumbs_mcp._queries import state
from crumbs_mcp._render.budget import DEFAULT_TOKENS


def get_state_at(
    store: Store, id: BundleId = "latest", agent: str = "", at: str = "", max_tokens: int = DEFAULT_TOKENS
) -> str:
    """What a run (id) or an agent knew at a time or event (e7), and nothing later: context, tool results, documents,
    model, state, open calls, decisions."""
    return state.get_state_at(store, id, at, agent=agent, max_tokens=max_tokens).text
