"""Answers about recorded bundles: from Python here, and as MCP tools and commands."""

from typing import TYPE_CHECKING, Any

from crumbs_core.errors import CrumbsError

if TYPE_CHECKING:
    from crumbs_mcp._library import Library

__all__ = ["CrumbsError", "Library"]


def __getattr__(name: str) -> Any:
    """`Library` is loaded when it is first used, so that a command loads only what it needs."""
    if name == "Library":
        from crumbs_mcp._library import Library

        return Library
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
