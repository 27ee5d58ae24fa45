"""In a team that works by messages: a member that crashed, code that failed, and a reply that did not deliver."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple, cast

from crumbs_mcp._analysis.agents.contents import said, words
from crumbs_mcp._analysis.agents.plans import restarts, stopped
from crumbs_mcp._analysis.agents.run import AgentRun, agent_run, speaker
from crumbs_mcp._analysis.case import Case
from crumbs_mcp._analysis.evidence import Evidence
from crumbs_mcp._analysis.groups import groups, times
from crumbs_mcp._bundles.event import Event
from crumbs_mcp._bundles.naming import message_shape
from crumbs_mcp._text.quoting import name, quote

_BROKE = re.compile(r"Traceback \(most recent call last\)|\Aexit ?code:? [1-9]", re.IGNORECASE)
_ERROR_LINE = re.compile(r"^[\w.]{0,200}(?:Error|Exception)\b.*", re.MULTILINE)
_PARTICULAR = re.compile(r"(?<=[a-z,] )[A-Z]\w+|\d+")
_MOST = 3


class Errand(NamedTuple):
    """What the lead asked of a member, and the reply."""

    member: str
    request: Event
    reply: Event | None


def detect(case: Case) -> Iterator[Evidence]:
    run = case.derived(agent_run)
    if not run.team[1:]:
        return
    errors = list(_errors(run))
    yield from errors
    stalled = bool(restarts(run))
    pairs = [(one, then) for one, then in pairwise(_errands(run)) if one.reply]
    repeated = [pair for pair in pairs if _repeats(*pair)]
    if not (stalled or errors or stopped(run) or repeated[1:]):
        return
    # Mistakes compound, so in a run that went badly the earliest unfinished errands are the ones to read.
    for one, then in [pair for pair in pairs if pair in repeated or pair[0].member == pair[1].member][:_MOST]:
        reply, lead = cast(Event, one.reply), name(run.team[0])
        if (one, then) in repeated:
            title = f"A reply of {name(one.member)} seems to have fallen short: {lead} asked about the same again"
        else:
            title = f"An early reply of {name(one.member)} may have led the run astray: {lead} built on it"
        details = [
            f"Asked: {quote(said(one.request))}",
            f"Asked next: {quote(said(then.request))}",
            f"The reply: {quote(said(reply))}",
        ]
        # Where the lead had to start over, the run was lost before anything crashed.
        yield Evidence(title, 75 if stalled else 65, [reply, then.request], details)


def _errors(run: AgentRun) -> Iterator[Evidence]:
    """An error is blamed on the code that another member had just written, or else on the one who reports it."""
    broken = [pair for pair in pairwise(run.messages) if pair[1] not in run.asked and _BROKE.search(said(pair[1]))]
    for group in groups(broken, lambda pair: message_shape(_error(pair[1]))):
        before, message = group[0]
        error = f"{times(group)}: {quote(_error(message))}"
        reports = [report for _, report in group]
        if "```" in said(before) and speaker(before) != speaker(message):
            yield Evidence(f"The code of {name(speaker(before))} failed{error}", 73, [before, *reports])
        else:
            yield Evidence(f"The turn of {name(speaker(message))} ended in an error{error}", 74, reports)


def _error(message: Event) -> str:
    return str((_ERROR_LINE.findall(said(message)) or [said(message)])[-1])


def _errands(run: AgentRun) -> list[Errand]:
    """The lead speaks first. Its request is the message that it addressed to the member, or else its last sentence."""
    found = []
    since: list[Event] = []
    for message in run.said:
        member = speaker(message)
        if member == run.team[0]:
            since.append(message)
        elif since:
            request = max(reversed(since), key=lambda one: (member in one.name, len(words(said(one))) > 3))
            found += [*_unanswered(run, since[: since.index(request)]), Errand(member, request, message)]
            since = []
    return found + _unanswered(run, since)


def _unanswered(run: AgentRun, messages: list[Event]) -> list[Errand]:
    return [Errand(member, one, None) for one in messages for member in run.team[1:] if member in one.name][:1]


def _repeats(one: Errand, then: Errand) -> bool:
    """Whether two requests share their words and a name or number. To another member, it takes nearly all words."""
    first, second = said(one.request), said(then.request)
    shared = len(words(first) & words(second)) / (min(len(words(first)), len(words(second))) or 1)
    particulars = set(_PARTICULAR.findall(first[:5000]))
    alike = shared >= (1 / 3 if one.member == then.member else 0.9)
    return alike and (not particulars or any(word in second for word in particulars))
