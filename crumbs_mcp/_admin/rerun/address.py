"""Where a request is sent: to the address that the user gave, or else to the recorded port on loopback."""

import ipaddress
from typing import NamedTuple
from urllib.parse import urlsplit

from crumbs_core.errors import CrumbsError
from crumbs_core.model.event import text_of
from crumbs_core.model.kinds import Http
from crumbs_mcp._render.quoting import quote

_EXAMPLE = "--url http://127.0.0.1:8000"


class Address(NamedTuple):
    scheme: str
    host: str
    port: int | None
    prefix: str = ""
    """A path that stands before the request's own."""

    @property
    def origin(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.scheme}://{host}" + (f":{self.port}" if self.port else "")

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback and "%" not in self.host
        except ValueError:
            return self.host == "localhost"


class NoAddress(CrumbsError):
    """The recorded request did not go to loopback, and the user gave no address."""


def address_for(request: Http, given: str | None) -> Address:
    """Of a recorded address nothing is used but that it is loopback, and its port. No recorded name is looked up."""
    if given is not None:
        if not (address := _parsed(given if "://" in given else f"http://{given}")):
            raise CrumbsError(
                f"--url needs an http or https address with no user and no query, such as `{_EXAMPLE}`; "
                f"not {quote(given.rpartition('@')[2], 80)}."
            )
        return address
    origin = recorded_origin(request)
    if recorded := _parsed(origin):
        if recorded.host in ("0.0.0.0", "::"):  # where a server says that it listens
            return Address(recorded.scheme, "127.0.0.1", recorded.port)
        if recorded.is_loopback:
            return recorded._replace(prefix="")
    where = f"went to {quote(origin.partition('://')[2], 80)}, which is not loopback" if origin else "has no address"
    raise NoAddress(f"The recorded request {where}. Say where to send it, such as with `{_EXAMPLE}`.")


def recorded_origin(request: Http) -> str:
    """Return the scheme and host to which a request went, as far as they are recorded."""
    if origin := split_origin(request.url)[0]:
        return origin
    host = text_of(request.request_headers.get("host"))
    return f"http://{host}" if host else ""


def split_origin(url: str) -> tuple[str, str]:
    """Split a recorded URL before its path. A server's has no first part."""
    if not url.lower().startswith(("http://", "https://")):
        return "", url
    start = url.index("//") + 2
    end = next((at for at in range(start, len(url)) if url[at] in "/?#"), len(url))
    return url[:end], url[end:]


def _parsed(url: str) -> Address | None:
    try:
        parts = urlsplit(url)
        host, port = parts.hostname, parts.port
    except ValueError:
        return None
    is_plain = url.isascii() and url.isprintable() and " " not in url and "@" not in parts.netloc
    if parts.scheme not in ("http", "https") or not host or not is_plain or parts.query or parts.fragment or port == 0:
        return None
    return Address(parts.scheme, host, port, parts.path.rstrip("/"))
