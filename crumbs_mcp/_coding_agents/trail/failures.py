"""Groups the failed actions of a run, and finds what the agent did about each."""

from typing import NamedTuple

from crumbs_mcp._coding_agents.trail.actions import Action
from crumbs_mcp._coding_agents.trail.commands import Purpose
from crumbs_mcp._coding_agents.trail.trail import Trail
from crumbs_mcp._findings.groups import groups

_MAX_ACTIONS_TO_REACTION = 12


class RepeatedFailure(NamedTuple):
    attempts: list[Action]
    """The failed runs of one command."""
    reaction: Action | None
    """The first thing that the agent did about it, other than looking and planning."""
    recovery: Action | None
    """The next run of the command, if that passed."""


def last_failures(trail: Trail, most: int) -> list[RepeatedFailure]:
    failed = [action for action in trail.actions if action.failed]
    return [_follow_up(trail, attempts) for attempts in groups(failed, lambda action: action.signature)[-most:]]


def _follow_up(trail: Trail, attempts: list[Action]) -> RepeatedFailure:
    first, last = attempts[0], attempts[-1]
    rerun = next((action for action in trail.between(last.event, None) if action.signature == first.signature), None)
    following = trail.between(first.event, rerun.event if rerun else None)[:_MAX_ACTIONS_TO_REACTION]
    reactions = [
        action for action in following if action.purpose not in (Purpose.LOOK, Purpose.PLAN) and action not in attempts
    ]
    reaction = reactions[0] if reactions and first.purpose != Purpose.LOOK else None
    return RepeatedFailure(attempts, reaction, rerun if rerun and rerun.passed else None)
