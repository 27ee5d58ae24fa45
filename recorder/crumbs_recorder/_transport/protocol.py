"""The recorder's side of the protocol in `recorder/spec/README.md`: it writes `hello` and `batch`, and reads `ack`.

Batches are written with `marshal`, which takes a fifth of the time of JSON and carries bytes as they are.
"""

from __future__ import annotations

from typing import Any

from crumbs_recorder._shared import real

HELLO = b'{"type":"hello","version":1,"encoding":"marshal"}'
_HEADER_BYTES = 4
_MARSHAL_FORMAT = 4  # fixed, because the helper may run on an older Python than the application


def encode_event(event: dict[str, Any]) -> bytes:
    """Encode an event for `batch_frame`. Raises `ValueError` unless it holds only plain data."""
    return real.marshal.dumps(event, _MARSHAL_FORMAT)


def hello_frame() -> bytes:
    """The first frame of a connection."""
    return _frame(HELLO)


def batch_frame(
    events: list[bytes], store: str, release: str | None, *, flush: bool = False, wait: float | None = None
) -> bytes:
    """A frame of encoded events. With `flush`, the helper holds back none of the events that it has so far."""
    batch: dict[str, Any] = {"type": "batch", "store": store, "release": release, "flush": flush, "events": events}
    if wait is not None:
        batch["wait"] = wait
    return _frame(real.marshal.dumps(batch, _MARSHAL_FORMAT))


def take_acks(received: bytearray) -> list[dict[str, Any]]:
    """Remove the whole frames from a buffer, and return each `ack` among them.

    The reply to `hello` is skipped: a helper that refuses it repeats the reason in every `ack`.
    """
    # Given bytes, `json.loads` would call `json.detect_encoding`, which a test may have mocked.
    replies = [real.json_loads(payload.decode()) for payload in take_frames(received)]
    return [reply for reply in replies if reply["type"] == "ack"]


def ack_frame(*, unconfirmed: bool) -> bytes:
    """The reply of a relay to a batch that it has taken."""
    return _frame(b'{"type":"ack","unconfirmed":true}' if unconfirmed else b'{"type":"ack"}')


def take_frames(received: bytearray) -> list[bytes]:
    """Remove the whole frames from a buffer, and return their payloads."""
    payloads = []
    while len(received) >= (end := _HEADER_BYTES + int.from_bytes(received[:_HEADER_BYTES], "big")):
        payloads.append(bytes(received[_HEADER_BYTES:end]))
        del received[:end]
    return payloads


def _frame(payload: bytes) -> bytes:
    return len(payload).to_bytes(_HEADER_BYTES, "big") + payload
