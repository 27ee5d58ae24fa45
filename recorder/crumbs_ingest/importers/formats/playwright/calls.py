"""The steps of a test and the browser's calls, each joined from the records of its start, its log and its end."""

import re
from dataclasses import dataclass, field
from typing import Any

from crumbs_core.parsing.loose_values import number, text

_TYPED = ("value", "text")
_SECRET_FIELD = re.compile(r"(?i)pass|pwd|secret|token|api.?key|\bpin\b|otp|cv[cv]|card")
_SET_UP = re.compile(
    r"(?:Before|After) Hooks|Worker Cleanup|Attach |[Ff]ixture\b|(?:before|after)(?:All|Each) hook"
    r"|browser\w*\.(?:launch|new|close)|(?:Launch|Create|Close) (?:browser|context|page)"
)
_SHOWN = ("url", "selector", "key", "expression", "expected", "expectedText", "method", "state", "timeout", *_TYPED)


@dataclass
class PlaywrightCall:
    id: str
    start: dict[str, Any]
    offset: float
    """From the trace's steady clock to the time of day, in milliseconds."""
    end: dict[str, Any] | None = None
    log: list[str] = field(default_factory=list)
    caller: str | None = None
    browser: "PlaywrightCall | None" = None
    """For a step of the test runner, the browser's call that carried it out."""

    @property
    def began(self) -> float:
        return (number(self.start.get("startTime")) or 0) + self.offset

    @property
    def ended(self) -> float | None:
        return ended + self.offset if (ended := number((self.end or {}).get("endTime"))) else None

    @property
    def error(self) -> dict[str, Any]:
        error: dict[str, Any] = (self.end or {}).get("error") or {}
        return error.get("error") or error

    @property
    def in_page(self) -> bool:
        """Whether it acts on a page or checks something, as opposed to setting the test up."""
        start = (self.browser or self).start
        return start.get("class") in ("Frame", "Page", "ElementHandle") or start.get("method") == "expect"

    @property
    def secrets(self) -> list[str]:
        """What was typed into a password field, which has no key or form by which redaction could know it."""
        inner = self.browser or self
        params = self._params
        typed = next((str(params[key]) for key in _TYPED if key in params), "")
        target = [text(params.get("selector") or params.get("locator")), *(x for x in inner.log if "resolved to" in x)]
        return [typed] if typed and _SECRET_FIELD.search(" ".join(target)) else []

    @property
    def _params(self) -> dict[str, Any]:
        return (self.start.get("params") or {}) | ((self.browser or self).start.get("params") or {})

    def describe(self) -> tuple[str, dict[str, Any]]:
        """The event's name and data."""
        inner = self.browser or self
        shown = {key: value for key, value in self._params.items() if key in _SHOWN}
        params = {key: text(value) if isinstance(value, str) else value for key, value in shown.items()}
        name = text(self.start.get("title") or self.start.get("apiName"))
        name = name or f"{self.start.get('class')}.{self.start.get('method')}"
        log = [text(line, 1000) for line in inner.log[-50:]]
        selector, url = text(params.pop("selector", "")), text(params.pop("url", ""))
        typed = next((str(params.pop(key)) for key in _TYPED if key in params), "")
        if self.secrets:
            name = re.sub(r'^(\w[\w ]*) ".*"', r'\1 "<secret>"', name, count=1, flags=re.DOTALL)
            log, typed = [line for line in log if typed not in line and '("' not in line], "<secret>"
        if subtitle := text(self.start.get("subtitle")):
            name = f"{name} {subtitle}"
        elif (subject := selector or url) and '"' not in name and subject not in name:
            name = f"{name} {subject}"
        data = {
            "action": inner.start.get("method"),
            "target": selector,
            "url": url,
            "text": typed,
            "caller": self.caller or inner.caller,
            "error": text(self.error.get("message")),
            "set_up": _SET_UP.match(name) is not None,
            "output": "\n".join(log),
            "attributes": {key: value for key, value in params.items() if key != "timeout" or self.error},
        }
        return name, {key: value for key, value in data.items() if value}


def place(stack: Any) -> str | None:
    """`path:line` of a stack's innermost frame."""
    return f"{stack[0].get('file')}:{stack[0].get('line')}" if isinstance(stack, list) and stack else None
