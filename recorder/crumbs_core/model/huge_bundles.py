"""When only a part of a bundle is loaded, which part can be asked for, and what is known about the rest."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

LARGE_BYTES = 32 * 2**20
HUGE_BYTES = 512 * 2**20
SELECTED = 201
"""A selection loads so many events from its place on, and as many before it: a full page, and the next one's first."""

Abridge = Literal["large", "huge", "never"]
"""Which bundles are loaded only in part."""


class Selection(NamedTuple):
    """The events of some kinds, or families of kinds, that have all of some words, near a seq."""

    kinds: tuple[str, ...] = ()
    words: tuple[str, ...] = ()
    """Case-folded."""
    near: int = 0

    def allows(self, kind: str) -> bool:
        return not self.kinds or kind in self.kinds or kind.partition(".")[0] in self.kinds


@dataclass
class Abridgement:
    """What is known about the events of a bundle that were not loaded. Its fields hold only JSON values."""

    kinds: dict[str, int] = field(default_factory=dict)
    """How many events of each kind the whole bundle has, without the starts of work that has finished."""
    last: int = 0
    """The highest seq."""
    unbroken_from: int = 0
    """From this seq on, every event was loaded. It is 0 for a selection."""
    stands_for: dict[str, int] = field(default_factory=dict)
    """By the id of a loaded event, how many that are like it were left out."""
    lacks_children: list[str] = field(default_factory=list)
    """The ids of loaded events of which some child was left out."""
    errors_without_example: int = 0
    matches: int = 0
    """For a selection, how many events of the whole bundle match it."""
    may_match_more: bool = False
    """There were too many matches to count them all."""


def is_abridged(size: int, abridge: Abridge) -> bool:
    """Whether a bundle of so many bytes is loaded only in part."""
    return abridge != "never" and size > (LARGE_BYTES if abridge == "large" else HUGE_BYTES)
