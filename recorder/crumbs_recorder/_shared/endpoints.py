"""Normalises a database's address, so that all clients name it alike."""

from __future__ import annotations

_LOOPBACK = ("", "127.0.0.1", "::1", "[::1]")
_DEFAULT_PORTS = {"postgresql": 5432, "mysql": 3306, "mariadb": 3306, "mongodb": 27017}


def endpoint(system: str, host: str, port: object, name: str) -> str:
    """Return `host:port/name`. The host may be the folder of a Unix socket."""
    if host in _LOOPBACK:
        host = "localhost"
    elif not host.startswith("/"):
        host = host.lower()
    return f"{host}:{port or _DEFAULT_PORTS.get(system, '')}/{name}"
