"""Writing and reading stores directly."""

import json

from crumbs_ingest.pipeline.pipeline import Pipeline

T0 = 1_772_446_504.0  # 2026-03-02 10:15:04Z


def event(kind, name, data=None, **fields):
    """A draft for `write`."""
    return {"kind": kind, "name": name, "data": data or {}, **fields}


def attached(content, media_type="application/json", **fields):
    """A draft with an attachment."""
    return event("attachment", "data", attachment={"media_type": media_type, "content": content}, **fields)


def write(store, cid, *events, at=T0, service="shop"):
    """Store drafts. Unless they say otherwise, their ids are s1, s2, ... and they are a millisecond apart."""
    defaults = (
        {"cid": cid, "id": f"s{n}", "ts": at + (n - 1) / 1000, "service": service} for n in range(1, len(events) + 1)
    )
    return Pipeline(store).write(default | draft for default, draft in zip(defaults, events, strict=True))


def stored(store, kind=None, cid=None):
    """The finished events of all bundles or one, as a reader of the documented format gets them, by time."""
    paths = store.bundles.rglob(f"{cid or '*'}.jsonl")
    events = [json.loads(line) for path in paths for line in path.read_bytes().split(b"\n")[:-1]]
    return sorted(
        (e for e in events if "phase" not in e and kind in (None, e["kind"])), key=lambda e: (e["ts"], e["seq"])
    )


def everything_on_disk(store):
    """All bytes of all files."""
    return b"".join(path.read_bytes() for path in store.path.rglob("*") if path.is_file())
