"""Copies a model's response, and searches its bytes for the few facts that the application needs at once."""

from __future__ import annotations

import re
from itertools import islice
from typing import Any

from crumbs_recorder._execution.exceptions import error_text
from crumbs_recorder._llm.request import mapping
from crumbs_recorder._shared import real

MAX_BYTES = 32 * 2**20
_OPENING_PIECES = 30

# A quotation mark inside a JSON string is escaped, so the text that a model writes cannot match these.
_LAST_EVENT = re.compile(rb'data: ?(?:\[DONE]|\{"type": ?"(?:message_stop|response\.(?:completed|incomplete|failed))")')
_ERROR_EVENT = re.compile(rb'data: ?\{"(?:error"|type": ?"error")')
_FINISH_REASON = re.compile(rb'_reason": ?"([^"]+)"')
_REFUSAL = re.compile(rb'"refusal": ?"[^"]')
_TOOL_CALL = re.compile(
    rb'"(?:tool_calls": ?\[\s*\{|function_call": ?\{|pause_turn"'
    rb'|type": ?"(?:tool_use|(?:function|custom_tool|computer|shell|local_shell|apply_patch)_call)")'
)
_ID = re.compile(rb'id": ?"([^"]+)"')
_TEXT = re.compile(rb'"(?:content|text|delta)": ?("[^"\\]*(?:\\.[^"\\]*)*")')
_SIGNS_OF_NO_ANSWER = ("length", "max_", "exceeded", "incomplete", "filter", "safety", "refusal", "malformed", "error")


class Response:
    """As much of a response as has come, and how it ended."""

    def __init__(self, status_code: int | None = None, streamed: bool = False) -> None:
        self.status_code = status_code
        self.streamed = streamed
        self.stream_ended = False
        self.abandoned = False
        """The application stopped reading, or was interrupted."""
        self.last_byte_at = real.now() if status_code else None
        self._body = bytearray()
        self._cut = False
        self._error: dict[str, Any] | None = None

    def feed(self, chunk: bytes) -> None:
        """Add to the body. One that grows too long loses its middle, since the outcome is at the end."""
        self._body += chunk
        self.last_byte_at = real.now()
        if len(self._body) > MAX_BYTES:
            del self._body[MAX_BYTES // 2 : -MAX_BYTES // 4]
            self._cut = True
        if self.streamed and chunk.endswith(b"\n"):
            start = self._last_event_start()
            self.stream_ended = bool(_LAST_EVENT.match(self._body, start) or _ERROR_EVENT.match(self._body, start))

    def fail(self, error: BaseException) -> None:
        """Note the exception in which sending or reading ended."""
        if isinstance(error, Exception):
            code = getattr(error, "status_code", None)
            self._error = {"text": error_text(error), "status_code": code if type(code) is int else None}
        else:
            self.abandoned = True

    def raw(self) -> dict[str, Any]:
        """Return the `response` that the helper is sent."""
        return {
            "status_code": self.status_code,
            "streamed": self.streamed,
            "body": self._body.decode("utf-8", "replace"),
            "cut": self._cut,
            "error": self._error,
            "abandoned": self.abandoned,
        }

    def top_level(self) -> dict[str, Any]:
        """Return the reply's own fields, such as `id` and `status`. A stream has them in its first or last event."""
        if not self.streamed:
            return _json_object(self._body)
        fields: dict[str, Any] = {}
        for start in (self._body.find(b"data:"), self._last_event_start()):
            event = _json_object(self._body[start + len(b"data:") : self._body.find(b"\n", start)])
            fields.update(mapping(event.get("response", event)))
        return fields

    def status(self) -> str:
        """Return `ok`, `error`, or `unknown` if the reply was left unfinished."""
        fields = self.top_level()
        state = fields.get("status")
        if state in ("queued", "cancelled") or (state == "in_progress" and fields.get("background")):
            return "unknown"
        if (self.status_code or 0) >= 400 or self._error or fields.get("error") or state == "failed":
            return "error"
        if _ERROR_EVENT.search(self._body):
            return "error"
        if self.stream_ended or state in ("completed", "incomplete") or _FINISH_REASON.search(self._body):
            return "ok"
        if self.abandoned:
            return "unknown"
        return "error" if self.streamed else "ok"

    def falls_short(self) -> bool:
        """Return whether the answer was refused or cut off, so that the application may ask the same again."""
        stated = f"{_FINISH_REASON.findall(self._body)} {self.top_level().get('status')}".lower()
        return any(sign in stated for sign in _SIGNS_OF_NO_ANSWER) or _REFUSAL.search(self._body) is not None

    def asks_for_tool(self) -> bool:
        """Return whether the application is to run a tool. Those that the vendor runs do not count."""
        return _TOOL_CALL.search(self._body) is not None and b'_call_output"' not in self._body

    def ids(self) -> set[str]:
        """Return the vendor's ids of the reply and its tool calls."""
        return {found.decode("utf-8", "replace") for found in set(_ID.findall(self._body))}

    def opening(self) -> str:
        """Return the start of the answer's text."""
        pieces = islice(_TEXT.finditer(self._body), _OPENING_PIECES)
        return "".join(_json_object(b'{"text": %b}' % piece[1]).get("text", "") for piece in pieces)

    def _last_event_start(self) -> int:
        return self._body.rfind(b"\ndata:") + 1


def _json_object(text: bytes | bytearray) -> dict[str, Any]:
    try:
        return mapping(real.json_loads(text))
    except (ValueError, RecursionError):
        return {}
