"""From drafts to redacted events. Whatever is stored has passed through here."""

import functools
import math
import re
from collections.abc import Callable
from typing import Any

from crumbs_core.errors import CrumbsError
from crumbs_core.model.draft import Draft, is_run
from crumbs_core.model.excerpts import SUSPECTS_KEY
from crumbs_core.model.origin import Origin
from crumbs_core.storage.interface import Store
from crumbs_ingest.pipeline.attachments import check_attachment
from crumbs_ingest.pipeline.cache_entries import finish_entry, mask_entry
from crumbs_ingest.pipeline.host_names import mask_host
from crumbs_ingest.pipeline.known_values import SECRET, KnownValues
from crumbs_ingest.pipeline.page_recordings import Redactable
from crumbs_ingest.pipeline.streamed_bodies import is_stream, mask_across_events
from crumbs_ingest.pipeline.traces import Traces, function_names, is_trace, redact_quoted
from crumbs_recorder._shared.config import load_config
from crumbs_recorder._shared.ids import bundle_id, digest_id
from crumbs_redaction import RedactionConfigError, Redactor
from crumbs_redaction._known import RunValues

_GENERATED_ID = re.compile(r"[0-9a-f]{16}|[0-9a-f]{32}|[a-z]{0,8}[0-9]{1,9}").fullmatch
_IS_BLOCKS_DIGEST = re.compile(r"(?:[0-9a-f]{8}:[0-9a-f]++ ?)++").fullmatch
_LONG_BITS = re.compile(r":([0-9a-f]{12,})")
_HTTP = ("http.server", "http.client")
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


def _place(redactor: Redactor, service: Any, *origin: Any) -> dict[str, Any]:
    """Return the fields that say where an event happened, from their redacted values."""
    fields = {"service": service} if service else {}
    for key, name in zip(Origin._fields, origin, strict=True):
        if name and isinstance(name, str):
            fields[key] = mask_host(name, redactor) if key == "host" else name
    return fields


class Masker:
    """Redacts drafts, and remembers per bundle which values were masked so that they are masked when they recur."""

    def __init__(self, redactor: Redactor, known_values: KnownValues | None = None) -> None:
        self.redactor = redactor
        self._known_values = known_values or KnownValues()
        self._calls = redactor.for_calls()
        self._place = functools.lru_cache(maxsize=256)(functools.partial(_place, redactor))

    def event_id(self, text: str) -> str:
        """Return an event's id as it is stored. A mask would make different ids equal, so a sensitive id is hashed."""
        return text if _GENERATED_ID(text) or self.redactor.redact(text) == text else digest_id(text)

    def mask(self, cid: str, drafts: list[Draft]) -> list[dict[str, Any]]:
        """Return the stored fields of each draft from `kind` on, in stored order. An attachment keeps its content."""
        ending = has_entries = False
        streams = []
        for at, draft in enumerate(drafts):
            if draft["kind"] in _HTTP and is_stream(draft["data"].get("response_body")):
                streams.append(at)
            ending = ending or (is_run(draft) and not draft.get("phase"))
            has_entries = has_entries or "fingerprint" in draft
        known = self._known_values.of(cid, ending=ending)
        listener = self._known_values.on_new_values
        before = set(known) if listener else ()
        events = self._mask_with_entries(drafts, known) if has_entries else self._mask(drafts, known)
        for at in streams:
            self._mask_stream(drafts[at]["data"]["response_body"], events[at]["data"], known)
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

    def _mask_stream(self, body: str, masked: dict[str, Any], known: RunValues) -> None:
        redact = functools.partial(self.redactor.redact, known=known)
        if masked.get("response_body", SECRET) != SECRET and (joined := mask_across_events(body, redact)):
            masked["response_body"] = redact(joined)

    def _mask_with_entries(self, drafts: list[Draft], known: RunValues) -> list[dict[str, Any]]:
        events = self._mask([mask_entry(one, self.redactor) if "fingerprint" in one else one for one in drafts], known)
        for event, draft in zip(events, drafts, strict=True):
            if "fingerprint" in draft and event["kind"] == "cache":
                finish_entry(event, draft, self.redactor)
        return events

    def _mask(self, drafts: list[Draft], known: RunValues) -> list[dict[str, Any]]:
        """Data, labels and attachments go to the redactor in one call, so that a secret in one is masked in all."""
        labels: set[Any] = set()
        unstored, has_attachments = [], False
        for draft in drafts:
            labels.update(map(draft.get, _LABELS))
            if secrets := draft.get("secrets"):  # redacting them as passwords makes them known
                self.redactor.redact([{"password": secret} for secret in secrets], known=known)
            if "unstored" in draft:
                unstored.append(draft["unstored"])
            has_attachments = has_attachments or "attachment" in draft
        if unstored:
            self.redactor.redact(unstored, known=known)
        labels.discard(None)
        if has_attachments:
            return self._mask_with_attachments(drafts, list(labels), known)
        return self._mask_events(drafts, list(labels), [], known)[0]

    def _mask_with_attachments(self, drafts: list[Draft], labels: list[Any], known: RunValues) -> list[dict[str, Any]]:
        traces = Traces(drafts, self.redactor, known)
        attachments = {
            at: check_attachment(one)
            for at, d in enumerate(drafts)
            if (one := d.get("attachment")) and not is_trace(one)
        }
        parts = {at: Redactable(one) for at, one in attachments.items() if not isinstance(one, str)}
        events, contents = self._mask_events(drafts, labels, [part.value for part in parts.values()], known)
        if contents is None:
            return events
        masked = dict(zip(parts, contents, strict=True))
        for at, checked in attachments.items():
            events[at]["attachment"] = (
                checked if isinstance(checked, str) else {**checked, "content": parts[at].content(masked[at])}
            )
        for at, trace in traces.redacted().items():
            events[at]["attachment"] = trace
        return events

    def _mask_events(
        self, drafts: list[Draft], labels: list[Any], contents: list[Any], known: RunValues
    ) -> tuple[list[dict[str, Any]], list[Any] | None]:
        """Return the events without their attachments, and the masked `contents`, which are None after a fault."""
        records: list[Any] = []
        codes = {}
        for draft in drafts:
            data = draft.get("data") or {}
            # As data, the name of one function would be read as the key of the next.
            if "blocks" in draft and (code := function_names(data, self._calls)):
                codes[len(records)], data = code, data | {"code": None}
            records.append(data)
        masked = self.redactor.redact_each(records + contents, labels, known)
        if masked is None:
            return [{"kind": "gap", "name": "event dropped", "data": _REDACTION_FAILED} for _ in drafts], None
        records, shown = masked[0], dict(zip(labels, masked[1]))  # noqa: B905 - a keyword makes the call slow
        shown[None] = None
        events = [self._fields(draft, records[at], shown, known) for at, draft in enumerate(drafts)]
        for at, code in codes.items():
            events[at]["data"]["code"] = code
        return events, records[len(drafts) :]

    def _fields(self, draft: Draft, data: Any, labels: dict[Any, Any], known: dict[str, str]) -> dict[str, Any]:
        get: Callable[[str], Any] = draft.get
        fields = {"kind": labels[draft["kind"]], "name": labels[draft["name"]], "data": data}
        if not isinstance(data, dict):
            fields["data"] = {"value": data}
        if parent := get("parent"):
            fields["parent"] = self.event_id(parent)
        if links := get("links"):
            fields["links"] = [{"cid": bundle_id(link["cid"]), "id": self.event_id(link["id"])} for link in links]
        if get("phase"):
            fields["phase"] = "start"
        if session := labels[get("session")]:
            fields["session"] = session if session == draft["session"] else digest_id(str(draft["session"]))
        fields |= self._place(
            labels[get("service")], labels[get("environment")], labels[get("host")], labels[get("container")]
        )
        if status := get("status"):
            fields["status"] = status if status in _STATUSES else "unknown"
        if (duration := get("duration_ms")) is not None and math.isfinite(duration):
            fields["duration_ms"] = round(duration, 3)
        if "blocks" in draft and _IS_BLOCKS_DIGEST(blocks := str(draft["blocks"])):
            fields["blocks"] = self._digest(blocks, known) if _LONG_BITS.search(blocks) else blocks
        return fields

    def _digest(self, blocks: str, known: dict[str, str]) -> str:
        """A digest is checksums and bits. Only a long run of its digits could be a card number or a key instead."""
        for bits in set(_LONG_BITS.findall(blocks)):
            if self.redactor.redact(bits, known=known) != bits:
                blocks = blocks.replace(f":{bits}", ":1")
        return blocks
