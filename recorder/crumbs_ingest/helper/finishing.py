"""Turns recorded events into drafts. This is the parsing that a recorder leaves to the helper."""

from typing import Any, cast

from crumbs_core.model.draft import Draft
from crumbs_ingest.helper.bodies import finish_bodies
from crumbs_ingest.helper.caches import split_round_trip
from crumbs_ingest.helper.model_calls import ModelCalls
from crumbs_ingest.helper.queries import finish_query
from crumbs_ingest.otlp.recorded import TraceJoiner
from crumbs_recorder._shared.ids import new_bundle_id, new_event_id
from crumbs_recorder._shared.snapshot import LOGGED, snapshot


class Finisher:
    """For the events of one process, which must be given in the order in which it sent them."""

    def __init__(self) -> None:
        self._joiner = TraceJoiner()
        self._model_calls = ModelCalls()

    def finish(self, events: list[dict[str, Any]]) -> list[Draft]:
        """Return the drafts for a batch. An event that cannot be read becomes a `gap`, and the others are kept."""
        drafts = []
        for event in events:
            try:
                drafts += self._finish(event)
            except Exception as error:  # its message might quote what is not redacted
                drafts += self._finish(gap_for(event, f"the helper could not read it ({type(error).__name__})"))
        return drafts

    def _finish(self, event: dict[str, Any]) -> list[Draft]:
        if event["kind"] == "db.query":
            finish_query(event)
            return self._model_calls.expand(self._joiner.join(event)[0])
        drafts = []
        for joined in self._joiner.join(event):
            if joined["kind"] == "cache" and ("redis" in joined or "entries" in joined):
                drafts += cast("list[Draft]", split_round_trip(dict(joined)))
            else:
                drafts += self._model_calls.expand(joined)
        for draft in drafts:
            finish_bodies(draft)
        return drafts


def gap_for(event: object, reason: str) -> dict[str, Any]:
    """The `gap` that takes an unusable event's place. Its id follows from the event's, so a resend adds no second."""
    fields = event if isinstance(event, dict) else {}
    cid, event_id, secrets = fields.get("cid"), fields.get("id"), fields.get("secrets")
    return {
        "cid": cid if isinstance(cid, str) else new_bundle_id(),
        "id": f"gap-{event_id}" if isinstance(event_id, str) else new_event_id(),
        "kind": "gap",
        "name": "event dropped",
        "data": {"reason": reason, "lost": 1},
        # The event's secrets may also be in the bundle's other events.
        "secrets": secrets if isinstance(secrets, list) else [],
        "unstored": snapshot(fields.get("data"), LOGGED),
    }
