"""From drafts to redacted events. Whatever is stored has passed through here."""

import math
import re
from typing import Any

from crumbs_core.errors import CrumbsError
from crumbs_core.model.draft import Draft, is_run
from crumbs_core.model.excerpts import SUSPECTS_KEY
from crumbs_core.model.origin import Origin
from crumbs_core.storage.interface import Store
from crumbs_ingest.pipeline.attachments import check_attachment
from crumbs_ingest.pipeline.cache_entries import finish_entry, mask_entry
from crumbs_ingest.pipeline.host_names import mask_host
from crumbs_ingest.pipeline.known_values import KnownValues
from crumbs_ingest.pipeline.page_recordings import Redactable
from crumbs_ingest.pipeline.traces import Traces, is_trace, redact_quoted
from crumbs_recorder._shared.config import load_config
from crumbs_recorder._shared.ids import bundle_id, digest_id
from crumbs_redaction import RedactionConfigError, Redactor
from crumbs_redaction._known import RunValues

_GENERATED_ID = re.compile(r"[0-9a-f]{16}|[0-9a-f]{32}|[a-z]{0,8}[0-9]{1,9}").fullmatch
_IS_BLOCKS_DIGEST = re.compile(r"(?:[0-9a-f]{8}:[0-9a-f]++ ?)++").fullmatch
_LONG_BITS = re.compile(r":([0-9a-f]{12,})")
_STATUSES = ("ok", "error", "denied", "unknown")
_LABELS = ("kind", "name", "session", "service", *Origin._fields)
_REDACTION_FAILED = {"reason": "redaction failed", "lost": 1}


def load_redactor(store: Store) -> Redactor:
    """Return a redactor with the store's key and the project's settings. Raises `CrumbsError` if they are wrong."""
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


class Masker:
    """Redacts drafts, and remembers per bundle which values were masked so that they are masked when they recur."""

    def __init__(self, redactor: Redactor, known_values: KnownValues | None = None) -> None:
        self.redactor = redactor
        self._known_values = known_values or KnownValues()

    def event_id(self, text: str) -> str:
        """Return an event's id as it is stored. A mask would make different ids equal, so a sensitive id is hashed."""
        return text if _GENERATED_ID(text) or self.redactor.redact(text) == text else digest_id(text)

    def mask(self, cid: str, drafts: list[Draft]) -> list[dict[str, Any]]:
        """Return the stored fields of each draft from `kind` on, in stored order. An attachment keeps its content."""
        ending = any(is_run(draft) and not draft.get("phase") for draft in drafts)
        known = self._known_values.of(cid, ending=ending)
        listener = self._known_values.on_new_values
        before = set(known) if listener else set()
        events = self._mask([mask_entry(one, self.redactor) if "fingerprint" in one else one for one in drafts], known)
        for event, draft in zip(events, drafts, strict=True):
            if "fingerprint" in draft and event["kind"] == "cache":
                finish_entry(event, draft, self.redactor)
        if listener and (new := {value: mask for value, mask in known.items() if value not in before}):
            listener(new)
        return events

    def mask_beside(self, cid: str, about: dict[str, Any]) -> dict[str, Any]:
        """Redact what an export says about a bundle's commits and suspects. Call it after `mask` for that bundle."""
        commits = {key: one for key, one in about.items() if key != SUSPECTS_KEY}
        masked: dict[str, Any] = self.redactor.redact(commits)
        if SUSPECTS_KEY in about:
            masked[SUSPECTS_KEY] = redact_quoted(about[SUSPECTS_KEY], self.redactor, self._known_values.of(cid))
        return masked

    def _mask(self, drafts: list[Draft], known: RunValues) -> list[dict[str, Any]]:
        """Data, labels and attachments go to the redactor in one call, so that a secret in one is masked in all."""
        for draft in drafts:
            if secrets := draft.get("secrets"):  # redacting them as passwords makes them known
                self.redactor.redact([{"password": secret} for secret in secrets], known=known)
        if unstored := [draft["unstored"] for draft in drafts if "unstored" in draft]:
            self.redactor.redact(unstored, known=known)
        # Each label stands alone in its list, or it would be read as the key or the flag of its neighbour.
        labels = list({draft.get(key): None for draft in drafts for key in _LABELS})
        traces = Traces(drafts, self.redactor, known)
        attachments = {
            at: check_attachment(one)
            for at, d in enumerate(drafts)
            if (one := d.get("attachment")) and not is_trace(one)
        }
        parts = {at: Redactable(one) for at, one in attachments.items() if not isinstance(one, str)}
        contents = {at: part.value for at, part in parts.items()}
        given = [traces.other_data(), [[label] for label in labels], contents]
        masked = self.redactor.redact(given, known=known)
        if not (isinstance(masked, list) and list(map(type, masked)) == [list, list, dict]):
            return [{"kind": "gap", "name": "event dropped", "data": _REDACTION_FAILED} for _ in drafts]
        shown = {label: one[0] if isinstance(one, list) else one for label, one in zip(labels, masked[1], strict=True)}
        events = [self._fields(draft, data, shown, known) for draft, data in zip(drafts, masked[0], strict=True)]
        for at, checked in attachments.items():
            events[at]["attachment"] = (
                checked if isinstance(checked, str) else {**checked, "content": parts[at].content(masked[2][at])}
            )
        for at, code in traces.function_names.items():
            events[at]["data"]["code"] = code
        for at, trace in traces.redacted().items():
            events[at]["attachment"] = trace
        return events

    def _fields(self, draft: Draft, data: Any, labels: dict[Any, Any], known: dict[str, str]) -> dict[str, Any]:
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
        for key in Origin._fields:
            if isinstance(name := labels[draft.get(key)], str) and name:
                fields[key] = mask_host(name, self.redactor) if key == "host" else name
        if status := draft.get("status"):
            fields["status"] = status if status in _STATUSES else "unknown"
        if (duration := draft.get("duration_ms")) is not None and math.isfinite(duration):
            fields["duration_ms"] = round(duration, 3)
        if _IS_BLOCKS_DIGEST(blocks := str(draft.get("blocks"))):
            fields["blocks"] = self._digest(blocks, known)
        return fields

    def _digest(self, blocks: str, known: dict[str, str]) -> str:
        """A digest is checksums and bits. Only a long run of its digits could be a card number or a key instead."""
        for bits in set(_LONG_BITS.findall(blocks)):
            if self.redactor.redact(bits, known=known) != bits:
                blocks = blocks.replace(f":{bits}", ":1")
        return blocks
