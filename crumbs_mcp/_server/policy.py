"""From the command's options to a policy, refusing those that would leave recordings open."""

import re
from collections.abc import Sequence

from crumbs_core.errors import CrumbsError
from crumbs_ingest.receiver.access import Policy, host_name, is_loopback
from crumbs_ingest.receiver.quotas import Limits
from crumbs_mcp._render.quoting import quote

_ORIGIN = re.compile(r"(https?)://([^/]+)/?")
_DEFAULT_PORTS = {"http": ":80", "https": ":443"}


def make_policy(
    host: str,
    hosts: Sequence[str],
    origins: Sequence[str],
    write_token: str | None,
    read_token: str | None,
    limits: Limits | None = None,
) -> Policy:
    """Raises `CrumbsError`."""
    write_token, read_token = _token(write_token), _token(read_token)
    names = frozenset({host.lower(), *map(_host, hosts)})
    if not (write_token or read_token) and (reachable := sorted(name for name in names if not is_loopback(name))):
        raise CrumbsError(
            f"Other machines can reach {quote(reachable[0], 80)}, so it needs tokens. Set CRUMBS_WRITE_TOKEN for "
            "sending events and CRUMBS_READ_TOKEN for reading them; `openssl rand -hex 32` makes one."
        )
    if write_token and write_token == read_token:
        raise CrumbsError("The write token and the read token must differ: whoever sends events could read them all.")
    return Policy(names - {""}, frozenset(map(_origin, origins)), write_token, read_token, limits=limits or Limits())


def team_policy(hosts: Sequence[str], origins: Sequence[str], limits: Limits) -> Policy:
    """Raises `CrumbsError`."""
    return Policy(frozenset(map(_host, hosts)), frozenset(map(_origin, origins)), team=True, limits=limits)


def _token(given: str | None) -> str | None:
    token = (given or "").strip()
    if not re.fullmatch(r"[!-~]*", token):
        raise CrumbsError("A token goes in a header, so it takes only ASCII letters, digits and punctuation.")
    return token or None


def _host(given: str) -> str:
    if name := host_name(given):
        return name
    raise CrumbsError(f"--allow-host takes a name such as crumbs.internal, not {quote(given, 80)}.")


def _origin(given: str) -> str:
    """As a browser writes it."""
    match = _ORIGIN.fullmatch(given.lower())
    if match and host_name(match[2]):
        return f"{match[1]}://{match[2].removesuffix(_DEFAULT_PORTS[match[1]])}"
    raise CrumbsError(f"--allow-origin takes an origin such as https://shop.example, not {quote(given, 80)}.")
