"""What an audit can find."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto


class Fault(Enum):
    """Something recorded was changed or lost."""

    UNREADABLE = auto()
    KEY_EMPTY = auto()

    LEDGER_MISSING = auto()
    SEGMENT_MISSING = auto()
    RECORD_EDITED = auto()
    HEAD_UNKNOWN = auto()
    HEAD_UNKNOWN_OR_RETIRED = auto()

    BUNDLE_MISSING = auto()
    BUNDLE_SHORTENED = auto()
    SHORTER_THAN_LISTED = auto()
    BUNDLE_UNRECORDED = auto()
    CHUNK_DAMAGED = auto()
    ROW_EDITED = auto()
    EVENTS_UNRECORDED = auto()
    REMOVED_BUT_STORED = auto()
    LINE_REPLACED = auto()
    LINES_REPLACED = auto()

    LINE_NOT_JSON = auto()
    LINE_IN_NEWER_FORMAT = auto()
    EVENT_EDITED = auto()
    EVENT_REPEATED = auto()
    EVENT_MOVED = auto()
    EVENT_MISSING = auto()
    EVENTS_MISSING = auto()

    EXCERPT_EDITED = auto()
    EXCERPT_REPLACED = auto()

    ATTACHMENT_MISSING = auto()
    ATTACHMENT_CHANGED = auto()
    ATTACHMENT_LOST = auto()


class Notice(Enum):
    """Something that a crash, a write under way or a removal explains."""

    TORN_LINE = auto()
    BUNDLE_NOT_IN_LEDGER = auto()
    EVENTS_NOT_IN_LEDGER = auto()
    ATTACHMENT_ORPHANED = auto()
    REMOVAL_UNFINISHED = auto()
    REMOVED_AFTER_HEAD = auto()
    REWRITTEN_AFTER_HEAD = auto()
    SEGMENTS_RETIRED = auto()


@dataclass(frozen=True)
class Problem:
    kind: Fault | Notice
    place: str
    """Where in the store a person can look at it."""
    line: int | None = None
    bundle: str | None = None
    facts: Mapping[str, int | str] = field(default_factory=dict)
    later_breaks: tuple[int, ...] = ()
    """For a broken chain, the further lines at which it breaks."""

    @property
    def is_fault(self) -> bool:
        return isinstance(self.kind, Fault)


def bundle_place(cid: str) -> str:
    """A bundle's place in a store that has no files."""
    return f"bundle {cid}"


def attachment_place(cid: str, digest: str) -> str:
    return f"attachment {digest[:12]} of {bundle_place(cid)}"
