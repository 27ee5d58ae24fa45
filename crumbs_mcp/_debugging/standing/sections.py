"""The line on where a failure stands."""

from collections.abc import Iterator

from crumbs_core.model.kinds import Test
from crumbs_core.storage.interface import Reference
from crumbs_mcp._debugging.standing.standing import FollowUp, follow_up
from crumbs_mcp._debugging.standing.wording import rerun_in, since_and_people
from crumbs_mcp._render import phrases
from crumbs_mcp._render.page import Page, SectionBody, SectionLine
from crumbs_mcp._render.priorities import Priority, Section
from crumbs_mcp._render.quoting import name

_LINE_SHARE = 0.3
_ON_WHICH_CODE = {"fixed": ", on changed code, so it seems fixed", "flaky": ", but on the same code, so that is no fix"}


def sections(page: Page) -> Iterator[SectionBody]:
    found, original = page.case.derived(follow_up), page.case.bundle.overview.rerun_of
    sentences = [f"A rerun of {name(original[:8])}."] if original else []
    if found and not original:
        count = found.standing.count  # the commit of a single failure is in the line on what was running
        sentences.append("Failed once." if count == 1 else f"Failed {count} times{since_and_people(found.standing)}.")
    if found:
        sentences.append(_since(page, found))
    if sentences:
        # `latest` is the newest failure, so after a fix the reader would take the old failure for a new one.
        priority = Priority.NOTICE if original or (found and found.last_pass) else Priority.STANDING
        text = page.budget.share(_LINE_SHARE).clip(" ".join(sentences))
        yield SectionBody(Section.STANDING, None, [SectionLine(priority, text)])


def _since(page: Page, found: FollowUp) -> str:
    bundle, standing, passed, failed = page.case.bundle, found.standing, found.last_pass, found.last_failure
    if not passed:
        return "The code has changed, but it has not passed since." if standing.state == "changed" else "No pass since."
    later = phrases.duration((passed.ts - bundle.overview.started) * 1000)
    text = f"The same {'test' if isinstance(bundle.head, Test) else 'input'} passed {later} later"
    text += f" {rerun_in(standing.passed_in)}" if standing.passed_in else ""
    if standing.state == "back" and failed:
        return f"{text}{_cite(page, passed)}, and has failed again since{_cite(page, failed)}."
    return f"{text}{_ON_WHICH_CODE.get(standing.state, '')}{_cite(page, passed)}."


def _cite(page: Page, reference: Reference) -> str:
    return "".join(f" {page.cite(event, bundle.id)}" for bundle, event in page.case.source.referenced([reference]))
