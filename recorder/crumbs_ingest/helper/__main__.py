"""Reads batches from standard input, a socket, until the application is gone."""

import fcntl
import marshal
import os
import queue
import signal
import threading
import time
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from crumbs_ingest.helper.batch_writer import BatchWriter

_BATCHES_AHEAD = 256
_BYTES_AT_ONCE = 2**20
_IDLE_BEFORE_PRELOAD = 0.2


def main() -> None:
    """Start reading before anything slow is imported, so that an application on its way out need not wait."""
    os.closerange(3, os.sysconf("SC_OPEN_MAX"))  # such as the application's listening socket
    with suppress(OSError):
        os.setsid()
    with suppress(OSError, KeyError):  # `crumbs run` waits for those that hold this before it returns
        fcntl.flock(os.open(os.environ["CRUMBS_HELPERS_LOCK"], os.O_RDONLY), fcntl.LOCK_SH)
    for stop in (signal.SIGINT, signal.SIGHUP, signal.SIGTERM):  # meant for the application; its end is ours
        signal.signal(stop, signal.SIG_IGN)
    frames: queue.Queue[bytes | None] = queue.Queue(_BATCHES_AHEAD)
    threading.Thread(target=_read, args=(frames,), daemon=True).start()

    from crumbs_core.checkout import look_now

    checkout = look_now()  # before anyone edits the files that the application has just loaded

    from crumbs_ingest.helper.batch_writer import BatchWriter

    _serve(BatchWriter(checkout), frames)
    os._exit(0)  # without waiting for a preload


def _serve(writer: "BatchWriter", frames: queue.Queue[bytes | None]) -> None:
    """Take in all the batches that have come, write what is due, and reply; until the input ends."""
    ended = False
    while not ended:
        due = writer.due()
        wait = None if due is None else max(0.0, due - time.monotonic())
        if not writer.preloaded and (wait is None or wait > _IDLE_BEFORE_PRELOAD):
            arrived = _take(frames, _IDLE_BEFORE_PRELOAD)
            if not arrived:
                writer.preload()
        else:
            arrived = _take(frames, wait)
        for frame in arrived:
            if frame is None:
                ended = True
                writer.flush()
            else:
                store, events, release = marshal.loads(frame)
                writer.add(store, events, release, time.monotonic())
        replies = "".join(" ".join(reply.split()) + "\n" for reply in writer.write(time.monotonic()))
        if replies:
            with suppress(OSError):
                os.write(0, replies.encode("utf-8", "replace"))


def _take(frames: queue.Queue[bytes | None], wait: float | None) -> list[bytes | None]:
    """Wait for a frame, and take those that wait behind it too, up to a size that is written in good time."""
    taken: list[bytes | None] = []
    with suppress(queue.Empty):
        taken.append(frames.get(timeout=wait))
        while sum(len(frame or b"") for frame in taken) < _BYTES_AT_ONCE:
            taken.append(frames.get_nowait())
    return taken


def _read(frames: queue.Queue[bytes | None]) -> None:
    with suppress(OSError), open(0, "rb", closefd=False) as connection:
        while size := int.from_bytes(connection.read(4), "big"):
            frame = connection.read(size)
            if len(frame) < size:
                break
            frames.put(frame)
    frames.put(None)


main()
