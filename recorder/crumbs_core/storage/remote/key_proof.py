"""Tells whether a sender and a server mask with the same key, and reveals neither key."""

import hmac
import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from crumbs_core.storage.remote.connection import Connection

_SALT_BYTES = 32


def is_servers_key(connection: "Connection", key: str) -> bool:
    """Raises `RemoteError`."""
    proof = _proof(key, os.urandom(_SALT_BYTES))
    return connection.post("key", proof, media_type="application/octet-stream") == b"true"


def answer(key: str | None, proof: bytes) -> bytes:
    """Return the server's reply."""
    return b"true" if key and hmac.compare_digest(_proof(key, proof[:_SALT_BYTES]), proof) else b"false"


def _proof(key: str, salt: bytes) -> bytes:
    """The prefix keeps a proof from being the digest in a mask."""
    return salt + hmac.digest(key.encode(errors="surrogateescape"), b"\0key proof\0" + salt, "sha256")
