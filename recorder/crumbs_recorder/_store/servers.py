"""Which loopback ports lead into a store. The recorder asks, so this module needs only the standard library."""

from __future__ import annotations

import fcntl
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

_LOOPBACK = ("127.0.0.1", "0.0.0.0", "::")


@contextmanager
def announced(store: Path, host: str, port: int) -> Iterator[None]:
    """Say during the block that this process takes OTLP for the store at an address that it has bound.

    The sign is a lock and not the file itself, so a server that is killed leaves no false sign behind.
    """
    with ExitStack() as stack:
        if host in _LOOPBACK:
            with suppress(OSError):  # a store that cannot be written is reported when events arrive
                path = store / f"port-{port}"
                descriptor = os.open(path, os.O_WRONLY | os.O_CREAT, 0o600)
                stack.callback(os.close, descriptor)
                stack.callback(path.unlink, missing_ok=True)
                fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


def is_announced(store: str, port: int) -> bool:
    """Whether a running server takes OTLP for the store on this loopback port."""
    try:
        descriptor = os.open(os.path.join(store, f"port-{port}"), os.O_RDONLY)
    except OSError:
        return False
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    finally:
        os.close(descriptor)
    return False
