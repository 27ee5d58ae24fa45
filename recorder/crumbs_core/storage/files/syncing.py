"""Forces what was written to the disk, so that it survives a power cut."""

import os
import sys
from collections.abc import Collection
from contextlib import suppress

_MOST_ONE_BY_ONE = 100


def sync(paths: Collection[str | os.PathLike[str]]) -> None:
    """Sync files and folders of one file system. A new file needs its folder synced too. Raises `OSError`."""
    if sys.platform == "win32" or not paths:
        return
    if sys.platform == "linux" and len(paths) > _MOST_ONE_BY_ONE:
        _sync_file_system(next(iter(paths)))
        return
    for number, path in enumerate(paths, 1):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
            if sys.platform == "darwin" and number == len(paths):  # there, fsync leaves the data in the drive's cache
                import fcntl

                with suppress(OSError):  # network file systems do not offer it
                    fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
        finally:
            os.close(descriptor)


def _sync_file_system(path: str | os.PathLike[str]) -> None:
    """For hundreds of files this takes a fifth of the time, though it also writes what other programs have pending."""
    import ctypes

    descriptor = os.open(path, os.O_RDONLY)
    try:
        if ctypes.CDLL(None, use_errno=True).syncfs(descriptor):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    finally:
        os.close(descriptor)
