"""Reads batches from standard input, a socket, until the application is gone. See `_app.link` for the protocol."""

import fcntl
import marshal
import os
import queue
import signal
import threading
from contextlib import suppress

_BATCHES_AHEAD = 256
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

    from crumbs_recorder._helper.checkout import look_now

    checkout = look_now()  # before anyone edits the files that the application has just loaded

    from crumbs_recorder._helper.filing import Filer

    filer = Filer(checkout)
    while True:
        try:
            frame = frames.get(timeout=None if filer.preloaded else _IDLE_BEFORE_PRELOAD)
        except queue.Empty:
            filer.preload()
            continue
        if frame is None:
            os._exit(0)  # without waiting for a preload
        reply = filer.file(*marshal.loads(frame))
        with suppress(OSError):
            os.write(0, " ".join(reply.split()).encode("utf-8", "replace") + b"\n")


def _read(frames: queue.Queue[bytes | None]) -> None:
    with suppress(OSError), open(0, "rb", closefd=False) as connection:
        while size := int.from_bytes(connection.read(4), "big"):
            frame = connection.read(size)
            if len(frame) < size:
                break
            frames.put(frame)
    frames.put(None)


main()
