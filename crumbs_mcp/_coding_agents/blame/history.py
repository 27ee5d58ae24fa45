"""What git knows of a line: the change that gave it its content, looking past formatting, moves and renames."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from crumbs_core.checkout import git, unquoted
from crumbs_core.errors import CrumbsError
from crumbs_mcp._coding_agents.blame.text import Text, carried, key, substance
from crumbs_mcp._runs.repository import Repository

MAX_FILE = 1_000_000
WORKING_TREE = ""
"""In place of a commit's id."""
_COMMIT = re.compile(r"[0-9a-f]{7,64}")
_BLAMED = re.compile(r"([0-9a-f]+) (\d+) .*?^filename ([^\n]*)", re.DOTALL | re.MULTILINE)
_NAMES = re.compile(r'^--- ("?a/.*?)\t?\n\+\+\+ (?:/dev/null|("?b/.*?))\t?$', re.MULTILINE)
_PLAIN = ("--no-ext-diff", "--no-textconv", "--no-color")
_MOVED_SUBSTANCE = 16
_MOST_STEPS = 30
_EARLIER_COMMITS = 200


class Commit(NamedTuple):
    id: str
    time: float
    parent: str | None
    cut: bool = False
    """The history before it is hidden, so what it holds may be anybody's earlier work."""


class Earlier(NamedTuple):
    """A commit to a file, with the keys of the lines that it added and removed."""

    commit: str
    time: float
    added: set[str]
    removed: set[str]


@dataclass(eq=False)
class Change:
    """What one commit, or the working tree, did to one file."""

    commit: Commit
    path: str
    old_path: str
    old: Text
    new: Text

    @cached_property
    def carried(self) -> dict[int, list[int]]:
        return carried(self.old, self.new)

    @cached_property
    def removed(self) -> set[str]:
        kept = set[int]().union(*self.carried.values())
        return {self.old.keys[n] for n in self.old.telling(n for n in range(len(self.old.keys)) if n not in kept)}


class Origin(NamedTuple):
    """The lines of a change in which a line first had its content, and the paths that its file has had since."""

    change: Change
    lines: list[int]
    paths: list[str]


class History:
    """A checkout. In a folder without git, every line is uncommitted."""

    def __init__(self, root: Path, seconds: float = 60) -> None:
        self.root, self._seconds, self._repository = root, seconds, Repository(root)
        self.text, self.change, self.commit = cache(self._text), cache(self._change), cache(self._commit)
        self.files, self.earlier, self.includes = cache(self._files), cache(self._earlier), cache(self._includes)
        self._losers = cache(self._find_losers)

    def git(self, *arguments: str) -> str:
        return git(self.root, "--literal-pathspecs", *arguments, seconds=self._seconds)

    @cached_property
    def checkouts(self) -> list[str]:
        """The folders of this one and of its worktrees."""
        listed = re.findall(r"^worktree (.*)", self.git("worktree", "list", "--porcelain"), re.MULTILINE)
        return list(dict.fromkeys([self.root.as_posix(), self.root.resolve().as_posix(), *listed]))

    @cached_property
    def tracked(self) -> set[str]:
        """Its files and folders."""
        paths = [path.split("/") for path in self.git("ls-files", "-z").split("\0")[:-1]]
        return {"/".join(parts[:end]) for parts in paths for end in range(1, len(parts) + 1)}

    def recorded(self, commit: str) -> Commit | None:
        """A commit that a run names, if it is one of this repository."""
        return self.commit(commit) if _COMMIT.fullmatch(commit) else None

    def origin(self, commit: str, path: str, line: int) -> Origin:
        """Lines are numbered from 0."""
        paths, lines = [path], [line]
        for _ in range(_MOST_STEPS):
            if commit:
                commit, path, lines = self._blamed(commit, path, lines)
            change = self.change(commit, path)
            paths = list(dict.fromkeys([*paths, path, change.old_path]))
            if kept := change.carried.get(lines[0]):
                path, lines = change.old_path, change.old.telling(kept) or kept
            elif moved := self.moved_from(change, lines[0]):
                path, lines = moved[0], [moved[1]]
            else:
                break
            commit = change.commit.parent or ""
        return Origin(change, lines, paths)

    def moved_from(self, change: Change, line: int) -> tuple[str, int] | None:
        """The file and line that lost what a change added, if that is more than a coincidence."""
        wanted = change.new.keys[line]
        around = [n for n in range(max(0, line - 3), min(len(change.new.keys), line + 4)) if n not in change.carried]
        for path in self._losers(change.commit).get(wanted, [])[:5]:
            other = self.change(change.commit.id, path)
            moved = [change.new.lines[n] for n in around if change.new.keys[n] in other.removed]
            enough = sum(map(substance, moved)) >= _MOVED_SUBSTANCE or not (other.new.lines or change.old.lines)
            if other is not change and wanted in other.removed and enough:
                return other.old_path, other.old.places[wanted][0]
        return None

    def _find_losers(self, commit: Commit) -> dict[str, list[str]]:
        """For each line that a commit removes, the files that it removes it from."""
        losers = defaultdict(list)
        patch = self._diff(commit, "-M", "-p", "-U0") if commit.parent else ""
        for diff in re.split(r"^diff --git ", patch, flags=re.MULTILINE):
            if named := _NAMES.search(diff):
                for line in {key(line[1:]) for line in diff[named.end() :].split("\n") if line[:1] == "-"}:
                    losers[line].append(unquoted(named[2] or named[1])[2:])
        return losers

    def _blamed(self, commit: str, path: str, lines: list[int]) -> tuple[str, str, list[int]]:
        """Of lines that were joined later, the last to change counts."""
        found = []
        for line in lines[:10]:
            options = ("--porcelain", "--no-textconv", "--ignore-revs-file=", f"-L{line + 1},+1")
            if not (blamed := _BLAMED.match(self.git("blame", *options, commit, "--", path))):
                raise CrumbsError("git cannot follow that line, or takes too long. Try `git blame` on the file.")
            found.append((blamed[1], unquoted(blamed[3]), int(blamed[2]) - 1))
        newest = max(found, key=lambda each: self._known(each[0]).time)
        return newest[0], newest[1], [each[2] for each in found if each[:2] == newest[:2]]

    def _known(self, commit: str) -> Commit:
        if commit == WORKING_TREE:
            return Commit(WORKING_TREE, float("inf"), head.id if (head := self.commit("HEAD")) else None)
        if not (found := self.commit(commit)):
            raise CrumbsError(f"git cannot read commit {commit[:7]}. Fetch it, or try `git fsck`.")
        return found

    def _commit(self, revision: str) -> Commit | None:
        arguments = (
            "-1",
            "--no-show-signature",
            "--format=%H %at %ct %P",
            "--end-of-options",
            f"{revision}^{{commit}}",
        )
        if not (fields := self.git("log", *arguments, "--").split()):
            return None
        cut = self._repository.is_cut(fields[0])
        return Commit(fields[0], max(map(float, fields[1:3])), fields[3] if fields[3:] and not cut else None, cut)

    def _text(self, commit: str | None, path: str) -> Text:
        """Empty for a file that is missing, binary, huge or a link."""
        if commit != WORKING_TREE:
            return Text(self._repository.file(commit, path) if commit else "")
        file = self.root / path
        if (
            not (file.is_file() and file.resolve().is_relative_to(self.root.resolve()))
            or file.stat().st_size > MAX_FILE
        ):
            return Text("")
        text = file.read_bytes().decode("utf-8-sig", "replace")
        return Text("" if "\0" in text else text)

    def _change(self, commit: str, path: str) -> Change:
        known = self._known(commit)
        old_path = self.files(commit).get(path, path)
        return Change(known, path, old_path, self.text(known.parent, old_path), self.text(commit, path))

    def _files(self, commit: str) -> dict[str, str]:
        """The files that a commit changed, each with its name before."""
        listing = self._diff(self._known(commit), "-M", "--name-status", "-z")
        fields, files = iter(listing.split("\0")[:-1]), {}
        for status in fields:
            old = next(fields)
            files[next(fields) if status.startswith("R") else old] = old
        return files

    def _diff(self, commit: Commit, *options: str) -> str:
        """A merge is compared with its first parent."""
        if commit.id == WORKING_TREE:
            return self.git("diff-index", *_PLAIN, *options, "HEAD", "--")
        sides = (commit.parent, commit.id) if commit.parent else ("--root", "--no-commit-id", commit.id)
        return self.git("diff-tree", "-r", *_PLAIN, *options, *sides, "--")

    def _earlier(self, change: Change) -> list[Earlier]:
        """The commits to its file before a change, the newest first."""
        if not change.commit.parent:
            return []
        options = (f"-{_EARLIER_COMMITS}", "--no-show-signature", "--follow", "-p", "-U0", "--format=%x00%H %ct")
        found = []
        for entry in self.git("log", *_PLAIN, *options, change.commit.parent, "--", change.old_path).split("\0")[1:]:
            if head := re.match(r"([0-9a-f]+) (\d+)\n", entry):
                added, removed = ({key(line[1:]) for line in entry.split("\n") if line[:1] == s} for s in "+-")
                found.append(Earlier(head[1], float(head[2]), added - removed, removed - added))
        return found

    def _includes(self, later: str, earlier: str) -> bool:
        return self.git("merge-base", later, earlier).startswith(earlier)
