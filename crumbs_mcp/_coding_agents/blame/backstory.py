"""What led to an edit within its run."""

from typing import NamedTuple

from crumbs_core.model.event import Event
from crumbs_mcp._coding_agents.blame.edits import Edit
from crumbs_mcp._coding_agents.trail.calls import Action
from crumbs_mcp._runs.conversation import is_prompt

_SEEN = 3
_FEW_WORDS = 4


class Backstory(NamedTuple):
    prompt: Event | None
    earlier_prompt: Event | None
    """The last that says more, if the prompt is only a go-ahead."""
    said: Event | None
    """The agent's last words since the prompt."""
    seen: list[Action]
    """The last calls whose results it had, the newest first."""


def backstory(edit: Edit) -> Backstory:
    trail = edit.run.trail
    call = next(call for call in trail.calls if edit.event in call.edits)
    place = trail.place[call.event]
    prompts = [event for event in trail.bundle.of_kind("message") if is_prompt(event) and trail.place[event] < place]
    prompt = prompts[-1] if prompts else None
    longer = [event for event in prompts if len(event.text("text").split()) > _FEW_WORDS]
    since = trail.place[prompt] if prompt else -1
    said = [message for message in trail.messages if since < trail.place[message] < place]
    answered = [each for each in trail.between(None, call.event) if trail.place[each.result or each.event] < place]
    seen = [each for each in answered if each.purpose not in ("edit", "plan") or each.failed or each.denied]
    earlier = longer[-1] if longer and longer[-1] is not prompt else None
    return Backstory(prompt, earlier, said[-1] if said else None, seen[: -_SEEN - 1 : -1])
