"""A line of Crumbs' text as typed parts, for a reader that shows recorded values and citations in its own way.

`quoting` and `phrases.cite` write delimiters that recorded text cannot imitate, so the parts do not depend on how any
sentence is worded.
"""

import re

from typing_extensions import TypedDict  # before Python 3.12, Pydantic can describe only this one

_GUTTER = re.compile(r"(\s*[^\s«]*\| )(.*)", re.DOTALL)
_DELIMITED = re.compile(
    r"«(?P<recorded>[^»]*)»?"
    r"|\[(?:(?P<bundle>[a-z0-9_-]+):)?(?P<events>e\d+(?:(?:, |\.\.)e\d+)*)(?: \+(?P<more>\d+))?\]"
    r"|\[(?P<whole>[0-9a-f]{8,32})\]"
)


class Recorded(TypedDict):
    recorded: str


class Cited(TypedDict):
    cite: list[int]
    """The seqs of the events. It is empty if a whole bundle is cited."""
    bundle: str | None
    """The short id of the bundle, or None for the bundle that the line is about."""
    more: int
    """How many further events the citation leaves out."""
    range: bool
    """Whether `cite` holds the two ends of a range."""


Part = str | Recorded | Cited
"""A string is Crumbs' own words."""


def parts(line: str) -> list[Part]:
    if gutter := _GUTTER.fullmatch(line):
        return [gutter[1], Recorded(recorded=gutter[2])]
    found: list[Part] = []
    end = 0
    for match in _DELIMITED.finditer(line):
        found.append(line[end : match.start()])
        found.append(_cited(match) if match["recorded"] is None else Recorded(recorded=match["recorded"]))
        end = match.end()
    found.append(line[end:])
    return [part for part in found if part]


def split_at_quotes(line: str) -> tuple[str, ...]:
    """Return Crumbs' own words and recorded text in turn. For a line that cites nothing, this is a cheaper `parts`."""
    return tuple(line.replace("»", "«").split("«"))


def _cited(match: re.Match[str]) -> Cited:
    events = match["events"] or ""
    seqs = [int(event.removeprefix("e")) for event in events.replace("..", ", ").split(", ") if event]
    return Cited(
        cite=seqs, bundle=match["bundle"] or match["whole"], more=int(match["more"] or 0), range=".." in events
    )
