"""Remembers the values that were masked in a bundle, so that they are also masked where they appear without a key."""

import os
from collections import OrderedDict
from collections.abc import Callable

from crumbs_redaction import Redactor
from crumbs_redaction._known import RunValues

SECRET = "<secret>"
_OWN_VARIABLES = ("CRUMBS_KEY", "CRUMBS_WRITE_TOKEN", "CRUMBS_READ_TOKEN")
_BUNDLES_REMEMBERED = 1024
_SHORTEST_GLOBAL_SECRET = 8


class KnownValues:
    """The masked values of the latest bundles. They are held in the clear, in memory only."""

    def __init__(self) -> None:
        self.global_secrets: list[str] = []
        """Secrets that are masked in every bundle."""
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
        if not known and (self._own_secrets or self.global_secrets):
            known.update(dict.fromkeys([*self._own_secrets, *self.global_secrets], SECRET))
        latest = self._ended if ending else self._running
        latest[cid] = known
        if len(latest) > _BUNDLES_REMEMBERED:
            latest.popitem(last=False)
        return known


def secrets_in(redactor: Redactor, value: object) -> list[str]:
    """Return the secrets in a program's environment or command line, except those that could be an ordinary word."""
    known: dict[str, str] = {}
    redactor.redact(value, known=known)
    return [
        text
        for text, mask in known.items()
        if mask == SECRET and len(text) >= _SHORTEST_GLOBAL_SECRET and not (text.isalpha() and text.islower())
    ]
