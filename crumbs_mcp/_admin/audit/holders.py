"""Finds a person's value in a bundle, under any mask or in the clear."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import quote, quote_plus

from crumbs_core.errors import CrumbsError
from crumbs_core.model.lines import read_lines
from crumbs_core.storage.files.store import FileStore
from crumbs_recorder._shared.ids import digest_id
from crumbs_redaction import Redactor
from crumbs_redaction._kinds import SECRETS, SENSITIVE, Kind
from crumbs_redaction._masks import make_mask

_SHORTEST, _LONGEST = 3, 1000
_PERSONAL_MASK = re.compile(r"<[a-z_]{3,12}:[0-9a-f]{12}>")
_PHONE_NUMBER = re.compile(r"(?i)\W*(?:\d\W*){5,}(?:(?:x|ext\.?) ?\d+)?")
# A letter or digit of a script that puts spaces between its words.
_LETTER = r"[^\W\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"
# `ann@x.org` is no whole value in `jo.ann@x.org` or `ann@x.org.uk`, nor `cust-12` in `cust-123`.
_STARTS = rf"(?:(?<!{_LETTER})(?<!{_LETTER}[.@-])|(?<=\\[nrt])|(?<=%[0-9a-f]{{2}}))"
_ENDS = rf"(?!{_LETTER}|[.@-]{_LETTER})"


class Person:
    """The forms in which one value can be stored. No message of this class repeats the value."""

    def __init__(self, store: FileStore, value: str) -> None:
        value = value.strip()
        if not _SHORTEST <= len(value) <= _LONGEST or not any(map(str.isalnum, value)):
            raise CrumbsError(
                f"A value must have {_SHORTEST} to {_LONGEST} characters, with a letter or digit among them. "
                "Give one that only this person has, such as an email address."
            )
        spellings = {value, *(unicodedata.normalize(form, value) for form in ("NFC", "NFD"))}
        # A session or an id that is itself sensitive is stored as its digest.
        stand_ins = {digest_id(value)} | {mask for key in _keys(store) for s in spellings for mask in _masks(key, s)}
        self._masked = re.compile("|".join(map(re.escape, stand_ins)))
        spellings |= {encode(value, safe="", errors="replace") for encode in (quote, quote_plus)}
        forms = "|".join(r"\s+".join(map(re.escape, spelling.split())) for spelling in spellings)
        starts, ends = _STARTS * _is_spaced(value[0]), _ENDS * _is_spaced(value[-1])
        self._somewhere = re.compile(forms, re.IGNORECASE)
        self._whole = re.compile(f"{starts}(?:{forms}){ends}", re.IGNORECASE)

    def first_line(self, path: str) -> int | None:
        """The first line of a bundle that holds the value, damaged lines included. Raises `OSError`."""
        for number, line in enumerate(read_lines(path), 1):
            stored = line.raw.decode("utf-8", "replace")
            if self._masked.search(stored):
                return number
            if line.record is None:
                text = stored
            else:  # not the envelope's numbers, times and hashes, which could match by chance
                fields = [line.record.get(key) for key in ("cid", "name", "session", "alias", "data")]
                text = "\0".join(_texts(fields))
            if self._somewhere.search(text) and self._whole.search(text):
                return number
        return None


def _is_spaced(character: str) -> bool:
    return re.match(_LETTER, character) is not None


def _keys(store: FileStore) -> set[str]:
    """Some writers may have had `$CRUMBS_KEY`, and others the store's own."""
    keys = {store.key()}
    with suppress(OSError):
        keys.add((store.path / "key").read_text(encoding="utf-8").strip())
    if not any(keys):
        raise CrumbsError(f"{store.path} has no key, so masked values cannot be found. Set CRUMBS_KEY to its key.")
    return {key for key in keys if key}


def _masks(key: str, value: str) -> set[str]:
    """The field that held a value decided its mask's kind, so every kind is tried."""
    kinds = SENSITIVE - SECRETS
    if not _PHONE_NUMBER.fullmatch(value):  # only its digits would count, and those could be anybody's
        kinds -= {Kind.PHONE}
    masks = {make_mask(key.encode("utf-8", "surrogatepass"), kind, value) for kind in kinds}
    detected = Redactor(key).redact(value)
    return masks | {detected} if _PERSONAL_MASK.fullmatch(detected) else masks


def _texts(value: Any) -> Iterator[str]:
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            pending += [*item, *item.values()]
        elif isinstance(item, list):
            pending += item
        elif isinstance(item, str) or type(item) is int:
            yield str(item)
