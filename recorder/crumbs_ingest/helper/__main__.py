"""Starts the helper. Its standard input is a socket to the recorder, as `recorder/spec/README.md` describes."""

import fcntl
import gc
import os
import signal
from contextlib import suppress

from crumbs_ingest.helper.frames import FrameSocket

_ALLOCATIONS_PER_GC = 100_000
"""Events hold no cycles, so at Python's default the collector would scan each batch many times and free nothing."""


def main() -> None:
    run_lock = _detach()
    gc.set_threshold(_ALLOCATIONS_PER_GC)
    socket = FrameSocket(0)  # before anything slow is imported, so that an application that is exiting need not wait

    from crumbs_core.checkout import look_now

    checkout = look_now()  # before anyone edits the files that the application has just loaded

    from crumbs_ingest.helper.batch_writer import BatchWriter
    from crumbs_ingest.helper.serving import serve

    serve(socket, writer := BatchWriter(checkout))
    if run_lock is not None:  # all is in the spool, which `crumbs run` can send too
        os.close(run_lock)
    writer.confirmations.linger()
    os._exit(0)  # without waiting for a preload


def _detach() -> int | None:
    """Let go of the application's descriptors, session and signals. Only the end of its input stops the helper."""
    os.closerange(3, os.sysconf("SC_OPEN_MAX"))  # such as the application's listening socket
    with suppress(OSError):
        os.setsid()
    run_lock = None
    with suppress(OSError, KeyError):  # `crumbs run` waits for the helpers that hold this lock
        fcntl.flock(run_lock := os.open(os.environ["CRUMBS_HELPERS_LOCK"], os.O_RDONLY), fcntl.LOCK_SH)
    for number in (signal.SIGINT, signal.SIGHUP, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    return run_lock


main()
