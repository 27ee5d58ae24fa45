"""Finds what led to an edit within its run."""

from typing import NamedTuple

from crumbs_core.model.kinds import Message
from crumbs_mcp._coding_agents.blame.recorded_edits import RecordedEdit
from crumbs_mcp._coding_agents.trail.actions import Action
from crumbs_mcp._coding_agents.trail.commands import Purpose

_MAX_SEEN = 3
_MAX_GO_AHEAD_WORDS = 4


class EditContext(NamedTuple):
    prompt: Message | None
    earlier_prompt: Message | None
    """The last longer prompt, if `prompt` is only a go-ahead."""
    reply: Message | None
    """The agent's last words since the prompt."""
    seen: list[Action]
    """The last actions whose results the agent had, the newest first."""


def edit_context(edit: RecordedEdit) -> EditContext:
    trail = edit.run.trail
    call = next(action.event for action in trail.actions if edit.event in action.edits)
    end = trail.position[call]
    prompts = [prompt for prompt in trail.prompts if trail.position[prompt] < end]
    prompt = prompts[-1] if prompts else None
    longer = next((each for each in reversed(prompts) if len(each.text.split()) > _MAX_GO_AHEAD_WORDS), None)
    start = trail.position[prompt] if prompt else -1
    reply = next((reply for reply in reversed(trail.replies) if start < trail.position[reply] < end), None)
    answered = [action for action in trail.between(None, call) if trail.position[action.last_event] < end]
    seen = [action for action in reversed(answered) if _informs(action)]
    return EditContext(prompt, None if longer is prompt else longer, reply, seen[:_MAX_SEEN])


def _informs(action: Action) -> bool:
    """The result of a successful edit or plan tells the agent nothing new."""
    return action.purpose not in (Purpose.EDIT, Purpose.PLAN) or action.failed or action.denied
