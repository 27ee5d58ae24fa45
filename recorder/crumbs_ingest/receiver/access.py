"""Who may do what: the checks of Host, Origin, token and user."""

import enum
import hmac
import ipaddress
import re
from dataclasses import dataclass, field

from starlette.datastructures import Headers

from crumbs_ingest.receiver.bodies import Refusal
from crumbs_ingest.receiver.peers import Address, is_own
from crumbs_ingest.receiver.quotas import Limits

_AUTHORITY = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9._-]+))(?::\d{1,5})?")


class Access(enum.Enum):
    """What a group of routes gives away."""

    OPEN = "open"
    """Nothing that was recorded, or the routes check a secret of their own. No token is needed."""
    WRITE = "write"
    """They take events. Pages on loopback and listed origins may call them."""
    READ = "read"
    """They show recordings. Of all pages, only the server's own may call them."""


def host_name(authority: str) -> str:
    """The name or address in `host[:port]`, or nothing if it is malformed."""
    match = _AUTHORITY.fullmatch(authority.lower())
    return match[1] or match[2] if match else ""


def is_loopback(name: str) -> bool:
    """Whether a name or address can only mean this machine. Nothing is looked up."""
    address = _address(name)
    return address.is_loopback if address else name == "localhost" or name.endswith(".localhost")


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None


@dataclass(frozen=True)
class Policy:
    """By default this machine may write and the server's user may read. With any token, each needs its own."""

    hosts: frozenset[str] = frozenset()
    """The names by which the server may be called, beside those of loopback."""
    origins: frozenset[str] = frozenset()
    """The pages that may write, beside those on loopback."""
    write_token: str | None = None
    read_token: str | None = None
    team: bool = False
    """Whether the tokens are those of a database's projects.

    Then nothing is had without one, and no browser sends one by itself. So a foreign name or page gains nothing, and
    any is accepted unless `hosts` or `origins` lists some.
    """
    limits: Limits = field(default_factory=Limits)

    @property
    def has_tokens(self) -> bool:
        return bool(self.team or self.write_token or self.read_token)

    def check_host(self, headers: Headers) -> None:
        """Refuse a name that someone else could have pointed at this server."""
        if self.team and not self.hosts:
            return
        name = host_name(headers.get("host", ""))
        if not (is_loopback(name) or name in self.hosts or (self.has_tokens and _address(name))):
            raise Refusal(421, "This server does not answer to that Host. `crumbs serve --allow-host NAME` adds one.")

    def check_origin(self, headers: Headers, access: Access) -> None:
        """Refuse a request that a foreign page made a browser send."""
        if self.team and not self.origins and access is not Access.READ:
            return
        origin = headers.get("origin")
        if origin is None:
            # A browser names no origin when it loads an image, a script or a frame.
            foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site")
            allowed = access is not Access.READ or not foreign or headers.get("sec-fetch-dest") == "document"
        else:
            scheme, _, authority = origin.lower().partition("://")
            own = authority == headers.get("host", "").lower()
            may_write = is_loopback(host_name(authority)) or origin.lower() in self.origins
            allowed = scheme in ("http", "https") and (own or (may_write and access is not Access.READ))
        if not allowed and access is Access.READ:
            raise Refusal(403, "A page from another origin cannot read recordings.")
        if not allowed:
            raise Refusal(403, "That Origin may not send events. `crumbs serve --allow-origin URL` adds one.")

    def check_token(self, given: str | None, access: Access) -> None:
        """Refuse a request to a folder's server without the token for what it does."""
        if not self.has_tokens:
            return
        held = {
            level
            for level, token in ((Access.WRITE, self.write_token), (Access.READ, self.read_token))
            if token and given and hmac.compare_digest(given.encode(errors="replace"), token.encode())
        }
        if access not in held:
            message = f"This needs the server's {access.value} token, as `Authorization: Bearer TOKEN`."
            raise Refusal(403 if held else 401, message)

    def check_user(self, client: Address | None, server: Address | None) -> None:
        """Refuse a reader who is another user of this machine, and so could not read the store's files either."""
        if not self.has_tokens and not (client and server and is_own(client, server)):
            raise Refusal(
                403,
                "Only the user who started this server can read its recordings. "
                "To let others read, start it with CRUMBS_READ_TOKEN set, and give them that token.",
            )
