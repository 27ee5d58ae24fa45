"""Squares a run with what the store already holds of it, and of the runs that share its history."""

from collections.abc import Iterator
from contextlib import suppress

from crumbs_recorder._format.draft import Draft
from crumbs_recorder._format.ids import bundle_id
from crumbs_recorder._format.lines import read_lines
from crumbs_recorder._importers.file import File
from crumbs_recorder._importers.formats.transcripts.run import ROOT, TOKEN_FIELDS, Run
from crumbs_recorder._importers.formats.transcripts.values import Record, bounded, event_id, integer, mapping, text
from crumbs_recorder._importers.memory import memory
from crumbs_recorder._store.files import Store


def drafts(run: Run, file: File) -> Iterator[Draft]:
    """The root, and the events that belong to this run."""
    store = file.store
    stored = _finished(store, run.cid)
    original = run.about.get("forked_from", "")
    # Once the original is stored, what it holds counts, and not what its file suggests.
    homes = dict.fromkeys(run.inherited, original) if not (run.inherited and _finished(store, original)) else {}
    if store and run.vendor == "claude":
        for other in _sharing_history(store, run):
            theirs = _finished(store, other)
            homes |= dict.fromkeys(theirs, other)
            if any(opening in theirs and opening not in stored for opening in run.openings):
                run.describe(forked_from=other)
    if run.inherited and not (homes.keys() & run.inherited) - stored.keys():
        del run.about["forked_from"]  # it holds the shared history itself
    homes = {event: home for event, home in homes.items() if event != ROOT and event not in stored}
    if file.named and store and (homes or run.vendor == "codex") and original and not store.find(bundle_id(original)):
        file.remark(f"it is a fork, and its earlier turns come with the transcript of {original}")
    root = run.root()
    own = [event for event in run.events.values() if event["id"] not in homes]
    if len(own) < len(run.events):
        _begin_after_copy(run, root, own)
    if ROOT in stored:  # a start that came after its end would make the run look unfinished for good
        root["phase"] = None
    yield root
    for event in own:
        if event["id"] in stored:
            if event["kind"] == "llm.call":
                yield from _later_tokens(event, stored)
            continue
        parent: str = event.get("parent") or ""
        if parent in homes:
            event["parent"], event["links"] = ROOT, [*(event.get("links") or []), {"cid": run.cid, "id": parent}]
        if homes and (links := event.get("links")):
            event["links"] = [{**link, "cid": homes.get(link["id"]) or link["cid"]} for link in links]
        yield event
    if run.title and ROOT in stored and stored[ROOT].get("name") != root["name"]:
        title: Draft = {"cid": run.cid, "id": event_id("title", run.title), "kind": "state", "name": "title"}
        yield {**title, "data": {"title": bounded(run.title)}, "parent": ROOT, "ts": run.now}


def _begin_after_copy(run: Run, root: Draft, own: list[Draft]) -> None:
    prompt = next((event for event in own if event["name"] == "user"), None)
    if prompt and not run.title:
        root["name"] = run.name(prompt["data"]["text"])
    root["ts"] = own[0]["ts"] if own else run.now


def _later_tokens(reply: Draft, stored: dict[str, Record]) -> Iterator[Draft]:
    """A reply that was stored while it was being written gets the rest of its tokens as a further event."""
    had = [mapping(stored[reply["id"]].get("data"))]
    while (key := event_id("later tokens", reply["id"], len(had))) in stored:
        had.append(mapping(stored[key].get("data")))
    data = reply["data"]
    more = {field: data.get(field, 0) - sum(integer(each.get(field)) or 0 for each in had) for field in TOKEN_FIELDS}
    if more := {field: count for field, count in more.items() if count > 0}:
        same: Record = {field: data[field] for field in ("provider", "model", "finish_reason") if field in data}
        data = {**same, **more, "continues": reply["id"]}
        yield {**reply, "id": key, "data": data, "parent": reply["id"], "links": None, "duration_ms": None}


def _finished(store: Store | None, cid: str) -> dict[str, Record]:
    """A bundle's finished events by id."""
    found = {}
    with suppress(FileNotFoundError):
        for line in read_lines(store.bundle_path(bundle_id(cid))) if store else ():
            if (record := line.record) and "phase" not in record:
                found[text(record.get("id"))] = record if record.get("kind") in ("llm.call", "span") else {}
    return found


def _sharing_history(store: Store, run: Run) -> list[str]:
    """The bundles that hold a prompt or compaction at which this run begins, or the reverse."""
    own = bundle_id(run.cid)
    with memory(store) as database:
        rows = [(opening, own) for opening in run.openings]
        if not database.execute("SELECT 1 FROM openings").fetchone():
            rows = [*_stored_openings(store), *rows]
        database.executemany("INSERT OR IGNORE INTO openings VALUES (?, ?)", rows)
        query = "SELECT bundle FROM openings WHERE event = ? AND bundle != ? ORDER BY rowid"
        others = [other for opening in run.openings for (other,) in database.execute(query, (opening, own))]
    return list(dict.fromkeys(others))


def _stored_openings(store: Store) -> Iterator[tuple[str, str]]:
    """The table is a cache, so it can be made again from the bundles."""
    for cid, path in store.walk():
        if "-" in cid:  # which spares opening every request's bundle
            for line in read_lines(path):
                record = line.record or {}
                if record.get("seq") == 1 and mapping(record.get("data")).get("agent") != "claude":
                    break
                if record.get("name") in ("user", "compaction"):
                    yield text(record.get("id")), cid
