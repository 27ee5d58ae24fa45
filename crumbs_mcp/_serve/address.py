"""Lets other commands find the server of a store without calling any port."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from filelock import FileLock, Timeout

from crumbs_recorder._store.files import Store


@contextmanager
def announced(store: Store, url: str) -> Iterator[None]:
    """The lock ends with the process, so a server that was killed is not found. Of two servers, the first is."""
    folder = store.path / "serving"
    with ExitStack() as held:
        with suppress(OSError):
            folder.mkdir(exist_ok=True, mode=0o700)
            held.enter_context(FileLock(folder / "lock", mode=0o600).acquire(0.2))
            (folder / "url").write_text(url, encoding="utf-8")
        yield


def running_at(store: Store) -> str | None:
    """The base URL of the `crumbs serve` that is serving a store now."""
    folder = store.path / "serving"
    with suppress(OSError):
        url = (folder / "url").read_text(encoding="utf-8")
        try:
            FileLock(folder / "lock", mode=0o600).acquire(0).lock.release()
        except Timeout:
            return url
    return None
