"""Remembers the values that were masked in a bundle, so that they are also masked where they appear without a key."""

import os
from collections import OrderedDict
from collections.abc import Callable

from crumbs_core.model.draft import Draft
from crumbs_redaction import Redactor
from crumbs_redaction._known import RunValues
from crumbs_redaction._shapes import looks_random

SECRET = "<secret>"
_OWN_VARIABLES = ("CRUMBS_KEY", "CRUMBS_WRITE_TOKEN", "CRUMBS_READ_TOKEN")
_BUNDLES_REMEMBERED = 1024
_SHORTEST_GLOBAL_SECRET = 8
_FETCHED_REMEMBERED = 64


class KnownValues:
    """The masked values of the latest bundles. They are held in the clear, in memory only."""

    def __init__(self) -> None:
        self.global_secrets: list[str] = []
        """Secrets that are masked in every bundle."""
        self._fetched: dict[str, str] = {}
        given = (os.environ.get(name, "").strip() for name in _OWN_VARIABLES)
        self._own_secrets = [text for text in given if len(text) >= _SHORTEST_GLOBAL_SECRET]
        self.on_new_values: Callable[[dict[str, str]], None] | None = None
        """Is called with the values that were newly masked in a bundle, each with its mask."""
        # Ended runs are counted apart, so that many short ones do not push out a long and quiet one.
        self._running: OrderedDict[str, RunValues] = OrderedDict()
        self._ended: OrderedDict[str, RunValues] = OrderedDict()

    def of(self, cid: str, *, ending: bool = False) -> RunValues:
        """Return a bundle's values, each with its mask. The redactor adds to this dictionary."""
        known = self._running.pop(cid, None) if cid in self._running else self._ended.pop(cid, None)
        if known is None:
            known = RunValues({})
        if not known and (self._own_secrets or self.global_secrets or self._fetched):
            known.update(dict.fromkeys([*self._own_secrets, *self.global_secrets, *self._fetched], SECRET))
        latest = self._ended if ending else self._running
        latest[cid] = known
        if len(latest) > _BUNDLES_REMEMBERED:
            latest.popitem(last=False)
        return known

    def add_fetched(self, secrets: list[str]) -> None:
        """Mask these in every bundle from now on, since a program keeps what it has fetched from a vault."""
        if new := {text: SECRET for text in secrets if text not in self._fetched}:
            self._fetched = dict(list((self._fetched | new).items())[-_FETCHED_REMEMBERED:])
            for known in self._running.values():
                known.update(new)


def fetched_secrets(redactor: Redactor, call: Draft) -> list[str]:
    """Return the secrets in a call's reply, if the call was to a vault."""
    data = call["data"]
    headers, marked = data.get("request_headers"), call.get("secrets") or []
    api = data.get("api")  # of AWS, whose secrets the recorder has taken out of the reply
    if api == "secretsmanager" or (api == "ssm" and "SecureString" in str(data.get("response_body"))):
        texts = [text for text in marked if isinstance(text, str) and _may_be_global(text)]
        documents = [text for text in texts if text.startswith("{")]  # these hold settings too, such as a region
        alone = [text for text in texts if looks_random(text, 12) or not any(text in one for one in documents)]
        return alone + secrets_in(redactor, documents)
    is_vault = isinstance(headers, dict) and "x-vault-token" in headers
    return secrets_in(redactor, data.get("response_body")) if is_vault else []


def secrets_in(redactor: Redactor, value: object) -> list[str]:
    """Return the secrets in a program's environment or command line, except those that could be an ordinary word."""
    known: dict[str, str] = {}
    redactor.redact(value, known=known)
    return [text for text, mask in known.items() if mask == SECRET and _may_be_global(text)]


def _may_be_global(secret: str) -> bool:
    return len(secret) >= _SHORTEST_GLOBAL_SECRET and not (secret.isalpha() and secret.islower())
