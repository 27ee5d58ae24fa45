"""The helper's side of the messages in `recorder/spec/README.md`: it reads `hello` and `batch`, and writes replies."""

import marshal
from typing import Any, NamedTuple

import orjson

from crumbs_core.errors import CrumbsError
from crumbs_ingest.helper.frames import MAX_FRAME_BYTES

_VERSION = 1
_LONGEST_WAIT = 600.0
_ENCODINGS = ["json", "marshal"]


class ProtocolError(CrumbsError):
    """A frame that the helper cannot accept. The message quotes none of its values, which are not redacted."""


class ReceivedBatch(NamedTuple):
    store: str | None
    release: str | None
    flush: bool
    events: list[dict[str, Any]]
    wait: float | None = None
    """How many seconds a flush may wait for a server."""


class Ack(NamedTuple):
    """The reply to a batch. All is empty if the batch is stored."""

    error: str = ""
    unconfirmed: bool = False
    warning: str = ""


class Handshake:
    """What the recorder's `hello` has settled: the encoding of its batches, or why none will be accepted."""

    def __init__(self, hello: bytes) -> None:
        self._encoding, self._error = "", ""
        try:
            self._encoding = _read_hello(hello)
        except ProtocolError as error:
            self._error = str(error)

    def reply(self) -> bytes:
        if self._error:
            return orjson.dumps(
                {"type": "hello", "error": self._error, "versions": [_VERSION], "encodings": _ENCODINGS}
            )
        return orjson.dumps({"type": "hello", "version": _VERSION, "encoding": self._encoding})

    def read_batch(self, payload: bytes) -> ReceivedBatch:
        """Decode any later frame. Raises `ProtocolError`."""
        if self._error:
            raise ProtocolError(self._error)
        if not payload:
            raise ProtocolError(f"A frame was empty or longer than {MAX_FRAME_BYTES // 2**20} MiB.")
        return _read_marshal_batch(payload) if self._encoding == "marshal" else _read_json_batch(payload)


def encode_ack(ack: Ack) -> bytes:
    one_line = ack._replace(error=" ".join(ack.error.split()), warning=" ".join(ack.warning.split()))
    return orjson.dumps({"type": "ack"} | {name: value for name, value in one_line._asdict().items() if value})


def _read_hello(payload: bytes) -> str:
    match _parse_json(payload):
        case {"type": "hello", "version": version} if version != _VERSION:
            raise ProtocolError(
                f"The recorder and the helper are from different releases of Crumbs: the helper speaks only version"
                f" {_VERSION} of their protocol. Install the same release for both."
            )
        case {"type": "hello", "version": _, "encoding": str(encoding)} if encoding in _ENCODINGS:
            return encoding
    raise ProtocolError(f"The first frame must be a `hello` with a version and an encoding: {' or '.join(_ENCODINGS)}.")


def _read_marshal_batch(payload: bytes) -> ReceivedBatch:
    """Only the Python recorder writes marshal, so its events are not validated one by one."""
    try:
        batch = marshal.loads(payload)
        events = list(map(marshal.loads, batch["events"]))
        return ReceivedBatch(batch["store"], batch["release"], batch["flush"], events, _seconds(batch.get("wait")))
    except (ValueError, EOFError, TypeError, LookupError) as error:
        raise ProtocolError("A frame is not a batch in the marshal encoding.") from error


def _read_json_batch(payload: bytes) -> ReceivedBatch:
    from crumbs_ingest.helper.validation import validate_event  # needs pydantic, which is slow to import

    match _parse_json(payload):
        case {"type": "batch", "events": list(events), **rest}:
            store, release, flush = rest.get("store"), rest.get("release"), rest.get("flush")
            if isinstance(store, str | None) and isinstance(release, str | None) and isinstance(flush, bool | None):
                wait = _seconds(rest.get("wait"))
                return ReceivedBatch(store, release, bool(flush), list(map(validate_event, events)), wait)
            raise ProtocolError("In a batch, `store` and `release` must be strings, and `flush` a boolean.")
    raise ProtocolError("Each frame after the `hello` must be a `batch` with a list of `events`.")


def _seconds(wait: object) -> float | None:
    return max(0.0, min(_LONGEST_WAIT, wait)) if isinstance(wait, int | float) else None


def _parse_json(payload: bytes) -> Any:
    try:
        return orjson.loads(payload)
    except orjson.JSONDecodeError as error:
        raise ProtocolError(f"A frame is not valid JSON at character {error.pos}: {error.msg}.") from error
