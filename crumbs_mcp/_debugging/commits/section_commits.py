"""The code that was running, and the commits to it that no finding names."""

from collections.abc import Iterator

from crumbs_mcp._debugging.commits.commits import Version, commits, deploy_of
from crumbs_mcp._debugging.commits.wording import commit_lines, history_is_cut, since
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Evidence, Section, told
from crumbs_mcp._render import phrases
from crumbs_mcp._render.layout import Line
from crumbs_mcp._render.quoting import name, value
from crumbs_mcp._runs.run import Run

_RECENT_PASSES = 3


def sections(case: Case, evidence: list[Evidence]) -> Iterator[Section]:
    for run in case.runs[:1]:
        found, already = commits(case, run), told(evidence)
        recent = (found.passes or 0) <= _RECENT_PASSES
        lines = []
        for place, commit in enumerate(commit for commit in found.relevant if commit not in already):
            title, *hunks = commit_lines(case, commit)
            lines.append(head := Line(f"  {title}", (72 if recent else 48) - 4 * place))
            lines += [
                Line(f"    {text}", head.priority - 4 - n, (), head)
                for n, text in enumerate(hunks[: 20 if recent else 4])
            ]
        if lines:
            yield Section(70, f"Changes to code that this run uses ({since(found)}):", lines)
        if found.history_is_cut and (run.failed or evidence):
            yield Section(71, None, [Line(history_is_cut("which commits changed the code that this run uses"), 60)])
        if running := _running(case, run):
            yield Section(75, None, [Line(running, 60)])
        if settings := run.operation.mapping("settings"):
            yield Section(76, None, [Line(f"Settings that its code names: {value(settings, 300)}", 46)])


def _running(case: Case, run: Run) -> str | None:
    version, release = Version.of(run.operation), run.operation.text("release")
    parts = [f"release {name(release, 60)}"] if release else []
    parts += [f"commit {name(version.commit[:7])}"] if version.commit else []
    text = f"Running {', '.join(parts)}" + (" with uncommitted changes" if version.dirty else "")
    if parts and (deploy := deploy_of(case, run, version)):
        bundle, event = deploy
        age = phrases.duration((run.operation.ts - event.ts) * 1000)
        text += f", deployed {age} earlier {phrases.cite([event.seq], case.source.short(bundle))}"
    return f"{text}." if parts else None
