"""Stamps events with where they ran and operations with their code, and records a `deploy` when that code has changed.

What was last seen of each service in each environment is a small file in the store's `deploys` folder.
A server decides for itself, because a new container remembers nothing.
"""

import os
from typing import Any

import orjson
from filelock import FileLock

from crumbs_core.checkout import Checkout
from crumbs_core.model.draft import Draft
from crumbs_core.model.naming import describes_operation, scope
from crumbs_core.model.repeats import RERUN_VARIABLE
from crumbs_core.storage.remote.batches import IF_CHANGED
from crumbs_core.storage.remote.store import RemoteStore
from crumbs_ingest.pipeline.pipeline import Pipeline
from crumbs_ingest.surroundings import find_commit, find_release, this_origin
from crumbs_recorder._shared.ids import digest_id, new_bundle_id, new_event_id
from crumbs_recorder._shared.snapshot import plain_text

_LOCK_SECONDS = 60
_MAX_FILES = 100
_MAX_DIFF = 32_000
_MAX_DIFF_PER_FILE = 8_000


class Deploys:
    """Stamps the events of one process for one store."""

    def __init__(self, pipeline: Pipeline, checkout: Checkout) -> None:
        self._pipeline = pipeline
        self._checkout = checkout
        self._origin = this_origin()
        self._stamps: dict[str | None, dict[str, str]] = {}
        self._mark = _present(rerun_of=os.environ.get(RERUN_VARIABLE))
        self._announced: set[tuple[str, str | None]] = set()

    def stamp(self, drafts: list[Draft], release: str | None) -> None:
        """Add the origin to drafts, and the stamp to operations. Raises `CrumbsError` if a deploy cannot be written."""
        self._origin.stamp(drafts)
        stamp = self._stamp_for(release)
        if not stamp and not self._mark:
            return
        for draft in drafts:
            if not describes_operation(draft["kind"], draft.get("parent"), draft["data"]):
                continue
            draft["data"] = draft["data"] | {name: value for name, value in stamp.items() if name not in draft["data"]}
            draft["data"] |= self._mark
            service = draft.get("service") or ""
            if stamp and (service, release) not in self._announced:
                # Dated before the first operation, which is then the newer bundle.
                since = min(self._checkout.seen, draft.get("ts") or self._checkout.seen) - 0.001
                self._announce(service, stamp, since)
                self._announced.add((service, release))

    def _stamp_for(self, given: str | None) -> dict[str, str]:
        if given not in self._stamps:
            release = given or find_release(os.environ)
            commit = self._checkout.commit or find_commit(os.environ, release)
            self._stamps[given] = _present(commit=commit, dirty=self._checkout.dirty, release=release)
        return self._stamps[given]

    def _announce(self, service: str, stamp: dict[str, str], since: float) -> None:
        stamp = self._pipeline.masker.redactor.redact(stamp)
        if isinstance(self._pipeline.store, RemoteStore):
            proposed = self._event(service, stamp, {}, since)
            proposed["data"][IF_CHANGED] = True
            self._pipeline.write([proposed])
            return
        with self._pipeline.store.local_folder("deploys") as folder:
            path = folder / f"{digest_id(scope(service, self._origin.environment) or '')}.json"
            with FileLock(folder / "lock", _LOCK_SECONDS, mode=0o600):
                try:
                    last = orjson.loads(path.read_bytes())
                    previous, last_seen = dict(last["stamp"]), float(last["seen"])
                except (FileNotFoundError, ValueError, LookupError, TypeError):
                    previous, last_seen = stamp, 0.0
                if last_seen > since:  # this process runs code that has since been replaced
                    return
                if previous != stamp:
                    self._pipeline.write([self._event(service, stamp, previous, since)])
                new = folder / ".new"
                new.touch(0o600)
                new.write_bytes(orjson.dumps({"stamp": stamp, "seen": since}))
                new.replace(path)

    def _event(self, service: str, stamp: dict[str, str], previous: dict[str, str], since: float) -> Draft:
        changes = self._checkout.changes
        data: dict[str, Any] = stamp | {f"previous_{name}": value for name, value in previous.items()}
        data |= _present(subject=self._checkout.subject)
        if changes:
            diffs = (plain_text(diff, _MAX_DIFF_PER_FILE).removesuffix("\n") for diff in changes.values())
            data |= {"files": list(changes)[:_MAX_FILES], "diff": plain_text("\n".join(diffs), _MAX_DIFF)}
        words = [stamp.get("release"), stamp.get("commit", "")[:7], "with uncommitted changes" if changes else None]
        name = " ".join(["deploy", *filter(None, words)])
        deploy = Draft(
            cid=new_bundle_id(), id=new_event_id(), ts=since, kind="deploy", name=name, service=service, data=data
        )
        self._origin.stamp([deploy])
        return deploy


def _present(**values: str | None) -> dict[str, str]:
    return {name: value for name, value in values.items() if value}
