"""Which code is checked out: the commit, and the changes that are not committed."""

import hashlib
import os
import re
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from crumbs_recorder._shared.location import git_root, start_folder

_GIT_SECONDS = 3
_MAX_DIFF = 4 * 2**20
_MAX_NEW_FILES = 50
_MAX_NEW_FILE = 200_000
# Running an application changes its data, which is no deploy. Nor is a file of secrets something to copy.
_NOT_CODE = [f":(exclude,glob)**/{name}" for name in ("*.log", "*.jsonl", "*.pid", ".env", ".env.*", "*.env")]
_NEW_CODE = [f"*.{ending}" for ending in ("py", "js", "mjs", "ts", "jsx", "tsx", "go", "rb", "rs", "java", "php")]
_INSTALLED = [f"--exclude={name}" for name in ("site-packages", "node_modules")]
_CHANGED_FILE = re.compile(r'^(?:--- ("?a/.*?)\t?\n\+\+\+ /dev/null|--- .*\n\+\+\+ ("?b/.*?)\t?)$', re.MULTILINE)


class Checkout(NamedTuple):
    """Without git or a repository, only `seen` is set."""

    seen: float
    commit: str | None = None
    subject: str | None = None
    changes: dict[str, str] = {}  # noqa: RUF012
    """For each text file that differs from the commit, its diff."""

    @property
    def dirty(self) -> str | None:
        """A digest of the changes, if there are any."""
        return hashlib.sha256("".join(self.changes.values()).encode()).hexdigest()[:12] if self.changes else None


def look_now() -> Callable[[], Checkout]:
    """Start looking at the project in a thread. The result waits for the answer."""
    pool = ThreadPoolExecutor(1)
    answer = pool.submit(_look, time.time())
    pool.shutdown(wait=False)
    return answer.result


def _look(now: float) -> Checkout:
    root = git_root(start_folder())
    head = root and git(root, "log", "-1", "--no-show-signature", "--format=%H %s")
    if not root or not head:
        return Checkout(now)
    commit, _, subject = head.strip().partition(" ")
    # `git diff` would rewrite the index, and so take its lock from under the user.
    patch = git(root, "diff-index", "--patch", "--no-ext-diff", "--no-textconv", commit, "--", *_NOT_CODE)
    changes = {}
    for diff in re.split(r"^diff --git .*\n", patch[:_MAX_DIFF], flags=re.MULTILINE):
        if named := _CHANGED_FILE.search(diff):
            changes[unquoted(named[1] or named[2])[2:]] = diff[named.start() :]
    new = git(root, "ls-files", "-z", "--others", "--exclude-standard", *_INSTALLED, "--", *_NEW_CODE)
    for name in new.split("\0")[:-1][:_MAX_NEW_FILES]:
        if diff := _new_file(root, name):
            changes[name] = diff
    return Checkout(now, commit, subject, dict(sorted(changes.items())))


def _new_file(root: Path, name: str) -> str | None:
    path = root / name
    try:
        if path.is_symlink() or not path.is_file() or path.stat().st_size > _MAX_NEW_FILE:
            return None
        lines = path.read_text(encoding="utf-8", errors="replace").splitlines()
    except OSError:
        return None
    return f"--- /dev/null\n+++ b/{name}\n@@ -0,0 +1,{len(lines)} @@\n" + "".join(f"+{line}\n" for line in lines)


def unquoted(path: str) -> str:
    """Decode a path that git printed. One with a quote, backslash or control character is written as a C string."""
    if not path.startswith('"'):
        return path
    try:
        return path[1:-1].encode().decode("unicode_escape").encode("latin-1").decode("utf-8", "replace")
    except UnicodeError:  # a recorded diff may hold anything
        return path


def git(root: Path, *arguments: str, seconds: float = _GIT_SECONDS) -> str:
    """What git prints, or nothing if it fails. In a git hook, the variables would point it at another index."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("GIT_DIR", "GIT_INDEX"))}
    command = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "core.quotePath=false", *arguments]
    try:
        done = subprocess.run(
            command, cwd=root, env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=seconds
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return "" if done.returncode else done.stdout.decode("utf-8", "replace")
