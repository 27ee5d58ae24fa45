"""How a run's folder differs from what the agent will remember of it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from crumbs_core.checkout import git
from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_mcp._render import phrases
from crumbs_mcp._render.quoting import name

_COMMIT = re.compile(r"[0-9a-f]{7,64}")
_MAX_FILE = 16 * 2**20
_FILES_NAMED = 3


def changes_since(bundle: Bundle, root: Event) -> list[str]:
    """A sentence that says how the checkout has moved on, if it has."""
    folder, ended = Path(root.text("project")), _end(bundle, root)
    changes = [*_branch(bundle, root, folder), *_commits(root, folder, ended), *_edits(bundle, folder, ended)]
    return [f"The checkout has moved on since the run: {'; '.join(changes)}."] if changes else []


def _end(bundle: Bundle, root: Event) -> float:
    """A transcript without times was last written when its run ended."""
    if not root.timed:
        with suppress(OSError, ValueError):
            return Path(root.text("transcript")).stat().st_mtime
    return bundle.overview.ended


def _branch(bundle: Bundle, root: Event, folder: Path) -> Iterator[str]:
    then = [root, *(event for event in bundle.of_kind("state") if event.name == "branch")][-1].text("branch")
    now = git(folder, "rev-parse", "--abbrev-ref", "HEAD").strip()
    if then and now and then != now:
        yield f"it is on {'no branch' if now == 'HEAD' else name(now)}, and the run was on {name(then)}"


def _commits(root: Event, folder: Path, ended: float) -> Iterator[str]:
    """Commits that were made while it ran are the run's own, or known to it."""
    base = root.text("base_commit")
    if not (head := git(folder, "rev-parse", "--verify", "HEAD").strip()):
        return
    if not _COMMIT.fullmatch(base):
        later = git(folder, "rev-list", f"--max-age={int(ended) + 1}", head).split()
    elif git(folder, "merge-base", base, head).startswith(base):
        times = git(folder, "log", "--no-show-signature", "--format=%ct", f"{base}..{head}").split()
        later = [moment for moment in times if not int(root.ts) <= int(moment) <= ended]
    else:
        yield f"HEAD is {head[:7]}, which does not build on the run's commit {base[:7]}"
        return
    if later:
        yield f"it has {phrases.count(len(later), 'later commit')}, up to {head[:7]}"


def _edits(bundle: Bundle, folder: Path, ended: float) -> Iterator[str]:
    """Files that were written after the run, and now lack its last edit."""
    last = {Path(event.text("path")): event for event in bundle.of_kind("file.edit")}
    changed = []
    for path, edit in last.items():
        with suppress(OSError, ValueError):
            relative, status = path.relative_to(folder), path.stat()
            if status.st_mtime > ended and status.st_size < _MAX_FILE and path.is_file():
                words = path.read_text("utf-8", "replace").split()
                if " ".join(edit.text("after").split()) not in " ".join(words):
                    changed.append(name(str(relative)))
    if changed:
        more = f" and {len(changed) - _FILES_NAMED} more" * (len(changed) > _FILES_NAMED)
        yield f"what it wrote in {', '.join(changed[:_FILES_NAMED])}{more} has been changed"
