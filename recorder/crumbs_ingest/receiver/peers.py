"""Which user is at the other end of a connection from this machine."""

import ipaddress
import os
import sys
from collections.abc import Iterator
from contextlib import suppress

Address = tuple[str, int]


def is_own(client: Address, server: Address) -> bool:
    """Whether a connection was made by this process's user, or by root, who can read the store in any case."""
    if sys.platform == "linux":
        return any(user in (0, os.geteuid()) for user in _owners(client, server))
    return _in_own_process(client, server)


def _owners(client: Address, server: Address) -> Iterator[int]:
    """The kernel lists each socket with its owner. One that is closed has no inode, and counts as root's."""
    for table, version in (("tcp", 4), ("tcp6", 6)):
        ends = [_listed_as(client, version), _listed_as(server, version)]
        with suppress(OSError), open(f"/proc/net/{table}", encoding="ascii") as rows:
            for row in rows:
                if (fields := row.split())[1:3] == ends and fields[9] != "0":
                    yield int(fields[7])


def _listed_as(end: Address, version: int) -> str:
    """An address as words of 32 bits in this machine's byte order, and the port. IPv6 sockets can speak IPv4."""
    address = _plain(end[0])
    packed = ipaddress.ip_address(f"::ffff:{address}").packed if address.version < version else address.packed
    words = (int.from_bytes(packed[start : start + 4], sys.byteorder) for start in range(0, len(packed), 4))
    return "".join(f"{word:08X}" for word in words) + f":{end[1]:04X}"


def _in_own_process(client: Address, server: Address) -> bool:
    """Other systems show a user only the sockets of the processes that are theirs."""
    import psutil

    user, wanted = psutil.Process().username(), [(_plain(host), port) for host, port in (client, server)]
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.username() != user:
                continue
            for connection in process.net_connections("tcp"):
                if [(_plain(end[0]), end[1]) for end in (connection.laddr, connection.raddr) if end] == wanted:
                    return True
    return False


def _plain(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
    address = ipaddress.ip_address(host)
    return getattr(address, "ipv4_mapped", None) or address
