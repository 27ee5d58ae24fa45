from crumbs_core.storage.files.layout import Store
from crumbs_mcp._queries import drift
from crumbs_mcp._render.budget import DEFAULT_TOKENS


def get_drift(
    store: Store,
    agent: str = "",
    service: str = "",
    baseline: str = "",
    recent: str = "",
    max_tokens: int = DEFAULT_TOKENS,
) -> str:
    """What changed in an agent's or service's behaviour, how surely, and since when. baseline, recent: START..END,
    age, tag:NAME or release:NAME; by default the newest 50 runs against the 200 before."""
    return drift.get_drift(
        store, agent=agent, service=service, baseline=baseline, recent=recent, max_tokens=max_tokens
    ).text
