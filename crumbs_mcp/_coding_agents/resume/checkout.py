"""Finds how a run's folder differs from what the agent will remember of it."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from crumbs_core.checkout import git
from crumbs_core.model.bundle import Bundle
from crumbs_core.model.kinds import FileEdit, Span, State

_COMMIT_ID = re.compile(r"[0-9a-f]{7,64}")
_MAX_FILE = 16 * 2**20


@dataclass(frozen=True)
class CheckoutChanges:
    """A branch or commit that is not known is empty."""

    run_branch: str
    branch: str
    """`HEAD` if the checkout is on no branch."""
    run_commit: str
    head: str
    later_commits: int | None
    """None if `head` does not build on `run_commit`."""
    changed_files: list[str]
    """The files that were written after the run, and now lack its last edit."""


def changes_since(bundle: Bundle, root: Span) -> CheckoutChanges:
    folder, ended = Path(root.project), _end_time(bundle, root)
    branches = [root.branch, *(state.branch for state in bundle.of(State) if state.name == "branch")]
    head = git(folder, "rev-parse", "--verify", "HEAD").strip()
    return CheckoutChanges(
        run_branch=branches[-1],
        branch=git(folder, "rev-parse", "--abbrev-ref", "HEAD").strip(),
        run_commit=root.base_commit,
        head=head,
        later_commits=_later_commits(root, head, ended) if head else 0,
        changed_files=_changed_files(bundle, folder, ended),
    )


def _end_time(bundle: Bundle, root: Span) -> float:
    """A transcript without times was last written when its run ended."""
    if not root.timed:
        with suppress(OSError, ValueError):
            return Path(root.transcript).stat().st_mtime
    return bundle.overview.ended


def _later_commits(root: Span, head: str, ended: float) -> int | None:
    """Commits that were made during the run do not count, since the agent made them or knows them."""
    folder, base = Path(root.project), root.base_commit
    if not _COMMIT_ID.fullmatch(base):
        return len(git(folder, "rev-list", f"--max-age={int(ended) + 1}", head).split())
    if not git(folder, "merge-base", base, head).startswith(base):
        return None
    times = git(folder, "log", "--no-show-signature", "--format=%ct", f"{base}..{head}").split()
    return len([time for time in times if not int(root.ts) <= int(time) <= ended])


def _changed_files(bundle: Bundle, folder: Path, ended: float) -> list[str]:
    last_edits = {Path(edit.path): edit for edit in bundle.of(FileEdit)}
    changed = []
    for path, edit in last_edits.items():
        with suppress(OSError, ValueError):
            relative, status = path.relative_to(folder), path.stat()
            if status.st_mtime > ended and status.st_size < _MAX_FILE and path.is_file():
                words = path.read_text("utf-8", "replace").split()
                if " ".join(edit.after.split()) not in " ".join(words):
                    changed.append(str(relative))
    return changed
