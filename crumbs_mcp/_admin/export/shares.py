"""Links to exported pages. The store keeps only a link's digest, so that reading the store does not give it away."""

import hashlib
import os
import re
import secrets
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import orjson

from crumbs_core.errors import CrumbsError
from crumbs_core.storage.files.layout import private_opener
from crumbs_core.storage.files.store import FileStore
from crumbs_core.storage.files.syncing import sync

_RECORD, _PAGE, _OPENS, _REVOKED = "share.json", "page.html", "opens", "revoked"
_SHORT_ID = 8


@dataclass(frozen=True)
class Share:
    """A folder under `shares/`. `bundles` are all that its page was made from."""

    folder: Path
    subjects: list[str]
    bundles: list[str]
    purpose: str | None
    created: float
    expires: float

    @classmethod
    def read(cls, folder: Path) -> "Share | None":
        try:
            record = orjson.loads((folder / _RECORD).read_bytes())
            times = float(record["created"]), float(record["expires"])
            return cls(folder, list(record["subjects"]), list(record["bundles"]), record["purpose"], *times)
        except (OSError, ValueError, LookupError, TypeError):
            return None

    @property
    def id(self) -> str:
        return self.folder.name[:_SHORT_ID]

    @property
    def state(self) -> str:
        """`active`, `expired` or `revoked`."""
        if (self.folder / _REVOKED).exists():
            return "revoked"
        return "active" if time.time() < self.expires else "expired"

    @property
    def opens(self) -> int:
        try:
            return (self.folder / _OPENS).stat().st_size
        except OSError:
            return 0

    def revoke(self) -> None:
        """Its count stays. Raises `OSError`."""
        (self.folder / _PAGE).unlink(missing_ok=True)
        if self.state == "active":
            (self.folder / _REVOKED).touch(0o600)
            sync([self.folder])


def create(
    store: FileStore, page: bytes, subjects: list[str], bundles: list[str], purpose: str | None, seconds: float
) -> tuple[Share, str]:
    """A share, and the token of its link."""
    token, now = secrets.token_hex(24), time.time()
    folder = _folder(store, token)
    record = {"subjects": subjects, "bundles": bundles, "purpose": purpose, "created": now, "expires": now + seconds}
    with store.writing():
        for place in (store.shares, folder):
            place.mkdir(exist_ok=True, mode=0o700)
        # The record comes first, so that there is never a page which `forget` cannot trace to its bundles.
        for name, content in ((_RECORD, orjson.dumps(record)), (_PAGE, page)):
            with open(folder / name, "wb", opener=private_opener) as file:
                file.write(content)
    return Share(folder, subjects, bundles, purpose, now, now + seconds), token


def shares(store: FileStore) -> list[Share]:
    """All, the newest first."""
    found = filter(None, map(Share.read, store.shares.glob("*")))
    return sorted(found, key=lambda share: -share.created)


def drop_expired_pages(store: FileStore) -> None:
    with store.writing():
        for share in shares(store):
            if share.state == "expired":
                share.revoke()


def find(store: FileStore, given: str) -> Share:
    """By its id, or by its link."""
    text = re.split("[#?]", given.strip())[0].rstrip("/").rpartition("/")[2]
    found = [share for share in shares(store) if share.id == text or share.folder == _folder(store, text)]
    if not found:
        raise CrumbsError(f"No link of {store.path} has that id or address. `crumbs share --list` shows the ids.")
    return found[0]


def open_page(store: FileStore, token: str, *, counted: bool) -> bytes | None:
    """The page behind a link that works."""
    share = Share.read(_folder(store, token))
    if not share or share.state != "active":
        return None
    try:
        page = (share.folder / _PAGE).read_bytes()
    except OSError:
        return None
    if counted:  # a byte for each open: appends need no lock, and say nothing of who opened it
        with suppress(OSError), open(share.folder / _OPENS, "ab", opener=private_opener) as file:
            file.write(b".")
    return page


def _folder(store: FileStore, token: str) -> Path:
    return store.shares / hashlib.sha256(os.fsencode(token)).hexdigest()
