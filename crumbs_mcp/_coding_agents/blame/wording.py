"""The sentences of blame's answer, and of the line that names a commit's author in a summary."""

from collections.abc import Iterator

from crumbs_core.model.kinds import Message, Span
from crumbs_mcp._coding_agents.blame.authors import AuthoredLines
from crumbs_mcp._coding_agents.blame.commit_authors import CommitAuthor
from crumbs_mcp._coding_agents.blame.confidence import HIGH, MEDIUM, Doubt, EditMatch
from crumbs_mcp._coding_agents.blame.edit_context import edit_context
from crumbs_mcp._coding_agents.blame.history import FileChange, GitCommit
from crumbs_mcp._coding_agents.trail.actions import Action
from crumbs_mcp._coding_agents.trail.trail import Trail
from crumbs_mcp._coding_agents.trail.wording import describe_action, describe_error, quote_prose
from crumbs_mcp._render import phrases
from crumbs_mcp._render.notices import history_is_cut
from crumbs_mcp._render.page import Page, wording
from crumbs_mcp._render.quoting import name, quote
from crumbs_mcp._source import Source

_DOUBTS = {
    Doubt.OUTCOME_UNKNOWN: "its outcome is not recorded",
    Doubt.NO_CONTEXT: "no line around it confirms the place",
    Doubt.AFTER_COMMIT: "it is dated after the commit, as by a clock in another zone",
    Doubt.TIED: "another run wrote the same, and only their times tell them apart",
    Doubt.OVERWROTE: "it overwrote the file, whose earlier text is not recorded",
    Doubt.MASKED: "part of the line is masked",
    Doubt.OTHER_FOLDER: "it was made in a folder of another name",
    Doubt.CONCURRENT_COMMAND: "another command ran in the checkout at the same time",
    Doubt.HISTORY_CUT: "the git history is cut, so only the transcript speaks for it",
    Doubt.LINES_UNRECORDED: "the transcript shows that it changed the file, but not these lines",
}
_UNATTRIBUTED_FILES_SHOWN = 3


@wording.register
def _commit_author(facts: CommitAuthor, page: Page) -> Iterator[str]:
    verb = "Perhaps written" if facts.is_guess else "Written"
    run, cited = _run_name(page.case.source, facts.agent, facts.run), page.cite(facts.edit, facts.run)
    asked = "" if facts.prompt is None else f", asked {quote_prose(facts.prompt, 160)}"
    yield f"{verb} by {run} {cited}, {_confidence(facts.confidence)}{asked}"


def line_heading(path: str, line: int, change: FileChange, *, attributed: bool) -> list[str]:
    """Say which change gave a line its content. `line` is counted from 1."""
    place, commit = name(f"{path}:{line}", 200), change.commit
    if commit.history_is_cut:
        verdict = "The transcripts alone show this:" if attributed else "No imported transcript shows who wrote it."
        return [history_is_cut(f"which commit wrote {place}"), verdict]
    origin = f"dates from commit {commit.id[:7]}, {phrases.moment(commit.time)}" if commit.id else "is not committed"
    renamed = f", in {name(change.path, 200)}" if change.path != path else ""
    heading = [f"{place} {origin}{renamed}."]
    if not attributed:
        heading.append(
            "No recorded agent wrote it: a person did, or a command that left no diff, or a run not imported."
        )
    return heading


def commit_heading(commit: GitCommit, found: list[AuthoredLines], unattributed: dict[str, list[int]]) -> list[str]:
    """Say how many of a commit's new lines agents wrote. `unattributed` has the other lines of each of its files."""
    certain = sum(len(authored.lines) for authored in found if not authored.match.is_guess)
    guessed = sum(len(authored.lines) for authored in found if authored.match.is_guess)
    total = certain + guessed + sum(map(len, unattributed.values()))
    if guessed:
        who = f"recorded agents wrote {certain}, and perhaps {guessed} more, of"
    else:
        who = f"recorded agents wrote {certain} of" if found else "no recorded agent wrote any of"
    heading = [
        f"Commit {commit.id[:7]}, {phrases.moment(commit.time)}: {who} its {phrases.count(total, 'new line')} in "
        f"{phrases.count(len(unattributed), 'file')}, not counting boilerplate, moves and formatting."
    ]
    places = [f"{name(path, 120)}:{_line_ranges(lines)}" for path, lines in unattributed.items() if lines]
    if len(places) > _UNATTRIBUTED_FILES_SHOWN:
        places[_UNATTRIBUTED_FILES_SHOWN:] = [f"{len(places) - _UNATTRIBUTED_FILES_SHOWN} more files"]
    if found and places:
        heading.append(f"By no recorded agent: {'; '.join(places)}")
    return heading


def run_lines(source: Source, authored: AuthoredLines) -> Iterator[str]:
    """Yield a line that names the run, and then the details, the most important first."""
    match, edit = authored.match, authored.match.edit
    bundle, context = edit.run.bundle, edit_context(edit)
    title = f"{_run_name(source, bundle.overview.agent, bundle.id)} {quote(bundle.overview.name, 80)}"
    parts = [title, _confidence(match.confidence)]
    if edit.event.timed:
        parts.append(phrases.moment(edit.event.ts))
    if bundle.overview.tags:
        parts.append(f"tags {phrases.listed(name(tag, 40) for tag in bundle.overview.tags)}")
    yield " | ".join(parts)
    yield _edit(authored)
    if reasons := doubts(match):
        yield f"Doubt: {'; '.join(reasons)}."
    if context.prompt:
        yield f"Prompt: {_message(context.prompt, 500)}"
    if context.earlier_prompt:
        yield f"The prompt before: {_message(context.earlier_prompt, 400)}"
    if isinstance(bundle.head, Span) and bundle.head.subagent_of and bundle.head.links:
        parent, _ = bundle.head.links[0]
        yield f"It is a subagent of run {name(source.short(parent))}, which wrote that prompt."
    for action in context.seen:
        yield f"Had just seen: {_result(edit.run.trail, action)}"
    if context.reply:
        yield f"Had just said: {_message(context.reply, 240)}"


def further_edit_lines(first: AuthoredLines, others: list[AuthoredLines]) -> Iterator[str]:
    """Yield a line for each further edit of a run, with its prompt unless that has been shown."""
    shown = {edit_context(first.match.edit).prompt}
    for authored in others:
        match, prompt = authored.match, edit_context(authored.match.edit).prompt
        asked = f", after the prompt {_message(prompt, 160)}" if prompt and prompt not in shown else ""
        shown.add(prompt)
        also = "Perhaps also" if match.is_guess else "Also"
        cited = phrases.cite([match.edit.event.seq])
        yield f"{also} {_place(authored)} {cited}, {_confidence(match.confidence)}{asked}"


def doubts(match: EditMatch) -> list[str]:
    reasons = [_DOUBTS[doubt] for doubt in match.doubts]
    return ["it wrote the same, but the match before it fits better", *reasons] if match.outranked else reasons


def _run_name(source: Source, agent: str | None, bundle_id: str) -> str:
    return f"{name(agent or 'agent', 40)} run {source.short(bundle_id)}"


def _confidence(confidence: float) -> str:
    if confidence >= HIGH:
        return "confidence high"
    return "confidence medium" if confidence >= MEDIUM else "confidence low"


def _edit(authored: AuthoredLines) -> str:
    match, what = authored.match, _place(authored)
    if authored.lines:
        what = f"{'may have written' if match.is_guess else 'wrote'} {what}"
    line = f": {quote(match.recorded, 200)}" if match.recorded else ""
    return f"Edit {phrases.cite([match.edit.event.seq])} {what}{line}"


def _place(authored: AuthoredLines) -> str:
    path = name(authored.path, 160)
    return f"{path}:{_line_ranges(authored.lines)}" if authored.lines else f"removed lines of {path}"


def _line_ranges(lines: list[int]) -> str:
    """Write lines that are numbered from 0 as `3-5, 9`, counted from 1."""
    present = set(lines)
    firsts = [line + 1 for line in lines if line - 1 not in present]
    lasts = [line + 1 for line in lines if line + 1 not in present]
    ranges = (str(first) if first == last else f"{first}-{last}" for first, last in zip(firsts, lasts, strict=True))
    return phrases.listed(ranges, 5)


def _message(message: Message, limit: int) -> str:
    return f"{quote_prose(message.text, limit)} {phrases.cite([message.seq])}"


def _result(trail: Trail, action: Action) -> str:
    if action.denied:
        outcome = " was denied"
    elif action.failed:
        outcome = f" failed: {describe_error(trail, action.failure)}"
    else:
        outcome = f" -> {quote_prose(action.output, 120)}" if action.output.strip() else ""
    return f"{describe_action(trail, action)}{outcome} {phrases.cite([action.last_event.seq])}"
