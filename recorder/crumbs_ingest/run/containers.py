"""What a container's first process must do. It inherits every orphan, and when it ends, all others are killed."""

import os
import threading
import time
from contextlib import suppress
from glob import iglob
from pathlib import Path

_PAUSE_SECONDS = 1
_HELPERS_SECONDS = 7
"""Docker kills a container ten seconds after it has asked it to stop."""


def ends_container() -> bool:
    """Whether this is the first process, or the child of one such as `docker run --init` adds."""
    return os.getpid() == 1 or (os.getppid() == 1 and _is_shim(Path("/proc/1/comm")))


def _is_shim(name: Path) -> bool:
    with suppress(OSError):
        return name.read_bytes().strip() not in (b"systemd", b"init")
    return False


def wait_for_helpers(bundle: str) -> None:
    """Wait a while for a command's helpers to end, including those that are still starting."""
    deadline, mark = time.monotonic() + _HELPERS_SECONDS, f"CRUMBS_BUNDLE={bundle}".encode()
    while any(_is_helper(Path(path), mark) for path in iglob("/proc/[0-9]*")) and time.monotonic() < deadline:
        time.sleep(0.05)


def _is_helper(process: Path, mark: bytes) -> bool:
    with suppress(OSError):
        is_helper = b"\0crumbs_ingest.helper" in (process / "cmdline").read_bytes()
        return is_helper and mark in (process / "environ").read_bytes()
    return False


def collect_orphans(command: int) -> None:
    """Start collecting, if this is the first process. The command's own status is left to the caller."""
    if os.getpid() == 1:
        threading.Thread(target=_collect, args=(command,), daemon=True).start()


def _collect(command: int) -> None:
    while True:
        time.sleep(_PAUSE_SECONDS)
        with suppress(OSError):
            while (ended := os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOWAIT)) and ended.si_pid != command:
                if os.getpgid(ended.si_pid) == os.getpgrp():  # it may be a child for which another thread waits
                    time.sleep(_PAUSE_SECONDS)
                os.waitpid(ended.si_pid, os.WNOHANG)
