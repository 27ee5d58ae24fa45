"""Tells which earlier conversation a request carries on, so that a call outside any request finds its bundle.

This cannot wait for the helper: a tool's queries and outgoing requests need the bundle's id as they happen.
"""

from __future__ import annotations

from collections import deque
from enum import IntEnum
from typing import Any

from crumbs_recorder._llm.request import listed, mapping
from crumbs_recorder._llm.response import Response

_TEXT_KEYS = ("content", "text", "output", "tool_calls")
_ID_KEYS = ("id", "call_id", "tool_use_id", "tool_call_id")
_OPENING_CHARACTERS = 80
_MAX_HANDLES = 1000


class Likeness(IntEnum):
    """How much of an earlier call a request repeats."""

    NONE = 0
    BRANCH = 1
    CONTEXT = 2
    ANSWER = 3
    ALL = 4


class Fingerprint:
    """A request's messages as hashes, which stay the same however a library spells a message that it sends again."""

    def __init__(self, request: dict[str, Any]) -> None:
        self.keys: list[int] = []
        """A hash of each message other than the instructions."""
        self.texts: list[str] = []
        self.ids: set[str] = set()
        """The vendor's ids in the messages, such as those of tool calls."""
        conversation = request.get("conversation")
        self.vendor_conversation = str(mapping(conversation).get("id") or conversation or "")
        earlier = request.get("previous_response_id") or mapping(request.get("thread")).get("previous_message_id")
        self.continues = str(earlier or self.vendor_conversation)
        """The earlier response or conversation whose messages the vendor puts before these."""
        instructions, asked = self._text(request.get("system") or request.get("instructions"), []), 0
        for message in listed(request.get("messages", request.get("input"))):
            ids: list[str] = []
            role = message.get("role") if type(message) is dict else "user"
            text = self._text(message, ids)
            self.ids.update(ids)
            if role in ("system", "developer"):
                instructions = instructions or text
                continue
            self.keys.append(hash((role, text)))
            self.texts.append(text)
            if role == "user" and not ids:  # Anthropic's tool results are messages of the user
                asked = len(self.keys)
        self.key_set = set(self.keys)
        self.instructions = hash(instructions)
        self.question = str(hash((self.continues, *self.keys[:asked]))) if asked else None
        """Equal for the same last question of a person, with the same conversation before it."""

    def _text(self, value: Any, ids: list[str]) -> str:
        """Return the text in a message or a part of one, and add the ids in it to `ids`."""
        if type(value) is str:
            return value.strip()
        if type(value) is list:
            return "".join([self._text(part, ids) for part in value])
        text = ""
        for key, held in mapping(value).items():
            if key in _TEXT_KEYS:
                text += self._text(held, ids)
            elif key in _ID_KEYS and type(held) is str:
                ids.append(held)
        return text


class LastCall:
    """What is remembered of a conversation: hashes of its last request, and a little of the reply."""

    def __init__(self, request: Fingerprint, previous: LastCall | None) -> None:
        self._keys, self._instructions = request.keys, request.instructions
        self._vendor_conversation = request.vendor_conversation
        self._opening: int = min(len(self._keys), previous._opening) if previous else len(self._keys)
        """How many messages the conversation's first request had."""
        self._handles: deque[str] = previous._handles if previous else deque(maxlen=_MAX_HANDLES)
        """The ids by which a request can ask the vendor to continue."""
        self.reply_ids: set[str] = set()
        self._answer = ""
        self._failed = False

    def note_reply(self, response: Response, status: str) -> None:
        self.reply_ids = response.ids()
        self._answer = _squeezed(response.opening())
        self._failed = status != "ok" or response.falls_short()
        self._handles.extend(self.reply_ids)
        if self._vendor_conversation and status == "ok":
            self._handles.append(self._vendor_conversation)

    def match(self, request: Fingerprint) -> Likeness:
        """Return how surely a request carries this conversation on."""
        if request.continues:
            return Likeness.ALL if request.continues in self._handles else Likeness.NONE
        mine, theirs = self._keys, request.keys
        if not mine:
            return Likeness.NONE
        same_instructions = self._instructions == request.instructions
        repeats_context = same_instructions and theirs[:1] == mine[:1] and theirs[: len(mine)] == mine
        if self._is_answered_in(request):
            return Likeness.ALL if repeats_context else Likeness.ANSWER
        if repeats_context and (len(theirs) > len(mine) or self._failed):
            return Likeness.CONTEXT
        beyond_opening = self._opening + 1
        if same_instructions and len(mine) >= beyond_opening and theirs[:beyond_opening] == mine[:beyond_opening]:
            return Likeness.BRANCH
        return Likeness.NONE

    def _is_answered_in(self, request: Fingerprint) -> bool:
        """Whether a request holds the reply. Its start may differ: old turns are dropped, and instructions change."""
        if not self.reply_ids.isdisjoint(request.ids):
            return True
        mine, theirs = self._keys, request.keys
        if not self._answer or mine[-1] not in request.key_set:
            return False
        for place in range(1, min(len(mine) + 1, len(theirs))):
            if theirs[place - 1] == mine[-1] and theirs[:place] == mine[-place:]:
                text = _squeezed(request.texts[place])
                if text and (text.startswith(self._answer) or self._answer.startswith(text)):
                    return True
        return False


def _squeezed(text: str) -> str:
    """Return the start of a text without whitespace, which depends on how the text was split into parts."""
    return "".join(text[:_OPENING_CHARACTERS].split())
