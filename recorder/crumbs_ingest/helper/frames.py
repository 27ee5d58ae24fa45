"""The frames of `recorder/spec/README.md`: four bytes of length, then a payload."""

import os
import queue
import threading
from collections.abc import Iterable
from contextlib import suppress

MAX_FRAME_BYTES = 128 * 2**20
_HEADER_BYTES = 4
_FRAMES_AHEAD = 256
_BYTES_AT_ONCE = 2**20


class FrameSocket:
    """Reads frames in a thread, so that the recorder can send while the helper is starting or writing."""

    def __init__(self, descriptor: int) -> None:
        self.ended = False
        """True once `receive` has returned the last frame."""
        self._descriptor = descriptor
        self._payloads: queue.Queue[bytes | None] = queue.Queue(_FRAMES_AHEAD)
        os.set_blocking(descriptor, True)
        threading.Thread(target=self._read, daemon=True).start()

    def receive(self, timeout: float | None) -> list[bytes]:
        """Wait for a frame, and return its payload with those that wait behind it, up to about a megabyte.

        A frame that is over the limit has an empty payload.
        """
        payloads: list[bytes] = []
        size = 0
        with suppress(queue.Empty):
            while size < _BYTES_AT_ONCE:
                payload = self._payloads.get(block=not payloads, timeout=timeout)
                if payload is None:
                    self.ended = True
                    break
                payloads.append(payload)
                size += len(payload)
        return payloads

    def send(self, payloads: Iterable[bytes]) -> None:
        """Write frames. They are dropped if the recorder has gone."""
        frames = b"".join(len(payload).to_bytes(_HEADER_BYTES, "big") + payload for payload in payloads)
        with suppress(OSError):
            while frames:
                frames = frames[os.write(self._descriptor, frames) :]

    def _read(self) -> None:
        with suppress(OSError), open(self._descriptor, "rb", closefd=False) as stream:
            while len(header := stream.read(_HEADER_BYTES)) == _HEADER_BYTES:
                size = int.from_bytes(header, "big")
                if size > MAX_FRAME_BYTES:
                    for start in range(0, size, _BYTES_AT_ONCE):
                        stream.read(min(_BYTES_AT_ONCE, size - start))
                    self._payloads.put(b"")
                elif len(payload := stream.read(size)) == size:  # a shorter one was cut off by the end of the input
                    self._payloads.put(payload)
        self._payloads.put(None)
