"""Chooses the messages and tool calls that tell a run."""

from itertools import groupby

from crumbs_core.model.event import Event
from crumbs_core.model.kinds import LlmCall, Message
from crumbs_mcp._agents.contents import message_text
from crumbs_mcp._agents.run import AgentRun, speaker

_FEW_WORDS = 4


def answer_parts(run: AgentRun, answer: Event) -> list[Event]:
    """Return an answer, preceded by its start if the client sent that back for another attempt to finish."""
    match run.bundle.ancestors(answer):
        case [LlmCall() as call, Message(role="assistant") as start, *_] if call.retry_of:
            return [start, answer]
    return [answer]


def middle_steps(run: AgentRun) -> list[Event]:
    """Return the messages and tool calls in order, without the user's first and last message and the answer."""
    ends = {*run.user_messages[:1], *run.user_messages[-1:], run.answer}
    return sorted({*run.messages, *(use.call for use in run.uses)} - ends, key=run.position.__getitem__)


def hand_overs(steps: list[Event]) -> list[Event]:
    """Return each tool call and, of each speaker's messages in a row, the last that is more than a few words."""
    found = []
    for _, group in groupby(steps, lambda step: speaker(step) if isinstance(step, Message) else step):
        in_a_row = list(group)
        long = [step for step in in_a_row if len(message_text(step)[:200].split()) > _FEW_WORDS]
        found.append((long or in_a_row)[-1])
    return found
