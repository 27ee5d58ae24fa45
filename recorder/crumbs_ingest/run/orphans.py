"""A container's first process inherits every orphan, such as each helper, and must collect those that have ended."""

import os
import threading
import time
from contextlib import suppress

_PAUSE_SECONDS = 1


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
