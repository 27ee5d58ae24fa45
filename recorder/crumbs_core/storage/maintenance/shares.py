"""Shared links. A store keeps only the digest of a link's token, so reading the store does not give a link away."""

import hashlib
import os
import secrets
import time

from crumbs_core.storage.files.layout import StoreFolder
from crumbs_core.storage.files.shares import Share, Shares
from crumbs_core.storage.interface import Store
from crumbs_core.storage.maintenance.folder import folder_of

__all__ = ["Share", "create_share", "find_share", "list_shares", "open_shared_page", "revoke_share"]

_TOKEN_BYTES = 24


def create_share(
    store: Store, page: bytes, subjects: list[str], bundles: list[str], purpose: str | None, seconds: float
) -> tuple[Share, str]:
    """Returns the share, and the token of its link."""
    token, now = secrets.token_hex(_TOKEN_BYTES), time.time()
    share = Share(_digest(token), subjects, bundles, purpose, now, now + seconds)
    shares = Shares(folder_of(store))
    shares.delete_expired_pages()
    shares.add(share, page)
    return share, token


def list_shares(store: Store) -> list[Share]:
    """The newest comes first."""
    return Shares(store).all() if isinstance(store, StoreFolder) else []


def find_share(store: Store, id_or_token: str) -> Share | None:
    matching = (
        share for share in list_shares(store) if share.id == id_or_token or share.digest == _digest(id_or_token)
    )
    return next(matching, None)


def revoke_share(store: Store, share: Share) -> Share:
    """End a link and delete its page. Returns the link as it is now."""
    return Shares(folder_of(store)).revoke(share)


def open_shared_page(store: Store, token: str, *, counted: bool) -> bytes | None:
    """The page behind a link, or None unless the link is active."""
    return Shares(store).open_page(_digest(token), counted=counted) if isinstance(store, StoreFolder) else None


def _digest(token: str) -> str:
    return hashlib.sha256(os.fsencode(token)).hexdigest()
