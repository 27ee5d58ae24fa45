"""What `crumbs rerun` answers, and the note by which the rerun's bundle keeps it."""

import shlex
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from crumbs_core.model.draft import Draft
from crumbs_core.model.repeats import input_digest, version_of
from crumbs_core.storage.interface import Store
from crumbs_core.storage.opening import is_remote, open_folder, team_url
from crumbs_core.storage.remote.store import RemoteStore
from crumbs_ingest.pipeline.pipeline import Pipeline
from crumbs_mcp._admin.rerun.verdict import Verdict
from crumbs_mcp._render.quoting import name
from crumbs_mcp._runs.run import Run
from crumbs_recorder._shared.ids import new_event_id
from crumbs_recorder._shared.location import project_root, store_path


@dataclass(frozen=True)
class Rerun:
    text: str
    id: str
    """The bundle that was run again."""
    rerun: str
    """The rerun's own bundle."""
    verdict: str
    """`fixed`, `same` or `different`."""
    passed: bool
    before: str
    after: str
    differences: list[str]
    exit_status: int


def store_for_reruns(store: Store) -> Store:
    """An export cannot be added to, so its reruns go to the store in which the project records.

    Without a write token, neither can a team's store, and a recorder on this machine writes to the local folder.
    """
    if isinstance(store, RemoteStore) and not store.has_write_token:
        return store.local
    if not store.read_only:
        return store
    return open_folder(project_root() / ".crumbs" if store_path() == store.path else None)


def conclude(
    pipeline: Pipeline, old: Run, new: Run, verdict: Verdict, hints: Sequence[str], *, own: bool, edited: bool = False
) -> Rerun:
    """Note the verdict in the rerun's bundle, and word it.

    `own` says that the original is in the same store, and `edited` that the checkout is newer than the server.
    """
    old_id, new_id = old.bundle.id[:8] if len(old.bundle.id) == 32 else old.bundle.id, new.bundle.id[:8]
    data: dict[str, Any] = {"text": f"{verdict.word}: {verdict.reason}", "rerun_of": old.bundle.id}
    if verdict.passed or new.failed:
        data["passed_input" if verdict.passed else "failed_input"] = input_digest(old.operation)
    if edited:
        data["edited_since_start"] = True
    note = Draft(cid=new.bundle.id, id=new_event_id(), kind="note", name="rerun", data=data, ts=time.time())
    pipeline.write([note])
    lines = [f"{verdict.word.upper()}  {name(old.operation.name, 200)}: {verdict.reason}."]
    if verdict.before == verdict.after:
        lines.append(f"  before and now: {verdict.after} [{old_id}, {new_id}]")
    else:
        lines += [f"  before: {verdict.before} [{old_id}]", f"  now:    {verdict.after} [{new_id}]"]
    lines += [*(f"  {line}" for line in verdict.differences), *hints]
    if (environment := old.bundle.overview.environment) and new.bundle.overview.environment != environment:
        own_environment = new.bundle.overview.environment
        where = f"ran in {name(own_environment, 40)}" if own_environment else "names no environment"
        lines.append(f"The original ran in {name(environment, 40)}, and this rerun {where}.")
    if verdict.word == "fixed" and not version_of(old.operation):
        lines.append("The failure was recorded without a commit or release. If you changed nothing, it is flaky.")
    if verdict.word == "different" and new.operation.kind == old.operation.kind:
        step = f"compare {old_id} {new_id}" if own and not new.failed else f"summary {new_id}"
        lines.append(f"Next: crumbs {step}")
    if team_url() and not is_remote(pipeline.store):
        lines.append(f"The new run is local, and is read with --dir {shlex.quote(pipeline.store.place)}.")
    return Rerun(
        text="\n".join(lines),
        id=old.bundle.id,
        rerun=new.bundle.id,
        verdict=verdict.word,
        passed=verdict.passed,
        before=verdict.before,
        after=verdict.after,
        differences=verdict.differences,
        exit_status=verdict.exit_status,
    )
