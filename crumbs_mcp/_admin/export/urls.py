"""Splits a URL into its segments and parameters, so that an excerpt can keep one and leave out the others."""

from typing import Any

from crumbs_core.model.excerpts import OMITTED


def url_parts(url: str) -> dict[str, Any]:
    """Return the segments of the path by their position, and the values of the query by their name."""
    path, _, query = url.partition("?")
    parameters: dict[str, list[str]] = {}
    for name, _, value in (pair.partition("=") for pair in query.split("&") if pair):
        parameters.setdefault(name, []).append(value)
    return {"/": {f"/{at}": segment for at, segment in enumerate(path.split("/"))}, "?": parameters}


def joined_url(parts: Any) -> str:
    """Return the URL with these parts, of which any may have been left out."""
    if parts == OMITTED:
        return OMITTED
    path = OMITTED if parts["/"] == OMITTED else "/".join(parts["/"].values())
    if parts["?"] == OMITTED:
        return f"{path}?{OMITTED}"
    pairs = [(name, one) for name, held in parts["?"].items() for one in ([held] if held == OMITTED else held)]
    query = "&".join(f"{name}={value}" for name, value in pairs)
    return f"{path}?{query}" if query else path
