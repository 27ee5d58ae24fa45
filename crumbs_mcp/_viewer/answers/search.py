"""The matches of a search."""

from crumbs_mcp._queries.search import Matches, search_events
from crumbs_mcp._render.budget import MAX_TOKENS
from crumbs_mcp._source import Source
from crumbs_mcp._viewer.answers.library import PAGE_SIZE, known_filters


def search(source: Source, query: str = "", cursor: str | None = None, **filters: str) -> Matches:
    return search_events(source, query, cursor=cursor, limit=PAGE_SIZE, max_tokens=MAX_TOKENS, **known_filters(filters))
