"""Finds a person's value in recorded text, under any mask or in the clear."""

import re
import unicodedata
from collections.abc import Collection, Iterator
from urllib.parse import quote, quote_plus

import orjson

from crumbs_core.errors import CrumbsError
from crumbs_core.model.calls import parse_trace
from crumbs_core.model.trace_parts import recorded_values
from crumbs_core.storage.maintenance.interface import StoredText
from crumbs_ingest.pipeline.page_recordings import without_structure
from crumbs_recorder._shared.ids import digest_id
from crumbs_redaction import Redactor
from crumbs_redaction._kinds import SECRETS, SENSITIVE, Kind
from crumbs_redaction._masks import make_mask

_SHORTEST, _LONGEST = 3, 1000
# The envelope's numbers, times and hashes are left out, because they could match by chance.
_SEARCHED_FIELDS = ("cid", "name", "session", "alias", "data")
_PERSONAL_MASK = re.compile(r"<[a-z_]{3,12}:[0-9a-f]{12}>")
_PHONE_NUMBER = re.compile(r"(?i)\W*(?:\d\W*){5,}(?:(?:x|ext\.?) ?\d+)?")
# A letter or digit of a script that puts spaces between its words.
_LETTER = r"[^\W\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"
# `ann@x.org` is no whole value in `jo.ann@x.org` or `ann@x.org.uk`, nor `cust-12` in `cust-123`.
_WORD_START = rf"(?:(?<!{_LETTER})(?<!{_LETTER}[.@-])|(?<=\\[nrt])|(?<=%[0-9a-f]{{2}}))"
_WORD_END = rf"(?!{_LETTER}|[.@-]{_LETTER})"


class PersonalValue:
    """The forms in which one value can be stored. No message of this class repeats the value."""

    def __init__(self, value: str, masking_keys: Collection[str]) -> None:
        value = value.strip()
        if not _SHORTEST <= len(value) <= _LONGEST or not any(map(str.isalnum, value)):
            raise CrumbsError(
                f"A value must have {_SHORTEST} to {_LONGEST} characters, with a letter or digit among them. "
                "Give one that only this person has, such as an email address."
            )
        spellings = {value, *(unicodedata.normalize(form, value) for form in ("NFC", "NFD"))}
        masks = {mask for key in masking_keys for spelling in spellings for mask in _masks(key, spelling)}
        masks.add(digest_id(value))  # a session or an id that is itself sensitive is stored as its digest
        self._masked = re.compile("|".join(map(re.escape, masks)))
        spellings |= {encode(value, safe="", errors="replace") for encode in (quote, quote_plus)}
        forms = "|".join(r"\s+".join(map(re.escape, spelling.split())) for spelling in spellings)
        start = _WORD_START if re.match(_LETTER, value[0]) else ""
        end = _WORD_END if re.match(_LETTER, value[-1]) else ""
        self._anywhere = re.compile(forms, re.IGNORECASE)  # much faster, so it is tried first
        self._whole = re.compile(f"{start}(?:{forms}){end}", re.IGNORECASE)

    def is_in(self, stored: StoredText) -> bool:
        if self._masked.search(stored.raw.decode("utf-8", "replace")):
            return True
        text = _searchable_text(stored)
        return bool(self._anywhere.search(text) and self._whole.search(text))


def _masks(key: str, value: str) -> set[str]:
    """The field that held a value decided its mask's kind, so every kind is tried."""
    kinds = SENSITIVE - SECRETS
    if not _PHONE_NUMBER.fullmatch(value):  # only its digits would count, and those could be anybody's
        kinds -= {Kind.PHONE}
    masks = {make_mask(key.encode("utf-8", "surrogatepass"), kind, value) for kind in kinds}
    detected = Redactor(key).redact(value)
    return masks | {detected} if _PERSONAL_MASK.fullmatch(detected) else masks


def _searchable_text(stored: StoredText) -> str:
    """The keys and values without JSON's escapes. What is not valid JSON is searched as it stands."""
    if stored.event is not None:
        return "\0".join(_texts([stored.event.get(key) for key in _SEARCHED_FIELDS]))
    if b'"functions"' in stored.raw and (trace := parse_trace(stored.raw)):
        return "\0".join(_texts(list(recorded_values(trace))))
    try:
        return "\0".join(_texts(without_structure(orjson.loads(stored.raw))))
    except orjson.JSONDecodeError:
        return stored.raw.decode("utf-8", "replace")


def _texts(value: object) -> Iterator[str]:
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            pending += [*item, *item.values()]
        elif isinstance(item, list):
            pending += item
        elif isinstance(item, str) or type(item) is int:
            yield str(item)
