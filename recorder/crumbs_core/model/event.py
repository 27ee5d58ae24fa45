"""One stored event."""

from typing import Any, ClassVar

from crumbs_core.model.fields import Object, Text, View
from crumbs_core.model.times import parse_time

# The index stores sequence numbers, and times in microseconds, as 64-bit integers.
_MAX_SEQ = 2**63
_MAX_TIME = 2.0**37
_MAX_DURATION_MS = 2.0**42


class Event(View):
    """The envelope of an event, and the fields that any kind can have.

    Make one with `kinds.parse_event`, which picks the subclass for its kind.
    """

    KIND: ClassVar[str] = ""
    """The one kind that a subclass is the view of. It is empty for a base that several kinds share."""

    error = Text("What went wrong, in the source's words.")
    caller = Text("The application's line that did this, as `path:line`.")
    attributes = Object("What the source gave that has no field of its own.")
    imported = Text("The format of the file that the event was imported from.")

    __slots__ = (
        "duration_ms",
        "id",
        "kind",
        "name",
        "open",
        "parent",
        "record",
        "seq",
        "service",
        "status",
        "ts",
    )

    def __init__(self, record: dict[str, Any]) -> None:
        """Raises ValueError if the record's envelope is not that of an event."""
        # This runs for every line that is read, so the checks are written out instead of calling `text_of`.
        seq, ts = record.get("seq"), record.get("ts")
        if type(seq) is not int or type(ts) is not str:
            raise ValueError("not an event")
        self.record = record
        self.seq = seq
        self.ts = parse_time(ts)
        if not 0.0 <= self.ts < _MAX_TIME or not 0 < seq < _MAX_SEQ:
            raise ValueError("out of range")
        self.kind: str = record["kind"]
        self.id = str(record.get("id", seq))
        self.open = record.get("phase") == "start"
        name, data, parent = record.get("name"), record.get("data"), record.get("parent")
        self.name = name if type(name) is str else ""
        self.data = data if type(data) is dict else {}
        self.parent = parent if type(parent) is str and parent else None
        service, status, duration = record.get("service"), record.get("status"), record.get("duration_ms")
        self.service = service if type(service) is str and service else None
        self.status = status if type(status) is str and status else None
        self.duration_ms: float | None = None
        if (type(duration) is float or type(duration) is int) and 0.0 <= duration < _MAX_DURATION_MS:
            self.duration_ms = duration

    @property
    def end(self) -> float:
        """When the event ended. Without a duration, that is when it began."""
        return self.ts + (self.duration_ms or 0) / 1000

    @property
    def timed(self) -> bool:
        """Whether the event's time came from its source, and was not inferred."""
        return not self.record.get("ts_inferred")

    @property
    def session(self) -> str | None:
        return text_of(self.record.get("session")) or None

    @property
    def environment(self) -> str | None:
        return (text_of(self.record["environment"]) or None) if "environment" in self.record else None

    @property
    def host(self) -> str | None:
        """A step may leave this and `container` to the work that it is part of."""
        return (text_of(self.record["host"]) or None) if "host" in self.record else None

    @property
    def container(self) -> str | None:
        return (text_of(self.record["container"]) or None) if "container" in self.record else None

    @property
    def links(self) -> list[tuple[str, str]]:
        """Further causes, as bundle and event id."""
        return [(text_of(link.get("cid")), text_of(link.get("id"))) for link in mappings_of(self.record.get("links"))]

    @property
    def failed(self) -> bool:
        """Whether the status is `error`. For an event that was logged without a status, its data decides."""
        return self.status == "error" if self.status else self._data_shows_failure()

    def _data_shows_failure(self) -> bool:
        return False


def text_of(value: Any) -> str:
    """This and the functions below read data that has no declared field, such as keys of the user's own."""
    return value if isinstance(value, str) else ""


def number_of(value: Any) -> float | None:
    return value if type(value) in (int, float) else None


def mapping_of(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def mappings_of(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
