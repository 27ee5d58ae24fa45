"""Masks what only a cache's key gives away, and gives an entry the digest by which a read is matched with its write.

The rules for fields and text do not know that the end of `session:4f1c...` is a credential, nor that what is stored
under `otp:42` is one. This runs before them.
"""

import re
from typing import Any

from crumbs_core.model.draft import Draft
from crumbs_core.model.naming import cache_step_name, is_session_key
from crumbs_ingest.pipeline.known_values import SECRET
from crumbs_recorder._shared.snapshot import plain_text
from crumbs_redaction import Redactor
from crumbs_redaction._lexicon import Sense, senses
from crumbs_redaction._shapes import looks_random

_LONGEST_KEY = 400
_CREDENTIAL = re.compile(
    r"(?<![a-z])(?:sess|session|sessionid|sid|token|secret|auth|oauth|csrf|nonce|jwt|bearer|api[_-]?key|credential|invite"
    r"|magic|refresh|(?P<short>t?otp|2fa|mfa|pin|passcode|password|passwd|reset|verify|verification|confirm|captcha))"
    r"s?(?![a-z])"
)
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])")
_PART = re.compile(r"[\w+=~%-]{4,}(?![\w+=~%.-]*@)")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_OTHER_KEYS = {"KEYS": "result"} | dict.fromkeys(
    [
        "RENAME",
        "RENAMENX",
        "WATCH",
        "SINTER",
        "SUNION",
        "SDIFF",
        "PFCOUNT",
        "LMOVE",
        "BLMOVE",
        "RPOPLPUSH",
        "BRPOPLPUSH",
    ],
    "arguments",
)
"""The field in which a command names further keys."""
_SHORTEST_TOKEN, _LONGEST_WORD, _SHORTEST_UNNAMED_TOKEN = 8, 24, 20


def mask_entry(draft: Draft, redactor: Redactor) -> Draft:
    """Return a copy of a recorded `cache` event in which the credentials that its key holds or names are masked."""
    data = dict(draft["data"])
    if not isinstance(key := data.get("key"), str):
        return draft
    masker = _EntryMasker(key, redactor)
    data["key"] = plain_text(masker.key(), _LONGEST_KEY)
    for name in data.keys() & {"value", "arguments", "result"}:
        is_count = name != "value" and isinstance(data[name], int)
        if name == _OTHER_KEYS.get(data.get("command", "")) and isinstance(data[name], list):
            data[name] = [_EntryMasker(one, redactor).key() if isinstance(one, str) else one for one in data[name]]
        elif not is_count:
            data[name] = masker.content(data[name])
    if "error" in data:
        data["error"] = str(data["error"]).replace(key, data["key"])
    return {**draft, "data": data, "secrets": [*(draft.get("secrets") or ()), *masker.secrets]}


def finish_entry(event: dict[str, Any], draft: Draft, redactor: Redactor) -> None:
    """Name a redacted event, and add its digest. A weak secret could be guessed from that, so it gets none.

    A session is the exception, since its digest also covers its id, which is not stored.
    """
    data, key = event["data"], str(draft["data"].get("key"))
    event["name"] = cache_step_name(str(data.get("command", "")), str(data.get("key", "")))
    has_session_id = is_session_key(key) and "<token:" in str(data.get("key"))
    if draft["fingerprint"] and (has_session_id or SECRET not in f"{data.get('key')} {data.get('value')}"):
        data["digest"] = redactor.digest(f"{key}\0{draft['fingerprint']}")
    elif data.get("value") == SECRET:
        data.pop("size", None)


class _EntryMasker:
    def __init__(self, key: str, redactor: Redactor) -> None:
        self._key = key
        self._redactor = redactor
        words = list(_CREDENTIAL.finditer(_WORD_START.sub("_", key).lower()))
        self._names_credential = bool(words)
        self._may_be_short = any(word["short"] for word in words)
        self.secrets: list[str] = []

    def key(self) -> str:
        return _PART.sub(self._part, self._key)

    def content(self, value: Any) -> Any:
        """Under a credential's key, only the fields of an object stay, since their names say what they hold."""
        if is_session_key(self._key) and value not in (None, ""):
            return SECRET
        if isinstance(value, dict):
            return {self._field(name): SECRET if self._is_hidden(name, held) else held for name, held in value.items()}
        if not self._names_credential or value in (None, "") or isinstance(value, bool):
            return value
        if isinstance(value, str) and len(value) >= _SHORTEST_TOKEN and looks_random(value, _SHORTEST_TOKEN):
            self.secrets.append(value)
        return SECRET

    def _field(self, name: str) -> str:
        return _PART.sub(self._part, name)

    def _is_hidden(self, field: str, value: Any) -> bool:
        """In a hash of credentials, a field is often an id, and says nothing of its value."""
        if not self._names_credential or isinstance(value, dict | bool) or value is None:
            return False
        is_named = field.replace("_", "").isalpha() and field.lower() not in ("code", "value", "key")
        return not is_named or looks_random(str(value), _SHORTEST_TOKEN)

    def _stands_for_credential(self, part: re.Match[str]) -> bool:
        """Whatever its form, the end of `reset:X` is the credential, unless it is a common word such as `blacklist`."""
        if part.string is not self._key or part.end() < len(self._key) or _CREDENTIAL.search(part[0].lower()):
            return False
        before = _WORD_START.sub("_", self._key[: part.start()]).lower().rstrip(":./")
        follows = any(word.end() == len(before) for word in _CREDENTIAL.finditer(before))
        return follows and Sense.WORD not in senses(part[0])

    def _part(self, match: re.Match[str]) -> str:
        part = match[0]
        if not self._names_credential:
            is_token = looks_random(_UUID.sub("", part), _SHORTEST_UNNAMED_TOKEN)
        elif len(part) < _SHORTEST_TOKEN or part.isdigit():
            return SECRET if self._may_be_short and not part.replace("_", "").isalpha() else part
        else:
            longest = max(map(len, part.replace("-", "_").split("_")))
            is_token = longest >= _LONGEST_WORD or looks_random(part, _SHORTEST_TOKEN) or bool(_UUID.search(part))
            is_token = is_token or self._stands_for_credential(match)
        if not is_token:
            return part
        if is_session_key(self._key):
            self.secrets.append(part)
        return f"<token:{self._redactor.digest(part)[:12]}>"
