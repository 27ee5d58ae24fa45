"""Splits a URL into its segments and parameters, so that an excerpt can keep one and leave out the others."""

from typing import Any

from crumbs_core.model.excerpts import OMITTED


def url_parts(url: str) -> dict[str, Any]:
    """Return the segments of the path by their position, and the values of the query by their name."""
    path, _, query = url.partition("?")
    parameters: dict[str, list[str]] = {}
    for pair in filter(None, query.split("&")):
        name, _, value = pair.partition("=")
        parameters.setdefault(name, []).append(value)
    # These keys are no words, so a summary never seems to mention them.
    return {"/": {f"/{position}": segment for position, segment in enumerate(path.split("/"))}, "?": parameters}


def joined_url(parts: Any) -> str:
    """Return the URL with these parts, of which any may have been left out."""
    if parts == OMITTED:
        return OMITTED
    path = OMITTED if parts["/"] == OMITTED else "/".join(parts["/"].values())
    if parts["?"] == OMITTED:
        return f"{path}?{OMITTED}"
    pairs = []
    for name, values in parts["?"].items():
        pairs += [f"{name}={value}" for value in ([OMITTED] if values == OMITTED else values)]
    return f"{path}?{'&'.join(pairs)}" if pairs else path
