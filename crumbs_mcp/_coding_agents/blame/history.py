"""Asks git for the change that gave a line its content, looking past formatting, moves and renames."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from crumbs_core.checkout import git, unquoted
from crumbs_core.errors import CrumbsError
from crumbs_mcp._coding_agents.blame.source_text import SourceText, distinctive_length, kept_lines, line_key
from crumbs_mcp._runs.repository import Repository

MAX_FILE = 1_000_000
WORKING_TREE = ""
"""Stands in place of a commit's id."""
_COMMIT_ID = re.compile(r"[0-9a-f]{7,64}")
_BLAMED = re.compile(r"([0-9a-f]+) (\d+) .*?^filename ([^\n]*)", re.DOTALL | re.MULTILINE)
_NAMES = re.compile(r'^--- ("?a/.*?)\t?\n\+\+\+ (?:/dev/null|("?b/.*?))\t?$', re.MULTILINE)
_PLAIN_DIFF = ("--no-ext-diff", "--no-textconv", "--no-color")
_MAX_HOPS = 30
_MAX_JOINED_LINES = 10
_MAX_PAST_CHANGES = 200
_MAX_MOVE_SOURCES = 5
_MOVE_CONTEXT_LINES = 3
_MIN_MOVED_LENGTH = 16


class GitCommit(NamedTuple):
    id: str
    time: float
    parent: str | None
    history_is_cut: bool = False
    """The history before it is hidden, so what it holds may be anybody's earlier work."""


class PastChange(NamedTuple):
    """An earlier commit to a file, with the keys of the lines that it added and removed."""

    commit: str
    time: float
    added: set[str]
    removed: set[str]


@dataclass(eq=False)
class FileChange:
    """What one commit, or the working tree, did to one file."""

    commit: GitCommit
    path: str
    old_path: str
    old: SourceText
    new: SourceText

    @cached_property
    def kept(self) -> dict[int, list[int]]:
        return kept_lines(self.old, self.new)

    @cached_property
    def removed(self) -> set[str]:
        """The keys of the distinctive lines that it removed."""
        gone = set(self.old.numbers).difference(*self.kept.values())
        return {self.old.keys[number] for number in self.old.distinctive(gone)}


class LineOrigin(NamedTuple):
    """The lines of the change in which a line first had its content, and the paths that its file has had since."""

    change: FileChange
    lines: list[int]
    paths: list[str]


class GitHistory:
    """The history of one checkout. Lines are numbered from 0. In a folder without git, every line is uncommitted."""

    def __init__(self, root: Path, timeout: float = 60) -> None:
        self.root = root
        self._timeout = timeout
        self._repository = Repository(root)
        # These caches belong to the instance, so that they end with the question.
        self.commit = cache(self._commit)
        self.text = cache(self._text)
        self.change = cache(self._change)
        self.changed_files = cache(self._changed_files)
        self.past_changes = cache(self._past_changes)
        self.includes = cache(self._includes)
        self._removals = cache(self._find_removals)

    @cached_property
    def checkouts(self) -> list[str]:
        """The folders of this checkout and of its worktrees."""
        listed = re.findall(r"^worktree (.*)", self._git("worktree", "list", "--porcelain"), re.MULTILINE)
        return list(dict.fromkeys([self.root.as_posix(), self.root.resolve().as_posix(), *listed]))

    @cached_property
    def tracked(self) -> set[str]:
        """The files and folders that git tracks."""
        paths = [path.split("/") for path in self._git("ls-files", "-z").split("\0")[:-1]]
        return {"/".join(parts[:end]) for parts in paths for end in range(1, len(parts) + 1)}

    def recorded_commit(self, commit: str) -> GitCommit | None:
        """Return a commit that a run names, if it is one of this repository."""
        return self.commit(commit) if _COMMIT_ID.fullmatch(commit) else None

    def origin(self, commit: str, path: str, line: int) -> LineOrigin:
        paths, lines = [path], [line]
        for _ in range(_MAX_HOPS):
            if commit:
                commit, path, lines = self._blame(commit, path, lines)
            change = self.change(commit, path)
            paths = list(dict.fromkeys([*paths, path, change.old_path]))
            if kept := change.kept.get(lines[0]):
                path, lines = change.old_path, change.old.distinctive(kept) or kept
            elif moved := self.moved_from(change, lines[0]):
                path, lines = moved[0], [moved[1]]
            else:
                break
            commit = change.commit.parent or WORKING_TREE
        return LineOrigin(change, lines, paths)

    def new_lines(self, change: FileChange) -> list[int]:
        """Return the lines that a change added, without boilerplate and what it only moved or formatted."""
        added = change.new.distinctive(line for line in change.new.numbers if line not in change.kept)
        return [line for line in added if not self.moved_from(change, line)]

    def moved_from(self, change: FileChange, line: int) -> tuple[str, int] | None:
        """Find the other file and line from which an added line was moved. A short line may be a coincidence."""
        key = change.new.keys[line]
        around = change.new.numbers[max(0, line - _MOVE_CONTEXT_LINES) : line + _MOVE_CONTEXT_LINES + 1]
        added = [number for number in around if number not in change.kept]
        for path in self._removals(change.commit).get(key, [])[:_MAX_MOVE_SOURCES]:
            other = self.change(change.commit.id, path)
            if other is change or key not in other.removed:
                continue
            moved = [change.new.lines[number] for number in added if change.new.keys[number] in other.removed]
            is_whole_file = not other.new.lines and not change.old.lines
            if is_whole_file or sum(map(distinctive_length, moved)) >= _MIN_MOVED_LENGTH:
                return other.old_path, other.old.by_key[key][0]
        return None

    def _git(self, *arguments: str) -> str:
        return git(self.root, "--literal-pathspecs", *arguments, seconds=self._timeout)

    def _find_removals(self, commit: GitCommit) -> dict[str, list[str]]:
        """Map the key of each line that a commit removes to the files that it removes it from."""
        removals = defaultdict(list)
        patch = self._diff(commit, "-M", "-p", "-U0") if commit.parent else ""
        for diff in re.split(r"^diff --git ", patch, flags=re.MULTILINE):
            if names := _NAMES.search(diff):
                path = unquoted(names[2] or names[1])[len("a/") :]
                for key in _diff_keys(diff[names.end() :], "-"):
                    removals[key].append(path)
        return removals

    def _blame(self, commit: str, path: str, lines: list[int]) -> tuple[str, str, list[int]]:
        """Run `git blame`. Of lines that were joined later, the last to change counts."""
        lines_by_place: dict[tuple[str, str], list[int]] = defaultdict(list)
        for line in lines[:_MAX_JOINED_LINES]:
            options = ("--porcelain", "--no-textconv", "--ignore-revs-file=", f"-L{line + 1},+1")
            blamed = _BLAMED.match(self._git("blame", *options, commit, "--", path))
            if not blamed:
                raise CrumbsError("git cannot follow that line, or takes too long. Try `git blame` on the file.")
            lines_by_place[blamed[1], unquoted(blamed[3])].append(int(blamed[2]) - 1)
        commit, path = max(lines_by_place, key=lambda place: self._existing(place[0]).time)
        return commit, path, lines_by_place[commit, path]

    def _existing(self, commit: str) -> GitCommit:
        if commit == WORKING_TREE:
            head = self.commit("HEAD")
            return GitCommit(WORKING_TREE, float("inf"), head.id if head else None)
        found = self.commit(commit)
        if not found:
            raise CrumbsError(f"git cannot read commit {commit[:7]}. Fetch it, or try `git fsck`.")
        return found

    def _commit(self, revision: str) -> GitCommit | None:
        options = ("-1", "--no-show-signature", "--format=%H %at %ct %P", "--end-of-options")
        fields = self._git("log", *options, f"{revision}^{{commit}}", "--").split()
        if not fields:
            return None
        commit, authored, committed, *parents = fields
        is_cut = self._repository.is_cut(commit)
        parent = parents[0] if parents and not is_cut else None
        return GitCommit(commit, max(float(authored), float(committed)), parent, is_cut)

    def _text(self, commit: str | None, path: str) -> SourceText:
        """The text is empty for a file that is missing, binary, huge or a link out of the checkout."""
        if commit != WORKING_TREE:
            return SourceText(self._repository.file(commit, path) if commit else "")
        file = self.root / path
        is_inside = file.is_file() and file.resolve().is_relative_to(self.root.resolve())
        if not is_inside or file.stat().st_size > MAX_FILE:
            return SourceText("")
        text = file.read_bytes().decode("utf-8-sig", "replace")
        return SourceText("" if "\0" in text else text)

    def _change(self, commit: str, path: str) -> FileChange:
        existing = self._existing(commit)
        old_path = self.changed_files(commit).get(path, path)
        return FileChange(existing, path, old_path, self.text(existing.parent, old_path), self.text(commit, path))

    def _changed_files(self, commit: str) -> dict[str, str]:
        """Map each file that a commit changed to its name before."""
        fields = iter(self._diff(self._existing(commit), "-M", "--name-status", "-z").split("\0")[:-1])
        files = {}
        for status in fields:
            old_path = next(fields)
            path = next(fields) if status.startswith("R") else old_path
            files[path] = old_path
        return files

    def _diff(self, commit: GitCommit, *options: str) -> str:
        """A merge is compared with its first parent."""
        if commit.id == WORKING_TREE:
            return self._git("diff-index", *_PLAIN_DIFF, *options, "HEAD", "--")
        sides = (commit.parent, commit.id) if commit.parent else ("--root", "--no-commit-id", commit.id)
        return self._git("diff-tree", "-r", *_PLAIN_DIFF, *options, *sides, "--")

    def _past_changes(self, change: FileChange) -> list[PastChange]:
        """Return the commits to a file before a change, the newest first."""
        if not change.commit.parent:
            return []
        options = (f"-{_MAX_PAST_CHANGES}", "--no-show-signature", "--follow", "-p", "-U0", "--format=%x00%H %ct")
        log = self._git("log", *_PLAIN_DIFF, *options, change.commit.parent, "--", change.old_path)
        found = []
        for entry in log.split("\0")[1:]:
            if head := re.match(r"([0-9a-f]+) (\d+)\n", entry):
                added, removed = _diff_keys(entry, "+"), _diff_keys(entry, "-")
                found.append(PastChange(head[1], float(head[2]), added - removed, removed - added))
        return found

    def _includes(self, later: str, earlier: str) -> bool:
        return self._git("merge-base", later, earlier).startswith(earlier)


def _diff_keys(diff: str, sign: str) -> set[str]:
    return {line_key(line[1:]) for line in diff.split("\n") if line.startswith(sign)}
