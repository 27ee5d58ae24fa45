"""The sections on the code that was running, and on the commits to it that no finding names."""

from collections.abc import Iterator

from crumbs_core.model.kinds import (
    Work,
)
from crumbs_mcp._debugging.commits.commits import Commits, Version, checkout, commits, deploy_of, explained
from crumbs_mcp._debugging.commits.wording import SHORT_COMMIT, commit_lines, since
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import reported
from crumbs_mcp._render import phrases
from crumbs_mcp._render.notices import history_is_cut
from crumbs_mcp._render.page import Page, SectionBody, SectionLine
from crumbs_mcp._render.priorities import Priority, Section
from crumbs_mcp._render.quoting import name, value
from crumbs_mcp._runs.repository import Repository
from crumbs_mcp._runs.run import Run

_MAX_SETTINGS = 12
"""Of more, a line would show some by chance. One that differs from passing runs is shown in any case."""
_MAX_PASSES_WHILE_NEW = 3
_LINES_OF_NEW_COMMIT, _LINES_OF_OLD_COMMIT = 20, 4


def sections(page: Page) -> Iterator[SectionBody]:
    if not page.case.runs:
        return
    run = page.case.runs[0]
    found = commits(page.case, run)
    heading = f"Changes to code that this run uses ({since(found.passes)}):"
    yield SectionBody(Section.COMMITS, heading, list(_other_commits(page, found)))
    if found.history_is_cut and (run.failed or page.findings):
        text = history_is_cut("which commits changed the code that this run uses")
        yield SectionBody(Section.SHALLOW_HISTORY, None, [SectionLine(Priority.CODE_VERSION, text)])
    if run.failed or page.findings:
        notes = [SectionLine(Priority.CODE_VERSION, text) for text in _checkout_notes(page.case)]
        yield SectionBody(Section.CHECKOUT, None, notes)
    if running := _running(page, run):
        yield SectionBody(Section.RUNNING_VERSION, None, [SectionLine(Priority.CODE_VERSION, running)])
    if 0 < len(settings := Work.settings.of(run.operation)) <= _MAX_SETTINGS:
        text = f"Settings that its code names: {value(settings, 300)}"
        yield SectionBody(Section.SETTINGS, None, [SectionLine(Priority.SETTINGS, text)])


def _checkout_notes(case: Case) -> Iterator[str]:
    """A bundle from an export brings its commits with it."""
    missing: dict[str, None] = {}
    folders: dict[str, str] = {}
    for run in case.runs if case.source.masked_here(case.bundle.id) else ():
        commit = Work.commit.of(run.operation)
        if repository := checkout(case, run):
            folders[repository.folder] = name(run.operation.service or "this run", 60)
        elif Repository.lacks(commit, case.source.store):
            missing[commit[:SHORT_COMMIT]] = None
    for folder, service in folders.items():
        if folder:
            yield f"The files of {service} are under {name(folder, 120)} in this checkout."
    if missing:
        yield (
            f"This checkout lacks commit {' and '.join(missing)}, so the commits behind that code are not shown. "
            "Run `git fetch`, or ask from the checkout that has it."
        )


def _other_commits(page: Page, found: Commits) -> Iterator[SectionLine]:
    if (found.passes or 0) <= _MAX_PASSES_WHILE_NEW:
        priority, most = Priority.NEW_COMMIT, _LINES_OF_NEW_COMMIT
    else:
        priority, most = Priority.OLD_COMMIT, _LINES_OF_OLD_COMMIT
    in_findings = reported(page.findings)
    for place, commit in enumerate(commit for commit in found.relevant if commit not in in_findings):
        title, *details = commit_lines(explained(page.case, commit), page)
        yield SectionLine(priority, f"  {title}", weight=place, details=details[:most])


def _running(page: Page, run: Run) -> str | None:
    version = Version.of(run.operation)
    parts = []
    if release := Work.release.of(run.operation):
        parts.append(f"release {name(release, 60)}")
    if version.commit:
        parts.append(f"commit {name(version.commit[:SHORT_COMMIT])}")
    if not parts:
        return None
    text = f"Running {', '.join(parts)}" + (" with uncommitted changes" if version.dirty else "")
    if deployed := deploy_of(page.case, run, version):
        age = phrases.duration((run.operation.ts - deployed.event.ts) * 1000)
        text += f", deployed {age} earlier {page.cite(deployed.event, deployed.bundle_id)}"
    others = {other.operation.service: Work.commit.of(other.operation) for other in page.case.runs[1:]}
    for service, commit in others.items():
        if service and commit and commit != version.commit:
            text += f"; {name(service, 60)} ran commit {name(commit[:SHORT_COMMIT])}"
    return f"{text}."
