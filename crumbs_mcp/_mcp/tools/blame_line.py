from crumbs_core.storage.files.layout import Store
from crumbs_mcp._queries import blame
from crumbs_mcp._render.budget import DEFAULT_TOKENS


def blame_line(store: Store, path: str = "", line: int = 0, commit: str = "", max_tokens: int = DEFAULT_TOKENS) -> str:
    """Which coding agent's run wrote a line (path, line) or a commit: the edit, its prompt, what it had just seen."""
    return blame.blame_line(store, path, line or None, commit=commit, max_tokens=max_tokens).text
