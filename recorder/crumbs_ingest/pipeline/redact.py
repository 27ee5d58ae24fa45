"""The second step: turn drafts into the redacted events that a store's writer takes."""

from collections import OrderedDict

from crumbs_core.errors import NewerFormat
from crumbs_core.model.draft import Draft
from crumbs_core.storage.interface import BundleState, EventKey, RedactedEvent, Writer
from crumbs_ingest.pipeline.attachments import detach
from crumbs_ingest.pipeline.enrich import BundleDrafts
from crumbs_ingest.pipeline.masking import Masker

_BUNDLES_REMEMBERED = 2048


class RedactStep:
    """Redaction is the slow part of writing, so it holds no lock, and skips the events that are stored already."""

    def __init__(self, masker: Masker, writer: Writer) -> None:
        self._masker = masker
        self._writer = writer
        self._recalled: OrderedDict[str, set[str]] = OrderedDict()
        """For each of the latest bundles, the ids of the drafts with a `recall` field that were redacted here."""

    def __call__(self, bundles: list[BundleDrafts]) -> tuple[dict[str, list[RedactedEvent]], list[NewerFormat]]:
        """Return the new events of each bundle, and an error for each bundle that this release must not add to."""
        keys = {bundle.id: list(map(self._key, bundle.drafts)) for bundle in bundles}
        states = self._writer.stored(keys)
        events, refused = {}, []
        for bundle in bundles:
            state = states[bundle.id]
            if isinstance(state, NewerFormat):
                refused.append(state)
            else:
                events[bundle.id] = self._new_events(bundle, keys[bundle.id], state)
        return events, refused

    def _key(self, draft: Draft) -> EventKey:
        return EventKey(self._masker.event_id(draft["id"]), bool(draft.get("phase")), draft.get("from_span"))

    def _new_events(self, bundle: BundleDrafts, keys: list[EventKey], stored: BundleState) -> list[RedactedEvent]:
        self._recall(bundle)
        drafts = bundle.drafts
        if stored.keys:
            drafts = [draft for key, draft in zip(keys, drafts, strict=True) if key not in stored.keys]
            keys = [key for key in keys if key not in stored.keys]
        if not drafts:
            return []
        events = []
        for at, fields in enumerate(self._masker.mask(bundle.id, drafts)):
            draft, attachment = drafts[at], detach(fields) if "attachment" in fields else None
            ordered = {"ts_inferred": True, **fields} if draft.get("ts_inferred") else fields
            events.append(RedactedEvent(keys[at].id, draft.get("ts"), ordered, attachment))
        if bundle.alias is not None and not stored.events:
            events[0].fields["alias"] = self._masker.redactor.redact(bundle.alias)
        return events

    def _recall(self, bundle: BundleDrafts) -> None:
        """Learn again the values that were masked in stored events (see `Draft.recall`), once for each event."""
        marked = [draft for draft in bundle.drafts if "recall" in draft]
        if not marked:
            return
        recalled = self._recalled[bundle.id] = self._recalled.pop(bundle.id, set())
        if len(self._recalled) > _BUNDLES_REMEMBERED:
            self._recalled.popitem(last=False)
        if unseen := [draft for draft in marked if draft["recall"] and draft["id"] not in recalled]:
            self._masker.mask(bundle.id, unseen)
        recalled.update(draft["id"] for draft in marked)
