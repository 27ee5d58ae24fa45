"""An attribution in words."""

from collections.abc import Iterator
from itertools import groupby

from crumbs_core.model.event import Event
from crumbs_mcp._coding_agents.blame.authors import Share
from crumbs_mcp._coding_agents.blame.backstory import backstory
from crumbs_mcp._coding_agents.blame.matching import Match
from crumbs_mcp._coding_agents.trail import words
from crumbs_mcp._coding_agents.trail.calls import Action
from crumbs_mcp._coding_agents.trail.trail import Trail
from crumbs_mcp._render import phrases
from crumbs_mcp._render.quoting import name, quote
from crumbs_mcp._source import Source


def run_lines(source: Source, share: Share) -> Iterator[str]:
    """A line that names the run, and then the details, the most telling first."""
    match, edit = share.match, share.match.edit
    bundle, story = edit.run.bundle, backstory(edit)
    parts = [f"{_run(source, match)} {quote(bundle.overview.name, 80)}", _confidence(match)]
    parts += [phrases.moment(edit.event.ts)] if edit.event.timed else []
    parts += [f"tags {words.listed(name(tag, 40) for tag in bundle.overview.tags)}"] if bundle.overview.tags else []
    yield " | ".join(parts)
    yield _edit(share)
    if match.reservations:
        yield f"Doubt: {'; '.join(match.reservations)}."
    if story.prompt:
        yield f"Prompt: {_words(story.prompt, 500)}"
    if story.earlier_prompt:
        yield f"The prompt before: {_words(story.earlier_prompt, 400)}"
    if bundle.head and bundle.head.text("subagent_of") and bundle.head.links:
        yield f"It is a subagent of run {name(source.short(bundle.head.links[0][0]))}, which wrote that prompt."
    for call in story.seen:
        yield f"Had just seen: {_result(edit.run.trail, call)}"
    if story.said:
        yield f"Had just said: {_words(story.said, 240)}"


def share_line(share: Share, prompt: Event | None) -> str:
    """A further edit of the same run, with its prompt if that is another."""
    asked = f", after the prompt {_words(prompt, 160)}" if prompt else ""
    also = "Perhaps also" if share.match.unseen else "Also"
    return f"{also} {_place(share)} {phrases.cite([share.match.edit.event.seq])}, {_confidence(share.match)}{asked}"


def author_line(source: Source, match: Match) -> str:
    """For a summary, beside the commit."""
    edit, story = match.edit, backstory(match.edit)
    prompt, where = story.earlier_prompt or story.prompt, source.short(edit.run.bundle.id)
    asked = f", asked {words.said(prompt.text('text'), 160)}" if prompt else ""
    verb = "Perhaps written" if match.unseen else "Written"
    return f"{verb} by {_run(source, match)} {phrases.cite([edit.event.seq], where)}, {_confidence(match)}{asked}"


def spans(lines: list[int]) -> str:
    """Lines from 0 as `3-5, 9`, counted from 1."""
    runs = [[line + 1 for _, line in run] for _, run in groupby(enumerate(lines), key=lambda pair: pair[1] - pair[0])]
    return words.listed((f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs), 5)


def _run(source: Source, match: Match) -> str:
    bundle = match.edit.run.bundle
    return f"{name(bundle.overview.agent or 'agent', 40)} run {source.short(bundle.id)}"


def _confidence(match: Match) -> str:
    return f"confidence {'high' if match.confidence >= 0.8 else 'medium' if match.confidence >= 0.55 else 'low'}"


def _edit(share: Share) -> str:
    wrote = f": {quote(share.match.recorded, 200)}" if share.match.recorded else ""
    verb = "may have written " if share.match.unseen else "wrote " if share.lines else ""
    return f"Edit {phrases.cite([share.match.edit.event.seq])} {verb}{_place(share)}{wrote}"


def _place(share: Share) -> str:
    path = name(share.path, 160)
    return f"{path}:{spans(share.lines)}" if share.lines else f"removed lines of {path}"


def _words(message: Event, limit: int) -> str:
    return f"{words.said(message.text('text'), limit)} {phrases.cite([message.seq])}"


def _result(trail: Trail, call: Action) -> str:
    if call.denied or call.failed:
        outcome = " was denied" if call.denied else f" failed: {words.error(trail, call)}"
    else:
        outcome = f" -> {words.said(call.output, 120)}" if call.output.strip() else ""
    return f"{words.action(trail, call)}{outcome} {phrases.cite([(call.result or call.event).seq])}"
