"""The agent run, edit and prompt behind a line or a commit."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Annotated, Any

from crumbs_core.errors import CrumbsError
from crumbs_mcp._coding_agents.blame.authors import Authors, Share
from crumbs_mcp._coding_agents.blame.backstory import backstory
from crumbs_mcp._coding_agents.blame.edits import MOST_RUNS
from crumbs_mcp._coding_agents.blame.history import MAX_FILE, WORKING_TREE, Commit, History
from crumbs_mcp._coding_agents.blame.text import substance
from crumbs_mcp._coding_agents.blame.wording import run_lines, share_line, spans
from crumbs_mcp._queries.arguments import MaxTokens, text_argument
from crumbs_mcp._queries.declaration import Argument, question
from crumbs_mcp._render import phrases
from crumbs_mcp._render.budget import DEFAULT_TOKENS, MAX_TOKENS, Budget
from crumbs_mcp._render.layout import Line, choose
from crumbs_mcp._render.notices import history_is_cut
from crumbs_mcp._render.quoting import name, one_line, quote
from crumbs_mcp._source import Source
from crumbs_recorder._shared.location import git_root, project_root, start_folder

_MOST_FILES = 500


@dataclass(frozen=True)
class Attribution:
    """The `file.edit` event `seq` of the run `id`. `lines` is empty for an edit that only removed some."""

    id: str
    seq: int
    confidence: float
    """From 0.3 to 0.95. It orders matches by their evidence, and is no probability."""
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
    if line is None and (numbered := re.fullmatch(r"(.+?):(-?[0-9]{1,18})(?::[0-9]+)?:?", path)):
        path, line = numbered[1], int(numbered[2])  # a compiler adds the column
    budget = Budget.of(max_tokens)
    path, commit = text_argument(path, "path"), text_argument(commit, "commit")
    if not (commit and line is None) and not (path and line is not None):
        raise CrumbsError("Give a path and a line (`crumbs blame FILE:LINE`), or a commit (`--commit REV`).")
    if line is not None and (type(line) is not int or line < 1):
        raise CrumbsError("line must be a whole number, counted from 1.")
    history, known, file = _locate(source, path, commit)
    source.reader.catch_up()
    authors = Authors(source, history)
    origin = known
    if line is None and known:
        shares, head = _of_commit(authors, known, file)
    else:
        origin, shares, head = _of_line(authors, known.id if known else WORKING_TREE, file, line or 1)
    if authors.edits.passed_over:
        head.append(
            f"Note: of the runs that edited files of that name, only the {MOST_RUNS} nearest in time were read."
        )
    if not shares:
        hint = f"Searched {source.place}. `crumbs import --agents` adds new runs."
        return Blame(budget.clip("\n".join([*head, hint])), [])
    again = {"path": path, "line": line, "commit": commit, "max_tokens": min(MAX_TOKENS, max(2000, max_tokens * 3))}
    return Blame(_text(source, head, shares, budget, again), [_attribution(share, origin) for share in shares])


def _of_line(authors: Authors, commit: str, path: str, line: int) -> tuple[Commit | None, list[Share], list[str]]:
    text, place = authors.history.text(commit, path), name(f"{path}:{line}", 200)
    if not text.lines:
        raise CrumbsError(f"{name(path, 200)} is empty, binary or over {MAX_FILE:,} bytes. Blame reads source files.")
    if line > len(text.lines):
        raise CrumbsError(
            f"{name(path, 200)} has {phrases.count(len(text.lines), 'line')}, so there is no line {line}."
        )
    if not substance(text.lines[line - 1]):
        nearest = min(text.telling(), key=lambda other: abs(other + 1 - line), default=None)
        advice = "" if nearest is None else f" Try line {nearest + 1}."
        return None, [], [f"{place} is blank or boilerplate, which is attributed to no recorded agent.{advice}"]
    origin = authors.history.origin(commit, path, line - 1)
    change, shares = origin.change, [Share(match, path, [line - 1]) for match in authors.of_line(origin)]
    made = change.commit
    if made.cut:
        alone = "The transcripts alone show this:" if shares else "No imported transcript shows who wrote it."
        return None, shares, [history_is_cut(f"which commit wrote {place}"), alone]
    where = f"dates from commit {made.id[:7]}, {phrases.moment(made.time)}" if made.id else "is not committed"
    where += f", in {name(change.path, 200)}" if change.path != path else ""
    head = [f"{place} {where}."]
    if not shares:
        head.append("No recorded agent wrote it: a person did, or a command that left no diff, or a run not imported.")
    return made, shares, head


def _of_commit(authors: Authors, commit: Commit, only: str) -> tuple[list[Share], list[str]]:
    if commit.cut:
        return [], [history_is_cut(f"what commit {commit.id[:7]} changed")]
    paths = [path for path in authors.history.files(commit.id) if only in ("", path)]
    changes = [authors.history.change(commit.id, path) for path in paths[:_MOST_FILES]]
    shares = authors.of_changes(changes)
    written = {(share.path, line) for share in shares for line in share.lines}
    rest = {c.path: [line for line in authors.added(c) if (c.path, line) not in written] for c in changes}
    total = len(written) + sum(map(len, rest.values()))
    unseen = sum(len(share.lines) for share in shares if share.match.unseen)
    who = f"recorded agents wrote {len(written) - unseen} of" if shares else "no recorded agent wrote any of"
    if unseen:
        who = f"recorded agents wrote {len(written) - unseen}, and perhaps {unseen} more, of"
    head = [
        f"Commit {commit.id[:7]}, {phrases.moment(commit.time)}: {who} its {phrases.count(total, 'new line')} in "
        f"{phrases.count(len(changes), 'file')}, not counting boilerplate, moves and formatting."
    ]
    others = [f"{name(path, 120)}:{spans(lines)}" for path, lines in rest.items() if lines]
    if shares and others:
        head.append(
            f"By no recorded agent: {'; '.join(others[:3])}" + f"; {len(others) - 3} more files" * bool(others[3:])
        )
    if paths[_MOST_FILES:]:
        head.append(f"Note: only the first {_MOST_FILES} of its {len(paths)} files were read. Give a path for another.")
    return shares, head


def _locate(source: Source, path: str | None, revision: str | None) -> tuple[History, Commit | None, str]:
    """The checkout of the working directory, or else that of the store, if it has what is asked for."""
    if "\0" in f"{path}{revision}":
        raise CrumbsError("A path or commit cannot hold a NUL character. Leave it out.")
    roots = list(dict.fromkeys(filter(None, (project_root(), git_root(source.store.path)))))
    problem = ""
    for root in roots:
        history = History(root)
        if path and os.path.isabs(path):
            holders = [folder for folder in history.checkouts if Path(os.path.normpath(path)).is_relative_to(folder)]
            history = History(Path(max(holders, key=len, default=root)))
        commit = history.commit(revision) if revision else None
        place = one_line(str(history.root), 300)
        if revision and not commit:
            problem = problem or f"{quote(revision, 80)} is no commit of a git repository at {place}. See `git log`."
        elif file := "" if not path else _file(history, commit, path):
            return history, commit, file
        elif path:
            problem = problem or f"There is no file {quote(path, 200)} in {place}. Give its path within the project."
        else:
            return history, commit, ""
    raise CrumbsError(problem)


def _file(history: History, commit: Commit | None, given: str) -> str:
    """A path from the working directory or the root; or from a stack trace, of which the longest end that exists."""
    root, path = history.root.resolve(), given.replace("\\", "/")
    tries = [folder / each for each in (given, path) for folder in (start_folder(), root)]
    if path.startswith("/") or path[1:3] == ":/":
        parts = path.split("/")
        tries += [root.joinpath(*parts[start:]) for start in range(1, len(parts))]
    for each in (Path(os.path.realpath(each)) for each in tries):
        if each.is_relative_to(root) and ".git" not in (relative := each.relative_to(root)).parts:
            file = relative.as_posix()
            if (
                (file in history.files(commit.id) or history.text(commit.id, file).lines)
                if commit
                else os.path.isfile(each)
            ):
                return file
    return ""


def _text(source: Source, head: list[str], shares: list[Share], budget: Budget, again: dict[str, Any]) -> str:
    lines = [Line(budget.share(0.3).clip(text), 150) for text in head[1:]]
    for rank, (_, group) in enumerate(groupby(shares, key=lambda share: share.match.edit.run.bundle)):
        first, *others = group
        title, *details = (budget.share(0.35).clip(text) for text in run_lines(source, first))
        lead = 200 if rank == 0 else 100 - rank / 100
        lines.append(top := Line(f"{rank + 1}. {title}", lead))
        lines += [Line(f"   {text}", lead - 1 - 15 * place, (), top) for place, text in enumerate(details)]
        prompts = {backstory(first.match.edit).prompt}
        for share in others[:500]:
            prompt = backstory(share.match.edit).prompt
            lines.append(Line(f"   {share_line(share, None if prompt in prompts else prompt)}", 40, (), top))
            prompts.add(prompt)
    best = shares[0].match.edit
    step = phrases.call("get_events", id=source.short(best.run.bundle.id), around=best.event.seq)

    def render(shown: list[Line]) -> str:
        footer = f"Next: {step}"
        if cut := len(lines) - len(shown):
            short = {key: value for key, value in again.items() if key == "max_tokens" or len(str(again)) < 200}
            more = phrases.call("blame_line", **short) if budget.tokens < MAX_TOKENS else "`crumbs blame --json`"
            footer = f"Left out: {phrases.count(cut, 'line')}. All: {more}"
        return "\n".join([budget.share(0.3).clip(head[0]), *(line.text for line in shown), footer])

    return choose(lines, budget, render)


def _attribution(share: Share, commit: Commit | None) -> Attribution:
    edit, story = share.match.edit, backstory(share.match.edit)
    return Attribution(
        edit.run.bundle.id,
        edit.event.seq,
        share.match.confidence,
        share.match.reservations,
        edit.run.bundle.overview.agent,
        share.path,
        [line + 1 for line in share.lines],
        (commit and commit.id) or None,
        story.prompt.text("text") if story.prompt else None,
        story.prompt.seq if story.prompt else None,
        [(call.result or call.event).seq for call in story.seen],
    )
