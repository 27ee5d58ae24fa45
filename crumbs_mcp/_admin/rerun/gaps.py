"""The values of a recorded request that were masked or cut, and so must come from the user."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from crumbs_core.errors import CrumbsError
from crumbs_mcp._render import phrases
from crumbs_mcp._render.quoting import name

LEFT_OUT: Any = object()
"""Stands for the value of a header or field that is not to be sent."""
BODY = "body"
"""The name of the gap that is the whole body."""

_MAX_WILDCARDS = 4
_SPECIAL = re.compile(r"[\\^$.|?*+()\[\]{}/]")
_MARKER = re.compile(
    r"<(?:secret|[a-z_]{3,12}:[0-9a-f]{12}|(?:dropped|cut): [^<>]{1,60}|\d+ bytes of binary data)>|\ufffd"
)


@dataclass(frozen=True)
class Gap:
    """`name` is what `--set` calls it, such as `header.cookie` or `body.user.email`."""

    name: str
    recorded: str
    """What stands in its place. For the whole body, why it is missing."""
    is_file: bool = False

    @property
    def option(self) -> str:
        """The option that gives its value."""
        if self.name == BODY:
            return "--body FILE"
        return f"--set {name(self.name)}={'@FILE' if self.is_file else 'VALUE'}"


Supply = Callable[[Gap], Any]
"""Returns the value of a gap, or `LEFT_OUT`. That of a file is its path."""


def has_marker(text: str) -> bool:
    """Whether a recorded text is not what was sent."""
    return _MARKER.search(text) is not None


def pattern_for(text: str) -> str:
    """Return a regular expression, for Python or JavaScript, for what a recorded text may have been."""
    return ".+".join(_SPECIAL.sub(r"\\\g<0>", part) for part in _MARKER.split(text, _MAX_WILDCARDS))


def check_names(given: Mapping[str, Any], gaps: list[Gap], *, open_ended: bool) -> None:
    """Refuse values for what is recorded: that would be another request. Any header may be set."""
    free = ("header.", "body.") if open_ended else ("header.",)
    names = [gap.name for gap in gaps]
    if any(one.startswith("body.") for one in names):
        given = {key: value for key, value in given.items() if key != BODY}
    if unknown := [one for one in given if one not in names and not one.startswith(free)]:
        known = f"It lacks {phrases.listed(map(name, names), 20)}." if names else "It lacks nothing."
        raise CrumbsError(
            f"{name(unknown[0])} is not a value that the recorded request lacks. {known} "
            "To send another request, edit the command that --print gives."
        )
