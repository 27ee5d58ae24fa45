"""The public entry point."""

import hmac
import os
import re
from collections.abc import Iterable
from typing import Any

_SECRET_KEY = re.compile(r"(?i)(password|passwd|secret|token|api[-_]?key|authorization|cookie|password_hash)$")
_ASSIGNED = re.compile(r"(?i)((?:password|secret|token|api_key)=)[^\s&<]+")
_EMAIL = re.compile(r"[\w.+-]{1,64}@[\w-]{1,63}\.[a-z]{2,20}")


class Redactor:
    """Masks secrets and personal data."""

    def __init__(
        self,
        key: bytes | str | None = None,
        *,
        keys: Iterable[str] = (),
        patterns: Iterable[str] = (),
        exempt_keys: Iterable[str] = (),
        names: bool = False,
    ) -> None:
        key = key or os.environ.get("CRUMBS_KEY") or os.urandom(32)
        self._key = key.encode() if isinstance(key, str) else key

    def preload(self) -> None:
        """Load the recognizers now."""

    def redact(self, value: Any, *, known: dict[str, str] | None = None) -> Any:
        """Return a masked copy of `value`."""
        if isinstance(value, dict):
            return {k: "<secret>" if v and _SECRET_KEY.search(str(k)) else self.redact(v) for k, v in value.items()}
        if isinstance(value, list | tuple):
            return [self.redact(item) for item in value]
        if isinstance(value, str):
            return _EMAIL.sub(self._email, _ASSIGNED.sub(r"\1<secret>", value))
        return value

    def _email(self, match: re.Match[str]) -> str:
        return f"<email:{hmac.digest(self._key, match[0].lower().encode(), 'sha256').hex()[:12]}>"
