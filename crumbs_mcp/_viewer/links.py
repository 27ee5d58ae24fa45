"""Addresses within the page."""

import re

from crumbs_mcp._queries.arguments import event_argument
from crumbs_mcp._source import Source, UnknownBundle, with_source


@with_source
def place_of(source: Source, given: str | None) -> str:
    """The path and fragment that show a bundle, an event as replies cite it, or else the library."""
    if given is None:
        return "/"
    if cited := re.fullmatch(r"\[?(.+):(e[0-9]+)\]?", given.strip()):
        bundle = source.bundle(cited[1])
        return f"/#bundle?id={bundle.id}&e={event_argument(bundle, cited[2], 'ID').seq}"
    return f"/#bundle?id={_full_id(source, given)}"


def _full_id(source: Source, given: str) -> str:
    try:
        return source.resolve(given)
    except UnknownBundle:  # there may be an excerpt of it
        return source.bundle(given).id
