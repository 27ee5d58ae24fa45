"""The public entry point."""

import hmac
import os
from collections.abc import Iterable
from typing import Any

from crumbs_redaction import _domains, _lexicon, _presidio
from crumbs_redaction._calls.calls import CallRedaction
from crumbs_redaction._calls.judging import Judge
from crumbs_redaction._calls.names import VariableNames
from crumbs_redaction._errors import RedactionConfigError
from crumbs_redaction._fields import FieldNames, spell
from crumbs_redaction._kinds import Kind
from crumbs_redaction._masks import FAILED, encode
from crumbs_redaction._text import addresses, people
from crumbs_redaction._text.scanner import Scanner
from crumbs_redaction._verdicts import Verdicts
from crumbs_redaction._walk import Walk


class Redactor:
    """Masks secrets and personal data in JSON-like values. Threads may share one.

    Args:
        key: Keys the digest in masks such as `<email:3fa9c21b07de>`. The default is `$CRUMBS_KEY`, or else a random
            key, with which masks agree only within this instance.
        keys: More names of fields that hold secrets, in any spelling.
        patterns: Regular expressions in RE2's syntax. A match, or its group named `secret`, is masked.
        exempt_keys: Names of fields whose values are kept as they are.
        names: Mask people's names in free text. Names under a key such as `full_name` are masked either way.

    Raises:
        RedactionConfigError: A setting has the wrong type, or a pattern is not valid.
    """

    def __init__(
        self,
        key: bytes | str | None = None,
        *,
        keys: Iterable[str] = (),
        patterns: Iterable[str] = (),
        exempt_keys: Iterable[str] = (),
        names: bool = True,
    ) -> None:
        if key is None:
            key = os.environ.get("CRUMBS_KEY") or os.urandom(32)
        if not isinstance(key, bytes | str) or not key:
            raise RedactionConfigError("key must be bytes or a string, and not empty.")
        if not isinstance(names, bool):
            raise RedactionConfigError(f"names must be true or false, not {names!r}.")
        key = encode(key) if isinstance(key, str) else key
        added, exempt = _field_names("keys", keys), _field_names("exempt_keys", exempt_keys)
        fields = FieldNames(added, exempt)
        prose = addresses.RULES + people.RULES if names else addresses.RULES
        scanner = Scanner(key, fields, _strings("patterns", patterns), prose)
        self._verdicts = Verdicts(key, fields, scanner)
        in_authentication, self._in_parsers, elsewhere = (
            Verdicts(key, names, scanner.with_fields(names))
            for names in (fields, *(VariableNames(added, exempt, token) for token in (Kind.OPAQUE, Kind.TOKEN_OR_WORD)))
        )
        self._judge = Judge(in_authentication, self._in_parsers, elsewhere)

    def redact(self, value: Any, *, known: dict[str, str] | None = None) -> Any:
        """Return a masked copy of `value`. Never raises: what cannot be redacted becomes a `<dropped: ...>` marker.

        Args:
            value: Dictionaries, lists, tuples, strings, bytes, numbers, booleans and None, nested in any way.
            known: The memory of one recording: pass the same dictionary, empty at first, with each of its values.
                What was masked because of its key is then also masked where it recurs without one. It holds the
                values in the clear, so never store it, and let one thread use it at a time.
        """
        try:
            return Walk(self._verdicts, {} if known is None else known).run(value)
        except Exception:
            return FAILED

    def redact_each(self, records: list[Any], labels: list[Any], known: dict[str, str]) -> list[list[Any]] | None:
        """Return masked copies of both lists, or None after a fault. This is for Crumbs' own use.

        No item is read as the key or the flag of its neighbour, but a secret in one is masked in all.
        """
        try:
            return Walk(self._verdicts, known).run_each(records, labels)  # type: ignore[no-any-return]
        except Exception:
            return None

    def digest(self, text: str) -> str:
        """Return 16 hex digits that are equal for equal texts under this key. This is for Crumbs' own use."""
        return hmac.digest(self._verdicts.key, encode(f"digest:{text}"), "sha256")[:8].hex()

    def for_calls(self) -> CallRedaction:
        """Begin to redact the function calls of one run. This is for Crumbs' own use."""
        return CallRedaction(self._judge, self._in_parsers)

    def preload(self) -> None:
        """Load Presidio and the word lists now (about a second), so that no value has to wait for them."""
        _domains.is_domain("example.com")
        _presidio.load()
        _lexicon.load()


def _strings(setting: str, given: Iterable[str]) -> list[str]:
    if isinstance(given, str | bytes | dict) or not isinstance(given, Iterable):
        raise RedactionConfigError(f'{setting} must be a list of strings, such as ["a", "b"], not {given!r}.')
    strings = list(given)
    for item in strings:
        if not isinstance(item, str):
            raise RedactionConfigError(f"{setting} must hold only strings, not {item!r}.")
    return strings


def _field_names(setting: str, given: Iterable[str]) -> list[str]:
    names = _strings(setting, given)
    for name in names:
        if not spell(name) or "*" in name:
            raise RedactionConfigError(f'{setting}: {name!r} is not a field\'s name. Give one such as "member_code".')
    return names
