"""The agent run, edit and prompt behind a line or a commit."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, NamedTuple

from crumbs_core.errors import CrumbsError
from crumbs_mcp._coding_agents.blame import wording
from crumbs_mcp._coding_agents.blame.authors import AuthoredLines, Authors
from crumbs_mcp._coding_agents.blame.edit_context import edit_context
from crumbs_mcp._coding_agents.blame.history import MAX_FILE, WORKING_TREE, GitCommit, GitHistory
from crumbs_mcp._coding_agents.blame.recorded_edits import MAX_RUNS_PER_FILE
from crumbs_mcp._coding_agents.blame.source_text import distinctive_length
from crumbs_mcp._escaping import one_line
from crumbs_mcp._findings.groups import groups
from crumbs_mcp._queries.arguments import MaxTokens, text_argument
from crumbs_mcp._queries.declaration import Argument, question
from crumbs_mcp._render import phrases
from crumbs_mcp._render.budget import DEFAULT_TOKENS, MAX_TOKENS, Budget
from crumbs_mcp._render.layout import LayoutLine, choose
from crumbs_mcp._render.notices import history_is_cut
from crumbs_mcp._render.quoting import name, quote
from crumbs_mcp._source import Source
from crumbs_recorder._shared.location import git_root, has_project, project_root, start_folder

_PATH_AND_LINE = re.compile(r"(.+?):(-?[0-9]{1,18})(?::[0-9]+)?:?")  # a compiler adds the column
_MAX_APP_DEPTH = 4
"""A container has the application in a folder such as /usr/src/app. Libraries lie deeper."""
_MAX_FILES = 500
_MAX_EDITS_PER_RUN = 500
_MAX_REPEATED_ARGUMENTS = 200

# The best run gets room first, then the heading, then the other runs. Details lose priority one by one.
_BEST_RUN, _HEADING, _OTHER_RUN, _FURTHER_EDIT = 200, 150, 100, 40
_DETAIL_STEP = 15
_MAX_SHARE_OF_HEADING, _MAX_SHARE_OF_DETAIL = 0.3, 0.35


@dataclass(frozen=True)
class Attribution:
    """The `file.edit` event `seq` of the run `id`. `lines` is empty for an edit that only removed some."""

    id: str
    seq: int
    confidence: float
    """From 0.3 to 0.95. It orders matches by their evidence, and is not a probability."""
    doubts: list[str]
    agent: str | None
    path: str
    lines: list[int]
    commit: str | None
    """The commit that gave the lines their content; None if they are uncommitted or the history is cut."""
    prompt: str | None
    prompt_seq: int | None
    seen: list[int]
    """The last results that the agent had before the edit, the newest first."""


@dataclass(frozen=True)
class Blame:
    """Iterating gives `attributions`: all of them, the best first, also those for which `text` had no room."""

    text: str
    attributions: list[Attribution]

    def __iter__(self) -> Iterator[Attribution]:
        return iter(self.attributions)

    def __len__(self) -> int:
        return len(self.attributions)

    def __str__(self) -> str:
        return self.text


class _Answer(NamedTuple):
    heading: list[str]
    found: list[AuthoredLines]
    commit: str | None = None


@question(
    """Name the coding agent's run, edit and prompt behind a line or a commit.

    Exits with 1 if no recorded agent wrote it.
    """,
    json_line_per_row=True,
    exits_with_1=lambda blame: not blame.attributions,
)
def blame_line(
    source: Source,
    path: Annotated[str | os.PathLike[str] | None, Argument(metavar="[FILE:LINE]")] = None,
    line: Annotated[int | None, Argument(in_command=False)] = None,
    *,
    commit: Annotated[
        str | None, Argument("All that a commit changed; with FILE or FILE:LINE, only that of it.", metavar="REV")
    ] = None,
    max_tokens: MaxTokens = DEFAULT_TOKENS,
) -> Blame:
    """Which coding agent's run wrote a line (path, line) or a commit: the edit, its prompt, what it had just seen.

    `path` may end in `:LINE`. With a commit, `path` narrows it to a file, and `line` is counted in that commit.
    """
    path = os.fspath(path or "")
    if line is None and (numbered := _PATH_AND_LINE.fullmatch(path)):
        path, line = numbered[1], int(numbered[2])
    budget = Budget.of(max_tokens)
    path, commit = text_argument(path, "path"), text_argument(commit, "commit")
    if not (commit if line is None else path):
        raise CrumbsError("Give a path and a line (`crumbs blame FILE:LINE`), or a commit (`--commit REV`).")
    if line is not None and (type(line) is not int or line < 1):
        raise CrumbsError("line must be a whole number, counted from 1.")
    history, revision, file = _locate(source, path, commit)
    for one in source.with_local:
        one.reader.catch_up()
    authors = Authors(source, history)
    if line is None and revision:
        answer = _of_commit(authors, revision, file)
    else:
        answer = _of_line(authors, revision.id if revision else WORKING_TREE, file, line or 1)
    if authors.edits.skipped_runs:
        answer.heading.append(
            f"Note: of the runs that edited files of that name, only the {MAX_RUNS_PER_FILE} nearest in time were read."
        )
    if not answer.found:
        hint = (
            f"Searched {' and '.join(one.place for one in source.with_local)}. `crumbs import --agents` adds new runs."
        )
        return Blame(budget.clip("\n".join([*answer.heading, hint])), [])
    text = _text(source, answer, budget, _call_for_more(budget, path=path, line=line, commit=commit))
    return Blame(text, [_attribution(authored, answer.commit) for authored in answer.found])


def _of_line(authors: Authors, commit: str, path: str, line: int) -> _Answer:
    text = authors.history.text(commit, path)
    if not text.lines:
        raise CrumbsError(f"{name(path, 200)} is empty, binary or over {MAX_FILE:,} bytes. Blame reads source files.")
    if line > len(text.lines):
        length = phrases.count(len(text.lines), "line")
        raise CrumbsError(f"{name(path, 200)} has {length}, so there is no line {line}.")
    if not distinctive_length(text.lines[line - 1]):
        nearest = min(text.distinctive(), key=lambda other: abs(other + 1 - line), default=None)
        place, advice = name(f"{path}:{line}", 200), "" if nearest is None else f" Try line {nearest + 1}."
        return _Answer([f"{place} is blank or boilerplate, which is attributed to no recorded agent.{advice}"], [])
    origin = authors.history.origin(commit, path, line - 1)
    found = [AuthoredLines(match, path, [line - 1]) for match in authors.of_line(origin)]
    heading = wording.line_heading(path, line, origin.change, attributed=bool(found))
    written_in = origin.change.commit
    return _Answer(heading, found, written_in.id if written_in.id and not written_in.history_is_cut else None)


def _of_commit(authors: Authors, commit: GitCommit, only_path: str) -> _Answer:
    if commit.history_is_cut:
        return _Answer([history_is_cut(f"what commit {commit.id[:7]} changed")], [])
    history = authors.history
    paths = [path for path in history.changed_files(commit.id) if only_path in ("", path)]
    changes = [history.change(commit.id, path) for path in paths[:_MAX_FILES]]
    found = authors.of_changes(changes)
    attributed = {(authored.path, line) for authored in found for line in authored.lines}
    unattributed = {
        change.path: [line for line in history.new_lines(change) if (change.path, line) not in attributed]
        for change in changes
    }
    heading = wording.commit_heading(commit, found, unattributed)
    if len(paths) > _MAX_FILES:
        heading.append(
            f"Note: only the first {_MAX_FILES} of its {len(paths)} files were read. Give a path for another."
        )
    return _Answer(heading, found, commit.id)


def _locate(source: Source, path: str | None, revision: str | None) -> tuple[GitHistory, GitCommit | None, str]:
    """Find the commit and the file in the checkout of the working directory, or else in that of the store."""
    if "\0" in f"{path}{revision}":
        raise CrumbsError("A path or commit cannot hold a NUL character. Leave it out.")
    if not has_project():
        raise CrumbsError(
            "Blame needs a checkout, and a team's server has none. Run `crumbs-mcp` in yours, with CRUMBS_URL set."
        )
    problems = []
    for root in dict.fromkeys(filter(None, (project_root(), git_root(source.store.path)))):
        history = GitHistory(root)
        if path and os.path.isabs(path):
            worktrees = [folder for folder in history.checkouts if Path(os.path.normpath(path)).is_relative_to(folder)]
            history = GitHistory(Path(max(worktrees, key=len, default=root)))
        commit = history.commit(revision) if revision else None
        place = one_line(str(history.root), 300)
        if revision and not commit:
            problems.append(f"{quote(revision, 80)} is no commit of a git repository at {place}. See `git log`.")
        elif not path:
            return history, commit, ""
        elif file := _find_file(history, commit, path):
            return history, commit, file
        else:
            problems.append(f"There is no file {quote(path, 200)} in {place}. Give its path within the project.")
    raise CrumbsError(problems[0])


def _find_file(history: GitHistory, commit: GitCommit | None, given: str) -> str | None:
    """Try a path from the working directory and from the root. Of a stack trace's path, try ever shorter ends."""
    root = history.root.resolve()
    for candidate in _candidates(history, root, given):
        real = Path(os.path.realpath(candidate))
        if not real.is_relative_to(root) or ".git" in real.relative_to(root).parts:
            continue
        file = real.relative_to(root).as_posix()
        if commit and (file in history.changed_files(commit.id) or history.text(commit.id, file).lines):
            return file
        if not commit and os.path.isfile(real):
            return file
    return None


def _candidates(history: GitHistory, root: Path, given: str) -> Iterator[Path]:
    """The last is the only file whose path ends so: a container may have had just one folder of the repository."""
    path = given.replace("\\", "/")
    yield from (folder / each for each in (given, path) for folder in (start_folder(), root))
    parts = path.split("/")
    is_absolute = path.startswith("/") or path[1:3] == ":/"
    ends = ["/".join(parts[start:]) for start in range(1, len(parts))] if is_absolute else [path]
    yield from (root / end for end in ends)
    for end in ends[:_MAX_APP_DEPTH]:
        if len(found := [tracked for tracked in history.tracked if tracked.endswith(f"/{end}")]) == 1:
            yield root / found[0]


def _call_for_more(budget: Budget, **arguments: object) -> str:
    """Return the call that shows what an answer had no room for. Long arguments are not repeated."""
    if budget.tokens >= MAX_TOKENS:
        return "`crumbs blame --json`"
    larger = {"max_tokens": min(MAX_TOKENS, max(DEFAULT_TOKENS, budget.tokens * 3))}
    whole = arguments | larger
    return phrases.call("blame_line", **(whole if len(str(whole)) < _MAX_REPEATED_ARGUMENTS else larger))


def _text(source: Source, answer: _Answer, budget: Budget, call_for_more: str) -> str:
    title, *notes = (budget.share(_MAX_SHARE_OF_HEADING).clip(text) for text in answer.heading)
    lines = [LayoutLine(note, _HEADING) for note in notes]
    short_ids = source.shorten({authored.run_id for authored in answer.found})
    for rank, (first, *others) in enumerate(groups(answer.found, lambda authored: authored.run_id)):
        run, *details = (budget.share(_MAX_SHARE_OF_DETAIL).clip(text) for text in wording.run_lines(source, first))
        top = LayoutLine(f"{rank + 1}. {run}", _BEST_RUN if rank == 0 else _OTHER_RUN - rank / 100)
        lines.append(top)
        for place, text in enumerate(details):
            lines.append(LayoutLine(f"   {text}", top.priority - 1 - _DETAIL_STEP * place, under=top))
        for text in wording.further_edit_lines(first, others[:_MAX_EDITS_PER_RUN]):
            lines.append(LayoutLine(f"   {text}", _FURTHER_EDIT, under=top))
    best = answer.found[0]
    next_call = phrases.call("get_events", id=short_ids[best.run_id], around=best.match.edit.event.seq)

    def render(shown: list[LayoutLine]) -> str:
        left_out = len(lines) - len(shown)
        footer = (
            f"Left out: {phrases.count(left_out, 'line')}. All: {call_for_more}" if left_out else f"Next: {next_call}"
        )
        return "\n".join([title, *(line.text for line in shown), footer])

    return choose(lines, budget, render)


def _attribution(authored: AuthoredLines, commit: str | None) -> Attribution:
    edit = authored.match.edit
    context = edit_context(edit)
    return Attribution(
        id=authored.run_id,
        seq=edit.event.seq,
        confidence=authored.match.confidence,
        doubts=wording.doubts(authored.match),
        agent=edit.run.bundle.overview.agent,
        path=authored.path,
        lines=[line + 1 for line in authored.lines],
        commit=commit,
        prompt=context.prompt.text if context.prompt else None,
        prompt_seq=context.prompt.seq if context.prompt else None,
        seen=[action.last_event.seq for action in context.seen],
    )
