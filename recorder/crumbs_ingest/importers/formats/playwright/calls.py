"""The steps of a test and the browser's calls, each joined from the records of its start, its log and its end."""

import re
from dataclasses import dataclass, field
from typing import Any

from crumbs_core.model.event import mapping_of, mappings_of
from crumbs_core.parsing.loose_values import number, text
from crumbs_ingest.importers.formats.playwright.locators import field_names, locator

_TYPED = ("value", "text")
_TRIGGERS = {"click", "dblclick", "tap", "dragAndDrop", "dispatchEvent"}
_INPUTS = {
    "fill",
    "type",
    "press",
    "keyboardPress",
    "keyboardType",
    "check",
    "uncheck",
    "selectOption",
    "setInputFiles",
}
_NAVIGATIONS = {"goto", "reload", "goBack", "goForward", "setContent"}
_OTHER_ACTS = {"hover", "setInputFiles", "mouseClick", "evaluateExpression"}
_READS = {"textContent", "innerText", "inputValue", "getAttribute", "title", "queryCount"}
_LONGEST_SEEN = 2000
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
    change: str | None = None
    """What changed on the page until the next call acted, if the trace tells."""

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
    def acts(self) -> bool:
        return self._method in _TRIGGERS | _INPUTS | _NAVIGATIONS | _OTHER_ACTS

    @property
    def page_change(self) -> str | None:
        """That nothing changed is worth saying only of a click or the like."""
        change = (self.browser or self).change
        if self.error or self._method == "setContent" or "enter-frame" in self._selector:  # frames are not compared
            return None
        if self._method == "goto" and (change or "").rstrip("/").endswith(text(self._params.get("url")).rstrip("/")):
            return None
        return "nothing changed" if change == "" and self._method in _TRIGGERS else change

    @property
    def secrets(self) -> list[str]:
        """The value of a password field, which has no key or form by which redaction could know it."""
        resolved = (line for line in (self.browser or self).log if "resolved to" in line)
        return self._field_values if _SECRET_FIELD.search(" ".join([self._selector, *resolved])) else []

    @property
    def fields(self) -> list[dict[str, str]]:
        """A field's value under each name that the step has for the field, from which redaction tells what it is."""
        return [{name: value} for name in field_names(self._selector) for value in self._field_values]

    @property
    def _method(self) -> str:
        return text((self.browser or self).start.get("method"))

    @property
    def _selector(self) -> str:
        return text(self._params.get("selector") or self._params.get("locator"))

    @property
    def _field_values(self) -> list[str]:
        typed = next((str(self._params[key]) for key in _TYPED if key in self._params), "")
        reads_field = self._method == "inputValue" or self._params.get("expression") == "to.have.value"
        return [value for value in (typed, *((self._seen, self._expected) if reads_field else ())) if value]

    @property
    def _chosen(self) -> str:
        """The key that was pressed, or the options that were selected."""
        options = [str(value) for option in mappings_of(self._params.get("options")) for value in option.values()]
        return ", ".join(options) or text(self._params.get("key"))

    @property
    def _expected(self) -> str:
        texts = [
            text(one.get("string") or one.get("regexSource")) for one in mappings_of(self._params.get("expectedText"))
        ]
        return ", ".join(texts) or _plain(self._params.get("expectedNumber"))

    @property
    def _seen(self) -> str:
        """What a call read from the page, or what an assertion found there."""
        inner = self.browser or self
        result = mapping_of((inner.end or {}).get("result"))
        if self._method in _READS or self._method.startswith("is"):
            return _plain(result.get("value"))
        logged = (text(line).partition('unexpected value "')[2][:-1] for line in reversed(inner.log) if self.error)
        return _plain(result.get("received")) or next(filter(None, logged), "")

    @property
    def _params(self) -> dict[str, Any]:
        return (self.start.get("params") or {}) | ((self.browser or self).start.get("params") or {})

    def describe(self) -> tuple[str, dict[str, Any]]:
        """The event's name and data."""
        inner = self.browser or self
        shown = {key: value for key, value in self._params.items() if key in _SHOWN}
        params = {key: text(value) if isinstance(value, str) else value for key, value in shown.items()}
        name = text(self.start.get("title") or self.start.get("apiName"))
        owner, method = self.start.get("class"), text(self.start.get("method"))
        name = name or (method[:1].upper() + method[1:] if self.in_page else f"{owner}.{method}")
        log = [text(line, 1000) for line in inner.log[-50:]]
        selector, url = text(params.pop("selector", "")), text(params.pop("url", ""))
        typed = next((str(params.pop(key)) for key in _TYPED if key in params), "")
        expected, seen = self._expected, self._seen
        if secrets := self.secrets:
            if typed:
                name = re.sub(r'^(\w[\w ]*) ".*"', r'\1 "<secret>"', name, count=1, flags=re.DOTALL)
            log = [line for line in log if '("' not in line and not any(secret in line for secret in secrets)]
            typed, expected, seen = (value and "<secret>" for value in (typed, expected, seen))
            params.pop("expectedText", None)
        if subtitle := text(self.start.get("subtitle")):
            name = f"{name} {subtitle}"
        elif (subject := locator(selector) or url) and subject not in name and not _names_locator(name):
            name = f"{name} {subject}"
        data = {
            "action": inner.start.get("method"),
            "target": selector,
            "url": url,
            "text": typed or self._chosen,
            "expected": expected,
            "seen": seen,
            "caller": self.caller or inner.caller,
            "error": text(self.error.get("message")),
            "set_up": _SET_UP.match(name) is not None,
            "output": "\n".join(log),
            "attributes": {key: value for key, value in params.items() if key != "timeout" or self.error},
        }
        return name, {key: value for key, value in data.items() if value}


def _names_locator(name: str) -> bool:
    return "getBy" in name or "locator(" in name


def _plain(value: Any) -> str:
    """A simple value as text. Playwright wraps some, as in `{"s": "Total"}`."""
    if isinstance(value, dict):
        value = next((value[key] for key in ("s", "n", "b", "value") if key in value), None)
        return _plain(value)
    if isinstance(value, bool):
        return str(value).lower()
    return " ".join(text(str(value), _LONGEST_SEEN).split()) if isinstance(value, str | int | float) else ""


def place(stack: Any) -> str | None:
    """`path:line` of a stack's innermost frame."""
    return f"{stack[0].get('file')}:{stack[0].get('line')}" if isinstance(stack, list) and stack else None
