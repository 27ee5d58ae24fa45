"""Finds the servers that are running for a store, without calling any port.

Each server holds a lock on a file that is named after its port. The lock ends with the process, so a server that was
killed is not found.
"""

from __future__ import annotations

import fcntl
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from crumbs_recorder._shared import real

_FOLDER = "serving"
_OTLP_ONLY = " otlp"


@contextmanager
def announced(store: Path, url: str, *, otlp_only: bool = False) -> Iterator[None]:
    """Announce during the block that this process serves the store at a base URL, whose port it has bound."""
    path = store / _FOLDER / url.rpartition(":")[2]
    with ExitStack() as held:
        with suppress(OSError):  # a store that cannot be written is reported when events arrive
            path.parent.mkdir(exist_ok=True, mode=0o700)
            descriptor = os.open(path, os.O_WRONLY | os.O_CREAT, 0o600)
            held.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            held.callback(path.unlink, missing_ok=True)
            os.ftruncate(descriptor, 0)
            os.write(descriptor, (url + _OTLP_ONLY if otlp_only else url).encode())
        yield


def running_at(store: Path) -> str | None:
    """The base URL of a `crumbs serve` that is serving the store now."""
    with suppress(OSError):
        for port in sorted(os.listdir(store / _FOLDER)):
            if (url := _announcement(str(store), port)) and not url.endswith(_OTLP_ONLY):
                return url
    return None


def takes_otlp(store: str, host: str, port: int) -> bool:
    """Whether what is sent to an address goes to a running server of the store."""
    address = f"[{host}]" if ":" in host else host
    if host == "localhost":
        address = "127.0.0.1"
    return _announcement(store, str(port)).removesuffix(_OTLP_ONLY) == f"http://{address}:{port}"


def _announcement(store: str, port: str) -> str:
    """The text of a port's file, if its server still holds the lock."""
    try:
        descriptor = real.posix.open(f"{store}/{_FOLDER}/{port}", os.O_RDONLY)
    except OSError:
        return ""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return real.posix.read(descriptor, 200).decode("utf-8", "replace")
    finally:
        real.posix.close(descriptor)
    return ""
