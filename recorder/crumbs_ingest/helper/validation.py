"""Checks the events of a JSON batch against the fields that `recorder/spec/README.md` lists."""

from typing import Annotated, Any, Literal

from pydantic import Base64Bytes, BaseModel, ConfigDict, Strict, ValidationError

from crumbs_core.model.draft import Status
from crumbs_ingest.helper.finishing import gap_for

_Base64Text = Annotated[Base64Bytes, Strict(False)]  # strict would accept only bytes


class _Strict(BaseModel):
    model_config = ConfigDict(strict=True)


class _Link(_Strict):
    cid: str
    id: str


class _Attachment(_Strict):
    media_type: str
    content: Any


class _QueryResult(_Strict):
    labels: list[str]
    rows: list[list[Any] | dict[str, Any]]
    statement: str | None = None


class RecordedEvent(_Strict):
    cid: str
    id: str
    kind: str
    name: str
    ts: float | None = None
    data: dict[str, Any] | None = None
    parent: str | None = None
    links: list[_Link] | None = None
    phase: Literal["start"] | None = None
    status: Status | None = None
    duration_ms: float | None = None
    service: str | None = None
    session: str | None = None
    attachment: _Attachment | None = None
    blocks: str | None = None
    secrets: list[str] | None = None
    base64: dict[Literal["request_body", "response_body", "protobuf"], _Base64Text] | None = None
    result: _QueryResult | None = None
    redis: list[dict[str, Any]] | None = None
    raw: dict[str, Any] | None = None
    moved_from: list[str] | None = None


def validate_event(given: object) -> dict[str, Any]:
    """Return the event's known fields, with its bytes decoded into `data`. An invalid event becomes a `gap`."""
    try:
        event = RecordedEvent.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        field = first["loc"][0] if first["loc"] else "event"  # the rest of the path may quote a key of the data
        return gap_for(given, f"the recorder sent an invalid `{field}` ({first['type']})")
    fields = {
        name: dict(value) if isinstance(value, BaseModel) else value for name, value in event if value is not None
    }
    fields["data"] = fields.get("data", {}) | fields.pop("base64", {})
    if event.links:
        fields["links"] = [dict(link) for link in event.links]
    return fields
