"""Masks the name of a person's own computer, which often holds theirs. A server's name stays readable."""

import getpass
import re
from contextlib import suppress
from functools import cache

from crumbs_redaction import Redactor
from crumbs_redaction._lexicon import Sense, senses

_DEVICE = re.compile(
    r"macbook|thinkpad|laptop|notebook|desktop|workstation|latitude|inspiron|elitebook|zenbook|ideapad"
    r"|(?<![a-z])(?:i?mac|mb[ap]|pc|xps|surface|devbox)(?![a-z])"
)
_SHORTEST_LOGIN = 3
_SYSTEM_LOGINS = ("ubuntu", "debian", "centos", "fedora", "www", "app", "web", "api", "jenkins", "gitlab", "crumbs")


def mask_host(host: str, redactor: Redactor) -> str:
    """Return `<name:…>-macbook` for `Alices-MacBook-Pro.local`. Its domain, which can change, is dropped."""
    name = host.lower().partition(".")[0]
    device = _DEVICE.search(name)
    if "<" in host or not (device or _has_login(name)) or (device and device[0] == name):
        return host
    return f"<name:{redactor.digest(name)[:12]}>" + (f"-{device[0]}" if device else "")


def _has_login(name: str) -> bool:
    """A service's account is often named like its host, as `shop` on `shop-1`, and is then a common word."""
    login = _login()
    if len(login) < _SHORTEST_LOGIN or login in _SYSTEM_LOGINS or login not in name:
        return False
    sense = senses(login)
    return Sense.GIVEN in sense or not sense & (Sense.WORD | Sense.FREQUENT)


@cache
def _login() -> str:
    with suppress(OSError, KeyError):  # a container's user may have no name
        return getpass.getuser().lower()
    return ""
