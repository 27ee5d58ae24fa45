"""The layout of a store on disk."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from crumbs_core.errors import StoreError
from crumbs_core.storage.files.syncing import sync
from crumbs_recorder._shared.ids import is_bundle_id, is_id_prefix
from crumbs_recorder._shared.location import store_path

LOCK_TIMEOUT = 60
OWN_FILES = {
    *("attachments", "bundles", "deploys", "index", "ledger", "received", "serving", "shares", "spool"),
    *(".gitignore", "key", "lock", "pruning", "tally", "writing"),
}


def private_opener(path: str, flags: int) -> int:
    """An `opener` for files that only their owner may read."""
    return os.open(path, flags, 0o600)


class StoreFolder:
    """The paths of a folder of bundles. Nothing is written until `create` is called."""

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self.path = store_path(path)
        self.bundles = self.path / "bundles"
        self.attachments = self.path / "attachments"
        self.ledger = self.path / "ledger"
        self.index = self.path / "index"
        self.received = self.path / "received"
        self.shares = self.path / "shares"

    def bundle_path(self, bundle_id: str) -> str:
        """Return where a writer puts a bundle. A reader also finds it anywhere else under `bundles`."""
        return f"{self.bundles}/{bundle_id[:2]}/{bundle_id}.jsonl"

    def receipt_path(self, bundle_id: str) -> Path:
        """Return the file that keeps the manifest's entry for a bundle that came from an export."""
        return self.received / f"{bundle_id}.json"

    def survey_path(self, bundle_id: str) -> Path:
        """Return the file that keeps the survey of a large bundle, which has some of its events."""
        return self.index / f"{bundle_id}.survey"

    def walk_excerpts(self, prefix: str = "", subject: str | None = None) -> Iterator[tuple[str, str]]:
        """Yield the id and path of each excerpt that came with the bundle `subject`, or with any bundle."""
        if (not prefix or is_id_prefix(prefix)) and (subject is None or is_bundle_id(subject)):
            for path in sorted(self.received.glob(f"{subject or '*'}/{prefix}*.jsonl")):
                yield path.stem, str(path)

    def walk(self, prefix: str = "") -> Iterator[tuple[str, str]]:
        """Yield the id and path of every bundle whose id starts with the prefix."""
        for folder, folders, names in os.walk(self.bundles):
            if len(prefix) >= 2 and folder == str(self.bundles):
                # Skip the folders in which a writer puts the ids with other beginnings.
                folders[:] = [name for name in folders if len(name) != 2 or name == prefix[:2]]
            folders.sort()
            for name in sorted(name for name in names if name.startswith(prefix) and name.endswith(".jsonl")):
                if is_bundle_id(bundle_id := name.removesuffix(".jsonl")):
                    yield bundle_id, f"{folder}/{name}"

    def find(self, bundle_id: str) -> str | None:
        """Return the path of the bundle with exactly this id, if there is one."""
        if not is_bundle_id(bundle_id):
            return None
        path = self.bundle_path(bundle_id)
        if os.path.exists(path):
            return path
        return next((path for found, path in self.walk(bundle_id) if found == bundle_id), None)

    def create(self, *, for_bundles: bool = True) -> None:
        """Make the store if it is not there: private to its user, ignored by git, and with its key."""
        with self.writing():
            existing = next(folder for folder in (self.ledger, *self.ledger.parents) if folder.exists())
            self.path.mkdir(parents=True, exist_ok=True, mode=0o700)
            # A folder that holds someone's other files keeps its mode, and those files stay visible to git.
            shared = any(name not in OWN_FILES and not name.startswith(".new") for name in os.listdir(self.path))
            if not shared and not self.ledger.exists():
                with suppress(PermissionError):
                    self.path.chmod(self.path.stat().st_mode & 0o700)
            self.write_once(".gitignore", "".join(f"/{name}\n" for name in sorted(OWN_FILES)) if shared else "*\n")
            self.write_once("key", os.urandom(32).hex() + "\n")
            for folder in (self.bundles, self.ledger) if for_bundles else ():
                folder.mkdir(exist_ok=True, mode=0o700)
            for folder in self.ledger.parents:
                if folder.is_relative_to(existing):  # it has a new entry
                    with suppress(PermissionError):  # a folder can be writable and not readable
                        sync([folder])

    def key(self) -> str | None:
        """Return the key of the digests in masks: `$CRUMBS_KEY`, or else the store's own if that can be read."""
        try:
            return os.environ.get("CRUMBS_KEY") or (self.path / "key").read_text(encoding="utf-8").strip()
        except OSError:
            return None

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the lock that every change to a bundle or the ledger needs. Readers never take it."""
        from filelock import FileLock, Timeout

        try:
            with self.writing(), FileLock(self.path / "lock", mode=0o600).acquire(LOCK_TIMEOUT, poll_interval=0.003):
                yield
        except StoreError as error:
            if isinstance(error.__cause__, Timeout):
                raise StoreError(
                    f"Another process has held {self.path / 'lock'} for {LOCK_TIMEOUT} s. Let it finish, or end it."
                ) from error
            raise

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Turn a failure to read into a `StoreError`."""
        try:
            yield
        except OSError as error:
            raise self.unreadable(error) from error

    def unreadable(self, error: OSError) -> StoreError:
        return StoreError(f"The store at {self.path} cannot be read: {error}. Check its permissions.")

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Turn a refusal by the file system into a `StoreError`."""
        try:
            yield
        except OSError as error:
            raise StoreError(
                f"Cannot write to the store at {self.path}: {error.strerror or error}. "
                "Fix that, or choose another folder with --dir or CRUMBS_DIR."
            ) from error

    def write_once(self, name: str, text: str) -> None:
        """Create a file unless it exists. If several processes race, one wins, and none sees it half written."""
        if (self.path / name).exists():
            return
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=self.path, prefix=".new") as draft:
            draft.write(text)
            draft.flush()
            os.fsync(draft.fileno())  # a key that a power cut left empty would stop all recording
            with suppress(FileExistsError):
                os.link(draft.name, Path(self.path, name))
