"""The files behind shared links. Each link has a folder, named after its digest."""

import time
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import orjson

from crumbs_core.storage.files.layout import StoreFolder, private_opener
from crumbs_core.storage.files.syncing import sync

_RECORD, _PAGE, _OPENS, _REVOKED = "share.json", "page.html", "opens", "revoked"
_RECORDED_FIELDS = ("subjects", "bundles", "purpose", "created", "expires")
_SHORT_ID = 8


@dataclass(frozen=True)
class Share:
    """A link to a page. `bundles` are all that the page was made from, and `subjects` those that were asked for."""

    digest: str
    subjects: list[str]
    bundles: list[str]
    purpose: str | None
    created: float
    expires: float
    revoked: bool = False
    opens: int = 0

    @property
    def id(self) -> str:
        return self.digest[:_SHORT_ID]

    @property
    def state(self) -> str:
        """`active`, `expired` or `revoked`."""
        if self.revoked:
            return "revoked"
        return "active" if time.time() < self.expires else "expired"


class Shares:
    """A store's shared links. Changes raise `StoreError`."""

    def __init__(self, folder: StoreFolder) -> None:
        self._folder = folder

    def add(self, share: Share, page: bytes) -> None:
        own = self._folder.shares / share.digest
        record = {name: getattr(share, name) for name in _RECORDED_FIELDS}
        with self._folder.writing():
            for path in (self._folder.shares, own):
                path.mkdir(exist_ok=True, mode=0o700)
            # The record comes first, so that there is never a page which `forget` cannot trace to its bundles.
            for name, content in ((_RECORD, orjson.dumps(record)), (_PAGE, page)):
                with open(own / name, "wb", opener=private_opener) as file:
                    file.write(content)

    def all(self) -> list[Share]:
        """The newest comes first."""
        found = filter(None, map(_read, self._folder.shares.glob("*")))
        return sorted(found, key=lambda share: -share.created)

    def revoke(self, share: Share) -> Share:
        """Delete a link's page. Its count of opens stays. Returns the link as it is now."""
        own = self._folder.shares / share.digest
        with self._folder.writing():
            (own / _PAGE).unlink(missing_ok=True)
            if share.state != "active":
                return share
            (own / _REVOKED).touch(0o600)
            sync([own])
        return replace(share, revoked=True)

    def delete_expired_pages(self) -> None:
        for share in self.all():
            if share.state == "expired":
                self.revoke(share)

    def open_page(self, digest: str, *, counted: bool) -> bytes | None:
        """The page behind a link, or None unless the link is active."""
        own = self._folder.shares / digest
        share = _read(own)
        if not share or share.state != "active":
            return None
        try:
            page = (own / _PAGE).read_bytes()
        except OSError:
            return None
        if counted:  # a byte for each open: appends need no lock, and say nothing of who opened it
            with suppress(OSError), open(own / _OPENS, "ab", opener=private_opener) as file:
                file.write(b".")
        return page


def _read(own: Path) -> Share | None:
    try:
        record = orjson.loads((own / _RECORD).read_bytes())
        return Share(
            digest=own.name,
            subjects=list(record["subjects"]),
            bundles=list(record["bundles"]),
            purpose=record["purpose"],
            created=float(record["created"]),
            expires=float(record["expires"]),
            revoked=(own / _REVOKED).exists(),
            opens=(own / _OPENS).stat().st_size if (own / _OPENS).exists() else 0,
        )
    except (OSError, ValueError, LookupError, TypeError):
        return None
