"""Squares a run with what the store already holds of it, and of the runs that share its history."""

from collections.abc import Iterator
from contextlib import closing

from crumbs_core.model.draft import Draft
from crumbs_core.model.lines import parse_line
from crumbs_core.storage.interface import Filter, Store
from crumbs_ingest.importers.cache import import_cache
from crumbs_ingest.importers.file import File
from crumbs_ingest.importers.formats.transcripts.run import ROOT, TOKEN_FIELDS, Run
from crumbs_ingest.importers.formats.transcripts.values import Record, bounded, event_id, integer, mapping, text
from crumbs_recorder._shared.ids import bundle_id


class Filing:
    """Turns one run into drafts, at once or piece by piece: the root, and the events that belong to this run."""

    def __init__(self, run: Run, file: File) -> None:
        self._run, self._file, self._store = run, file, file.store
        self._stored = _finished(self._store, run.cid)
        self._compared: set[str] = set()
        original = run.about.get("forked_from", "")
        # Once the original is stored, what it holds counts, and not what its file suggests.
        self._original_is_stored = bool(original and next(_records(self._store, original), None))
        self._homes = {} if self._original_is_stored else dict.fromkeys(run.inherited, original)
        """The bundle of each event that belongs to another run."""
        self._copied = False
        self._first_own: Draft | None = None
        self._own_prompt = ""

    def drafts(self, *, last: bool) -> Iterator[Draft]:
        run, stored = self._run, self._stored
        self._find_homes()
        events = run.take(last=last)
        own = [event for event in events if not self._home(event["id"])]
        self._copied |= len(own) < len(events)
        self._first_own = self._first_own or next(iter(own), None)
        self._own_prompt = self._own_prompt or next((e["data"]["text"] for e in own if _is_prompt(e)), "")
        if not (own or last):
            return
        yield (root := self._root(last))
        grown = any(event["id"] not in stored for event in own)
        for event in own:
            event["recall"] = event["id"] in stored
            if grown:
                yield self._relinked(event)
            if event["recall"] and event["kind"] == "llm.call":
                yield from _later_tokens(event, stored)
        if last and run.title and ROOT in stored and stored[ROOT].get("name") != root["name"]:
            title: Draft = {"cid": run.cid, "id": event_id("title", run.title), "kind": "state", "name": "title"}
            yield {**title, "data": {"title": bounded(run.title)}, "parent": ROOT, "ts": run.now}
        original = run.about.get("forked_from")
        left_out = original and (self._copied or run.vendor == "codex")
        if last and left_out and self._file.named and not (self._original_is_stored or self._compared):
            self._file.remark(f"it is a fork, and its earlier turns come with the transcript of {original}")

    def _find_homes(self) -> None:
        run = self._run
        if not self._store or run.vendor != "claude":
            return
        for other in _sharing_history(self._store, run):
            if other not in self._compared and (theirs := _finished(self._store, other)):
                self._compared.add(other)
                self._homes |= dict.fromkeys(theirs, other)
                if any(opening in theirs and opening not in self._stored for opening in run.openings):
                    run.describe(forked_from=other)

    def _home(self, event: str) -> str | None:
        return None if event == ROOT or event in self._stored else self._homes.get(event)

    def _root(self, last: bool) -> Draft:
        run = self._run
        if run.inherited and not self._copied:
            run.about.pop("forked_from", None)  # it holds the shared history itself
        root = run.root(last=last)
        if self._copied:
            root["name"] = run.name(self._own_prompt) if self._own_prompt and not run.title else root["name"]
            root["ts"] = self._first_own["ts"] if self._first_own else run.now
        if ROOT in self._stored:  # a start that came after its end would make the run look unfinished for good
            root["phase"] = None
        return root

    def _relinked(self, event: Draft) -> Draft:
        if self._homes:
            links: list[dict[str, str]] = event.get("links") or []
            parent: str = event.get("parent") or ""
            if self._home(parent):
                event["parent"], links = ROOT, [*links, {"cid": event["cid"], "id": parent}]
            event["links"] = [{**link, "cid": self._home(link["id"]) or link["cid"]} for link in links]
        return event


def _is_prompt(event: Draft) -> bool:
    return (event["kind"], event["name"]) == ("message", "user")


def _later_tokens(reply: Draft, stored: dict[str, Record]) -> Iterator[Draft]:
    """A reply that was stored while it was being written gets the rest of its tokens as a further event."""
    had = [stored[reply["id"]]]
    while (key := event_id("later tokens", reply["id"], len(had))) in stored:
        had.append(stored[key])
    data = reply["data"]
    more = {field: data.get(field, 0) - sum(integer(each.get(field)) or 0 for each in had) for field in TOKEN_FIELDS}
    if more := {field: count for field, count in more.items() if count > 0}:
        same: Record = {field: data[field] for field in ("provider", "model", "finish_reason") if field in data}
        data = {**same, **more, "continues": reply["id"]}
        yield {
            **reply,
            "id": key,
            "data": data,
            "parent": reply["id"],
            "links": None,
            "duration_ms": None,
            "recall": False,
        }


def _finished(store: Store | None, cid: str) -> dict[str, Record]:
    """A bundle's finished events by id, with the root's name and each reply's tokens."""
    found: dict[str, Record] = {}
    for record in _records(store, cid):
        if "phase" not in record:
            data = mapping(record.get("data"))
            kept = {field: data[field] for field in TOKEN_FIELDS if field in data}
            found[text(record.get("id"))] = record if record.get("id") == ROOT else kept
    return found


def _records(store: Store | None, cid: str) -> Iterator[Record]:
    """Stream the stored events of a run."""
    if store:
        with closing(store.reader()) as reader:
            yield from filter(None, map(parse_line, reader.sealed_lines(bundle_id(cid))))


def _sharing_history(store: Store, run: Run) -> list[str]:
    """The bundles that hold a prompt or compaction at which this run begins, or the reverse."""
    own = bundle_id(run.cid)
    with import_cache(store) as database:
        rows = [(opening, own) for opening in run.openings]
        if not database.execute("SELECT 1 FROM openings").fetchone():
            rows = [*_stored_openings(store), *rows]
        database.executemany("INSERT OR IGNORE INTO openings VALUES (?, ?)", rows)
        query = "SELECT bundle FROM openings WHERE event = ? AND bundle != ? ORDER BY rowid"
        others = [other for opening in run.openings for (other,) in database.execute(query, (opening, own))]
    return list(dict.fromkeys(others))


def _stored_openings(store: Store) -> Iterator[tuple[str, str]]:
    """The table is a cache, so it can be made again from the bundles."""
    with closing(store.reader()) as reader:
        runs = sorted(entry.id for entry in reader.entries(Filter(agent="claude")))
    for cid in runs:
        for record in _records(store, cid):
            if record.get("name") in ("user", "compaction"):
                yield text(record.get("id")), cid
