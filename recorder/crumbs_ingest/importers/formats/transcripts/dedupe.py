"""Skips the events that an earlier import stored, or that belong to the run that this one was forked from."""

from collections.abc import Iterator
from contextlib import closing

from crumbs_core.model.draft import Draft
from crumbs_core.model.event import mapping_of, text_of
from crumbs_core.model.lines import parse_line
from crumbs_core.storage.interface import Filter, Store
from crumbs_ingest.importers.cache import bundles_sharing
from crumbs_ingest.importers.file import File
from crumbs_ingest.importers.formats.transcripts.builder import ROOT, TOKEN_FIELDS, RunBuilder
from crumbs_ingest.importers.formats.transcripts.values import Record, event_id, integer_of, truncate
from crumbs_recorder._shared.ids import bundle_id


class Deduplicator:
    """Turns one run into drafts, at once or piece by piece: its root, and the events that are its own."""

    def __init__(self, run: RunBuilder, file: File) -> None:
        self._run = run
        self._file = file
        self._stored = _stored_events(file.store, run.cid)
        original = run.metadata.get("forked_from", "")
        # Once the original is stored, what it holds counts, and not what its file suggests.
        self._original_is_stored = bool(original and next(_stored_records(file.store, original), None))
        self._owners = {} if self._original_is_stored else dict.fromkeys(run.inherited, original)
        """The bundle of each event that belongs to another run."""
        self._related_runs: set[str] = set()
        self._skipped_copies = False
        self._first_own: Draft | None = None
        self._own_prompt = ""

    def drafts(self, *, last: bool) -> Iterator[Draft]:
        """Yield the drafts for what the run has added since the previous call."""
        self._find_owners()
        own = self._take_own_events(last)
        if not (own or last):
            return
        root = self._root(last)
        yield root
        has_grown = any(event["id"] not in self._stored for event in own)
        for event in own:
            # Redaction needs the stored events too, to recognise their values in the new ones.
            event["recall"] = event["id"] in self._stored
            if has_grown:
                yield self._relink(event)
            if event["recall"] and event["kind"] == "llm.call" and (late := _late_tokens(event, self._stored)):
                yield late
        if last:
            if self._run.title and ROOT in self._stored and self._stored[ROOT].get("name") != root["name"]:
                yield self._new_title()
            self._mention_missing_original()

    def _take_own_events(self, last: bool) -> list[Draft]:
        events = self._run.take_events(last=last)
        own = [event for event in events if not self._owner(event["id"])]
        self._skipped_copies |= len(own) < len(events)
        self._first_own = self._first_own or next(iter(own), None)
        prompts = (event["data"]["text"] for event in own if (event["kind"], event["name"]) == ("message", "user"))
        self._own_prompt = self._own_prompt or next(prompts, "")
        return own

    def _find_owners(self) -> None:
        """Claude Code copies a run's history into a fork without saying so. Shared event ids give that away."""
        run, store = self._run, self._file.store
        if not store or run.vendor != "claude":
            return
        for other in bundles_sharing(store, bundle_id(run.cid), run.openings, _stored_openings(store)):
            if other not in self._related_runs and (theirs := _stored_events(store, other)):
                self._related_runs.add(other)
                self._owners |= dict.fromkeys(theirs, other)
                if any(opening in theirs and opening not in self._stored for opening in run.openings):
                    run.set_metadata(forked_from=other)

    def _owner(self, event: str) -> str | None:
        """Return the other run that an event belongs to, if there is one."""
        return None if event == ROOT or event in self._stored else self._owners.get(event)

    def _root(self, last: bool) -> Draft:
        run = self._run
        if run.inherited and not self._skipped_copies:
            run.metadata.pop("forked_from", None)  # it holds the shared history itself
        root = run.root(last=last)
        if self._skipped_copies:
            root["ts"] = self._first_own["ts"] if self._first_own else run.now
            if self._own_prompt and not run.title:
                root["name"] = run.root_name(self._own_prompt)
        if ROOT in self._stored:  # a start that came after its end would make the run look unfinished for good
            root["phase"] = None
        return root

    def _relink(self, event: Draft) -> Draft:
        """Point an event's parent and links at the runs that own those events."""
        if self._owners:
            links: list[dict[str, str]] = event.get("links") or []
            parent: str = event.get("parent") or ""
            if self._owner(parent):
                event["parent"], links = ROOT, [*links, {"cid": event["cid"], "id": parent}]
            event["links"] = [{**link, "cid": self._owner(link["id"]) or link["cid"]} for link in links]
        return event

    def _new_title(self) -> Draft:
        """The stored root cannot be renamed, so a later title is an event of its own."""
        run = self._run
        title: Draft = {"cid": run.cid, "id": event_id("title", run.title), "kind": "state", "name": "title"}
        return {**title, "data": {"title": truncate(run.title)}, "parent": ROOT, "ts": run.now}

    def _mention_missing_original(self) -> None:
        original = self._run.metadata.get("forked_from")
        lacks_turns = original and (self._skipped_copies or self._run.vendor == "codex")
        if lacks_turns and self._file.named and not (self._original_is_stored or self._related_runs):
            self._file.remark(f"it is a fork, and its earlier turns come with the transcript of {original}")


def _late_tokens(reply: Draft, stored: dict[str, Record]) -> Draft | None:
    """A reply that was stored while it was being written gets the rest of its tokens as a further event."""
    parts = [stored[reply["id"]]]
    while (next_id := event_id("later tokens", reply["id"], len(parts))) in stored:
        parts.append(stored[next_id])
    data = reply["data"]
    missing = {
        field: data.get(field, 0) - sum(integer_of(part.get(field)) or 0 for part in parts) for field in TOKEN_FIELDS
    }
    missing = {field: count for field, count in missing.items() if count > 0}
    if not missing:
        return None
    same: Record = {field: data[field] for field in ("provider", "model", "finish_reason") if field in data}
    return {
        **reply,
        "id": next_id,
        "data": {**same, **missing, "continues": reply["id"]},
        "parent": reply["id"],
        "links": None,
        "duration_ms": None,
        "recall": False,
    }


def _stored_events(store: Store | None, cid: str) -> dict[str, Record]:
    """Return a bundle's finished events by id. To save memory, all but the root are cut down to their token counts."""
    found: dict[str, Record] = {}
    for record in _stored_records(store, cid):
        if "phase" not in record:
            data = mapping_of(record.get("data"))
            tokens = {field: data[field] for field in TOKEN_FIELDS if field in data}
            found[text_of(record.get("id"))] = record if record.get("id") == ROOT else tokens
    return found


def _stored_records(store: Store | None, cid: str) -> Iterator[Record]:
    if store:
        with closing(store.reader()) as reader:
            yield from filter(None, map(parse_line, reader.sealed_lines(bundle_id(cid))))


def _stored_openings(store: Store) -> Iterator[tuple[str, str]]:
    """Yield the id and the bundle of each prompt and compaction in the stored runs of Claude Code."""
    with closing(store.reader()) as reader:
        runs = sorted(entry.id for entry in reader.entries(Filter(agent="claude")))
    for cid in runs:
        for record in _stored_records(store, cid):
            if record.get("name") in ("user", "compaction"):
                yield text_of(record.get("id")), cid
