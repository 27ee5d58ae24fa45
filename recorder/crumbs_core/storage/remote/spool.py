"""The redacted batches that wait for one project on one server. Many processes may share a spool.

Each batch is a gzipped file of lines (see `batches`), named by the time at which it was written.
"""

import fcntl
import gzip
import os
import time
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import orjson

from crumbs_core.errors import StoreError
from crumbs_core.storage.files.layout import private_opener
from crumbs_core.storage.files.syncing import sync
from crumbs_core.storage.remote.thinning import failures_among

FULL, DAMAGED = "the spool was full", "a file of the spool was damaged"
_SUFFIX, _THINNED = ".gz", ".failures.gz"
_GZIP = 31
_DISK_BLOCK = 4096
_TRIM_FROM, _TRIM_TO = 0.9, 0.8
_WRITERS = 32
"""So many processes can share what room is left, each without looking at the others' files."""
_THINNED_AT_ONCE = 2**20
_MAX_IN_MEMORY = 16 * 2**20
_ABANDONED_SECONDS = 600
_LOCK_SECONDS = 5


class Losses(NamedTuple):
    """How many events a spool has ever lost, how many of those the server knows of, and the latest cause."""

    events: int = 0
    reported: int = 0
    reason: str = ""
    labels: dict[str, str] = {}  # noqa: RUF012
    time: float = 0.0


class Spool:
    """One thread may add while another takes. A batch that no disk takes waits in this process's memory."""

    def __init__(self, folder: Path, url: str, limit: int | None, token_digest: str = "") -> None:
        self.folder, self.url, self.limit = folder, url, limit
        self._token_file = f"token-{token_digest}"
        self._in_memory: dict[str, bytes] = {}
        self._last_time = 0
        self._allowance = 0.0
        """How many bytes may be added before the spool is measured again."""

    def add(self, lines: list[bytes]) -> None:
        """Keep a batch durably. Raises `StoreError` if neither the disk nor the memory has room."""
        self._last_time = max(self._last_time + 1, time.time_ns())
        name, content = f"{self._last_time:020}-{os.urandom(4).hex()}{_SUFFIX}", gzip.compress(b"".join(lines), 1)
        try:
            self._create()
            self._write(name, content)
        except OSError as error:
            if sum(map(len, self._in_memory.copy().values())) > _MAX_IN_MEMORY:
                raise StoreError(
                    f"Events are being lost: {self.url} does not take them, and {self.folder} cannot be written "
                    f"({error.strerror}). Name a folder for the spool in CRUMBS_DIR."
                ) from error
            self._in_memory[name] = content
            return
        self._allowance -= max(len(content), _DISK_BLOCK)
        if self.limit is not None and self._allowance < 0:
            with suppress(OSError), self._locked("changing", _LOCK_SECONDS):
                self._allowance = (self.limit - self._trim(self.limit)) / _WRITERS

    @property
    def is_in_memory(self) -> bool:
        """Whether some batches would be lost with this process."""
        return bool(self._in_memory)

    def names(self) -> list[str]:
        """Return the batches that wait, the oldest first."""
        names = list(self._in_memory)
        with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
            names += [name for name in os.listdir(self.folder) if name.endswith(_SUFFIX)]
        return sorted(names)

    @staticmethod
    def written_at(name: str) -> float:
        digits = name.partition("-")[0]
        return int(digits) / 1e9 if digits.isdecimal() else 0.0

    def describe_owner(self, url: str) -> str:
        """Say for whom the batches are, to someone who uses a URL and may not send them."""
        with suppress(OSError):
            if (own := (self.folder / "url").read_text(encoding="utf-8", errors="replace")) != url:
                return f"another server, {own}"
        return "another project"

    def has_only_this_token(self) -> bool:
        """Whether every process that has added to the spool had the token that this one has."""
        return [path.name for path in self.folder.glob("token-*")] == [self._token_file]

    def has(self, name: str) -> bool:
        return name in self._in_memory or os.path.exists(self.folder / name)

    def read(self, name: str) -> tuple[list[bytes], bool]:
        """Return a batch's whole lines, and whether those are all of it. One that is gone has none."""
        try:
            content = self._in_memory.get(name) or (self.folder / name).read_bytes()
        except FileNotFoundError:
            return [], True
        unpacker = zlib.decompressobj(_GZIP)
        try:
            *lines, _ = unpacker.decompress(content).split(b"\n")
        except zlib.error:  # unlike a file that is cut short, this one may have wrong bytes anywhere
            return [], False
        return [line + b"\n" for line in lines], unpacker.eof

    def remove(self, names: list[str]) -> None:
        for name in names:
            if self._in_memory.pop(name, None) is None:
                (self.folder / name).unlink(missing_ok=True)

    def sizes(self) -> dict[str, int]:
        """Return how much of the disk each batch takes, the oldest first."""
        sizes = {}
        for name in self.names():
            with suppress(OSError):
                sizes[name] = max(os.stat(f"{self.folder}/{name}").st_size, _DISK_BLOCK)
        return sizes

    @contextmanager
    def sending(self) -> Iterator[bool]:
        """Yield whether it is this process's turn. One sends at a time, so that the batches arrive in order."""
        with self._locked("sending", 0) as has_lock:
            yield has_lock

    def losses(self) -> Losses:
        try:
            return Losses(**orjson.loads((self.folder / "losses").read_bytes()))
        except (OSError, ValueError, TypeError):
            return Losses()

    def note(self, *, lost: int = 0, reported: int = 0, reason: str = "") -> None:
        """Add to the counts of `losses`."""
        with suppress(OSError), self._locked("changing", _LOCK_SECONDS):
            self._note(lost, reported, reason, {})

    def _note(self, lost: int, reported: int, reason: str, labels: dict[str, str]) -> None:
        old = self.losses()
        new = old._replace(events=old.events + lost, reported=old.reported + reported)
        if reason:
            new = new._replace(reason=reason, labels=labels or old.labels, time=time.time())
        self._write("losses", orjson.dumps(new._asdict()))

    def _trim(self, limit: int) -> int:
        """Make room if the spool is nearly full, and return its size. The oldest runs that did not fail go first."""
        self._remove_abandoned()
        sizes = self.sizes()
        if sum(sizes.values()) <= limit * _TRIM_FROM:
            return sum(sizes.values())
        while (excess := sum(sizes.values()) - limit * _TRIM_TO) > 0:
            fresh = [name for name in sizes if not name.endswith(_THINNED)]
            group, size = [], 0
            for name in fresh or sizes:
                group.append(name)
                if (size := size + sizes[name]) >= min(excess + _DISK_BLOCK, _THINNED_AT_ONCE):
                    break
            thinned = failures_among([line for name in group for line in self.read(name)[0]], FULL)
            if lost := thinned.lost + (0 if fresh else thinned.kept):
                self._note(lost, 0, FULL, thinned.labels)  # first, so that no one takes the missing files for sent
            if fresh and thinned.lines:
                content, name = gzip.compress(b"".join(thinned.lines)), group[0].removesuffix(_SUFFIX) + _THINNED
                self._write(name, content)
                sizes[name] = max(len(content), _DISK_BLOCK)
            self.remove(group)
            sizes = {name: sizes[name] for name in sorted(sizes.keys() - set(group))}
        return sum(sizes.values())

    def _remove_abandoned(self) -> None:
        """A process that was killed while it wrote has left a file, which it never acknowledged."""
        for path in self.folder.glob(".new*"):
            with suppress(FileNotFoundError):
                if time.time() - path.stat().st_mtime > _ABANDONED_SECONDS:
                    path.unlink()

    def _create(self) -> None:
        if not os.path.exists(self.folder / self._token_file):
            for folder in (self.folder.parent.parent, self.folder.parent, self.folder):
                folder.mkdir(exist_ok=True, mode=0o700)
            self._write("../.gitignore", b"*\n")
            self._write("url", self.url.encode())
            self._write(self._token_file, b"")
            sync([self.folder.parent, self.folder.parent.parent])

    def _write(self, name: str, content: bytes) -> None:
        draft = self.folder / f".new{os.urandom(8).hex()}"
        try:
            with open(draft, "xb", opener=private_opener) as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self.folder / name)
        except OSError:
            draft.unlink(missing_ok=True)
            raise
        sync([self.folder])

    @contextmanager
    def _locked(self, name: str, seconds: float) -> Iterator[bool]:
        """Yield False if another process keeps the lock. Where the file system has no locks, all may go on."""
        deadline, is_free = time.monotonic() + seconds, True
        with ExitStack() as held:
            with suppress(OSError):
                file = held.enter_context(open(self.folder / name, "ab", opener=private_opener))
                while not (is_free := _try_lock(file.fileno())) and time.monotonic() < deadline:
                    time.sleep(0.01)
            yield is_free


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
