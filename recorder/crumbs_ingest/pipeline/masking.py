"""From drafts to redacted events. Whatever is stored has passed through here."""

import math
import re
from collections import OrderedDict
from collections.abc import Callable, Collection
from typing import Any

from crumbs_core.errors import CrumbsError
from crumbs_core.model.draft import Draft, is_run
from crumbs_core.storage.interface import Store
from crumbs_ingest.pipeline.attachments import check_attachment
from crumbs_recorder._shared.config import load_config
from crumbs_recorder._shared.ids import bundle_id, digest_id
from crumbs_redaction import RedactionConfigError, Redactor

_GENERATED_ID = re.compile(r"[0-9a-f]{16}|[0-9a-f]{32}|[a-z]{0,8}[0-9]{1,9}").fullmatch
_IS_BLOCKS_DIGEST = re.compile(r"(?:[0-9a-f]{8}:[0-9a-f]++ ?)++").fullmatch
_STATUSES = ("ok", "error", "denied", "unknown")
_LABELS = ("kind", "name", "session", "service")
_REDACTION_FAILED = {"reason": "redaction failed", "lost": 1}
_BUNDLES_REMEMBERED = 1024
_SECRET = "<secret>"
_SHORTEST_STANDING_SECRET = 8


def load_redactor(store: Store) -> Redactor:
    """A redactor with the store's key and the project's settings. Bad settings raise, so that nothing is written."""
    config = load_config(store.path)
    settings = config.table("redaction", keys=[], patterns=[], exempt_keys=[], names=True)
    if misplaced := sorted(settings.keys() & config.tables.keys()):
        raise CrumbsError(f"{config.path}: `{misplaced[0]}` belongs in the [redaction] table. Move it there.")
    if (key := store.key()) == "":
        raise CrumbsError(f"{store.path / 'key'} is empty. Restore it, or delete it to go on under a new key.")
    try:
        return Redactor(key, **settings)
    except RedactionConfigError as error:
        raise CrumbsError(f"{config.path}: {error}") from error


def secrets_in(redactor: Redactor, value: Any) -> list[str]:
    """The secrets in a program's environment or command line, but for those that could be an ordinary word."""
    known: dict[str, str] = {}
    redactor.redact(value, known=known)
    return [
        text
        for text, mask in known.items()
        if mask == _SECRET and len(text) >= _SHORTEST_STANDING_SECRET and not (text.isalpha() and text.islower())
    ]


class Memory:
    """The values that were masked in each of the latest bundles. They are in the clear, and are never stored."""

    def __init__(self) -> None:
        self.standing: list[str] = []
        """Secrets that are known in every bundle."""
        self.on_learnt: Callable[[dict[str, str]], None] | None = None
        """Is told the values that were newly masked in a bundle, each with its mask."""
        self._under_way: OrderedDict[str, dict[str, str]] = OrderedDict()
        self._ended: OrderedDict[str, dict[str, str]] = OrderedDict()

    def of(self, cid: str, *, ending: bool = False) -> dict[str, str]:
        """A bundle's values, each with its mask. Runs that have ended do not displace a quiet one that goes on."""
        known = self._under_way.pop(cid, {}) or self._ended.pop(cid, {}) or dict.fromkeys(self.standing, _SECRET)
        latest = self._ended if ending else self._under_way
        latest[cid] = known
        if len(latest) > _BUNDLES_REMEMBERED:
            latest.popitem(last=False)
        return known


class Masker:
    """Redacts drafts, and remembers per bundle which values were masked so that their echoes are masked too."""

    def __init__(self, redactor: Redactor, memory: Memory | None = None) -> None:
        self.redactor = redactor
        self._memory = memory or Memory()

    def event_id(self, text: str) -> str:
        """An event's id as stored. A mask would make different ids equal, so a sensitive id is hashed."""
        return text if _GENERATED_ID(text) or self.redactor.redact(text) == text else digest_id(text)

    def mask(self, cid: str, drafts: list[Draft]) -> list[dict[str, Any]]:
        """The stored fields of each draft from `kind` on, in their stored order. An attachment keeps its content."""
        ending = any(is_run(draft) and not draft.get("phase") for draft in drafts)
        known, on_learnt = self._memory.of(cid, ending=ending), self._memory.on_learnt
        before = set(known) if on_learnt else set()
        drafts = [self._without_marked(d, known) if "secrets" in d or "secret_fields" in d else d for d in drafts]
        if unstored := [draft["unstored"] for draft in drafts if "unstored" in draft]:
            self.redactor.redact(unstored, known=known)
        # Each label stands alone in its list, or it would be read as the key or the flag of its neighbour.
        labels = list({draft.get(key): None for draft in drafts for key in _LABELS})
        attachments = {at: check_attachment(one) for at, d in enumerate(drafts) if (one := d.get("attachment"))}
        contents = {at: one["content"] for at, one in attachments.items() if not isinstance(one, str)}
        given = [[draft.get("data") or {} for draft in drafts], [[label] for label in labels], contents]
        masked = self.redactor.redact(given, known=known)
        if on_learnt and (learnt := {value: mask for value, mask in known.items() if value not in before}):
            on_learnt(learnt)
        if not (isinstance(masked, list) and list(map(type, masked)) == [list, list, dict]):
            return [{"kind": "gap", "name": "event dropped", "data": _REDACTION_FAILED} for _ in drafts]
        shown = {label: one[0] if isinstance(one, list) else one for label, one in zip(labels, masked[1], strict=True)}
        events = [self._fields(draft, data, shown) for draft, data in zip(drafts, masked[0], strict=True)]
        for at, checked in attachments.items():
            events[at]["attachment"] = checked if isinstance(checked, str) else {**checked, "content": masked[2][at]}
        return events

    def _without_marked(self, draft: Draft, known: dict[str, str]) -> Draft:
        """Mask the fields that the application has marked as sensitive, and remember the values that it has."""
        values: list[Any] = list(draft.get("secrets") or ())
        names = draft.get("secret_fields") or ()
        draft = {**draft, "data": _without_fields(draft.get("data") or {}, names, values)}
        if names and (attachment := draft.get("attachment")):
            draft["attachment"] = {**attachment, "content": _without_fields(attachment["content"], names, values)}
        self.redactor.redact([{"password": value} for value in values], known=known)
        return draft

    def _fields(self, draft: Draft, data: Any, labels: dict[Any, Any]) -> dict[str, Any]:
        kind, name = labels[draft["kind"]], labels[draft["name"]]
        session, service = labels[draft.get("session")], labels[draft.get("service")]
        fields = {"kind": kind, "name": name, "data": data if isinstance(data, dict) else {"value": data}}
        if parent := draft.get("parent"):
            fields["parent"] = self.event_id(parent)
        if links := draft.get("links"):
            fields["links"] = [{"cid": bundle_id(link["cid"]), "id": self.event_id(link["id"])} for link in links]
        if draft.get("phase"):
            fields["phase"] = "start"
        if session:
            fields["session"] = session if session == draft["session"] else digest_id(str(draft["session"]))
        if service:
            fields["service"] = service
        if status := draft.get("status"):
            fields["status"] = status if status in _STATUSES else "unknown"
        if (duration := draft.get("duration_ms")) is not None and math.isfinite(duration):
            fields["duration_ms"] = round(duration, 3)
        if _IS_BLOCKS_DIGEST(blocks := str(draft.get("blocks"))):  # checksums and bits, with nothing to redact
            fields["blocks"] = blocks
        return fields


def _without_fields(value: Any, names: Collection[str], taken: list[Any]) -> Any:
    """A copy with masks under these keys. The values that stood there are added to `taken`."""
    if isinstance(value, list | tuple):
        return [_without_fields(item, names, taken) for item in value]
    if not isinstance(value, dict):
        return value
    copy = {}
    for key, item in value.items():
        if key in names and item not in (None, ""):
            taken.append(item)
            copy[key] = _SECRET
        else:
            copy[key] = _without_fields(item, names, taken)
    return copy
