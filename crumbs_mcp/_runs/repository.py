"""Reads the history and the files of the project's git repository."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from crumbs_core.checkout import git, unquoted
from crumbs_core.storage.interface import Store
from crumbs_recorder._shared.location import git_root, start_folder

_COMMIT_ID = re.compile(r"[0-9a-f]{7,64}")
_MAX_COMMITS = 100
_MAX_FILE_SIZE = 1_000_000
_FORMAT = ["--no-show-signature", "--no-renames", "--no-merges", "--name-only", "--format=%x00%H %ct %s"]


class Revision(NamedTuple):
    id: str
    time: float
    subject: str
    files: list[str]


class Repository:
    """Commit ids and paths come from recordings, so they are passed in a way that git cannot take for an option."""

    def __init__(self, root: Path, folder: str = "") -> None:
        self.root = root
        self.folder = folder
        """With a final slash. All paths are relative to it, and files outside it are left out."""
        self._files: dict[tuple[str, str], str] = {}

    @classmethod
    def holding(cls, commit: str, store: Store) -> "Repository | None":
        """Return the repository of the working directory, or else that of the store, if it has the commit."""
        for root in _roots(store):
            if _COMMIT_ID.fullmatch(commit) and git(root, "cat-file", "-t", commit).strip() == "commit":
                return cls(root)
        return None

    @classmethod
    def lacks(cls, commit: str, store: Store) -> bool:
        """Whether there is a repository to look in, and it does not have the commit."""
        return bool(_COMMIT_ID.fullmatch(commit) and _roots(store)) and not cls.holding(commit, store)

    def is_cut(self, commit: str) -> bool:
        """Whether the history before a commit is hidden, as in a shallow clone or by a graft.

        Git shows such a commit as the author of everything that it holds.
        """
        header = git(self.root, "--no-replace-objects", "cat-file", "commit", commit).partition("\n\n")[0]
        parent = re.search(r"^parent (\w+)", header, re.MULTILINE)
        return parent is not None and parent[1] != git(self.root, "rev-parse", "--verify", f"{commit}^").strip()

    def between(self, old: str, new: str) -> list[Revision] | None:
        """Return the commits that only one of the two has, the newest first, or None if the history is cut there.

        Going back to an old commit is a change too.
        """
        if old == new or not (_COMMIT_ID.fullmatch(old) and _COMMIT_ID.fullmatch(new)):
            return []
        if self._has_cuts():
            listed = git(self.root, "rev-list", f"--max-count={_MAX_COMMITS}", f"{old}...{new}", "--").split()
            if not listed or any(map(self.is_cut, listed)):
                return None
        return self._log(f"--max-count={_MAX_COMMITS}", f"{old}...{new}", "--")

    def last_to_change(self, commit: str, path: str, line: int) -> list[Revision] | None:
        """Return the commit that wrote a line: an empty list for the root commit, and None if the history is cut."""
        options = ("--porcelain", "--no-textconv", "--no-root", f"-L{line},{line}")
        if not (blamed := git(self.root, "blame", *options, commit, "--", self.folder + path)):
            return []
        if self.is_cut(author := blamed.split()[0]):
            return None
        return [] if "\nboundary\n" in blamed else self._log("--max-count=1", author, "--")

    def file(self, commit: str, path: str) -> str:
        """Return a file's text at a commit. It is empty if the file is missing, binary or huge."""
        if (commit, path) not in self._files:
            text = git(self.root, "cat-file", "blob", f"{commit}:{self.folder}{path}") if "\0" not in path else ""
            self._files[commit, path] = (
                "" if len(text) > _MAX_FILE_SIZE or "\0" in text else text.removeprefix("\ufeff")
            )
        return self._files[commit, path]

    def paths(self, commit: str) -> list[str]:
        """Return the paths of all files at a commit."""
        return self._within(
            git(self.root, "ls-tree", "-r", "-z", "--name-only", "--end-of-options", commit).split("\0")
        )

    def _within(self, paths: Iterable[str]) -> list[str]:
        return [path.removeprefix(self.folder) for path in paths if path and path.startswith(self.folder)]

    def _has_cuts(self) -> bool:
        files = git(self.root, "rev-parse", "--git-path", "shallow", "--git-path", "info/grafts").split("\n")
        return any((self.root / file).is_file() for file in files if file) or bool(git(self.root, "replace", "--list"))

    def _log(self, *arguments: str) -> list[Revision]:
        revisions = []
        for entry in git(self.root, "log", *_FORMAT, *arguments).split("\0")[1:]:
            head, *files = entry.split("\n")
            commit, _, rest = head.partition(" ")
            time, _, subject = rest.partition(" ")
            revisions.append(Revision(commit, float(time), subject, self._within(map(unquoted, files))))
        return revisions


def _roots(store: Store) -> list[Path]:
    return list(dict.fromkeys(filter(None, (git_root(start_folder()), git_root(store.path)))))
